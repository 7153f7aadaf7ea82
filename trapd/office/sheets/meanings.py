"""What a sheet means: what a person has said of it, and what the office remembers."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, insert, select

from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.sheets import dates
from trapd.office.sheets.files import Sheet, header_key
from trapd.office.sheets.words import Measure
from trapd.office.store.tables import sheet_meanings

Blanks = Literal["unchecked", "emptied"]
Repeats = Literal["add", "first", "last"]
Unit = Literal["c", "f", "tenths-c", "tenths-f"]


class Meaning(BaseModel, frozen=True):
    """What is None or absent has not been said.

    `columns` has a role for a header, `species` a key for a header or a label, and `same_traps` a
    stored trap for a name. An empty value leaves the column or the species out, or makes a new
    trap. `trap` and `site` are for a sheet that has no column of them.
    """

    columns: dict[str, str] = {}
    species: dict[str, str] = {}
    same_traps: dict[str, str] = {}
    date_order: dates.DateOrder | None = None
    counts: Measure | None = None
    blanks: Blanks | None = None
    repeats: Repeats | None = None
    unit: Unit | None = None
    year: int | None = Field(None, ge=1902, lt=2200)
    trap: str | None = None
    site: str | None = None

    def but(self, **changes: object) -> "Meaning":
        return self.model_copy(update=changes)

    def over(self, earlier: "Meaning | None") -> "Meaning":
        """A role that is given anew is taken from the column that had it."""
        earlier = earlier or Meaning()
        columns, species = _by_key(self.columns), _by_key(self.species)
        roles = set(columns.values()) - {""}
        kept = {h: r for h, r in earlier.columns.items() if r not in roles and h not in species}
        return earlier.but(**self.model_dump(exclude_none=True)).but(
            columns=kept | columns,
            species={h: key for h, key in earlier.species.items() if h not in columns} | species,
            same_traps=earlier.same_traps | self.same_traps,
        )


class Memory:
    """The meanings in a store, by a table's headers. `scope` keeps each station's apart."""

    def __init__(self, connection: Connection | None = None, scope: str = "") -> None:
        self.scope = scope
        query = select(*sheet_meanings.c["headers", "first_row", "meaning"])
        query = query.where(sheet_meanings.c.scope == scope).order_by(sheet_meanings.c.number)
        rows = connection.execute(query).all() if connection else []
        self._by_headers = {row.headers: Meaning(**row.meaning) for row in rows}
        self._by_first_row = {row[:2]: Meaning(**row.meaning) for row in rows}

    def knows(self, given: Meaning, usual: Callable[[str], object]) -> Callable[[str], bool]:
        """Tells a header from other cells."""
        meanings = [given, *self._by_headers.values()]
        said = {header_key(header) for one in meanings for header in (*one.columns, *one.species)}
        return lambda cell: bool(usual(cell)) or header_key(cell) in said

    def has_seen(self, sheet: Sheet) -> bool:
        """Whether this very table has been imported, perhaps with fewer rows."""
        return _keys(sheet) in self._by_first_row

    def recall(self, sheet: Sheet) -> Meaning | None:
        """Another table with these headers may be of another year, trap or site."""
        keys = _keys(sheet)
        if keys in self._by_first_row:
            return self._by_first_row[keys]
        alike = self._by_headers.get(keys[0])
        return alike and alike.but(year=None, trap=None, site=None)

    def keep(
        self, connection: Connection, sheet: Sheet, meaning: Meaning, import_number: int | None
    ) -> None:
        headers, first_row = _keys(sheet)
        if import_number or self._by_first_row.get((headers, first_row)) != meaning:
            row = {"scope": self.scope, "headers": headers, "first_row": first_row}
            said = meaning.model_dump(exclude_defaults=True)
            connection.execute(
                insert(sheet_meanings).values(**row, meaning=said, import_number=import_number)
            )


def check_columns(sheets: Sequence[Sheet], given: Meaning, roles: Sequence[str]) -> None:
    keys = {header_key(header) for sheet in sheets for header in sheet.header}
    for header, role in given.columns.items():
        if role and role not in roles:
            raise UsageError(Notice("import_role_unknown", role=role, roles=", ".join(roles)))
        if header_key(header) not in keys:
            file, headers = sheets[0].file, sheets[0].listed_headers
            raise UsageError(
                Notice("import_header_unknown", file=file, header=header, headers=headers)
            )


def settled_dates(
    sheet: Sheet,
    roles: Mapping[str, list[int]],
    given: Meaning,
    memory: Memory,
    every_date: Iterable[str] = (),
) -> Meaning:
    """The sheet's meaning, with its order of dates and its year. `every_date` is the file's."""
    meaning, texts = given.over(memory.recall(sheet)), dates.date_texts(sheet, roles)
    order = meaning.date_order
    if not (given.date_order or (order and memory.has_seen(sheet))):
        order = _order(sheet, every_date or texts, order)
    year = None if "year" in roles else _year(sheet, texts, meaning.year)
    return meaning.but(date_order=order, year=year)


def _order(
    sheet: Sheet, texts: Iterable[str], remembered: dates.DateOrder | None
) -> dates.DateOrder | None:
    """A remembered order holds unless the dates deny it."""
    try:
        shown = dates.order_shown(sheet.file, texts)
    except dates.DateOrderError:
        if remembered:
            return remembered
        raise
    if shown and remembered and shown != remembered:
        raise UsageError(Notice("date_order_changed", file=sheet.name))
    return shown or remembered


def _year(sheet: Sheet, texts: Iterable[str], said: int | None) -> int | None:
    """For dates that have none. Each of several worksheets keeps its title's year."""
    distinct = [text for text in dict.fromkeys(texts) if text]
    yearless = [text for text in distinct if dates.lacks_year(text)]
    titled = dates.year_in(sheet.title)
    year = titled if titled and sheet.page else said or titled
    if not year and len(yearless) * 2 > len(distinct):
        raise UsageError(Notice("import_needs_year", file=sheet.name, value=yearless[0]))
    return year if yearless else None


def _by_key(said: dict[str, str]) -> dict[str, str]:
    return {header_key(label): value for label, value in said.items()}


def _keys(sheet: Sheet) -> tuple[str, str]:
    headers = " ".join(sorted(set(map(header_key, sheet.header))))
    year = str(dates.year_in(sheet.title))
    first = "\n".join([sheet.page, year, *map(header_key, sheet.rows[0].cells)])
    return headers, hashlib.sha256(first.encode()).hexdigest()[:16]
