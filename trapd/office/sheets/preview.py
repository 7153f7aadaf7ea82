"""Works out what a file of counts would add to an office's store."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cache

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
from trapd.office.sheets.meanings import Meaning, Memory, check_columns, settled_order, settled_year
from trapd.office.sheets.stored import Past, Stored, imported_places, past_of, stored_species
from trapd.office.sheets.trap_names import Matches, match_names
from trapd.office.sheets.words import ROLES
from trapd.office.store.traps import KnownTrap, all_traps
from trapd.species import count_keys

_FARTHEST_AHEAD = timedelta(days=366)


@dataclass
class Report:
    """What an import stored, or would store. Only one that stored something has a `number`.

    `places` has each trap's place as the file gives it, unless that is held back.
    """

    plan: Plan
    tables: list[Table]
    matches: Matches
    taxa: dict[str, str]
    notes: list[str]
    places: dict[str, Place] = field(default_factory=dict)
    number: int | None = None

    @property
    def named(self) -> dict[str, KnownTrap]:
        return {trap.id: trap for trap in self.matches.traps.values()}

    @property
    def traps(self) -> dict[str, KnownTrap]:
        """Those that get readings."""
        named = self.named
        return {catch.trap: named[catch.trap] for catch in self.plan.catches}

    @property
    def moved(self) -> list[KnownTrap]:
        """The stored traps whose place changes."""
        named = self.named
        moved = [named[trap] for trap, place in self.places.items() if named[trap].place != place]
        return [trap for trap in moved if trap.id in self.matches.known]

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
            for key, count in catch.counts.items():
                total[key] += count
        return {key: total[key] for key in count_keys(total) if key in total}


class CountFile:
    """A file's tables, each with the meaning that is given, remembered or proposed."""

    def __init__(self, connection: Connection, name: str, data: bytes, given: Meaning) -> None:
        self.name, self.given, self.memory = name, given, Memory(connection)
        self.species = stored_species(connection)
        sheets = read_sheets(data, name, self.memory.knows(given, columns.is_header))
        self.tables = []
        for sheet in map(columns.with_dates_down, sheets):
            said = given.over(self.memory.recall(sheet) or Meaning())
            self.tables.append(columns.proposed(sheet, said, self.species))

    def read(self, now: datetime) -> tuple[list[Table], Contents]:
        """Raises UsageError with the first question. A worksheet of other things is passed over."""
        check_columns([table.sheet for table in self.tables], self.given, ROLES)
        contents, usable = Contents(), []
        for table in self.tables:
            if missing := columns.what_is_missing(table):
                contents.notes.append(Notice("import_sheet_left_out", cause=missing))
            else:
                usable.append(table)
        if not usable:
            raise UsageError(columns.what_is_missing(self.tables[0]))
        dates = [text for table in usable for text in _dates_of(table)]
        tables = [self._settled(table, list(dict.fromkeys(dates))) for table in usable]
        for table in tables:
            RowReader(table, self.species, now.date() + _FARTHEST_AHEAD).read_into(contents)
            if unused := ", ".join(table.unused):
                contents.notes.append(Notice("import_columns_unused", headers=unused))
            if self.memory.recall(table.sheet):
                contents.notes.append(Notice("import_meaning_remembered"))
        return tables, contents

    def _settled(self, table: Table, dates: list[str]) -> Table:
        sheet, year = table.sheet, None
        order = settled_order(sheet, dates, self.given, self.memory)
        if "year" not in table.roles:
            year = settled_year(sheet, date_texts(sheet, table.roles), table.meaning)
        table = replace(table, meaning=table.meaning.but(date_order=order, year=year))
        table = columns.checked(table)
        if not self.given.counts:
            is_new = not self.memory.has_seen(sheet)
            table = columns.settled_counts(table, self.memory.recall(sheet), is_new)
        return table.with_roles_said()


def _dates_of(table: Table) -> list[str]:
    starts = [text for n in table.roles.get("start", ()) for text in table.sheet.column(n)]
    return list(dict.fromkeys(date_texts(table.sheet, table.roles) + starts))


def preview(connection: Connection, file: CountFile, accepted: Accepted, now: datetime) -> Report:
    return compared(connection, file, *file.read(now), accepted, now)


def compared(
    connection: Connection,
    file: CountFile,
    tables: list[Table],
    contents: Contents,
    accepted: Accepted,
    now: datetime,
) -> Report:
    known = all_traps(connection)

    @cache
    def past(trap: str) -> Past:
        return past_of(connection, trap) if trap in known else {}

    said = {name: trap for table in tables for name, trap in table.meaning.same_traps.items()}
    names = {name: rows for name, rows in contents.names.items() if rows.cells}
    matches = match_names(names, known, said, past)
    matches.check_answers(file.given.same_traps)
    plan = Plan(accepted, problems=list(contents.problems))
    for name, alike in matches.asked.items():
        asked = Notice("row_trap_in_doubt", name=" ".join(name), trap=alike[0].id)
        plan.hold(Problem(names[name].first_line, asked, "question"))
    traps: dict[str, TrapRows] = {}
    for name, trap in matches.traps.items():
        traps.setdefault(trap.id, TrapRows(names[name].first_line)).take(names[name])
    add_catches(plan, traps, {trap: past(trap) for trap in traps})
    report = Report(
        plan,
        tables,
        matches,
        contents.taxa,
        list(dict.fromkeys([*contents.notes, *matches.notes()])),
    )
    from_imports = imported_places(connection)
    for trap_id, rows in traps.items():
        before = known.get(trap_id) or KnownTrap(trap_id)
        is_imported = before.place == from_imports.get(trap_id)
        _add_place(report, before, rows, is_imported, past(trap_id).values())
    plan.problems[:] = sorted(set(plan.problems))
    if assumed := sum(ASSUMED in catch.flags for catch in plan.catches):
        report.notes.append(Notice("import_nights_assumed", readings=assumed))
    if ahead := sum(catch.day > now.toordinal() + 1 for catch in plan.catches):
        report.notes.append(Notice("import_dated_ahead", readings=ahead))
    return report


def _add_place(
    report: Report,
    trap: KnownTrap,
    rows: TrapRows,
    is_imported: bool,
    past: Collection[list[Stored]],
) -> None:
    """A newer sheet corrects a sheet's place. One from a person or a camera is asked about."""
    if not (rows.place and rows.placed) or (rows.place == trap.place and not is_imported):
        return
    if trap.place and rows.place != trap.place:
        last = max(cell.check.day for cells in rows.cells.values() for cell in cells)
        is_newer = all(last >= stored[-1].day for stored in past)
        old, new = (f"{north}, {east}" for north, east in (trap.place, rows.place))
        said = Notice("row_place_differs", trap=trap.title, old=old, new=new)
        offered = Problem(rows.placed.line, said, "correction")
        if not (is_imported and is_newer) and report.plan.hold(offered):
            return
    report.places[trap.id] = rows.place
