"""A program that turns the workbook on its input into rows of text, as JSON.

It runs apart, with limits: one stray cell far out makes the library ask for gigabytes, and that
must not take the office down with it.
"""

import io
import json
import resource
import sys
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

UNREADABLE = 3
_MOST_BYTES, _MOST_SECONDS = 1_500_000_000, 60


def _text(value: Any) -> str:
    if type(value) is float and value.is_integer():
        return str(int(value))
    return str(value).strip()


def _rows(page: CalamineSheet) -> list[tuple[int, list[str]]]:
    """With their lines. A name that is merged over several rows holds for each, but no number."""
    rows: list[list[Any]] = page.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in page.merged_cell_ranges or ():
        if top < len(rows) and left < len(rows[top]) and type(rows[top][left]) not in (int, float):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    texts = ([_text(value) for value in row] for row in rows)
    return [(line, cells) for line, cells in enumerate(texts, 1) if any(cells)]


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (_MOST_SECONDS, _MOST_SECONDS))
    resource.setrlimit(resource.RLIMIT_AS, (_MOST_BYTES, _MOST_BYTES))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        pages = [
            (page.name, _rows(book.get_sheet_by_name(page.name)))
            for page in book.sheets_metadata
            if (page.typ, page.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        ]
    except BaseException as error:  # a damaged file can cause a panic, which is no Exception
        if isinstance(error, MemoryError) or "limit exceeded" in str(error):
            raise
        sys.exit(UNREADABLE)
    sys.stdout.buffer.write(json.dumps(pages, ensure_ascii=False).encode())


if __name__ == "__main__":
    main()
