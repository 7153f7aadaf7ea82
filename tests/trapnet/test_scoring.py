import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from trapd.vision.boxes import FALSE, IGNORED, match
from trapnet.scoring import curve, share

NONE = np.zeros((0, 4))


def test_a_true_box_is_found_once_and_an_unsure_one_is_no_mistake():
    boxes = np.array([[0, 0, 10, 10], [1, 0, 11, 10], [50, 50, 60, 60], [90, 90, 99, 99]])
    found = match(boxes, np.array([0.5, 0.9, 0.8, 0.7]), boxes[:1], np.array([[45, 45, 70, 70]]))
    assert found.tolist() == [FALSE, 0, IGNORED, FALSE]


def test_average_precision_agrees_with_coco():
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 3000, (300, 2))
    truth = np.hstack([corners, corners + 40])
    boxes = np.vstack([truth[:250], truth[:100]]) + np.tile(rng.normal(0, 6, (350, 2)), 2)
    scores = rng.random(350)
    ours = curve([scores], [match(boxes, scores, truth, NONE)], len(truth)).average_precision

    def entries(boxes):
        common = {"image_id": 1, "category_id": 1, "area": 1600, "iscrowd": 0}
        return [common | {"id": n, "bbox": [*box[:2], 40, 40]} for n, box in enumerate(boxes, 1)]

    known = COCO()
    known.dataset = {
        "info": {},
        "images": [{"id": 1}],
        "categories": [{"id": 1}],
        "annotations": entries(truth),
    }
    known.createIndex()
    found = known.loadRes([e | {"score": s} for e, s in zip(entries(boxes), scores, strict=True)])
    theirs = COCOeval(known, found, "bbox")
    theirs.params.maxDets = [1000]
    theirs.evaluate()
    theirs.accumulate()
    assert ours == pytest.approx(theirs.eval["precision"][0, :, 0, 0, 0].mean(), abs=0.01)


def test_a_share_has_its_wilson_interval_and_of_nothing_no_value():
    assert share(8, 10)["interval"] == [0.49, 0.943]
    assert share(0, 0)["value"] is None


def test_the_threshold_lies_in_the_gap_where_the_count_comes_out_right():
    clear = curve([np.array([0.9, 0.8, 0.2])], [np.array([0, 1, FALSE])], 2)
    assert clear.best_threshold() == pytest.approx(0.5)
    scores = np.linspace(1, 0, 140)
    mixed = curve([scores], [np.array([0] * 80 + [FALSE, 0] * 20 + [FALSE] * 20)], 100)
    assert (scores >= mixed.best_threshold()).sum() == 100
