"""Many traps' forecasts in a few sentences: one for each species and group of like dates."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from statistics import fmean
from typing import NamedTuple

from trapd.analysis.forecast.dates import Forecast, Window
from trapd.analysis.places import Place, east_and_north_km
from trapd.notices import Notice
from trapd.species import count_keys

# The dates of one group lie within so many days.
_ALIKE_DAYS = {"larvae": 7, "next_flight": 14}
_DIRECTIONS = (
    *("in_the_east", "in_the_north_east", "in_the_north", "in_the_north_west"),
    *("in_the_west", "in_the_south_west", "in_the_south", "in_the_south_east"),
)
_ONE_SIDED = 0.8


class Outlook(NamedTuple):
    """The dates are those of the middle trap. `region` is set if they lie to one side."""

    species: str
    traps: list[str]
    eggs: Window | None
    larvae: Window | None
    next_flight: Window | None
    advice: str
    region: Notice | None
    tested: bool = False


def across_traps(
    forecasts: Iterable[Forecast], day: date, places: Mapping[str, Place] | None = None
) -> list[Outlook]:
    """By species, and then by date. A trap with no date ahead is left out."""
    waiting: dict[tuple[str, str, bool], list[tuple[date, Forecast]]] = defaultdict(list)
    for found in forecasts:
        for stage in _ALIKE_DAYS:
            window = getattr(found, stage)
            if window and window.latest >= day:
                waiting[found.species, stage, found.tested].append((window.date, found))
                break
    return [
        _outlook(group, day, places or {})
        for species in count_keys(species for species, _, _ in waiting)
        for stage, days in _ALIKE_DAYS.items()
        for tested in (True, False)
        for group in _groups(waiting.get((species, stage, tested), []), days)
    ]


def _groups(dated: list[tuple[date, Forecast]], days: int) -> Iterator[list[Forecast]]:
    dated = sorted(dated, key=lambda pair: (pair[0], pair[1].trap))
    while dated:
        group = [found for day, found in dated if (day - dated[0][0]).days <= days]
        dated = dated[len(group) :]
        yield group


def _outlook(group: list[Forecast], day: date, places: Mapping[str, Place]) -> Outlook:
    """Medians of each stage apart could put one trap's next flight before another's larvae."""
    middle = group[(len(group) - 1) // 2]._replace(day=day)
    traps = sorted(found.trap for found in group)
    windows, region = (middle.eggs, middle.larvae, middle.next_flight), _region(traps, places)
    return Outlook(middle.species, traps, *windows, middle.advice, region, middle.tested)


def _region(traps: Sequence[str], places: Mapping[str, Place]) -> Notice | None:
    own = [places[trap] for trap in traps if trap in places]
    if len(own) < 2 or len(own) > len(places) * 2 / 3:
        return None
    latitudes, longitudes = zip(*places.values(), strict=True)
    middle = fmean(latitudes), fmean(longitudes)
    offsets = [east_and_north_km(middle, place) for place in own]
    east, north = map(fmean, zip(*offsets, strict=True))
    if math.hypot(east, north) <= _ONE_SIDED * fmean(math.hypot(*offset) for offset in offsets):
        return None
    return Notice(_DIRECTIONS[round(math.atan2(north, east) / math.tau * 8) % 8])
