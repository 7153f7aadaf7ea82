"""A pest alert is open until it is acknowledged, withdrawn, or 30 days old."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, func, select

from trapd.analysis.flights.rules import KINDS
from trapd.office.receiving.parts import Part
from trapd.office.store.tables import acknowledgements, sites, traps
from trapd.office.store.traps import TRAPS
from trapd.records import Alert
from trapd.storage.columns import fields_of
from trapd.storage.history import Database
from trapd.storage.inserts import upsert
from trapd.storage.tables import alerts

OPEN_FOR = timedelta(days=30)
_seen = acknowledgements
_WITH_SEEN = alerts.outerjoin(_seen, (_seen.c.trap == alerts.c.trap) & (_seen.c.id == alerts.c.id))
_ALL = select(alerts, _seen.c.who).select_from(_WITH_SEEN)
_PEST = _ALL.where(alerts.c.kind.in_(KINDS))
# Adding "" keeps SQLite from the index of kinds, through which it would sort every alert.
_EVER = _ALL.where((alerts.c.kind + "").in_(KINDS))


class PestAlert(NamedTuple):
    alert: Alert
    acknowledged_by: str | None


def pest_alerts(
    store: Database,
    open_at: datetime | None = None,
    trap: str | None = None,
    most: int | None = None,
    skip: int = 0,
    area: str | None = None,
) -> list[PestAlert]:
    """Newest first. With `open_at`, only those that are open then."""
    query = _in_area(_open(open_at) if open_at else _EVER, area)
    query = query.where(alerts.c.trap == trap) if trap else query
    newest = alerts.c.at.desc(), alerts.c.trap, alerts.c.id
    keys = query.with_only_columns(alerts.c.trap, alerts.c.id).order_by(*newest)
    page = keys.limit(most).offset(skip).subquery()
    query = _ALL.join(page, (page.c.trap == alerts.c.trap) & (page.c.id == alerts.c.id))
    return [
        PestAlert(Alert.model_validate(fields_of(alerts, row[:-1])), row[-1])
        for row in store.rows(query.order_by(*newest))
    ]


def count_open(store: Database, now: datetime, area: str | None = None) -> int:
    return store.rows(_in_area(_open(now), area).with_only_columns(func.count()))[0][0]


def acknowledge(
    connection: Connection, wanted: Iterable[tuple[str, str]], who: str, now: datetime
) -> list[Alert]:
    """`wanted` has each alert's trap and id. Returns those that nobody had acknowledged before."""
    unseen = _PEST.with_only_columns(alerts).where(_seen.c.who.is_(None))
    found = [
        Alert.model_validate(fields_of(alerts, row))
        for trap, alert_id in dict.fromkeys(wanted)
        for row in connection.execute(unseen.where(alerts.c.trap == trap, alerts.c.id == alert_id))
    ]
    upsert(connection, _seen, [{"trap": a.trap, "id": a.id, "who": who, "at": now} for a in found])
    return found


class OpenAlertsPart(Part):
    """Keeps the kind and species of each trap's open alerts, newest first, for `watch`'s table."""

    def __init__(self, store: Database) -> None:
        self.store = store
        self.of_trap: dict[str, list[tuple[str, str]]] = {}

    def tick(self, now: datetime) -> None:
        query = _open(now).with_only_columns(*alerts.c["trap", "kind", "species"])
        found: dict[str, list[tuple[str, str]]] = {}
        for trap, kind, species in self.store.rows(query.order_by(alerts.c.at.desc())):
            found.setdefault(trap, []).append((kind, species or ""))
        self.of_trap = found


def _in_area(query: Select[Any], area: str | None) -> Select[Any]:
    own = TRAPS.with_only_columns(traps.c.trap).where(sites.c.area == area)
    return query.where(alerts.c.trap.in_(own)) if area else query


def _open(now: datetime) -> Select[Any]:
    return _PEST.where(
        alerts.c.state == "raised", alerts.c.at > now - OPEN_FOR, _seen.c.who.is_(None)
    )
