"""One trap's checks of one species: a cell for each day, with its moths and its nights."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from itertools import pairwise

from trapd.notices import Notice
from trapd.office.sheets.checks import Cell, Problem
from trapd.office.sheets.doubts import (
    BETWEEN_SEASONS,
    LONGEST_ROUND,
    SPIKE_MOTHS,
    gaps_in,
    is_spike,
)
from trapd.office.sheets.stored import Count

_MISSED_ROUNDS = 3
_MOVED_DAYS = 6
Hold = Callable[[Problem], bool]  # lists a problem and returns True, unless its line is accepted


def by_day(cells: list[Cell], hold: Hold) -> dict[int, Cell]:
    """Races, sexes and times of day are added up. A row that is not their total is a repeat."""
    days = {cell.check.day: cell for cell in cells}
    if len(days) == len(cells):
        return days
    parts: dict[int, dict[str, Cell]] = {day: {} for day in days}
    for cell in cells:
        own = parts[cell.check.day]
        own[cell.part] = _repeated(own[cell.part], cell, hold) if cell.part in own else cell
    for day, own in parts.items():
        whole = own.pop("", None)
        counted = [cell for cell in own.values() if cell.moths is not None]
        if counted:
            moths = sum(cell.moths or 0 for cell in counted)
            summed = replace(counted[0], moths=moths, partial=len(counted) < len(own))
            days[day] = _repeated(whole, summed, hold) if whole and whole.moths != moths else summed
        else:
            days[day] = whole or max(own.values(), key=lambda cell: cell.unread)
    return days


def _repeated(first: Cell, again: Cell, hold: Hold) -> Cell:
    repeats = again.check.meaning.repeats
    if again.moths is None or (repeats == "first" and first.moths is not None):
        return first
    if first.moths is None or repeats == "last":
        return again
    if repeats == "add":
        return replace(first, moths=first.moths + again.moths)
    code = "row_repeats" if again.moths == first.moths else "row_repeats_and_differs"
    hold(Problem(again.check.line, Notice(code, first=first.check.line.text), "repeat"))
    return first


def without_running_totals(cells: dict[int, Cell], stored: list[Count], hold: Hold) -> None:
    """Each becomes what it adds to the one before, or to the season's stored counts."""
    before: float | None = None
    last = 0
    for day, cell in sorted(cells.items()):
        if cell.measure != "cumulative":
            continue
        total = cell.moths
        if total is None:  # the next total holds these nights too
            del cells[day]
            continue
        if day - last > BETWEEN_SEASONS:
            earlier = [one for one in stored if one.day < day]
            goes_on = earlier and day - earlier[-1].day <= BETWEEN_SEASONS
            series = earlier[-1].series if goes_on else None
            before = sum(one.moths for one in earlier if one.series == series)
        if before is None:
            held = hold(Problem(cell.check.line, Notice("row_follows_fallen_total"), "question"))
            cell.moths, cell.unread, before = None, held, total
        elif total >= before:
            cell.moths, before = total - before, total
        elif hold(Problem(cell.check.line, Notice("row_total_falls", before=before), "doubt")):
            cell.moths, cell.unread, before = None, True, None
        else:
            before = total
        last = day


class Series:
    """`days` are those on which the trap was emptied, by the file or by an earlier import."""

    def __init__(self, cells: dict[int, Cell], stored: list[Count]) -> None:
        self.cells, self.stored = cells, stored
        self.imported = {one.day: one for one in stored if one.imported}
        self._follow_moved_dates()
        self.days = sorted(cells.keys() | self.imported.keys())
        self.gaps = gaps_in(self.days)
        self._before = {after: before for before, after in pairwise(self.days)}

    def _follow_moved_dates(self) -> None:
        """A stored count that a growing sheet now has a few days off is the same count."""
        if self.imported.keys().isdisjoint(self.cells):
            return
        first = min(self.cells)
        dropped = [day for day in self.imported if day > first and day not in self.cells]
        for day in sorted(self.cells.keys() - self.imported.keys()):
            for old in dropped:
                is_same_count = self.imported[old].moths == self.cells[day].moths
                if is_same_count and abs(old - day) <= _MOVED_DAYS:
                    self.imported[day] = self.imported.pop(old)
                    dropped.remove(old)
                    break

    def nights(self, cell: Cell, usual: int | None, undated: bool) -> tuple[int | None, bool]:
        """And whether they are only assumed. An `undated` count may hide in any long gap."""
        check = cell.check
        since = check.day - self._before.get(check.day, 0)
        span = None if check.start is None else check.day - check.start
        if check.nights and (span is None or check.nights <= span + 1):
            return min(check.nights, since), False
        if span is not None:
            return min(max(1, span + self._counts_both_days(cell)), since), False
        longest = 1.5 * (usual or 0) if undated else max(7, _MISSED_ROUNDS * (usual or 0))
        if since <= min(longest, LONGEST_ROUND):
            return since, False
        if usual or cell.measure == "rates":
            return usual or 1, True
        return None, False

    def _counts_both_days(self, cell: Cell) -> bool:
        """Some people write 1-7 and 8-14 June, and others 1-8 and 8-15 June."""
        at = bisect_left(self.days, cell.check.day)
        for day in self.days[at : at + 2]:
            start = self.cells[day].check.start if day in self.cells else None
            step = (start or 0) - self._before.get(day, -2)
            if step in (0, 1):
                return step == 1
        return cell.check.is_period

    def rests_on_the_file(self, cell: Cell) -> bool:
        """Whether the file alone gives its nights."""
        check = cell.check
        return bool(check.nights or self._before.get(check.day) in self.cells)

    def doubt_of(self, cell: Cell, moths: int, species: str) -> Problem | None:
        check = cell.check
        blank = self._before.get(check.day, 0)
        if moths and self._is_empty(blank) and self._depends_on_blanks(cell):
            said = Notice("row_follows_blank", species=species, day=date.fromordinal(blank))
            return Problem(check.line, said, "question")
        if moths >= SPIKE_MOTHS and is_spike(cell.moths or 0, self._around(cell)):
            return Problem(check.line, Notice("row_spike", species=species, count=moths), "doubt")
        return None

    def _is_empty(self, day: int) -> bool:
        cell = self.cells.get(day)
        return bool(cell and cell.is_empty and day not in self.imported)

    def _depends_on_blanks(self, cell: Cell) -> bool:
        """If the trap was not emptied, the catch runs from the last count before the blanks."""
        check = cell.check
        if check.meaning.blanks or check.start or check.nights:
            return False
        day = self._before[check.day]
        while self._is_empty(day):
            day = self._before.get(day, 0)
        return check.day - day <= LONGEST_ROUND

    def _around(self, cell: Cell) -> list[float]:
        """The two counts on each side of it, in its own measure."""
        at, around = bisect_left(self.days, cell.check.day), []
        for day in self.days[max(0, at - 2) : at] + self.days[at + 1 : at + 3]:
            other, stored = self.cells.get(day), self.imported.get(day)
            if abs(day - cell.check.day) > LONGEST_ROUND:
                continue
            if other and other.moths is not None:
                around.append(other.moths)
            elif stored:
                nights = stored.nights if cell.measure == "rates" else 1
                around.append(stored.moths / (nights or 1))
        return around if len(around) > 1 else []
