"""Which lessons and models the office wants on each trap: its last request that still stands."""

import functools
from collections import defaultdict
from typing import Any, NamedTuple

from sqlalchemy import Connection, Text, select, type_coerce

from trapd.mqtt.rollout import SendLesson, SendModel, TakeLessonBack, TakeModelBack
from trapd.office.store.tables import requests

BODY_TEXT = type_coerce(requests.c.body, Text)
_KINDS: dict[str, type[SendLesson | SendModel | TakeLessonBack | TakeModelBack]] = {
    model.kind: model for model in (SendLesson, SendModel, TakeLessonBack, TakeModelBack)
}
STILL_STANDS = requests.c.kind.in_(_KINDS) & (requests.c.state != "cancelled")
_TAKING_BACK = {"pending": "taking back", "applied": "taken back", "refused": "not taken back"}


class Wish(NamedTuple):
    """A model's `state` is "replaced" once the trap has taken a later one."""

    request_id: str
    state: str


def wishes(connection: Connection, trap: str | None = None) -> dict[str, dict[str, Wish]]:
    """By each lesson's or model's digest, the last asked for first, then by trap."""
    query = select(*requests.c["trap", "id", "kind", "state"], BODY_TEXT)
    query = query.where(STILL_STANDS).order_by(requests.c.number.desc())
    found: dict[str, dict[str, Wish]] = defaultdict(dict)
    with_a_model = set()
    rows: Any = connection.execute(query.where(requests.c.trap == trap) if trap else query)
    for of_trap, request_id, kind, state, body in rows:
        sha256 = _digest_in(kind, body)
        if of_trap in found[sha256]:
            continue
        if kind in (TakeLessonBack.kind, TakeModelBack.kind):
            state = _TAKING_BACK[state]
        elif (kind, state) == (SendModel.kind, "applied"):
            state = "replaced" if of_trap in with_a_model else state
            with_a_model.add(of_trap)
        found[sha256][of_trap] = Wish(request_id, state)
    return found


@functools.lru_cache
def _digest_in(kind: str, body: str) -> str:
    return _KINDS[kind].model_validate_json(body).sha256
