"""What every page of the dashboard can ask for."""

from datetime import date, datetime, tzinfo

from flask import abort, current_app, g
from sqlalchemy import Connection

from trapd.office.county.trap_states import named_traps
from trapd.office.settings import Settings
from trapd.office.store.audit import record_change
from trapd.office.store.clock import county_zone
from trapd.office.store.database import Fleet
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
