"""What a correction from the office's desk does to a reading's moths.

The trap runs this to apply one, and the office to show it before it has arrived. Where a person at
the trap has named the same moth otherwise, unseen by the desk, the trap's name stands.
"""

from collections.abc import Sequence

from trapd.analysis.catch.corrections import SAME_PLACE, Counted, corrected, in_force, overlap
from trapd.records import Box, DeskCorrection, Judgement, Moth

_DESK = "desk:"


def is_from_desk(judgement: Judgement) -> bool:
    return (judgement.tap or "").startswith(_DESK)


def may_be_one(moth: Moth, box: Box, was_added: bool = True) -> bool:
    """The box of an added moth lies about the point that was tapped, so it is less exact."""
    middle = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    return overlap(moth.box, box) > SAME_PLACE or (was_added and moth.holds(*middle))


def moth_meant(photo: Counted, stored: Sequence[Judgement], asked: DeskCorrection) -> Moth | None:
    """None for a missed moth. One that both sides have added is one moth."""
    assert photo.count
    found = {moth.id: moth for moth in (*photo.count.moths, *photo.count.doubtful)}
    if asked.moth_id in found:
        return found[asked.moth_id]
    moths = corrected(photo, stored)
    near = [moth for moth in moths if moth.id == asked.moth_id] or [
        moth
        for moth in moths
        if moth.id not in asked.beside and may_be_one(moth, asked.box, moth.id not in found)
    ]
    return max(near, key=lambda moth: overlap(moth.box, asked.box), default=None)


def conflict_of(
    photo: Counted, stored: Sequence[Judgement], asked: DeskCorrection
) -> Judgement | None:
    """The trap's own last word on the moth, if the desk had not seen it and it differs."""
    unseen = [one for one in in_force(stored[asked.seen :]) if not is_from_desk(one)]
    moth = moth_meant(photo, stored, asked) if unseen and asked.species else None
    last = next((one for one in reversed(unseen) if moth and _is_on(one, moth)), None)
    return last if last and last.species != asked.species else None


def changes_for(
    photo: Counted, stored: Sequence[Judgement], asked: DeskCorrection
) -> list[Judgement]:
    """The judgements to store. There are none once they are stored, so nothing counts twice."""
    tap = _DESK + asked.id
    if any(tap in (one.tap, one.undone_by) for one in stored):
        return []
    moth = moth_meant(photo, stored, asked)
    earlier = [one for one in in_force(stored) if moth and _is_on(one, moth) and is_from_desk(one)]
    taken_back = [one.but(undone_by=tap) for one in earlier]
    if asked.species is None:
        return taken_back
    moth_id, box = (moth.id, moth.box) if moth else (asked.moth_id, asked.box)
    name = f"{len(stored):06d}-{asked.id}"
    judgement = Judgement(id=name, moth_id=moth_id, box=box, species=asked.species, tap=tap)
    # One in conflict is stored as undone, which tells the office that the trap has dealt with it.
    is_void = conflict_of(photo, stored, asked)
    return [*taken_back, judgement.but(undone_by=tap)] if is_void else [judgement]


def after(
    photo: Counted, stored: Sequence[Judgement], asked: Sequence[DeskCorrection]
) -> list[Judgement]:
    """All judgements, once these corrections are applied in turn."""
    by_id = {one.id: one for one in stored}
    for correction in asked:
        by_id |= {one.id: one for one in changes_for(photo, [*by_id.values()], correction)}
    return [*by_id.values()]


def _is_on(judgement: Judgement, moth: Moth) -> bool:
    return judgement.moth_id == moth.id or judgement.box == moth.box
