"""An export as an Excel workbook, with dates as dates and text as text."""

import io
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from trapd.files import make_folder, replacing

_SHEET_ROWS = 1_048_575  # Excel's limit, less the header
_DAYS = ("date", "monday")
_WIDTHS = {"reading_id": 38, "from": 26, "to": 26, "flags": 34, "model": 24, "trap": 18}


def write_xlsx(rows: Iterable[dict[str, Any]], columns: Sequence[str], path: Path) -> None:
    book = Workbook(write_only=True)
    make_folder(path.parent)
    with replacing(path) as part:
        sheet = _new_sheet(book, columns)
        try:
            for n, row in enumerate(rows):
                if n and n % _SHEET_ROWS == 0:
                    sheet.close()
                    sheet = _new_sheet(book, columns)
                sheet.append([_cell(sheet, column, row[column]) for column in columns])
        except Exception:
            with suppress(Exception):  # a sheet that is left open prints a traceback at exit
                sheet.close()
            raise
        file = io.BytesIO()
        book.save(file)
        part.write_bytes(file.getvalue())


def _new_sheet(book: Workbook, columns: Sequence[str]) -> Any:
    sheet = book.create_sheet("catches")
    sheet.freeze_panes = "A2"
    header = [WriteOnlyCell(sheet, column) for column in columns]
    for n, cell in enumerate(header):
        cell.font = Font(bold=True)
        sheet.column_dimensions[get_column_letter(n + 1)].width = _WIDTHS.get(columns[n], 15)
    sheet.append(header)
    return sheet


def _cell(sheet: Any, column: str, value: Any) -> Any:
    """Times stay text, since Excel's own have no offset."""
    if isinstance(value, list):
        value = " ".join(value) or None
    if not isinstance(value, str):
        return value
    if column in _DAYS:
        return date.fromisoformat(value)
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("?", value))
    cell.data_type = "s"  # or text that begins with = would be a formula
    return cell
