"""Holds back the withdrawals that follow an undone import.

An import is mostly taken back to be corrected, and its outbreaks are real. So people hear nothing
unless the corrected counts say otherwise, or none come.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, exists, select, update

from trapd.analysis.flights.withdrawals import withdrawn
from trapd.office.county.flight_alerts import COUNTS_GONE, FlightAlerts, is_own
from trapd.office.county.forecasts import failing_alone, places_of, season_of
from trapd.office.store.clock import county_zone
from trapd.office.store.database import Fleet
from trapd.office.store.tables import announced, noticed
from trapd.records import Alert
from trapd.storage.inserts import upsert
from trapd.storage.tables import alerts

TIME_TO_CORRECT = timedelta(hours=3)


def is_held(alert: Alert) -> bool:
    return is_own(alert) and alert.code == COUNTS_GONE


def note_announced(connection: Connection, found: Sequence[Alert], now: datetime) -> None:
    rows = [
        {"trap": alert.trap, "id": alert.id, "at": alert.at, "alert": alert.model_dump(mode="json")}
        | {"held_at": now if is_held(alert) else None}
        for alert in found
        if is_own(alert)
    ]
    upsert(connection, announced, rows)


def hold_removed(fleet: Fleet, now: datetime) -> None:
    """A trap goes with its last import, and so do its alerts."""
    is_stored = exists().where(alerts.c.trap == announced.c.trap, alerts.c.id == announced.c.id)
    query = select(*announced.c["trap", "id"]).where(announced.c.held_at.is_(None), ~is_stored)
    if removed := fleet.rows(query):
        with fleet.writing() as connection:
            for trap, name in removed:
                held = update(announced).filter_by(trap=trap, id=name)
                connection.execute(held.values(held_at=now))
                connection.execute(delete(noticed).filter_by(trap=trap, subject=name))


def due_withdrawals(fleet: Fleet, now: datetime) -> Iterator[Alert]:
    """Each is forgotten once the caller has dealt with it, and asks for the next."""
    for row in fleet.rows(select(announced).where(announced.c.held_at.is_not(None))):
        key = {"trap": row.trap, "id": row.id}
        stored = next(iter(fleet.records(Alert, select(alerts).filter_by(**key))), None)
        if stored and stored.state == "raised":
            continue
        if abs(now - row.held_at) < TIME_TO_CORRECT and (stored is None or is_held(stored)):
            continue
        if withdrawal := stored or _judged_again(fleet, Alert.model_validate(row.alert), now):
            yield withdrawal
        with fleet.writing() as connection:
            connection.execute(delete(announced).filter_by(**key))


def _judged_again(fleet: Fleet, alert: Alert, now: datetime) -> Alert | None:
    """None if the trap was imported again, and its counts bear out the alert that it lost."""
    day = now.astimezone(county_zone(fleet)).date()
    season, reason = season_of(fleet, alert.trap, day), None
    if not season.failed:
        with failing_alone(alert.trap):
            reason = FlightAlerts(fleet, day).why_withdrawn(alert, season, places_of(fleet))
    return withdrawn(alert, reason, "en") if reason else None
