"""The real cycle and model, on small drawn trays. The worst fixture looks just like a moth."""

import cv2
import pytest

from rigs.trays import encoded, noise
from trapd.tasks import scheduler
from trapd.tasks.cycle import run_cycle
from trapd.tasks.service import maintenance
from trapd.tasks.trap import outline_in_force
from trapd.tasks.worker.calls import Worker
from trapd.vision.synthetic.tray import Insect, draw_tray

WIDTH_MM = 160
LURES = [Insect("armyworm", n, 35 + 45 * n, 30, 90) for n in range(3)]


def moths(count, seed=10):
    places = [(30 + 33 * (n % 4), 64 + 30 * (n // 4)) for n in range(count)]
    return [
        Insect("bollworm", seed + n, x, y, 37 * seed + 70 * n) for n, (x, y) in enumerate(places)
    ]


class Tray:
    def __init__(self, bench, camera):
        self.fixed, self.loose, self.light, self.jammed = [], [], 1, False
        camera.photo = self.photo
        bench.restart(
            trap={"id": "bench", "photo_width_mm": WIDTH_MM},
            camera={"kind": "http", "url": camera.url},
        )
        self.bench, self.trap = bench, bench.trap
        self.trap.worker = Worker(self.trap.config)
        self.trap.cleaner.after_sweep = lambda: self.jammed or self.loose.clear()

    def photo(self):
        pixels = draw_tray(self.fixed + self.loose, WIDTH_MM, (800, 600), noise("tray"))[0]
        return encoded(cv2.convertScaleAbs(pixels, alpha=self.light))

    def catch(self, arrivals):
        self.bench.wait(48)
        self.loose += arrivals
        return sum(run_cycle(self.trap).reading.counts.values())

    def service(self, fixed):
        maintenance.lock(self.trap)
        maintenance.record_catch(self.trap)
        self.fixed = fixed
        return maintenance.done(self.trap, self.trap.state.service_began).count

    @property
    def jam_alerts(self):
        return [alert["state"] for alert in self.bench.alerts("sweep")]


@pytest.fixture
def tray(bench, camera):
    return Tray(bench, camera)


@pytest.mark.long
def test_what_a_serviced_tray_shows_is_not_counted_though_it_shifts_and_the_light_changes(tray):
    assert len(tray.service(LURES).fixtures) == 3
    tray.fixed = [lure._replace(x_mm=lure.x_mm + 7, degrees=120) for lure in LURES]
    tray.light = 0.7
    assert tray.catch(moths(4)) == 4
    baseline = tray.trap.store.last_capture().count
    assert (len(baseline.fixtures), baseline.moths, tray.jam_alerts) == (3, (), [])


@pytest.mark.long
def test_a_moth_in_the_place_of_a_fixture_that_has_gone_is_counted(tray):
    tray.service(LURES[:1])
    tray.fixed = []
    assert tray.catch([]) == 0
    assert tray.catch([LURES[0]._replace(seed=77)]) == 1


@pytest.mark.long
def test_a_mended_outline_holds_until_the_config_gives_another(tray):
    tray.trap.store.set_outline(((0, 0), (0.5, 0), (0.5, 1), (0, 1)), None)
    assert tray.catch(moths(4)) == 2
    changed = tray.trap.config.trap.model_copy(update={"tray_outline": ((0, 0), (1, 0), (1, 1))})
    config = tray.trap.config.model_copy(update={"trap": changed})
    assert outline_in_force(config, tray.trap.state) == changed.tray_outline


@pytest.mark.long
def test_counted_moths_stay_moths_through_a_service_so_a_jam_still_alerts(tray):
    tray.catch([])
    tray.jammed = True
    assert tray.catch(moths(4)) == 4
    assert tray.service([]).fixtures == ()
    assert (tray.catch([]), tray.jam_alerts) == (0, ["raised"])


@pytest.mark.long
def test_the_first_photo_loses_nothing_and_what_outlasts_a_working_sweep_is_a_fixture(tray):
    tray.fixed = LURES
    assert tray.catch(moths(2)) == 5
    assert tray.trap.store.last_capture().count.fixtures == ()
    assert tray.catch(moths(4, seed=20)) == 4
    assert len(tray.trap.store.last_capture().count.fixtures) == 3
    assert tray.jam_alerts[-1] == "cleared"


@pytest.mark.long
def test_a_few_moths_that_land_after_a_service_s_failed_photo_are_no_fixtures(tray, camera):
    tray.catch(moths(2))
    maintenance.lock(tray.trap)
    maintenance.record_catch(tray.trap)
    camera.photo = lambda: b""
    assert not maintenance.done(tray.trap, tray.trap.state.service_began).usable
    camera.photo, tray.loose = tray.photo, moths(3, seed=20)
    scheduler.do_chores(tray.trap)
    assert run_cycle(tray.trap).reading.total_bounds == (3, 3)


@pytest.mark.long
def test_a_few_moths_that_land_in_a_service_make_it_a_gap_and_an_old_fixture_does_not(tray):
    tray.catch(moths(2))
    for is_gap in (True, False):
        tray.service(LURES)
        assert ("gap" in tray.trap.store.last_reading().flags) == is_gap
