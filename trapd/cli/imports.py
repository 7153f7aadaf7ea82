"""import: bring hand counts into an office's store."""

import gc
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trapd.cli.forecast import OrderOfDates
from trapd.cli.queueing import opened, reading
from trapd.cli.terminal import AsJson, pairs_of, plain, print_json, show, table, warn
from trapd.errors import UsageError
from trapd.species import display_name

if TYPE_CHECKING:
    from trapd.office.database import Fleet
    from trapd.office.imports.store import Report


def import_counts(
    store: Annotated[str, typer.Option(help="The office's SQLite file or PostgreSQL URL.")],
    file: Annotated[Path | None, typer.Argument(help="A CSV or XLSX file of counts.")] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=HEADER", help="Such as trap=Village.")
    ] = None,
    species: Annotated[
        list[str] | None, typer.Option(metavar="HEADER=KEY", help="Such as ECB-E=corn_borer.")
    ] = None,
    date_order: OrderOfDates = None,
    rates: Annotated[
        bool | None, typer.Option("--rates/--totals", help="Whether counts are moths per night.")
    ] = None,
    trap: Annotated[str | None, typer.Option(help="The trap of a file that names none.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the result.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List the imports.")] = False,
    undo: Annotated[int | None, typer.Option(min=1, help="Take this import back.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add hand counts to an office's store, or take an import back."""
    from trapd.office.audit import system_user
    from trapd.office.imports.columns import Choices
    from trapd.office.imports.store import add_import, preview, take_back
    from trapd.office.sheets import read_file

    if [bool(file), listing, bool(undo)].count(True) != 1 or (dry_run and not file):
        raise UsageError("import: give one of a file, --list and --undo NUMBER")
    now = datetime.now(timezone.utc)
    if file is None:
        with (opened if undo else reading)(store) as fleet:
            if undo:
                gone = take_back(fleet, undo, system_user(), now)
                print(f"Import {undo} is taken back: {gone} readings are removed.")
            else:
                _list(fleet, as_json)
        return
    choices = Choices(
        [(role.lower(), header) for role, header in pairs_of(column, "--column takes ROLE=HEADER")],
        pairs_of(species, "--species takes HEADER=KEY"),
        date_order.value if date_order else None,
        rates,
        trap,
    )
    gc.disable()  # searching millions of cells for cycles would take a third of the time
    sheets = read_file(file, choices.knows)
    with (reading if dry_run else opened)(store, must_exist=False) as fleet:
        if dry_run:
            report = preview(fleet, sheets, choices, now)
        else:
            report = add_import(fleet, plain(file.name), sheets, choices, system_user(), now)
    if as_json:
        print_json(_as_json(report))
    else:
        _print(report, dry_run)
    if report.plan.problems and not (report.plan.catches or report.plan.present):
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
    repeated = sum(problem.repeated for problem in plan.problems)
    left_out = {
        "in the store already": plan.present,
        "with no data": plan.empty,
        "repeated": repeated,
        "bad": len(plan.problems) - repeated,
    }
    if any(left_out.values()):
        print(f"Rows left out: {', '.join(f'{n} {why}' for why, n in left_out.items() if n)}.")
    for note in report.notes:
        print(plain(note))
    if report.number:
        print(f"This is import {report.number}. `import --undo {report.number}` takes it back.")


def _as_json(report: "Report") -> dict[str, Any]:
    plan = report.plan
    return {
        "import": report.number,
        "readings": len(plan.catches),
        "traps": list(report.traps),
        "moths": report.moths,
        "present": plan.present,
        "empty": plan.empty,
        "problems": [
            {"sheet": line.sheet or None, "line": line.number, "text": text, "repeated": repeated}
            for line, text, repeated in plan.problems
        ],
        "notes": report.notes,
    }


def _list(fleet: "Fleet", as_json: bool) -> None:
    from trapd.office.imports.store import list_imports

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
