"""bulletin: the week on one or two printable pages."""

from pathlib import Path
from typing import Annotated

import typer

from trapd.cli.office.sheet_options import (
    Columns,
    OrderOfDates,
    UnitOfFile,
    Year,
    meaning_of,
    weather_days,
)
from trapd.cli.results.forecast import Language
from trapd.cli.terminal import Store, plain, warn
from trapd.errors import TrapError, UsageError
from trapd.files import write_whole
from trapd.records import utc_now


def bulletin(
    store: Store,
    output: Annotated[Path, typer.Option(help="A .pdf or .html file.")],
    week: Annotated[
        str | None,
        typer.Option(help="Such as 2027-W28, or a day in it. Default: the last counted."),
    ] = None,
    language: Annotated[
        Language | None, typer.Option("--language", "--lang", case_sensitive=False)
    ] = None,
    title: Annotated[str, typer.Option(help="Such as the county's name for it.")] = "",
    issuer: Annotated[str, typer.Option(help="Who sends it out.")] = "",
    notes: Annotated[str, typer.Option(help="Your own advice. Default: lines to write on.")] = "",
    area: Annotated[str | None, typer.Option(help="Only the traps of this area.")] = None,
    every_site: Annotated[
        bool, typer.Option("--every-site", help="List the season of every site.")
    ] = False,
    weather: Annotated[
        Path | None, typer.Option(help="A file of daily temperatures. Default: the store's.")
    ] = None,
    model: Annotated[list[str] | None, typer.Option(help="As for forecast.")] = None,
    date_order: OrderOfDates = None,
    unit: UnitOfFile = None,
    year: Year = None,
    column: Columns = None,
) -> None:
    """Write the week's bulletin: catches, flights, dates for scouting, and a map."""
    from trapd.office.county.chosen_models import parse_choices
    from trapd.office.county.forecasts import given_weather
    from trapd.office.county.season import latest_week, week_from
    from trapd.office.reports.bulletin.printing import Words, as_html, as_pdf
    from trapd.office.reports.bulletin.week import parse_week, week_name, week_of
    from trapd.office.store.clock import county_zone
    from trapd.office.store.database import reading_fleet
    from trapd.office.store.sites import known_area
    from trapd.storage.reader import TrapDatabase

    if (suffix := output.suffix.lower()) not in (".pdf", ".html", ".htm"):
        raise UsageError("--output must end in .pdf or .html")
    words = Words(language.value if language else "en", title, issuer, notes)
    with reading_fleet(store) as fleet:
        if fleet is None:
            raise TrapError("there are no readings for a bulletin")
        today = utc_now().astimezone(county_zone(fleet)).date()
        latest, temperatures = latest_week(fleet, today), None
        monday = parse_week(week) if week else latest
        if weather:
            days = weather_days(
                weather, meaning_of(column, date_order=date_order, unit=unit, year=year)
            )
            temperatures = given_weather(days, week_from(monday, today).last, weather.name)
        if area:
            if isinstance(fleet, TrapDatabase):
                raise UsageError("--area needs an office's store")
            with fleet.engine.connect() as connection:
                area = known_area(connection, area)
        models = parse_choices(model or ())
        found = week_of(fleet, monday, today, temperatures, models, area, every_site)
    write_whole(
        output, as_pdf(found, words) if suffix == ".pdf" else as_html(found, words).encode()
    )
    print(plain(f"{output}: the bulletin of {week_name(monday)}"))
    if len(found.traps) == len(found.without_data):
        advice = "" if latest == monday else f"; try --week {week_name(latest)}"
        warn(f"no trap has data for that week{advice}")
    elif any(one.why_no_date == "no_temperatures" and not one.outlooks for one in found.species):
        warn(
            "there are no dates without temperatures; give --weather, or use `trapctl weather add`"
        )
