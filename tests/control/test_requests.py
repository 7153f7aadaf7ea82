"""A wake fetches, applies and answers, through a real broker with the shipped ACL."""

import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from rigs.link import ACL
from rigs.reviewable import add_reading
from rigs.waiting import until
from trapd.config import Mqtt
from trapd.control.requests import answer_requests
from trapd.control.runtime import open_runtime
from trapd.mqtt.desk_requests import Corrections
from trapd.mqtt.requests import Applied, NotYet, Setting
from trapd.office.receiving.subscriber import Subscriber
from trapd.office.receiving.watch import Watcher
from trapd.office.requests.dispatcher import Dispatcher
from trapd.office.requests.keys import OfficeKeys
from trapd.office.requests.queue import add_request, find_requests
from trapd.office.store.database import Fleet, fleet_engine
from trapd.records import utc_now
from trapd.vision.teaching.lessons import Lessons


@pytest.fixture
def office(tmp_path, broker, site, monkeypatch):
    monkeypatch.setattr("trapd.control.requests._NEXT_LIST_SECONDS", 60)
    broker.start_with_acl(ACL, "field-7", "office")
    keys = OfficeKeys(tmp_path / "office.key")
    login = {"url": broker.url, "password": "x"}
    site.configure(mqtt=login | {"username": "field-7", "office_key": keys.public()})
    with fleet_engine(str(tmp_path / "fleet.sqlite"), must_exist=False) as engine:
        fleet, mqtt = Fleet(engine), Mqtt(**login, username="office")
        parts = [Dispatcher(engine, keys)]
        watcher = Watcher(mqtt, Subscriber(fleet, True), "office", lambda _: None, parts)
        thread = threading.Thread(target=watcher.run)
        thread.start()
        yield fleet
        watcher.stopping.set()
        thread.join()


def queue(office, broker, *names):
    seen = broker.subscriber("traps/#", ("office", "x"))
    with office.writing() as connection:
        for name in names:
            setting = Setting(key="trap.name", value=name)
            add_request(connection, ["field-7"], setting, "ana", utc_now())
    seen.wait("requests")
    return seen


def are_applied(office):
    with office.engine.connect() as connection:
        return {request.state for request in find_requests(connection)} == {"applied"}


@contextmanager
def awake(site):
    with open_runtime(site.config) as runtime:
        runtime.mqtt.start()
        assert runtime.mqtt.deliver(60) is None
        yield runtime


@pytest.mark.long
def test_one_wake_applies_more_than_one_list_and_shows_it_in_the_status(office, broker, site):
    seen = queue(office, broker, *(f"name {n}" for n in range(60)))
    with awake(site) as runtime:
        assert len(answer_requests(runtime)) == 60
        assert runtime.config.trap.name == "name 59"
    until(lambda: are_applied(office))
    until(lambda: seen.on("status")[-1].get("name") == "name 59")
    assert site.pulses() == 0


@pytest.mark.long
def test_capture_now_learns_the_corrections_that_it_applies(office, broker, site):
    capture, _ = add_reading(site, new=2)
    moth, seen = capture.count.moths[0], broker.subscriber("traps/#", ("office", "x"))
    word = {"id": "a", "moth_id": moth.id, "box": moth.box, "species": "cutworm", "seen": 0}
    request = Corrections(reading=capture.id, sequence=1, revision=1, corrections=[word])
    with office.writing() as connection:
        add_request(connection, ["field-7"], request, "ana", utc_now())
    seen.wait("requests")
    assert [answer["state"] for answer in site.json("capture-now")["requests"]] == ["applied"]
    assert Lessons(site.storage).tally()["cutworm"] == 1


@pytest.mark.long
def test_a_wake_lasts_while_a_request_makes_progress(office, broker, site):
    queue(office, broker, "East")
    outcomes = iter([NotYet("half", busy=True), NotYet("most", busy=True), Applied()])
    with awake(site) as runtime:
        runtime.requests.handlers[Setting] = lambda *_: next(outcomes)
        assert [answer.state for answer in answer_requests(runtime)] == ["applied"]
    until(lambda: are_applied(office))


def test_a_full_disk_ends_the_exchange_and_the_request_is_applied_later(office, broker, site):
    def full(*_):
        raise OSError(28, "No space left on device")

    queue(office, broker, "East")
    with awake(site) as runtime:
        handle, runtime.requests.handlers[Setting] = runtime.requests.handlers[Setting], full
        assert answer_requests(runtime) == []
        runtime.requests.handlers[Setting] = handle
        assert [answer.state for answer in answer_requests(runtime)] == ["applied"]


def test_without_the_key_a_trap_takes_no_requests(office, broker, site):
    seen = queue(office, broker, "East")
    del site.sections["mqtt"]["office_key"]
    with awake(site.configure()) as runtime:
        assert answer_requests(runtime) == [] and runtime.config.trap.name is None
    seen.wait("status", 2)
    assert seen.on("answers") == []


def test_the_daemon_does_not_load_the_signing_library():
    code = "import sys, trapd.daemon; sys.exit('cryptography' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
