"""Photos from an HTTP camera, judged against the trap's history. The count is the tray's truth."""

import cv2
import numpy as np
import pytest

from rigs.trays import drawn, encoded, insects
from trapd.records import Count, Moth
from trapd.species import TARGETS
from trapd.tasks import scheduler
from trapd.tasks.cycle import run_cycle
from trapd.tasks.review import correcting
from trapd.tasks.service import maintenance
from trapd.tasks.worker.calls import Worker

CATCH = insects(8)


def grey(pixels):
    return np.dstack([cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)] * 3)


def smaller(pixels):
    return cv2.resize(pixels, (640, 480))


class Rig:
    """Its moths are 50 px long, which is 17 mm at a width of 400."""

    def __init__(self, bench, camera):
        self.bench, self.spoil = bench, lambda pixels: pixels
        camera.photo = lambda: encoded(self.spoil(drawn(CATCH, (1200, 900))[0]))
        bench.sections["camera"] = {"kind": "http", "url": camera.url}

    def start(self, width_mm=400):
        self.bench.restart(trap={"id": "bench", "photo_width_mm": width_mm})
        trap = self.bench.trap
        trap.worker = Worker(trap.config)
        moths = [
            Moth(box=(60 * n, 0, 60 * n + 50, 30), species="bollworm", score=1) for n in range(8)
        ]
        trap.worker.count = lambda request: Count(
            moths=() if request.follows else moths, model="m", runtime="r", species=TARGETS
        )
        return trap


@pytest.fixture
def rig(bench, camera):
    return Rig(bench, camera)


@pytest.mark.long
@pytest.mark.parametrize(("spoil", "flag"), [(grey, "no_colour"), (smaller, "coarse")])
def test_a_changed_camera_is_refused_even_after_a_gap_until_a_service_accepts_it(
    rig, bench, spoil, flag
):
    trap = rig.start()
    assert run_cycle(trap).reading.counts
    rig.spoil, readings = spoil, []
    for _ in range(4):
        bench.wait(48)
        readings.append(run_cycle(trap, scheduled=True).reading)
    assert [r and r.flags for r in readings] == [None, None, ("gap", "photos_doubtful"), None]
    assert trap.store.last_capture("usable").sequence == 2
    maintenance.lock(trap)
    assert maintenance.done(trap, trap.state.service_began, emptied=True).usable
    bench.wait(48)
    reading = run_cycle(trap).reading
    assert (reading.counts["bollworm"], flag in reading.flags) == (8, True)


def test_a_service_that_changes_the_view_accepts_it_and_still_records_the_catch(rig, bench):
    trap = rig.start()
    run_cycle(trap)
    bench.wait(48)
    rig.spoil = smaller
    maintenance.lock(trap)
    assert maintenance.record_catch(trap).reading is None
    assert maintenance.done(trap, trap.state.service_began, emptied=False).usable
    late = trap.store.last_reading()
    assert (late.nights, late.bounds["bollworm"]) == (2, (0, 8))
    assert "baseline_unknown" in late.flags


@pytest.mark.long
def test_a_view_that_a_service_changed_unseen_is_accepted_and_compared_with_nothing(rig, bench):
    trap = rig.start()
    maintenance.lock(trap)
    maintenance.record_catch(trap)
    rig.spoil = np.zeros_like
    assert not maintenance.done(trap, trap.state.service_began).usable
    bench.wait(48)
    rig.spoil = smaller
    reading = run_cycle(trap).reading
    assert (reading.bounds["bollworm"], reading.flags) == ((0, 8), ("baseline_unknown", "coarse"))


def test_without_a_width_the_photos_are_kept_and_counted_as_soon_as_it_is_given(rig, bench):
    trap = rig.start(None)
    assert scheduler.tick(trap).reading.counts is None
    assert "photo_width_mm" in bench.alerts("counting")[0]["text"]
    assert (scheduler.next_wake(trap) - trap.now().at).total_seconds() > 24 * 3600
    scheduler.tick(rig.start(400))
    assert bench.published("catch")[-1]["counts"]["bollworm"] == 8
    assert bench.alerts("counting")[-1]["state"] == "cleared"


@pytest.mark.parametrize("width_mm", [130, 900])
def test_a_width_that_the_moths_contradict_is_doubted_until_a_recount_mends_it(
    rig, bench, width_mm
):
    trap = rig.start(width_mm)
    assert "width_doubtful" in run_cycle(trap, sweep=False).reading.flags
    correcting.recount(trap, None, 400)
    assert "width_doubtful" not in trap.store.last_reading().flags
    assert [alert["state"] for alert in bench.alerts("width")] == ["raised", "cleared"]
