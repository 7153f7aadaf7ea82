import errno
import shutil
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import pytest

from rigs.weather import flight_counts, nightly_readings
from trapd.control.runtime import open_runtime
from trapd.errors import TrapError
from trapd.records import Lure
from trapd.simulation.world import PowerCut
from trapd.storage.photos import free_mb
from trapd.storage.rows import save_readings
from trapd.tasks.publishing import pest_alerts
from trapd.tasks.publishing.status import status_of
from trapd.tasks.service import lures

THRESHOLD = {"per_night": {"bollworm": 5}}


def states(bench, kind):
    return [alert["state"] for alert in bench.alerts(kind)]


def lure_of(bench):
    return bench.trap.store.lures_in_place(bench.trap.now().at)["bollworm"]


@pytest.mark.parametrize(("last_year_s_peak", "alerts"), [(4, ["raised"]), (40, [])])
def test_a_small_flight_is_announced_where_last_year_s_was_small(bench, last_year_s_peak, alerts):
    peak = bench.trap.now().at.date() - timedelta(365)
    counts = flight_counts(peak, last_year_s_peak, before=40, after=40)
    earlier = nightly_readings(bench.trap.config.trap.id, counts, "armyworm")
    with bench.trap.store.engine.begin() as connection:
        save_readings(connection, (reading.but(series=0, sequence=0) for reading in earlier))
    for moths in [0, 0, 0, 0, 0, 4, 5]:
        bench.catch(moths)
    assert states(bench, "flight_begun") == alerts


def test_the_alerts_load_no_numpy_into_the_idle_daemon():
    check = "import sys, trapd.daemon; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize("logged", ["bollworm", "armyworm"])
def test_moths_reach_the_threshold_on_an_old_lure_or_an_unlogged_one(bench, logged):
    bench.restart(alerts=THRESHOLD)
    lures.log_change(bench.trap, [logged], life_days=1)
    for _ in range(4):
        bench.catch(0)
    assert "bollworm" in bench.catch(48, "bollworm").unlured
    (alert,) = bench.alerts("threshold")
    assert alert["figures"] == {"per_night": 24, "threshold": 5}
    assert ("past its life" in alert["text"]) == (logged == "bollworm")


def test_an_alert_that_a_late_lure_log_explains_is_withdrawn_for_that_reason(bench):
    for _ in range(6):
        bench.catch(1)
    changed = bench.trap.now().at
    bench.catch(40)
    bench.trap.store.save_lures([Lure(id="late", species="armyworm", at=changed, life_days=30)])
    pest_alerts.update(bench.trap.store, bench.trap.config, bench.trap.now().at)
    assert [alert["code"] for alert in bench.alerts("surge")] == ["surge", "withdrawn_lure"]


def test_the_first_reading_does_not_hide_the_second_from_the_threshold(bench):
    bench.restart(alerts=THRESHOLD)
    bench.catch(3, "bollworm")
    bench.catch(12, "bollworm")
    assert [alert["figures"]["per_night"] for alert in bench.alerts("threshold")] == [6]


def test_a_power_cut_in_the_sweep_does_not_hold_back_an_alert(bench):
    def cut():
        raise PowerCut

    bench.restart(alerts=THRESHOLD)
    bench.catch(0)
    bench.trap.cleaner.after_sweep = cut
    with pytest.raises(PowerCut):
        bench.catch(12, "bollworm")
    bench.restart()
    bench.tick()
    assert states(bench, "threshold") == ["raised"]


def test_an_alert_is_revised_when_its_count_becomes_uncertain_or_sure(bench):
    bench.restart(alerts=THRESHOLD)
    bench.catch(0)
    sure, trap = bench.catch(12, "bollworm"), bench.trap
    doubted = sure.but(revision=2, flags=("uncertain",), bounds={"bollworm": (8, 30)})
    for reading in (doubted, sure.but(revision=3)):
        trap.store.save_reading(reading, trap.store.capture(sure.id), [], hurry=False)
        pest_alerts.update(trap.store, trap.config, trap.now().at)
    alerts = bench.alerts("threshold")
    assert [(a["revision"], a["figures"].get("upper")) for a in alerts] == [
        (1, None), (2, 15), (3, None)
    ]  # fmt: skip
    assert "uncertain" in alerts[1]["text"]


def test_a_threshold_that_is_set_late_in_a_flight_alerts_once(bench):
    for _ in range(10):
        bench.catch(10, "bollworm")
    bench.restart(alerts=THRESHOLD)
    for _ in range(5):
        bench.catch(10, "bollworm")
    assert states(bench, "threshold") == ["raised"]


@pytest.mark.parametrize("reboots", [False, True])
def test_a_lure_logged_before_the_clock_is_set_gets_its_true_date(bench, reboots):
    bench.suffer("no time sync")
    bench.world.reboot(clock_lost=True)
    logged = bench.world.now
    lures.log_change(bench.trap, ["bollworm"])
    for _ in range(3):
        bench.catch(1)
    if reboots:
        bench.world.reboot()
        bench.restart()
    bench.mend()
    bench.tick()
    assert abs(lure_of(bench).at - logged) <= timedelta(hours=40 * reboots, seconds=1)
    assert "bollworm" not in bench.catch(1).unlured
    assert not any("bollworm" in reading.unlured for reading in bench.trap.store.readings())
    assert bench.alerts("lure") == []


def test_a_lure_that_was_stored_with_1970_is_dated_to_the_first_trusted_photo(bench):
    first = bench.catch(1)
    at = datetime(1970, 1, 1, tzinfo=timezone.utc)
    bench.trap.store.save_lures([Lure(id="old", species="bollworm", at=at, life_days=30)])
    assert "bollworm" not in bench.catch(1).unlured
    assert (lure_of(bench).at, bench.alerts("lure")) == (first.end, [])


def test_a_threshold_for_a_species_that_is_not_counted_is_a_fault(bench, site):
    bench.restart(alerts={"per_night": {"cutworm": 5}})
    bench.tick()
    assert "cutworm" in bench.alerts("config")[0]["text"]
    bench.restart(alerts=THRESHOLD)
    bench.tick()
    assert states(bench, "config") == ["raised", "cleared"]
    site.configure(alerts={"per_night": {"cutworm": 5}})
    assert "cutworm" in site.trapctl("check", "--config-only", status=2).stdout


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        ("battery", {}, {"battery": None}),
        ("sleep", {"power": {"mode": "suspend"}}, {"power": {}}),
        ("sweep", {}, {"cleaner": {"kind": "none"}}),
    ],
)
def test_an_alert_clears_when_its_part_leaves_the_config(bench, kind, before, after):
    bench.restart(**before)
    bench.catch(0)
    bench.trap.health.report(kind, "it is broken")
    bench.tick()
    assert states(bench, kind) == ["raised"]
    bench.restart(**after)
    trap = bench.trap
    assert status_of(trap.config, trap.store, trap.state, trap.now())["health"] == []
    bench.tick()
    assert states(bench, kind) == ["raised", "cleared"]


def deleted(bench):
    return sum(capture.photo_deleted for capture in bench.trap.store.captures_where())


def test_photos_stay_when_another_program_has_filled_the_disk(bench):
    storage = bench.sections["storage"]
    bench.restart(storage=storage | {"min_free_mb": free_mb(storage["directory"]) * 1.11})
    for _ in range(5):
        bench.catch(1)
    assert (deleted(bench), states(bench, "disk")) == (0, ["raised"])
    bench.restart(storage=storage)
    bench.tick()
    assert states(bench, "disk") == ["raised", "cleared"]


@pytest.mark.parametrize("floor_mb", [0.001, 500])
def test_photos_go_with_an_alert_when_that_is_the_only_way_to_make_room(
    bench, monkeypatch, floor_mb
):
    for _ in range(5):
        bench.catch(1)
    bench.restart(storage=bench.sections["storage"] | {"min_free_mb": floor_mb})
    full = shutil.disk_usage(".")._replace(free=990)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    bench.catch(1)
    assert deleted(bench) > 0
    assert states(bench, "disk") == ["raised"]


@pytest.mark.parametrize(
    ("number", "file", "blamed"),
    [
        (errno.EIO, None, "system"),
        (errno.EBUSY, "/dev/gpiochip0", "system"),
        (errno.EMFILE, "photos", "system"),
        (errno.ECONNRESET, None, "system"),
        (errno.EIO, "photos", "storage"),
        (errno.ENOSPC, None, "storage"),
    ],
)
def test_the_disk_is_blamed_only_for_its_own_errors(site, number, file, blamed):
    with open_runtime(site.config) as runtime:
        with pytest.raises(TrapError, match=f"^{blamed}: failed"), runtime.job():
            raise OSError(number, "failed", file and str(site.storage / file))
        kinds = [fault["kind"] for fault in runtime.status()["health"]]
        assert ("disk" in kinds) == (blamed == "storage")


def test_a_pin_that_fails_is_the_cleaners_fault_and_the_reading_stands(bench, monkeypatch):
    def fail():
        raise OSError(errno.EIO, "Input/output error")

    bench.catch(0)
    bench.restart(alerts=THRESHOLD)
    with monkeypatch.context() as patch:
        patch.setattr(type(bench.trap.cleaner.output), "on", lambda _: fail())
        bench.land(12, "bollworm")
        assert not bench.next_cycle().swept
    assert "cleaner.pin" in bench.alerts("sweep")[0]["text"]
    assert states(bench, "threshold") == ["raised"]
    bench.tick()
    assert bench.catch(2, "bollworm").counts["bollworm"] == 2
    assert states(bench, "sweep") == ["raised", "cleared"]
