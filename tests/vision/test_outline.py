import cv2
import numpy as np
import pytest

from rigs.trays import drawn, insects
from trapd.files import photos_in
from trapd.vision.labels import LabelFiles
from trapd.vision.outline import propose_outline
from trapd.vision.photo import Photo, read_photo

TRAY = drawn(insects(25), (1000, 750))[0][40:-40, 40:-40]


def is_inside(outline, x, y):
    return not outline or cv2.pointPolygonTest(np.float32(outline), (x, y), False) >= 0


def test_a_round_tray_on_black_is_outlined():
    disc = cv2.circle(np.zeros(TRAY.shape[:2], np.uint8), (460, 335), 330, 1, -1)
    outline = propose_outline(Photo.of(np.where(disc[..., None], TRAY, 20).astype(np.uint8)))
    assert [is_inside(outline, x, 0.5) for x in (0.1, 0.15, 0.85, 0.9)] == [0, 1, 1, 0]


def test_the_ground_that_shows_past_the_rim_is_left_out():
    pixels = TRAY.copy()
    grass = np.random.default_rng(0).integers(20, 130, (100, 25, 1), np.uint8)
    pixels[100:580, :120] = cv2.resize(grass, (120, 480))[..., None]
    outline = propose_outline(Photo.of(pixels))
    assert [is_inside(outline, x, 0.5) for x in (0.05, 0.15)] == [False, True]


@pytest.mark.parametrize("shade", [0.25, 0.5, 1])
def test_a_shadow_with_a_sharp_edge_is_part_of_the_tray(shade):
    pixels = TRAY.copy()
    pixels[:, :130] = pixels[:, :130] * shade
    assert propose_outline(Photo.of(pixels)) is None


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_photo_has_no_outline(level):
    assert propose_outline(Photo.of(np.full((300, 400, 3), level, np.uint8))) is None


@pytest.mark.long
@pytest.mark.parametrize("folder", ["belt", "traps/orchard-liners"])
def test_no_boxed_moth_of_a_real_trap_is_cut_off(data, folder):
    labels, kept = LabelFiles(data / folder), []
    for path in filter(labels.has, photos_in(data / folder)):
        photo = read_photo(path, 400)
        outline = propose_outline(photo)
        for x1, y1, x2, y2 in labels.boxes(path, photo.width, photo.height).boxes.tolist():
            kept.append(
                is_inside(outline, (x1 + x2) / 2 / photo.width, (y1 + y2) / 2 / photo.height)
            )
    assert len(kept) > 300
    assert all(kept)
