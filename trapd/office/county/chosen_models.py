"""The degree-day models that a site has chosen or added."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from trapd.analysis.forecast.degree_day_models import DegreeDayModel, shipped_models
from trapd.config.documents import read_yaml
from trapd.errors import UsageError
from trapd.office.store.tables import degree_day_models, imports
from trapd.species import misspelt_for, species_key
from trapd.storage.history import Database
from trapd.storage.inserts import upsert

AUTOMATIC = "auto"


class Choice(NamedTuple):
    """`own` is None for a shipped model, so that it follows the releases."""

    name: str
    own: DegreeDayModel | None = None

    @property
    def model(self) -> DegreeDayModel | None:
        return self.own or shipped_models().get(self.name)


def parse_choices(pairs: Iterable[str]) -> dict[str, Choice]:
    """From `SPECIES=NAME` or `SPECIES=FILE.yaml`."""
    choices = {}
    for pair in pairs:
        label, _, name = (part.strip() for part in pair.replace("＝", "=").partition("="))
        species, shipped = species_key(label), "_".join(name.lower().replace("-", " ").split())
        if not species or not name:
            raise UsageError("model: give SPECIES=NAME, such as corn_borer=ostrinia_nubilalis")
        if meant := misspelt_for(species):
            raise UsageError(f"model: unknown species {species}; did you mean {meant}?")
        if shipped in (*shipped_models(), AUTOMATIC):
            choices[species] = Choice(shipped)
        elif name.lower().endswith((".yaml", ".yml")):
            choices[species] = Choice(Path(name).stem, read_yaml(Path(name), DegreeDayModel))
        else:
            names = ", ".join(shipped_models())
            raise UsageError(f"model: there is no {name}; give a .yaml file, or one of {names}")
    return choices


def stored_choices(store: Database) -> dict[str, Choice]:
    return {
        species: Choice(name, own and DegreeDayModel.model_validate(own))
        for species, name, own in store.rows(select(degree_day_models))
    }


def imported_models(store: Database) -> dict[str, str]:
    """By species, where a file's header named one. CEW, for example, is Helicoverpa zea."""
    names = {model.latin_name: name for name, model in shipped_models().items()}
    query = select(imports.c.taxa).where(imports.c.taken_back_at.is_(None))
    taxa = [pair for (own,) in store.rows(query.order_by(imports.c.number)) for pair in own.items()]
    return {species: names[taxon] for species, taxon in taxa if taxon in names}


def save_choice(connection: Connection, species: str, choice: Choice) -> None:
    if choice == Choice(AUTOMATIC):
        connection.execute(delete(degree_day_models).where(degree_day_models.c.species == species))
    else:
        own = choice.own and choice.own.model_dump()
        upsert(
            connection, degree_day_models, [{"species": species, "name": choice.name, "own": own}]
        )
