"""Sends a recipient's waiting lines as one message, and tries again later if that fails."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, select, update

from trapd.backoff import backoff_seconds
from trapd.errors import TrapError
from trapd.notices import Notice, as_fields, from_fields, in_language
from trapd.office.reports.notifications.recipients import Recipient
from trapd.office.reports.notifications.services import Service
from trapd.office.reports.notifications.wording import title_of
from trapd.office.store.database import Fleet
from trapd.office.store.tables import notifications

log = logging.getLogger(__name__)
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 30, 1800
_MOST_LINES = 200
_WAITS = notifications.c.sent_at.is_(None)


class Backlog(NamedTuple):
    """The lines that wait for one recipient, and how the last try at the oldest went."""

    lines: int
    tries: int
    tried_at: datetime | None
    problem: str | None

    def is_due(self, now: datetime) -> bool:
        wait = backoff_seconds(self.tries, _FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS)
        return not (self.tried_at and timedelta(0) <= now - self.tried_at < timedelta(seconds=wait))


def backlogs(fleet: Fleet) -> dict[str, Backlog]:
    groups = select(func.min(notifications.c.number).label("oldest"), func.count().label("lines"))
    waiting = groups.where(_WAITS).group_by(notifications.c.recipient).subquery()
    query = select(notifications, waiting.c.lines).where(notifications.c.number == waiting.c.oldest)
    return {
        row.recipient: Backlog(
            row.lines, row.tries, row.tried_at, row.problem and from_fields(row.problem)
        )
        for row in fleet.rows(query)
    }


def send_waiting(fleet: Fleet, recipient: Recipient, now: datetime) -> None:
    """As many lines as the service takes in one message. The rest go with the next."""
    query = select(notifications).filter_by(recipient=recipient.name).where(_WAITS)
    lines = fleet.rows(query.order_by(notifications.c.number).limit(_MOST_LINES))
    if not lines:
        return
    outcome: dict[str, Any] = {"sent_at": now, "problem": None}
    try:
        service = Service(recipient.url)
        lines = _that_fit(lines, service, recipient.language)
        service.send(*_message(lines, recipient.language))
    except TrapError as error:
        outcome = {"problem": as_fields(str(error), "en")}
        if not lines[0].tries:
            log.warning("office: the message to %s waits: %s", recipient.name, error)
    chosen = update(notifications).where(notifications.c.number.in_([n.number for n in lines]))
    with fleet.writing() as connection:
        connection.execute(chosen.values(tries=notifications.c.tries + 1, tried_at=now, **outcome))


def drop_waiting(connection: Connection, name: str) -> None:
    connection.execute(delete(notifications).filter_by(recipient=name).where(_WAITS))


def send_test(recipient: Recipient) -> None:
    title, text = (
        in_language(Notice(code), recipient.language)
        for code in ("message_test_title", "message_test")
    )
    Service(recipient.url).send(title, text)


def _message(lines: Sequence[Any], language: str) -> tuple[str, str]:
    """Its title and its text."""
    return title_of({line.trap for line in lines}, language), "\n\n".join(n.text for n in lines)


def _that_fit(lines: Sequence[Any], service: Service, language: str) -> Sequence[Any]:
    """At least one."""
    for count in range(1, len(lines)):
        if not service.takes(*_message(lines[: count + 1], language)):
            return lines[:count]
    return lines
