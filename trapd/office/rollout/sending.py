"""Sends a lesson or a model to traps, takes it back, and says how it stands on each."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import Field, ValidationError
from sqlalchemy import Connection, func, select

from trapd.mqtt.requests import Request
from trapd.mqtt.rollout import TakeLessonBack, TakeModelBack
from trapd.notices import Notice, from_fields
from trapd.office.requests.queue import add_request, cancel_request
from trapd.office.rollout.library import Rollout
from trapd.office.store.audit import record_change
from trapd.office.store.database import Fleet
from trapd.office.store.tables import requests, rollout_requests
from trapd.records import Record
from trapd.storage.inserts import upsert
from trapd.tasks.requests.model_trial import Trial

_SENT = {"lesson": "Sent a lesson", "model": "Sent a model"}
_TAKEN_BACK = {"lesson": "Took back a lesson", "model": "Took back a model"}
_TAKING_BACK = {"pending": "taking back", "applied": "taken back"}
_IS_LATEST = requests.c.id == rollout_requests.c.request_id


class _Figures(Record):
    percent: int | None = Field(None, ge=0, le=100)
    accuracy_before: float | None = Field(None, ge=0, le=1)
    accuracy: float | None = Field(None, ge=0, le=1)


class Progress(NamedTuple):
    """How the last request to one trap stands. `figures` is a sentence on its trial or teaching."""

    trap: str
    request_id: str
    state: str
    reason: str | None
    percent: int | None
    trial: Trial | None
    figures: str | None
    changed_at: datetime


def send(
    fleet: Fleet,
    rollout: Rollout,
    traps: Sequence[str],
    who: str,
    now: datetime,
    untried: bool = False,
) -> list[str]:
    """Returns the traps for which it is queued: those for which it is not pending already."""
    with fleet.writing() as connection:
        pending = {p.trap for p in progress(connection, rollout) if p.state == "pending"}
        chosen = [trap for trap in dict.fromkeys(traps) if trap not in pending]
        _queue(connection, rollout, chosen, rollout.request(untried), _SENT, who, now)
    return chosen


def take_back(
    fleet: Fleet, rollout: Rollout, traps: Sequence[str], who: str, now: datetime
) -> list[str]:
    """Returns those of the traps that it was sent to.

    One that is pending is cancelled, and taken back too, since its answer may be on the way.
    """
    kind = TakeLessonBack if rollout.kind == "lesson" else TakeModelBack
    with fleet.writing() as connection:
        wanted, gone = set(traps), _TAKING_BACK.values()
        sent = [
            p for p in progress(connection, rollout) if p.trap in wanted and p.state not in gone
        ]
        for one in sent:
            if one.state == "pending":
                cancel_request(connection, one.request_id, who, now)
        chosen, request = [one.trap for one in sent], kind(name=rollout.name, sha256=rollout.sha256)
        _queue(connection, rollout, chosen, request, _TAKEN_BACK, who, now)
    return chosen


def progress(connection: Connection, rollout: Rollout) -> list[Progress]:
    columns = requests.c[
        "trap", "id", "kind", "state", "reason", "result", "queued_at", "answered_at"
    ]
    query = select(*columns).where(_IS_LATEST, rollout_requests.c.sha256 == rollout.sha256)
    return [_progress_of(row) for row in connection.execute(query.order_by(requests.c.trap))]


def tallies(connection: Connection) -> dict[str, Counter[str]]:
    """For each lesson's or model's digest, how many traps are in each state."""
    keys = rollout_requests.c.sha256, requests.c.kind, requests.c.state
    found: dict[str, Counter[str]] = defaultdict(Counter)
    query = select(*keys, func.count()).where(_IS_LATEST).group_by(*keys).order_by(*keys)
    for sha256, kind, state, count in connection.execute(query):
        found[sha256][_state_of(kind, state)] += count
    return found


def _queue(
    connection: Connection,
    rollout: Rollout,
    traps: Sequence[str],
    request: Request,
    phrases: dict[str, str],
    who: str,
    now: datetime,
) -> None:
    if not traps:
        return
    ids = add_request(connection, traps, request, who, now)
    pairs = zip(traps, ids, strict=True)
    rows = [{"sha256": rollout.sha256, "trap": trap, "request_id": one} for trap, one in pairs]
    upsert(connection, rollout_requests, rows)
    trap, detail = (
        (traps[0], rollout.name) if len(traps) == 1 else (None, f"{rollout.name} (× {len(traps)})")
    )
    record_change(connection, who, phrases[rollout.kind], now, trap, detail)


def _state_of(kind: str, state: str) -> str:
    if kind in (TakeLessonBack.kind, TakeModelBack.kind):
        return _TAKING_BACK.get(state, "not taken back")
    return state


def _progress_of(row: Any) -> Progress:
    """A result is the trap's word. One that is not as it should be shows no figures."""
    try:
        said = _Figures.model_validate(row.result)
        trial = Trial.model_validate(row.result) if "photos" in row.result else None
    except ValidationError:
        said, trial = _Figures(), None
    figures = None
    if trial:
        old, new = (
            Notice("trial_mistakes", missed=m.missed, false=m.false, misnamed=m.misnamed)
            for m in (trial.old, trial.new)
        )
        figures = Notice("trial_figures", photos=trial.photos, moths=trial.moths, old=old, new=new)
    elif said.accuracy is not None and said.accuracy_before is not None:
        figures = Notice("lesson_figures", before=said.accuracy_before, after=said.accuracy)
    elif (row.kind, row.state) == ("model", "applied"):
        figures = Notice("trial_none")
    return Progress(
        row.trap,
        row.id,
        _state_of(row.kind, row.state),
        row.reason and from_fields(row.reason),
        said.percent if row.state == "pending" else None,
        trial,
        figures,
        row.answered_at or row.queued_at,
    )
