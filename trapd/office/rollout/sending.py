"""Sends a lesson or a model to traps, takes it back, and says how it stands on each."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import Field, ValidationError
from sqlalchemy import Connection, select

from trapd.mqtt.requests import Request
from trapd.mqtt.rollout import TakeLessonBack, TakeModelBack
from trapd.notices import Notice, from_fields
from trapd.office.requests.in_force import in_force
from trapd.office.requests.queue import add_request, cancel_request
from trapd.office.review.sending import send_open_reviews
from trapd.office.rollout.library import Rollout
from trapd.office.rollout.wanted import BODY_TEXT, STILL_STANDS, wishes
from trapd.office.store.audit import record_for_traps
from trapd.office.store.database import Fleet
from trapd.office.store.tables import requests
from trapd.records import Record
from trapd.tasks.requests.model_trial import Trial

_SENT = {"lesson": "Sent a lesson", "model": "Sent a model"}
_TAKEN_BACK = {"lesson": "Took back a lesson", "model": "Took back a model"}


class _Figures(Record):
    percent: int | None = Field(None, ge=0, le=100)
    accuracy_before: float | None = Field(None, ge=0, le=1)
    accuracy: float | None = Field(None, ge=0, le=1)


class Progress(NamedTuple):
    """`state` is what the office wants of one trap, and `in_force` what the trap has reported.

    `figures` is a sentence on its last trial or teaching.
    """

    trap: str
    in_force: bool | None
    state: str = "not sent"
    reason: str | None = None
    percent: int | None = None
    trial: Trial | None = None
    figures: str | None = None
    changed_at: datetime | None = None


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
        wished = wishes(connection)[rollout.sha256]
        pending = {trap for trap, wish in wished.items() if wish.state == "pending"}
        chosen = [trap for trap in dict.fromkeys(traps) if trap not in pending]
        send_open_reviews(connection, set(chosen), now)  # a model is tried on reviewed photos
        _queue(connection, rollout, chosen, rollout.request(untried), _SENT, who, now)
    return chosen


def take_back(
    fleet: Fleet, rollout: Rollout, traps: Sequence[str], who: str, now: datetime
) -> list[str]:
    """Returns those of the traps that it was sent to, or that report it.

    One that is pending is cancelled, and taken back too, since its answer may be on the way.
    """
    kind = TakeLessonBack if rollout.kind == "lesson" else TakeModelBack
    with fleet.writing() as connection:
        wished, reports = wishes(connection)[rollout.sha256], in_force(connection)
        chosen = []
        for trap in dict.fromkeys(traps):
            state = wished[trap].state if trap in wished else "not sent"
            if state == "pending":
                cancel_request(connection, wished[trap].request_id, who, now)
            has_it = rollout.is_in_force(reports.get(trap))
            if state != "taking back" and (has_it or state not in ("not sent", "taken back")):
                chosen.append(trap)
        request = kind(name=rollout.name, sha256=rollout.sha256)
        _queue(connection, rollout, chosen, request, _TAKEN_BACK, who, now)
    return chosen


def progress(connection: Connection, rollout: Rollout, traps: Sequence[str] = ()) -> list[Progress]:
    """Of these traps, and of each other that was sent it or reports it."""
    wished, reports = wishes(connection)[rollout.sha256], in_force(connection)
    having = [trap for trap, report in reports.items() if rollout.is_in_force(report)]
    found = {
        trap: Progress(trap, rollout.is_in_force(reports.get(trap)))
        for trap in sorted({*traps, *wished, *having})
    }
    columns = requests.c["trap", "kind", "state", "reason", "result", "queued_at", "answered_at"]
    query = select(*columns).where(STILL_STANDS, BODY_TEXT.contains(rollout.sha256))
    for row in connection.execute(query.order_by(requests.c.number)):
        if row.trap in wished:
            found[row.trap] = _after(found[row.trap], row)._replace(state=wished[row.trap].state)
    return list(found.values())


def tallies(connection: Connection, rollouts: Sequence[Rollout]) -> dict[str, Counter[str]]:
    """For each one's digest, how many traps are in each state, and how many report it."""
    wished, reports = wishes(connection), in_force(connection).values()
    return {
        one.sha256: Counter(wish.state for wish in wished[one.sha256].values())
        + Counter("in force" for report in reports if one.is_in_force(report))
        for one in rollouts
    }


def _queue(
    connection: Connection,
    rollout: Rollout,
    traps: Sequence[str],
    request: Request,
    phrases: dict[str, str],
    who: str,
    now: datetime,
) -> None:
    if traps:
        add_request(connection, traps, request, who, now)
        record_for_traps(connection, who, phrases[rollout.kind], now, traps, rollout.name)


def _after(before: Progress, row: Any) -> Progress:
    """A request without figures leaves the earlier ones, and so do figures that are not sound."""
    try:
        said = _Figures.model_validate(row.result)
        trial = Trial.model_validate(row.result) if "photos" in row.result else None
    except ValidationError:
        said, trial = _Figures(), None
    figures = before.figures
    if trial:
        old, new = (
            Notice("trial_mistakes", missed=m.missed, false=m.false, misnamed=m.misnamed)
            for m in (trial.old, trial.new)
        )
        figures = Notice("trial_figures", photos=trial.photos, moths=trial.moths, old=old, new=new)
    elif said.accuracy is not None and said.accuracy_before is not None:
        figures = Notice("lesson_figures", before=said.accuracy_before, after=said.accuracy)
    elif (row.kind, row.state) == ("model", "applied") and not before.trial:
        figures = Notice("trial_none")
    return before._replace(
        reason=row.reason and from_fields(row.reason),
        percent=said.percent if row.state == "pending" else None,
        trial=trial or before.trial,
        figures=figures,
        changed_at=row.answered_at or row.queued_at,
    )
