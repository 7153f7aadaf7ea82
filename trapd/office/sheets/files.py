"""Reads a table as people save it, from CSV or a workbook, into a header and rows of text."""

import csv
import io
import json
import re
import subprocess
import sys
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from trapd.errors import UsageError
from trapd.notices import Notice

MOST_MEGABYTES = 30
MOST_ROWS = 500_000
MOST_COLUMNS = 200
MOST_CELLS = 5_000_000
_MOST_UNPACKED_BYTES = 150_000_000
_HEADER_WITHIN = 40
_WORKBOOKS = b"PK\3\4", b"\xd0\xcf\x11\xe0"  # how XLSX and ODS files begin, and XLS
_SEPARATORS = ",;\t|， "
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x1a"))
YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_YEAR_ALONE = re.compile(rf"{YEAR.pattern}\D*|\D*{YEAR.pattern}年?")
_DIGIT = re.compile(r"\d")
Known = Callable[[str], bool]


class Row(NamedTuple):
    """It has a cell for each column, and more if the line runs past the header."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """One table. `page` names its worksheet if the file has several.

    `title` has the worksheet's name and the text above the header. `decimal_point` holds where the
    format itself says that 1.234 is a fraction.
    """

    file: str
    header: list[str]
    rows: list[Row]
    decimal_point: bool
    page: str = ""
    title: str = ""

    @property
    def name(self) -> str:
        return f"{self.file} ({self.page})" if self.page else self.file

    @property
    def listed_headers(self) -> str:
        return ", ".join(header[:40] for header in self.header[:30] if header)

    def column(self, number: int) -> list[str]:
        return [row.cells[number] for row in self.rows]


def header_key(header: str) -> str:
    """The same for any case, width and punctuation: `Tmax (°C)` and `tmax_c` give `tmaxc`."""
    return re.sub(r"[^\w♀♂]|_", "", unicodedata.normalize("NFKC", header).casefold())


def bytes_of(path: Path) -> bytes:
    """No more than it takes to see that a file is too large."""
    with path.open("rb") as file:
        return file.read(MOST_MEGABYTES * 10**6 + 1)


def read_sheets(data: bytes, name: str, known: Known) -> list[Sheet]:
    """Each table of a CSV file, or of the visible worksheets.

    The first header is the row near the top with the most cells that are `known`.
    """
    if len(data) > MOST_MEGABYTES * 10**6:
        raise too_large(name)
    read = _worksheets if data.startswith(_WORKBOOKS) else _csv
    sheets = [sheet for sheet in read(data, name, known) if sheet.rows]
    if not sheets:
        raise UsageError(Notice("table_empty", file=name))
    if sum(len(sheet.header) * len(sheet.rows) for sheet in sheets) > MOST_CELLS:
        raise too_large(name)
    return sheets


def _text(data: bytes, name: str) -> str:
    """The encodings that Excel saves. Libraries that guess misread a file with few names."""
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        encodings = ["utf-16"]
    else:
        encodings = ["utf-8", "gb18030", "cp1252"]
    for encoding in encodings:
        if encoding != "gb18030" or not _looks_western(data):
            with suppress(UnicodeDecodeError):
                text = data.decode(encoding).rstrip("\0")
                if not re.search("[\0-\10]", text):
                    return text.translate(_INVISIBLE)
    raise UsageError(Notice("table_unreadable", file=name))


def _looks_western(data: bytes) -> bool:
    """Two accented letters in a row, as in Estação, are also one Chinese character in GBK."""
    words = set(re.findall(b"[A-Za-z\xa1-\xff]{2,}", data))
    paired = [word.decode("cp1252") for word in words if re.search(b"[\xa1-\xfe]{2}", word)]
    return all(
        word.isalpha()
        and (word.islower() or word.isupper() or word.istitle())
        and 2 <= sum(map(str.isascii, word)) >= len(word) / 3
        for word in paired
    )


def _csv(data: bytes, name: str, known: Known) -> list[Sheet]:
    text = _text(data, name)

    def fit(separator: str) -> tuple[int, int]:
        top = islice(_csv_rows(text[:100_000], separator, name), _HEADER_WITHIN)
        named, words = max((_as_header(row, known) for row in top), default=(0, 0))
        # Spaces part the words of any title, so they only win where nothing else does.
        return (named, words) if separator != " " else (min(named, 2), 0)

    separator = max(_SEPARATORS, key=fit)
    if separator != " " and text.count(separator) > MOST_CELLS:
        raise too_large(name)
    rows = list(islice(_csv_rows(text, separator, name), MOST_ROWS + _HEADER_WITHIN))
    sheets = _tables(Sheet(name, [], rows, separator == ","), known)
    if '"' in text:
        for line, cells in rows:
            if any("\n" in cell and cell.count(separator) >= len(cells) - 1 for cell in cells):
                raise UsageError(Notice("table_open_quote", file=name, line=line))
    return sheets


def _row(line: int, cells: list[str]) -> Row:
    """Most cells repeat others, and sharing their text saves two thirds of the memory."""
    return Row(line, [sys.intern(cell.strip()) for cell in cells])


def _csv_rows(text: str, separator: str, name: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield _row(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise UsageError(Notice("table_open_quote", file=name, line=line)) from None


def _worksheets(data: bytes, name: str, known: Known) -> list[Sheet]:
    from trapd.office.sheets import workbooks

    with suppress(zipfile.BadZipFile, ValueError, NotImplementedError):  # an .xls file is no zip
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        if sum(part.file_size for part in parts) > _MOST_UNPACKED_BYTES:
            raise too_large(name)
    done = subprocess.run(
        [sys.executable, "-m", workbooks.__name__],
        input=data,
        capture_output=True,
        cwd=Path(__file__).parents[3],
    )
    if done.returncode == workbooks.UNREADABLE:
        raise UsageError(Notice("table_unreadable", file=name))
    if done.returncode or len(done.stdout) > _MOST_UNPACKED_BYTES // 2:
        raise too_large(name)
    pages = json.loads(done.stdout.decode().translate(_INVISIBLE))
    if sum(len(rows) for _, rows in pages) > MOST_ROWS + _HEADER_WITHIN:
        raise too_large(name)
    sheets = []
    for title, rows in pages:
        page = title if len(pages) > 1 else ""
        sheets += _tables(Sheet(name, [], [_row(*row) for row in rows], True, page, title), known)
    return sheets


def _as_header(row: Row, known: Known) -> tuple[int, int]:
    words = {cell for cell in row.cells[:MOST_COLUMNS] if re.search(r"[^\W\d_]", cell[:100])}
    return sum(map(known, words)), len(words)


def _tables(page: Sheet, known: Known) -> list[Sheet]:
    """Another header further down begins another table, and so does a line with just a year."""
    rows = page.rows
    if not rows:
        return []
    if len(rows) >= MOST_ROWS + _HEADER_WITHIN:
        raise too_large(page.file)
    first = rows.index(max(rows[:_HEADER_WITHIN], key=lambda row: _as_header(row, known)))
    header, at = _header_at(rows, first, known, look_above=True)
    above = [cell for row in rows[:first] for cell in row.cells if cell not in header]
    tables = [replace(page, header=header, rows=[], title=" ".join([page.title, *above]))]
    words = set(header) - {""}
    while at < len(rows):
        row, table = rows[at], tables[-1]
        if _is_header_again(row, words, known):
            again, at = _header_at(rows, at, known)
            first_header = header + [""] * len(again)
            again = [new or old for new, old in zip(again, first_header, strict=False)]
            if again != table.header:
                tables.append(replace(table, header=again, rows=[]))
            continue
        if row.cells.count("") == len(row.cells) - 1 and _YEAR_ALONE.fullmatch(max(row.cells)):
            tables.append(replace(table, rows=[], title=max(row.cells)))
        else:
            table.rows.append(row)
        at += 1
    return [_squared(table) for table in tables]


def _is_header_again(row: Row, words: set[str], known: Known) -> bool:
    shared = len(words.intersection(row.cells))
    if shared < 2 and _DIGIT.search("".join(row.cells)):
        return False
    return shared + _as_header(row, known)[0] >= 3


def _header_at(
    rows: list[Row], at: int, known: Known, look_above: bool = False
) -> tuple[list[str], int]:
    """With the number of the first row under it."""
    for top in (at, at - 1) if look_above and at else (at,):
        if top + 1 < len(rows) and (joined := _joined_header(rows[top], rows[top + 1], known)):
            return joined, top + 2
    return rows[at].cells, at + 1


def _squared(table: Sheet) -> Sheet:
    """Short rows are filled up. Columns with no name count as far as they are used."""
    width = len(_without_empty_end(table.header, 0))
    if width < len(table.header):
        used = max((len(_without_empty_end(row.cells, width)) for row in table.rows), default=0)
        width = min(used, len(table.header))
    if len(table.rows) > MOST_ROWS or width > MOST_COLUMNS or width * len(table.rows) > MOST_CELLS:
        raise too_large(table.file)
    for _, cells in table.rows:
        if len(cells) != width:
            cells[:] = _without_empty_end(cells, width) + [""] * (width - len(cells))
    return replace(table, header=table.header[:width])


def _joined_header(top: Row, under: Row, known: Known) -> list[str] | None:
    """For a header of two rows, in which a cell such as a species spans several under it."""
    pairs = list(zip_longest(top.cells[:MOST_COLUMNS], under.cells[:MOST_COLUMNS], fillvalue=""))
    spans = any(lower and not upper for upper, lower in pairs)
    if not spans or _as_header(top, known)[0] < 2 or any(low[:1].isdigit() for _, low in pairs):
        return None
    header, over = [], ""
    for upper, lower in pairs:
        over = upper or over
        both = f"{over} {lower}"
        if not lower or lower == upper:
            header.append(upper)
        else:
            header.append(lower if known(lower) and not known(both) else both)
    return header


def _without_empty_end(cells: list[str], least: int) -> list[str]:
    end = len(cells)
    while end > least and not cells[end - 1]:
        end -= 1
    return cells[:end]


def too_large(name: str) -> UsageError:
    return UsageError(
        Notice(
            "table_too_large",
            file=name,
            megabytes=MOST_MEGABYTES,
            rows=MOST_ROWS,
            columns=MOST_COLUMNS,
            cells=MOST_CELLS,
        )
    )
