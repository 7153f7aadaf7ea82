"""Days and periods as people type them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.sheets.cells import spelled
from trapd.office.sheets.files import YEAR, Row, Sheet

DateOrder = Literal["dmy", "mdy", "ymd"]
_MONTHS = "january february march april may june july august september october november december"
_TIME = re.compile(
    r"[t ,]+(上午|下午)?\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]\.?m\.?)? ?(z|utc|[+-][\d:]+)?$"
    r"| ?([上下]午|[早晚]上?|\d\d?[时点]|\b[ap]m)$"
)
_FILLER = re.compile(
    r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(星期|周).|(?<=\d)(st|nd|rd|th)\b|\bof\b"
)
_UNTIL = re.compile(r"~|至|到| - |--|\bto\b|\bthrough\b")
_SERIAL = re.compile(r"([2-7]\d{4})([.,]\d+)?")
_EXCEL_DAY_0 = date(1899, 12, 30)
_ANY_YEAR = 2000  # it has a 29 February, and lets a date with no year be tried


class Days(NamedTuple):
    """`first` is None unless the cell gives a period, such as June 10-16."""

    first: date | None
    last: date


class _Written(NamedTuple):
    year: int | None
    month: int | None
    day: int


class DateOrderError(UsageError):
    """The file's dates can be read in two orders, and only its user knows which is meant."""


def date_texts(sheet: Sheet, roles: Mapping[str, list[int]]) -> list[str]:
    """Each row's date. The month and the day may have columns of their own."""
    days = sheet.column((roles.get("date") or roles["day"])[0])
    if "month" not in roles:
        return days
    months = sheet.column(roles["month"][0])
    return [
        f"{month.removesuffix('月')}月{day}" if re.fullmatch(r"\d\d?([-~]\d\d?)?日?", day) else day
        for month, day in zip(months, days, strict=True)
    ]


def dated_rows(
    sheet: Sheet, roles: Mapping[str, list[int]], year: int | None
) -> Iterator[tuple[Row, str, int | None]]:
    """Each row with its date, and the year to take if that has none."""
    for row, text in zip(sheet.rows, date_texts(sheet, roles), strict=True):
        own = year_in(row.cells[roles["year"][0]]) if "year" in roles else None
        yield row, text, own or year


@lru_cache(1000)
def year_in(text: str) -> int | None:
    """None if it names several."""
    found = set(YEAR.findall(spelled(text)))
    return int(found.pop()) if len(found) == 1 else None


def is_date(text: str) -> bool:
    return bool(days_in(text, "dmy", _ANY_YEAR) or days_in(text, "mdy", _ANY_YEAR))


def lacks_year(text: str) -> bool:
    return is_date(text) and not (days_in(text, "dmy", None) or days_in(text, "mdy", None))


@lru_cache(4096)
def time_in(text: str) -> str:
    """The time of day as it is written, if there is one."""
    serial = _SERIAL.fullmatch(text)
    found = _TIME.search(spelled(text[:60]))
    return (serial[2] or "") if serial else found[0] if found else ""


def order_shown(file: str, texts: Iterable[str]) -> DateOrder | None:
    """None where it does not matter. Raises DateOrderError where the dates do not settle it."""
    distinct = list(dict.fromkeys(texts))
    orders: list[DateOrder] = ["dmy", "mdy"]
    # 24/6/15 may have its year first if that part changes less than the last does.
    triples = [parts for parts in map(_parts, map(_bare, distinct)) if len(parts) == 3]
    short = [parts for parts in triples if len(parts[0]) == 2 >= len(parts[2])]
    if len({parts[0] for parts in short}) < len({parts[2] for parts in short}):
        orders.append("ymd")
    read = {order: [days_in(text, order, _ANY_YEAR) for text in distinct] for order in orders}
    best = min(orders, key=lambda order: read[order].count(None))
    for other in orders:
        pairs = list(zip(distinct, read[best], read[other], strict=True))
        ours = sum(theirs is None for _, days, theirs in pairs if days)
        against = sum(days is None for _, days, theirs in pairs if theirs)
        if ours > 10 * against:  # the few that speak against it are slips, and are listed
            continue
        for text, days, theirs in pairs:
            if days and theirs and days != theirs:
                one, two = (_in_full(text, day.last) for day in (days, theirs))
                said = Notice("date_order_unclear", file=file, value=text, one=one, other=two)
                raise DateOrderError(said)
    return best if any(read[order] != read[best] for order in orders) else None


def _in_full(text: str, day: date) -> str:
    return f"{day:%m-%d}" if lacks_year(text) else str(day)


def read_days(text: str, order: DateOrder | None, year: int | None) -> Days:
    """Raises ValueError, with a notice, for a cell that is no date."""
    if not text:
        raise ValueError(Notice("row_has_no_date"))
    days = days_in(text, order or "dmy", year)
    if days is None:
        raise ValueError(Notice("cell_not_a_date", value=text[:40]))
    return days


@lru_cache(100_000)
def days_in(text: str, order: DateOrder, year: int | None) -> Days | None:
    if serial := _SERIAL.fullmatch(text):
        return Days(None, _EXCEL_DAY_0 + timedelta(int(serial[1])))
    if re.fullmatch(r"\d\d?\.[123]", text):  # a spreadsheet shortens 6.10 to 6.1
        return None
    bare = _bare(text)
    ends = [_written(half, order) for half in _halves(bare)]
    if len(ends) == 2 and ends[0] and ends[1] and (ends[0].month or ends[1].month):
        return _period(ends[0], ends[1], year)
    one = _written(bare, order)
    day = one and _date(one.year or year, one.month, one.day)
    return Days(None, day) if day else None


def _bare(text: str) -> str:
    return _FILLER.sub(" ", _TIME.sub("", re.sub("[–—]", "-", spelled(text[:60]))))


def _parts(bare: str) -> list[str]:
    return re.findall(r"[0-9]+|[a-z]+", bare)


def _halves(bare: str) -> list[str]:
    """A date has two hyphens or none, so an odd one parts two dates."""
    if _UNTIL.search(bare):
        return _UNTIL.split(bare)
    pieces = bare.split("-")
    middle = len(pieces) // 2
    return [] if len(pieces) % 2 else ["-".join(pieces[:middle]), "-".join(pieces[middle:])]


def _period(first: _Written, last: _Written, year: int | None) -> Days | None:
    """What one end leaves out, the other has. It may run over New Year."""
    first_month, last_month = first.month or last.month, last.month or first.month
    turns = 1 if (first_month, last_month) == (12, 1) else 0
    year = last.year or (first.year + turns if first.year else year)
    start = _date(first.year or (year and year - turns), first_month, first.day)
    end = _date(year, last_month, last.day)
    return Days(start, end) if start and end and start <= end else None


def _written(bare: str, order: DateOrder) -> _Written | None:
    parts = _parts(bare)
    if len(parts) == 1 and len(parts[0]) == 8 and parts[0].isdigit():
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    if not 1 <= len(parts) <= 3:
        return None
    year = None
    month_first = order != "dmy" or "月" in bare
    year_first = len(parts) == 3 and ("年" in bare or (order == "ymd" and parts[0].isdigit()))
    if YEAR.fullmatch(parts[-1]):
        year = parts.pop()
    elif YEAR.fullmatch(parts[0]) or year_first:
        year, month_first = parts.pop(0), True
    elif len(parts) == 3 and "月" not in bare:
        year = parts.pop()
    if len(parts) == 2 and (parts[0].isalpha() or (month_first and parts[1].isdigit())):
        parts.reverse()
    if len(parts) not in (1, 2) or not parts[0].isdigit():
        return None
    if year and not (year.isdigit() and len(year) in (2, 4)):
        return None
    month = _month(parts[1]) if len(parts) == 2 else None
    return None if month == 0 else _Written(_year(year) if year else None, month, int(parts[0]))


def _year(digits: str) -> int:
    century = 0 if len(digits) == 4 else 1900 if int(digits) >= 69 else 2000
    return century + int(digits)


def _month(part: str) -> int:
    """0 if it is none."""
    named = [n for n, name in enumerate(_MONTHS.split(), 1) if name.startswith(part)]
    return int(part) if part.isdigit() else named[0] if len(named) == 1 else 0


def _date(year: int | None, month: int | None, day: int) -> date | None:
    try:
        return date(year, month, day) if year and month and 1902 <= year < 2200 else None
    except (ValueError, OverflowError):
        return None
