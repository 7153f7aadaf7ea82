"""Dates and counts that are more likely slips of the hand than true."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from datetime import date
from itertools import pairwise
from statistics import median_low

LONGEST_ROUND = 35
BETWEEN_SEASONS = 60
# Two zeros too many give a hundred times the count. Flights rise fast, but seldom this fast.
SPIKE_MOTHS, _SPIKE_TIMES = 500, 20


def gaps_in(days: Sequence[int]) -> list[int]:
    """The days between one check and the next, without the breaks."""
    return [after - before for before, after in pairwise(days) if after - before <= LONGEST_ROUND]


def is_spike(moths: float, around: Sequence[float]) -> bool:
    return bool(around) and moths >= SPIKE_MOTHS and moths > _SPIKE_TIMES * max(around)


def in_wrong_year(checked: Collection[int]) -> dict[int, date]:
    """A trap's lone days that would fill a hole in another year's round, each with that date."""
    days = sorted(checked)
    gaps = gaps_in(days)
    lone = [
        day
        for before, day, after in zip([0, *days], days, [*days[1:], 10**7], strict=False)
        if min(day - before, after - day) > BETWEEN_SEASONS
    ]
    if not gaps or not lone:
        return {}
    usual, others, meant = median_low(gaps), sorted(set(days) - set(lone)), {}
    for day in lone:
        written = date.fromordinal(day)
        for year in {date.fromordinal(other).year for other in others} - {written.year}:
            moved = date(year, written.month, 1).toordinal() + written.day - 1
            at = bisect_left(others, moved)
            distance = min(abs(other - moved) for other in others[max(0, at - 1) : at + 1])
            opens_season = day == days[-1] and (not at or moved - others[at - 1] > LONGEST_ROUND)
            if usual * 0.6 <= distance <= usual * 1.5 and not opens_season:
                meant[day] = date.fromordinal(moved)
    return meant
