"""Reads a weather file: a row for each day, with its highest and lowest temperature."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from trapd.analysis.places import Place
from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.sheets.cells import is_blank, number_reader, spelled
from trapd.office.sheets.dates import dated_rows, read_days
from trapd.office.sheets.files import Sheet, bytes_of, header_key, read_sheets
from trapd.office.sheets.meanings import Meaning, Memory, Unit, check_columns, settled_dates
from trapd.office.sheets.places import place_in
from trapd.office.sheets.words import role_of
from trapd.office.weather.stations import extremes

_PLAIN_ROLES = ("date", "year", "month", "day", "site", "latitude", "longitude")
ROLES = ("tmax", "tmin", *_PLAIN_ROLES)
_HIGH = (
    "tmax|maxt|tx|(?:daily)?(?:max|maximum|high|highest)(?:air)?(?:temp|temperature)?"
    "|(?:air)?(?:tem|temp|temperature)(?:2m)?max|日?最高(?:气温|温度?)|气温最高"
)
_LOW = _HIGH.replace("max", "min").replace("high", "low").replace("tx", "tn").replace("高", "低")
_UNIT = (
    "(?:in|单位)?(?P<tenths>01|tenths(?:of)?)?(?:deg|degrees?)?"
    "(?:(?P<c>c|celsius|摄氏度)|(?P<f>f|fahrenheit|华氏度))?"
)
_EXTREMES = {"tmin": re.compile(f"(?:{_LOW}){_UNIT}"), "tmax": re.compile(f"(?:{_HIGH}){_UNIT}")}
_DEGREES = "[°o]? ?[cf]|°|度"
_UNIT_IN_CELL = re.compile(r"(?:.*\d|\(?) ?(?:[°o]|deg)? ?([cf])\)?")
# What stations write for a day that was not measured.
_NOT_MEASURED = (-9999, -999, -999.9, -99, -99.9, 999.9, 9999, 9999.9, 32766, 999999)
_NOT_MEASURED_TEXT = re.compile(r"m+|missing|\*+|/+|-+")
_SPIKE_C = 20
Pair = tuple[float, float]


@dataclass
class WeatherFile:
    """Each day's lowest and highest in °C, and why other lines are held back."""

    days: dict[date, Pair] = field(default_factory=dict)
    held_back: list[Notice] = field(default_factory=list)
    place: Place | None = None
    meanings: list[tuple[Sheet, Meaning]] = field(default_factory=list)


def role_in_weather(header: str) -> str | None:
    key = header_key(header)
    for role, pattern in _EXTREMES.items():
        if pattern.fullmatch(key):
            return role
    usual = "date" if key == "time" else role_of(header)
    return usual if usual in _PLAIN_ROLES else None


def weather_sheets(data: bytes, name: str, given: Meaning, memory: Memory) -> list[Sheet]:
    """A worksheet of other things is passed over."""
    knows = memory.knows(given, role_in_weather)
    sheets = read_sheets(data, name, knows)
    return [sheet for sheet in sheets if sum(map(knows, sheet.header)) > 2] or sheets[:1]


def read_weather(path: Path, given: Meaning | None = None) -> WeatherFile:
    return weather_in(bytes_of(path), path.name, given or Meaning(), Memory())


def weather_in(data: bytes, name: str, given: Meaning, memory: Memory) -> WeatherFile:
    """Raises UsageError with a question, or if no day can be used."""
    sheets, file = weather_sheets(data, name, given, memory), WeatherFile()
    check_columns(sheets, given, ROLES)
    lines: dict[date, tuple[Sheet, int]] = {}
    doubts: dict[date, Notice] = {}
    for sheet in sheets:
        roles = _checked(sheet, columns_of(sheet, given.over(memory.recall(sheet))))
        meaning = settled_dates(sheet, roles, given, memory)
        meaning = meaning.but(unit=given.unit or _unit(sheet, roles, meaning))
        for line, day, pair in _rows(sheet, roles, meaning, file.held_back):
            if file.days.setdefault(day, pair) != pair:
                doubts[day] = Notice("weather_day_twice", day=day)
            lines[day] = sheet, line
        file.meanings.append((sheet, meaning))
        for row in sheet.rows[-5:]:  # the last may be a total
            file.place = place_in(sheet.header, row.cells, roles) or file.place
    for day, doubt in sorted((_spikes(file.days) | doubts).items()):
        del file.days[day]
        file.held_back.append(_at_line(*lines[day], doubt))
    if not file.days:
        no_days = Notice("weather_no_days", file=name)
        raise UsageError(file.held_back[0] if file.held_back else no_days)
    return file


def columns_of(sheet: Sheet, meaning: Meaning) -> dict[str, list[int]]:
    """Of temperatures in both units, those in °C."""
    roles: dict[str, list[int]] = {}
    for n, header in enumerate(sheet.header):
        usual = role_in_weather(header)
        unsaid = None if usual in meaning.columns.values() else usual
        if role := meaning.columns.get(header_key(header), unsaid):
            roles.setdefault(role, []).append(n)
    for role in _EXTREMES.keys() & roles.keys():
        roles[role] = [n for n in roles[role] if _unit_in(sheet.header[n]) == "c"] or roles[role]
    if "date" in roles:
        roles["date"].sort(key=lambda n: header_key(sheet.header[n]) not in ("date", "日期"))
    elif "day" in roles and "month" not in roles:
        roles["date"] = roles.pop("day")
    return roles


def _checked(sheet: Sheet, roles: dict[str, list[int]]) -> dict[str, list[int]]:
    found = [roles.get(role, []) for role in _EXTREMES]
    units = {_unit_in(sheet.header[n]) for columns in found for n in columns} - {None}
    if not roles.keys() & {"date", "day"} or [*map(len, found)] != [1, 1] or len(units) > 1:
        raise UsageError(Notice("weather_columns", file=sheet.name, found=sheet.listed_headers))
    for n in roles.get("site", ()):
        if len(set(sheet.column(n)) - {""}) > 1:
            raise UsageError(Notice("weather_stations", file=sheet.name, header=sheet.header[n]))
    return roles


def _unit_in(header: str) -> str | None:
    for pattern in _EXTREMES.values():
        found = pattern.fullmatch(header_key(header))
        if found and (found["c"] or found["f"]):
            return ("tenths-" if found["tenths"] else "") + ("c" if found["c"] else "f")
    return None


def _unit(sheet: Sheet, roles: dict[str, list[int]], remembered: Meaning) -> Unit:
    """By the cells, by what was said before, or by the headers."""
    columns = roles["tmin"] + roles["tmax"]
    texts = {spelled(text[:20]) for n in columns for text in set(sheet.column(n))}
    in_cells = {found[1] for found in map(_UNIT_IN_CELL.fullmatch, texts) if found}
    headed = [_unit_in(sheet.header[n]) for n in columns]
    in_chinese = not header_key(sheet.header[columns[0]]).isascii()  # China uses no other unit
    usual = remembered.unit or headed[0] or headed[1] or ("c" if in_chinese else None)
    unit: Any = min(in_cells) if in_cells else usual
    if not unit or len(in_cells) > 1:
        raise UsageError(Notice("weather_no_unit", file=sheet.name))
    return unit


def _rows(
    sheet: Sheet, roles: dict[str, list[int]], meaning: Meaning, held_back: list[Notice]
) -> list[tuple[int, date, Pair]]:
    """With their lines. Many temperatures that cannot be show that the whole file is misread."""
    columns, unit = roles["tmin"] + roles["tmax"], meaning.unit or ""
    read = number_reader(sheet, columns, unit=_DEGREES)
    rows, impossible = [], []
    for (line, cells), dated, year in dated_rows(sheet, roles, meaning.year):
        is_note = dated and not re.search(r"\d", dated)
        try:
            if len(cells) > len(sheet.header):
                raise ValueError(Notice("weather_row_too_long"))
            measured = None if is_note else _measured([cells[n] for n in columns], read)
            if measured is None:
                continue
            first, day = read_days(dated, meaning.date_order, year)
            if first:
                raise ValueError(Notice("cell_not_a_date", value=dated))
        except ValueError as error:
            held_back.append(_at_line(sheet, line, error))
            continue
        low, high = (number / 10 if "tenths" in unit else number for number in measured)
        try:
            rows.append((line, day, extremes(low, high, unit.endswith("f"))))
        except ValueError as error:
            impossible.append(_at_line(sheet, line, error))
    if len(impossible) >= max(1, min(len(rows), max(3, len(rows) / 50))):
        raise UsageError(Notice("weather_misread", problem=impossible[0], lines=len(impossible)))
    held_back += impossible
    return rows


def _measured(texts: Sequence[str], read: Callable[[str], float | None]) -> Pair | None:
    for text in map(spelled, texts):
        is_unit = _UNIT_IN_CELL.fullmatch(text) and not re.search(r"\d", text)
        if is_blank(text) or is_unit or _NOT_MEASURED_TEXT.fullmatch(text):
            return None
    low, high = map(read, texts)
    if low is None or high is None or low in _NOT_MEASURED or high in _NOT_MEASURED:
        return None
    if low == high == 0:
        raise ValueError(Notice("weather_zeros"))
    return low, high


def _spikes(days: dict[date, Pair]) -> dict[date, Notice]:
    """Days far colder or hotter than the day on each side."""
    found = {}
    for day, (low, high) in days.items():
        before, after = days.get(day - timedelta(1)), days.get(day + timedelta(1))
        if before and after:
            below, above = min(before[0], after[0]) - low, high - max(before[1], after[1])
            if max(below, above) > _SPIKE_C:
                found[day] = Notice("weather_spike", day=day, degrees=_SPIKE_C)
    return found


def _at_line(sheet: Sheet, line: int, problem: object) -> Notice:
    return Notice("weather_bad_line", file=sheet.name, line=line, problem=problem)
