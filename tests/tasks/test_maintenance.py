import pytest

from trapd.errors import TrapError
from trapd.simulation.world import PowerCut
from trapd.species import TARGETS
from trapd.tasks import scheduler
from trapd.tasks.service import lures, maintenance


def start(bench):
    maintenance.lock(bench.trap)
    return maintenance.record_catch(bench.trap)


def done(bench, **choices):
    return maintenance.done(bench.trap, bench.trap.state.service_began, **choices)


def start_with_a_dead_camera(bench, moths):
    bench.catch(0)
    bench.wait(24)
    bench.land(moths)
    bench.suffer("camera dead")
    assert start(bench).reading is None
    assert bench.trap.state.catch_unrecorded


def test_a_service_records_the_catch_locks_the_cleaner_and_ignores_the_tray(bench):
    bench.catch(0)
    bench.wait(44)
    bench.land(5)
    assert start(bench).reading.counts["armyworm"] == 5
    bench.land(9)
    bench.wait(1)  # past the time of the scheduled reading
    assert bench.tick() is None
    assert bench.sweeps == 1
    done(bench)
    assert bench.catch(2).counts["armyworm"] == 2


def test_a_forgotten_service_ends_by_itself_without_moving_the_cleaner(bench):
    bench.catch(0)
    bench.wait(44)
    start(bench)
    bench.land(9)
    outcome = bench.next_cycle()
    assert (outcome.reading.counts["armyworm"], outcome.swept, bench.sweeps) == (0, False, 1)
    assert (bench.catch(3).counts["armyworm"], bench.sweeps) == (3, 2)


def test_nights_lost_to_a_service_show_as_a_gap(bench):
    bench.catch(0)
    start(bench)
    bench.land(4)
    bench.wait(24)
    bench.tick()
    gap = bench.trap.store.last_reading()
    assert (gap.counts, gap.nights, gap.flags) == (None, 1, ("gap", "service"))


def test_done_without_a_start_cannot_hide_a_catch(bench):
    bench.catch(0)
    bench.land(4)
    with pytest.raises(TrapError, match="none is under way"):
        done(bench)
    assert bench.catch(0).counts["armyworm"] == 4


def test_a_new_season_starts_a_new_series(bench):
    bench.catch(1)
    start(bench)
    done(bench, new_season=True)
    reading = bench.catch(1)
    assert (reading.series, reading.nights) == (2, 2)


def test_a_new_season_without_a_service_first_records_what_is_on_the_tray(bench):
    bench.catch(0)
    bench.wait(24)
    bench.land(4)
    done(bench, new_season=True)
    last = bench.trap.store.last_reading()
    assert (last.counts["armyworm"], last.series, bench.trap.state.series) == (4, 1, 2)


def test_a_lure_warns_a_week_ahead_flags_its_species_once_dead_and_clears_when_changed(bench):
    assert bench.catch(0).unlured == ()
    lures.log_change(bench.trap, ["bollworm"])
    assert set(bench.catch(0).unlured) == set(TARGETS) - {"bollworm"}
    for _ in range(10):
        bench.catch(0)
    assert bench.alerts("lure") == []
    bench.catch(0)
    assert "lasts until 2026-07-20" in bench.alerts("lure")[0]["text"]
    for _ in range(4):
        reading = bench.catch(0)
    assert "bollworm" in reading.unlured
    lures.log_change(bench.trap, ["bollworm"])
    assert [alert["state"] for alert in bench.alerts("lure")] == ["raised", "raised", "cleared"]


def test_a_catch_that_start_missed_is_recorded_at_the_finish(bench):
    start_with_a_dead_camera(bench, 6)
    bench.mend()
    done(bench)
    assert bench.trap.store.last_reading().counts["armyworm"] == 6
    assert bench.catch(2).counts["armyworm"] == 2


@pytest.mark.parametrize("forgotten", [False, True])
def test_a_catch_outlasts_a_service_whose_camera_never_worked(bench, forgotten):
    start_with_a_dead_camera(bench, 6)
    bench.wait(3)
    bench.tick() if forgotten else done(bench)
    bench.mend()
    assert bench.catch(2).counts["armyworm"] == 8


@pytest.mark.parametrize("emptied", [True, None])
def test_a_catch_that_was_thrown_out_unrecorded_is_a_gap_and_never_zero(bench, emptied):
    start_with_a_dead_camera(bench, 6)
    bench.world.tray.clear()
    bench.mend()
    done(bench, emptied=emptied)
    gap = bench.trap.store.last_reading()
    assert (gap.counts, gap.nights, gap.flags) == (None, 1, ("gap", "service"))


def serviced_at(bench, hour):
    """A service has begun at that hour of the second day, and has recorded three moths."""
    bench.catch(0)
    bench.wait(13.5 + hour)
    bench.land(3)
    assert start(bench).reading.counts["armyworm"] == 3


def gaps(bench):
    return [r for r in bench.trap.store.readings() if r.flags == ("gap", "service")]


@pytest.mark.parametrize("hours", [0.01, 2, 12, 20], ids=["at once", "day", "evening", "morning"])
@pytest.mark.parametrize("cleared_by", ["sweep", "service"])
def test_moths_that_land_while_a_baseline_is_missing_are_counted(bench, cleared_by, hours):
    if cleared_by == "sweep":
        bench.suffer("camera dead", after_seconds=1)
        bench.catch(3)
    else:
        serviced_at(bench, 10)
        bench.world.tray.clear()
        bench.suffer("camera dead")
        done(bench)
    bench.wait(hours)
    bench.land(7)
    bench.mend()
    outcome = bench.tick() or bench.next_cycle()
    assert outcome.reading.counts["armyworm"] == 7
    assert outcome.reading.bounds["armyworm"] == (7, 7)
    assert "baseline_unknown" in outcome.reading.flags


def test_moths_that_a_service_left_on_an_unseen_tray_are_only_in_the_upper_bound(bench):
    serviced_at(bench, 10)
    bench.suffer("camera dead", hours=12)
    done(bench)
    bench.wait(13)
    reading = bench.catch(2)
    assert (reading.counts["armyworm"], reading.bounds["armyworm"]) == (2, (2, 5))


def test_a_late_baseline_that_shows_no_new_moth_makes_the_next_count_exact(bench):
    serviced_at(bench, 10)
    bench.suffer("camera dead", hours=1)
    done(bench)
    bench.wait(2)
    bench.tick()
    reading = bench.catch(2)
    assert (reading.counts["armyworm"], reading.flags, gaps(bench)) == (2, (), [])


@pytest.mark.parametrize("fault", ["model damaged", "power cut"])
def test_a_late_baseline_that_was_not_counted_hides_no_moth(bench, fault):
    def cut_power(request):
        raise PowerCut

    serviced_at(bench, 10)
    bench.suffer("camera dead", hours=1)
    done(bench)
    bench.wait(2)
    bench.land(4)
    if fault == "power cut":
        bench.worker.count = cut_power
        with pytest.raises(PowerCut):
            bench.tick()
        del bench.worker.count
        bench.restart()
    else:
        bench.suffer(fault, hours=1)
        bench.tick()
    while (outcome := bench.next_cycle()) is None:
        pass  # the baseline is tried again
    assert outcome.reading.counts["armyworm"] == 4


def test_a_late_baseline_is_not_tried_again_once_it_has_shown_new_moths(bench):
    serviced_at(bench, 10)
    bench.suffer("camera dead", hours=1)
    done(bench)
    bench.wait(2)
    bench.land(1)
    bench.tick()
    assert (scheduler.next_wake(bench.trap) - bench.world.now).total_seconds() > 18 * 3600
    assert bench.alerts("camera")[-1]["state"] == "cleared"


@pytest.mark.parametrize(
    ("hour", "left_on_the_tray", "camera_works", "is_gap"),
    [(10, 0, True, False), (10, 2, True, True), (21, 0, True, True), (21, 0, False, True)],
)
def test_a_service_in_which_moths_landed_or_may_have_is_a_gap(
    bench, hour, left_on_the_tray, camera_works, is_gap
):
    serviced_at(bench, hour)
    bench.wait(1)
    bench.world.tray.clear()
    bench.land(left_on_the_tray)
    if not camera_works:
        bench.suffer("camera dead")
    done(bench)
    spans = [round((gap.end - gap.start).total_seconds() / 3600) for gap in gaps(bench)]
    assert spans == ([1] if is_gap else [])
    assert bench.published("latest")[-1]["counts"]["armyworm"] == 3
    assert bench.trap.store.latest_reading().counts["armyworm"] == 3


@pytest.mark.parametrize("camera_works", [True, False])
@pytest.mark.parametrize("new_season", [False, True])
@pytest.mark.parametrize("hours", [1, 24])
def test_an_emptied_tray_is_a_gap_at_once_in_the_season_that_lost_the_catch(
    bench, hours, new_season, camera_works
):
    bench.catch(0)
    bench.wait(hours)
    bench.suffer("camera dead")
    start(bench)
    if camera_works:
        bench.mend()
    done(bench, emptied=True, new_season=new_season)
    assert [(gap.counts, gap.series) for gap in gaps(bench)] == [(None, 1)]
    bench.mend()
    bench.land(5)
    assert (bench.tick() or bench.next_cycle()).reading.counts["armyworm"] == 5


@pytest.mark.parametrize("forgotten", [False, True])
def test_an_emptied_tray_is_a_gap_even_if_that_is_said_long_after_the_service(bench, forgotten):
    start_with_a_dead_camera(bench, 6)
    bench.wait(3)
    bench.tick() if forgotten else done(bench)
    bench.wait(3)
    done(bench, emptied=True)
    assert [gap.nights for gap in gaps(bench)] == [1]


def test_a_sweep_that_is_due_waits_two_minutes_after_a_service(bench):
    bench.catch(0)
    bench.wait(44)
    start(bench)
    bench.wait(1)
    done(bench)
    ended = bench.trap.state.service_ended.at
    assert bench.tick() is None
    assert bench.next_cycle().swept
    assert (bench.trap.store.last_sweeps(1)[0].stamp.at - ended).total_seconds() >= 120


def test_a_finish_that_waited_does_not_end_a_service_started_meanwhile(bench):
    start(bench)
    began = bench.trap.state.service_began
    bench.wait(0.01)
    start(bench)
    with pytest.raises(TrapError, match="still working"):
        maintenance.done(bench.trap, began)
    assert bench.trap.state.service_began


def test_a_lock_that_comes_just_before_the_motor_starts_keeps_it_off(bench):
    store = bench.trap.store
    store.on_change = lambda: (
        store.last_sweeps(1) and not store.state.service_began and maintenance.lock(bench.trap)
    )
    bench.catch(1)
    assert (len(store.last_sweeps(1)), bench.sweeps) == (1, 0)


def test_ticked_lures_outlast_a_restart_and_a_forgotten_service(bench):
    start(bench)
    bench.trap.store.tick_lures(["bollworm"], ticked=True)
    bench.restart()
    bench.wait(3)
    bench.tick()
    assert list(bench.trap.store.lures_in_place(bench.trap.now().at)) == ["bollworm"]
    assert bench.trap.state.ticked_lures == ()
