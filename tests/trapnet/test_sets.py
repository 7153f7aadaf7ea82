import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from trapd.errors import TrapError
from trapd.species import TARGETS
from trapd.vision.voc_writer import write_voc
from trapnet.data.samples import Samples
from trapnet.data.sets import read_set
from trapnet.recipe import load_recipe


@pytest.fixture
def own(voc, tmp_path):
    return shutil.copytree(voc, tmp_path / "set")


def test_a_set_without_lists_is_split_three_ways_with_the_paper_s_labels(voc):
    data = read_set(voc, 400)
    paths = [photo.path for photo in data.train + data.tune + data.val]
    assert (len(paths), len(set(paths)), data.faults) == (8, 8, [])
    assert data.tune
    assert data.val
    assert Samples(data.train, load_recipe("yolov4-corn"), voc).classes == list(TARGETS)


def test_of_thirty_photos_a_fifth_at_least_is_held_out(tmp_path):
    for n in range(30):
        noise = np.random.default_rng(n).integers(256, size=(240, 320, 3), dtype=np.uint8)
        Image.fromarray(noise).save(photo := tmp_path / "tray.jpg")
        write_voc(tmp_path / "set", f"night-{n}", photo, (320, 240), 400, [])
    data = read_set(tmp_path / "set", 400)
    assert (len(data.val), len(data.train + data.tune)) == (6, 24)
    assert len(data.tune) >= 3


def test_copies_of_held_out_photos_and_photos_without_labels_are_left_out(own):
    held_out = read_set(own, 400).val[0].path
    mirrored = ImageOps.mirror(Image.open(held_out)).resize((800, 600)).point(lambda v: v * 0.8)
    mirrored.save(own / "JPEGImages/copy.JPG", quality=70)
    shutil.copy(own / f"Annotations/{held_out.stem}.xml", own / "Annotations/copy.xml")
    shutil.copy(held_out, own / "JPEGImages/bare.jpg")
    (own / "ImageSets/Main").mkdir(parents=True)
    (own / "ImageSets/Main/val.txt").write_text(f"\ufeff{held_out.stem}\r\n", "utf-8")
    data = read_set(own, 400)
    assert not {"copy", "bare"} & {photo.path.stem for photo in data.train + data.tune}
    assert any("copy.JPG: a copy of held-out" in fault for fault in data.faults)
    assert any("bare.jpg: no label file" in fault for fault in data.faults)


def test_roboflow_s_copies_of_one_source_stay_together(own):
    for n in range(8):
        for folder, suffix in (("JPEGImages", "jpg"), ("Annotations", "xml")):
            (own / folder / f"托盘{n}.{suffix}").rename(
                own / folder / f"s{n // 2}_jpg.rf.{n}ab.{suffix}"
            )
    data = read_set(own, 400)
    assert [len(photos) % 2 for photos in (data.train, data.tune, data.val)] == [0, 0, 0]


def test_numbers_past_the_paper_s_need_a_map_which_replaces_the_paper_s(own):
    for xml in own.glob("Annotations/*"):
        xml.write_text(xml.read_text("utf-8").replace("<name>2<", "<name>11<"), "utf-8")
    with pytest.raises(TrapError, match="--map"):
        read_set(own, 400)
    photo = read_set(own, 400, ["11=Beet armyworm"]).train[0]
    assert {photo.labels[n] for n in np.flatnonzero(photo.moths)} == {"beet_armyworm"}


def test_the_round_tray_s_polygons_and_coarse_classes_are_read(data):
    found = read_set(data / "round-tray", 500)
    photos = found.train + found.tune + found.val
    assert (len(photos), sum(photo.moths.sum() for photo in photos)) == (4, 9)
