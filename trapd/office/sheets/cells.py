"""Numbers and names as people type them. A whole column decides what one cell cannot."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache

from trapd.notices import Notice
from trapd.office.sheets.files import Sheet

_NO_DATA = {"", *"- -- — —— – / . ? na n/a #n/a nan null none nd 缺 缺测 未查 未调查".split()}
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d\d?)?", re.ASCII)
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,. '’_])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


def spelled(text: str) -> str:
    """In lower case, and without the marks by which a spreadsheet keeps a cell as text."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("−", "-")
    return text.removeprefix("=").strip("'\" ")


def tidy_name(text: str) -> str:
    name = " ".join(unicodedata.normalize("NFKC", text).split())
    return "".join(filter(str.isprintable, name)).removeprefix("'")


def is_blank(text: str) -> bool:
    return spelled(text) in _NO_DATA


def number_reader(
    sheet: Sheet, columns: Iterable[int], whole: bool = False, unit: str = ""
) -> Callable[[str], float | None]:
    """The reader gives None for no data, and raises ValueError, with a notice, for other text.

    Where the columns hold `whole` numbers, 1,234 can only be over a thousand. `unit` is a pattern
    for what may follow a number.
    """

    def bare(text: str) -> str:
        return re.sub(rf"(?<=\d) ?({unit})$", "", spelled(text[:60]))

    texts = set(map(bare, {text for n in columns for text in sheet.column(n)}))
    marks = set()
    for text in texts:
        found = re.fullmatch(r"[+-]?[\d., ']*([.,])\d+", text)
        if found and not (_GROUPED.fullmatch(text) and len(set(re.findall(r"[^\d+-]", text))) == 1):
            marks.add(found[1])

    @cache
    def read(text: str) -> float | None:
        number = bare(text)
        if number in _NO_DATA:
            return None
        grouped = _GROUPED.fullmatch(number)
        if grouped and _EITHER_MARK.fullmatch(number):
            if marks == {grouped[1]} or (not marks and grouped[1] == "." and sheet.decimal_point):
                grouped = None
            elif len(marks) != 1 and not whole:
                raise ValueError(Notice("cell_mark_unclear", value=text))
        plain = (number.replace(grouped[1], "") if grouped else number).replace(",", ".")
        if len(plain) > 30 or not _PLAIN.fullmatch(plain):
            raise ValueError(Notice("cell_not_a_number", value=text[:40]))
        return float(plain)

    return read
