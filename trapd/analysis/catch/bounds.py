"""The least and the most moths that a photo may hold, where the model is in doubt."""

from collections.abc import Sequence

from trapd.records import Moth
from trapd.species import total_of

NEAR = 0.15


def bounds_of(moths: Sequence[Moth], doubtful: int, hidden: int) -> tuple[int, int] | None:
    """None where both lie so near the count that it can stand alone."""
    count = total_of(moths)
    lower = sum(moth.sure or moth.reviewed for moth in moths)
    upper = count + doubtful + hidden
    is_near = count - lower <= NEAR * lower and upper - count <= NEAR * upper
    return None if is_near else (lower, upper)
