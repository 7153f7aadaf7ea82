"""A trap applies what its office signed, once and in order, and nothing else."""

import json
import shutil
from datetime import timedelta
from typing import ClassVar

import pytest

from rigs.requests import Pair
from rigs.trays import check_schema
from trapd.config.limits import REQUEST_LIST_BYTES
from trapd.errors import TrapError, UsageError
from trapd.mqtt.requests import Applied, NotYet, Refused, Request, Setting
from trapd.mqtt.signatures import is_signed_in_child
from trapd.notices import Notice, in_language
from trapd.office.receiving.subscriber import Incoming
from trapd.office.requests.keys import OfficeKeys
from trapd.office.store.database import Fleet, fleet_engine


class Note(Request):
    kind: ClassVar[str] = "note"

    text: str

    def describe(self):
        return self.text[:20]


class Parcel(Note):
    kind: ClassVar[str] = "parcel"


class Impostor(Note):
    kind: ClassVar[str] = "setting"


@pytest.fixture
def pair(bench, tmp_path):
    """`done` lists the notes that were applied. `outcomes` has what else a text leads to."""
    made = Pair(bench, tmp_path)
    made.done, made.outcomes = [], {}

    def handle(trap, note, request_id):
        outcome = made.outcomes.get(note.text, Applied({"text": note.text[:20]}))
        if isinstance(outcome, BaseException):
            raise outcome
        made.done += [note.text] * isinstance(outcome, Applied)
        return outcome

    made.handlers = {Note: handle, Parcel: handle}
    made.inbox.handlers |= made.handlers
    return made


def notes(pair, *texts):
    return [pair.ask(Note(text=text)) for text in texts]


def states(pair):
    return [request.state for request in pair.requests()]


def test_requests_are_applied_in_order_and_answered(pair):
    pair.outcomes = {"b": Refused(Notice("in_service")), "c": TrapError("no"), "d": KeyError("x")}
    notes(pair, *"abcde")
    assert states(pair) == ["pending"] * 5
    check_schema("requests", json.loads(pair.publish()))
    pair.wake()
    assert pair.done == ["a", "e"]
    assert states(pair) == ["applied", "refused", "refused", "refused", "applied"]
    first, second, third, fourth, _ = pair.requests()
    assert first.result == {"text": "a"} and third.reason == "no" and "KeyError" in fourth.reason
    assert in_language(second.reason, "zh") == in_language(Notice("in_service"), "zh")
    check_schema("answers", json.loads(pair.inbox.answers().payload))
    assert json.loads(json.loads(pair.publish())["text"])["requests"] == []


@pytest.mark.parametrize(("count", "letters"), [(120, 1), (12, 19_000)])
def test_more_than_one_list_holds_are_applied_in_one_wake(pair, count, letters):
    texts = [f"{n}{'x' * letters}" for n in range(count)]
    notes(pair, *texts)
    pair.wake()
    assert pair.done == texts and set(states(pair)) == {"applied"}


def test_a_request_too_large_for_a_list_is_not_queued(pair):
    with pytest.raises(UsageError, match="over the limit"):
        notes(pair, "x" * 20_000)


def test_a_list_is_not_applied_twice_even_with_a_rebuilt_database(pair):
    notes(pair, "a")
    listed = pair.publish()
    pair.give(listed)
    pair.trap.store.close()
    pair.trap.store.path.unlink()
    pair.restart_trap()
    assert pair.give(listed) == [] and pair.done == ["a"]
    pair.restart_office()  # it has not had the answer, and signs the request again
    pair.wake()
    assert pair.done == ["a"] and states(pair) == ["applied"]


def test_a_cancelled_request_cannot_be_played_to_the_trap_later(pair):
    (asked,) = notes(pair, "a")
    recorded = pair.publish()
    assert pair.cancel(asked) and not pair.cancel(asked)
    pair.wake()
    pair.restart_trap()
    assert pair.give(recorded) == [] and pair.inbox.problem.code == "requests_replayed"
    assert pair.done == [] and states(pair) == ["cancelled"]


def test_a_cancellation_that_comes_too_late_gives_way_to_the_answer(pair):
    (asked,) = notes(pair, "a")
    pair.give(pair.publish())
    pair.cancel(asked)
    pair.restart_trap()
    pair.wake()
    assert states(pair) == ["applied"] and pair.request(asked).reason is None


def changed(listed, **fields):
    return json.dumps(json.loads(listed) | fields).encode()


def test_a_forged_oversize_or_misaddressed_list_is_refused(pair, tmp_path):
    pair.ask(Note(text="for another"), trap="other")
    of_another = pair.publish("other")
    (asked,) = notes(pair, "genuine")
    listed = pair.publish()
    text, stranger = json.loads(listed)["text"], OfficeKeys(tmp_path / "stranger.key")
    stranger.public()
    for payload, code in [
        (changed(listed, text=text.replace("genuine", "altered")), "requests_not_signed"),
        (changed(listed, signatures=stranger.sign(text)), "requests_not_signed"),
        (changed(listed, signatures=[]), "requests_not_signed"),
        (changed(listed, signatures=["é", "AAAA"]), "requests_not_signed"),
        (changed(of_another, trap="bench"), "requests_misaddressed"),
        (listed + b" " * REQUEST_LIST_BYTES, "requests_too_large"),
        (changed(listed, signatures=["AAAA"] * 9), "requests_unreadable"),
        (b"[" * 50_000, "requests_unreadable"),
        (b"\xff\x00", "requests_unreadable"),
    ]:
        assert pair.give(payload) == [] and pair.inbox.problem.code == code
        pair.answer()
        assert (pair.request(asked).state, pair.request(asked).reason.code) == ("pending", code)
    pair.wake()
    assert pair.done == ["genuine"] and pair.request(asked).reason is None


def test_the_daemon_s_short_process_tells_a_signature_from_a_forgery(pair):
    key, signatures = pair.keys.public(), pair.keys.sign("黏虫")
    assert is_signed_in_child(key, "黏虫", signatures)
    assert not is_signed_in_child(key, "粘虫", signatures)


def test_what_the_trap_does_not_know_or_allow_is_refused_though_it_is_signed(pair):
    pair.ask(Setting.model_construct(key="cleaner.pulse_seconds", value="60"))
    pair.ask(Setting.model_construct(key="schedule.every_hours", value="0.01"))
    pair.ask(Impostor(text="a"))
    pair.ask(Parcel(text="a"))
    del pair.inbox.handlers[Parcel]
    before = pair.trap.config
    pair.wake()
    codes = ["setting_not_allowed", "setting_wrong", "request_malformed", "request_unknown"]
    assert [(r.state, r.reason.code) for r in pair.requests()] == [("refused", c) for c in codes]
    assert pair.trap.config == before and pair.bench.sweeps == 0


def test_one_that_is_not_finished_holds_back_only_its_own_kind(pair):
    pair.outcomes = {"large": NotYet("half is here", {"bytes": 5})}
    ids = [pair.ask(Parcel(text="large")), pair.ask(Parcel(text="next")), *notes(pair, "a")]
    assert pair.inbox.waiting() is None
    pair.wake()
    assert pair.done == ["a"] and [name for name, _ in pair.inbox.waiting()] == ids[:2]
    large = pair.request(ids[0])
    assert (large.state, large.reason, large.result) == ("pending", "half is here", {"bytes": 5})
    pair.outcomes = {}
    pair.wake()
    assert pair.done == ["a", "large", "next"] and states(pair) == ["applied"] * 3


def test_a_full_disk_leaves_a_request_pending(pair):
    pair.outcomes = {"a": OSError(28, "No space left on device")}
    notes(pair, "a", "b")
    with pytest.raises(OSError):
        pair.wake()
    pair.outcomes = {}
    pair.wake()
    assert pair.done == ["a", "b"]


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("commits", range(7))
def test_a_kill_at_any_write_leaves_the_last_setting_in_force(pair, commits, after):
    for value in ("5", None, "7"):
        pair.ask(Setting(key="alerts.per_night.bollworm", value=value))
    journal = pair.trap.store.journal
    append, left = journal.append, iter(range(commits, -1, -1))

    def dying(*entry):
        is_last = next(left) == 0
        if after or not is_last:
            append(*entry)
        if is_last:
            raise SystemExit

    journal.append = dying
    with pytest.raises(SystemExit):
        pair.wake()
    pair.restart_trap()
    pair.wake()
    assert pair.trap.config.alerts.per_night == {"bollworm": 7}
    assert states(pair) == ["applied"] * 3


@pytest.mark.parametrize("years", [-20, 20])
def test_a_wrong_clock_expires_nothing(pair, years):
    notes(pair, "a")
    pair.bench.wait(years * 365 * 24)
    assert len(pair.give(pair.publish())) == 1


def test_a_list_expires_by_the_trap_s_own_readings_and_a_request_by_the_office_s_clock(pair):
    (old,) = notes(pair, "old")
    recorded = pair.publish()
    for _ in range(16):
        pair.bench.catch(0)
    assert pair.give(recorded) == [] and pair.inbox.problem.code == "requests_too_old"
    pair.now += timedelta(days=32)
    notes(pair, "new")
    pair.wake()  # the office had not heard of those readings, and signs again
    assert pair.done == ["new"] and states(pair) == ["refused", "applied"]
    assert pair.request(old).reason.code == "request_expired"


def test_an_office_restored_from_a_backup_catches_up(pair, tmp_path):
    store, backup = tmp_path / "fleet.sqlite", tmp_path / "backup.sqlite"
    with fleet_engine(str(store), must_exist=False) as engine:
        pair.fleet = Fleet(engine)
        pair.restart_office()
        notes(pair, "before")
        shutil.copy(store, backup)
        pair.now += timedelta(days=5)
        notes(pair, "lost", "lost too")
        pair.wake()
    with fleet_engine(str(backup), must_exist=True) as engine:
        pair.fleet, pair.now = Fleet(engine), pair.now - timedelta(days=4)  # its clock is behind
        pair.restart_office()
        notes(pair, "after")
        pair.wake()
        assert pair.done == ["before", "lost", "lost too", "after"]
        assert states(pair) == ["applied", "applied"]


def test_a_list_that_the_broker_lost_is_sent_when_the_trap_speaks(pair):
    notes(pair, "a")
    pair.publish()
    pair.retained = b""
    pair.wake()
    assert pair.done == []
    pair.wake()
    assert pair.done == ["a"]


def test_the_key_is_replaced_by_a_request_that_the_old_one_signed(pair, tmp_path):
    pair.wake()
    stolen = OfficeKeys(tmp_path / "stolen.key")
    shutil.copy(pair.keys.file, stolen.file)
    old, new = pair.keys.public(), pair.keys.replace()
    assert pair.keys.file.stat().st_mode & 0o777 == 0o600
    pair.wake()
    assert [(r.kind, r.state) for r in pair.requests()] == [("key", "applied")]
    pair.restart_trap()
    assert json.loads(pair.inbox.answers().payload)["key"] == new != old
    notes(pair, "a")
    listed = pair.publish()
    assert pair.give(changed(listed, signatures=stolen.sign(json.loads(listed)["text"]))) == []
    assert len(pair.give(listed)) == 1
    pair.trust("ab" * 32)  # the config file has the last word
    assert pair.give(listed) == [] and pair.inbox.problem.code == "requests_not_signed"


def test_a_trap_that_was_set_up_with_a_former_key_gets_the_new_one(pair):
    new = pair.keys.replace()
    pair.wake()
    pair.wake()
    assert json.loads(pair.inbox.answers().payload)["key"] == new


def test_a_trap_cannot_answer_for_another_or_change_its_answer(pair):
    others, own = pair.ask(Note(text="a"), trap="other"), pair.ask(Note(text="b"))
    pair.wake()
    pair.answer(answers=[{"id": others, "state": "applied"}, {"id": own, "state": "refused"}])
    assert states(pair) == ["pending", "applied"]
    with pytest.raises(ValueError, match="not the topic's"):
        said = pair.inbox.answers().payload.encode()
        pair.dispatcher.take(Incoming("traps/other/answers", said), pair.now)


@pytest.mark.parametrize(
    "wrong",
    [
        {"serial": 2**63},
        {"every_hours": 0},
        {"key": "\0"},
        {"answers": [{"id": "\0", "state": "applied"}]},
        {"answers": [{"id": "a", "state": "swept"}]},
        {"settings": {"trap.name": "x" * 100_000}},
    ],
)
def test_wrong_answers_are_set_aside(pair, wrong):
    with pytest.raises(ValueError):
        pair.answer(**wrong)


@pytest.mark.parametrize(
    "reason",
    [
        {"code": "newer"},
        {"code": "withdrawn", "arguments": {"alert": [1]}},
        {"code": "withdrawn", "arguments": {"alert": {"code": 5}}},
        {"code": "withdrawn", "arguments": {"alert": "x" * 5000}},
    ],
)
def test_a_reason_that_cannot_be_worded_keeps_its_text(pair, reason):
    (asked,) = notes(pair, "a")
    answer = {"id": asked, "state": "refused", "reason": {"text": "as sent", **reason}}
    pair.answer(answers=[answer], serial=2**53 - 1)
    assert in_language(pair.request(asked).reason, "zh").endswith("as sent")
    notes(pair, "b")
    pair.wake()
    assert pair.done == ["b"]
