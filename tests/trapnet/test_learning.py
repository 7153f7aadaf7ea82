"""Training that takes minutes: each recipe really learns, and the paper's own runs in a trap."""

import runpy
import subprocess

import numpy as np
import pytest

from rigs.site import BIN, REPOSITORY
from trapd.species import TARGETS
from trapd.vision.bundle import open_bundle
from trapnet import bundling
from trapnet.data.samples import Samples
from trapnet.data.scene import Scene
from trapnet.data.sets import read_set
from trapnet.evaluation import scored
from trapnet.recipe import RECIPES, load_recipe
from trapnet.runs import load_detector
from trapnet.training import SAVE_SECONDS, Training

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sixteen(data):
    """Real photos of three moths or more, in which every moth has a box."""
    prepare = runpy.run_path(REPOSITORY / "engines/corn-resnet/prepare.py")
    photos = prepare["with_model_labels"](read_set(data / "belt", 200, split=False).val, "belt")
    return [photo for photo in photos if photo.moths.sum() >= 3][:16]


class Unchanged(Samples):
    """Whole photos as the trap will give them, so that only network, loss and export are tried."""

    def draw(self, side, rng):
        scene = self._any_scene(rng)
        pixels = np.empty((*self.recipe.input_size[::-1], 3), np.uint8)
        pixels[:] = np.median(scene.pixels[::16, ::16], (0, 1))
        pixels[: len(scene.pixels)] = scene.pixels
        return Scene(pixels, scene.boxes, scene.classes)


def small(name):
    """A quarter of the width, but for the small networks. Those keep their public weights."""
    recipe = load_recipe(name)
    network = {
        "narrow": 1 if recipe.finds == "moths" else 0.25,
        "whole_backbone": recipe.network.backbone in ("mobilenetv3", "efficientnet"),
    }
    stage = {"frozen": "backbone", "epochs": 1, "batch": 4, "learning_rate": 0.005, "side": 128}
    changes = {"input_size": (160, 128), "network": network, "stages": [stage]}
    passes = 60 if recipe.network.neck == "yolov7" else 100
    pictures = {"composed": 0, "per_photo": passes, "per_epoch": None}
    return recipe.but(px_per_mm=None, most_px_per_mm=None, pictures=pictures, **changes)


@pytest.mark.parametrize("name", sorted(path.stem for path in RECIPES.glob("*.yaml")))
def test_each_recipe_fits_sixteen_real_photos(name, sixteen, data, tmp_path):
    start = open_bundle() if name in ("fine-tune", "own-tray") else True
    list(Training(Unchanged(sixteen, small(name), data), tmp_path, start).epochs(SAVE_SECONDS))
    report = scored(bundling.export_bundle(tmp_path, tmp_path / "bundle"), sixteen, tmp_path)
    assert report["photos"] == 16
    assert report["species"]["any moth"]["ap"] >= 0.9


def test_yolov4_corn_at_full_size_is_trained_installed_and_names_a_catch(large_voc, tmp_path, site):
    stage = {"frozen": "nothing", "epochs": 1, "batch": 8, "learning_rate": 0.0005, "side": 64}
    short = load_recipe("yolov4-corn").but(
        stages=[stage], pictures={"per_epoch": 16_000, "mosaic": 0, "zoom": 1.1}
    )
    (tmp_path / "short.yaml").write_text(short.model_dump_json())
    options = ["--recipe", tmp_path / "short.yaml", "--out", tmp_path, "--no-pretrained"]
    subprocess.run([BIN / "trapnet", "train", large_voc, *options], check=True)
    detector, recipe, classes = load_detector(tmp_path)
    assert sum(parameter.numel() for parameter in detector.parameters()) > 64e6
    assert (recipe.input_size, classes) == ((416, 416), list(TARGETS))
    held_out = open_bundle(tmp_path / "bundle").manifest.accuracy["species"]
    assert held_out["any moth"]["ap"] > 0.9
    for key in TARGETS:
        assert min(held_out[key][share]["value"] for share in ("recall", "precision")) > 0.6, key

    site.configure(model={})
    site.trapctl("model", "install", tmp_path / "bundle")
    site.trapctl("capture-now")
    (reading,) = site.readings()
    assert reading.model == open_bundle(tmp_path / "bundle").id
    assert site.pulses() >= 1
    assert list(reading.counts) == [*TARGETS, "unidentified"]
    assert all(reading.counts[key] > 0 for key in TARGETS), reading.counts
