"""Reads a table's rows by its meaning, and lists the rows and cells that cannot be read."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache
from typing import Literal, NamedTuple

from trapd.analysis.places import Place
from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.sheets.cells import is_blank, number_reader, tidy_name
from trapd.office.sheets.columns import Table, species_for
from trapd.office.sheets.dates import Days, dated_rows, lacks_year, read_days, time_in
from trapd.office.sheets.files import header_key
from trapd.office.sheets.meanings import Meaning
from trapd.office.sheets.places import place_in
from trapd.office.sheets.words import Measure, Species, is_total, measure_of
from trapd.species import species_key

_MOST_MOTHS = 1_000_000
_MOST_NIGHTS = 366
_OVER_NEW_YEAR = timedelta(300)
_MOTHS = "头|只|个|moths?"
Name = tuple[str, ...]  # the site, the trap and its type, as far as a table gives them


class Line(NamedTuple):
    """`sheet` is empty unless the file has several."""

    sheet: str
    number: int

    @property
    def text(self) -> str:
        return f"{self.sheet}: {self.number}" if self.sheet else str(self.number)


class Problem(NamedTuple):
    """Why a row or a cell is held back.

    A `doubt` or a `correction` goes in if its line is accepted. A `question` or a `repeat` is
    settled by the sheet's meaning, and what is `bad` only in the file.
    """

    line: Line
    text: str
    kind: Literal["bad", "question", "repeat", "doubt", "correction"] = "bad"


class Check(NamedTuple):
    """What a row says of one look into a trap. Days are ordinals, here and in `catches`.

    `is_period` holds where one cell gave both `start` and `day`.
    """

    line: Line
    day: int
    start: int | None
    is_period: bool
    nights: int | None
    meaning: Meaning


@dataclass(slots=True)
class Cell:
    """One species at one check. `moths` is None if it is empty, or `unread`.

    A `part` names its race, sex or time of day. It is `partial` if another part is missing.
    """

    check: Check
    moths: float | None
    measure: Measure
    part: str
    unread: bool = False
    partial: bool = False

    @property
    def is_empty(self) -> bool:
        return self.moths is None and not self.unread


@dataclass
class TrapRows:
    """All that a file says under one name. `undated` holds if a count has no date to go by."""

    first_line: Line
    site: str | None = None
    area: str | None = None
    cells: dict[str, list[Cell]] = field(default_factory=lambda: defaultdict(list))
    place: Place | None = None
    placed: Check | None = None
    undated: bool = False

    def put(self, place: Place | None, check: Check | None) -> None:
        """The latest check's place stands."""
        if place and check and (self.placed is None or check.day >= self.placed.day):
            self.place, self.placed = place, check

    def take(self, other: "TrapRows") -> None:
        """Two spellings may name one trap."""
        for species, cells in other.cells.items():
            self.cells[species] += cells
        self.put(other.place, other.placed)
        self.undated |= other.undated


@dataclass
class Contents:
    """What a file says. `taxa` has the scientific names that its words settle."""

    names: dict[Name, TrapRows] = field(default_factory=dict)
    taxa: dict[str, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class RowReader:
    def __init__(self, table: Table, known: Collection[str], latest: date) -> None:
        """No row may be dated after `latest`."""
        self.table, self.known, self.latest = table, known, latest
        self.sheet, self.meaning, self.roles = table.sheet, table.meaning, table.roles
        self.start, self.nights = table.first("start"), table.first("nights")
        self.label = None if table.species else table.first("species", "type", "trap", "site")
        self.read_nights = number_reader(self.sheet, self.roles.get("nights", []))
        self.last_days: dict[Name, date] = {}
        self.past_new_year: set[Name] = set()
        self.columns_for = cache(self._columns_for)
        labels = {""} if self.label is None else set(self.sheet.column(self.label))
        self.columns = [column for label in labels for column in self.columns_for(label)]
        if not any(species for _, species, _, _ in self.columns):
            headers = self.sheet.listed_headers
            raise UsageError(Notice("import_needs_species", file=self.sheet.name, headers=headers))
        self.measures = {measure for _, _, measure, _ in self.columns}
        whole = "rates" not in self.measures
        self.read_moths = number_reader(self.sheet, table.values, whole, _MOTHS)

    def read_into(self, contents: Contents) -> None:
        sheet, name_of = self.sheet, cache(self._name_of)
        name_columns, parts = self.table.name_columns, self.roles.get("part", [])
        place_columns = self.roles.get("latitude", []) + self.roles.get("longitude", [])
        places: dict[tuple[str, ...], Place | None] = {}
        placed: dict[Name, TrapRows] = {}
        for (number, cells), dated, year in dated_rows(sheet, self.roles, self.meaning.year):
            line, own = Line(sheet.name if sheet.page else "", number), None
            try:
                name = name_of(*[cells[n] for n in name_columns])
                if name not in contents.names:
                    contents.names[name] = TrapRows(line, *self.table.site_and_area(cells))
                own = contents.names[name]
                days = self._days(dated, year)
                if self.meaning.year and lacks_year(dated):
                    self._check_same_year(name, days.last)
            except ValueError as error:
                contents.problems.append(Problem(line, error.args[0]))
                if own and not is_total(dated) and any(cells[n] for n in self.table.values):
                    own.undated = True
                continue
            try:
                check, readable = self._check(line, days, cells), True
            except ValueError as error:  # the trap was still emptied on that day
                contents.problems.append(Problem(line, error.args[0]))
                check = Check(line, days.last.toordinal(), None, False, None, self.meaning)
                readable = False
            part = time_in(dated)
            for n in parts:
                part += "" if is_total(cells[n]) else cells[n].casefold()
            self._add_cells(own, check, cells, part, readable, contents.problems)
            where = tuple([cells[n] for n in place_columns])
            if where not in places:
                places[where] = place_in(sheet.header, cells, self.roles)
            if readable and (places[where] or not all(map(is_blank, where))):
                own.put(places[where], check)
                placed[name] = own
        for name, own in placed.items():
            if not own.place:
                contents.notes.append(Notice("import_place_unread", trap=" ".join(name)))
        contents.taxa |= {one.key: one.taxon for _, one, _, _ in self.columns if one and one.taxon}
        if "rates" in self.measures:
            contents.notes.append(Notice("import_read_as_rates"))
        if "cumulative" in self.measures:
            contents.notes.append(Notice("import_read_as_cumulative"))

    def _name_of(self, *cells: str) -> Name:
        if any(map(is_total, cells)):
            raise ValueError(Notice("row_is_a_total"))
        said = dict(zip(self.table.name_columns, cells, strict=True))
        given = "" if "trap" in self.roles else self.meaning.trap or ""
        own = [said[n] for n in self.roles.get("trap") or self.roles.get("site", [])]
        if not any(tidy_name(text) for text in (*own, given)):
            raise ValueError(Notice("row_names_no_trap"))
        parts = [tidy_name(text)[:100] for text in (self.meaning.site or "", *cells, given)]
        return tuple(part for part in parts if part)

    def _days(self, text: str, year: int | None) -> Days:
        days = read_days(text, self.meaning.date_order, year)
        if days.last > self.latest:
            raise ValueError(Notice("row_in_future", day=days.last))
        return days

    def _check_same_year(self, name: Name, day: date) -> None:
        """The sheet's year cannot hold on both sides of New Year."""
        if abs(day - self.last_days.setdefault(name, day)) > _OVER_NEW_YEAR:
            self.past_new_year.add(name)
        if name in self.past_new_year:
            raise ValueError(Notice("row_past_new_year"))
        self.last_days[name] = day

    def _check(self, line: Line, days: Days, cells: list[str]) -> Check:
        if len(cells) > len(self.sheet.header):
            raise ValueError(Notice("row_too_long"))
        (start, day), nights = days, None
        if self.start is not None and not is_blank(cells[self.start]):
            start = read_days(cells[self.start], self.meaning.date_order, day.year).last
        if start and not day - timedelta(_MOST_NIGHTS) <= start <= day:
            raise ValueError(Notice("row_period_impossible", start=start, day=day))
        if self.nights is not None:
            nights = self.read_nights(cells[self.nights])
            if nights is not None and (nights % 1 or not 1 <= nights <= _MOST_NIGHTS):
                raise ValueError(Notice("row_nights_impossible", value=cells[self.nights]))
        first = start.toordinal() if start else None
        stated = int(nights) if nights else None
        return Check(line, day.toordinal(), first, bool(days.first), stated, self.meaning)

    def _add_cells(
        self,
        own: TrapRows,
        check: Check,
        cells: list[str],
        part: str,
        readable: bool,
        problems: list[Problem],
    ) -> None:
        label = "" if self.label is None else cells[self.label]
        for column, species, measure, own_part in self.columns_for(label):
            cell = Cell(check, None, measure, part + own_part, not readable)
            try:
                if readable:
                    cell.moths = self._moths(cells[column], measure)
                if species is None and cell.moths is not None:
                    raise ValueError(Notice("row_names_no_species"))
            except ValueError as error:
                problems.append(Problem(check.line, error.args[0]))
                cell.unread = True
            if species:
                own.cells[species.key].append(cell)

    def _moths(self, text: str, measure: Measure) -> float | None:
        moths = self.read_moths(text)
        if moths and not 0 <= moths <= _MOST_MOTHS:
            raise ValueError(Notice("row_count_impossible", value=text))
        if moths and moths % 1 and measure != "rates":
            raise ValueError(Notice("row_count_fraction", value=text))
        return moths

    def _columns_for(self, label: str) -> list[tuple[int, Species | None, Measure, str]]:
        """The columns to read in a row with this label, each with species, measure and part."""
        if label and self.meaning.species.get(header_key(label)) == "":
            return []
        columns = []
        for n in self.table.values:
            header = self.sheet.header[n]
            species = self.table.species.get(n) or self._species_of(label)
            usual: Measure = "rates" if "rate" in self.roles else "totals"
            measure = self.meaning.counts or measure_of(header) or measure_of(label) or usual
            namesakes = self.sheet.header[:n].count(header)
            part = f"{header} {namesakes} {header_key(label)}" if species and species.part else ""
            columns.append((n, species, measure, part))
        return columns

    def _species_of(self, label: str) -> Species | None:
        """Any name will do in a column of species. Without one, the trap may be named for it."""
        if found := species_for(label, self.meaning, self.known):
            return found
        if "species" in self.roles:
            is_name = re.search(r"[^\W\d_]", label) and not is_blank(label) and not is_total(label)
            return Species(species_key(label[:60])) if is_name else None
        named = {species_for(word, self.meaning, self.known) for word in label.split()} - {None}
        return named.pop() if len(named) == 1 else None
