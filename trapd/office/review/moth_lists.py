"""Each reading's moths: the list that its trap sent, with the desk's corrections on top."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from pydantic import ValidationError
from sqlalchemy import Connection, select

from trapd.analysis.catch.corrections import corrected, open_doubts
from trapd.analysis.review import desk
from trapd.analysis.review.taps import Review
from trapd.config.documents import explain
from trapd.mqtt.pieces import unpacked
from trapd.office.review.pictures import MOTH_ID
from trapd.office.store.tables import desk_corrections, moth_lists, requests
from trapd.records import EARLIEST_DATE, DeskCorrection, Findings, Judgement, Moth
from trapd.storage.columns import fields_of
from trapd.storage.inserts import upsert

MOST_FINDS = 3000
_MOST_CORRECTIONS, _MOST_ADDED, _MOST_SPECIES = 6000, 500, 200
_SPECIES = re.compile(r"\w{1,100}")


class SentCorrection(DeskCorrection):
    """`state` is that of its request. Those made together share a `tap`, which another `undoes`.

    While its review goes on, it has no request yet.
    """

    tap: str
    undoes: str | None = None
    who: str
    at: datetime
    request_id: str = ""
    state: str = "pending"

    @property
    def is_held(self) -> bool:
        return not self.request_id

    @property
    def stands(self) -> bool:
        return self.state in ("pending", "applied")


@dataclass(frozen=True)
class Conflict:
    moth: Moth
    at_desk: SentCorrection
    on_trap: Judgement


@dataclass(frozen=True)
class MothList:
    """`sent` has all of the desk's corrections, oldest first."""

    trap: str
    reading_id: str
    taken_at: datetime
    findings: Findings
    sent: Sequence[SentCorrection]

    @cached_property
    def history(self) -> dict[str, list[SentCorrection]]:
        """The desk's corrections of each moth."""
        by_moth: dict[str, list[SentCorrection]] = {}
        for one in self.sent:
            moth = desk.moth_meant(self.findings, self.findings.corrections, one)
            by_moth.setdefault(moth.id if moth else one.moth_id, []).append(one)
        return by_moth

    @cached_property
    def standing(self) -> dict[str, SentCorrection]:
        """Each moth's last correction that was neither refused nor cancelled."""
        return {key: one for key, all_ in self.history.items() for one in all_ if one.stands}

    @cached_property
    def judgements(self) -> list[Judgement]:
        return desk.after(self.findings, self.findings.corrections, [*self.standing.values()])

    @property
    def is_ahead_of_trap(self) -> bool:
        return self.judgements != list(self.findings.corrections)

    @cached_property
    def moths(self) -> list[Moth]:
        return corrected(self.findings, self.judgements)

    @cached_property
    def doubts(self) -> list[Moth]:
        return open_doubts(self.findings, self.moths)

    @cached_property
    def conflicts(self) -> dict[str, Conflict]:
        """A correction that the trap refused for a conflict is still one side of it."""
        moths = {moth.id: moth for moth in self.moths}
        found: dict[str, Conflict] = {}
        for key, history in self.history.items():
            asked = [one for one in history if one.state != "cancelled"]
            if asked and key in moths:
                on_trap = desk.conflict_of(self.findings, self.findings.corrections, asked[-1])
                found |= {key: Conflict(moths[key], asked[-1], on_trap)} if on_trap else {}
        return found

    @property
    def review(self) -> Review:
        photo = self.findings
        size = photo.width, photo.height
        return Review(photo.count, self.moths, self.doubts, size, photo.width_mm, self.conflicts)


def load_list(
    connection: Connection, trap: str, reading_id: str, *, to_change: bool = False
) -> MothList | None:
    """With `to_change`, others who would change it wait for this transaction."""
    key = {"trap": trap, "reading_id": reading_id}
    query = select(*moth_lists.c["taken_at", "file"]).filter_by(**key)
    row = connection.execute(query.with_for_update() if to_change else query).first()
    if row is None:
        return None
    state = select(requests.c.state).where(requests.c.id == desk_corrections.c.request_id)
    corrections = select(desk_corrections).filter_by(**key).add_columns(state.scalar_subquery())
    sent = []
    for *values, state_of_request in connection.execute(
        corrections.order_by(desk_corrections.c.number)
    ):
        fields = fields_of(desk_corrections, values)
        without_request = "applied" if fields["request_id"] else "pending"
        sent.append(SentCorrection(**fields, state=state_of_request or without_request))
    return MothList(trap, reading_id, row.taken_at, unpacked(row.file), sent)


def save_list(
    connection: Connection, trap: str, reading_id: str, file: bytes, now: datetime
) -> None:
    """An older list that comes late is passed over. Raises ValueError."""
    try:
        findings = _checked(unpacked(file))
    except ValidationError as error:
        raise ValueError(explain(error)) from None
    key = {"trap": trap, "reading_id": reading_id}
    stored = connection.execute(select(moth_lists).filter_by(**key).with_for_update()).first()
    edits = sum(2 if one.undone_by else 1 for one in findings.corrections)
    if stored and (findings.revision, edits) < (stored.revision, stored.edits):
        return
    first = {"taken_at": now, "priority": None, "reasons": (), "unchecked": 0, "reviewed_at": None}
    row = (stored._asdict() if stored else first | key) | {"file": file}
    if findings.end and findings.end.tzinfo and EARLIEST_DATE < findings.end < now:
        row["taken_at"] = findings.end
    upsert(connection, moth_lists, [row | {"revision": findings.revision, "edits": edits}])


def _checked(findings: Findings) -> Findings:
    count, corrections = findings.count, findings.corrections
    finds = (*count.moths, *count.doubtful)
    ids = {find.id for find in finds}
    added = sum(one.moth_id not in ids for one in corrections)
    if len(finds) > MOST_FINDS or len(corrections) > _MOST_CORRECTIONS or added > _MOST_ADDED:
        raise ValueError(f"the list is over the limit of {MOST_FINDS} moths")
    boxed: Sequence[Moth | Judgement] = (*finds, *corrections)
    species = {*count.species, *findings.thresholds, *(one.species for one in boxed)}
    species.update(findings.listed, findings.start.new_after_sweep)
    whole = [findings.revision, findings.nights or 0, count.hidden, findings.start.hidden]
    whole += findings.start.new_after_sweep.values()
    whole += [number for find in finds for number in (find.buried, find.group_number or 0)]
    sizes = (findings.width, findings.height, findings.width_mm, *findings.thresholds.values())
    sizes += (findings.most_corrections,)
    if not (
        all(0 <= number < 10**6 for number in whole)
        and all(0 < size < 10**6 for size in sizes)
        and all(0 <= a < c < 10**6 and 0 <= b < d < 10**6 for a, b, c, d in (m.box for m in boxed))
        and all(math.isfinite(find.score) and math.isfinite(find.certainty) for find in finds)
        and all(map(MOTH_ID.fullmatch, ids | {one.moth_id for one in corrections if one.moth_id}))
        and len(species) <= _MOST_SPECIES
        and all(map(_SPECIES.fullmatch, species))
    ):
        raise ValueError("a value is out of range")
    return findings
