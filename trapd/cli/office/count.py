"""office count: a plain trap's photo, from a file."""

import hashlib
from datetime import date, datetime, time, timedelta, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trapd.cli.office.stores import opened
from trapd.cli.terminal import AsJson, Store, parse_day, print_json, warn, with_bounds
from trapd.config import TRAP_ID, WIDTHS_MM
from trapd.config.limits import PHOTO_BYTES
from trapd.errors import PhotoError, TrapError, UsageError
from trapd.notices import from_fields
from trapd.records import EARLIEST_DATE, Reading, utc_now
from trapd.species import species_list

if TYPE_CHECKING:
    from trapd.office.store.database import Fleet
    from trapd.office.visits.photos import PhotoCounter
    from trapd.office.visits.visit import Visit


def count(
    photo: Path,
    trap: Annotated[str, typer.Option(help="The plain trap's id. A new one is added.")],
    day: Annotated[str, typer.Option("--date", help="The day of the visit, such as 2027-06-30.")],
    width_mm: Annotated[
        float | None,
        typer.Option(
            min=WIDTHS_MM[0],
            max=WIDTHS_MM[1],
            help="The width of the whole photo. Default: from the size of the trap's liner.",
        ),
    ] = None,
    lures: Annotated[
        str | None, typer.Option(help="Species, with commas between them. Default: the trap's.")
    ] = None,
    store: Store = "fleet.sqlite",
    as_json: AsJson = False,
) -> None:
    """Count a plain trap's photo, as a visit at which the liner was changed."""
    from trapd.office.store.audit import system_user
    from trapd.office.store.tables import VISIT_ID
    from trapd.office.visits.photos import PhotoCounter
    from trapd.office.visits.visit import Visit

    if not TRAP_ID.fullmatch(trap):
        raise UsageError("--trap: an id has up to 64 letters, digits, - _ and .")
    try:
        listed = species_list(lures or "")
    except ValueError as error:
        raise UsageError(f"--lures: {error}") from None
    at = _noon_of(day)
    with photo.open("rb") as file:
        original = file.read(PHOTO_BYTES + 1)
    visit = Visit(
        id=VISIT_ID + hashlib.sha256(f"{trap} {at} ".encode() + original).hexdigest()[:24],
        trap=trap,
        at=at,
        timezone="UTC",
        who=system_user(),
        lures=listed,
        emptied=True,
        photo="new",
        width_mm=width_mm,
    )
    with opened(store, must_exist=False) as fleet:
        counter = PhotoCounter(fleet, store)
        try:
            _enter(fleet, counter, visit, original, photo)
            counter.work(utc_now(), trap)
        finally:
            counter.worker.stop()
        _show(_reading_of(fleet, visit), as_json)


def _noon_of(text: str) -> datetime:
    """As with an imported count, the day has no time."""
    day = parse_day(text, "--date")
    if day is None or not EARLIEST_DATE.date() <= day <= date.today() + timedelta(1):
        raise UsageError(f"--date: {text} has not come, or is too long ago")
    return datetime.combine(day, time(12), timezone.utc)


def _enter(
    fleet: "Fleet", counter: "PhotoCounter", visit: "Visit", original: bytes, file: Path
) -> None:
    """A photo that is refused stores nothing, and nor does the same one again."""
    from trapd.office.store.traps import find_trap
    from trapd.office.visits.entering import enter_visit, is_counted_that_day
    from trapd.office.visits.photos import checked
    from trapd.office.visits.plain_traps import PlainTrap, find_plain_trap, save_plain_trap

    now = utc_now()
    with fleet.engine.connect() as connection:
        known = find_plain_trap(connection, visit.trap, now)
        if known is None and find_trap(connection, visit.trap):
            raise UsageError(f"--trap: {visit.trap} has a camera, and counts its own photos")
        if is_counted_that_day(connection, visit):
            raise UsageError(
                f"--date: {visit.trap} has a count of {visit.day}; first remove it on its page"
            )
    plain = known or PlainTrap(trap=visit.trap, lures=visit.lures, added_at=now)
    if not (visit.width_mm or plain.liner_mm):
        raise UsageError("--width-mm: give the photo's width, since the liner's size is not known")
    liner_mm = None if visit.width_mm else plain.liner_mm
    visit = visit.but(lures=visit.lures or plain.lures, liner_mm=liner_mm)
    visit, pictures = checked(counter.worker, visit, original)
    if visit.problem:
        raise PhotoError(f"{file}: {from_fields(visit.problem)}")
    with fleet.writing() as connection:
        if known is None:
            save_plain_trap(connection, plain)
        enter_visit(connection, visit, pictures, now)


def _reading_of(fleet: "Fleet", visit: "Visit") -> Reading:
    from trapd.office.review.figures import stored_revisions
    from trapd.office.visits.visit import find_visit

    with fleet.engine.connect() as connection:
        stored = find_visit(connection, visit.id) or visit
        if stored.photo != "counted":
            raise TrapError(f"The photo is stored, and will be counted later. {stored.why_held_up}")
        if stored.is_held_up:
            warn(f"{stored.why_held_up} It is held back until you review it.")
        return stored_revisions(connection, visit.trap, visit.id)[-1]


def _show(reading: Reading, as_json: bool) -> None:
    if as_json:
        print_json(reading.model_dump(mode="json"))
        return
    nights = "unknown" if reading.nights is None else reading.nights
    print(f"{reading.trap}, {reading.end.date()}. Nights: {nights}")
    for key, moths in (reading.counts or {}).items():
        print(f"  {key}: {with_bounds(moths, (reading.bounds or {}).get(key))}")
