"""Compares a file's counts with the store: what is new, what is there, and what is held back."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from statistics import median_low
from typing import NamedTuple

from trapd.notices import Notice
from trapd.office.sheets.checks import Cell, Line, Problem, TrapRows
from trapd.office.sheets.doubts import BETWEEN_SEASONS, in_wrong_year
from trapd.office.sheets.series import Series, by_day, without_running_totals
from trapd.office.sheets.stored import Count, Past, covering

ASSUMED, PARTIAL = "nights_assumed", "partial"


class Accepted(NamedTuple):
    """What a person lets in although it would be held back. `lines` are as `Line.text`."""

    lines: Collection[str] = ()
    doubts: bool = False
    corrections: bool = False


class Catch(NamedTuple):
    """A reading to be stored. A correction has the `reading` of which it is a new `revision`."""

    trap: str
    day: int
    nights: int | None
    counts: dict[str, int]
    flags: tuple[str, ...]
    series: int
    reading: str | None = None
    revision: int = 1

    @property
    def date(self) -> date:
        return date.fromordinal(self.day)


@dataclass
class Plan:
    """What an import would store. `present` and `empty` count the rows that add nothing."""

    accepted: Accepted
    catches: list[Catch] = field(default_factory=list)
    corrected: list[Catch] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    let_in: list[Problem] = field(default_factory=list)
    present: int = 0
    empty: int = 0

    def hold(self, problem: Problem) -> bool:
        """False if the person has accepted it."""
        accepted = self.accepted
        all_of_kind = {"doubt": accepted.doubts, "correction": accepted.corrections}
        if problem.kind in all_of_kind and (
            all_of_kind[problem.kind] or problem.line.text in accepted.lines
        ):
            self.let_in.append(problem)
            return False
        self.problems.append(problem)
        return True


def add_catches(plan: Plan, traps: Mapping[str, TrapRows], past: Callable[[str], Past]) -> None:
    """One trap at a time, to save memory. One with no round of its own takes that of the others."""
    every_gap, waiting = [], []
    for trap, rows in traps.items():
        comparison = _Comparison(plan, trap, rows, past(trap))
        gaps = [gap for series in comparison.series.values() for gap in series.gaps]
        every_gap += gaps
        if gaps:
            comparison.finish(median_low(gaps))
        else:
            waiting.append(comparison)
    usual = median_low(every_gap) if every_gap else None
    for comparison in waiting:
        comparison.finish(usual)


def _series_of(plan: Plan, rows: TrapRows, past: Past) -> dict[str, Series]:
    cells = {species: by_day(own, plan.hold) for species, own in rows.cells.items()}
    stored_days = {one.day for own in past.values() for one in own}
    written = list(dict.fromkeys(day for own in cells.values() for day in own))
    for day, meant in in_wrong_year(written, stored_days).items():
        said = Notice("row_year_in_doubt", day=date.fromordinal(day), meant=meant)
        for own in cells.values():
            cell = own.get(day)
            if day in stored_days or not cell or cell.moths is None:
                continue
            has_two_dates = cell.check.start and not cell.check.is_period
            if not has_two_dates and plan.hold(Problem(cell.check.line, said, "doubt")):
                del own[day]
                rows.undated = True
    _drop_blanks(cells)
    for species, own in cells.items():
        if any(cell.measure == "cumulative" for cell in own.values()):
            without_running_totals(own, past.get(species, []), plan.hold)
    return {species: Series(own, past.get(species, [])) for species, own in cells.items()}


def _drop_blanks(cells: dict[str, dict[int, Cell]]) -> None:
    """An empty cell is no check if a person says so, or if that was another lure's day."""
    counted = {
        species: {day for day, cell in own.items() if not cell.is_empty}
        for species, own in cells.items()
    }
    for species, own in cells.items():
        ours, theirs = set[int](), set[int]()
        blanks = own.keys() - counted[species]
        for days in counted.values() if blanks else ():
            (theirs if days.isdisjoint(counted[species]) else ours).update(days)
        for day in blanks:
            if own[day].check.meaning.blanks == "unchecked" or (day in theirs and day not in ours):
                del own[day]


class _Comparison:
    """Of one trap."""

    def __init__(self, plan: Plan, trap: str, rows: TrapRows, past: Past) -> None:
        self.plan, self.trap, self.rows, self.past = plan, trap, rows, past
        self.series = _series_of(plan, rows, past)
        self.new: list[tuple[str, Count]] = []
        self.changed: dict[str, dict[str, Count]] = defaultdict(dict)  # by reading and species
        self.present: set[tuple[Line, int]] = set()
        self.other: set[tuple[Line, int]] = set()

    def finish(self, usual: int | None) -> None:
        """`usual` is the days between two checks, for a species whose own checks do not tell."""
        for species, series in self.series.items():
            self._compare(species, series, median_low(series.gaps) if series.gaps else usual)
        self._revise()
        groups = _grouped(self.new)
        seasons = _series_by_day(sorted({day for day, _ in groups}), self.past)
        for period in sorted(groups, key=lambda period: period[0]):
            self.plan.catches.append(Catch(self.trap, *period, *groups[period], seasons[period[0]]))
        self.plan.present += len(self.present - self.other)
        empty, filled = set[tuple[Line, int]](), set[tuple[Line, int]]()
        for cells in self.rows.cells.values():
            for cell in cells:
                (empty if cell.is_empty else filled).add((cell.check.line, cell.check.day))
        self.plan.empty += len(empty - filled)

    def _compare(self, species: str, series: Series, usual: int | None) -> None:
        for day, cell in series.cells.items():
            if cell.moths is None:
                continue
            nights, assumed = series.nights(cell, usual, self.rows.undated)
            found = series.imported.get(day)
            if found and found.day == day and (assumed or not series.rests_on_the_file(cell)):
                nights, assumed = found.nights, ASSUMED in found.flags
            moths = _whole(cell.moths * (nights or 1) if cell.measure == "rates" else cell.moths)
            is_same = found and (found.day, found.moths) == (day, moths)
            if found and is_same and (found.nights == nights or not moths):
                self.present.add((cell.check.line, day))
                continue
            self.other.add((cell.check.line, day))
            flags: tuple[str, ...] = (ASSUMED,) if assumed else ()
            count = Count(day, nights, moths, (*flags, PARTIAL) if cell.partial else flags)
            if found:
                self._correct(cell.check.line, species, found, count)
            else:
                self._add_new(cell, species, series, count)

    def _correct(self, line: Line, species: str, found: Count, count: Count) -> None:
        old, new = _in_words(found), _in_words(count)
        said = Notice("row_differs_from_import", species=species, old=old, new=new)
        if not self.plan.hold(Problem(line, said, "correction")):
            self.changed[found.reading][species] = count

    def _add_new(self, cell: Cell, species: str, series: Series, count: Count) -> None:
        line = cell.check.line
        found = covering(series.stored, count.day, count.nights or 1)
        if found and not found.imported:
            end = date.fromordinal(found.day)
            said = Notice("row_counted_by_camera", species=species, day=end)
            self.plan.hold(Problem(line, said, "repeat"))
            return
        doubt = series.doubt_of(cell, count.moths, species)
        if doubt and self.plan.hold(doubt):
            return
        if found and found.day > count.day:
            said = Notice("row_within_import", species=species, old=_in_words(found))
            if self.plan.hold(Problem(line, said, "correction")):
                return
            later = self.changed[found.reading].get(species) or found
            nights = min(later.nights or 1, later.day - count.day)
            self.changed[found.reading][species] = later._replace(nights=nights)
        self.new.append((species, count))

    def _revise(self) -> None:
        """A species whose nights are no longer those of its reading gets a reading of its own."""
        stored: dict[str, dict[str, Count]] = defaultdict(dict)
        for species, own in self.past.items():
            for one in own:
                stored[one.reading][species] = one
        for reading, changes in self.changed.items():
            counts = stored[reading] | changes
            (period, (moths, flags)), *_ = _grouped(counts.items()).items()
            old = next(iter(stored[reading].values()))
            self.plan.corrected.append(
                Catch(self.trap, *period, moths, flags, old.series, reading, old.revision + 1)
            )
            self.new += [(key, count) for key, count in counts.items() if key not in moths]


def _grouped(
    counts: Iterable[tuple[str, Count]],
) -> dict[tuple[int, int | None], tuple[dict[str, int], tuple[str, ...]]]:
    """The moths and the flags of each period."""
    moths: dict[tuple[int, int | None], dict[str, int]] = defaultdict(dict)
    flags: dict[tuple[int, int | None], set[str]] = defaultdict(set)
    for species, count in counts:
        moths[count.day, count.nights][species] = count.moths
        flags[count.day, count.nights].update(count.flags)
    return {when: (moths[when], tuple(flags[when] & {ASSUMED, PARTIAL})) for when in moths}


def _in_words(one: Count) -> Notice:
    day = date.fromordinal(one.day)
    return Notice("hand_count", count=one.moths, nights=one.nights or "?", day=day)


def _whole(moths: float) -> int:
    """Any catch at all is at least one moth."""
    return 1 if 0 < moths < 1 else int(moths + 0.5)


def _series_by_day(days: list[int], past: Past) -> dict[int, int]:
    """A season has the series of a stored reading in it, or else the year in which it began."""
    stored = sorted({(one.day, one.series) for own in past.values() for one in own}) if days else []
    seasons: list[list[int]] = []
    for day in days:
        if not seasons or day - seasons[-1][-1] > BETWEEN_SEASONS:
            seasons.append([])
        seasons[-1].append(day)
    series = {}
    for season in seasons:
        first, last = season[0] - BETWEEN_SEASONS, season[-1] + BETWEEN_SEASONS
        near = stored[bisect_left(stored, (first,)) : bisect_left(stored, (last + 1,))]
        for day in season:
            at = max(0, bisect_left(near, (day + 1,)) - 1)
            series[day] = near[at][1] if near else date.fromordinal(season[0]).year
    return series
