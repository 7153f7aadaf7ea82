"""Anchors by k-means, with 1 - IoU as the distance."""

import numpy as np


def kmeans_anchors(sizes: np.ndarray, count: int, plus_plus: bool = False) -> np.ndarray:
    """`count` widths and heights that cover the boxes' `sizes`, smallest first."""
    anchors = (_far_apart if plus_plus else _by_area)(sizes, count).astype(float)
    for _ in range(100):
        nearest = _overlap(sizes, anchors).argmax(1)
        before = anchors.copy()
        for cluster in np.unique(nearest):
            anchors[cluster] = np.median(sizes[nearest == cluster], 0)
        if np.array_equal(before, anchors):
            break
    return anchors[np.argsort(anchors.prod(1))].astype(np.float32)


def _overlap(sizes: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    shared = np.minimum(sizes[:, None], anchors).prod(2)
    return np.asarray(shared / (sizes.prod(1)[:, None] + anchors.prod(1) - shared))


def _by_area(sizes: np.ndarray, count: int) -> np.ndarray:
    places = ((np.arange(count) + 0.5) / count * len(sizes)).astype(int)
    return np.asarray(sizes[np.argsort(sizes.prod(1))[places]])


def _far_apart(sizes: np.ndarray, count: int) -> np.ndarray:
    """K-means++: each next seed is drawn by its squared distance from those so far."""
    rng = np.random.default_rng(0)
    seeds = [rng.choice(sizes)]
    while len(seeds) < count:
        chances = (1 - _overlap(sizes, np.array(seeds)).max(1).astype(float)) ** 2 + 1e-12
        seeds.append(rng.choice(sizes, p=chances / chances.sum()))
    return np.array(seeds)
