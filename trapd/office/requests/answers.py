"""Reads and stores what traps say about requests. None of it is trusted."""

import hashlib
from datetime import datetime
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json
from sqlalchemy import Connection, bindparam, select, update

from trapd.config import TRAP_ID
from trapd.config.documents import explain
from trapd.config.limits import ANSWER_BYTES, REQUEST_LIST_BYTES
from trapd.mqtt.payloads import topic
from trapd.mqtt.schemas import Answers, Reason
from trapd.notices import LANGUAGES, Notice, as_fields, in_language
from trapd.office.requests.queue import IS_PENDING
from trapd.office.requests.trap_settings import send_lost_settings
from trapd.office.store.tables import last_answers, requests
from trapd.storage.columns import row_of
from trapd.storage.inserts import upsert

_of_trap = update(requests).where(requests.c.trap == bindparam("sender"))
_ALL_PENDING = _of_trap.where(IS_PENDING)
_ONE_PENDING = _ALL_PENDING.where(requests.c.id == bindparam("answered"))
# A trap's first answer is final. It overrules a cancellation or an expiry that came too late.
_ONE_UNANSWERED = _of_trap.where(
    requests.c.id == bindparam("answered"),
    requests.c.answered_at.is_(None) | (requests.c.state == "cancelled"),
)


def read_answers(name: str, payload: bytes) -> Answers:
    """Raises ValueError, with the reason."""
    if len(payload) > REQUEST_LIST_BYTES:
        raise ValueError(f"over the limit of {REQUEST_LIST_BYTES} bytes")
    try:
        said = Answers.model_validate_json(payload)
    except ValidationError as error:
        raise ValueError(explain(error)[:300]) from None
    if name != topic(said.trap, "answers") or not TRAP_ID.fullmatch(said.trap):
        raise ValueError("its trap is not the topic's")
    return said


def are_stored(connection: Connection, said: Answers) -> bool:
    """Each connection brings every trap's retained answers again."""
    stored = select(last_answers.c.digest).where(last_answers.c.trap == said.trap)
    return bool(connection.scalar(stored) == _digest(said))


def store_answers(connection: Connection, said: Answers, now: datetime) -> None:
    """A trap can answer its own requests only."""
    had = connection.scalar(select(last_answers.c.from_office).filter_by(trap=said.trap))
    problem = _stored(said.problem)
    row = row_of(last_answers, said, problem=problem, digest=_digest(said), heard_at=now)
    upsert(connection, last_answers, [row])
    connection.execute(_ALL_PENDING, {"sender": said.trap, "reason": problem})
    for answer in said.answers:
        fields = {
            "sender": said.trap,
            "answered": answer.id,
            "reason": _stored(answer.reason),
            "result": answer.result if len(to_json(answer.result)) <= ANSWER_BYTES else {},
        }
        if answer.state == "pending":
            connection.execute(_ONE_PENDING, fields)
        else:
            final = {"state": answer.state, "answered_at": now}
            connection.execute(_ONE_UNANSWERED, fields | final)
    send_lost_settings(connection, said, had or {}, now)


def _digest(said: Answers) -> str:
    return hashlib.sha256(to_json(said)).hexdigest()[:16]


def _stored(reason: Reason | None) -> dict[str, Any] | None:
    """Its code is kept only if it can be worded in every language."""
    if reason is None:
        return None
    try:
        notice = Notice(reason.code or "", **reason.arguments)
        if all(len(in_language(notice, language)) <= ANSWER_BYTES for language in LANGUAGES):
            return as_fields(notice, "en")
    except (LookupError, TypeError, ValueError, OverflowError):
        pass
    return as_fields(reason.text[:300], "en")
