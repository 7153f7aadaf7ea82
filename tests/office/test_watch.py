import json
import os
import pty
import re
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime, timezone

import pytest

from rigs.fleet import alert, catch
from rigs.postgres import postgres
from rigs.site import BIN
from rigs.waiting import until
from trapd.office.store.database import reading_fleet
from trapd.office.store.tables import unreadable_messages


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    if request.param == "sqlite":
        yield str(tmp_path / "fleet.sqlite")
    else:
        with postgres() as url:
            yield url


def watch(site, broker, *options):
    process = site.start("trapctl", "watch", "--url", broker.url, "--json", *options)
    until(lambda: "Connected" in process.log.read_text())
    return process


def events(process, kind):
    lines = [line for line in process.log.read_text().splitlines() if line.endswith("}")]
    return [event for event in map(json.loads, lines) if event["event"] == kind]


def send(traps, *catches):
    for payload in catches:
        traps.publish(f"traps/{payload['trap']}/catch", payload)


def stored(site, store):
    rows = json.loads(site.trapctl("export", "--store", store, "--format", "json").stdout)
    return [(r["trap"], r["sequence"], r["count"]) for r in rows if r["species"] == "armyworm"]


@pytest.mark.long
def test_it_drops_repeats_applies_revisions_reports_holes_and_resumes_its_session(
    site, broker, store
):
    traps, first = broker.subscriber("none"), watch(site, broker, "--store", store)
    send(
        traps, catch("a", 1), catch("a", 1), catch("a", 1, 9, 3), catch("a", 1, 7, 2), catch("a", 4)
    )
    until(lambda: events(first, "overdue"))
    assert [(e["sequence"], e["revision"]) for e in events(first, "catch")] == [
        (1, 1),
        (1, 3),
        (4, 1),
    ]
    assert [(e["first"], e["last"]) for e in events(first, "hole")] == [(2, 3)]
    first.kill()
    first.wait()
    send(traps, catch("a", 4), catch("玉米", 1, counts=None), catch("a", 2, 5))
    second = watch(site, broker, "--store", store)
    until(lambda: len(events(second, "catch")) == 2)
    assert stored(site, store) == [("a", 1, 9), ("a", 2, 5), ("a", 4, 4), ("玉米", 1, None)]
    weeks = site.trapctl("export", "--store", store, "--by", "week", "--trap", "a").stdout
    assert "a,2026-W23,2026-06-01,armyworm,14.0,4,4.5,incomplete" in weeks
    assert "a,2026-W30,2026-07-20,armyworm,,0,,incomplete,," in weeks  # it is overdue
    assert "no trap b" in site.trapctl("export", "--store", store, "--trap", "b", status=2).stderr
    assert (
        "gap" in site.trapctl("history", "--store", store, "--trap", "a", "--chart", "a.svg").stdout
    )
    assert "<svg" in (site.folder / "a.svg").read_text()


def test_a_message_that_could_not_be_stored_comes_again(site, broker, tmp_path):
    store = tmp_path / "fleet.sqlite"
    traps, first = broker.subscriber("none"), watch(site, broker, "--store", store)
    with closing(sqlite3.connect(store)) as database:
        database.execute(
            "CREATE TRIGGER full BEFORE INSERT ON readings BEGIN SELECT RAISE(FAIL, 'full'); END"
        )
        send(traps, catch("a", 1))
        assert first.wait(60) == 1
        database.execute("DROP TRIGGER full")
    second = watch(site, broker, "--store", store)
    until(lambda: events(second, "catch"))
    assert stored(site, store) == [("a", 1, 4)]


@pytest.mark.long
def test_bad_and_simulated_messages_are_set_aside_and_stop_nothing(site, broker, store):
    traps, watcher = broker.subscriber("none"), watch(site, broker, "--store", store)
    send(traps, catch("a", 1))
    changes = [
        {"schema": 2},
        {"trap": "b"},
        {"id": "\0"},
        {"sequence": 2**70},
        {"to": "2026-06-01T07:00"},
    ]
    changes += [
        {"timezone": "../x"},
        {"counts": {"armyworm": -1}},
        {"simulated": True},
        {"nights": 10**9},
        {"series": 2**70},
        {"flags": ["\0"]},
        {"bounds": {"armyworm": [0, 2**40]}},
        {"from": "1066-06-01T07:00:00+00:00"},
    ]
    bad = [b"\xff", "[" * 9999, "7", *(catch("a", 2) | change for change in changes)]
    for payload in bad:
        traps.publish("traps/a/catch", payload)
    send(traps, catch("a", 3))
    until(lambda: len(events(watcher, "catch")) == 2)
    assert watcher.log.read_text().count("set aside") == len(bad)
    assert stored(site, store) == [("a", 1, 4), ("a", 3, 4)]
    with reading_fleet(store) as fleet:
        kept = fleet.rows(unreadable_messages.select())
    assert len(kept) == len(bad)
    assert ("traps/a/catch", b"\xff") in [(row.topic, row.payload) for row in kept]


def test_one_trap_can_be_followed_through_a_restart_of_the_broker(site, broker):
    watcher = watch(site, broker, "--trap", "b")
    send(broker.subscriber("none"), catch("a", 1), catch("b", 1))
    until(lambda: events(watcher, "catch"))
    broker.start()
    send(broker.subscriber("none"), catch("b", 2))
    until(lambda: len(events(watcher, "catch")) == 2)
    assert {event["trap"] for event in events(watcher, "catch")} == {"b"}


def test_a_store_that_cannot_be_reached_does_not_show_its_password(site):
    done = site.trapctl("export", "--store", "postgresql://u:hunter2@127.0.0.1:1/db", status=1)
    assert "hunter2" not in done.stderr


@pytest.mark.long
def test_a_terminal_gets_a_live_table_with_no_zero_for_no_data(broker):
    screen, terminal = pty.openpty()
    environment = os.environ | {"COLUMNS": "160", "TERM": "xterm", "NO_COLOR": "1"}
    command, shown = [BIN / "trapctl", "watch", "--url", broker.url], bytearray()

    def row(start):
        shown.extend(os.read(screen, 65536))
        return re.search(rf"{start}[^\r\x1b]*\r", shown.decode(errors="replace"))

    with subprocess.Popen(command, stdout=terminal, env=environment) as process:
        try:
            until(lambda: row("Connected"))
            send(broker.subscriber("none"), catch("north", 1, 17), catch("south", 1, counts=None))
            until(lambda: row("south +[^r]*2026"))
            assert "17 (8.5)" in row("north +[^r]*2026")[0]
            begun = alert("north", "flight_begun", 0, at=datetime.now(timezone.utc).isoformat())
            broker.subscriber("none").publish("traps/north/alert", begun)
            until(lambda: row("armyworm flight begun"))
            assert "0" not in row("south +[^r]*2026")[0].split()
        finally:
            process.terminate()
    os.close(screen), os.close(terminal)
