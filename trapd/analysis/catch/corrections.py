"""What people have said of a photo's moths, applied to what the model found."""

import math
from bisect import bisect
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from trapd.records import Box, Count, Judgement, Moth, id_of_place
from trapd.species import NOT_A_MOTH

SAME_PLACE = 0.4
_SAME_HEAP = 3  # in moths' lengths
JudgementT = TypeVar("JudgementT", bound=Judgement)


class Counted(Protocol):
    """A trap's capture, or the findings that an office has of it."""

    @property
    def count(self) -> Count | None: ...


def overlap(a: Box, b: Box) -> float:
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    shared = max(width, 0) * max(height, 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared or 1)


def overlaps_any(moths: Iterable[Moth], more_than: float) -> Callable[[Box], bool]:
    """Whether a box lies on one of the moths. It is compared only with those near it."""
    boxes = sorted(moth.box for moth in moths)
    lefts, widest = [box[0] for box in boxes], max((box[2] - box[0] for box in boxes), default=0)

    def lies_on_one(box: Box) -> bool:
        near = boxes[bisect(lefts, box[0] - widest) : bisect(lefts, box[2])]
        return any(overlap(box, other) > more_than for other in near)

    return lies_on_one


def in_force(corrections: Sequence[JudgementT]) -> list[JudgementT]:
    """Those that were not undone. Of two with one id, the later one holds."""
    newest = {correction.id: correction for correction in corrections}
    return [correction for correction in newest.values() if not correction.undone_by]


def corrected(capture: Counted, corrections: Sequence[Judgement]) -> list[Moth]:
    """The capture's moths with each correction in force, those that are no moth included."""
    moths = list(capture.count.moths) if capture.count else []
    claimed: set[int] = set()
    for correction in in_force(corrections):
        n = _position_of(correction, moths, claimed)
        if n == len(moths):
            added = correction.moth_id or id_of_place(correction.box)
            _dig_out(moths, correction)
            moths.append(Moth(id=added, box=correction.box, species=correction.species, score=1))
        moths[n] = moths[n].but(
            box=correction.box, species=correction.species, certainty=1, reviewed=True
        )
        claimed.add(n)
    return moths


def _dig_out(moths: list[Moth], added: Judgement) -> None:
    """A moth that a person adds in a heap was counted already, as a buried one."""
    length = max(added.box[2] - added.box[0], added.box[3] - added.box[1])
    apart = {
        n: math.dist(moth.box[:2], added.box[:2]) for n, moth in enumerate(moths) if moth.buried
    }
    near = [n for n in apart if apart[n] < _SAME_HEAP * length]
    if near and added.species != NOT_A_MOTH:
        nearest = min(near, key=apart.__getitem__)
        moths[nearest] = moths[nearest].but(buried=moths[nearest].buried - 1)


def _position_of(correction: Judgement, moths: Sequence[Moth], claimed: set[int]) -> int:
    """Which of the moths is meant, or their number if it is a missed one."""
    for n, moth in enumerate(moths):
        if moth.id == correction.moth_id or (n in claimed and moth.box == correction.box):
            return n
    fits = [0 if n in claimed else overlap(one.box, correction.box) for n, one in enumerate(moths)]
    return fits.index(max(fits)) if max(fits, default=0) > SAME_PLACE else len(moths)


def _unjudged(capture: Counted, moths: Sequence[Moth]) -> list[Moth]:
    judged = [moth for moth in moths if moth.reviewed]
    ids, lies_on_judged = {moth.id for moth in judged}, overlaps_any(judged, SAME_PLACE)
    doubtful = capture.count.doubtful if capture.count else ()
    return [find for find in doubtful if find.id not in ids and not lies_on_judged(find.box)]


def unsettled(capture: Counted, moths: Sequence[Moth]) -> list[Moth]:
    """The doubtful finds that nobody has judged. A finished review leaves no new one."""
    finds = _unjudged(capture, moths)
    return [find for find in finds if not find.new] if is_finished(capture, moths) else finds


def open_doubts(capture: Counted, moths: Sequence[Moth]) -> list[Moth]:
    """The new finds that may be moths and that nobody has judged yet, the likeliest first.

    One that lies on a counted moth or a likelier find is left out. A word on that settles both.
    """
    apart: list[Moth] = []
    lies_on_counted = overlaps_any(moths, SAME_PLACE)
    finds = [f for f in _unjudged(capture, moths) if f.new and not lies_on_counted(f.box)]
    for find in sorted(finds, key=lambda find: -find.score):
        if all(overlap(find.box, one.box) <= SAME_PLACE for one in apart):
            apart.append(find)
    return apart


def with_ids_of(earlier: Sequence[Moth], recount: Count) -> Count:
    """A moth that a recount finds again keeps its id. The closest pairs are made first."""
    found = [*recount.moths, *recount.doubtful]
    pairs = [(overlap(old.box, new.box), old.id, new.id) for old in earlier for new in found]
    kept: dict[str, str] = {}
    for _, old_id, new_id in sorted((pair for pair in pairs if pair[0] > SAME_PLACE), reverse=True):
        if new_id not in kept and old_id not in kept.values():
            kept[new_id] = old_id
    found = [moth.but(id=kept.get(moth.id, moth.id)) for moth in found]
    counted = len(recount.moths)
    return recount.but(moths=tuple(found[:counted]), doubtful=tuple(found[counted:]))


def is_finished(capture: Counted, moths: Sequence[Moth]) -> bool:
    """A review is finished once a person has judged every new find that it shows."""
    new = [moth for moth in moths if moth.new]
    return bool(new) and all(moth.reviewed for moth in new) and not open_doubts(capture, moths)
