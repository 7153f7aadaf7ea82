"""Fitting on made-up finds, whose truth is known."""

from pathlib import Path

import numpy as np
import pytest

from trapd.vision.boxes import Detections
from trapd.vision.counter import Counter
from trapd.vision.embedder import Seen
from trapd.vision.scores import sigmoid
from trapd.vision.sightings import Candidates
from trapnet.calibration import apply, calibrate
from trapnet.data.sets import Labelled
from trapnet.leave_one_out import figures_of, report_of
from trapnet.left_out import LeftOut

BOXES = np.array([(50 * n, 0, 50 * n + 30, 30) for n in range(40)], np.float32)


def trap(bundle, seed, identifier_on_moths=0.0):
    """The detector tells moths from the rest fairly well, and the identifier shrugs at moths."""
    rng, trial = np.random.default_rng(seed), LeftOut(Counter(bundle), [], [], [])
    for _ in range(60):
        is_moth = rng.random(len(BOXES)) < rng.uniform(0.3, 0.8)
        scores = sigmoid(rng.normal(np.where(is_moth, 0.3, -0.7), 0.6))
        logits = rng.normal(np.where(is_moth, identifier_on_moths, -2.5), 1)
        seen = Seen(logits, np.eye(len(BOXES), 256, dtype=np.float32))
        found = Detections(BOXES, scores, np.zeros(len(BOXES), int), np.zeros(len(BOXES)))
        trial.candidates.append(Candidates(found, np.full(len(BOXES), 15.0), seen))
        truth = Labelled(Path("photo"), (2000, 99), 400)
        trial.photos.append(truth.plus(BOXES[is_moth], ["unidentified"] * is_moth.sum()))
    return trial


@pytest.mark.long
def test_an_identifier_that_shrugs_costs_few_moths_and_the_bounds_hold_nine_in_ten(counter):
    new = trap(counter.bundle, 3)
    apply([new], *calibrate([trap(counter.bundle, 1), trap(counter.bundle, 2)]))
    figures = figures_of(new.photos, [new.counter.judge(seen) for seen in new.candidates])
    assert min(figures["recall"]["value"], figures["precision"]["value"]) > 0.9
    assert figures["truth_within_bounds"]["value"] > 0.85
    assert figures["median_bounds_ratio"] < 1.5


def test_a_fold_is_scored_with_values_that_it_had_no_say_in(counter, monkeypatch):
    monkeypatch.setattr("trapnet.leave_one_out._taught", lambda *_: None)
    trials = {"usual": trap(counter.bundle, 1, 3), "odd": trap(counter.bundle, 2, -2.5)}
    report = report_of(trials, [["usual"], ["odd"]])["traps"]
    assert report["odd"]["threshold"] == pytest.approx(calibrate([trials["usual"]])[1])
    assert report["odd"]["untaught"]["recall"]["value"] < 0.2
