"""Runs a detector over a picture that is larger than its input."""

import math
from collections.abc import Callable

import numpy as np

from trapd.vision.boxes import Detections, areas, clipped, iou, share_inside

_EDGE_PX = 4


def starts(length: int, tile: int, overlap: int) -> list[int]:
    """The fewest evenly spaced tiles that cover a length and share at least `overlap`."""
    if length <= tile:
        return [0]
    count = math.ceil((length - overlap) / (tile - overlap))
    return [round(n * (length - tile) / (count - 1)) for n in range(count)]


def detect_tiled(
    pixels: np.ndarray,
    size: tuple[int, int],
    overlap: int,
    detect: Callable[[np.ndarray], Detections],
) -> Detections:
    """`detect` gets pictures of exactly `size`. A moth on a seam comes back once."""
    height, width = pixels.shape[:2]
    parts, tiles, cuts = [], [], []
    for top in starts(height, size[1], overlap):
        for left in starts(width, size[0], overlap):
            found = detect(_padded(pixels[top : top + size[1], left : left + size[0]], size))
            boxes = clipped(found.boxes, *size) + np.array([left, top, left, top])
            frame = np.array([left, top, left + size[0], top + size[1]])
            inner = np.array([left > 0, top > 0, frame[2] < width, frame[3] < height])
            cut = (np.abs(boxes - frame) < _EDGE_PX) & inner
            # A scrap that is shorter than the overlap lies whole in the next tile.
            extent = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
            scrap = (cut & (extent < overlap - 3 * _EDGE_PX)).any(1)
            inside = clipped(boxes, width, height)
            keep = ~scrap & (areas(inside) > 0.3 * areas(boxes))
            parts.append(found.with_boxes(inside)[keep])
            cuts.append(cut.any(1)[keep])
            tiles.append(np.full(keep.sum(), len(parts)))
    if len(parts) == 1:
        return parts[0]
    return _merged(Detections.joined(parts), np.concatenate(tiles), np.concatenate(cuts))


def _padded(part: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if part.shape[1::-1] == size:
        return part
    tile = np.empty((size[1], size[0], 3), np.uint8)
    tile[:] = np.tile(np.median(part[::16, ::16], (0, 1)).astype(np.uint8), (size[0], 1))
    tile[: part.shape[0], : part.shape[1]] = part
    return tile


def _merged(found: Detections, tiles: np.ndarray, cut: np.ndarray) -> Detections:
    """Each kept box absorbs at most one box from every other tile, so touching moths stay two."""
    boxes, alive, kept = found.boxes.copy(), np.ones(len(found), bool), []
    for n in np.lexsort((-found.scores, cut)):
        if not alive[n]:
            continue
        alive[n] = False
        kept.append(n)
        likeness = np.where(
            cut, share_inside(boxes, boxes[n][None])[:, 0], iou(boxes, boxes[n][None])[:, 0]
        )
        twins = alive & (tiles != tiles[n]) & (likeness > np.where(cut & cut[n], 0.3, 0.45))
        for tile in np.unique(tiles[twins]):
            twin = np.where(twins & (tiles == tile), likeness, 0).argmax()
            alive[twin] = False
            if cut[n]:
                boxes[n, :2] = np.minimum(boxes[n, :2], boxes[twin, :2])
                boxes[n, 2:] = np.maximum(boxes[n, 2:], boxes[twin, 2:])
    return found.with_boxes(boxes)[np.array(kept, int)]
