import json
from datetime import timedelta

import pytest

from rigs.fleet import FIRST, catch
from trapd.errors import UsageError
from trapd.office.receiving.subscriber import Incoming, Subscriber
from trapd.office.store.database import Fleet

NOW = FIRST + timedelta(days=21)
DOUBTFUL = {"flags": ["clock_doubtful"]}


def hear(subscriber, *payloads, at=NOW):
    events = []
    for payload in payloads:
        topic = f"traps/{payload['trap']}/{'status' if 'state' in payload else 'catch'}"
        events += subscriber.take([Incoming(topic, json.dumps(payload).encode())], at)
        events += subscriber.review(at)
    return events


def kinds(events):
    return [event["event"] for event in events if event["event"] not in ("catch", "status")]


def status(**fields):
    return {"schema": 1, "trap": "a", "state": "asleep", "simulated": False} | fields


def reading(name, sequence, first_day, last_day, **changes):
    start, end = (day and (FIRST + timedelta(day)).isoformat() for day in (first_day, last_day))
    return catch("a", sequence, id=name, **{"from": start, "to": end}, **changes)


@pytest.mark.parametrize(
    "last",
    [
        catch("a", 11, to="2099-01-01T00:00:00+00:00"),
        catch("a", 11, to="1970-01-01T00:00:00+00:00", **DOUBTFUL),
        catch("a", 11, to=(NOW - timedelta(hours=20)).isoformat(), **DOUBTFUL),
        status(trap="b", next_reading="2099-01-01T00:00:00+00:00"),
    ],
)
def test_a_wrong_date_neither_hides_nor_hastens_overdue_even_over_a_restart(last):
    fleet = Fleet()
    hear(Subscriber(fleet), *[catch("a", 10)] * (last["trap"] == "a"), last)
    subscriber = Subscriber(fleet)
    subscriber.review(NOW + timedelta(hours=30))
    assert subscriber.newly_overdue(NOW + timedelta(hours=61)) == []
    assert kinds(subscriber.newly_overdue(NOW + timedelta(hours=63))) == ["overdue"]


def test_neither_a_service_nor_the_minutes_before_a_sweep_are_the_latest_catch():
    subscriber = Subscriber(Fleet())
    between = [catch("a", 2, flags=["before_sweep"]), catch("a", 3, flags=["service"], nights=0)]
    hear(subscriber, catch("a", 1), *between)
    assert subscriber.traps["a"].latest.sequence == 1


def test_a_simulated_trap_neither_stops_a_new_store_nor_chooses_its_kind():
    fleet = Fleet()
    subscriber = Subscriber(fleet)
    subscriber.connected(NOW)
    events = hear(subscriber, status(simulated=True), catch("a", 1, simulated=True), catch("b", 1))
    assert kinds(events) == ["notice", "notice"]
    assert [reading.trap for reading in fleet.readings()] == list(subscriber.traps) == ["b"]
    assert [m.topic for m in subscriber.receipts.heads().values()] == ["traps/b/receipt"]
    with pytest.raises(UsageError, match="holds real readings"):
        Subscriber(fleet, simulated=True)


def test_a_store_of_simulated_readings_stays_so_and_confirms_no_real_one():
    fleet = Fleet()
    hear(Subscriber(fleet, simulated=True), catch("a", 1, simulated=True))
    subscriber = Subscriber(fleet)
    assert kinds(hear(subscriber, catch("b", 1), catch("a", 2, simulated=True))) == ["notice"]
    assert [reading.trap for reading in fleet.readings()] == ["a", "a"]


def test_following_one_trap_sends_the_stores_others_no_receipt():
    fleet = Fleet()
    hear(Subscriber(fleet), catch("a", 1), catch("b", 1))
    subscriber = Subscriber(fleet, only="b")
    subscriber.connected(NOW)
    subscriber.review(NOW)
    assert [m.topic for m in subscriber.receipts.heads().values()] == ["traps/b/receipt"]


def test_a_payload_cannot_name_its_own_event():
    (event,) = hear(Subscriber(Fleet()), catch("a", 1, event="conflict"))
    assert event["event"] == "catch"


def test_a_lost_last_reading_is_a_hole_once_the_trap_has_had_time_to_send_it():
    subscriber = Subscriber(Fleet())
    assert kinds(hear(subscriber, catch("a", 1), status(state="online", last_sequence=3))) == []
    (hole,) = subscriber.review(NOW + timedelta(seconds=11))
    assert (hole["first"], hole["last"]) == (2, 3)


@pytest.mark.parametrize("clock", [{}, DOUBTFUL])
@pytest.mark.parametrize(
    ("readings", "found"),
    [
        ([("a1", 1, None, 15), ("a2", 2, 15, 17), ("b2", 2, 15, 19)], ["conflict"]),
        ([("a1", 1, None, 15), ("b1", 1, None, 16), ("a2", 2, 15, 17)], ["conflict"]),
        ([("a1", 1, None, 13), ("a2", 2, 13, 15), ("b1", 1, None, 16), ("b2", 2, 16, 18)], []),
        ([("a1", 1, None, 13), ("a2", 2, 13, 15), ("b2", 2, 16, 18)], ["hole"]),
    ],
    ids=["a used card copied", "a blank card copied", "a new card", "a new card, 1 lost"],
)
def test_two_traps_are_told_from_one_with_a_new_card(readings, found, clock):
    subscriber = Subscriber(Fleet())
    assert kinds(hear(subscriber, *(reading(*one, **clock) for one in readings))) == found
    assert subscriber.traps["a"].in_conflict == ("conflict" in found)
    assert len(list(subscriber.fleet.readings())) == len(readings)


def test_one_trap_whose_clock_was_ahead_is_no_conflict():
    readings = [reading("1", 1, None, 19, **DOUBTFUL), reading("2", 2, None, 18)]
    assert kinds(hear(Subscriber(Fleet()), *readings, reading("3", 3, 18, 20))) == []
