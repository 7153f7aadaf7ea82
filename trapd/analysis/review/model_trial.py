"""How many mistakes a model makes on photos that a person has reviewed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from trapd.analysis.catch.corrections import SAME_PLACE, overlap
from trapd.records import Box, Moth
from trapd.species import NOT_A_MOTH


class Mistakes(NamedTuple):
    missed: int = 0
    false: int = 0
    misnamed: int = 0

    @property
    def total(self) -> int:
        return sum(self)


def added_up(parts: Iterable[Mistakes]) -> Mistakes:
    return Mistakes(*map(sum, zip(*parts, strict=True)))


def mistakes_of(
    found: Sequence[Moth], reviewed: Sequence[Moth], unjudged: Sequence[Box]
) -> Mistakes:
    """`reviewed` is the photo's moths after the review, with those that are no moth.

    A moth that the person left standing must be found, but only a name that they gave is judged.
    A find on one of the `unjudged` boxes is neither right nor wrong.
    """
    moths = [moth for moth in reviewed if moth.species != NOT_A_MOTH]
    pairs = sorted(
        (-overlap(find.box, moth.box), f, m)
        for f, find in enumerate(found)
        for m, moth in enumerate(moths)
    )
    matched: dict[int, int] = {}
    for fit, f, m in pairs:
        if -fit > SAME_PLACE and f not in matched and m not in matched.values():
            matched[f] = m
    others = [find for f, find in enumerate(found) if f not in matched]
    return Mistakes(
        missed=len(moths) - len(matched),
        false=sum(all(overlap(find.box, box) <= SAME_PLACE for box in unjudged) for find in others),
        misnamed=sum(
            moths[m].reviewed and moths[m].species != found[f].species for f, m in matched.items()
        ),
    )
