"""The fleet's one queue of readings to review: the most doubtful and consequential first."""

import math
from collections import Counter
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, exists, func, select, tuple_, update

from trapd.analysis.catch.finds import Finds
from trapd.analysis.catch.tally import hidden_new
from trapd.office.review.moth_lists import MothList
from trapd.office.review.pictures import pictures_of
from trapd.office.store.tables import moth_lists
from trapd.species import UNIDENTIFIED
from trapd.storage.tables import readings

MOST_COUNTED = 1000
_WEIGHTS = {"near_threshold": 16, "uncertain": 4}
_HALF_LIFE_SECONDS = 14 * 86_400
_CONFLICTS_FIRST = 1e6
_NEAR = 0.25
_ORDER = moth_lists.c["priority", "trap", "reading_id"]
_HAS_READING = exists().where(
    readings.c.id == moth_lists.c.reading_id, readings.c.trap == moth_lists.c.trap
)


class Waiting(NamedTuple):
    priority: float
    trap: str
    reading_id: str
    taken_at: datetime
    reasons: list[str]
    unchecked: int


_QUEUE = select(*moth_lists.c[Waiting._fields])
_QUEUE = _QUEUE.where(moth_lists.c.priority.is_not(None), _HAS_READING)


def waiting(
    connection: Connection, limit: int, trap: str | None = None, after: Any = None
) -> list[Waiting]:
    """`after` is an entry's first three fields."""
    query = _QUEUE.where(moth_lists.c.trap == trap) if trap else _QUEUE
    query = query.where(tuple_(*_ORDER) < tuple_(*after)) if after else query
    query = query.order_by(*(column.desc() for column in _ORDER)).limit(limit)
    return [Waiting._make(row) for row in connection.execute(query)]


def entry_of(connection: Connection, trap: str, reading_id: str) -> Waiting | None:
    row = connection.execute(_QUEUE.filter_by(trap=trap, reading_id=reading_id)).first()
    return Waiting._make(row) if row else None


def length(connection: Connection, trap: str | None = None) -> int:
    """At most MOST_COUNTED."""
    query = _QUEUE.where(moth_lists.c.trap == trap) if trap else _QUEUE
    query = query.with_only_columns(moth_lists.c.priority).order_by(moth_lists.c.priority.desc())
    first = query.limit(MOST_COUNTED).subquery()
    return connection.scalar(select(func.count()).select_from(first)) or 0


def take_out(connection: Connection, trap: str, reading_id: str) -> None:
    change = update(moth_lists).filter_by(trap=trap, reading_id=reading_id)
    connection.execute(change.values(priority=None))


def place_in_queue(connection: Connection, listed: MothList, now: datetime) -> None:
    """A reading's weight halves every two weeks.

    Its priority is the weight's logarithm plus the time, so the order holds with no row rewritten.
    """
    unchecked = [moth for moth in listed.moths if moth.new and not moth.reviewed]
    doubt = sum(1 if not m.sure else 1.02 - min(max(m.certainty, 0), 1) for m in unchecked)
    doubt += len(listed.doubts) / 2
    reasons = _reasons(listed)
    priority = None
    if listed.conflicts:
        priority = _CONFLICTS_FIRST + listed.taken_at.timestamp() / _HALF_LIFE_SECONDS
    elif doubt and pictures_of(connection, listed.trap, listed.reading_id):
        weight = math.sqrt(1 + doubt) * math.prod(_WEIGHTS.get(reason, 1) for reason in reasons)
        priority = math.log2(weight) + listed.taken_at.timestamp() / _HALF_LIFE_SECONDS
    reviewed_at = None
    if any(moth.reviewed for moth in listed.moths):
        stored = func.coalesce(moth_lists.c.reviewed_at, now)
        reviewed_at = listed.sent[-1].at if listed.sent else stored
    change = update(moth_lists).filter_by(trap=listed.trap, reading_id=listed.reading_id)
    unchecked_count = len(unchecked) + len(listed.doubts)
    connection.execute(
        change.values(
            priority=priority, reasons=reasons, unchecked=unchecked_count, reviewed_at=reviewed_at
        )
    )


def _reasons(listed: MothList) -> list[str]:
    new = [moth for moth in listed.moths if moth.new]
    hidden = hidden_new(listed.findings.count, listed.findings.start, listed.moths)
    finds = Finds(new, listed.doubts, hidden)
    holds = {
        "two_names": bool(listed.conflicts),
        "near_threshold": _is_near_threshold(listed, finds),
        "uncertain": finds.uncertain,
    }
    return [reason for reason, is_so in holds.items() if is_so]


def _is_near_threshold(listed: MothList, finds: Finds) -> bool:
    """Whether a review could well move a species across its threshold, either way."""
    thresholds, nights = listed.findings.thresholds, listed.findings.nights
    unnamed = Counter(m.species for m in finds.moths if not m.reviewed)[UNIDENTIFIED]
    return bool(nights) and any(
        lower * (1 - _NEAR) <= thresholds[key] * (nights or 0) <= (upper + unnamed) * (1 + _NEAR)
        for key, (lower, upper) in finds.bounds(thresholds).items()
    )
