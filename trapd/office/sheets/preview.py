"""Works out what a file of counts would add to an office's store."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import lru_cache

from sqlalchemy import Connection

from trapd.analysis.places import Place
from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.sheets import columns
from trapd.office.sheets.catches import ASSUMED, Accepted, Plan, add_catches
from trapd.office.sheets.checks import Contents, Problem, RowReader, TrapRows
from trapd.office.sheets.columns import Table
from trapd.office.sheets.dates import date_texts
from trapd.office.sheets.files import read_sheets
from trapd.office.sheets.meanings import Meaning, Memory, check_columns, settled_dates
from trapd.office.sheets.stored import Past, imported_places, past_of, stored_species
from trapd.office.sheets.trap_names import Matches, match_names
from trapd.office.sheets.words import ROLES
from trapd.office.store.traps import KnownTrap, all_traps
from trapd.species import count_keys

_FARTHEST_AHEAD = timedelta(days=366)


@dataclass
class Report:
    """What an import stored, or would store. Only one that stored something has a `number`.

    `places` has each trap's place as the file gives it, unless that is held back. `sites` has a
    new trap's site and area.
    """

    plan: Plan
    matches: Matches
    taxa: dict[str, str]
    notes: list[str]
    places: dict[str, Place] = field(default_factory=dict)
    sites: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    number: int | None = None

    @property
    def traps(self) -> dict[str, KnownTrap]:
        """Those that get readings."""
        named = {trap.id: trap for trap in self.matches.traps.values()}
        return {catch.trap: named[catch.trap] for catch in self.plan.catches}

    @property
    def moved(self) -> list[str]:
        """The stored traps whose place changes."""
        known, places = self.matches.known, self.places
        return [trap for trap in places if trap in known and known[trap].place != places[trap]]

    @property
    def changes_the_store(self) -> bool:
        return bool(self.plan.catches or self.plan.corrected or self.moved)

    @property
    def days(self) -> tuple[date, date]:
        days = [catch.day for catch in self.plan.catches + self.plan.corrected]
        return date.fromordinal(min(days)), date.fromordinal(max(days))

    @property
    def moths(self) -> dict[str, int]:
        total: Counter[str] = Counter()
        for catch in self.plan.catches:
            total.update(catch.counts)
        return {key: total[key] for key in count_keys(total) if key in total}


class CountFile:
    """A file's tables, each with the meaning that is given, remembered or proposed."""

    def __init__(self, connection: Connection, name: str, data: bytes, given: Meaning) -> None:
        self.name, self.given, self.memory = name, given, Memory(connection)
        self.species = stored_species(connection)
        sheets = read_sheets(data, name, self.memory.knows(given, columns.is_header))
        self.tables = [
            columns.proposed(sheet, given.over(self.memory.recall(sheet)), self.species)
            for sheet in map(columns.with_traps_down, map(columns.with_dates_down, sheets))
        ]
        self.contents: Contents | None = None

    def read(self, now: datetime) -> Contents:
        """Raises UsageError with the first question. A worksheet of other things is passed over."""
        check_columns([table.sheet for table in self.tables], self.given, ROLES)
        contents, usable, dates = Contents(), [], []
        for table in self.tables:
            if missing := columns.what_is_missing(table):
                contents.notes.append(Notice("import_sheet_left_out", cause=missing))
                continue
            usable.append(table)
            dates += date_texts(table.sheet, table.roles)
            dates += [text for n in table.roles.get("start", ()) for text in table.sheet.column(n)]
        if not usable:
            raise UsageError(columns.what_is_missing(self.tables[0]))
        dates = list(dict.fromkeys(dates))
        self.tables = [self._settled(table, dates) for table in usable]
        for table in self.tables:
            RowReader(table, self.species, now.date() + _FARTHEST_AHEAD).read_into(contents)
            if unused := ", ".join(table.unused):
                contents.notes.append(Notice("import_columns_unused", headers=unused))
            if self.memory.recall(table.sheet):
                contents.notes.append(Notice("import_meaning_remembered"))
        self.contents = contents
        return contents

    def _settled(self, table: Table, dates: list[str]) -> Table:
        sheet, memory = table.sheet, self.memory
        meaning = settled_dates(sheet, table.roles, self.given, memory, dates)
        table = columns.checked(replace(table, meaning=meaning))
        if not self.given.counts:
            table = columns.settled_counts(table, memory.recall(sheet), not memory.has_seen(sheet))
        return table.with_roles_said()


def preview(connection: Connection, file: CountFile, accepted: Accepted, now: datetime) -> Report:
    contents, known = file.contents or file.read(now), all_traps(connection)

    @lru_cache(10)
    def past(trap: str) -> Past:
        return past_of(connection, trap) if trap in known else {}

    said = {name: trap for one in file.tables for name, trap in one.meaning.same_traps.items()}
    names = {name: rows for name, rows in contents.names.items() if rows.cells}
    matches = match_names(names, known, said, past)
    matches.check_answers(file.given.same_traps)
    plan = Plan(accepted, problems=list(contents.problems))
    for name, alike in matches.asked.items():
        asked = Notice("row_trap_in_doubt", name=" ".join(name), trap=alike[0].id)
        plan.hold(Problem(names[name].first_line, asked, "question"))
    traps: dict[str, TrapRows] = {}
    for name, trap in matches.traps.items():
        own = names[name]
        traps.setdefault(trap.id, TrapRows(own.first_line, own.site, own.area)).take(own)
    add_catches(plan, traps, past)
    notes = list(dict.fromkeys([*contents.notes, *matches.notes()]))
    report = Report(plan, matches, contents.taxa, notes)
    from_imports = imported_places(connection)
    for trap_id, rows in traps.items():
        before = known.get(trap_id) or KnownTrap(trap_id)
        if trap_id not in known and (rows.site or rows.area):
            report.sites[trap_id] = rows.site, rows.area
        _add_place(report, before, rows, before.place == from_imports.get(trap_id), past)
    plan.problems = sorted(set(plan.problems))
    if assumed := sum(ASSUMED in catch.flags for catch in plan.catches):
        report.notes.append(Notice("import_nights_assumed", readings=assumed))
    if ahead := sum(catch.day > now.toordinal() + 1 for catch in plan.catches):
        report.notes.append(Notice("import_dated_ahead", readings=ahead))
    return report


def _add_place(
    report: Report, trap: KnownTrap, rows: TrapRows, is_imported: bool, past: Callable[[str], Past]
) -> None:
    """A newer sheet corrects a sheet's place. One from a person or a camera is asked about."""
    if not (rows.place and rows.placed) or (rows.place == trap.place and not is_imported):
        return
    if trap.place and rows.place != trap.place:
        last = max(cell.check.day for cells in rows.cells.values() for cell in cells)
        is_newer = all(last >= stored[-1].day for stored in past(trap.id).values())
        old, new = (f"{north}, {east}" for north, east in (trap.place, rows.place))
        said = Notice("row_place_differs", trap=trap.title, old=old, new=new)
        offered = Problem(rows.placed.line, said, "correction")
        if not (is_imported and is_newer) and report.plan.hold(offered):
            return
    report.places[trap.id] = rows.place
