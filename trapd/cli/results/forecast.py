"""forecast, and the weather and models that an office's forecasts rest on."""

from datetime import date, datetime
from enum import Enum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trapd.cli.office.sheet_options import (
    Columns,
    OrderOfDates,
    UnitOfFile,
    Year,
    meaning_of,
    weather_file,
)
from trapd.cli.results.export import FleetStore, OneTrap, chosen_store, opened
from trapd.cli.terminal import AsJson, parse_day, plain, print_json, warn
from trapd.config import load_config
from trapd.errors import TrapError, UsageError
from trapd.notices import Notice, in_language, name_of

if TYPE_CHECKING:
    from trapd.analysis.forecast.dates import Forecast
    from trapd.office.county.forecasts import Weather

Language = Enum("Language", {name: name for name in ("en", "zh")})  # type: ignore[misc]


def forecast(
    context: typer.Context,
    store: FleetStore = None,
    trap: OneTrap = None,
    weather: Annotated[
        Path | None, typer.Option(help="A file of daily temperatures. Default: the store's.")
    ] = None,
    open_meteo: Annotated[
        bool, typer.Option("--open-meteo", help="Ask Open-Meteo. It learns each place, to 25 km.")
    ] = False,
    on: Annotated[
        str | None, typer.Option(help="Forecast as of this day, from nothing later.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="SPECIES=NAME, or SPECIES=FILE.yaml.")
    ] = None,
    date_order: OrderOfDates = None,
    unit: UnitOfFile = None,
    year: Year = None,
    column: Columns = None,
    language: Annotated[Language | None, typer.Option(case_sensitive=False)] = None,
    as_json: AsJson = False,
) -> None:
    """Say when eggs, young larvae and the next flight are due."""
    from trapd.office.county.chosen_models import parse_choices
    from trapd.office.county.forecasts import CREDIT_LINK, Forecaster, given_weather, weather_credit

    store = chosen_store(context, store)
    settings = None if store else load_config(context.obj).trap
    today = datetime.now(settings.zone if settings else None).date()
    day, models = parse_day(on, "--on") or today, parse_choices(model or ())
    spoken = language.value if language else settings.language if settings else "en"
    if weather and open_meteo:
        raise UsageError("give --weather or --open-meteo, not both")
    refusals: list[TrapError] = []
    temperatures = _from_open_meteo(day, today, refusals) if open_meteo else None
    if weather:
        given = meaning_of(column, date_order=date_order, unit=unit, year=year)
        file = weather_file(weather, given)
        temperatures = given_weather(file.days, day, weather.name, file.place)
    with opened(context, store, trap) as history:
        found, credit = [], None
        if history:
            forecaster = Forecaster(history, day, temperatures, models)
            if settings and settings.latitude is not None and settings.longitude is not None:
                forecaster.places[settings.id] = settings.latitude, settings.longitude
            found = forecaster.of_traps(trap or (settings.id if settings else None))
            credit = None if weather else weather_credit(history)
    if not found:
        raise TrapError("there are no readings to forecast from")
    for one in found if as_json else ():
        print_json(_as_json(one, spoken))
    if not as_json:
        _print(found, spoken)
    if credit := Notice("open_meteo_credit") if open_meteo else credit:
        warn(f"{in_language(credit, spoken)} {CREDIT_LINK}")
    if not temperatures and "no_temperatures" in [getattr(one.basis, "code", "") for one in found]:
        warn("weather: give --weather FILE or --open-meteo, or use `trapctl weather add`")
    if refusals:
        raise TrapError("; ".join(dict.fromkeys(map(str, refusals))))
    if any(one.basis == Notice("forecast_failed") for one in found):
        raise typer.Exit(1)


def _from_open_meteo(day: date, today: date, refusals: list[TrapError]) -> "Weather":
    """A place that is refused has no temperatures, and adds its cause to `refusals`."""
    from trapd.analysis.forecast.temperatures import Temperatures
    from trapd.analysis.places import Place
    from trapd.office.weather.open_meteo import OpenMeteo, PlaceError, grid_point
    from trapd.office.weather.stations import OPEN_METEO

    @cache
    def at(point: Place | None) -> Temperatures:
        if point is None:
            warn("--open-meteo: a trap has no place; set its latitude and longitude")
            return Temperatures({}, day)
        if all(isinstance(error, PlaceError) for error in refusals):
            try:
                days = OpenMeteo.from_environment().days(point, day, today)
                return Temperatures(days, day, OPEN_METEO, point)
            except TrapError as error:
                refusals.append(error)
        return Temperatures({}, day)

    return lambda place: at(place and grid_point(place))


def _as_json(one: "Forecast", language: str) -> dict[str, Any]:
    from trapd.analysis.forecast.dates import WINDOWS

    said: dict[str, Any] = {"trap": one.trap, "species": one.species}
    said |= {"on": str(one.day), "model": one.model, "tested": one.tested}
    for stage in WINDOWS:
        window = getattr(one, stage)
        said[stage] = window and {name: str(day) for name, day in window._asdict().items()}
    words = {"advice": one.advice, "basis": one.basis}
    return said | {name: in_language(text, language) for name, text in words.items()}


def _print(found: list["Forecast"], language: str) -> None:
    for one in found:
        said = Notice("sentences", parts=[*dict.fromkeys([one.advice, one.basis])])
        print(plain(f"{one.trap}, {name_of(one.species, language)}: {in_language(said, language)}"))
