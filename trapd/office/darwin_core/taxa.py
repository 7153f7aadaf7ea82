"""Scientific names. One key, such as corn_borer, is another species on another continent."""

from collections.abc import Mapping

from sqlalchemy import select

from trapd.analysis.degree_day_models import default_model
from trapd.office.chosen_models import Choice, stored_choices
from trapd.office.sheets.words import species_of
from trapd.office.tables import IMPORTED_ID, imports
from trapd.office.traps import Trap
from trapd.records import Reading
from trapd.species import UNIDENTIFIED, display_name
from trapd.storage.history import History
from trapd.storage.reader import Reader


class Taxa:
    """`used` fills with each key and the name that it got, or None if it has none."""

    def __init__(self, store: History, given: Mapping[str, str]) -> None:
        self.given = {UNIDENTIFIED: "Lepidoptera", **given}
        is_office = not isinstance(store, Reader)
        self.chosen = stored_choices(store) if is_office else {}
        files = store.rows(select(imports.c.number, imports.c.taxa)) if is_office else ()
        self.of_import = {f"{IMPORTED_ID}{number}": taxa for number, taxa in files}
        self.used: dict[tuple[str, str | None], None] = {}

    def name_of(self, trap: Trap, reading: Reading, species: str) -> str:
        in_file = self.of_import.get(reading.id.rpartition(":")[0], {}).get(species)
        name = self.given.get(species) or in_file or self._usual(trap, reading, species)
        self.used[species, name] = None
        return name or display_name(species)

    def _usual(self, trap: Trap, reading: Reading, species: str) -> str | None:
        """As the forecast has it: the site's choice of model, or the one for the trap's place."""
        by_place = Choice(default_model(species, trap.longitude, reading.timezone) or "")
        if model := self.chosen.get(species, by_place).model:
            return model.latin_name
        known = species_of(species)
        return known.taxon if known else None
