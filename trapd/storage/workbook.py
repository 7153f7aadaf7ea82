"""Rows as an Excel workbook, with dates as dates and text as text."""

import io
import re
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from trapd.files import make_folder, replacing

_SHEET_ROWS = 1_048_575  # Excel's limit, less the header
_DAYS = ("date", "monday")
_WIDTHS = {"reading_id": 38, "from": 26, "to": 26, "flags": 34, "model": 24, "trap": 18}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_OPTIONS = {"default_date_format": "yyyy-mm-dd", "constant_memory": True, "remove_timezone": True}


def write_xlsx(rows: Iterable[dict[str, Any]], columns: Sequence[str], path: Path) -> None:
    """An export. Its times stay text, since Excel's own have no offset."""
    make_folder(path.parent)
    values = ([_exported(column, row[column]) for column in columns] for row in rows)
    with replacing(path) as part:
        part.write_bytes(workbook_of("catches", columns, values))


def workbook_of(name: str, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    """Rows that one sheet cannot hold go on in the next."""
    file, left = io.BytesIO(), iter(rows)
    with tempfile.TemporaryDirectory() as folder:
        book = Workbook(file, _OPTIONS | {"tmpdir": folder})
        try:
            _add_sheet(book, name, headings, left)
            for number, first in enumerate(left, 1):
                _add_sheet(book, f"{name}{number}", headings, chain([first], left))
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            for sheet in book.worksheets():
                with suppress(OSError):
                    sheet.row_data_fh.close()
    return file.getvalue()


def _add_sheet(
    book: Workbook, name: str, headings: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    sheet, line = book.add_worksheet(name), 0
    with_time = book.add_format({"num_format": "yyyy-mm-dd hh:mm"})
    for place, heading in enumerate(headings):
        sheet.set_column(place, place, _WIDTHS.get(heading, 15))
    sheet.freeze_panes(1, 0)
    sheet.write_row(0, 0, headings, book.add_format({"bold": True}))
    for line, row in enumerate(islice(rows, _SHEET_ROWS), 1):
        for place, value in enumerate(row):
            if isinstance(value, str):  # `write` would take = for a formula
                sheet.write_string(line, place, _CONTROL_CHARACTERS.sub("?", value))
            elif isinstance(value, datetime):
                sheet.write_datetime(line, place, value, with_time)
            elif value is not None:
                sheet.write(line, place, value)
    sheet.autofilter(0, 0, line, len(headings) - 1)


def _exported(column: str, value: Any) -> Any:
    if isinstance(value, list):
        return " ".join(value) or None
    return date.fromisoformat(value) if column in _DAYS and value else value
