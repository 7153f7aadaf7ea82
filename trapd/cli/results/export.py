"""export and history, from a trap's store or a fleet's."""

import difflib
import io
import math
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import date, datetime, timedelta, timezone
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO
from zoneinfo import ZoneInfo

import typer

from trapd.cli.results.darwin_core import BlurKm, LicenceName, Publisher, Taxon, export_archive
from trapd.cli.terminal import parse_day, plain, show, table
from trapd.config import load_config, named_config
from trapd.errors import TrapError, UsageError
from trapd.files import replacing
from trapd.records import Reading
from trapd.species import display_name

if TYPE_CHECKING:
    from trapd.analysis.season.periods import Period
    from trapd.storage.history import Database

Format = Enum("Format", {name: name for name in "csv json xlsx sqlite dwca voc".split()})  # type: ignore[misc]
Grouping = Enum("Grouping", {name: name for name in ("reading", "week")})  # type: ignore[misc]
Since = Annotated[str | None, typer.Option(help="The first day, such as 2027-06-01.")]
Until = Annotated[str | None, typer.Option(help="The last day.")]
FleetStore = Annotated[
    str | None,
    typer.Option(
        "--store", help="An office's or a trap's database. Default: $TRAPD_STORE, or this trap's."
    ),
]
OneTrap = Annotated[str | None, typer.Option(help="Only this trap.")]
_FORMAT_OF_SUFFIX = {
    "json": "json",
    "xlsx": "xlsx",
    **dict.fromkeys(("sqlite", "sqlite3", "db"), "sqlite"),
}
_NOT_WRITTEN = "xls xlsm xlsb ods et numbers tsv parquet pdf doc docx html xml png svg zip gz"


def chosen_store(context: typer.Context, given: str | None) -> str | None:
    """None is this trap's own. A config that is named comes before $TRAPD_STORE."""
    if given:
        return given
    return None if named_config(context.obj) else os.environ.get("TRAPD_STORE")


@contextmanager
def opened(
    context: typer.Context, location: str | None, trap: str | None
) -> Iterator["Database | None"]:
    from trapd.storage.export import trap_ids
    from trapd.storage.reader import reading_trap

    config = None if location else load_config(context.obj)
    opening: AbstractContextManager[Database | None]
    if config:
        opening = reading_trap(config.storage.directory)
    else:
        from trapd.office.store.database import reading_fleet

        opening = reading_fleet(location or "")
    with opening as store:
        if trap is not None:
            known = {*trap_ids(store), *_promised(store)} if store else set()
            _check_trap(trap, sorted(known | {config.trap.id} if config else known))
        yield store


def _check_trap(trap: str, known: list[str]) -> None:
    if trap not in known:
        close = difflib.get_close_matches(trap.lower(), known, n=5) or known[:5]
        advice = f"did you mean {' or '.join(close)}?" if close else "it has no traps yet"
        raise UsageError(f"--trap: the store has no trap {trap}; {advice}")


def _promised(store: "Database") -> dict[str, datetime]:
    """In an office's store, each trap that has sent a status, and when its reading is due."""
    from sqlalchemy import select

    from trapd.office.store.tables import statuses
    from trapd.storage.reader import TrapDatabase

    query = select(statuses.c.trap, statuses.c.next_reading)
    rows = () if isinstance(store, TrapDatabase) else store.rows(query)
    return {trap: due or datetime.max.replace(tzinfo=timezone.utc) for trap, due in rows}


def export(
    context: typer.Context,
    kind: Annotated[Format | None, typer.Option("--format", case_sensitive=False)] = None,
    by: Annotated[Grouping | None, typer.Option(case_sensitive=False)] = None,
    since: Since = None,
    until: Until = None,
    output: Annotated[Path | None, typer.Option(help="Default: standard output.")] = None,
    location: FleetStore = None,
    trap: OneTrap = None,
    blur_km: BlurKm = None,
    taxon: Taxon = None,
    publisher: Publisher = None,
    licence: LicenceName = None,
) -> None:
    """Write the history: a row for each reading and species, or for each week."""
    from trapd.analysis.season import weeks
    from trapd.storage import export as formats
    from trapd.tasks.publishing.weekly_report import weekly_report

    first, last = _days(since, until)
    name = _format_name(kind.value if kind else None, output)
    if by if name == "dwca" else blur_km or taxon or publisher or licence:
        raise UsageError(
            "--format dwca alone takes --blur-km, --taxon, --publisher and --licence, and no --by"
        )
    if name == "voc" and output:
        from trapd.tasks.review.training_export import export_reviewed

        if location or trap or by:
            raise UsageError("--format voc is this trap's photos; leave out --store, --trap, --by")
        print(f"{export_reviewed(load_config(context.obj), output, first, last)} reviewed photos")
        return
    location = chosen_store(context, location)
    with opened(context, location, trap) as store:
        source = store.file if store else None
        if source and output and output.resolve() == source.resolve():
            raise UsageError("--output is the store itself; give another file")
        if store is None and output and output.is_file() and output.stat().st_size:
            raise TrapError(f"the store is empty, so {output} is not overwritten")
        readings = formats.readings_between(store, first, last, trap)
        if name == "dwca" and output:
            config = None if location else load_config(context.obj)
            export_archive(store, readings, config, output, blur_km, taxon, publisher, licence)
            return
        columns: Any = formats.COLUMNS
        rows = formats.reading_rows(readings)
        if by and by.value == "week":
            columns, now = weeks.COLUMNS, datetime.now(timezone.utc)
            rows = weekly_report(store, now, first, last, trap, _promised(store)) if store else rows
        if name == "sqlite" and output:
            whole = source if source and not (first or last or trap) else None
            from trapd.office.store.tables import SECRET_TABLES

            secret = SECRET_TABLES if location else ()
            try:
                formats.write_sqlite(rows, columns, output, whole, secret)
            except sqlite3.Error as error:
                raise TrapError(f"export: {error}, so {output} was not written") from None
        elif name == "xlsx" and output:
            from trapd.storage.workbook import write_xlsx

            write_xlsx(rows, columns, output)
        else:
            with _text_file(output) as file:
                if name == "json":
                    formats.write_json(rows, file)
                else:
                    formats.write_csv(rows, columns, file)


def _days(since: str | None, until: str | None) -> tuple[date | None, date | None]:
    first, last = parse_day(since, "--since"), parse_day(until, "--until")
    if first and last and first > last:
        raise UsageError(f"--since {first} is after --until {last}")
    return first, last


def _format_name(given: str | None, output: Path | None) -> str:
    """A file's suffix must not promise a format that it does not hold."""
    suffix = output.suffix.lower().lstrip(".") if output else ""
    name = given or _FORMAT_OF_SUFFIX.get(suffix, "csv")
    if name in ("sqlite", "voc", "xlsx", "dwca") and output is None:
        raise UsageError(f"--format {name} needs --output")
    if name == "dwca":
        if suffix not in ("zip", "dwca", ""):
            raise UsageError("--format dwca is a zip file; end --output in .zip")
    elif name != "voc" and suffix in _NOT_WRITTEN.split():
        raise UsageError(
            f"--output: .{suffix} cannot be written; use .csv, .xlsx, .json or .sqlite"
        )
    if (name == "xlsx" and suffix == "csv") or (suffix == "xlsx" and name != "xlsx"):
        raise UsageError(f"--format {name} does not fit a .{suffix} file; leave --format out")
    return name


@contextmanager
def _text_file(path: Path | None) -> Iterator[TextIO]:
    if path:
        with replacing(path) as part, part.open("w", encoding="utf-8", newline="") as file:
            yield file
    else:
        stdout = io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="")
        yield stdout
        stdout.detach().flush()


def history(
    context: typer.Context,
    since: Since = None,
    until: Until = None,
    chart: Annotated[Path | None, typer.Option(help="Save a chart: .png, .svg or .pdf.")] = None,
    location: FleetStore = None,
    trap: OneTrap = None,
) -> None:
    """Show the season's moths per night, and save a chart of them."""
    from itertools import groupby

    from trapd.analysis.season.periods import periods
    from trapd.storage.export import readings_between

    first, last = _days(since, until)
    if chart and chart.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError("--chart must end in .png, .svg or .pdf")
    location = chosen_store(context, location)
    with opened(context, location, trap) as store:
        shown = 0
        for name, group in groupby(readings_between(store, first, last, trap), lambda r: r.trap):
            readings = list(group)
            season = [r for r in readings if first or r.series == readings[-1].series]
            nights = list(periods(season))
            title = f"{name}: moths per night" + (" (simulated)" if season[0].simulated else "")
            print(plain(title))
            show(_season_table(nights))
            if chart and store:
                path = chart.with_stem(f"{chart.stem}-{name}") if location and not trap else chart
                _save_chart(store, season, nights, title, path)
                print(f"Chart: {path}")
            shown += 1
        if not shown:
            raise TrapError("there are no readings to show")


def _save_chart(
    store: "Database", season: list[Reading], nights: list["Period"], title: str, path: Path
) -> None:
    from trapd.analysis.season import chart, drawing

    drawn = chart.well_dated(nights)
    title += f", {drawn[0].last} to {drawn[-1].last}"
    if left_out := len(nights) - len(drawn):
        title += f" (without {left_out} dated by a wrong clock)"
    start, zone = season[0].start or season[0].end, ZoneInfo(season[0].timezone)
    alerts = [alert for alert in store.alerts_since(start) if alert.trap == season[0].trap]
    marks = chart.marks_of(alerts, store.lures_since(start), zone)
    drawing.save(chart.season_chart(drawn, marks, title), path)


def _season_table(nights: list["Period"]) -> Any:
    from trapd.analysis.season.chart import value_text

    species = list(dict.fromkeys(key for period in nights for key in period.counts or ()))
    most = max((period.rate(key) or 0 for period in nights for key in species), default=0) or 1

    def cell(period: "Period", key: str) -> str | None:
        count, text = period.count(key), value_text(period, key)
        bar = " ▁▂▃▄▅▆▇█"[min(8, math.ceil(8 * (period.rate(key) or 0) / most))]
        return None if count is None else f"{text or f'{count} in all'} {bar}"

    rows: list[list[Any]] = []
    previous: date | None = None
    for period in nights:
        if previous and (hole := (period.last - previous).days - period.nights) > 0:
            rows.append([previous + timedelta(hole), "gap", hole, *[None] * len(species)])
        cells = [cell(period, key) for key in species]
        rows.append([period.last, " ".join(sorted(period.flags)), period.nights, *cells])
        previous = period.last
    return table(("Date", "Flags", "Nights", *map(display_name, species)), rows, left=2)
