"""Which moth a person has pointed at on a photo, or the box for one that was missed."""

import statistics
from collections.abc import Sequence

from trapd.analysis.catch.corrections import SAME_PLACE, overlap
from trapd.records import Box, Moth

Point = tuple[float, float]
_USUAL_MOTH_MM = 20


def moth_at(moths: Sequence[Moth], point: Point) -> Moth | None:
    """Of those whose boxes hold the point, the one whose middle is nearest."""
    x, y = point
    return min(
        (moth for moth in moths if moth.holds(x, y)),
        key=lambda m: abs(m.box[0] + m.box[2] - 2 * x) + abs(m.box[1] + m.box[3] - 2 * y),
        default=None,
    )


def usual_length(moths: Sequence[Moth], px_per_mm: float) -> float:
    lengths = [max(m.box[2] - m.box[0], m.box[3] - m.box[1]) for m in moths]
    return statistics.median(lengths or [_USUAL_MOTH_MM * px_per_mm])


def box_around(point: Point, size: tuple[int, int], width_mm: float, moths: Sequence[Moth]) -> Box:
    """A box for a missed moth, as long as the others. It never takes over a neighbour's."""
    (x, y), (width, height) = point, size
    reach = usual_length(moths, width / width_mm) / 2
    while True:
        box = (max(x - reach, 0), max(y - reach, 0), min(x + reach, width), min(y + reach, height))
        if all(overlap(box, moth.box) < SAME_PLACE for moth in moths):
            return box
        reach *= 0.8
