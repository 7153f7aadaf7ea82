"""A picture with its boxes, and the crops and mosaics made of such pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from trapd.vision.boxes import areas, centres, clipped

UNSURE, BURIED = -1, -2


@dataclass
class Scene:
    """A box of class UNSURE is neither a target nor background. A BURIED moth hardly shows."""

    pixels: np.ndarray
    boxes: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.float32))
    classes: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    # What is no moth but may be taken for one. Only a whole photo has these.
    others: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.float32))

    def cut_to_frame(self) -> "Scene":
        """Clip the boxes to the picture. A moth that is mostly outside becomes unsure."""
        boxes = clipped(self.boxes, self.pixels.shape[1], self.pixels.shape[0])
        share = areas(boxes) / np.maximum(areas(self.boxes), 1e-6)
        classes = np.where(share < 0.5, UNSURE, self.classes)
        return Scene(self.pixels, boxes[share > 0.1], classes[share > 0.1])


def random_crop(
    scene: Scene, width: int, height: int, zoom: float, rng: np.random.Generator
) -> Scene:
    """A window of the scene, mirrored and turned by right angles.

    It most often holds a moth, or one of the `others`.
    """
    extent = np.array(scene.pixels.shape[1::-1])
    targets = scene.boxes[scene.classes >= 0]
    if len(scene.others) and rng.random() < (0.35 if len(targets) else 1):
        targets = scene.others
    turn = np.diag(rng.choice([-1, 1], 2))[:: rng.choice([-1, 1])]
    window = np.abs(turn.T @ (width, height)) / zoom
    centre = rng.uniform(0, extent)
    if len(targets) and rng.random() < 0.75:
        centre = centres(targets[rng.integers(len(targets))]) + rng.uniform(-0.4, 0.4, 2) * window
    slack = np.maximum(extent - window, 0) / 2
    centre = centre.clip(extent / 2 - slack, extent / 2 + slack)
    linear = turn * zoom
    shift = np.array([width, height]) / 2 - linear @ centre
    source = cv2.blur(scene.pixels, (2, 2)) if zoom < 0.45 else scene.pixels
    # Boxes measure from a pixel's corner and OpenCV from its centre.
    matrix = np.column_stack([linear, shift + linear @ (0.5, 0.5) - 0.5])
    border = np.median(scene.pixels[::16, ::16], (0, 1)).tolist()
    pixels = cv2.warpAffine(source, matrix, (width, height), borderValue=border)
    corners = scene.boxes.reshape(-1, 2, 2) @ linear.T + shift
    boxes = np.hstack([corners.min(1), corners.max(1)]).astype(np.float32)
    return Scene(pixels, boxes, scene.classes).cut_to_frame()


def mosaic(
    scenes: Sequence[Scene], side: int, zooms: Sequence[float], rng: np.random.Generator
) -> Scene:
    """Crops of four scenes that meet at a random point."""
    x, y = (rng.uniform(0.3, 0.7, 2) * side).astype(int)
    pixels = np.empty((side, side, 3), np.uint8)
    boxes, classes = [], []
    quarters = [(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)]
    for scene, zoom, (x1, y1, x2, y2) in zip(scenes, zooms, quarters, strict=True):
        part = random_crop(scene, x2 - x1, y2 - y1, zoom, rng)
        pixels[y1:y2, x1:x2] = part.pixels
        boxes.append(part.boxes + np.array([x1, y1, x1, y1], np.float32))
        classes.append(part.classes)
    return Scene(pixels, np.concatenate(boxes), np.concatenate(classes))


def padded(scene: Scene, rng: np.random.Generator) -> Scene:
    """Part of the picture made quite flat, as where a photo ends inside a tile or is burnt out.

    A network that has never met a flat area finds hundreds of moths in one.
    """
    width, height = (rng.uniform(0.3, 1.3, 2).clip(max=1) * len(scene.pixels)).astype(int)
    kept = Scene(scene.pixels[:height, :width], scene.boxes, scene.classes).cut_to_frame()
    fills = [np.median(scene.pixels[::8, ::8], (0, 1)), 0, 255]
    pixels = np.full_like(scene.pixels, fills[rng.choice(3, p=(0.7, 0.2, 0.1))])
    pixels[:height, :width] = kept.pixels
    return Scene(pixels, kept.boxes, kept.classes)


def joined(scenes: Sequence[Scene]) -> Scene:
    """Four square pictures of one size as one of twice the side."""
    side = len(scenes[0].pixels)
    corners = np.array([(0, 0), (side, 0), (0, side), (side, side)], np.float32)
    rows = [np.hstack([scene.pixels for scene in pair]) for pair in (scenes[:2], scenes[2:])]
    boxes = [scene.boxes + np.tile(at, 2) for scene, at in zip(scenes, corners, strict=True)]
    return Scene(np.vstack(rows), np.vstack(boxes), np.concatenate([s.classes for s in scenes]))


def mixed_up(first: Scene, second: Scene, share: float) -> Scene:
    """MixUp: two pictures blended, with the boxes of both."""
    pixels = cv2.addWeighted(first.pixels, share, second.pixels, 1 - share, 0)
    return Scene(
        pixels, np.vstack([first.boxes, second.boxes]), np.append(first.classes, second.classes)
    )
