"""With the real model, on drawn trays."""

import cv2
import numpy as np
import pytest

from rigs.trays import drawn, encoded, insects
from trapd.tasks.worker.calls import Worker
from trapd.tasks.worker.protocol import CountRequest, Earlier
from trapd.vision.synthetic.tray import random_catch


@pytest.fixture
def compare(site):
    worker = Worker(site.configure(camera={"kind": "folder", "directory": "."}).config)

    def count(before, after, light=1.0, edit=tuple):
        first, second = site.folder / "1.jpg", site.folder / "2.jpg"
        first.write_bytes(encoded(drawn(before)[0]))
        second.write_bytes(encoded(cv2.convertScaleAbs(drawn(after)[0], alpha=light)))
        known = edit(worker.count(CountRequest(first, 400)).moths)
        return worker.count(CountRequest(second, 400, Earlier(first, known))).moths

    return count


def new(moths):
    return sum(moth.new for moth in moths)


def more(catch, count):
    return random_catch(np.random.default_rng(5), count, 400, 300, catch)


@pytest.mark.long
def test_stuck_moths_are_old_in_another_light_and_arrivals_are_new(compare):
    assert new(compare(insects(10), more(insects(10), 5), light=0.7)) == 5


@pytest.mark.long
def test_a_moth_that_the_detector_missed_before_is_not_new(compare):
    assert new(compare(insects(10), insects(10), edit=lambda moths: ())) == 0


@pytest.mark.long
def test_moths_that_shift_and_turn_are_old(compare):
    rng = np.random.default_rng(0)
    shifted = [
        i._replace(
            x_mm=i.x_mm + rng.normal(0, 4),
            y_mm=i.y_mm + rng.normal(0, 4),
            degrees=rng.uniform(0, 360),
        )
        for i in insects(12)
    ]
    assert new(compare(insects(12), more(shifted, 5))) == 5


@pytest.mark.long
def test_moths_that_are_shoved_across_the_tray_are_old(compare):
    pairs = zip(insects(12), insects(12, seed=4), strict=True)
    shoved = [moth._replace(x_mm=to.x_mm, y_mm=to.y_mm, degrees=to.degrees) for moth, to in pairs]
    assert new(compare(insects(12), shoved)) <= 2


@pytest.mark.long
def test_another_catch_is_not_taken_for_one_that_has_gone(compare):
    assert new(compare(insects(20, seed=1), insects(20, seed=2))) >= 19


@pytest.mark.long
def test_moths_that_land_on_old_ones_are_new(compare):
    rng, old = np.random.default_rng(0), insects(20)
    on_top = [
        moth._replace(seed=n, x_mm=moth.x_mm + 4, degrees=moth.degrees + rng.uniform(60, 120))
        for n, moth in enumerate(old[:6])
    ]
    assert new(compare(old, [*old, *on_top])) == 6


@pytest.mark.long
def test_a_few_moths_that_turn_among_others_that_lie_still_are_old(compare):
    turned = [moth._replace(degrees=moth.degrees + 90) for moth in insects(20)[:6]]
    assert new(compare(insects(20), [*turned, *insects(20)[6:]], light=0.8)) == 0


def test_a_correction_follows_its_moth(compare):
    def rename_one(moths):
        return (moths[0].but(species="fall_armyworm", reviewed=True), *moths[1:])

    names = [moth.species for moth in compare(insects(5), insects(5), edit=rename_one)]
    assert names.count("fall_armyworm") == 1
