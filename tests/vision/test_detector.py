import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigs.trays import drawn, insects
from trapd.vision.boxes import Detections, iou
from trapd.vision.bundle import Suppression
from trapd.vision.nms import lower_parts, suppress
from trapd.vision.photo import Photo
from trapd.vision.tiles import detect_tiled


def found(boxes, scores, classes=None):
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    return Detections(
        boxes, np.array(scores), np.array(classes or [0] * len(scores)), np.zeros(len(scores))
    )


@pytest.mark.parametrize(
    ("method", "second"),
    [("gaussian", [0.8 * math.exp(-0.25 / 0.5)]), ("linear", [0.4]), ("plain", [])],
)
def test_an_overlap_of_a_half_lowers_or_deletes_the_weaker_box(method, second):
    boxes = found([(0, 0, 30, 10), (10, 0, 40, 10), (90, 0, 99, 9)], [0.9, 0.8, 0.3])
    kept = suppress(boxes, Suppression(method=method), 0.2)
    assert kept.scores == pytest.approx([0.9, *second, 0.3])


def test_one_moth_never_gets_two_species():
    kept = suppress(found([(0, 0, 9, 9)] * 2, [0.7, 0.9], [0, 1]), Suppression(), 0.3)
    assert kept.classes.tolist() == [1]


def test_a_wing_inside_a_large_moth_is_lowered_and_a_neighbour_is_not():
    boxes = found([(0, 0, 90, 90), (10, 10, 40, 40), (75, 0, 105, 30)], [0.9, 0.6, 0.6])
    assert lower_parts(boxes, Suppression(inside=0.7)).scores.tolist() == [0.9, 0.3, 0.6]


def blobs(tile):
    """A perfect detector of squares, which like a real one sees only its own tile."""
    boxes = [
        cv2.boundingRect((tile[..., 0] == v).astype(np.uint8)) for v in np.unique(tile[..., 0]) if v
    ]
    return found([(x, y, x + w, y + h) for x, y, w, h in boxes], [0.9] * len(boxes))


@given(st.integers(0, 430), st.integers(0, 330), st.integers(8, 70))
def test_a_moth_anywhere_on_a_tiled_photo_comes_back_once_and_whole(x, y, side):
    pixels = np.zeros((400, 500, 3), np.uint8)
    pixels[y : y + side, x : x + side] = 1
    assert detect_tiled(pixels, (200, 160), 50, blobs).boxes.tolist() == [
        [x, y, x + side, y + side]
    ]


def test_touching_moths_on_a_seam_stay_two():
    pixels = np.zeros((160, 340, 3), np.uint8)
    pixels[50:80, 150:180], pixels[60:90, 160:190] = 1, 2
    assert len(detect_tiled(pixels, (200, 160), 50, blobs)) == 2


@pytest.mark.long
@pytest.mark.parametrize("width_mm", [300, 400, 560])
def test_the_shipped_model_finds_drawn_moths_in_one_tile_or_four(counter, width_mm):
    pixels, boxes = drawn(insects(40))
    moths = counter.count(Photo.of(pixels), width_mm)
    assert len(boxes) <= len(moths) <= len(boxes) + 2 * (width_mm != 400)
    assert iou(boxes, moths.boxes).max(1).min() > 0.5


def test_what_lies_outside_the_outline_is_left_out(counter):
    pixels, boxes = drawn(insects(20))
    left = [(0, 0), (0.5, 0), (0.5, 1), (0, 1)]
    assert (
        len(counter.count(Photo.of(pixels), 400, left)) == (boxes[:, 0] + boxes[:, 2] < 2000).sum()
    )
