"""import: bring hand counts into an office's store."""

import gc
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from trapd.cli.office.sheet_options import Columns, OrderOfDates, Year, meaning_of
from trapd.cli.office.stores import opened, reading
from trapd.cli.results.forecast import Language
from trapd.cli.terminal import AsJson, pairs_of, plain, print_json, show, table, warn
from trapd.errors import UsageError
from trapd.records import utc_now
from trapd.species import display_name

if TYPE_CHECKING:
    from trapd.office.sheets.preview import Report
    from trapd.office.store.database import Fleet


def import_counts(
    store: Annotated[
        str | None,
        typer.Option(envvar="TRAPD_STORE", help="The office's SQLite file or PostgreSQL URL."),
    ] = None,
    file: Annotated[Path | None, typer.Argument(help="A CSV or XLSX file of counts.")] = None,
    column: Columns = None,
    species: Annotated[
        list[str] | None, typer.Option(metavar="HEADER=KEY", help="Such as ECB-E=corn_borer.")
    ] = None,
    date_order: OrderOfDates = None,
    year: Year = None,
    rates: Annotated[
        bool | None, typer.Option("--rates/--totals", help="Whether counts are moths per night.")
    ] = None,
    cumulative: Annotated[
        bool, typer.Option("--cumulative", help="Counts are running totals of the season.")
    ] = False,
    blanks: Annotated[
        Literal["unchecked", "emptied"] | None,
        typer.Option(help="Whether a trap with an empty cell was emptied."),
    ] = None,
    repeats: Annotated[
        Literal["add", "first", "last"] | None,
        typer.Option(help="For rows with the same trap, date and species."),
    ] = None,
    trap: Annotated[str | None, typer.Option(help="The trap of a file that names none.")] = None,
    site: Annotated[str | None, typer.Option(help="The site of a file that names none.")] = None,
    same_trap: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=ID", help="The stored trap of a name. NAME= makes a new one."),
    ] = None,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="LINE", help="Let a listed line in. `all` is every doubtful one."),
    ] = None,
    correct: Annotated[
        bool, typer.Option("--correct", help="Make every correction that is offered.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the result.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List the imports.")] = False,
    undo: Annotated[int | None, typer.Option(min=1, help="Take this import back.")] = None,
    template: Annotated[Path | None, typer.Option(help="Write an empty sheet to fill in.")] = None,
    language: Annotated[Language | None, typer.Option(help="Of the template.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add hand counts to an office's store, or take an import back."""
    from trapd.office.sheets import columns
    from trapd.office.sheets.catches import Accepted
    from trapd.office.sheets.files import bytes_of
    from trapd.office.sheets.imports import add_import, take_back
    from trapd.office.sheets.preview import CountFile, preview
    from trapd.office.store.audit import system_user

    jobs = [bool(file), listing, bool(undo), bool(template)]
    if jobs.count(True) != 1 or (dry_run and not file):
        raise UsageError("import: give one of a file, --list, --undo NUMBER and --template FILE")
    if template:
        with template.open("xb") as new:
            new.write(columns.template(language.value if language else "en"))
        return
    if not store:
        raise UsageError("import: give the office's store with --store")
    if file is None:
        with (opened if undo else reading)(store) as fleet:
            if undo:
                gone = take_back(fleet, undo, system_user(), utc_now())
                print(f"Import {undo} is taken back: {gone} readings are removed.")
            else:
                _list(fleet, as_json)
        return
    if cumulative and rates is not None:
        raise UsageError("import: give one of --totals, --rates and --cumulative")
    given = meaning_of(
        column,
        species=dict(pairs_of(species, "--species takes HEADER=KEY")),
        same_traps=dict(pairs_of(same_trap, "--same-trap takes NAME=ID")),
        counts="cumulative" if cumulative else {True: "rates", False: "totals", None: None}[rates],
        date_order=date_order,
        year=year,
        blanks=blanks,
        repeats=repeats,
        trap=trap,
        site=site,
    )
    lines = {line.strip() for text in accept or () for line in (text, *text.split(","))}
    accepted = Accepted(lines, doubts="all" in lines, corrections=correct)
    gc.disable()  # searching millions of cells for cycles would take a third of the time
    name, data = plain(file.name), bytes_of(file)
    with (reading if dry_run else opened)(store, must_exist=False) as fleet:
        if dry_run:
            with fleet.engine.connect() as connection:
                read = CountFile(connection, name, data, given)
                report = preview(connection, read, accepted, utc_now())
        else:
            report = add_import(fleet, name, data, system_user(), utc_now(), given, accepted)
    if as_json:
        print_json(_as_json(report))
    else:
        _print(report, dry_run)
    if report.plan.problems and not (report.changes_the_store or report.plan.present):
        raise UsageError(f"{file.name}: none of its rows can be used")


def _print(report: "Report", dry_run: bool) -> None:
    plan = report.plan
    for problem in plan.problems:
        warn(f"line {problem.line.text}: {problem.text}")
    if plan.catches:
        first, last = report.days
        verb = "Would add" if dry_run else "Added"
        print(
            f"{verb} {len(plan.catches)} readings of {len(report.traps)} traps, {first} to {last}."
        )
        moths = ", ".join(f"{display_name(key)} {count}" for key, count in report.moths.items())
        print(plain(f"Moths: {moths}."))
    else:
        print("Nothing is added.")
    if plan.catches and dry_run:
        _show_first_readings(report)
    if plan.corrected or report.moved:
        verb = "Would correct" if dry_run else "Corrected"
        print(f"{verb} {len(plan.corrected)} readings and {len(report.moved)} places.")
    kinds = Counter(problem.kind for problem in plan.problems)
    left_out = {
        "in the store already": plan.present,
        "with no data": plan.empty,
        "repeated": kinds["repeat"],
        "changed": kinds["correction"],
        "in doubt": kinds["doubt"] + kinds["question"],
        "bad": kinds["bad"],
    }
    if any(left_out.values()):
        print(f"Left out: {', '.join(f'{n} {why}' for why, n in left_out.items() if n)}.")
    for note in report.notes:
        print(plain(note))
    if report.number:
        print(f"This is import {report.number}. `import --undo {report.number}` takes it back.")


def _show_first_readings(report: "Report") -> None:
    keys, traps = list(report.moths), report.traps
    rows = [
        (traps[catch.trap].title, catch.date, catch.nights, *map(catch.counts.get, keys))
        for catch in report.plan.catches[:8]
    ]
    show(table(["Trap", "Date", "Nights", *map(display_name, keys)], rows, left=2))


def _as_json(report: "Report") -> dict[str, Any]:
    plan = report.plan
    return {
        "import": report.number,
        "readings": len(plan.catches),
        "corrected": len(plan.corrected),
        "traps": list(report.traps),
        "moths": report.moths,
        "present": plan.present,
        "empty": plan.empty,
        "problems": [
            {"sheet": line.sheet or None, "line": line.number, "text": text, "kind": kind}
            | {"repeated": kind in ("repeat", "correction")}
            for line, text, kind in plan.problems
        ],
        "notes": report.notes,
    }


def _list(fleet: "Fleet", as_json: bool) -> None:
    from trapd.office.sheets.imports import list_imports

    names = ("import", "file", "who", "at", "first", "last", "state", "readings")
    rows = [
        (
            *(row.number, row.file, row.who, row.at.isoformat(timespec="seconds")),
            *(str(row.first), str(row.last), "taken back" if row.taken_back_at else "stored"),
            row.readings,
        )
        for row in list_imports(fleet)
    ]
    if as_json:
        for row in rows:
            print_json(dict(zip(names, row, strict=True)))
    else:
        show(table([name.title() for name in names], rows, left=7))
