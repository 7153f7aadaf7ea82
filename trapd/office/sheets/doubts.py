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
_ASKED_MOTHS, _ASKED_TIMES = 40, 5


def gaps_in(days: Sequence[int]) -> list[int]:
    """The days between one check and the next, without the breaks."""
    return [after - before for before, after in pairwise(days) if after - before <= LONGEST_ROUND]


def is_spike(moths: float, around: Sequence[float]) -> bool:
    return bool(around) and moths >= SPIKE_MOTHS and moths > _SPIKE_TIMES * max(around)


def most_at_a_visit(before: Sequence[int]) -> int:
    """A scout who stands at the trap is easily asked, so one zero too many is enough for that."""
    return max(_ASKED_MOTHS, _ASKED_TIMES * max(before)) if before else SPIKE_MOTHS - 1


def in_wrong_year(written: Sequence[int], stored: Collection[int]) -> dict[int, date]:
    """A trap's lone days that would fill a hole in another year's round, each with that date.

    `written` are the file's days, in the order of its lines.
    """
    days = sorted({*written, *stored})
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
        typed = date.fromordinal(day)
        for year in {date.fromordinal(other).year for other in others} - {typed.year}:
            moved = date(year, typed.month, 1).toordinal() + typed.day - 1
            at = bisect_left(others, moved)
            distance = min(abs(other - moved) for other in others[max(0, at - 1) : at + 1])
            is_early = not at or moved - others[at - 1] > LONGEST_ROUND
            is_above_its_round = at < len(others) and (day, others[at]) in pairwise(written)
            opens_season = day == days[-1] and is_early and not is_above_its_round
            if usual * 0.6 <= distance <= usual * 1.5 and not opens_season:
                meant[day] = date.fromordinal(moved)
    return meant
