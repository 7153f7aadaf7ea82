"""Turns what a person does at the desk into corrections, which are held until they are sent."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, insert

from trapd.analysis.catch.corrections import corrected
from trapd.analysis.review.desk import is_from_desk, may_be_one
from trapd.analysis.review.taps import Effect, Step, Tap
from trapd.errors import TrapError
from trapd.notices import Notice
from trapd.office.review import figures
from trapd.office.review.moth_lists import MothList, SentCorrection, load_list
from trapd.office.store.tables import desk_corrections
from trapd.records import Moth
from trapd.species import NOT_A_MOTH, count_keys
from trapd.storage.columns import row_of

_MOST_BESIDE = 8


class DeskTap(Tap):
    """The page had `seen` so many of the trap's corrections."""

    seen: int = Field(ge=0)


def labels_of(listed: MothList) -> list[str]:
    named = (moth.species for moth in (*listed.moths, *listed.doubts))
    return [
        *count_keys([*listed.findings.count.species, *listed.findings.listed, *named]),
        NOT_A_MOTH,
    ]


def steps_of(listed: MothList, who: str) -> list[Step]:
    """This person's taps that can be undone, oldest first."""
    at_trap = [one for one in listed.findings.corrections if not is_from_desk(one)]
    by_trap = {m.id: m.species for m in corrected(listed.findings, at_trap) if m.reviewed}
    steps = {one.tap: Step(id=one.tap, names={}, was={}) for one in listed.sent}
    for key, own in _undoable(listed, who).items():
        for one in own:
            before = _word_before(listed.history[key], one).species or by_trap.get(key)
            if one.species:
                steps[one.tap].names[key] = one.species
            if before:
                steps[one.tap].was[key] = before
    return [step for step in steps.values() if step.names]


def take_taps(
    connection: Connection,
    trap: str,
    reading_id: str,
    taps: Sequence[DeskTap],
    who: str,
    now: datetime,
) -> Effect:
    """Store the corrections, and show them in the figures. `sending` takes them to the trap."""
    listed = load_list(connection, trap, reading_id, to_change=True)
    if listed is None or not figures.stored_revisions(connection, trap, reading_id):
        raise TrapError(Notice("review_no_count"))
    whole, earlier = Effect(), len(listed.sent)
    for tap in taps:
        if any(one.tap == tap.id for one in listed.sent):
            continue
        shared = {"tap": tap.id, "who": who, "at": now}
        if tap.undo:
            new = _undoing(listed, tap, shared)
        elif tap.labels <= set(labels_of(listed)):
            effect = listed.review.effect_of(tap)
            new = _naming(listed, tap, effect, shared)
            whole.add(effect)
        else:
            raise TrapError(Notice("desk_unknown_species"))
        listed = replace(listed, sent=[*listed.sent, *new])
    if made := listed.sent[earlier:]:
        key = {"trap": trap, "reading_id": reading_id, "awaits_answer": True}
        rows = [row_of(desk_corrections, one, **key) for one in made]
        connection.execute(insert(desk_corrections), rows)
        figures.refresh(connection, trap, reading_id, now)
    return whole


def _naming(
    listed: MothList, tap: DeskTap, effect: Effect, shared: dict[str, Any]
) -> list[SentCorrection]:
    seen = min(tap.seen, len(listed.findings.corrections))
    return [
        SentCorrection(
            id=_new_id(),
            moth_id=moth.id,
            box=moth.box,
            species=label,
            seen=seen,
            beside=_beside(listed, moth),
            **shared,
        )
        for moth, label in effect.named
    ]


def _undoable(listed: MothList, who: str) -> dict[str, list[SentCorrection]]:
    """This person's corrections of each moth that nobody else has corrected since."""
    undone = {one.undoes for one in listed.sent}
    return {
        key: [
            one
            for one in history
            if one.who == who and one.stands and not one.undoes and one.tap not in undone
        ]
        for key, history in listed.history.items()
        if history[-1].who == who
    }


def _undoing(listed: MothList, tap: Tap, shared: dict[str, Any]) -> list[SentCorrection]:
    """It says again what the desk had said before, which may be nothing."""
    lasts = {key: own[-1] for key, own in _undoable(listed, shared["who"]).items() if own}
    taps = {one.tap for one in lasts.values()}
    undone = tap.undoes or next((one.tap for one in reversed(listed.sent) if one.tap in taps), None)
    return [
        _word_before(listed.history[key], one).but(
            id=_new_id(), undoes=undone, request_id="", state="pending", **shared
        )
        for key, one in lasts.items()
        if one.tap == undone
    ]


def _word_before(history: Sequence[SentCorrection], one: SentCorrection) -> SentCorrection:
    earlier = [other for other in history[: history.index(one)] if other.stands]
    return earlier[-1] if earlier else one.but(species=None)


def _beside(listed: MothList, moth: Moth) -> tuple[str, ...]:
    near = (one.id for one in listed.moths if one.id != moth.id and may_be_one(one, moth.box))
    return tuple(near)[:_MOST_BESIDE]


def _new_id() -> str:
    return secrets.token_hex(8)
