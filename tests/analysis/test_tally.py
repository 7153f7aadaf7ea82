"""A reading's bounds, through the real cycle. The worker's doubts are given by hand."""

from dataclasses import replace

import pytest

from rigs.bench import doubtful_of
from rigs.trays import check_schema
from trapd.records import Correction, Moth
from trapd.species import NOT_A_MOTH
from trapd.tasks.catch.readings import moths_of, record
from trapd.tasks.review import correcting
from trapd.tasks.service import lures


def doubtful(n, new=True):
    return Moth(box=(20 * n, 0, 20 * n + 12, 12), species="bollworm", score=0.2, new=new)


def several(count, new=True):
    return [doubtful(n, new) for n in range(count)]


def doubting(bench, finds=(), hidden=0, unsure=0):
    """From now on, each photo that has moths has these doubts too."""
    count = type(bench.worker).count

    def with_doubts(request):
        counted = count(bench.worker, request)
        moths = tuple(moth.but(sure=n >= unsure) for n, moth in enumerate(counted.moths))
        return counted.but(moths=moths, doubtful=tuple(finds), hidden=hidden) if moths else counted

    bench.worker.count = with_doubts


def judge(bench, reading, labels):
    trap = bench.trap
    done = len(trap.store.corrections(reading.id))
    corrections = [
        Correction(
            id=f"{done + n:06d}", capture_id=reading.id, box=moth.box, species=key, stamp=trap.now()
        )
        for n, (moth, key) in enumerate(labels)
    ]
    return record(trap.store, trap.config, trap.store.capture(reading.id), *corrections)


def test_a_count_in_doubt_has_bounds_and_still_raises_its_alert(bench):
    bench.restart(alerts={"per_night": {"armyworm": 4}})
    bench.catch(0)
    doubting(bench, several(3), hidden=7, unsure=2)
    reading = bench.catch(10)
    assert (reading.flags, reading.counts["armyworm"]) == (("uncertain",), 10)
    assert reading.total_bounds == (8, 20)
    assert (reading.bounds["armyworm"], reading.bounds["bollworm"]) == ((8, 16), (0, 5))
    assert bench.alerts("threshold")
    check_schema("catch", bench.published("catch")[-1])
    assert bench.trap.store.reading(reading.id) == reading


@pytest.mark.parametrize("finds", [several(1), several(9, new=False)], ids=["slight", "old"])
def test_a_slight_or_an_old_doubt_leaves_the_count_alone(bench, finds):
    bench.catch(0)
    doubting(bench, finds)
    reading = bench.catch(10)
    assert (reading.flags, reading.bounds, reading.total_bounds) == ((), None, None)


def test_a_heap_that_was_there_before_hides_no_new_moth(bench):
    bench.suffer("cleaner jammed")
    doubting(bench, hidden=9)
    assert [bench.catch(n).total_bounds for n in (10, 2)] == [(10, 19), None]


@pytest.mark.parametrize(("shift_mm", "expected"), [(9, (4, 7)), (17, None)], ids=["on", "beside"])
def test_new_moths_that_lie_on_old_ones_widen_the_upper_bound(bench, shift_mm, expected):
    bench.suffer("cleaner jammed")
    bench.catch(3)
    bench.land(4)
    tray = bench.world.tray
    for n, old in enumerate(tray[:3]):
        moved = tray[3 + n].insect._replace(x_mm=old.insect.x_mm + shift_mm, y_mm=old.insect.y_mm)
        tray[3 + n] = replace(tray[3 + n], insect=moved)
    reading = bench.next_cycle().reading
    assert (reading.counts["armyworm"], reading.total_bounds) == (4, expected)


def test_doubt_widens_the_bounds_of_an_unknown_baseline(bench):
    bench.suffer("cleaner jammed")
    bench.suffer("camera dead", hours=30, after_seconds=1)
    bench.catch(4)
    bench.wait(31)
    doubting(bench, several(3), unsure=6)
    reading = bench.catch(2)
    assert reading.flags == ("baseline_unknown", "uncertain")
    assert (reading.total_bounds, reading.bounds["armyworm"]) == ((0, 9), (0, 6))


def test_a_review_narrows_the_bounds_and_a_finished_one_removes_them(bench):
    bench.catch(0)
    doubting(bench, several(3), hidden=5, unsure=2)
    reading = bench.catch(4)
    store, capture = bench.trap.store, bench.trap.store.capture(reading.id)
    reading = judge(bench, reading, [(doubtful(0), "bollworm"), (doubtful(1), NOT_A_MOTH)])
    assert (reading.counts["bollworm"], reading.total_bounds) == (1, (3, 11))
    assert doubtful_of(store, capture) == [doubtful(2)]
    rest = [(moth, moth.species) for moth in moths_of(store, capture) if not moth.reviewed]
    reading = judge(bench, reading, [*rest, (doubtful(2), NOT_A_MOTH)])
    assert (reading.flags, reading.bounds, reading.total_bounds) == (("reviewed",), None, None)


def test_each_photo_is_counted_with_the_lures_of_its_day_even_if_they_have_lapsed(bench):
    count, priors = bench.worker.count, []
    bench.worker.count = lambda request: priors.append(request.lures) or count(request)
    bench.catch(1)
    bench.wait(1)
    lures.log_change(bench.trap, ["bollworm"], life_days=1)
    bench.wait(100)
    bench.catch(1)
    correcting.recount(bench.trap, None, None)
    assert priors == [(), (), ("bollworm",), ("bollworm",)] * 2
