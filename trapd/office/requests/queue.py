"""The office's queue of requests. Any process may add to it, and `office serve` sends it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, and_, func, insert, select, update

from trapd.config import TRAP_ID
from trapd.errors import TrapError, UsageError
from trapd.mqtt.requests import Request
from trapd.notices import Notice, as_fields, from_fields
from trapd.office.store.audit import record_change
from trapd.office.store.tables import requests
from trapd.records import new_id

STATES = ("pending", "applied", "refused", "cancelled")
IS_PENDING = requests.c.state == "pending"
_SAME_REQUEST = ("queued_at", "kind", "body")


class QueuedRequest(NamedTuple):
    """`reason` and `result` may be a trap's words, and are not trusted."""

    number: int
    id: str
    trap: str
    kind: str
    body: dict[str, Any]
    summary: str
    state: str
    reason: str | None
    result: dict[str, Any]
    queued_at: datetime
    queued_by: str
    expires_at: datetime
    answered_at: datetime | None


def add_request(
    connection: Connection, traps: Sequence[str], request: Request, who: str, now: datetime
) -> list[str]:
    """Returns the request's id for each trap."""
    body = request.model_dump(mode="json")
    if len(to_json(body)) > request.most_bytes:
        raise UsageError(Notice("request_too_large", most=request.most_bytes))
    for trap in traps:
        if not TRAP_ID.fullmatch(trap):
            raise UsageError(Notice("not_a_trap_id", trap=trap[:70]))
    shared = {
        "kind": request.kind,
        "body": body,
        "summary": as_fields(request.describe(), "en"),
        "state": "pending",
        "reason": None,
        "result": {},
        "queued_at": now,
        "queued_by": who,
        "expires_at": now + timedelta(days=request.life_days),
    }
    ids = [new_id() for _ in traps]
    rows = [shared | {"id": one, "trap": trap} for one, trap in zip(ids, traps, strict=True)]
    if rows:
        connection.execute(insert(requests), rows)
    return ids


def cancel_request(connection: Connection, request_id: str, who: str, now: datetime) -> bool:
    """False if it is not pending. Should the trap have it already, the trap's answer stands."""
    return bool(_cancel(connection, requests.c.id == request_id, who, now))


def cancel_with_record(
    connection: Connection, number: int, who: str, now: datetime, everywhere: bool = False
) -> int:
    """Returns how many. With `everywhere`, also for the traps that got it at the same time."""
    if not (found := find_requests(connection, number=number)):
        raise UsageError(Notice("request_not_found", number=number))
    request, which = found[0], requests.c.number == number
    if everywhere:
        which = and_(*(requests.c[name] == getattr(request, name) for name in _SAME_REQUEST))
    if not (count := _cancel(connection, which, who, now)):
        raise TrapError(Notice("request_not_pending", number=number))
    trap, several = (None, f" (× {count})") if everywhere else (request.trap, "")
    record_change(connection, who, "Cancelled a request", now, trap, f"#{number}{several}")
    return count


def expire_requests(connection: Connection, now: datetime) -> None:
    """`answered_at` stays empty, so that an answer which is on its way still counts."""
    reason = as_fields(Notice("request_expired"), "en")
    change = update(requests).values(state="refused", reason=reason)
    connection.execute(change.where(IS_PENDING, requests.c.expires_at <= now))


def find_requests(
    connection: Connection,
    *,
    trap: str | None = None,
    kind: str | None = None,
    state: str | None = None,
    ids: Sequence[str] | None = None,
    number: int | None = None,
    limit: int | None = None,
    skip: int | None = None,
) -> list[QueuedRequest]:
    """Newest first."""
    query = select(*requests.c[QueuedRequest._fields]).order_by(requests.c.number.desc())
    for name, wanted in {"trap": trap, "kind": kind, "state": state, "number": number}.items():
        if wanted is not None:
            query = query.where(requests.c[name] == wanted)
    if ids is not None:
        query = query.where(requests.c.id.in_(ids))
    return [
        QueuedRequest(*row)._replace(
            summary=from_fields(row.summary), reason=row.reason and from_fields(row.reason)
        )
        for row in connection.execute(query.limit(limit).offset(skip))
    ]


def count_pending(connection: Connection, trap: str | None = None) -> int:
    query = select(func.count()).where(IS_PENDING)
    return connection.scalar(query.where(requests.c.trap == trap) if trap else query) or 0


def pending_together(connection: Connection, found: Sequence[QueuedRequest]) -> dict[int, int]:
    """By each one's number: for how many traps that were sent it together it is still pending."""
    same, times = requests.c[_SAME_REQUEST], {one.queued_at for one in found}
    query = select(*same, func.count()).where(IS_PENDING, requests.c.queued_at.in_(times))
    counts = {to_json(row[:-1]): row[-1] for row in connection.execute(query.group_by(*same))}
    return {
        one.number: counts.get(to_json([getattr(one, name) for name in _SAME_REQUEST]), 0)
        for one in found
    }


def _cancel(connection: Connection, which: ColumnElement[bool], who: str, now: datetime) -> int:
    reason = as_fields(Notice("request_cancelled", who=who), "en")
    change = update(requests).values(state="cancelled", reason=reason, answered_at=now)
    return connection.execute(change.where(which, IS_PENDING)).rowcount
