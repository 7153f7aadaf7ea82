"""Proposes what each column of a table of counts holds, and asks where that is in doubt."""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from trapd.errors import UsageError
from trapd.notices import Notice, name_of
from trapd.office.sheets import words
from trapd.office.sheets.cells import number_reader, tidy_name
from trapd.office.sheets.dates import date_texts, days_in, is_date, time_in
from trapd.office.sheets.files import MOST_ROWS, Row, Sheet, header_key
from trapd.office.sheets.meanings import Meaning
from trapd.office.sheets.words import Species, measure_of, role_of, species_of
from trapd.office.store.traps import LONGEST_NAME
from trapd.species import TARGETS, species_key

MOST_COUNTS = 2_000_000
_MAY_BE_SEVERAL = ("latitude", "longitude", "part")
_WRITTEN_ONCE = ("site", "trap", "type", "year", "month", "date", "species")


@dataclass(frozen=True)
class Table:
    """A sheet with its meaning. `roles` and `species` have column numbers.

    A wide table has a column for each of its `species`, and a long one none.
    """

    sheet: Sheet
    meaning: Meaning
    roles: dict[str, list[int]]
    species: dict[int, Species]

    def first(self, *roles: str) -> int | None:
        return next((self.roles[role][0] for role in roles if role in self.roles), None)

    @property
    def values(self) -> list[int]:
        """The columns with moths in them."""
        return list(self.species) or self.roles.get("count") or self.roles.get("rate") or []

    @property
    def name_columns(self) -> list[int]:
        return [n for role in ("site", "trap", "type") for n in self.roles.get(role, ())]

    def site_and_area(self, cells: list[str]) -> tuple[str | None, str | None]:
        """Of a row's trap. Traps of different types do not share a site, whose mean they make."""
        header, places = self.sheet.header, self.roles.get("site", [])
        townships = [tidy_name(cells[n]) for n in places if words.is_township(header[n])]
        area = townships[0][:LONGEST_NAME] if townships and townships[0] else None
        narrow = [cells[n] for n in places if not words.is_wider_than_a_site(header[n])]
        if "trap" not in self.roles or not any([self.meaning.site, *narrow]):
            return None, area
        parts = [self.meaning.site or "", *(cells[n] for n in places + self.roles.get("type", []))]
        return tidy_name(" ".join(parts))[:LONGEST_NAME], area

    @property
    def labels(self) -> list[str]:
        """What a long table's column of species holds."""
        cells = (cell for n in self.roles.get("species", ()) for cell in self.sheet.column(n))
        return [label for label in dict.fromkeys(cells) if label]

    @property
    def unused(self) -> list[str]:
        used = {n for found in (*self.roles.values(), self.species) for n in found}
        return [header for n, header in enumerate(self.sheet.header) if header and n not in used]

    def with_roles_said(self) -> "Table":
        """So they are remembered, and more rows cannot change them."""
        header = self.sheet.header
        said = {header_key(header[n]): role for role, found in self.roles.items() for n in found}
        return replace(self, meaning=self.meaning.but(columns=self.meaning.columns | said))


def template(language: str) -> bytes:
    """The plainest sheet, with no rows. Its byte order mark tells Excel that it is UTF-8."""
    if language == "zh":
        header = ["诱捕器", "日期", *(name_of(key, "zh") for key in TARGETS), "纬度", "经度"]
    else:
        header = ["trap", "date", *TARGETS, "latitude", "longitude"]
    return f"{','.join(header)}\r\n".encode("utf-8-sig")


def is_header(cell: str) -> bool:
    return bool(role_of(cell) or species_of(cell) or words.numbered_trap(cell))


def species_for(label: str, meaning: Meaning, known: Collection[str]) -> Species | None:
    usual, said = species_of(label, known), meaning.species.get(header_key(label))
    if not said:
        return usual if said is None else None
    chosen = species_of(said) or Species(species_key(said))
    taxon = chosen.taxon or (usual.taxon if usual and usual.key == chosen.key else None)
    return Species(chosen.key, taxon, True)


def with_dates_down(sheet: Sheet) -> Sheet:
    """A table with a column for each date becomes one with a row for each."""
    header = sheet.header
    dates = [n for n, text in enumerate(header) if is_date(text)]
    if not dates or "date" in map(role_of, header):
        return sheet
    if len(dates) * len(sheet.rows) > MOST_ROWS:
        raise UsageError(Notice("import_too_many_counts", file=sheet.name, most=MOST_ROWS))
    others = [n for n, text in enumerate(header) if n not in dates and role_of(text) != "count"]
    rows = [
        Row(line, [*(cells[n] for n in others), header[day], cells[day], *cells[len(header) :]])
        for line, cells in sheet.rows
        for day in dates
    ]
    return replace(sheet, header=[*(header[n] for n in others), "date", "count"], rows=rows)


def with_traps_down(sheet: Sheet) -> Sheet:
    """A form with a column for each of a site's traps becomes one with a row for each.

    Its columns of totals and means are left out.
    """
    header = sheet.header
    of_traps: dict[str, dict[str, int]] = defaultdict(dict)
    for n, text in enumerate(header):
        if found := words.numbered_trap(text):
            trap, counted = found
            of_traps[trap][counted or "count"] = n
    if len(of_traps) < 2 or "trap" in map(role_of, header):
        return sheet
    if len(of_traps) * len(sheet.rows) > MOST_ROWS:
        raise UsageError(Notice("import_too_many_counts", file=sheet.name, most=MOST_ROWS))
    values = list(dict.fromkeys(name for own in of_traps.values() for name in own))
    others = [n for n, text in enumerate(header) if not _has_moths(text)]
    rows = []
    for line, cells in sheet.rows:
        shared = [cells[n] for n in others]
        for trap, own in of_traps.items():
            moths = [cells[own[name]] if name in own else "" for name in values]
            rows.append(Row(line, [*shared, trap, *moths, *cells[len(header) :]]))
    return replace(sheet, header=[*(header[n] for n in others), "trap", *values], rows=rows)


def _has_moths(header: str) -> bool:
    is_count = role_of(header) in ("count", "rate") or words.is_total(header)
    return bool(is_count or species_of(header) or words.numbered_trap(header))


def _fill_down(table: Table) -> None:
    """Some people write a name or a date only on the first of its rows.

    A trap's name does not run on into another site's rows.
    """
    rows, names = table.sheet.rows, table.name_columns
    for n in sorted(n for role in _WRITTEN_ONCE for n in table.roles.get(role, ())):
        written = list({row.line: row.cells[n] for row in rows}.values())
        if written.count("") * 3 < len(written):
            continue
        if any(one and one == other for one, other in pairwise(written)):
            continue
        wider = [other for other in names if other < n and n in names]
        for (_, above), (_, cells) in pairwise(rows):
            goes_on = all(above[other] == cells[other] for other in wider)
            if goes_on and not cells[n] and not words.is_total(above[n]):
                cells[n] = above[n]


def proposed(sheet: Sheet, meaning: Meaning, known: Collection[str]) -> Table:
    """From the headers alone."""
    keys = [header_key(header) for header in sheet.header]
    roles: dict[str, list[int]] = defaultdict(list)
    for key, role in meaning.columns.items():
        if role and key in keys:
            roles[role].append(keys.index(key))
    said = set(roles)
    free = [n for n, key in enumerate(keys) if key not in meaning.columns]
    unsaid = [n for n in free if keys[n] not in meaning.species]
    for n in sorted(unsaid, key=lambda n: words.rank_of(sheet.header[n])):
        role = role_of(sheet.header[n]) or ""
        if role == "date" and "date" in roles and keys[n] in ("时间", "时段"):
            role = "part"
        is_area = keys[n] in words.AREAS
        if role and role not in said and (role not in roles or role in _MAY_BE_SEVERAL or is_area):
            roles[role].append(n)
    if "site" not in said and "site" in roles:
        roles["site"].sort()
    wide = [n for n in free if n not in unsaid or not role_of(sheet.header[n])]
    species = {} if "species" in roles else _species_columns(sheet, wide, meaning, known)
    if species or "rate" in said:
        roles.pop("count", None)
    if species or "count" in roles:
        roles.pop("rate", None)
    if "date" in roles:
        roles.pop("day", None)
    return Table(sheet, meaning, dict(roles), species)


def _species_columns(
    sheet: Sheet, columns: list[int], meaning: Meaning, known: Collection[str]
) -> dict[int, Species]:
    """Columns of one species are added up. A person's choice, or else their total, stands alone."""
    by_key: dict[str, dict[int, Species]] = defaultdict(dict)
    for n in columns:
        if species := species_for(sheet.header[n], meaning, known):
            by_key[species.key][n] = species
    kept: dict[int, Species] = {}
    for found in by_key.values():
        chosen = [n for n in found if header_key(sheet.header[n]) in meaning.species]
        plain = [n for n in found if not measure_of(sheet.header[n])] or list(found)
        wholes = [n for n in plain if not found[n].part]
        kept |= {n: found[n] for n in chosen or wholes or plain}
    return dict(sorted(kept.items()))


def what_is_missing(table: Table) -> Notice | None:
    """Without it, this is no table of counts."""
    file, headers = table.sheet.name, table.sheet.listed_headers
    if "date" not in table.roles and not {"month", "day"} <= table.roles.keys():
        return Notice("import_needs_date", file=file, headers=headers)
    if table.first("trap", "site") is None and not table.meaning.trap:
        return Notice("import_needs_trap", file=file, headers=headers)
    if not table.values:
        return Notice("import_needs_species", file=file, headers=headers)
    return None


def checked(table: Table) -> Table:
    """Looks at the cells, and raises UsageError with a question where they deny the headers."""
    sheet = table.sheet
    if len(table.values) * len(sheet.rows) > MOST_COUNTS:
        raise UsageError(Notice("import_too_many_counts", file=sheet.name, most=MOST_COUNTS))
    _fill_down(table)
    _check_species(table)
    for role, is_something_else in (("trap", _numbers_the_rows), ("start", _is_a_time_stamp)):
        for column in table.roles.get(role, [])[:1]:
            key = header_key(sheet.header[column])
            if key not in table.meaning.columns and is_something_else(table, column):
                meaning = table.meaning.but(columns=table.meaning.columns | {key: ""})
                roles = {other: found for other, found in table.roles.items() if other != role}
                table = replace(table, meaning=meaning, roles=roles)
    return table


def _check_species(table: Table) -> None:
    file, wholes = table.sheet.name, dict[str, str]()
    for label in table.labels:
        is_said = header_key(label) in table.meaning.species
        if not is_said and species_of(label) and words.remark_in(label):
            raise UsageError(Notice("import_header_in_doubt", file=file, header=label))
    for n, species in table.species.items():
        header = table.sheet.header[n]
        if header_key(header) in table.meaning.species:
            continue
        if words.remark_in(header):
            raise UsageError(Notice("import_header_in_doubt", file=file, header=header))
        if not species.part and species.key in wholes:
            one = wholes[species.key]
            raise UsageError(Notice("import_species_twice", file=file, one=one, other=header))
        if not species.part:
            wholes[species.key] = header


def _numbers_the_rows(table: Table, column: int) -> bool:
    """编号 may number the traps or the rows. A trap comes again, and a row does not."""
    sheet, sites = table.sheet, table.roles.get("site", [])
    header = sheet.header[column]
    if header_key(header) != "编号":
        return False
    dated = zip(sheet.rows, date_texts(sheet, table.roles), strict=True)
    rows = [(row.cells, day) for row, day in dated if is_date(day)]
    names = {tuple(cells[n] for n in (*sites, column)) for cells, _ in rows}
    if len(names) < len(rows) or not all(cells[column].isdecimal() for cells, _ in rows):
        return False
    others = [n for role in ("site", "type", "species", "part") for n in table.roles.get(role, ())]
    if sites and len({(day, *(cells[n] for n in others)) for cells, day in rows}) == len(rows):
        return True
    raise UsageError(Notice("import_numbers_in_doubt", file=sheet.name, header=header))


def _is_a_time_stamp(table: Table, column: int) -> bool:
    """A form's `start` is when it was opened, which is not before the check."""
    sheet, order = table.sheet, table.meaning.date_order or "dmy"
    late = []
    for start, day in set(zip(sheet.column(column), date_texts(sheet, table.roles), strict=True)):
        began, ended = days_in(start, order, 2000), days_in(day, order, 2000)
        if began and ended:
            late.append(began.last >= ended.last)
    if sum(late) * 2 <= len(late):
        return False
    if any(re.search("[1-9]", time_in(text)) for text in sheet.column(column)):
        return True
    raise UsageError(Notice("import_start_in_doubt", file=sheet.name, header=sheet.header[column]))


def settled_counts(table: Table, remembered: Meaning | None, is_new: bool) -> Table:
    """Moths come whole, so a column with many fractions is of moths per night."""
    sheet, counts = table.sheet, table.meaning.counts
    if "rate" in table.roles or any(measure_of(sheet.header[n]) for n in table.values):
        return table
    read, numbers = number_reader(sheet, table.values, whole=True), set()
    for text in {text for n in table.values for text in sheet.column(n)}:
        with suppress(ValueError):
            numbers.add(read(text) or 0)
    fractions = sum(bool(number % 1) for number in numbers)
    looks_like_rates = fractions >= max(3, len(numbers) / 4)
    if looks_like_rates and not remembered:
        return replace(table, meaning=table.meaning.but(counts="rates"))
    looks_like_totals = not fractions and len(numbers) > 5
    if (looks_like_rates and not counts) or (looks_like_totals and counts == "rates" and is_new):
        raise UsageError(Notice("import_measure_in_doubt", file=sheet.name))
    return table
