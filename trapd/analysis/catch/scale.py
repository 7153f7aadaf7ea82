"""Whether the moths' sizes bear out the photo's width."""

import statistics
from collections.abc import Iterable, Sequence

from trapd.notices import Notice
from trapd.records import Moth
from trapd.species import LENGTHS_MM, NOT_A_MOTH

# For so many moths, the range of their middle length in mm. On real traps it runs from 9 to 31.
_USUAL_MM = ((5, (6.5, 32)), (3, (5, 38)))
_ENOUGH_FOR_LURES = 8
_UNDERSIZE = 0.75


def lengths_mm(moths: Iterable[Moth], px_per_mm: float) -> list[float]:
    boxes = (moth.box for moth in moths if moth.species != NOT_A_MOTH)
    return [max(x2 - x1, y2 - y1) / px_per_mm for x1, y1, x2, y2 in boxes]


def fits_width(lengths: Sequence[float], lures: Sequence[str] = ()) -> bool | None:
    """None where there are too few moths to tell. A baited trap catches mostly its own species."""
    for enough, (shortest, longest) in _USUAL_MM:
        if len(lengths) >= enough:
            if lures and len(lengths) >= _ENOUGH_FOR_LURES and set(lures) <= LENGTHS_MM.keys():
                shortest = _UNDERSIZE * min(LENGTHS_MM[key][0] for key in lures)
            return shortest <= statistics.median(lengths) <= longest
    return None


def width_doubt(lengths: Sequence[float], width_mm: float) -> str:
    return Notice("width_unlikely", width_mm=width_mm, length_mm=statistics.median(lengths))
