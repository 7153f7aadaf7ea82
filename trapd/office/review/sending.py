"""Sends a reading's review to its trap as one request, once the person has ended it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta

from pydantic_core import to_json
from sqlalchemy import Connection, delete, func, select, update

from trapd.mqtt.desk_requests import MOST_CORRECTIONS, Corrections
from trapd.office.requests.queue import add_request
from trapd.office.review import figures
from trapd.office.review.moth_lists import SentCorrection, load_list
from trapd.office.store.audit import record_change
from trapd.office.store.database import Fleet
from trapd.office.store.tables import VISIT_ID, desk_corrections, moth_lists
from trapd.records import DeskCorrection

# A review that was left open goes after so long without a step.
FINISHED_PAUSE = timedelta(minutes=1)
UNFINISHED_PAUSE = timedelta(minutes=10)
_ENVELOPE_BYTES = 2000
_APPLIED_HERE = "office"  # in place of a request's id, where there is no camera trap to tell
_own = desk_corrections.c
_IS_HELD = (_own.awaits_answer == True) & (_own.request_id == "")  # noqa: E712
_UNCHECKED = select(moth_lists.c.unchecked).where(
    moth_lists.c.trap == _own.trap, moth_lists.c.reading_id == _own.reading_id
)
_HELD_REVIEWS = (
    select(_own.trap, _own.reading_id, func.max(_own.at), _UNCHECKED.scalar_subquery())
    .where(_IS_HELD)
    .group_by(_own.trap, _own.reading_id)
)


def send_idle_reviews(fleet: Fleet, now: datetime) -> None:
    for trap, reading_id, last_step, unchecked in fleet.rows(_HELD_REVIEWS):
        if abs(now - last_step) >= (UNFINISHED_PAUSE if unchecked else FINISHED_PAUSE):
            with fleet.writing() as connection:
                send_review(connection, trap, reading_id, now)


def send_open_reviews(connection: Connection, traps: Collection[str], now: datetime) -> None:
    """Before a request that needs them."""
    for trap, reading_id, _, _ in connection.execute(_HELD_REVIEWS).all():
        if trap in traps:
            send_review(connection, trap, reading_id, now)


def send_review(connection: Connection, trap: str, reading_id: str, now: datetime) -> None:
    """The trap gets the last word on each moth, and nothing of what was undone in time."""
    listed = load_list(connection, trap, reading_id, to_change=True)
    stored = figures.stored_revisions(connection, trap, reading_id)
    if listed is None or not stored:
        return
    histories = [history for history in listed.history.values() if history[-1].is_held]
    wanted = [history for history in histories if history[-1].species or not history[0].is_held]
    held = {history[-1].id: [one.id for one in history if one.is_held] for history in wanted}
    last_words = [one for one in listed.sent if one.id in held]
    of_reading = _IS_HELD & (_own.trap == trap) & (_own.reading_id == reading_id)
    sequence, findings = stored[-1].sequence, listed.findings
    is_visit = reading_id.startswith(VISIT_ID)
    for who, detail in _summaries(last_words).items():
        which = listed.taken_at.date() if is_visit else f"#{sequence}"
        record_change(connection, who, "Reviewed moths", now, trap, f"{which}: {detail}")
    if is_visit:
        applied = {"request_id": _APPLIED_HERE, "awaits_answer": False}
        connection.execute(update(desk_corrections).where(of_reading).values(applied))
        return
    for some in _in_requests(last_words, min(findings.most_corrections, MOST_CORRECTIONS)):
        request = Corrections(
            reading=reading_id,
            sequence=sequence,
            revision=findings.revision,
            corrections=tuple(map(_as_asked, some)),
        )
        (request_id,) = add_request(connection, [trap], request, some[-1].who, now)
        ids = [key for one in some for key in held[one.id]]
        carried = update(desk_corrections).where(of_reading, _own.id.in_(ids))
        connection.execute(carried.values(request_id=request_id))
    connection.execute(delete(desk_corrections).where(of_reading))


def _as_asked(one: SentCorrection) -> DeskCorrection:
    return DeskCorrection.model_validate(vars(one))


def _in_requests(words: Sequence[SentCorrection], most: int) -> Iterator[list[SentCorrection]]:
    """There is more than one only for a heap, or for a trap that takes few at a time."""
    some: list[SentCorrection] = []
    used = _ENVELOPE_BYTES
    for one in words:
        size = len(to_json(_as_asked(one).model_dump_json()))  # a signed list holds it as text
        if len(some) == most or used + size > Corrections.most_bytes:
            yield some
            some, used = [], _ENVELOPE_BYTES
        some.append(one)
        used += size
    if some:
        yield some


def _summaries(words: Sequence[SentCorrection]) -> dict[str, str]:
    """What each person has said."""
    names: dict[str, Counter[str]] = defaultdict(Counter)
    for one in words:
        names[one.who][one.species or "undo"] += 1
    return {
        who: ", ".join(f"{name} ×{count}" for name, count in counts.items())
        for who, counts in names.items()
    }
