"""What every page of the dashboard can ask for."""

from datetime import date, datetime, tzinfo

from flask import abort, current_app, g, request, session
from sqlalchemy import Connection

from trapd.office.county.trap_states import named_traps
from trapd.office.settings import Settings
from trapd.office.store.audit import record_change
from trapd.office.store.clock import county_zone
from trapd.office.store.database import Fleet
from trapd.office.store.sites import area_names
from trapd.office.store.traps import KnownTrap, find_trap


def fleet() -> Fleet:
    return current_app.extensions["fleet"]


def settings() -> Settings:
    return current_app.extensions["settings"]


def now() -> datetime:
    return current_app.extensions["clock"]()


def zone() -> tzinfo:
    if "zone" not in g:
        g.zone = county_zone(fleet())
    return g.zone


def today() -> date:
    return now().astimezone(zone()).date()


def known_traps() -> dict[str, KnownTrap]:
    return named_traps(fleet())


def areas() -> list[str]:
    if "areas" not in g:
        with fleet().engine.connect() as connection:
            g.areas = area_names(connection)
    return g.areas


def chosen_area() -> str | None:
    """`?area=` chooses it for every page that shows the choice, until another is chosen."""
    asked = request.args.get("area")
    if asked == "" or asked in areas():
        session["area"] = asked
    return session["area"] if session.get("area") in areas() else None


def shown_traps() -> dict[str, KnownTrap]:
    """Those of the chosen area."""
    area = chosen_area()
    return {key: trap for key, trap in known_traps().items() if area in (None, trap.area)}


def asked_day() -> date | None:
    day = request.args.get("day", type=date.fromisoformat)
    return min(max(day, date(1902, 1, 1)), today()) if day else None


def stored_trap(trap: str) -> KnownTrap:
    """With its name as it is stored, which is what a form edits."""
    with fleet().engine.connect() as connection:
        return find_trap(connection, trap) or abort(404)


def user_name() -> str:
    return g.user_name


def may_write() -> bool:
    """Every POST is refused without it. Templates ask too, to leave out their forms."""
    return g.get("may_write", False)


def changed(connection: Connection, what: str, trap: str | None = None, detail: str = "") -> None:
    """Record that the signed-in user has just made a change. See `record_change`."""
    record_change(connection, user_name(), what, now(), trap, detail)
