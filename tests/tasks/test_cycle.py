from datetime import timedelta

import pytest

from rigs.trays import check_schema
from trapd.simulation.world import PowerCut
from trapd.tasks import scheduler
from trapd.tasks.cycle import run_cycle


def test_the_first_catch_has_no_start_and_the_next_has_its_nights(bench):
    first, second = bench.catch(5), bench.catch(6)
    assert (first.counts["armyworm"], first.nights, first.per_night) == (5, None, None)
    assert (second.nights, second.per_night["armyworm"]) == (2, 3)
    assert f"{second.end.astimezone(bench.world.zone):%m-%d %H:%M}" == "06-22 07:00"
    assert bench.levels == [False, True, False, True, False]
    for payload in bench.published("catch"):
        check_schema("catch", payload)


@pytest.mark.parametrize("fault", ["camera dead", "camera hung", "half a photo", "lens fogged"])
def test_without_a_usable_photo_there_is_no_sweep_no_zero_and_the_period_runs_on(bench, fault):
    bench.catch(0)
    bench.land(4)
    bench.suffer(fault)
    waits = []
    for _ in range(4):
        assert bench.next_cycle().reading is None
        waits.append((scheduler.next_wake(bench.trap) - bench.trap.now().at).total_seconds())
    assert waits == sorted(set(waits))
    assert (bench.sweeps, len(bench.published("catch"))) == (1, 1)
    bench.mend()
    bench.wait(24)
    reading = bench.tick().reading
    assert (reading.counts["armyworm"], reading.nights) == (4, 3)
    assert [alert["state"] for alert in bench.alerts("camera")] == ["raised", "cleared"]


def test_after_three_cycles_of_doubtful_photos_it_sweeps_and_publishes_a_gap(bench):
    bench.catch(0)
    began = bench.world.now
    bench.suffer("lens fogged")
    while (reading := (outcome := bench.next_cycle()) and outcome.reading) is None:
        assert bench.sweeps == 1
    assert timedelta(days=5.5) < bench.world.now - began < timedelta(days=6.5)
    assert (reading.counts, reading.flags, bench.sweeps) == (None, ("gap", "photos_doubtful"), 2)
    assert bench.trap.photo(outcome.capture).exists()


def test_when_only_counting_fails_it_sweeps_and_counts_the_photo_later(bench):
    bench.catch(0)
    bench.suffer("model damaged")
    assert bench.catch(7).counts is None
    assert bench.sweeps == 2
    bench.mend()
    bench.next_cycle()
    late = bench.published("catch")[-1]
    assert (late["sequence"], late["revision"], late["counts"]["armyworm"]) == (2, 2, 7)


def test_a_slow_count_means_another_photo_before_the_sweep(bench):
    bench.suffer("counting slow")
    bench.catch(3)
    captures = bench.trap.store.captures_where()
    assert [capture.purpose for capture in captures] == ["catch", "before_sweep", "baseline"]
    assert bench.trap.store.last_sweeps(1)[0].after_capture == 2
    bench.next_cycle()
    assert bench.published("catch")[-1]["counts"]["armyworm"] == 0
    assert [latest["counts"]["armyworm"] for latest in bench.published("latest")] == [3]


def test_moths_that_a_jammed_cleaner_leaves_count_once_and_it_alerts_until_mended(bench):
    bench.suffer("cleaner jammed")
    assert [bench.catch(n).counts["armyworm"] for n in (10, 0, 3)] == [10, 0, 3]
    assert bench.sweeps == 6
    bench.mend()
    bench.catch(1)
    assert [alert["state"] for alert in bench.alerts("sweep")] == ["raised", "cleared"]


def test_a_night_after_an_unseen_sweep_gives_bounds(bench):
    bench.suffer("cleaner jammed")
    bench.suffer("camera dead", hours=30, after_seconds=1)
    bench.catch(4)
    bench.wait(31)
    reading = bench.catch(2)
    assert "baseline_unknown" in reading.flags
    assert (reading.counts["armyworm"], reading.bounds["armyworm"]) == (2, (2, 6))


def test_a_baseline_that_failed_is_taken_later_the_same_day(bench):
    bench.suffer("camera dead", hours=1, after_seconds=1)
    bench.catch(4)
    bench.wait(2)
    bench.tick()
    assert bench.catch(2).flags == ()


def test_a_motor_that_browns_out_the_board_cannot_loop(bench):
    def brown_out():
        raise PowerCut

    bench.trap.cleaner.after_sweep = brown_out
    with pytest.raises(PowerCut):
        bench.catch(3)
    bench.restart()
    assert bench.tick() is None
    assert bench.sweeps == 1


def test_after_downtime_one_cycle_runs_and_capture_now_moves_nothing(bench):
    bench.catch(0)
    bench.wait(24 * 11)
    bench.restart()
    assert bench.tick().reading.nights == 11
    assert bench.tick() is None
    due = scheduler.next_wake(bench.trap)
    bench.wait(20)
    run_cycle(bench.trap)
    assert scheduler.next_wake(bench.trap) == due


def test_sweeps_are_limited_even_across_a_restart(bench):
    cleaner = {"kind": "simulated", "max_sweeps_per_hour": 2}
    outcomes = []
    for _ in range(3):
        bench.restart(cleaner=cleaner)
        outcomes.append(run_cycle(bench.trap).swept)
    assert outcomes == [True, True, False]


def test_a_flat_battery_keeps_the_photo_puts_off_the_count_and_drops_the_sweep(bench):
    bench.catch(0)
    bench.suffer("battery flat")
    assert bench.catch(5).counts is None
    assert bench.sweeps == 1
    bench.mend()
    bench.wait(48)
    bench.catch(2)
    assert [r.counts["armyworm"] for r in bench.trap.store.readings()] == [0, 5, 2]
    assert [alert["state"] for alert in bench.alerts("battery")] == ["raised", "cleared"]


def test_a_photo_that_a_crash_left_unrecorded_is_adopted(bench):
    take_photo = bench.worker.take_photo

    def crash_after(request):
        take_photo(request)
        raise PowerCut

    bench.worker.take_photo = crash_after
    with pytest.raises(PowerCut):
        bench.catch(6)
    bench.worker.take_photo = take_photo
    bench.restart()
    bench.tick()
    assert [r.counts["armyworm"] for r in bench.trap.store.readings()] == [6]


def test_a_crowded_tray_is_flagged_and_the_next_capture_comes_sooner(bench):
    count = bench.worker.count
    bench.worker.count = lambda *arguments: count(*arguments).but(crowded=True)
    assert "crowded" in bench.catch(3).flags
    bench.worker.count = count
    assert [bench.catch(0).nights for _ in range(2)] == [1, 2]


def test_a_doubtful_reading_is_dated_again_once_the_clock_is_right(bench):
    bench.suffer("no time sync")
    bench.world.reboot(clock_lost=True)
    taken = bench.world.now
    first, second = bench.catch(1), bench.catch(2)
    assert (first.end.year, "clock_doubtful" in second.flags) == (1970, True)
    assert timedelta(hours=36) <= second.end - first.end <= timedelta(hours=60)
    bench.mend()
    bench.tick()
    first, second = bench.trap.store.readings()
    assert (first.revision, first.end, second.flags) == (2, taken, ())


def test_the_order_holds_when_the_clock_falls_back_to_1970(bench):
    first = bench.catch(1)
    bench.suffer("no time sync")
    bench.world.reboot(clock_lost=True)
    bench.restart()
    bench.wait(1)
    second = bench.catch(2)
    assert second.end > first.end
    assert "clock_doubtful" in second.flags
    assert bench.alerts("clock")[0]["state"] == "raised"


def land_after_sweeps(bench, *batches):
    """Each sweep clears the tray, and so many bollworms land before its baseline."""
    waiting = list(batches)

    def after_sweep():
        bench.world.tray.clear()
        bench.land(waiting.pop(0) if waiting else 0, "bollworm")

    bench.trap.cleaner.after_sweep = after_sweep


@pytest.mark.parametrize("batches", [(1,), (3, 1)])
def test_a_moth_that_lands_just_after_a_sweep_is_in_the_next_upper_bound(bench, batches):
    land_after_sweeps(bench, *batches)
    assert bench.catch(2).bounds is None
    assert bench.sweeps == len(batches)
    reading = bench.catch(5)
    assert (reading.counts["armyworm"], reading.counts["bollworm"]) == (5, 0)
    assert reading.bounds["armyworm"] == (5, 5)
    assert reading.bounds["bollworm"] == (0, sum(batches))
    assert (reading.total_bounds, reading.flags) == ((5, 5 + sum(batches)), ("uncertain",))
    assert bench.catch(5).bounds is None


def test_a_baseline_that_is_counted_late_revises_the_catch_after_it(bench):
    land_after_sweeps(bench, 1)
    bench.suffer("model damaged", after_seconds=4)
    bench.catch(2)
    bench.mend()
    bench.wait(48)
    assert run_cycle(bench.trap).reading.bounds is None
    scheduler.do_chores(bench.trap)
    assert bench.published("catch")[-1]["bounds"]["bollworm"] == [0, 1]
