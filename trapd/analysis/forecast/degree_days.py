"""A day's heat from its lowest and highest temperature, by the methods of Zalom et al. 1983."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Days = NDArray[np.float64]
Method = Literal["sine", "triangle", "clamped_mean"]
Cutoff = Literal["horizontal", "intermediate"]


def degree_days(
    low: Days,
    high: Days,
    base: float,
    upper: float | None = None,
    method: Method = "sine",
    cutoff: Cutoff = "horizontal",
) -> Days:
    """A day with no temperature (NaN) has no sum.

    Heat above `upper` adds nothing with a horizontal cut-off, and is taken away with an
    intermediate one.
    """
    heat = _above(low, high, base, method)
    if upper is not None:
        heat -= _above(low, high, upper, method) * (2 if cutoff == "intermediate" else 1)
    return np.maximum(heat, 0)


def _above(low: Days, high: Days, level: float, method: Method) -> Days:
    """The area between the day's curve and a level, where the curve is the higher."""
    if method == "clamped_mean":
        return (np.maximum(low, level) + np.maximum(high, level)) / 2 - level
    mean, swing = (low + high) / 2, np.maximum((high - low) / 2, 1e-9)
    crossing = np.clip((level - mean) / swing, -1, 1)
    if method == "triangle":
        return np.where(low >= level, mean - level, swing * (1 - crossing) ** 2 / 4)
    angle = np.arccos(crossing)
    return ((mean - level) * angle + swing * np.sin(angle)) / np.pi
