"""export --format dwca"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trapd.cli.terminal import pairs_of, plain, warn
from trapd.config import Config
from trapd.errors import TrapError, UsageError
from trapd.office.reports.darwin_core.licences import LICENCES, STRICTEST
from trapd.records import Reading
from trapd.species import species_key

if TYPE_CHECKING:
    from trapd.storage.history import Database

BlurKm = Annotated[
    float | None, typer.Option(min=0.1, max=200, help="dwca: blur places, and leave names out.")
]
Taxon = Annotated[
    list[str] | None, typer.Option(metavar="SPECIES=NAME", help="dwca: a scientific name.")
]
Publisher = Annotated[str | None, typer.Option(help="dwca: who publishes the data.")]
LicenceName = Annotated[
    str | None,
    typer.Option("--licence", "--license", help="dwca: cc0, cc-by, or cc-by-nc (the default)."),
]


def export_archive(
    store: "Database | None",
    readings: Iterable[Reading],
    config: Config | None,
    output: Path,
    blur_km: float | None,
    names: Sequence[str] | None,
    publisher: str | None,
    licence_name: str | None,
) -> None:
    """With a `config`, the store is that trap's own."""
    from trapd.office.reports.darwin_core.archive import write_archive
    from trapd.office.reports.darwin_core.taxa import Taxa
    from trapd.office.store.traps import KnownTrap, all_traps
    from trapd.storage.reader import TrapDatabase

    given = {species_key(key): name for key, name in pairs_of(names, "--taxon takes SPECIES=NAME")}
    licence = LICENCES.get("-".join((licence_name or STRICTEST).lower().split()))
    if licence is None:
        raise UsageError(f"--licence: give one that GBIF takes: {', '.join(LICENCES)}")
    if store is None:
        raise TrapError("there are no readings to export")
    traps = {}
    if config:
        own = config.trap
        traps[own.id] = KnownTrap(own.id, own.name, own.latitude, own.longitude)
    elif not isinstance(store, TrapDatabase):
        with store.engine.connect() as connection:
            traps = all_traps(connection)
    taxa = Taxa(store, given)
    events = write_archive(readings, traps, taxa, output, licence, blur_km, publisher)
    print(plain(f"{output}: {events} events"))
    print(f"The licence is {licence.title}." + ("" if licence_name else " --licence sets another."))
    for species, name in taxa.used:
        if name:
            print(plain(f"{species} is {name}"))
        else:
            warn(f'{species} has no scientific name; give --taxon "{species}=Genus species"')
