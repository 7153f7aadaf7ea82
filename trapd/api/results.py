"""What a count of one photo gives, and the same as rows, for pandas and for supervision."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas
    import supervision

Row = dict[str, Any]
_CORNERS = ("x1", "y1", "x2", "y2")
MOTH_COLUMNS = (
    *("photo", "taken_at", *_CORNERS, "length_mm"),
    *("species", "score", "certainty", "sure", "flags", "buried"),
)


@dataclass(frozen=True)
class Moth:
    """`box` is left, top, right and bottom, in the upright photo's pixels.

    `length_mm` is the box's longer side. `score` is the belief that it is a moth, and `certainty`
    the belief in its name. One that is not `sure` is counted, but not in the lower bound.
    In a heap, so many more moths are estimated to lie `buried` under it, and are counted too.
    """

    species: str
    box: tuple[float, float, float, float]
    length_mm: float
    score: float
    certainty: float
    sure: bool
    buried: int = 0


@dataclass(frozen=True)
class Result:
    """The moths in one photo. `counts` has every species that the counter can name.

    `bounds` has each species' lower and upper count, and `total_bounds` the same for all moths.
    Both are None where the count stands alone. `doubtful` finds are not counted. `photo` is None
    unless it came from a file, and `taken_at` is its EXIF time.
    """

    photo: Path | None
    counts: dict[str, int]
    bounds: dict[str, tuple[int, int]] | None
    total_bounds: tuple[int, int] | None
    flags: tuple[str, ...]
    moths: list[Moth] = field(repr=False)
    doubtful: list[Moth] = field(repr=False)
    taken_at: datetime | None
    size: tuple[int, int]
    width_mm: float
    lures: tuple[str, ...]
    provisional: tuple[str, ...]
    model: str
    runtime: str

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    def rows(self) -> list[Row]:
        """A row for each moth, as `trapctl count --csv` has."""
        shared = self._about_the_photo()
        rows = [
            shared | vars(moth) | dict(zip(_CORNERS, moth.box, strict=True)) for moth in self.moths
        ]
        return [{column: row[column] for column in MOTH_COLUMNS} for row in rows]

    def totals(self) -> Row:
        """The photo's one row, as `trapctl count --totals` has."""
        lower, upper = self.total_bounds or (None, None)
        about = self._about_the_photo()
        flags = about.pop("flags")
        sums = {"total": self.total, "lower": lower, "upper": upper}
        return about | self.counts | sums | {"flags": flags}

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each moth."""
        import pandas

        return pandas.DataFrame(self.rows(), columns=list(MOTH_COLUMNS))

    def to_supervision(self) -> "supervision.Detections":
        """`class_id` is the species' place in `counts`."""
        import supervision

        species = list(self.counts)
        return supervision.Detections(
            xyxy=np.array([moth.box for moth in self.moths], np.float32).reshape(-1, 4),
            confidence=np.array([moth.score for moth in self.moths], np.float32),
            class_id=np.array([species.index(moth.species) for moth in self.moths], int),
            data={
                "class_name": np.array([moth.species for moth in self.moths], str),
                "length_mm": np.array([moth.length_mm for moth in self.moths], np.float32),
            },
        )

    def _about_the_photo(self) -> Row:
        photo = self.photo and str(self.photo)
        return {"photo": photo, "taken_at": self.taken_at, "flags": " ".join(self.flags)}
