"""The options with which a person says what a sheet of counts or of weather means."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from trapd.cli.terminal import pairs_of, warn

if TYPE_CHECKING:
    from trapd.office.sheets.meanings import Meaning
    from trapd.office.sheets.weather import WeatherFile


OrderOfDates = Annotated[
    Literal["dmy", "mdy", "ymd"] | None,
    typer.Option(case_sensitive=False, help="For a date such as 01/02/2027."),
]
UnitOfFile = Annotated[
    Literal["c", "f", "tenths-c", "tenths-f"] | None,
    typer.Option(case_sensitive=False, help="Of a weather file's temperatures."),
]
Year = Annotated[int | None, typer.Option(min=1902, max=2199, help="For dates that have none.")]
Columns = Annotated[
    list[str] | None, typer.Option(metavar="ROLE=HEADER", help="Such as date=Checked.")
]


def meaning_of(column: Sequence[str] | None, **facts: object) -> "Meaning":
    from trapd.office.sheets.meanings import Meaning

    pairs = pairs_of(column, "--column takes ROLE=HEADER")
    columns = {header: role.lower() for role, header in pairs}
    return Meaning.model_validate(facts | {"columns": columns})


def weather_file(path: Path, given: "Meaning") -> "WeatherFile":
    from trapd.office.sheets.weather import read_weather

    read = read_weather(path, given)
    for text in read.held_back:
        warn(text)
    return read


def weather_days(path: Path, given: "Meaning") -> dict[date, tuple[float, float]]:
    return weather_file(path, given).days
