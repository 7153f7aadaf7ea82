import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from trapd.species import TARGETS
from trapd.vision.sightings import Sightings
from trapnet.data.sets import Labelled, read_set
from trapnet.evaluation import Trial, report_of
from trapnet.reports import is_better
from trapnet.specimens import specimens

BOXES = np.array([(20 * n, 0, 20 * n + 10, 10) for n in range(3)], np.float32)
TRUTH = Labelled(Path(), (99, 99), 400).plus(BOXES, ["armyworm", "fall_armyworm", "unidentified"])


def report(names, species):
    ones = np.ones(len(names))
    found = Sightings(
        BOXES[: len(names)], ones, ones > 0, np.array(names, object), ones, ones, *[0 * ones] * 3
    )
    return report_of([Trial(TRUTH, found, found)], species)


def test_a_fifth_species_has_its_own_figures_whether_or_not_the_model_names_it():
    unnamed = report(["armyworm", "unidentified", "unidentified"], TARGETS)
    fifth, rest = unnamed["species"]["fall_armyworm"], unnamed["species"]["unidentified"]
    assert (fifth["moths"], fifth["f1"], rest["moths"], rest["f1"]) == (1, 0, 1, 1)
    assert unnamed["confusion"]["fall_armyworm"] == {"unidentified": 1}
    named = report(TRUTH.labels, [*TARGETS, "fall_armyworm"])
    assert named["species"]["fall_armyworm"]["f1"] == 1
    assert (unnamed["without_a_name"], named["without_a_name"]) == (["fall_armyworm"], [])


def test_a_model_is_better_only_if_it_gains_and_loses_nowhere():
    species = [*TARGETS, "fall_armyworm"]
    right, short = report(TRUTH.labels, species), report(TRUTH.labels[:2], species)
    misnamed = report(["bollworm"] * 3, species)
    pairs = [(right, short), (right, misnamed), (right, right), (misnamed, short)]
    assert [is_better(new | {"before": old}) for new, old in pairs] == [True, True, False, False]


@pytest.mark.long
def test_only_the_moths_that_are_kept_as_examples_are_embedded(voc):
    photos, calls = read_set(voc, 400).train, []

    def views(boxed):
        calls.append(len(boxed))
        return np.zeros((len(boxed), 4, 2))

    labels = np.concatenate([part.labels for part in specimens(photos, views, ["bollworm"])])
    bollworms = sum(photo.labels.count("bollworm") for photo in photos)
    assert (labels == "bollworm").sum() == bollworms
    assert 20 < (labels == "unidentified").sum() <= 40
    assert (len(calls), sum(calls)) == (len(photos), len(labels))


def test_scoring_loads_no_training_library():
    script = "import sys, trapnet.cli, trapnet.evaluation; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "onnx", "matplotlib"} & set(loaded)
