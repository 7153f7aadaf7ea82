"""An agronomist in Chromium, a real office, Mosquitto with our ACL, and a daemon that sleeps."""

import random
import re
import shutil
import sys

import pytest
from playwright.sync_api import expect

from rigs.site import REPOSITORY
from rigs.waiting import until
from trapd.office.review import queue
from trapd.office.store.tables import requests
from trapd.storage.bundles import model_in_use
from trapd.vision.bundle import SHIPPED, open_bundle, seal
from trapd.vision.teaching.lessons import Lessons

BOLLWORM = "alerts.per_night.bollworm"
DAEMON = """#!{python}
import pathlib, trapd.hardware.power
trapd.hardware.power.RTC_CLASS = pathlib.Path("{rtcs}")
import trapd.cli.app
trapd.cli.app.trapd()
"""


class Board:
    """Its clock's alarm is a file, and powering off ends its daemon."""

    def __init__(self, site, folder):
        self.site, self.program, self.daemon = site, folder / "trapd", None
        (folder / "rtc0").mkdir(parents=True)
        for file, text in {"name": "rpi-rtc", "since_epoch": "5000", "wakealarm": ""}.items():
            (folder / "rtc0" / file).write_text(text)
        self.program.write_text(DAEMON.format(python=sys.executable, rtcs=folder))
        (folder / "systemctl").write_text("#!/bin/sh\nkill $PPID\n")
        for script in (self.program, folder / "systemctl"):
            script.chmod(0o755)
        site.env["PATH"] = f"{folder}:{site.env['PATH']}"
        site.configure(
            power={"mode": "poweroff", "stay_awake_minutes": 0, "network_wait_seconds": 3}
        )

    def wake_until(self, condition, then_sleep=True):
        """Each time that it has powered off, it is switched on again."""

        def is_done():
            is_off = self.daemon is None or self.daemon.poll() is not None
            if is_off and self.daemon:
                log = self.daemon.log.read_text()
                assert "poweroff for" in log and "Traceback" not in log, log
            if not (done := condition()) and is_off:
                self.daemon = self.site.start(self.program)
            return done

        until(is_done, 400)
        if then_sleep:
            assert self.daemon.wait(200) == 0

    def cut_power(self):
        self.daemon.kill()
        self.daemon.wait()
        self.daemon = None


def next_model(folder):
    """The same networks under another name, with enough bytes of its own for many pieces."""
    shutil.copytree(SHIPPED, folder)
    manifest = open_bundle(folder).manifest.model_copy(update={"name": "next"})
    (folder / "notes.bin").write_bytes(random.Random(0).randbytes(6_000_000))
    return sorted(seal(folder, manifest).folder.iterdir())


@pytest.mark.long
@pytest.mark.parametrize("victims", [[], ["trap", "office", "broker"]], ids=["calm", "kills"])
def test_a_sleeping_trap_is_corrected_set_taught_and_given_a_model(
    site, broker, store, fleet, serve, window, tmp_path, victims
):
    def start_broker():
        broker.start_with_acl(acl, "office", "field-7", more="max_packet_size 100000")

    def start_office():
        return serve("--simulated", "--url", broker.url.replace("//", "//office@"))

    def shows(path, selector, text):
        return page.goto(path) and page.locator(selector, has_text=text).count()

    def in_office():
        return next(iter(fleet.readings()))

    def has_moths_to_review():
        with fleet.engine.connect() as connection:
            return queue.length(connection)

    def all_applied():
        return {row.state for row in fleet.rows(requests.select())} == {"applied"}

    acl = (REPOSITORY / "deploy/mosquitto/trapd.acl").read_text()
    start_broker()
    listener = broker.subscriber("traps/+/piece", login=("office", "x"))
    site.env["TRAPD_BROKER_PASSWORD"] = "x"
    key = site.trapctl("office", "key", "--store", store).stdout.strip()
    login = {"username": "field-7", "password": "x"}
    site.configure(mqtt={"url": broker.url, "office_key": key, **login})
    board, office = Board(site, tmp_path / "board"), start_office()
    page = window(office.address)
    board.wake_until(has_moths_to_review)
    before, taught_before = site.readings()[0], len(Lessons(site.storage).all())
    sweeps_before = site.pulses()

    page.goto(f"/readings/field-7/{before.id}")
    expect(page.locator("#moths .crop").first).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".crop[aria-pressed=true]")).to_have_count(1)
    page.keyboard.press("0")
    until(lambda: sum(in_office().counts.values()) == sum(before.counts.values()) - 1)
    page.keyboard.press("Enter")
    expect(page.locator(".crop.waiting")).to_have_count(0)
    corrected = in_office().counts
    page.goto("/settings?trap=field-7")
    page.locator(f"[name='{BOLLWORM}']").fill("5")
    page.get_by_role("button", name="Send to field-7").click()
    page.goto("/rollout")
    page.locator("[name=name]").fill("june")
    page.get_by_role("button", name="Make the lesson").click()
    rollouts = [send_to_the_trap(page)]
    page.goto("/rollout")
    page.locator("[name=files]").set_input_files(next_model(tmp_path / "next"))
    page.get_by_role("button", name="Add the model").click()
    rollouts.append(send_to_the_trap(page))
    assert site.readings()[0] == before

    for victim in victims:
        enough = len(listener.messages) + 4
        board.wake_until(lambda n=enough: len(listener.messages) >= n, then_sleep=False)
        assert model_in_use(site.config) == SHIPPED
        if victim == "trap":
            board.cut_power()
        elif victim == "broker":
            broker.process.kill()
            start_broker()
        else:
            office.kill()
            office.wait()
            office = start_office()
    board.wake_until(lambda: all_applied() and in_office().revision > 1)

    for path in rollouts:
        assert shows(path, "[data-trap=field-7]", re.compile(r"wanted.*(?<!not )in force", re.S))
    assert shows("/settings?trap=field-7", "article", "set by the office")
    after = site.readings()[0]
    assert (after.counts, in_office().counts, in_office().revision) == (
        corrected,
        corrected,
        after.revision,
    )
    assert site.json("status")["office_settings"] == {BOLLWORM: "5"}
    assert model_in_use(site.config).name.startswith("next@")
    assert len(Lessons(site.storage).all()) == taught_before + 2  # the review's, and the office's

    page.goto(rollouts[1])
    page.get_by_label("field-7").check()
    page.get_by_role("button", name="Take back").click()
    board.wake_until(lambda: all_applied())
    assert shows(rollouts[1], "[data-trap=field-7]", "taken back")
    assert (model_in_use(site.config), site.pulses()) == (SHIPPED, sweeps_before)


def send_to_the_trap(page):
    page.get_by_label("field-7").check()
    page.get_by_role("button", name="Send", exact=True).click()
    expect(page.locator("[data-trap=field-7]")).to_contain_text("pending")
    return page.url
