import numpy as np
import pytest

from rigs.trays import tray_jpeg
from trapd.files import photos_in
from trapd.species import TARGETS, UNIDENTIFIED
from trapd.tasks.worker.counting import count_photo
from trapd.tasks.worker.model import Model
from trapd.vision.boxes import Detections
from trapd.vision.bundle import open_bundle
from trapd.vision.counter import Counter
from trapd.vision.embedder import Seen
from trapd.vision.examples import Examples
from trapd.vision.groups import groups_of
from trapd.vision.photo import Photo, read_photo
from trapd.vision.sightings import Candidates

LOOKS = np.linalg.qr(np.random.default_rng(0).normal(size=(256, 4)))[0].T


def like(look, count, seed=0):
    values = LOOKS[look] + np.random.default_rng(seed).normal(0, 0.04, (count, 256))
    return (values / np.linalg.norm(values, axis=1, keepdims=True)).astype(np.float32)


def named(counter, look, length_mm, lures):
    found = Detections(np.array([[0, 0, 90, 90.0]]), np.array([0.9]), np.array([0]), np.zeros(1))
    seen = Candidates(found, np.array([length_mm]), Seen(np.array([4.0]), like(look, 1, 9)))
    (moth,) = counter.scored(seen, lures).moths()
    return moth.species, set(moth.could_be)


@pytest.fixture(scope="module")
def taught():
    counter = Counter(open_bundle())
    labels = np.repeat(["armyworm", UNIDENTIFIED, "bollworm"], 10)
    views = np.vstack([like(look, 40) for look in range(3)]).reshape(30, 4, 256)
    counter.learn(Examples(views, np.full(30, 20.0), labels), "x")
    return counter


@pytest.mark.parametrize(
    ("length_mm", "lures", "name", "could_be"),
    [
        (20, ["corn_borer"], "corn_borer", set()),
        (12, ["bollworm"], "bollworm", set()),
        (9, ["bollworm"], UNIDENTIFIED, {"beet_armyworm"}),
        (60, ["bollworm"], UNIDENTIFIED, set()),
        (20, [], UNIDENTIFIED, set(TARGETS)),
        (20, TARGETS, UNIDENTIFIED, set(TARGETS)),
        (38, ["armyworm", "corn_borer"], UNIDENTIFIED, {"armyworm", "bollworm"}),
    ],
)
def test_only_a_single_lure_names_a_moth_of_unknown_look(counter, length_mm, lures, name, could_be):
    assert named(counter, 3, length_mm, lures) == (name, could_be)


def test_what_the_site_has_taught_comes_before_the_lure(taught):
    assert [named(taught, look, 20, ["bollworm"])[0] for look in range(4)] == [
        *("armyworm", UNIDENTIFIED, "bollworm", "bollworm")
    ]


def test_a_moth_taught_as_another_may_still_be_a_species_that_was_never_taught(taught):
    assert named(taught, 1, 20, TARGETS) == (UNIDENTIFIED, {"corn_borer", "beet_armyworm"})


def test_no_shipped_example_stands_in_for_the_corn_borer_yet_it_is_counted(counter):
    assert set(counter.shipped.labels) == {*TARGETS, UNIDENTIFIED} - {"corn_borer"}
    assert set(counter.species) == set(TARGETS)


@pytest.mark.long
def test_a_result_says_that_its_names_rest_on_the_lure_or_has_every_species_in_doubt():
    model, photo = Model(open_bundle(), None, None), tray_jpeg(12)
    lured, unlured = (count_photo(model, photo, 400, None, lures) for lures in (["armyworm"], []))
    assert "named_by_lure" in lured.flags
    assert lured.summary["counts"]["armyworm"] >= 10
    assert {"unnamed", "uncertain"} <= set(unlured.flags)
    assert all(unlured.summary["bounds"][key][1] > 0 for key in TARGETS)


def test_four_lures_give_no_pest_s_name_to_a_tray_of_other_moths(data, counter):
    paths = [next(p for p in photos_in(data / "belt") if n in p.name) for n in ("02934", "00323")]
    paths += [next(p for p in photos_in(data / "belt") if n in p.name) for n in ("01299", "01490")]
    pixels = [read_photo(path).pixels for path in paths]
    tray = Photo.of(np.vstack([np.hstack(pixels[:2]), np.hstack(pixels[2:])]))
    found = counter.examine(tray, 400, None, TARGETS).counted
    assert len(found) > 20
    assert "beet_armyworm" not in found.species
    assert "corn_borer" not in found.species


@pytest.mark.long
@pytest.mark.parametrize(("trap", "width_mm"), [("light-table", 330), ("orchard-liners", 330)])
def test_a_trap_without_pests_gets_hardly_a_pest_s_name(data, counter, trap, width_mm):
    names = [
        name
        for path in photos_in(data / "traps" / trap)[::4]
        for name in counter.examine(read_photo(path), width_mm, None, TARGETS).counted.species
    ]
    assert len(names) > 15
    assert np.isin(names, TARGETS).mean() <= 0.05


def test_look_alikes_share_a_group():
    groups = groups_of(np.vstack([like(look, 5) for look in range(4)])).reshape(4, 5)
    assert (groups == groups[:, :1]).all()
    assert len(set(groups[:, 0])) == 4
    assert groups_of(like(0, 0)).size == 0
