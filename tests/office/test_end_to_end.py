"""A trap's client, Mosquitto and the office, with something lost between them."""

import shutil

import pytest

from rigs.bench import Bench
from rigs.link import ACL, Office, delivered, online
from rigs.trays import check_schema
from rigs.waiting import until
from trapd.storage.outbox import waiting
from trapd.tasks.service import lures


def lose_outbox(bench):
    """As when the broker takes the messages, and then drops them."""
    bench.published("catch")


def test_an_office_that_starts_late_reports_the_hole_and_gets_it_filled(bench, broker, tmp_path):
    broker.start_with_acl(ACL, "bench", "office")
    login = {"url": broker.url, "username": "bench", "password": "x"}
    listener = broker.subscriber(login=("office", "x"))
    for _ in range(3):
        bench.catch(1)
    assert delivered(bench, **login) is None
    with Office(tmp_path / "fleet", **login | {"username": "office"}) as office:
        check_schema("receipt", listener.wait("receipt")[0])
        assert [(hole["first"], hole["last"]) for hole in office.on("hole")] == [(1, 2)]
        assert delivered(bench, **login) is None
        until(lambda: office.stored() == [(1, 1), (2, 1), (3, 1)])
        until(lambda: listener.on("receipt")[-1]["readings"][0][:2] == [1, 3])
        assert delivered(bench, **login) is None
    assert [catch["sequence"] for catch in listener.on("catch")] == [1, 2, 3, 1, 2]
    assert office.on("notice") == []


def test_a_lost_last_reading_revision_or_alert_comes_with_no_other_news(bench, broker, tmp_path):
    bench.catch(1)
    began = bench.world.now
    with Office(tmp_path / "fleet", url=broker.url) as office, online(bench, url=broker.url):
        until(lambda: office.watcher.subscriber.traps.get("bench") and office.stored())
        with bench.trap.store.writing:
            bench.catch(2)
            bench.catch(3)
            bench.trap.health.report("sweep", "sweep: jammed")
            lures.log_change(bench.trap, ["armyworm"], 1, began)
            lose_outbox(bench)
        wanted = [(r.sequence, r.revision) for r in bench.trap.store.readings()]
        assert max(revision for _, revision in wanted) > 1
        until(lambda: bench.wait(0.01) or office.stored() == wanted)
        until(lambda: office.fleet.raised_alerts(["sweep"]))
        with bench.trap.store.writing:
            bench.trap.health.report("sweep", None)
            lose_outbox(bench)
        until(lambda: bench.wait(0.01) or not office.fleet.raised_alerts(["sweep"]))


@pytest.mark.long
def test_a_full_queue_at_the_broker_and_a_restored_store_are_made_good(bench, broker, tmp_path):
    broker.start("allow_anonymous true\nmax_queued_messages 2\nmax_inflight_messages 1")
    store, backup = tmp_path / "fleet", tmp_path / "backup"
    bench.catch(1)
    with Office(store, url=broker.url) as office:
        delivered(bench, url=broker.url)
        until(office.stored)
    shutil.copy(store, backup)
    for _ in range(2):
        for _ in range(4):
            bench.catch(1)
        delivered(bench, url=broker.url)
        wanted = [(reading.sequence, 1) for reading in bench.trap.store.readings()]
        with Office(store, url=broker.url) as office:
            until(lambda w=wanted, o=office: delivered(bench, url=broker.url) or o.stored() == w)
            assert office.stored() == wanted
        shutil.copy(backup, store)


def test_without_an_office_nothing_is_sent_twice_and_junk_is_no_receipt(bench, broker):
    listener = broker.subscriber()
    receipt = {"schema": 1, "trap": "bench", "since": "", "first": 1, "readings": [], "alerts": {}}
    for junk in (b"\xff", "[" * 9999, receipt | {"simulated": False}):
        listener.publish("traps/bench/receipt", junk, retain=True)
        bench.catch(1)
        assert delivered(bench, url=broker.url) is None
    assert [catch["sequence"] for catch in listener.wait("catch", 3)] == [1, 2, 3]


def test_an_older_acl_gets_a_warning_and_readings_still_come(bench, broker, tmp_path):
    old = "\n".join(line for line in ACL.splitlines() if "receipt" not in line)
    broker.start_with_acl(old, "bench", "office")
    with Office(tmp_path / "fleet", url=broker.url, username="office", password="x") as office:
        bench.catch(1)
        assert delivered(bench, url=broker.url, username="bench", password="x") is None
        until(lambda: office.says("topic write traps/+/receipt"))
        assert office.stored() == [(1, 1)]


@pytest.mark.long
def test_a_broker_without_retain_is_named_and_everything_arrives(bench, broker, tmp_path):
    broker.start("allow_anonymous true\nretain_available false")
    bench.catch(1)
    advice = delivered(bench, url=broker.url)
    assert ("no retained messages" in advice, "password" in advice) == (True, False)
    assert waiting(bench.trap.store) == 0
    with Office(tmp_path / "fleet", url=broker.url) as office, online(bench, url=broker.url):
        until(lambda: office.stored() == [(1, 1)])


def test_two_traps_from_one_card_are_a_conflict_until_one_is_renamed(bench, broker, tmp_path):
    bench.catch(1)
    shutil.copytree(bench.trap.store.directory, tmp_path / "clone")
    clone = Bench(tmp_path / "clone")
    clone.world.now = bench.world.now
    with Office(tmp_path / "fleet", url=broker.url) as office:
        for trap in (bench, clone):
            trap.catch(5)
            delivered(trap, url=broker.url)
        (conflict,) = until(lambda: office.on("conflict"))
        assert (conflict["trap"], conflict["sequence"]) == ("bench", 2)
        flagged = [r.id for r in office.fleet.readings() if "conflict" in r.flags]
        assert sorted(flagged) == sorted(conflict["ids"])
        clone.restart(trap=clone.sections["trap"] | {"id": "second"})
        for trap in (bench, clone):
            trap.catch(2)
            delivered(trap, url=broker.url)
        until(lambda: office.stored("second") == [(1, 1)])
        assert office.stored() == [(1, 1), (2, 1), (2, 1), (3, 1)]
    clone.trap.store.close()
    assert (len(office.on("conflict")), office.on("hole")) == (1, [])
