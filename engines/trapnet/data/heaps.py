"""Heaps of cut-out insects, in which some lie buried under others."""

from collections.abc import Sequence

import numpy as np

from trapd.vision.boxes import centres, sizes
from trapd.vision.synthetic.sprites import body_box, lay, overlap_of
from trapnet.data.scene import BURIED, Scene

_LEAST_IN_SIGHT = 0.35  # a moth of which less shows is buried
_LEAST_APART = 0.25  # of a length: insects are not flat, so one slides off another


def add_heap(
    scene: Scene,
    insects: Sequence[tuple[np.ndarray, int | None]],
    middle: np.ndarray,
    depth: float,
    rng: np.random.Generator,
) -> None:
    """Each insect is its RGBA and its class, or None for by-catch.

    Together they could cover the heap's ground `depth` times.
    """
    area = sum(int((rgba[..., 3] > 127).sum()) for rgba, _ in insects)
    radii = np.sqrt(area / depth / np.pi) * rng.uniform(0.7, 1.4) ** np.array([1, -1])
    shadow, boxes, classes = rng.uniform(0, 0.55), list(scene.boxes), list(scene.classes)
    on_top = np.full(scene.pixels.shape[:2], -1, np.int16)
    for n, (x1, y1, x2, y2) in enumerate(scene.boxes.astype(int)):
        on_top[y1:y2, x1:x2] = n
    whole = [int((on_top == n).sum()) for n in range(len(boxes))]
    for rgba, class_index in insects:
        shape = body_box(rgba, 0, 0)
        angles, reaches = rng.uniform(0, 2 * np.pi, 6), np.sqrt(rng.random((6, 1)))
        places = middle + radii * reaches * np.column_stack([np.cos(angles), np.sin(angles)])
        others = centres(np.array(boxes).reshape(-1, 4))
        apart = np.linalg.norm(places[:, None] - others, axis=2).min(1, initial=np.inf)
        x, y = places[(apart > _LEAST_APART * sizes(shape).max()).argmax()]
        ground, part = overlap_of(scene.pixels, rgba, x, y)
        solid = rgba[part][..., 3] > 127
        lay(scene.pixels, rgba, x, y, shadow)
        on_top[ground][solid] = -1 if class_index is None else len(boxes)
        if class_index is not None:
            boxes.append(shape + np.round([x, y, x, y]))
            classes.append(class_index)
            whole.append(int(solid.sum()))
    in_sight = np.bincount(on_top[on_top >= 0], minlength=len(boxes))
    scene.boxes = np.array(boxes, np.float32).reshape(-1, 4)
    scene.classes = np.array(classes, np.int64)
    scene.classes[(in_sight < _LEAST_IN_SIGHT * np.array(whole)) & (scene.classes >= 0)] = BURIED
