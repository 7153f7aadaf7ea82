import os
from datetime import datetime

import pytest

from rigs.requests import Pair
from rigs.waiting import free_port, until
from trapd.control import commands
from trapd.control.runtime import open_runtime
from trapd.control.self_test import check_rtc
from trapd.control.sleep import Sleeper
from trapd.errors import TrapError
from trapd.hardware.power import Rtc
from trapd.mqtt.requests import Setting
from trapd.tasks import scheduler


@pytest.fixture
def rtcs(tmp_path):
    for number, name in enumerate(["tegra_rtc c2a0000.rtc", "nvvrs-pseq-rtc nvvrs-pseq-rtc"]):
        folder = tmp_path / "rtc" / f"rtc{number}"
        folder.mkdir(parents=True)
        for file, text in {"name": name, "since_epoch": "5000", "wakealarm": ""}.items():
            (folder / file).write_text(f"{text}\n")
    return tmp_path / "rtc"


@pytest.fixture
def systemctl(tmp_path, rtcs, monkeypatch):
    """Notes each request, and the alarm that was set at that moment."""
    script, log = tmp_path / "systemctl", tmp_path / "systemctl.log"
    script.write_text(f'#!/bin/sh\necho "$2 $(cat {rtcs}/rtc1/wakealarm)" >> {log}\n')
    script.chmod(0o755)
    log.touch()
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return log


def awake(site, rtcs, systemctl, runtime):
    if runtime.mqtt:
        runtime.mqtt.start()
    sleeper = Sleeper(runtime, rtcs)
    sleeper.typing, sleeper.suspended = lambda: 1e9, lambda: systemctl.stat().st_size
    with runtime.job() as trap:
        scheduler.tick(trap)
    return sleeper


def sleepy(site, **power):
    return site.configure(
        power={"mode": "suspend", "stay_awake_minutes": 0, "network_wait_seconds": 0, **power}
    )


@pytest.mark.long
def test_it_delivers_sets_the_alarm_says_asleep_and_only_then_sleeps(site, broker, rtcs, systemctl):
    subscriber = broker.subscriber()
    with open_runtime(sleepy(site.configure(mqtt={"url": broker.url})).config) as runtime:
        sleeper = awake(site, rtcs, systemctl, runtime)
        runtime.mqtt.deliver(60)
        assert sleeper.sleep_if_idle()
        due = datetime.fromisoformat(runtime.status()["next_reading"]) - runtime.trap.now().at
        mode, alarm = systemctl.read_text().split()
        assert (mode, int(alarm) - 5000) == ("suspend", pytest.approx(due.total_seconds(), abs=60))
        runtime.mqtt.deliver(60)
    topics = [(m.topic[14:], b'"asleep"' in m.payload) for m in subscriber.messages]
    assert topics.index(("catch", False)) < topics.index(("status", True))


def test_it_answers_the_office_before_it_sleeps_and_wakes_by_the_new_schedule(
    site, broker, rtcs, systemctl, bench, tmp_path
):
    office, subscriber = Pair(bench, tmp_path), broker.subscriber()
    office.ask(Setting(key="schedule.every_hours", value="168"), "field-7")
    subscriber.publish("traps/field-7/requests", office.publish("field-7"), retain=True)
    site.configure(mqtt={"url": broker.url, "office_key": office.keys.public(), "monthly_mb": 0})
    with open_runtime(sleepy(site, network_wait_seconds=3000).config) as runtime:
        runtime.trap.clock = bench.world  # which is trusted
        runtime.mqtt.start()
        runtime.trap.store.set_last_scheduled(runtime.trap.now())
        sleeper = Sleeper(runtime, rtcs)
        sleeper.typing, sleeper.suspended = lambda: 1e9, lambda: systemctl.stat().st_size
        until(sleeper.sleep_if_idle)
    assert int(systemctl.read_text().split()[1]) - 5000 > 150 * 3600
    until(lambda: any(status["state"] == "asleep" for status in subscriber.on("status")))
    said = [m.payload for m in subscriber.messages]
    first = [next(n for n, text in enumerate(said) if w in text) for w in (b"applied", b"asleep")]
    assert first == sorted(first)


@pytest.mark.long
def test_an_alarm_that_does_not_read_back_keeps_it_awake_and_alerts(site, rtcs, systemctl):
    (rtcs / "rtc1/wakealarm").unlink()
    (rtcs / "rtc1/wakealarm").symlink_to("/dev/null")
    with open_runtime(sleepy(site).config) as runtime:
        assert not awake(site, rtcs, systemctl, runtime).sleep_if_idle()
        assert "does not read back" in runtime.status()["health"][-1]["text"]
    assert systemctl.read_text() == ""


@pytest.mark.long
def test_it_waits_for_the_modem_but_not_for_ever(site, rtcs, systemctl):
    site.configure(mqtt={"url": f"mqtt://127.0.0.1:{free_port()}"})
    with open_runtime(sleepy(site, network_wait_seconds=3000).config) as runtime:
        sleeper = awake(site, rtcs, systemctl, runtime)
        assert not sleeper.sleep_if_idle()
        sleeper.settings = sleeper.settings.model_copy(update={"network_wait_seconds": 0})
        assert sleeper.sleep_if_idle()


def test_it_wakes_for_a_retry(site, rtcs, systemctl):
    site.configure(camera={"kind": "http", "url": f"http://127.0.0.1:{free_port()}/"})
    with open_runtime(sleepy(site).config) as runtime:
        sleeper = awake(site, rtcs, systemctl, runtime)
        assert not sleeper.sleep_if_idle()  # a minute is too short to sleep for
        for _ in range(4):
            runtime.trap.store.mark_cycle_tried(runtime.trap.now())
        assert sleeper.sleep_if_idle()
    assert int(systemctl.read_text().split()[1]) - 5000 == pytest.approx(960, abs=60)


@pytest.mark.long
@pytest.mark.parametrize(("alarm", "by_hand"), [(4950, False), (99_000, True)])
def test_it_stays_awake_for_a_person_but_not_for_its_own_alarm(
    site, rtcs, systemctl, alarm, by_hand
):
    with open_runtime(sleepy(site, stay_awake_minutes=20).config) as runtime:
        (site.storage / "alarm").write_text(str(alarm))
        sleeper = awake(site, rtcs, systemctl, runtime)
        assert sleeper.sleep_if_idle() != by_hand
        commands.run_by_name(runtime, "preview", {})
        assert not sleeper.sleep_if_idle()


@pytest.mark.long
def test_the_backed_clock_and_the_alarm_are_stored_before_it_sleeps(site, rtcs, systemctl):
    (rtcs / "rtc0/since_epoch").write_text("77\n")
    with open_runtime(sleepy(site, mode="poweroff").config) as runtime:
        runtime.trap.clock.rtc_devices = rtcs
        assert awake(site, rtcs, systemctl, runtime).sleep_if_idle()
        noted = runtime.trap.store.stored_state().backed_clock
    alarm = int(systemctl.read_text().split()[1])
    assert noted.seconds == 5000
    assert (noted.wakes_at - noted.stamp.at).total_seconds() == pytest.approx(alarm - 5000, abs=1)


def test_only_the_backed_clock_may_wake_it_from_off(site, rtcs):
    assert "nvvrs-pseq-rtc" in check_rtc(sleepy(site, mode="poweroff").config, rtcs)
    (rtcs / "rtc1/wakealarm").unlink()
    assert Rtc(False, rtcs).name.startswith("tegra_rtc")
    with pytest.raises(TrapError, match="can wake the board"):
        Rtc(True, rtcs)
