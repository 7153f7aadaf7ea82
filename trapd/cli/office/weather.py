"""weather: the temperatures and degree-day models that an office keeps for its forecasts."""

import re
from pathlib import Path
from typing import Annotated

import typer

from trapd.analysis.forecast.degree_day_models import shipped_models
from trapd.cli.office.sheet_options import Columns, OrderOfDates, UnitOfFile, Year, meaning_of
from trapd.cli.office.stores import opened, reading
from trapd.cli.terminal import Store, new_app, plain, show, table, warn
from trapd.config.values import local_zone_name, zone_name
from trapd.errors import TrapError, UsageError
from trapd.office.county.chosen_models import parse_choices, save_choice, stored_choices
from trapd.office.county.forecasts import CREDIT_LINK
from trapd.office.sheets.files import bytes_of
from trapd.office.sheets.weather_imports import add_weather
from trapd.office.store.audit import record_change, system_user
from trapd.office.weather import open_meteo
from trapd.office.weather.stations import (
    all_stations,
    days_held,
    named_station,
    remove_station,
    save_days,
)
from trapd.records import utc_now

weather = new_app(about="Keep temperatures in an office's store, for its forecasts.")
Where = Annotated[
    str | None, typer.Option(help="LATITUDE,LONGITUDE. Without it, it serves every trap.")
]
Name = Annotated[str | None, typer.Option(help="The station's name.")]


@weather.command()
def add(
    file: Annotated[Path, typer.Argument(help="date, with tmax_c,tmin_c or tmax_f,tmin_f.")],
    store: Store = "fleet.sqlite",
    name: Name = None,
    place: Where = None,
    date_order: OrderOfDates = None,
    unit: UnitOfFile = None,
    year: Year = None,
    column: Columns = None,
) -> None:
    """Add a file's days to a station. Its name is the file's, unless you give one."""
    given, data = meaning_of(column, date_order=date_order, unit=unit, year=year), bytes_of(file)
    with opened(store, must_exist=False) as fleet:
        station, read = add_weather(
            fleet, file.name, data, given, name, place, system_user(), utc_now()
        )
    for text in read.held_back:
        warn(text)
    days = read.days
    print(plain(f"{station.name}: {len(days)} days, from {min(days)} to {max(days)}"))
    if read.held_back:
        print(f"Lines held back: {len(read.held_back)}")


@weather.command()
def follow(
    topic: Annotated[str, typer.Argument(help="The MQTT topic on which a station publishes.")],
    store: Store = "fleet.sqlite",
    name: Name = None,
    place: Where = None,
    field: Annotated[str, typer.Option(help="In JSON, such as sensor.celsius.")] = "temperature",
    fahrenheit: Annotated[bool, typer.Option("--fahrenheit")] = False,
    zone: Annotated[str | None, typer.Option("--timezone", help="Default: this machine's.")] = None,
) -> None:
    """Have `office serve` keep each day's extremes from a station's messages."""
    if not re.fullmatch(r"(?!traps/|\$)[^#+]{1,200}", topic) or not topic.isprintable():
        raise UsageError("topic: give one topic outside traps/, with no + or #")
    try:
        zone = zone_name(zone) if zone else local_zone_name()
    except ValueError as error:
        raise UsageError(f"--timezone: {error}") from None
    with opened(store, must_exist=False) as fleet:
        station = named_station(fleet, name or topic[-60:], place)._replace(
            kind="mqtt", topic=topic, field=field, fahrenheit=fahrenheit, timezone=zone
        )
        for other in all_stations(fleet):
            if other.topic == topic and other.name != station.name:
                raise UsageError(f"topic: the station {other.name} follows it already")
        with fleet.writing() as connection:
            save_days(connection, station, {}, utc_now())
            record_change(
                connection, system_user(), "Added weather", utc_now(), detail=station.name
            )
    print(plain(f"{station.name}: following {topic}. The broker's ACL must let the office read it"))


@weather.command()
def fetch(store: Store = "fleet.sqlite") -> None:
    """Ask Open-Meteo for the traps' temperatures, once. It learns each place, to 25 km."""
    with opened(store) as fleet:
        stale = open_meteo.stale_stations(fleet, utc_now())
        open_meteo.fetch(fleet, open_meteo.OpenMeteo.from_environment(), stale, utc_now())
        if not any(station.kind == "open-meteo" for station in all_stations(fleet)):
            raise TrapError("Open-Meteo: no trap has a place; set their latitude and longitude")
    print(f"Places fetched: {len(stale)}.")
    print(f"Weather data by Open-Meteo.com (CC BY 4.0). {CREDIT_LINK}")


@weather.command("list")
def list_stations(store: Store = "fleet.sqlite") -> None:
    """Show each station, and the days that it has."""
    with reading(store) as fleet:
        held = days_held(fleet)
        rows = [
            (s.name, s.topic or s.kind, s.latitude, s.longitude, *held.get(s.name, (0, None, None)))
            for s in all_stations(fleet)
        ]
    show(table(("Station", "From", "Latitude", "Longitude", "Days", "First", "Last"), rows, 2))


@weather.command()
def remove(name: str, store: Store = "fleet.sqlite") -> None:
    """Remove a station and its days."""
    with opened(store) as fleet, fleet.writing() as connection:
        if not remove_station(connection, name):
            raise UsageError(f"there is no station {name}; see `trapctl weather list`")
        record_change(connection, system_user(), "Removed weather", utc_now(), detail=name)


@weather.command()
def models(
    choices: Annotated[
        list[str] | None, typer.Argument(help="SPECIES=NAME, SPECIES=FILE.yaml or SPECIES=auto.")
    ] = None,
    store: Store = "fleet.sqlite",
) -> None:
    """Choose a species' degree-day model for the office, and show the choices."""
    chosen = parse_choices(choices or ())
    with (opened if chosen else reading)(store) as fleet:
        with fleet.writing() as connection:
            for species, choice in chosen.items():
                save_choice(connection, species, choice)
                detail = f"{species}={choice.name}"
                record_change(connection, system_user(), "Chose a model", utc_now(), detail=detail)
        for species, choice in stored_choices(fleet).items():
            print(plain(f"{species}={choice.name}"))
    print(f"Other species get a model by each trap's place. Shipped: {', '.join(shipped_models())}")
