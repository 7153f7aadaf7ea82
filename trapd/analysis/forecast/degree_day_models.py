"""How much heat each stage of a species needs. The shipped figures are in a YAML file."""

from functools import cache
from importlib.resources import files
from typing import Annotated

import yaml
from pydantic import Field, model_validator

from trapd.analysis.forecast.degree_days import Cutoff, Method
from trapd.config.documents import Section
from trapd.config.values import Word

# Where a trap has no place, its time zone tells the continent. Any other is taken for Asia.
_LONGITUDE_OF_ZONE = {"America": -90, "US": -90, "Canada": -90, "Europe": 10}
_ASIA = 110


class Stage(Section):
    degree_days: float = Field(gt=0, le=5000)
    base_c: float = Field(ge=-5, le=25)
    source: str = Field(min_length=1, max_length=500)


class DegreeDayModel(Section):
    """`young_larva` is from hatching to the third instar, and `generation` from one flight's middle
    to the next. `first_flight` is not used, but a site's model file may have it."""

    latin_name: str = Field(min_length=1, max_length=100)
    default_for: str | None = None
    longitudes: tuple[float, float] = (-180, 180)
    method: Annotated[Method, Word] = "sine"
    upper_c: float | None = Field(None, gt=25, le=50)
    cutoff: Annotated[Cutoff, Word] = "horizontal"
    migrates: bool = False
    tested: bool = False
    before_laying: Stage | None = None
    egg: Stage | None = None
    young_larva: Stage | None = None
    generation: Stage | None = None
    first_flight: Stage | None = None

    @model_validator(mode="after")
    def _stages_have_an_egg(self) -> "DegreeDayModel":
        if not self.egg and (self.before_laying or self.young_larva or self.generation):
            raise ValueError("egg must be given too")
        return self


@cache
def shipped_models() -> dict[str, DegreeDayModel]:
    found = yaml.load((files("trapd") / "degree_day_models.yaml").read_bytes(), yaml.CSafeLoader)
    return {name: DegreeDayModel.model_validate(model) for name, model in found.items()}


def default_model(species: str, longitude: float | None, timezone: str) -> str | None:
    """The corn borer and the bollworm are other species on other continents."""
    if longitude is None:
        longitude = _LONGITUDE_OF_ZONE.get(timezone.partition("/")[0], _ASIA)
    for name, model in shipped_models().items():
        west, east = model.longitudes
        if model.default_for == species and west <= longitude <= east:
            return name
    return None
