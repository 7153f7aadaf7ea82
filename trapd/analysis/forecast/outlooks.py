"""Many traps' forecasts in a few sentences: one for each species and group of like dates."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from statistics import fmean, median_low
from typing import NamedTuple

from trapd.analysis.forecast.dates import Forecast, Window, advice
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
    """Each date is the median of these traps'. `region` is set if they lie to one side."""

    species: str
    traps: list[str]
    eggs: Window | None
    larvae: Window | None
    next_flight: Window | None
    advice: Notice
    region: Notice | None


def across_traps(
    forecasts: Iterable[Forecast], day: date, places: Mapping[str, Place] | None = None
) -> list[Outlook]:
    """By species, and then by date. A trap with no date ahead is left out."""
    waiting: dict[tuple[str, str], list[tuple[date, Forecast]]] = defaultdict(list)
    for found in forecasts:
        for stage in _ALIKE_DAYS:
            if (window := getattr(found, stage)) and window.latest >= day:
                waiting[found.species, stage].append((window.date, found))
                break
    return [
        _outlook(group, day, places or {})
        for species in count_keys(species for species, _ in waiting)
        for stage, days in _ALIKE_DAYS.items()
        for group in _groups(waiting.get((species, stage), []), days)
    ]


def _groups(dated: list[tuple[date, Forecast]], days: int) -> Iterator[list[Forecast]]:
    dated = sorted(dated, key=lambda pair: pair[0])
    while dated:
        group = [found for day, found in dated if (day - dated[0][0]).days <= days]
        dated = dated[len(group) :]
        yield group


def _outlook(group: list[Forecast], day: date, places: Mapping[str, Place]) -> Outlook:
    eggs, larvae, third_instar, next_flight = (
        _median([getattr(found, stage) for found in group])
        for stage in ("eggs", "larvae", "third_instar", "next_flight")
    )
    traps = sorted(found.trap for found in group)
    said = advice(day, eggs, larvae, third_instar, next_flight)
    return Outlook(group[0].species, traps, eggs, larvae, next_flight, said, _region(traps, places))


def _median(windows: Sequence[Window | None]) -> Window | None:
    known = [window for window in windows if window]
    return Window(*map(median_low, zip(*known, strict=True))) if known else None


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
