"""How many moths lie unseen in heaps."""

import numpy as np

from trapd.vision.boxes import Detections, areas, centres, share_inside
from trapd.vision.bundle import Calibration

_REACH = 0.6  # of a moth's size
_IN_A_HEAP = 1  # so many neighbours: two that touch a moth weigh less than this
_FEWEST = 2  # a smaller estimate is noise
_COVERED = 0.3


def neighbours(boxes: np.ndarray) -> np.ndarray:
    """How many others lie round each box. One on top of it is a whole one, and a far one none."""
    x, y = centres(boxes).T
    apart = (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2
    return np.asarray(np.exp(-apart / (2 * _REACH**2 * areas(boxes)[:, None] + 1e-6)).sum(1) - 1)


def buried_moths(
    boxes: np.ndarray, expected: np.ndarray, scale: float, near: float = 1
) -> np.ndarray:
    """How many moths lie under each box and have none of their own.

    `expected` is how many neighbours the detector believes that each has, in sight or not. Where
    that is twice the moths that have a box, each box stands for two. Boxes in a crowd come out
    small, and so seem to have few neighbours: `near` times as many is what they really have.
    """
    missing = ((1 + expected) / (1 + near * neighbours(boxes)) - 1) * (expected > _IN_A_HEAP)
    total = scale * missing.sum()
    if total < _FEWEST:
        return np.zeros(len(boxes), int)
    return shared_out(total, missing.clip(0))


def buried_under(
    found: Detections, counts: np.ndarray, shown: np.ndarray, fitted: Calibration
) -> np.ndarray:
    """For each find that `counts`. Those that the untaught model would have `shown` lie in the heap
    too, or each that a lesson takes away would come back as a buried moth."""
    either = counts | shown
    buried = buried_moths(found.boxes[either], found.neighbours[either], fitted.heaps, fitted.near)
    return np.asarray(buried[counts[either]])


def shared_out(total: float, shares: np.ndarray) -> np.ndarray:
    """Whole numbers in about these shares, which add up to the total."""
    return np.diff((shares.cumsum() * total / shares.sum()).round(), prepend=0).astype(int)


def covered_moths(boxes: np.ndarray) -> int:
    """For a detector that does not see heaps: a moth that lies well among others may cover one."""
    return int((share_inside(boxes, boxes).sum(1) - 1 > _COVERED).sum())
