import numpy as np
import pytest

from trapd.species import TARGETS
from trapd.vision.boxes import Detections
from trapd.vision.bundle import open_bundle
from trapd.vision.embedder import Seen
from trapd.vision.examples import Examples
from trapd.vision.scores import combined, fit_moth_layer, with_look_alikes, with_twins

RNG = np.random.default_rng(0)
KINDS = dict(zip(["moth", "bee", "leaf", *TARGETS], np.eye(64)[:7], strict=True))


def like(kind, count=1, spread=0.1):
    values = KINDS[kind] + RNG.normal(0, spread, (count, 64))
    return (values / np.linalg.norm(values, axis=1, keepdims=True)).astype(np.float32)


def examples(length_mm=20, count=8, **labels):
    views = np.vstack([like(kind, count) for kind in labels])[:, None]
    return Examples(views, np.full(len(views), length_mm), np.repeat(list(labels.values()), count))


def apart(scores):
    boxes = np.array([(50 * n, 0, 50 * n + 30, 30) for n in range(len(scores))], np.float32)
    return Detections(boxes, scores, 0 * scores, 0 * scores)


def score(lesson, embeddings, found, logit):
    layer = fit_moth_layer(lesson)
    found, logits, lengths_mm = (np.full(len(embeddings), value) for value in (found, logit, 15))
    scores = combined(
        apart(found), Seen(logits, embeddings), lengths_mm, None, layer.logits(embeddings)
    )
    return with_twins(scores, embeddings, lesson, 1 / 3)


def test_a_lesson_brings_rejected_moths_back_and_drops_false_ones():
    lesson = examples(moth="unidentified", bee="not_a_moth")
    assert score(lesson, like("moth", 9), 0.5, -1).min() > 0.3
    assert score(lesson, like("bee", 9), 0.6, 1).max() < 0.25


@pytest.mark.parametrize(("label", "wanted"), [("unidentified", 0.6), ("not_a_moth", 0)])
def test_one_example_decides_its_twin_and_leaves_other_things_alone(label, wanted):
    lesson = examples(count=1, moth=label)
    assert score(lesson, lesson.views[:, 0], 0.16, 0) == pytest.approx(wanted)
    assert score(lesson, like("leaf", 9), 0.5, 0) == pytest.approx(0.25, abs=0.01)


def test_the_shipped_rule_keeps_moths_at_which_the_identifier_shrugs():
    manifest, embeddings = open_bundle().manifest, like("moth", 30)

    def counted(logit):
        seen = Seen(np.full(30, logit), embeddings)
        scores = combined(
            apart(np.full(30, 0.58)), seen, np.full(30, 12), manifest.calibration.weights
        )
        return (scores >= manifest.threshold).sum()

    assert (counted(0), counted(-6)) == (30, 0)


def test_a_trayful_of_clear_moths_does_not_carry_a_beetle_along():
    manifest, is_moth = open_bundle().manifest, np.arange(60) > 0
    seen = Seen(np.where(is_moth, 4, -3), like("moth", 60))
    found = np.where(is_moth, 0.9, 0.25)
    scores = combined(apart(found), seen, np.full(60, 18), manifest.calibration.weights)
    assert np.array_equal(scores >= manifest.threshold, is_moth)


def test_a_large_moth_is_not_dragged_down_by_its_own_parts():
    manifest, found = open_bundle().manifest, apart(np.array([0.6, *[0.15] * 5]))
    found.boxes[0] = (0, 0, 300, 300)
    seen = Seen(np.full(6, 3), like("moth", 6, 0.03))
    scores = combined(found, seen, np.full(6, 20), manifest.calibration.weights)
    assert (scores >= manifest.threshold).tolist() == [True, *[False] * 5]


def test_a_doubtful_find_follows_its_look_alikes_and_no_others():
    embeddings = np.vstack([like("moth", 9), like("leaf")])
    logits = with_look_alikes(np.array([-1, *[2] * 8, -1]), embeddings, np.full(10, 0.5), 0.6)
    assert logits[0] > 0
    assert logits[-1] < -0.6
