"""What a person's tap in a review means, on a trap's page and at the office's desk alike."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from trapd.analysis.review.pointing import box_around, moth_at, usual_length
from trapd.notices import Notice
from trapd.records import Count, Moth, Record
from trapd.species import NOT_A_MOTH

Share = Annotated[float, Field(ge=0, le=1)]
Id = Annotated[str, Field(pattern=r"^[0-9A-Za-z_-]{1,40}$")]
_SHOWN_FIELDS = {"id", "box", "new", "score", "certainty"}


class Tap(Record):
    """It `names` moths by their ids, adds one, or is an `undo`. One that is sent twice counts once.

    `was` has the names that people had given those moths, as far as the page knew.
    A missed moth is added at a `point` of the photo, with a `label`, and gets the `moth_id`.
    With `anyway`, the point may lie in another moth's box.
    An undo takes back the tap that it `undoes`, or else the last one.
    """

    id: Id
    names: dict[str, str] = {}
    was: dict[str, str] = {}
    point: tuple[Share, Share] | None = None
    label: str | None = None
    moth_id: Id | None = None
    anyway: bool = False
    undo: bool = False
    undoes: str | None = None

    @property
    def labels(self) -> set[str]:
        return {*self.names.values(), *filter(None, [self.label])}


class Step(Record):
    """A stored tap that can be undone. Its moths then get back the names in `was`, or none."""

    id: str
    names: dict[str, str]
    was: dict[str, str]


@dataclass
class Effect:
    """The moths that get a name, and why any do not.

    `withheld` has the names that would have replaced another person's, by the moths' ids.
    """

    named: list[tuple[Moth, str]] = field(default_factory=list)
    withheld: dict[str, str] = field(default_factory=dict)
    refusals: list[str] = field(default_factory=list)

    def add(self, other: "Effect") -> None:
        self.named += other.named
        self.withheld |= other.withheld
        self.refusals += [text for text in other.refusals if text not in self.refusals]


@dataclass(frozen=True)
class Review:
    """A photo's moths with all corrections so far, and the `doubts` that are still open.

    Those that are `disputed` have two names, so a person may choose the one in force.
    """

    count: Count
    moths: Sequence[Moth]
    doubts: Sequence[Moth]
    size: tuple[int, int]
    width_mm: float
    disputed: Collection[str] = ()

    def effect_of(self, tap: Tap) -> Effect:
        effect = self._naming(tap)
        if tap.point:
            effect.add(self._adding(tap, tap.point))
        return effect

    def as_shown(self, steps: Sequence[Step]) -> dict[str, Any]:
        """For the page's script. Within a group, the least certain come first."""
        moths = sorted(self.moths, key=lambda moth: (moth.sure, moth.certainty))
        counted = {moth.id: moth for moth in self.count.moths}
        doubtful = {find.id: find for find in self.count.doubtful}
        finds = []
        for moth in [*moths, *self.doubts]:
            found = counted.get(moth.id) or doubtful.get(moth.id)
            finds.append(
                moth.model_dump(include=_SHOWN_FIELDS)
                | {
                    "kind": "doubt" if moth.id in doubtful else "moth" if found else "added",
                    "group": found.group_number if found else None,
                    "guess": found.species if found else None,
                    "name": moth.species if moth.reviewed else None,
                    "disputed": moth.id in self.disputed,
                }
            )
        return {
            "finds": finds,
            "steps": [step.model_dump() for step in steps],
            "moth_length": usual_length(self.moths, self.size[0] / self.width_mm),
        }

    def _naming(self, tap: Tap) -> Effect:
        known = {moth.id: moth for moth in (*self.doubts, *self.moths) if moth.new}
        effect = Effect()
        for key, label in tap.names.items():
            moth = known.get(key)
            if moth is None:
                effect.refusals = [Notice("review_moth_changed")]
            elif moth.reviewed and moth.species not in (label, tap.was.get(key)):
                effect.withheld[key] = label
            elif not moth.reviewed or moth.species != label or key in self.disputed:
                effect.named.append((moth, label))
        return effect

    def _adding(self, tap: Tap, share: tuple[float, float]) -> Effect:
        """A find that is not counted is taken first, since its box is more exact."""
        if tap.label is None or tap.label == NOT_A_MOTH:
            return Effect(refusals=[Notice("review_needs_species")])
        point = share[0] * self.size[0], share[1] * self.size[1]
        counted = moth_at([moth for moth in self.moths if moth.species != NOT_A_MOTH], point)
        is_known = any(moth.id == tap.moth_id for moth in (*self.moths, *self.doubts))
        if is_known or (counted and not tap.anyway):
            return Effect(refusals=[Notice("review_counted_already")])
        if doubt := moth_at(self.doubts, point):
            return Effect(named=[(doubt, tap.label)])
        struck = [moth for moth in self.moths if moth.species == NOT_A_MOTH and moth.new]
        if rejected := moth_at(struck, point):
            return Effect(withheld={rejected.id: tap.label})
        box = box_around(point, self.size, self.width_mm, self.moths)
        missed = Moth(id=tap.moth_id or "", box=box, species=tap.label, score=1)
        return Effect(named=[(missed, tap.label)])
