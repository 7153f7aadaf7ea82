"""Finds copies of a photo, even resized, relit, mirrored or turned by right angles."""

from collections.abc import Sequence

import cv2
import numpy as np

_SIDE = 40
_SAME = 0.97


def fingerprint(pixels: np.ndarray) -> np.ndarray:
    """Where the small dark things are. The tray's own shading and rim are left out."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, (2 * _SIDE, 2 * _SIDE), interpolation=cv2.INTER_AREA)
    specks = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((9, 9), np.uint8))
    small = cv2.resize(specks.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    small -= small.mean()
    return np.asarray(small / (np.linalg.norm(small) + 1e-6))


def copies_of(prints: Sequence[np.ndarray], originals: Sequence[np.ndarray]) -> list[int | None]:
    """For each print, the index of the original that it copies."""
    if not originals:
        return [None] * len(prints)
    poses = [
        np.rot90(o[::flip], turn).ravel()
        for o in originals
        for flip in (1, -1)
        for turn in range(4)
    ]
    known = np.array(poses).T
    twins: list[int | None] = []
    for first in range(0, len(prints), 512):
        likeness = np.array(prints[first : first + 512]).reshape(-1, _SIDE**2) @ known
        twins += [int(row.argmax()) // 8 if row.max() > _SAME else None for row in likeness]
    return twins
