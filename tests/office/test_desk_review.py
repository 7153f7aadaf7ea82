"""Corrections between an office's desk and a trap."""

import io
import json
import random
from datetime import timedelta

import pytest
from PIL import Image

from rigs.desk import Desk, figures_of, share_of
from rigs.postgres import postgres
from trapd.errors import TrapError
from trapd.mqtt import pieces
from trapd.mqtt.desk_requests import Corrections, PhotoWish
from trapd.mqtt.requests import Applied
from trapd.office.review.corrections import steps_of
from trapd.office.review.examples import corrected_crops
from trapd.office.review.moth_lists import save_list
from trapd.office.store.database import Fleet, fleet_engine
from trapd.records import DeskCorrection, Moth
from trapd.tasks.catch.readings import record
from trapd.tasks.publishing.resend import Resender
from trapd.tasks.requests import desk as desk_tasks
from trapd.tasks.review import correcting


@pytest.fixture
def desk(bench, tmp_path):
    return Desk(bench, tmp_path)


def correct_and_settle(desk):
    desk.catch(4, doubtful=2, missed=1)
    first, second, _, _, doubt, _ = desk.finds
    assert "uncertain" in desk.in_office.flags
    desk.step(names={first.id: "bollworm", second.id: "not_a_moth", doubt.id: "corn_borer"})
    desk.step(point=share_of(desk.missed[0]), label="bollworm")
    expected, at_once = {"armyworm": 2, "bollworm": 2, "corn_borer": 1}, desk.in_office
    assert (desk.counts, at_once.revision, desk.on_trap.revision) == (expected, 1, 1)
    desk.office.tick(desk.now + timedelta(minutes=10))
    desk.wake()
    assert (desk.counts, desk.in_office.revision) == (expected, 2)
    assert figures_of(at_once) == figures_of(desk.on_trap) == figures_of(desk.in_office)
    assert [request.state for request in desk.requests()] == ["applied"]


def test_a_correction_shows_at_once_and_comes_back_as_a_revision(desk):
    correct_and_settle(desk)
    first = desk.fleet.reading_of(desk.fleet.entries("bench")[0]._replace(number=1))
    assert figures_of(first) == figures_of(desk.reading)
    assert [message.name for message in desk.carried].count("moths") == 2
    assert {message.name for message in desk.carried[-3:]} == {"catch", "latest", "moths"}


def test_the_same_holds_on_postgresql(bench, tmp_path):
    with postgres() as url, fleet_engine(url, must_exist=False) as engine:
        desk = Desk(bench, tmp_path, Fleet(engine))
        correct_and_settle(desk)
        desk.ask(PhotoWish(reading=desk.reading.id, sequence=1, full=True))
        desk.wake()
        assert (len(corrected_crops(desk.fleet)), len(desk.queue)) == (4, 1)
        desk.part.room_bytes = desk.pictures["crops"].width
        desk.catch(1)
        assert desk.queue == []


def with_a_heap(desk, moths):
    """The trap's count is replaced by one of so many moths."""
    desk.catch(1)
    capture = desk.trap.store.capture(desk.reading.id)
    corners = [(10.123 + n % 35 * 10, 10.123 + n // 35 * 10) for n in range(moths)]
    heap = [Moth(box=(x, y, x + 8, y + 8), species="unidentified", score=1) for x, y in corners]
    record(
        desk.trap.store, desk.trap.config, capture.but(count=capture.count.but(moths=tuple(heap)))
    )
    desk.wake()
    return heap


@pytest.mark.long
@pytest.mark.parametrize(("moths", "requests"), [(450, 1), (700, 2)])
def test_a_whole_liner_s_review_is_one_request_and_only_a_larger_heap_is_split(
    desk, moths, requests
):
    heap = with_a_heap(desk, moths)
    before = desk.on_trap.revision
    desk.step(names={moth.id: "corn_borer" for moth in heap[:9]})
    desk.tap(names={moth.id: "beet_armyworm" for moth in heap})
    desk.wake()
    assert [request.state for request in desk.requests()] == ["applied"] * requests
    assert (desk.on_trap.revision, desk.counts) == (before + requests, {"beet_armyworm": moths})
    assert "reviewed" in desk.on_trap.flags


def test_a_released_trap_s_list_has_no_groups_and_it_gets_thirty_corrections_at_a_time(desk):
    heap = with_a_heap(desk, 31)
    released = desk.listed.findings.model_dump(exclude={"most_corrections"})
    file = pieces.packed(type(desk.listed.findings).model_validate(released))
    with desk.fleet.writing() as connection:
        save_list(connection, "bench", desk.reading.id, file, desk.now)
    assert {find["group"] for find in desk.listed.review.as_shown([])["finds"]} == {None}
    desk.tap(names={moth.id: "bollworm" for moth in heap})
    assert [len(request.body["corrections"]) for request in desk.requests()] == [30, 1]


def test_groups_reach_the_desk_and_outlast_a_review(desk):
    desk.catch(3, doubtful=1, groups=[0, 1, 0, 1])
    groups = {find.id: find.group_number for find in desk.finds}
    desk.tap(names=dict.fromkeys(groups, "bollworm"))
    desk.wake()
    shown = desk.listed.review.as_shown([])["finds"]
    assert {find["id"]: find["group"] for find in shown} == groups
    assert sorted(groups.values()) == [0, 0, 1, 1]


@pytest.mark.parametrize(("named", "minutes"), [(1, 10), (2, 1)])
def test_a_review_that_is_left_open_is_sent_after_a_pause_and_outlasts_a_restart(
    desk, named, minutes
):
    desk.catch(2)
    for moth in desk.finds[:named]:
        desk.step(names={moth.id: "bollworm"})
    desk.restart_office()
    desk.now += timedelta(minutes=minutes, seconds=-1)
    desk.wake()
    assert (desk.requests(), desk.counts["bollworm"]) == ([], named)
    assert ("reviewed" in desk.in_office.flags, len(desk.queue)) == (named == 2, 2 - named)
    desk.office.tick(desk.now + timedelta(seconds=1))
    desk.wake()
    assert (len(desk.requests()), desk.on_trap.revision) == (1, 2)
    assert figures_of(desk.in_office) == figures_of(desk.on_trap)


def test_a_review_that_is_undone_before_it_ends_sends_nothing(desk):
    desk.catch(2)
    desk.step(names={desk.finds[0].id: "bollworm"})
    desk.tap(undo=True)
    assert (desk.requests(), figures_of(desk.in_office)) == ([], figures_of(desk.reading))


@pytest.mark.parametrize("second", ["ana", "bo"])
def test_a_page_that_has_not_seen_a_colleague_s_name_does_not_replace_it(desk, second):
    desk.catch(2)
    named, other = (moth.id for moth in desk.finds)
    desk.step(names={named: "bollworm"})
    effect = desk.step(second, names={named: "armyworm", other: "armyworm"}, was={})
    assert (effect.withheld, desk.counts) == ({named: "armyworm"}, {"armyworm": 1, "bollworm": 1})
    desk.step(second, id="insisting", names=effect.withheld)
    assert desk.counts == {"armyworm": 2}
    last = steps_of(desk.listed, second)[-1]
    assert (last.id, last.names, last.was) == (
        "insisting",
        {named: "armyworm"},
        {named: "bollworm"},
    )


def test_an_undo_takes_back_only_the_tap_that_it_names(desk):
    desk.catch(2)
    first, second = desk.finds
    desk.step(id="a", names={first.id: "bollworm"})
    desk.step(id="b", names={second.id: "corn_borer"})
    for undoes in ("a", "a", "never stored"):
        desk.step(undo=True, undoes=undoes)
        assert desk.counts == {"armyworm": 1, "corn_borer": 1}


def test_two_taps_on_one_point_add_one_moth(desk):
    desk.catch(0, missed=1)
    for who in ("ana", "ana", "bo"):
        effect = desk.step(who, point=share_of(desk.missed[0]), label="bollworm")
    assert desk.counts == {"bollworm": 1}
    assert [text.code for text in effect.refusals] == ["review_counted_already"]


def test_receipts_confirm_the_traps_own_revision_while_a_correction_waits(desk):
    desk.catch(2)
    desk.tap(names={desk.finds[0].id: "bollworm"})
    desk.office.connected(desk.now)
    desk.carry([message for message in desk.carried if message.name == "catch"])
    (receipt,) = desk.office.subscriber.receipts.heads().values()
    assert [run[:3] for run in json.loads(receipt.payload)["readings"]] == [[1, 1, 1]]
    assert desk.counts == {"armyworm": 1, "bollworm": 1}
    desk.wake(lose=("catch", "moths"))
    assert desk.counts == {"armyworm": 1, "bollworm": 1}
    resender = Resender(desk.trap)
    resender.hear(receipt.payload.encode())
    resender.resend_if_due()
    desk.wake()
    assert (desk.in_office.revision, desk.listed.findings.revision) == (2, 2)
    assert desk.counts == {"armyworm": 1, "bollworm": 1}


@pytest.mark.parametrize("order", [1, -1])
def test_an_added_moth_is_never_counted_twice_whatever_arrives_first(desk, order):
    desk.catch(1, missed=1)
    desk.tap(point=share_of(desk.missed[0]), label="bollworm")
    desk.give(desk.publish())
    for message in desk.sent()[::order] * 2:
        desk.carry([message])
        assert desk.counts == {"armyworm": 1, "bollworm": 1}
    (request,) = desk.requests()
    again = desk_tasks.correct(desk.trap, Corrections(**request.body), request.id)
    assert again == Applied({"revision": 2, "conflicts": 0})


def test_a_tap_that_is_sent_twice_counts_once(desk):
    desk.catch(1)
    for _ in range(2):
        desk.tap(id="same", point=(0.01, 0.01), label="bollworm")
    assert (desk.counts["bollworm"], len(desk.requests())) == (1, 1)


@pytest.mark.parametrize("ending", ["cancelled", "expired", "refused"])
def test_a_correction_that_is_not_applied_stops_showing(desk, ending):
    desk.catch(2)
    desk.tap(names={desk.finds[0].id: "not_a_moth"})
    assert desk.counts == {"armyworm": 1}
    if ending == "cancelled":
        desk.cancel(desk.requests()[0].id)
    elif ending == "expired":
        desk.now = desk.now.replace(year=desk.now.year + 1)
    else:
        del desk.inbox.handlers[Corrections]
    desk.wake()
    assert figures_of(desk.in_office) == figures_of(desk.reading) == figures_of(desk.on_trap)
    assert desk.queue[0].unchecked == 2


@pytest.mark.parametrize("wakes", [False, True])
def test_undo_takes_back_ones_own_taps_in_turn(desk, wakes):
    desk.catch(2, missed=1)
    first, second = desk.finds
    seen = [desk.counts]
    for tap in (
        {"names": {first.id: "bollworm"}},
        {"names": {first.id: "corn_borer"}},
        {"point": share_of(desk.missed[0]), "label": "bollworm"},
    ):
        desk.tap(**tap)
        seen.append(desk.counts)
    desk.tap("bo", names={second.id: "armyworm"})
    for expected in [*seen[-2::-1], seen[0]]:
        if wakes:
            desk.wake()
        desk.tap(undo=True)
        assert desk.counts == expected
    desk.wake()
    assert [moth.reviewed for moth in desk.finds] == [False, True]
    assert figures_of(desk.in_office) == figures_of(desk.on_trap)


def test_reviews_of_different_moths_both_stand_and_the_traps_undo_leaves_the_desks(desk):
    desk.catch(3)
    first, second, _ = desk.finds
    desk.tap_on_trap(first, "corn_borer")
    desk.tap(names={second.id: "bollworm"})
    desk.wake()
    assert (desk.counts, desk.listed.conflicts) == (
        {"armyworm": 1, "bollworm": 1, "corn_borer": 1},
        {},
    )
    for tap in "ab":
        correcting.undo(desk.trap, desk.reading.id, tap)
    desk.wake()
    assert desk.counts == {"armyworm": 2, "bollworm": 1}


@pytest.mark.parametrize("first", ["trap", "desk"])
@pytest.mark.parametrize("choice", ["bollworm", "corn_borer"])
def test_two_names_for_one_moth_are_a_conflict_until_the_desk_chooses(desk, first, choice):
    desk.catch(2)
    moth = desk.finds[0]
    desk.tap(names={moth.id: "bollworm"})
    if first == "desk":
        desk.wake()
    desk.tap_on_trap(moth, "corn_borer")
    desk.wake()
    (conflict,) = desk.listed.conflicts.values()
    assert (conflict.at_desk.species, conflict.on_trap.species) == ("bollworm", "corn_borer")
    assert desk.counts == {"armyworm": 1, "corn_borer": 1}
    assert (desk.queue[0].reasons, corrected_crops(desk.fleet)) == (["two_names"], [])
    desk.tap(names={moth.id: choice})
    assert (desk.counts, desk.listed.conflicts) == ({"armyworm": 1, choice: 1}, {})
    desk.wake()
    assert (desk.on_trap.counts[choice], desk.listed.conflicts) == (1, {})
    desk.tap(undo=True)
    desk.wake()
    assert figures_of(desk.in_office) == figures_of(desk.on_trap)


def test_a_name_that_lost_a_conflict_does_not_come_back_when_the_trap_undoes_its_own(desk):
    desk.catch(2)
    desk.tap(names={moth.id: "bollworm" for moth in desk.finds})
    desk.tap_on_trap(desk.finds[0], "corn_borer")
    desk.wake()
    correcting.undo(desk.trap, desk.reading.id, "a")
    desk.wake()
    assert figures_of(desk.in_office) == figures_of(desk.on_trap)
    assert (desk.counts, desk.queue[0].unchecked) == ({"armyworm": 1, "bollworm": 1}, 1)


def test_a_page_that_was_open_before_the_traps_review_came_does_not_overrule_it(desk):
    desk.catch(1)
    desk.tap_on_trap(desk.finds[0], "corn_borer")
    desk.wake()
    desk.tap(seen=0, names={desk.finds[0].id: "bollworm"})
    assert (desk.counts, len(desk.listed.conflicts)) == ({"corn_borer": 1}, 1)


@pytest.mark.parametrize("species", ["bollworm", "corn_borer"])
def test_a_missed_moth_that_both_sides_add_is_one_moth(desk, species):
    desk.catch(1, missed=1)
    (missed,) = desk.missed
    x, y = share_of(missed)
    desk.tap(point=(x + 7 / 400, y + 7 / 300), label="bollworm")
    desk.tap_on_trap(missed, species)
    desk.wake()
    assert desk.counts == {"armyworm": 1, species: 1}
    assert len(desk.listed.conflicts) == (species != "bollworm")


def test_a_moth_can_be_added_on_top_of_one_that_the_desk_has_seen(desk):
    desk.catch(0, missed=1)
    x, y = share_of(desk.missed[0])
    for shift in (0, 0.005):
        desk.tap(point=(x + shift, y), label="bollworm", anyway=True)
    desk.wake()
    assert desk.counts == {"bollworm": 2}
    assert desk.on_trap.counts["bollworm"] == 2


@pytest.mark.parametrize("seed", range(4))
def test_after_any_mix_of_reviews_both_sides_agree(desk, seed):
    rng, names = random.Random(seed), ["armyworm", "bollworm", "not_a_moth"]
    desk.catch(2, doubtful=1, missed=1)
    trap_has_news = False
    for step in range(40):
        act, name = rng.randrange(8), rng.choice(names)
        if act < 2:
            chosen = rng.sample([*desk.listed.moths, *desk.listed.doubts], act + 1)
            desk.step(names={moth.id: name for moth in chosen})
        elif act == 2:
            desk.step(point=share_of(desk.missed[0]), label=name)
        elif act == 3:
            desk.step(undo=True)
        elif act == 4:
            desk.tap_on_trap(rng.choice([*desk.finds, *desk.missed]), name)
        elif act == 5:
            correcting.undo(desk.trap, desk.reading.id, str(step))
        trap_has_news |= act in (4, 5)
        if act > 5 or step == 39:
            foreseen = desk.in_office
            desk.end_review()
            desk.wake()
            assert figures_of(desk.in_office) == figures_of(desk.on_trap)
            assert trap_has_news or figures_of(foreseen) == figures_of(desk.on_trap)
            assert not desk.listed.is_ahead_of_trap
            trap_has_news = False


def test_a_correction_raises_the_alert_that_it_earns_in_the_same_wake(desk):
    desk.restart_trap(alerts={"per_night": {"bollworm": 1}})
    desk.catch(0)
    desk.catch(3)
    desk.tap(names={moth.id: "bollworm" for moth in desk.finds})
    desk.wake()
    assert ("threshold", "bollworm") in [(one.kind, one.species) for one in desk.fleet.alerts()]


@pytest.mark.parametrize(
    ("request_has", "correction_has", "reason"),
    [
        ({"reading": "other"}, {}, "does not have that reading"),
        ({"revision": 2}, {}, "does not have that reading"),
        ({}, {"box": (0, 0, 401, 9)}, "outside the photo"),
        ({}, {"species": "a b"}, "species"),
    ],
)
def test_the_trap_refuses_a_correction_that_does_not_fit(desk, request_has, correction_has, reason):
    desk.restart_trap(mqtt=desk.bench.sections["mqtt"] | {"monthly_mb": 0})
    reading = desk.catch(1)
    one = {"id": "a", "moth_id": "b", "box": (0, 0, 9, 9), "species": "bollworm", "seen": 0}
    whole = {"reading": reading.id, "sequence": 1, "revision": 1} | request_has
    asked = desk.ask(Corrections(**whole, corrections=[DeskCorrection(**one | correction_has)]))
    desk.wake()
    assert (reason in desk.request(asked).reason, desk.on_trap) == (True, reading)


def test_the_desk_refuses_a_name_that_the_trap_does_not_count(desk):
    desk.catch(1)
    with pytest.raises(TrapError):
        desk.tap(names={desk.finds[0].id: "dragon"})


def test_the_queue_has_the_most_consequential_first_and_a_finished_review_leaves_it(desk):
    desk.restart_trap(alerts={"per_night": {"bollworm": 2}})
    desk.catch(0)
    near = desk.catch(4, "bollworm")
    uncertain = desk.catch(3, doubtful=3)
    unsure_names = desk.catch(5, certainty=0.3)
    far = desk.catch(12, "bollworm")
    assert [(entry.reading_id, entry.reasons) for entry in desk.queue] == [
        (near.id, ["near_threshold"]),
        (uncertain.id, ["uncertain"]),
        (unsure_names.id, []),
        (far.id, []),
    ]
    desk.tap(names={moth.id: moth.species for moth in desk.finds})
    assert far.id not in [entry.reading_id for entry in desk.queue]


def test_named_crops_become_examples_and_an_added_moth_needs_the_full_photo(desk):
    desk.catch(3, missed=1)
    desk.tap(names={desk.finds[1].id: "bollworm"})
    desk.tap(point=share_of(desk.missed[0]), label="corn_borer")
    assert [(one.species, one.length_mm) for one in corrected_crops(desk.fleet)] == [
        ("bollworm", 18)
    ]
    desk.ask(PhotoWish(reading=desk.reading.id, sequence=1, full=True))
    desk.wake()
    examples = corrected_crops(desk.fleet)
    assert [one.species for one in examples] == ["bollworm", "corn_borer"]
    for example in examples:
        grey = Image.open(io.BytesIO(example.jpeg)).convert("L").resize((5, 5), Image.BOX)
        assert grey.getpixel((2, 2)) < grey.getpixel((0, 0)) - 20
    assert corrected_crops(desk.fleet, traps=["other"]) == []
