"""What a counter saw in a photo, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trapd.records import Moth
from trapd.vision.boxes import Detections
from trapd.vision.embedder import Seen


@dataclass(frozen=True)
class Candidates:
    """What the networks saw, before anything that the trap knows is taken into account."""

    found: Detections
    lengths_mm: np.ndarray
    seen: Seen | None


@dataclass(frozen=True)
class Sightings:
    """Boxes are in the upright photo's own pixels. So many more moths lie `buried` under each.

    `could_be` and `groups` are as a `Moth` has them.
    """

    boxes: np.ndarray
    scores: np.ndarray
    sure: np.ndarray
    species: np.ndarray
    certainty: np.ndarray
    embeddings: np.ndarray
    buried: np.ndarray
    could_be: np.ndarray
    groups: np.ndarray

    @property
    def total(self) -> int:
        return len(self) + int(self.buried.sum())

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: np.ndarray) -> "Sightings":
        return Sightings(*(values[chosen] for values in vars(self).values()))

    @staticmethod
    def joined(parts: Sequence["Sightings"]) -> "Sightings":
        return Sightings(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def moths(self) -> list[Moth]:
        return [
            Moth(
                box=(round(box[0]), round(box[1]), round(box[2]), round(box[3])),
                species=self.species[n],
                score=round(float(self.scores[n]), 3),
                sure=bool(self.sure[n]),
                certainty=round(float(self.certainty[n]), 3),
                buried=int(self.buried[n]),
                could_be=self.could_be[n],
                group_number=int(self.groups[n]),
            )
            for n, box in enumerate(self.boxes.tolist())
        ]


@dataclass(frozen=True)
class Findings:
    """`doubtful` finds are not counted, but may be moths. `hidden` more may have no box."""

    counted: Sightings
    doubtful: Sightings
    hidden: int
