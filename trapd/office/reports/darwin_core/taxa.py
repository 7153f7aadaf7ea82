"""Scientific names. One key, such as corn_borer, is another species on another continent."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import select

from trapd.office.county.chosen_models import stored_choices
from trapd.office.sheets.words import species_of
from trapd.office.store.tables import IMPORTED_ID, imports
from trapd.office.store.traps import KnownTrap
from trapd.records import Reading
from trapd.species import UNIDENTIFIED, display_name
from trapd.storage.history import Database
from trapd.storage.reader import TrapDatabase


class _Range(NamedTuple):
    species: str
    name: str
    longitudes: tuple[float, float]
    latitudes: tuple[float, float] = (-90, 90)

    def holds(self, latitude: float, longitude: float) -> bool:
        (west, east), (south, north) = self.longitudes, self.latitudes
        return west <= longitude <= east and south <= latitude <= north


# Where a key means one species only. In America and Africa several moths are called armyworm,
# in Central Asia both corn borers fly, and in South America both bollworms.
_RANGES = (
    _Range("armyworm", "Mythimna separata", (65, 180)),
    _Range("corn_borer", "Ostrinia furnacalis", (95, 180)),
    _Range("corn_borer", "Ostrinia nubilalis", (-170, 60), (25, 90)),
    _Range("bollworm", "Helicoverpa armigera", (-30, 180)),
    _Range("bollworm", "Helicoverpa zea", (-170, -50), (20, 90)),
)
# A trap with no place is known to be in East Asia by these zones.
_EAST_ASIA = (35, 115)
_EAST_ASIAN_ZONES = {f"Asia/{city}" for city in "Shanghai Hong_Kong Taipei Seoul Tokyo".split()}


class Taxa:
    """`used` fills with each key and the name that it got, or None if it has none."""

    def __init__(self, store: Database, given: Mapping[str, str]) -> None:
        self.given = {UNIDENTIFIED: "Lepidoptera", **given}
        is_office = not isinstance(store, TrapDatabase)
        self.chosen = stored_choices(store) if is_office else {}
        files = store.rows(select(imports.c.number, imports.c.taxa)) if is_office else ()
        self.of_import = {f"{IMPORTED_ID}{number}": taxa for number, taxa in files}
        self.used: dict[tuple[str, str | None], None] = {}

    def name_of(self, trap: KnownTrap, reading: Reading, species: str) -> str:
        in_file = self.of_import.get(reading.id.rpartition(":")[0], {}).get(species)
        name = self.given.get(species) or in_file or self._usual(trap, reading, species)
        self.used[species, name] = None
        return name or display_name(species)

    def _usual(self, trap: KnownTrap, reading: Reading, species: str) -> str | None:
        """By the site's choice of model, the key itself or the place. None if they leave doubt."""
        model = self.chosen[species].model if species in self.chosen else None
        if model and model.default_for in (None, species):  # another pest's is only a stand-in
            return model.latin_name
        if (known := species_of(species)) and known.taxon:
            return known.taxon
        if species == "beet_armyworm":
            return "Spodoptera exigua"
        place = trap.place or (_EAST_ASIA if reading.timezone in _EAST_ASIAN_ZONES else None)
        ranges = [one for one in _RANGES if one.species == species]
        return next((one.name for one in ranges if place and one.holds(*place)), None)
