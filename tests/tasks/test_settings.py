"""An office's settings lie over the config file."""

from datetime import time, timedelta

import pytest

from rigs.requests import Pair
from trapd.errors import UsageError
from trapd.mqtt.requests import Setting
from trapd.tasks import scheduler
from trapd.tasks.publishing.status import status_of
from trapd.tasks.service import lures

BOLLWORM = "alerts.per_night.bollworm"


@pytest.fixture
def pair(bench, tmp_path):
    return Pair(bench, tmp_path)


def status(pair):
    trap = pair.trap
    return status_of(trap.configured, trap.store, trap.state, trap.now())


@pytest.mark.parametrize(
    ("key", "value", "spelled"),
    [
        ("Alerts.Per-Night.Corn Borer", "５.0", ("alerts.per_night.corn_borer", "5")),
        ("alerts.per_night.棉铃虫", "OFF", (BOLLWORM, "off")),
        ("schedule.at", "6:30 pm", ("schedule.at", "18:30")),
        ("trap.name", " 东田  North ", ("trap.name", "东田 North")),
        ("trap.longitude", "-76.512345", ("trap.longitude", "-76.512345")),
        ("trap.language", "ZH", ("trap.language", "zh")),
    ],
)
def test_a_setting_has_one_spelling(key, value, spelled):
    setting = Setting(key=key, value=value)
    assert (setting.key, setting.value) == spelled


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *[(key, "1") for key in ("cleaner.pin", "cleaner.max_sweeps_per_hour", "mqtt.office_key")],
        *[(key, "1") for key in ("trap.id", "alerts.per_night", "alerts.per_night.bolworm", "")],
        *[(BOLLWORM, value) for value in ("0", "-1", "nan", "inf", "1e9", "", "5,5")],
        *[("schedule.every_hours", value) for value in ("11.9", "169", "off")],
        *[("trap.name", value) for value in (" ", "a\0", "x" * 81)],
        ("alerts.lure_days", "20.5"),
        ("schedule.at", "25:00"),
        ("trap.latitude", "91"),
        ("trap.language", "fr"),
    ],
)
def test_any_other_setting_is_refused(key, value):
    with pytest.raises(UsageError):
        Setting(key=key, value=value)


def test_a_threshold_judges_the_catches_so_far_and_can_be_taken_back(pair, bench):
    bench.catch(0)
    bench.catch(12, "bollworm")
    assert bench.alerts("threshold") == []
    assert pair.set(BOLLWORM, "5").state == "applied"
    assert [alert["state"] for alert in bench.alerts("threshold")] == ["raised"]
    pair.set(BOLLWORM, None)
    assert [alert["state"] for alert in bench.alerts("threshold")] == ["raised", "withdrawn"]
    assert bench.alerts("threshold")[1]["text"] == (
        "Withdrawn: the alert that bollworm moths had reached your threshold. "
        "The threshold was changed or removed, and the moths were still caught."
    )


def test_settings_survive_a_restart_and_show_in_the_status(pair):
    sent = {"trap.name": "东田", "trap.latitude": "35.5", "trap.language": "zh"}
    sent |= {"schedule.at": "05:30", "schedule.every_hours": "24", "alerts.lure_days": "21"}
    for key, value in sent.items():
        pair.set(key, value)
    pair.restart_trap()
    now, config = status(pair), pair.trap.config
    assert now["office_settings"] == sent
    assert (now["name"], now["latitude"], now["every_hours"]) == ("东田", 35.5, 24)
    assert (config.trap.language, config.schedule.at) == ("zh", time(5, 30))
    lures.log_change(pair.trap, ["bollworm"])
    assert pair.trap.store.lures_in_place(pair.trap.now().at)["bollworm"].life_days == 21


def test_the_later_of_the_office_and_the_config_file_holds(pair):
    pair.restart_trap(alerts={"per_night": {"bollworm": 9, "armyworm": 3}})
    pair.set(BOLLWORM, "5")
    pair.set("alerts.per_night.armyworm", "off")
    assert pair.trap.config.alerts.per_night == {"bollworm": 5}
    for in_file in (7, 9):  # undoing the edit does not bring the office's value back
        pair.restart_trap(alerts={"per_night": {"bollworm": in_file, "armyworm": 3}})
        assert pair.trap.config.alerts.per_night == {"bollworm": in_file}


@pytest.mark.parametrize("edit", [{"mqtt": {"url": "mqtt://127.0.0.1"}}, {"trap": {"id": "copy"}}])
def test_settings_end_without_the_key_or_under_a_new_id(pair, bench, edit):
    pair.set("trap.name", "East")
    pair.restart_trap(**edit)
    assert pair.trap.config.trap.name is None and pair.trap.state.office_settings == {}


def threshold(value):
    return {"alerts": {"per_night": {"bollworm": value}}}


def wake_twice(pair):
    pair.wake()
    pair.wake()
    return pair.trap.config.alerts.per_night.get("bollworm")


@pytest.mark.parametrize("in_file", [{}, threshold(9)])
def test_each_new_card_gets_the_settings_again_once(pair, in_file):
    pair.restart_trap(**in_file)
    pair.set(BOLLWORM, "5")
    for _ in range(2):
        pair.change_card()
        assert wake_twice(pair) == 5
    assert [request.state for request in pair.requests()] == ["applied"] * 3


def test_a_technician_s_edit_holds_on_the_same_card_and_on_a_new_one(pair):
    pair.restart_trap(**threshold(9))
    pair.set(BOLLWORM, "5")
    pair.restart_trap(**threshold(7))
    assert wake_twice(pair) == 7
    pair.change_card(**threshold(9))
    assert (wake_twice(pair), len(pair.requests())) == (9, 1)


def test_an_edit_that_comes_with_the_new_card_holds(pair):
    pair.set(BOLLWORM, "5")
    pair.change_card(**threshold(7))
    assert (wake_twice(pair), len(pair.requests())) == (7, 1)


def test_an_edit_while_the_setting_is_on_its_way_again_holds(pair):
    pair.set(BOLLWORM, "5")
    pair.change_card()
    pair.answer()
    pair.restart_trap(**threshold(7))
    assert wake_twice(pair) == 7
    assert [request.state for request in pair.requests()] == ["applied", "refused"]


def test_an_edit_that_was_undone_unheard_does_not_bring_the_setting_back(pair):
    pair.restart_trap(**threshold(9))
    pair.set(BOLLWORM, "5")
    for in_file in (7, 9):
        pair.restart_trap(**threshold(in_file))
    assert wake_twice(pair) == 9


def test_a_new_card_gets_no_setting_that_was_refused_or_taken_back(pair):
    pair.set("alerts.per_night.fall_armyworm", "5")
    pair.set(BOLLWORM, "5")
    pair.set(BOLLWORM, None)
    pair.change_card()
    assert (wake_twice(pair), len(pair.requests())) == (None, 3)


def test_a_threshold_for_a_species_that_the_trap_does_not_count_is_refused(pair):
    refused = pair.set("alerts.per_night.fall_armyworm", "5")
    assert (refused.state, refused.reason.code) == ("refused", "threshold_species_unknown")
    assert pair.trap.config.alerts.per_night == {}


def test_a_new_schedule_never_brings_on_a_sweep(pair, bench):
    bench.catch(1)
    bench.catch(1)
    bench.wait(30)
    sweeps, began = bench.sweeps, pair.trap.now().at
    for key, value in [("every_hours", "12"), ("at", "13:01"), ("at", None), ("every_hours", "24")]:
        assert pair.set(f"schedule.{key}", value).state == "applied"
        pair.restart_trap()
        assert bench.tick() is None
        assert scheduler.next_wake(pair.trap) >= began + timedelta(hours=6)
    assert bench.sweeps == sweeps
    first, second = bench.catch(1).end, bench.catch(1).end
    assert abs(first - began - timedelta(hours=18)) < timedelta(minutes=5)
    assert abs(second - first - timedelta(hours=24)) < timedelta(minutes=5)
