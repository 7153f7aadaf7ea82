import numpy as np
import pytest

from trapd.vision.synthetic.moths import draw_moth
from trapd.vision.synthetic.sprites import body_box
from trapnet.data.compose import with_legs
from trapnet.data.crops import bare_patches
from trapnet.data.heaps import add_heap
from trapnet.data.samples import Samples
from trapnet.data.scene import BURIED, UNSURE, Scene, joined, mosaic, padded, random_crop
from trapnet.data.sets import read_set
from trapnet.recipe import load_recipe

RED = (255, 0, 0)


def marked(rng):
    """A red moth on a mottled green tray."""
    pixels = rng.integers(100, 200, (96, 96, 3), np.uint8) * np.array([0, 1, 0], np.uint8)
    x, y = rng.integers(0, 66, 2)
    pixels[y : y + 20, x : x + 30] = RED
    return Scene(pixels, np.array([[x, y, x + 30, y + 20]], np.float32), np.array([0]))


CHANGES = {
    "crop": lambda rng: random_crop(marked(rng), 48, 64, 0.8, rng),
    "mosaic": lambda rng: mosaic([marked(rng) for _ in range(4)], 128, [0.6, 1, 1, 1.4], rng),
    "joined": lambda rng: joined([marked(rng) for _ in range(4)]),
    "padded": lambda rng: padded(marked(rng), rng),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_boxes_follow_their_moths(change):
    rng, boxes = np.random.default_rng(0), 0
    for scene in (change(rng) for _ in range(40)):
        red = (scene.pixels[..., 0] > 160) & (scene.pixels[..., 2] == 0)
        for x1, y1, x2, y2 in scene.boxes[scene.classes != UNSURE].astype(int):
            assert red[y1 + 2 : y2 - 1, x1 + 2 : x2 - 1].all()
            boxes += 1
        for x1, y1, x2, y2 in scene.boxes.astype(int):
            red[y1 : y2 + 1, x1 : x2 + 1] = False
        assert red.sum() <= 0.1 * 600 * 4  # a sliver of a moth has no box
    assert boxes >= 15


@pytest.mark.long
def test_pictures_smaller_than_the_photos_still_show_the_flat_padding_of_a_tile(voc):
    recipe = load_recipe("corn-resnet").but(pictures={"composed": 0})
    samples, rng = Samples(read_set(voc, 400).train, recipe, voc), np.random.default_rng(0)
    edges = [samples.draw(64, rng).pixels[:, -12:] for _ in range(300)]
    black_or_white = [edge for edge in edges if (edge == 0).all() or (edge == 255).all()]
    assert 0 < len(black_or_white) < 30


def test_legs_stick_out_and_leave_the_wings():
    rng = np.random.default_rng(0)
    moth = draw_moth("armyworm", rng).posed(5, 30)
    legged = with_legs(moth, body_box(moth, 0, 0), rng)
    assert (legged[..., 3] > moth[..., 3].astype(int) + 60).sum() > 20
    wings = moth[..., 3] == 255
    assert (np.abs(legged.astype(int) - moth)[wings].max(1) <= 1).mean() > 0.7


@pytest.mark.parametrize(("on_top", "classes"), [(0, [BURIED, 0]), (None, [BURIED])])
def test_a_moth_that_a_heap_covers_is_marked_as_buried(on_top, classes):
    scene = Scene(np.zeros((200, 200, 3), np.uint8))
    small, large = (np.full((side, side, 4), 255, np.uint8) for side in (20, 120))
    add_heap(
        scene, [(small, 0), (large, on_top)], np.array([100, 100]), 9, np.random.default_rng(0)
    )
    assert scene.classes.tolist() == classes


def test_a_bare_patch_holds_no_moth(voc):
    photo = read_set(voc, 400).train[0]
    rng = np.random.default_rng(0)
    covered = photo.plus(np.array([0, 0, *photo.size]), ["unsure"])
    assert (len(bare_patches([photo] * 3, rng)) > 0, bare_patches([covered], rng)) == (True, [])


@pytest.mark.parametrize("seed", range(12))
def test_boxes_follow_their_moths_through_crops_and_mosaics(seed):
    pixels, rng = np.zeros((150, 200, 3), np.uint8), np.random.default_rng(seed)
    pixels[40:70, 60:110] = 255
    scene = Scene(pixels, np.array([[60, 40, 110, 70]], np.float32), np.array([0]))
    for made in (
        random_crop(scene, 96, 128, 0.8, rng),
        mosaic([scene] * 4, 192, [0.6, 1, 1, 1.4], rng),
    ):
        for x1, y1, x2, y2 in made.boxes.round().astype(int):
            assert made.pixels[y1:y2, x1:x2].mean() > 215
        assert set(made.classes) <= {0, UNSURE}
        assert (made.pixels[..., 0] > 127).sum() <= 1.1 * np.prod(
            made.boxes[:, 2:] - made.boxes[:, :2], 1
        ).sum() + 400
