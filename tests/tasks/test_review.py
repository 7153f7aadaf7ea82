import pytest

from rigs.bench import doubtful_of
from rigs.trays import check_schema
from trapd.records import Moth
from trapd.tasks.catch.readings import moths_of, record
from trapd.tasks.review import correcting


def correct(bench, reading, labels):
    revised = correcting.correct(bench.trap, reading.id, labels)
    correcting.follow_up(bench.trap, lambda *_: None)
    return revised


def boxes(bench, reading):
    return [moth.box for moth in bench.trap.store.capture(reading.id).count.moths]


def test_corrections_revise_the_reading_and_outrank_a_recount(bench):
    reading = bench.catch(3)
    first, second, _ = boxes(bench, reading)
    labels = [(first, "bollworm"), (second, "not_a_moth"), ((0, 0, 9, 9), "corn_borer")]
    revised = correct(bench, reading, labels)
    wanted = {"armyworm": 1, "bollworm": 1, "corn_borer": 1, "beet_armyworm": 0, "unidentified": 0}
    assert (revised.revision, revised.counts) == (2, wanted)
    count = bench.worker.count

    def newer_model(*arguments):
        moths = tuple(moth.but(species="beet_armyworm") for moth in count(*arguments).moths)
        return count(*arguments).but(moths=moths[::-1])

    bench.worker.count = newer_model
    assert correcting.recount(bench.trap, None, None) == {
        "counted": 1,
        "revised": 1,
        "passed_over": 0,
    }
    assert bench.trap.store.last_reading().counts == wanted | {"armyworm": 0, "beet_armyworm": 1}
    assert [c["counts"]["armyworm"] for c in bench.published("catch")] == [3, 1, 0]


def test_a_moth_keeps_its_id_through_corrections_and_recounts(bench):
    def names_by_id():
        moths = moths_of(bench.trap.store, bench.trap.store.capture(reading.id))
        return {moth.id: moth.species for moth in moths}

    def recount_finds(found):
        moths = tuple(Moth(box=box, species="armyworm", score=1) for box in found)
        bench.worker.count = lambda *_: count.but(moths=moths)
        correcting.recount(bench.trap, None, None)

    reading = bench.catch(3)
    count, missed = bench.trap.store.capture(reading.id).count, (0, 0, 9, 9)
    correct(bench, reading, [(count.moths[0].box, "bollworm"), (missed, "corn_borer")])
    named = names_by_id()
    assert list(named)[:3] == [moth.id for moth in count.moths]
    assert list(named.values()) == ["bollworm", "armyworm", "armyworm", "corn_borer"]
    shifted = [(x1 + 1, y1, x2 + 1, y2) for x1, y1, x2, y2 in [*boxes(bench, reading), missed]]
    recount_finds(shifted[::-1])
    assert names_by_id() == named
    recount_finds(shifted[1:3])
    assert names_by_id() == named


@pytest.mark.parametrize("while_counting", [False, True])
def test_a_recount_leaves_a_finished_review_as_it_is(bench, while_counting):
    reading = bench.catch(3)
    count = bench.trap.store.capture(reading.id).count
    found, doubt = (Moth(box=(x, 0, x + 9, 9), species="armyworm", score=1) for x in (0, 20))

    def finish():
        correct(bench, reading, [(moth.box, "bollworm") for moth in count.moths])

    def newer_model(_):
        if while_counting:
            finish()
        return count.but(moths=(*count.moths, found), doubtful=(doubt,), hidden=5)

    if not while_counting:
        finish()
    bench.worker.count = newer_model
    assert correcting.recount(bench.trap, None, 410)["passed_over"] == 1
    last, capture = bench.trap.store.reading(reading.id), bench.trap.store.capture(reading.id)
    assert (last.revision, last.bounds, sum(last.counts.values())) == (2, None, 3)
    assert ("reviewed" in last.flags, capture.count, capture.width_mm) == (True, count, 410)


def test_a_review_can_be_finished_though_doubtful_finds_lie_on_an_old_moth_or_each_other(bench):
    def find(x, **fields):
        return Moth(**{"box": (x, 0, x + 20, 20), "species": "armyworm", "score": 0.3} | fields)

    reading, store = bench.catch(1), bench.trap.store
    capture = store.capture(reading.id)
    doubts = find(1), find(50), find(51, score=0.4)
    count = capture.count.but(moths=(find(0, new=False), find(100)), doubtful=doubts)
    record(store, bench.trap.config, capture := capture.but(count=count))
    assert doubtful_of(store, capture) == [doubts[2]]
    last = correct(bench, reading, [(find(100).box, "armyworm"), (doubts[2].box, "armyworm")])
    assert ("reviewed" in last.flags, last.bounds, last.counts["armyworm"]) == (True, None, 2)


def test_a_recount_that_changes_nothing_sends_nothing(bench):
    bench.catch(3)
    assert correcting.recount(bench.trap, None, None)["revised"] == 0
    assert len(bench.published("catch")) == 1


def test_a_recount_that_fails_keeps_the_old_count(bench):
    bench.catch(3)
    bench.suffer("model damaged")
    assert correcting.recount(bench.trap, None, None)["passed_over"] == 1
    assert bench.trap.store.last_reading().counts["armyworm"] == 3


def test_revising_an_older_reading_does_not_replace_latest(bench):
    older, _ = bench.catch(2), bench.catch(5)
    correct(bench, older, [(boxes(bench, older)[0], "not_a_moth")])
    assert [(c["sequence"], c["revision"]) for c in bench.published("catch")][-1] == (1, 2)
    assert [latest["sequence"] for latest in bench.published("latest")] == [2]


def test_an_alert_goes_out_once_and_a_correction_that_undoes_it_withdraws_it(bench):
    for _ in range(6):
        bench.catch(1)
    busy = bench.catch(40)
    bench.catch(1)
    (surge,) = bench.alerts("surge")
    check_schema("alert", surge)
    assert (surge["species"], surge["figures"]) == ("armyworm", {"per_night": 20, "before": 0.5})
    correct(bench, busy, [(box, "not_a_moth") for box in boxes(bench, busy)[1:]])
    assert [(a["id"], a["state"]) for a in bench.alerts("surge")[1:]] == [
        (surge["id"], "withdrawn")
    ]
    assert bench.alerts("surge")[1]["text"] == (
        "Withdrawn: the alert of a surge of armyworm moths. The counts no longer show it."
    )


def test_each_tap_is_undone_in_turn_and_only_what_stands_is_taught_in_one_batch(bench):
    trap, reading, lessons = bench.trap, bench.catch(3), []
    first, second, third = boxes(bench, reading)
    correcting.correct(trap, reading.id, [(first, "corn_borer")])
    correcting.correct(trap, reading.id, [(first, "bollworm")])
    correcting.correct(trap, reading.id, [((0, 0, 9, 9), "corn_borer")])
    correcting.correct(trap, reading.id, [(second, "not_a_moth"), (third, "not_a_moth")])
    correcting.undo(trap, reading.id, "a")
    correcting.undo(trap, reading.id, "b")
    bench.restart()
    trap = bench.trap
    assert trap.store.last_reading().counts == reading.counts | {"armyworm": 2, "bollworm": 1}

    def learn(photo, width_mm, name, corrections):
        assert name == trap.store.corrections(reading.id)[0].id
        lessons.append([(one.box, one.species) for one in corrections])

    correcting.follow_up(trap, learn)
    correcting.follow_up(trap, learn)
    for tap in "cde":
        correcting.undo(trap, reading.id, tap)
    correcting.follow_up(trap, learn)
    assert lessons == [[(first, "bollworm")], []]
    last = trap.store.last_reading()
    assert (last.counts, last.flags, trap.store.reviewed()) == (
        reading.counts,
        reading.flags,
        set(),
    )


def test_a_tap_that_comes_while_the_trap_learns_is_taught_next_time(bench):
    reading = bench.catch(2)
    first, second = boxes(bench, reading)
    correcting.correct(bench.trap, reading.id, [(first, "bollworm")])
    meanwhile = [(second, "bollworm")]
    correcting.follow_up(
        bench.trap, lambda *_: correcting.correct(bench.trap, reading.id, meanwhile)
    )
    assert bench.trap.state.untaught == (reading.id,)
