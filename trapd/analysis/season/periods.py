"""Readings as periods of whole nights, which is how alerts, reports and charts see them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from trapd.records import Reading

MERGED = "merged"
# Years of periods have a few sets of flags between them.
_set_of = lru_cache(256)(frozenset[str])


@dataclass(frozen=True)
class Period:
    """A night is named by the date on which it ends. `counts` is None where there is no data."""

    last: date
    nights: int
    counts: dict[str, int] | None
    flags: frozenset[str] = frozenset()
    unlured: frozenset[str] = frozenset()
    provisional: frozenset[str] = frozenset()
    bounds: dict[str, tuple[int, int]] = field(default_factory=dict)

    @property
    def mornings(self) -> list[date]:
        return [self.last - timedelta(back) for back in reversed(range(self.nights))]

    @property
    def may_hold_older_moths(self) -> bool:
        return "baseline_unknown" in self.flags or "start_unknown" in self.flags

    @property
    def is_open_ended(self) -> bool:
        """The tray was so full that its moths have no upper bound."""
        return "crowded" in self.flags

    def count(self, species: str) -> int | None:
        return (self.counts or {}).get(species)

    def count_bounds(self, species: str) -> tuple[int, int] | None:
        """Both are the count where that stands alone."""
        count = self.count(species)
        if count is None:
            return None
        return self.bounds.get(species, (0 if "baseline_unknown" in self.flags else count, count))

    def is_unlured_zero(self, species: str) -> bool:
        """Without a lure, a zero does not show that the species is absent."""
        return species in self.unlured and self.count(species) == 0

    def caught(self, species: str) -> int | None:
        """The moths that go into a total. None is no data.

        Without a baseline, only the lower bound was caught in these nights, and 0 says nothing.
        """
        bounds = self.count_bounds(species)
        if bounds is None or self.is_unlured_zero(species):
            return None
        if "baseline_unknown" not in self.flags:
            return self.count(species)
        lower, upper = bounds
        return lower if lower or not upper else None

    def rate(self, species: str) -> float | None:
        """The best estimate of moths per night. None where the moths may be of other nights."""
        count = self.count(species)
        if count is None or not self.nights or self.may_hold_older_moths:
            return None
        return count / self.nights

    def rate_bounds(self, species: str) -> tuple[float, float] | None:
        bounds = self.count_bounds(species)
        if bounds is None or not self.nights or "start_unknown" in self.flags:
            return None
        return bounds[0] / self.nights, bounds[1] / self.nights


def periods(readings: Iterable[Reading]) -> Iterator[Period]:
    """One trap's readings, in order. A catch with no night of its own joins a neighbour.

    One whose start is unknown stands alone, since it may hold the moths of many nights.
    """
    held: Period | None = None
    for reading in readings:
        period = Period(
            reading.end.astimezone(ZoneInfo(reading.timezone)).date(),
            reading.nights or 0,
            reading.counts,
            _set_of(reading.flags + ("start_unknown",) * (reading.nights is None)),
            _set_of(reading.unlured),
            _set_of(reading.provisional),
            reading.bounds or {},
        )
        if held is None:
            held = period
        elif held.counts and period.counts and reading.nights == 0 and held.last == period.last:
            held = _merged(held, period)
        elif held.counts and period.counts and _leads_into(held, period):
            held = _merged(period, held)
        elif period.counts is None and reading.nights == 0:
            held = replace(held, flags=held.flags | period.flags - {"gap"})
        else:
            yield held
            held = period
    if held:
        yield held


def _leads_into(first: Period, second: Period) -> bool:
    if first.nights or "start_unknown" in first.flags | second.flags:
        return False
    return second.last - timedelta(second.nights) == first.last


def _merged(host: Period, guest: Period) -> Period:
    counts, bounds = {}, {}
    for key in {**(host.counts or {}), **(guest.counts or {})}:
        ours, theirs = host.count_bounds(key) or (0, 0), guest.count_bounds(key) or (0, 0)
        counts[key] = (host.count(key) or 0) + (guest.count(key) or 0)
        bounds[key] = ours[0] + theirs[0], ours[1] + theirs[1]
    if counts == host.counts and all(host.count_bounds(key) == bounds[key] for key in bounds):
        return host
    return replace(host, counts=counts, bounds=bounds, flags=host.flags | guest.flags | {MERGED})
