"""Finds moths: scales the photo for the detector, tiles it, and suppresses repeats."""

import numpy as np

from trapd.errors import PhotoError
from trapd.notices import Notice
from trapd.vision.boxes import Detections
from trapd.vision.bundle import DetectorSpec
from trapd.vision.nms import lower_parts, suppress
from trapd.vision.photo import Photo, resized
from trapd.vision.runtimes import Network, as_input
from trapd.vision.tiles import detect_tiled, starts

_GREY = np.array([0.299, 0.587, 0.114], np.float32)
_MOST_SCALED_PIXELS = 40_000_000
# A photo that overhangs the input by less than this is shrunk to fit, which saves three tiles.
_SHRINK_TO_FIT = 1.08


def find(photo: Photo, width_mm: float, spec: DetectorSpec, network: Network) -> Detections:
    """Boxes are in the upright photo's own pixels."""
    overlap = min(round(spec.overlap_mm * (spec.px_per_mm or 0)), min(spec.input_size) // 2)
    scale = _scale(photo, width_mm, spec, overlap)
    if photo.width * photo.height * scale**2 > _MOST_SCALED_PIXELS:
        raise PhotoError(Notice("photo_area_too_large", width_mm=width_mm))
    pixels = resized(photo.pixels, scale / photo.scale)

    def detect(tile: np.ndarray) -> Detections:
        rows = network(as_input([tile]))[0]
        if not np.isfinite(rows).all():
            raise FloatingPointError("the detector's output is not a number")
        found = Detections.of(rows, spec.sees_heaps, spec.threshold)
        return suppress(found, spec.suppression, spec.threshold)

    found = lower_parts(detect_tiled(pixels, spec.input_size, overlap, detect), spec.suppression)
    back = np.array([photo.width / pixels.shape[1], photo.height / pixels.shape[0]] * 2)
    found = found.with_boxes(found.boxes * back)
    return found[contrasts(photo, found.boxes) >= spec.least_contrast]


def contrasts(photo: Photo, boxes: np.ndarray) -> np.ndarray:
    """The spread of the grey in each box, as a share of its mean."""
    shares = []
    for x1, y1, x2, y2 in (boxes * photo.scale).astype(int).clip(0):
        part = photo.pixels[y1 : y2 + 1, x1 : x2 + 1]
        grey = part @ _GREY if part.size else np.zeros(1)
        shares.append(grey.std() / (grey.mean() + 1))
    return np.array(shares)


def _scale(photo: Photo, width_mm: float, spec: DetectorSpec, overlap: int) -> float:
    scale = spec.scale_for(photo.width, photo.height, width_mm)
    sides = list(zip((photo.width, photo.height), spec.input_size, strict=True))
    fit = min(tile / length for length, tile in sides)
    if fit < scale < fit * _SHRINK_TO_FIT:
        return fit
    if spec.most_px_per_mm is None:
        return scale
    filling = min(
        (len(starts(round(length * scale), tile, overlap)) * (tile - overlap) + overlap) / length
        for length, tile in sides
    )
    return min(filling, spec.most_px_per_mm * width_mm / photo.width)
