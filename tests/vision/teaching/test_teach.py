import json
import shutil

import numpy as np
import pytest

from rigs.trays import drawn, encoded, insects, tray_jpeg
from trapd.files import photos_in
from trapd.species import TARGETS
from trapd.vision.bundle import SHIPPED
from trapd.vision.classifier import fit
from trapd.vision.crops import crop
from trapd.vision.examples import Examples
from trapd.vision.photo import read_photo
from trapd.vision.teaching.lessons import Lessons
from trapd.vision.voc_writer import write_voc


@pytest.fixture
def trap(site):
    (site.folder / "tray.jpg").write_bytes(tray_jpeg(24, seed=9))
    return site.configure(camera={"kind": "folder", "directory": "."})


def singles(folder, names, seed=1, each=10):
    """Some of each species in `names`, cropped from tightly to loosely, under the name given."""
    catch = [i._replace(kind=list(names)[n % len(names)]) for n, i in enumerate(insects(60, seed))]
    pixels, boxes = drawn(catch[: each * len(names)])
    for n, box in enumerate(boxes):
        path = folder / names[catch[n].kind] / f"{n}.JPG"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encoded(crop(pixels, box, 200, 1.05 + 0.1 * (n % 7))))
    return folder


def truth(key):
    return sum(insect.kind == key for insect in insects(24, seed=9))


ALL = {
    "armyworm": "黏虫",
    "bollworm": "Cotton Bollworm",
    "corn_borer": "3",
    "beet_armyworm": "BEET_ARMYWORM",
}


@pytest.mark.long
def test_teaching_names_the_site_s_moths_revises_old_readings_and_can_be_undone(trap):
    before = trap.json("capture-now")
    folder = singles(trap.folder.parent / "examples", ALL)
    (folder / "3" / "broken.jpg").write_bytes(b"junk")
    done = trap.trapctl("teach", folder, "--json")
    report = json.loads(done.stdout)
    assert "broken.jpg" in done.stderr
    assert {
        key: figures["examples"] for key, figures in report["species"].items()
    } == dict.fromkeys(TARGETS, 10)
    assert report["advice"] == ["add 8 more: moths of other species"]
    assert trap.json("recount")["revised"] == 1
    (after,) = trap.readings()
    assert (before["provisional"], after.provisional, after.revision) == (sorted(TARGETS), (), 2)
    assert after.counts == {key: truth(key) for key in after.counts}
    trap.trapctl("teach", "--undo")
    assert trap.json("count", "tray.jpg")["model"] == before["model"]


@pytest.mark.long
def test_a_map_renames_labels_and_leaves_out_the_unsure(trap):
    names = {"armyworm": "7", "bollworm": "Big One", "corn_borer": "1"}
    folder = singles(trap.folder.parent / "examples", names, each=3)
    trap.trapctl("teach", folder, "--map", "7=黏虫", "--map", "big one = bollworm")
    assert Lessons(trap.storage).tally() == {"armyworm": 3, "bollworm": 3}
    assert "THEIRS=OURS" in trap.trapctl("teach", folder, "--map", "7", status=2).stderr


@pytest.mark.long
def test_a_large_lesson_from_a_camera_unlike_the_shipped_one_is_kept(trap):
    for seed in range(3):
        batch = singles(trap.folder.parent / str(seed), ALL, seed, each=15)
        for path in batch.glob("*/*"):
            (path.parents[2] / "all" / path.parent.name).mkdir(parents=True, exist_ok=True)
            path.rename(path.parents[2] / "all" / path.parent.name / f"{seed}-{path.name}")
    assert trap.json("teach", trap.folder.parent / "all")["kept"]


@pytest.mark.long
def test_a_lesson_that_makes_naming_worse_is_not_kept(trap):
    trap.trapctl("teach", singles(trap.folder.parent / "right", ALL))
    kept = Lessons(trap.storage).labels()
    swapped = dict(zip(ALL, [*list(ALL)[1:], "armyworm"], strict=True))
    done = trap.trapctl("teach", singles(trap.folder.parent / "wrong", swapped, seed=2), status=1)
    assert "worse" in done.stderr
    assert Lessons(trap.storage).labels() == kept


@pytest.mark.long
def test_a_site_s_own_species_comes_from_boxes_and_outlives_a_model_upgrade(trap, tmp_path):
    catch = [insect for insect in insects(60, seed=3) if insect.kind in TARGETS]
    pixels, boxes = drawn(catch)
    (tmp_path / "boxed.jpg").write_bytes(encoded(pixels))
    names = {
        "bollworm": "Fall armyworm",
        "corn_borer": "not a moth",
        "beet_armyworm": "another moth",
    }
    rows = [(box, names.get(i.kind, "1"), False) for box, i in zip(boxes, catch, strict=True)]
    write_voc(tmp_path / "voc", "a", tmp_path / "boxed.jpg", (2000, 1500), 400, rows)
    trap.trapctl("teach", tmp_path / "voc")
    upgrade = shutil.copytree(SHIPPED, tmp_path / "upgrade") / "model.json"
    upgrade.write_text(upgrade.read_text().replace('"corn-resnet"', '"next"'))
    trap.trapctl("model", "install", upgrade.parent)
    counted = trap.json("count", "tray.jpg")
    assert counted["model"].startswith("next@")
    assert {key: n for key, n in counted["counts"].items() if n} == {
        "armyworm": truth("armyworm"),
        "fall_armyworm": truth("bollworm"),
        "unidentified": truth("beet_armyworm"),
    }


@pytest.mark.long
def test_teaching_one_species_does_not_pull_another_camera_s_moths_toward_it(data, counter):
    def seen(paths, label):
        pixels = [read_photo(path).pixels for path in paths]
        boxes = [np.array([0.08, 0.08, 0.92, 0.92]) * (p.shape[1::-1] * 2) for p in pixels]
        views = counter.embedder.views(list(zip(pixels, boxes, strict=True)))
        return Examples(views, np.full(len(paths), np.nan), np.full(len(paths), label))

    unseen = sorted((data / "moths").iterdir())[::4]
    taught = seen(photos_in(unseen[10]), "armyworm")
    others = seen([path for folder in unseen[11:] for path in photos_in(folder)[:3]], "")
    layer, threshold = fit(counter.shipped, taught[:8]), counter.embedder.spec.name_threshold

    def share_named(examples):
        names = layer.name(examples.views[:, 0], np.full(len(examples), 22.0), threshold)[0]
        return (names == "armyworm").mean()

    assert share_named(taught[8:]) > 0.5
    assert share_named(others) < 0.1
