"""The accuracy card, the bounds that checks narrow, and unnamed moths."""

import json

import pytest

from rigs.trays import check_schema, tray_jpeg
from trapd.analysis.review.accuracy import accuracy_of, checked_bounds
from trapd.errors import TrapError
from trapd.mqtt.payloads import status_message
from trapd.records import Check
from trapd.species import TARGETS
from trapd.tasks.publishing.status import status_of
from trapd.tasks.review import checks, correcting
from trapd.tasks.service import lures
from trapd.vision.teaching.lessons import Lessons


def seeing(bench, **changes):
    """The model gives each moth these fields from now on."""
    count = bench.worker.count

    def changed(*arguments):
        found = count(*arguments)
        return found.but(moths=tuple(moth.but(**changes) for moth in found.moths))

    bench.worker.count = changed


def name(bench, reading, labels):
    moths = bench.trap.store.capture(reading.id).count.moths
    named = [(moth.box, key) for moth, key in zip(moths, labels, strict=False)]
    revised = correcting.correct(bench.trap, reading.id, named)
    correcting.follow_up(bench.trap, lambda *_: None)
    return revised


def card(bench):
    status = status_of(bench.trap.config, bench.trap.store, bench.trap.state, bench.trap.now())
    check_schema("status", json.loads(status_message(status, "online").payload))
    return status["accuracy"]


def test_the_card_has_finished_reviews_only_against_the_count_before_them(bench):
    first, second = bench.catch(10), bench.catch(4)
    assert card(bench)["total"]["error"] is None
    name(bench, first, ["armyworm"] * 6 + ["bollworm"] * 2 + ["not_a_moth"] * 2)
    name(bench, second, ["bollworm"])
    seeing(bench, species="bollworm")
    correcting.recount(bench.trap, None, None)
    bench.restart()
    assert card(bench) == {
        "checks": 1,
        "total": {"model": 10, "person": 8, "error": 0.25, "bias": 0.25},
        "species": {
            "armyworm": {"model": 10, "person": 6, "error": 0.667, "bias": 0.667},
            "bollworm": {"model": 0, "person": 2, "error": 1, "bias": -1},
        },
        "needs_more": True,
    }
    name(bench, second, ["bollworm"] * 4)
    assert card(bench)["species"]["armyworm"]["model"] == 14
    lessons = Lessons(bench.trap.config.storage.directory)
    assert [tray.total for tray in lessons.checked().values()] == [4, 8]
    correcting.undo(bench.trap, first.id, "undo")
    correcting.follow_up(bench.trap, lambda *_: None)
    assert (card(bench)["checks"], list(lessons.checked())) == (1, [second.id])


def test_three_right_reviews_are_enough_and_narrow_the_bounds(bench):
    seeing(bench, sure=False)
    for _ in range(3):
        reading = bench.catch(20)
        assert (reading.total_bounds, card(bench)["needs_more"]) == ((0, 20), True)
        name(bench, reading, ["armyworm"] * 20)
    assert not card(bench)["needs_more"]
    lower, upper = bench.catch(20).total_bounds
    assert 15 <= lower <= 20 <= upper <= 25
    assert bench.catch(60).total_bounds == (0, 60)  # no check was of a tray that full


def test_checks_that_find_more_moths_raise_the_upper_bound():
    low = [
        Check(capture_id=str(n), sequence=n, model={"a": 30}, person={"a": 50}) for n in range(3)
    ]
    lower, upper = checked_bounds(30, (25, 35), low)
    assert (lower, upper >= 50) == (30, True)
    assert accuracy_of(low).needs_more


def test_a_hand_count_is_a_check_and_leaves_the_reading_alone(bench):
    reading = bench.catch(10)
    checks.note_hand_count(bench.trap, reading.id, {"黏虫": 99})
    checks.note_hand_count(bench.trap, reading.id, {"黏虫": 12})
    assert card(bench)["species"]["armyworm"]["person"] == 12
    checks.note_hand_count(bench.trap, reading.id, {"unidentified": 20})
    assert (card(bench)["total"]["bias"], card(bench)["species"]) == (-0.5, {})
    assert bench.trap.store.last_reading() == reading
    for wrong in ({}, {"armyworm": -1}, {"armywurm": 3}):
        with pytest.raises(TrapError, match="hand count"):
            checks.note_hand_count(bench.trap, reading.id, wrong)


@pytest.mark.long
def test_a_hand_count_by_command_reaches_the_status_and_the_model(site):
    (site.folder / "tray.jpg").write_bytes(tray_jpeg(10))
    site.configure(camera={"kind": "folder", "directory": "."})
    before = site.json("capture-now")
    assert "whole number" in site.trapctl("hand-count", "bollworm=many", status=2).stderr
    site.trapctl("hand-count", "20", "--reading", "7", status=1)
    assert "-50 %" in site.trapctl("hand-count", "20").stdout
    assert site.json("status")["accuracy"]["total"]["person"] == 20
    assert site.json("count", "tray.jpg")["model"].startswith(before["model"] + "+")


def test_unnamed_moths_are_in_the_bounds_of_what_they_could_be_until_they_are_named(bench):
    seeing(bench, species="unidentified", could_be=("armyworm", "bollworm"))
    reading = bench.catch(3)
    assert {"unnamed", "uncertain"} <= set(reading.flags)
    assert reading.total_bounds == (3, 3)
    assert [reading.bounds[key] for key in TARGETS] == [(0, 3), (0, 3), (0, 0), (0, 0)]
    bench.restart()
    half = name(bench, reading, ["bollworm", "unidentified"])
    assert [half.bounds[key] for key in TARGETS[:2]] == [(0, 1), (1, 2)]
    whole = name(bench, reading, ["bollworm", "unidentified", "bollworm"])
    assert (whole.bounds, "unnamed" in whole.flags) == (None, False)


@pytest.mark.parametrize(("moths", "per_night"), [(8, {}), (4, {"bollworm": 2})])
def test_unnamed_moths_that_could_be_a_flight_or_pass_a_threshold_ask_once_for_names(
    bench, moths, per_night
):
    bench.restart(alerts={"per_night": per_night})
    seeing(bench, species="unidentified", could_be=TARGETS)
    for few in (0, 1, 3):
        bench.catch(few)
    assert bench.alerts("unnamed") == []
    busy = [bench.catch(moths), bench.catch(moths)]
    (alert,) = bench.alerts("unnamed")
    assert alert["text"].startswith(f"{moths} moths of ")
    for reading in busy:
        name(bench, reading, ["unidentified"] * moths)
    assert [one["state"] for one in bench.alerts("unnamed")] == ["raised", "withdrawn"]


def test_a_wrong_lure_s_name_is_taken_back_even_where_the_photo_is_gone(bench):
    lures.log_change(bench.trap, ["armyworm"])
    count = bench.worker.count
    bench.worker.count = lambda *arguments: count(*arguments).but(lure="armyworm")
    reading, store = bench.catch(3), bench.trap.store
    assert "named_by_lure" in reading.flags
    store.mark_photos_deleted([reading.id])
    lures.delete_entries(bench.trap, [entry.id for entry in store.lure_log()])
    lures.recount_if_due(bench.trap)
    revised = store.reading(reading.id)
    assert (revised.counts["armyworm"], revised.bounds["bollworm"]) == (0, (0, 3))
    assert "named_by_lure" not in revised.flags


def test_moths_that_could_only_be_a_species_without_a_lure_ask_for_nothing(bench):
    lures.log_change(bench.trap, ["armyworm"])
    seeing(bench, species="unidentified", could_be=("beet_armyworm",))
    for _ in range(3):
        bench.catch(20)
    assert bench.alerts("unnamed") == []
