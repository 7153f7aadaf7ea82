"""Compares a file's counts with the store: what is new, what is there, and what is held back."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from statistics import median_low
from typing import NamedTuple

from trapd.notices import Notice
from trapd.office.sheets.checks import Cell, Line, Problem, TrapRows
from trapd.office.sheets.doubts import BETWEEN_SEASONS, in_wrong_year
from trapd.office.sheets.series import Series, by_day, without_running_totals
from trapd.office.sheets.stored import Past, Stored, covering

ASSUMED, PARTIAL = "nights_assumed", "partial"


class Accepted(NamedTuple):
    """What a person lets in although it would be held back. `lines` are as `Line.text`."""

    lines: Collection[str] = ()
    doubts: bool = False
    corrections: bool = False

    def has(self, problem: Problem) -> bool:
        every = {"doubt": self.doubts, "correction": self.corrections}.get(problem.kind)
        return every is not None and (every or problem.line.text in self.lines)


class Count(NamedTuple):
    """One species of a catch. Its `nights` are None where nothing tells them."""

    day: int
    nights: int | None
    moths: int
    flags: tuple[str, ...]


class Catch(NamedTuple):
    """A reading to be stored. A correction has the `reading` of which it is a new `revision`."""

    trap: str
    day: int
    nights: int | None
    counts: dict[str, int]
    flags: set[str]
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
        held = not self.accepted.has(problem)
        (self.problems if held else self.let_in).append(problem)
        return held


def add_catches(plan: Plan, traps: Mapping[str, TrapRows], pasts: Mapping[str, Past]) -> None:
    series = {trap: _series_of(plan, rows, pasts[trap]) for trap, rows in traps.items()}
    usual = _usual(one for own in series.values() for one in own.values())
    for trap, own in series.items():
        comparison = _Comparison(plan, trap, pasts[trap])
        usual_here = _usual(own.values()) or usual
        for species, one in own.items():
            comparison.add(species, one, _usual([one]) or usual_here, traps[trap].undated)
        comparison.finish(traps[trap])


def _usual(series: Iterable[Series]) -> int | None:
    gaps = [gap for one in series for gap in one.gaps]
    return median_low(gaps) if gaps else None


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
        species: {day for day, cell in own.items() if cell.moths is not None or cell.unread}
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

    def __init__(self, plan: Plan, trap: str, past: Past) -> None:
        self.plan, self.trap, self.past = plan, trap, past
        self.new: list[tuple[str, Count]] = []
        self.changed: dict[str, dict[str, Count]] = defaultdict(dict)  # by reading and species
        self.present: set[tuple[Line, int]] = set()
        self.other: set[tuple[Line, int]] = set()

    def add(self, species: str, series: Series, usual: int | None, undated: bool) -> None:
        for day, cell in series.cells.items():
            if cell.moths is None:
                continue
            nights, assumed = series.nights(cell, usual, undated)
            found = series.imported.get(day)
            if found and found.day == day and (assumed or not series.rests_on_the_file(cell)):
                nights, assumed = found.nights, ASSUMED in found.flags
            moths = (
                _whole(cell.moths * (nights or 1)) if cell.measure == "rates" else int(cell.moths)
            )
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

    def _correct(self, line: Line, species: str, found: Stored, count: Count) -> None:
        old, new = _in_words(found), _in_words(count)
        said = Notice("row_differs_from_import", species=species, old=old, new=new)
        if not self.plan.hold(Problem(line, said, "correction")):
            self.changed[found.reading][species] = count

    def _add_new(self, cell: Cell, species: str, series: Series, count: Count) -> None:
        line = cell.check.line
        found = covering(series.stored, count.day, count.nights or 1) if series.stored else None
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
            later = self.changed[found.reading].get(species) or _as_count(found)
            nights = min(later.nights or 1, later.day - count.day)
            self.changed[found.reading][species] = later._replace(nights=nights)
        self.new.append((species, count))

    def finish(self, rows: TrapRows) -> None:
        self._revise()
        groups = _grouped(self.new)
        series = _series_by_day(sorted({day for day, _ in groups}), self.past)
        for (day, nights), (counts, flags) in sorted(groups.items(), key=lambda pair: pair[0][0]):
            self.plan.catches.append(Catch(self.trap, day, nights, counts, flags, series[day]))
        self.plan.present += len(self.present - self.other)
        cells = [cell for own in rows.cells.values() for cell in own]
        empty = {cell.check[:2] for cell in cells if cell.moths is None}
        if empty:
            filled = {cell.check[:2] for cell in cells if cell.moths is not None or cell.unread}
            self.plan.empty += len(empty - filled)

    def _revise(self) -> None:
        """A species whose nights are no longer those of its reading gets a reading of its own."""
        stored: dict[str, dict[str, Stored]] = defaultdict(dict)
        for species, own in self.past.items() if self.changed else ():
            for one in own:
                stored[one.reading][species] = one
        for reading, changes in self.changed.items():
            counts = {key: _as_count(one) for key, one in stored[reading].items()} | changes
            (period, (moths, flags)), *_ = _grouped(counts.items()).items()
            old = next(iter(stored[reading].values()))
            self.plan.corrected.append(
                Catch(self.trap, *period, moths, flags, old.series, reading, old.revision + 1)
            )
            self.new += [(key, count) for key, count in counts.items() if key not in moths]


def _grouped(
    counts: Iterable[tuple[str, Count]],
) -> dict[tuple[int, int | None], tuple[dict[str, int], set[str]]]:
    """The moths and the flags of each period."""
    groups: dict[tuple[int, int | None], tuple[dict[str, int], set[str]]] = defaultdict(
        lambda: ({}, set())
    )
    for species, (day, nights, moths, flags) in counts:
        together = groups[day, nights]
        together[0][species] = moths
        together[1].update(flags)
    return groups


def _as_count(one: Stored) -> Count:
    flags = tuple(flag for flag in one.flags if flag in (ASSUMED, PARTIAL))
    return Count(one.day, one.nights, one.moths, flags)


def _in_words(one: Count | Stored) -> Notice:
    day = date.fromordinal(one.day)
    return Notice("hand_count", count=one.moths, nights=one.nights or "?", day=day)


def _whole(moths: float) -> int:
    """Any catch at all is at least one moth."""
    return max(int(moths + 0.5), int(moths > 0))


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
