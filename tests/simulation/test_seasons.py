from datetime import datetime, timedelta, timezone

import pytest

from rigs.waiting import until
from trapd.office.receiving.subscriber import TrapSummary
from trapd.office.store import sequences
from trapd.simulation.run import run_season
from trapd.simulation.world import LASTING_FAULTS, World
from trapd.storage.store import Store
from trapd.tasks import scheduler, trap
from trapd.tasks.catch import baselines, readings, sweep
from trapd.tasks.publishing.resend import Resender
from trapd.tasks.worker.protocol import Earlier


@pytest.mark.long
@pytest.mark.parametrize("seed", [1, 5, 6, 7, 8, 10])
def test_a_season_of_faults_loses_nothing(seed):
    report = run_season(seed, 40)
    assert report.violations == []
    assert report.faults
    assert report.fell > 50


@pytest.mark.long
@pytest.mark.parametrize(
    "seed", [460, 742], ids=["a new id in a service", "a moth lands as a service ends"]
)
def test_a_whole_season_with_a_rare_turn_loses_nothing(seed):
    assert run_season(seed).violations == []


def season_with(monkeypatch, fault):
    """The rules broken in a short season with one fault, from its third day to its eighth."""

    def plan(world, _days):
        first, last = (world.now + timedelta(days) for days in (3, 8))
        if fault in LASTING_FAULTS:
            world.lasting_faults.append((first, last, fault))
        else:
            world.sudden_faults.append((first, fault))

    monkeypatch.setattr(World, "_plan_faults", plan)
    return "\n".join(run_season(3, 16).violations)


def test_the_audit_catches_a_trap_that_counts_old_moths_again(monkeypatch):
    monkeypatch.setattr(readings, "Earlier", lambda *_: Earlier(None, []))
    assert "fell" in season_with(monkeypatch, "cleaner jammed")


def test_the_audit_catches_a_service_that_hides_moths(monkeypatch):
    def plan(world, _days):
        late_evening = world.now + timedelta(days=11, hours=11)
        world.sudden_faults.append((late_evening, "serviced"))

    monkeypatch.setattr(World, "_plan_faults", plan)
    monkeypatch.setattr(World, "nightly_rates", lambda _, species, days: [6] * days)
    assert run_season(3, 16).violations == []
    monkeypatch.setattr(baselines, "record_service_gap", lambda _: None)
    monkeypatch.setattr(baselines, "_shows_nothing_new", lambda *_: True)
    assert "leaves out moths" in "\n".join(run_season(3, 16).violations)


def test_the_audit_catches_a_board_that_sleeps_for_good(monkeypatch):
    monkeypatch.setattr(trap, "with_time_off", lambda now, *_: now)
    assert "the trap did not return to its schedule" in run_season(10, 14).violations


def test_the_audit_catches_a_sweep_on_a_stale_photo(monkeypatch):
    monkeypatch.setattr(sweep, "_OLDEST_PHOTO_SECONDS", 10**9)
    assert "had no stored photo" in season_with(monkeypatch, "counting slow")


def test_photos_taken_with_no_width_are_counted_once_it_is_given(monkeypatch):
    assert season_with(monkeypatch, "width not in the config") == ""
    monkeypatch.setattr(scheduler, "do_chores", lambda _: None)
    assert "has no counts" in season_with(monkeypatch, "width not in the config")


def test_the_audit_catches_a_trap_that_ignores_receipts(monkeypatch):
    assert season_with(monkeypatch, "broker's queue full") == ""
    monkeypatch.setattr(Resender, "hear", lambda *_: None)
    assert "the office lacks a stored reading" in season_with(monkeypatch, "broker's queue full")


def test_the_audit_catches_an_office_that_merges_two_traps(monkeypatch):
    monkeypatch.setattr(sequences, "conflicts", lambda *_: [])
    assert "no conflict was reported" in season_with(monkeypatch, "card cloned")


def test_the_audit_catches_a_new_id_that_takes_over_a_period(monkeypatch):
    assert season_with(monkeypatch, "trap renamed") == ""
    monkeypatch.setattr(Store, "start_afresh", Store.set_trap_id)
    assert "took over a period" in season_with(monkeypatch, "trap renamed")


def test_the_audit_catches_an_office_that_never_says_overdue(monkeypatch):
    monkeypatch.setattr(TrapSummary, "is_overdue", lambda *_: False)
    assert "was not overdue" in season_with(monkeypatch, "camera dead")


def test_a_season_is_published_under_an_id_as_simulated_and_ends_today(site, broker):
    subscriber = broker.subscriber()
    options = "--days", 10, "--seed", 3, "--truth", "--url", broker.url, "--id", "north-1"
    report = site.json("simulate", *options)
    until(lambda: len({catch["id"] for catch in subscriber.on("catch")}) == report["readings"])
    catches = subscriber.on("catch")
    assert {(catch["trap"], catch["simulated"]) for catch in catches} == {("north-1", True)}
    age = datetime.now(timezone.utc) - max(datetime.fromisoformat(c["to"]) for c in catches)
    assert timedelta(0) < age < timedelta(3)


def test_the_days_that_are_reported_add_up_to_the_season():
    days = []
    run_season(2, 10, on_days=days.append)
    assert len(days) > 4
    assert sum(days) == pytest.approx(10)
