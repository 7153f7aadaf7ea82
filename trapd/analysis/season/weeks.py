"""The weekly report: each catch is spread evenly over its nights."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from itertools import chain, groupby, pairwise
from typing import Any

from trapd.analysis.season.periods import Period, periods
from trapd.analysis.season.rates import rate_of
from trapd.records import EARLIEST_DATE, Reading
from trapd.species import count_keys

COLUMNS = (
    *("trap", "week", "monday", "species", "total", "nights_covered", "peak_per_night", "flags"),
    *("lower", "upper", "per_night"),
)
Row = dict[str, Any]
Nights = list[tuple[date, Period]]
_LONGEST_HOLE = timedelta(weeks=52)  # a longer one is a wrong clock's


def monday_of(day: date) -> date:
    return day - timedelta(day.weekday())


class _Season:
    """One series of one trap, by week."""

    def __init__(self, trap: str, history: Iterable[Period], simulated: bool) -> None:
        self.trap, self.simulated = trap, simulated
        self.weeks: dict[date, Nights] = defaultdict(list)
        seen: set[str] = set()
        for period in history:
            seen.update(period.counts or ())
            for day in period.mornings or [period.last]:
                self.weeks[monday_of(day)].append((day, period))
        self.species = count_keys(seen)

    def rows(self, since: date, due_until: date | None = None) -> Iterator[Row]:
        for monday in self._mondays(monday_of(since), due_until):
            week = "{}-W{:02d}".format(*monday.isocalendar())
            for key in self.species:
                row = _week_row(self.weeks.get(monday, []), key)
                if self.simulated:
                    row["flags"].append("simulated")
                names = {"trap": self.trap, "week": week, "monday": monday.isoformat()}
                yield {**names, "species": key, **row}

    def _mondays(self, first: date, due_until: date | None) -> list[date]:
        mondays = set(self.weeks)
        due = monday_of(due_until) if due_until and min(mondays) <= due_until else None
        mondays |= {due} if due else set()
        for before, after in pairwise(sorted(mondays)):
            start = max(before, first)
            is_overdue = after == due and start >= EARLIEST_DATE.date()
            if is_overdue or after - start < _LONGEST_HOLE:
                mondays |= {start + timedelta(days) for days in range(0, (after - start).days, 7)}
        return sorted(monday for monday in mondays if monday >= first)


def weekly_rows(
    readings: Iterable[Reading], since: date = date.min, due_until: date | None = None
) -> Iterator[Row]:
    """Whole weeks. One with no data has rows too, with no total, up to the week of `due_until`."""
    for trap, own in groupby(readings, lambda reading: reading.trap):
        season = None
        for _, series in groupby(own, lambda reading: reading.series):
            if season:
                yield from season.rows(since)
            first = next(series)
            season = _Season(trap, periods(chain([first], series)), first.simulated)  # noqa: B031
        if season:
            yield from season.rows(since, due_until)


def empty_rows(trap: str, first_due: date, since: date, due_until: date) -> Iterator[Row]:
    """For a trap that has never sent a reading."""
    return _Season(trap, [Period(first_due, 0, None)], False).rows(since, due_until)


def _week_row(nights: Nights, species: str) -> Row:
    totals, lowers, uppers, rates, covered = [], [], [], [], set()
    for day, period in nights:
        bounds = period.count_bounds(species)
        if bounds is None or period.is_unlured_zero(species):
            continue
        share = period.nights or 1
        lowers.append(bounds[0] / share)
        uppers.append(bounds[1] / share)
        if (count := period.caught(species)) is not None:
            totals.append(count / share)
            covered |= {day} if period.nights else set()
        if (rate := period.rate(species)) is not None:
            rates.append(rate)
    flags = {flag for _, period in nights for flag in period.flags} - {"lure_lapsed", "reviewed"}
    flags |= {"lure_lapsed" for _, period in nights if species in period.unlured}
    flags |= {"provisional" for _, period in nights if species in period.provisional}
    flags |= {"incomplete"} if len(covered) < 7 else set()
    is_open_ended = any(period.is_open_ended for _, period in nights)
    per_night = rate_of((period for _, period in nights if period.nights), species).per_night
    return {
        "total": _sum(totals),
        "nights_covered": len(covered),
        "peak_per_night": round(max(rates), 2) if rates else None,
        "flags": sorted(flags),
        "lower": _sum(lowers),
        "upper": None if is_open_ended else _sum(uppers),
        "per_night": None if per_night is None else round(per_night, 3),
    }


def _sum(shares: list[float]) -> float | None:
    return round(sum(shares), 2) if shares else None
