import json
import subprocess

import numpy as np
import pytest

from rigs.site import BIN
from rigs.trays import drawn, encoded, insects
from trapd.errors import UsageError
from trapd.vision.sightings import Findings, Sightings
from trapd.vision.voc_writer import write_voc
from trapnet.data.sets import Labelled, folds_of, leaving_out, read_traps
from trapnet.leave_one_out import figures_of, rows_of
from trapnet.recipe import load_recipe
from trapnet.scoring import share
from trapnet.traps import Traps


def squares(places):
    return np.array([(20 * n, 0, 20 * n + 10, 10) for n in places], np.float32).reshape(-1, 4)


def sighted(places):
    ones = np.ones(len(places))
    return Sightings(
        squares(places),
        ones,
        ones > 0,
        np.full(len(places), "x"),
        ones,
        ones,
        0 * ones,
        np.full(len(places), set()),
        0 * ones,
    )


def test_unsure_boxes_are_scored_both_ways_and_bounds_must_hold_the_truth(tmp_path):
    truth = Labelled(tmp_path, (999, 99), 400).plus(squares(range(12)), ["x"] * 10 + ["unsure"] * 2)
    counted = sighted([*range(6), 10, 30])
    findings = [Findings(counted, sighted([]), 0), Findings(counted, sighted([6, 7]), 1)]
    figures = figures_of([truth, truth], findings)
    shares = {k: (v["hits"], v["of"]) for k, v in figures.items() if isinstance(v, dict)}
    assert (figures["count_error"], figures["false_a_photo"]) == (0.3, 1)
    assert shares == {
        "recall": (12, 20),
        "precision": (12, 14),
        "recall_if_unsure_are_moths": (14, 24),
        "precision_if_unsure_are_not": (12, 16),
        "truth_within_bounds": (1, 2),
        "with_bounds": (1, 2),
        "busy_within_bounds": (1, 2),
    }


@pytest.fixture
def sets(tmp_path):
    for seed, (trap, night) in enumerate((t, n) for t in "ab" for n in "12"):
        pixels, boxes = drawn(insects(3, seed=seed), (400, 300))
        (photo := tmp_path / "tray.jpg").write_bytes(encoded(pixels))
        rows = [(box, "moth", False) for box in boxes]
        write_voc(tmp_path / "sets" / trap / night, f"p{seed}", photo, (400, 300), 400, rows)
    return tmp_path / "sets"


def tiny(**changes):
    stage = {"frozen": "nothing", "epochs": 1, "batch": 2, "learning_rate": 0.001, "side": 64}
    own = {
        "px_per_mm": 0.3,
        "input_size": (128, 96),
        "network": {"narrow": 0.125},
        "pictures": {"per_epoch": 8, "composed": 0},
        "stages": [stage],
    }
    return load_recipe("corn-resnet").but(**own | changes)


@pytest.mark.long
def test_each_trap_is_scored_by_a_model_that_learned_nothing_from_it(sets, tmp_path):
    (tmp_path / "tiny.yaml").write_text(tiny().model_dump_json())
    run = tmp_path / "run"
    options = ["--recipe", tmp_path / "tiny.yaml", "--out", run, "--no-pretrained"]
    subprocess.run([BIN / "trapnet", "leave-one-out", sets, *options], check=True)
    report = json.loads((run / "report.json").read_text())["traps"]
    assert {name: trap["taught"]["recall"]["of"] for name, trap in report.items()} == {
        "a": 6,
        "b": 6,
    }
    traps = Traps(read_traps(sets, 400), [["a"], ["b"]], sets, tiny(), run, False)
    for path in [*run.glob("features/a-*"), *sets.glob("a/*/JPEGImages/*")]:
        path.write_bytes(b"junk")
    assert traps.bundle(["b"]).read("examples.npz")


@pytest.mark.long
def test_a_model_is_kept_only_while_its_recipe_and_its_labels_are_the_same(sets, tmp_path):
    def trained(recipe):
        traps = Traps(read_traps(sets, 400), [["a"], ["b"]], sets, recipe, tmp_path, False)
        file = traps.trained(["b"]) / "detector.pt"
        return file, file.stat().st_mtime_ns

    first = trained(tiny())
    assert trained(tiny(name="other", suppression={"sigma": 0.1})) == first
    assert trained(tiny(pictures={"per_epoch": 4, "composed": 0}))[0] != first[0]
    labels = next(sets.glob("b/*/Annotations/*"))
    labels.write_text(labels.read_text().replace("<name>moth", "<name>beetle", 1))
    assert trained(tiny())[0] != first[0]


def test_traps_are_left_out_together_or_else_alone():
    assert folds_of(list("abcd"), ["a, c"]) == [["a", "c"], ["b"], ["d"]]
    for wrong in (["a,b", "b,c"], ["a,b,c,d"], ["a,e"]):
        with pytest.raises(UsageError):
            folds_of(list("abcd"), wrong)


def test_pheromone_traps_have_a_mean_of_their_own_and_a_trap_of_few_moths_is_in_none():
    def trap(hits, moths):
        figures = {"recall": share(hits, moths), "precision": share(hits, hits), "count_error": 0}
        return {"untaught": figures | {"photos": 1, "false_a_photo": 0}, "taught": None}

    traps = {"a": trap(90, 100), "b": trap(140, 200), "c": trap(30, 60), "d": trap(0, 9)}
    rows = rows_of({"traps": traps}, ["a", "b", "d"])
    assert [(row[0], row[3]) for row in rows[4:]] == [
        ("mean of pheromone traps", "80.0 %"),
        ("mean of other traps", "50.0 %"),
    ]


def test_a_trap_that_is_left_out_of_a_comparison_is_only_scored(sets):
    data = leaving_out(read_traps(sets, 400), ["a"])
    traps = [
        {p.path.relative_to(sets).parts[0] for p in part}
        for part in (data.train + data.tune, data.val)
    ]
    assert traps == [{"b"}, {"a"}]
    with pytest.raises(UsageError, match="give one of a, b"):
        leaving_out(read_traps(sets, 400), ["a", "c"])
