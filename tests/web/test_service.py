"""Hands and catches are safe, whatever the camera does."""

import re
import threading
from contextlib import closing

import pytest

from rigs.trays import tray_jpeg
from rigs.waiting import until
from trapd.control import commands
from trapd.hardware.clock import SystemClock
from trapd.records import Count
from trapd.storage.store import Store
from trapd.tasks.service import maintenance

SCRIPT = {"Accept": "application/json"}


def hang(camera):
    """Returns the event that is set when the trap asks for a photo."""
    asked = threading.Event()
    camera.behave = lambda _: (asked.set(), camera.closing.wait())
    return asked


@pytest.mark.long
def test_no_page_and_no_lock_waits_for_a_camera_that_hangs(visit, site, camera):
    site.use(camera, timeout_seconds=80)
    asked, client = hang(camera), visit()
    client.send("/capture")
    until(asked.is_set)
    client.send("/service/start")
    for _ in range(3):
        assert client.send("/setup/preview", headers=SCRIPT).json == {"running": True}
    assert "Do not open the trap yet" in client.get("/service").text
    assert "Lay a ruler" not in client.get("/setup").text
    assert client.runtime.trap.state.service_began
    assert site.captures() == []  # the first photo is still awaited
    camera.closing.set()
    assert "Do not empty the tray" in until(
        lambda: "not open" not in (text := client.get("/service").text) and text
    )


@pytest.mark.long
def test_start_stops_a_sweep_that_is_under_way(visit, site, monkeypatch):
    site.configure(cleaner={"kind": "simulated", "pulse_seconds": 60})
    client = visit()
    nothing = Count(moths=(), model="none", runtime="none", species=())
    monkeypatch.setattr(client.runtime.worker, "count", lambda _: nothing)
    client.send("/capture")
    until(site.pulses)
    client.send("/service/start")
    assert site.timeline()[-1][1] == 0
    assert len(site.captures()) == 1  # the cycle has not got past its sweep


def test_set_up_invites_no_hands_and_takes_no_preview_until_the_cleaner_is_locked(visit):
    client = visit()
    assert "ruler" not in client.get("/setup").text
    assert client.send("/setup/preview").status_code == 409


def test_recording_a_catch_that_waits_starts_no_service(visit, site, camera, monkeypatch):
    site.use(camera)
    client = visit()
    trap = client.runtime.trap
    nothing = Count(moths=(), model="none", runtime="none", species=("armyworm",))
    monkeypatch.setattr(client.runtime.worker, "count", lambda _: nothing)
    maintenance.lock(trap)
    commands.service_done(client.runtime)
    form = re.search(r'action="([^"]*)">[^\n]*Record the catch now', client.get("/service").text)
    camera.photo = lambda: tray_jpeg(6)
    client.send(form[1])
    assert trap.state.service_began is None
    until(lambda: "The catch is recorded" in client.get("/service").text)
    assert (len(site.readings()), site.pulses(), trap.state.catch_unrecorded) == (1, 0, False)


@pytest.mark.long
def test_an_emptied_tray_is_a_gap_although_the_service_has_ended_by_itself(
    visit, site, monkeypatch
):
    client = visit()
    monkeypatch.setattr(maintenance, "LONGEST_SECONDS", 0)
    maintenance.lock(client.runtime.trap)
    assert maintenance.end_if_forgotten(client.runtime.trap)
    client.send("/service/finish", {"tray": "emptied"})
    until(lambda: "The service is over" in client.get("/service").text)
    assert [reading.flags[:2] for reading in site.readings()] == [("gap", "service")]


@pytest.mark.long
def test_set_up_shows_no_preview_from_an_earlier_service(visit):
    client = visit()
    maintenance.lock(client.runtime.trap)
    client.send("/setup/preview", headers=SCRIPT)
    until(lambda: client.get("/setup/preview", headers=SCRIPT).json.get("seen"))
    commands.service_done(client.runtime, emptied=True)
    assert client.get("/setup/preview", headers=SCRIPT).json["seen"] is None
    assert "No data for this period" in (text := client.get("/").text)
    assert "deleted" not in text


def test_a_wrong_change_of_the_lure_log_is_refused_and_explained(visit):
    client = visit()
    form = {"lure": "bollworm", "change": "taken_out", "day": "2026-06-01"}
    for wrong, status in [
        ({"lure": "<b>"}, 400),
        ({"day": "June"}, 400),
        ({"day": "0026-06-01"}, 422),
    ]:
        assert client.send("/service/log/add", form | wrong).status_code == status
    client.send("/service/log/add", form)
    until(lambda: "no bollworm lure in the trap" in client.get("/service/log").text)
    assert client.runtime.trap.store.lure_log() == []


def test_lures_are_logged_without_a_service(visit):
    client = visit()
    client.send("/service/lures", {"lure": ["bollworm", "armyworm"]})
    until(lambda: client.get("/service").text.count("lasts until") == 2)
    assert client.runtime.trap.state.service_began is None
    assert client.send("/service/lures", {"lure": "<b>"}).status_code == 400


def test_every_page_says_that_a_forgotten_service_ended(visit, monkeypatch):
    client = visit()
    monkeypatch.setattr(maintenance, "LONGEST_SECONDS", 0)
    maintenance.lock(client.runtime.trap)
    assert maintenance.end_if_forgotten(client.runtime.trap)
    assert all("ended by itself" in client.get(path).text for path in ("/", "/service", "/setup"))


@pytest.mark.long
def test_serve_ends_a_forgotten_service_too(site, camera):
    now = SystemClock().read()
    with closing(Store(site.use(camera).storage, False)) as store:
        store.mark_service_started(now.but(uptime_seconds=now.uptime_seconds - 7200))
    daemon = site.daemon("trapctl", "serve")
    until(lambda: "ends by itself" in daemon.log.read_text())
    until(lambda: not site.json("status")["in_service"])
