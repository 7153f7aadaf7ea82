"""Buried moths: from the detector's estimate, through an unswept tray, to a stored reading."""

import numpy as np
import pytest

from rigs.trays import check_schema
from trapd.records import Correction, Moth
from trapd.species import NOT_A_MOTH, total_of
from trapd.tasks.catch.readings import moths_of, record
from trapd.tasks.worker.leftovers import with_old_buried
from trapd.vision.heaps import buried_moths, neighbours


def squares(corners):
    return np.hstack([corners, corners + 50]).astype(np.float32)


HEAP = squares(np.random.default_rng(0).uniform(0, 180, (60, 2)))
APART = squares(np.mgrid[:500:100, :500:100].reshape(2, -1).T)


@pytest.mark.parametrize("seen", [60, 45, 30])
def test_a_heap_is_counted_whole_however_many_of_its_moths_have_a_box(seen):
    buried = buried_moths(HEAP[:seen], neighbours(HEAP)[:seen], 1)
    assert seen + buried.sum() == pytest.approx(60, abs=5 * (seen < 60))


def test_moths_that_lie_apart_bury_none_even_if_the_detector_is_a_little_off():
    assert not buried_moths(APART, neighbours(APART) + 0.6, 1).any()
    assert not len(buried_moths(APART[:0], np.zeros(0), 1))


def moths(count, buried, new=True):
    return [
        Moth(box=(n, 0, n + 9, 9), species="bollworm", score=1, new=new, buried=buried * (n == 0))
        for n in range(count)
    ]


@pytest.mark.parametrize(
    ("earlier", "old", "new", "caught"),
    [
        (moths(0, 0), moths(0, 0), moths(20, 6), 26),
        (moths(20, 6), moths(15, 0), moths(5, 11), 5),
        (moths(20, 6), moths(15, 14), moths(5, 0), 8),
        (moths(20, 6), moths(20, 9), moths(0, 0), 0),
        (None, moths(15, 0), moths(5, 11), 5),
    ],
    ids=["swept", "new bury old", "the heap grew", "no new moth", "not counted before"],
)
def test_on_an_unswept_heap_only_its_growth_is_new(earlier, old, new, caught):
    now = [moth.but(new=False) for moth in old] + new
    marked = with_old_buried(now, earlier)
    assert total_of(moth for moth in marked if moth.new) == caught
    assert total_of(marked) == total_of(now)


@pytest.fixture
def heaped(bench):
    """A reading of ten moths in sight, with four more under the first."""
    count = bench.worker.count

    def with_a_heap(request):
        found = count(request)
        return found.but(moths=tuple(m.but(buried=4 * (n == 0)) for n, m in enumerate(found.moths)))

    bench.catch(0)
    bench.worker.count = with_a_heap
    return bench.catch(10)


def test_buried_moths_are_counted_stored_and_published(bench, heaped):
    assert (heaped.counts["armyworm"], heaped.total_bounds) == (14, (10, 14))
    assert heaped.flags == ("uncertain", "heaped")
    check_schema("catch", bench.published("catch")[-1])
    assert bench.published("catch")[-1]["counts"]["armyworm"] == 14
    bench.restart()
    stored = bench.trap.store.capture(heaped.id).count
    assert ([moth.buried for moth in stored.moths], stored.doubtful) == ([4, *[0] * 9], ())


@pytest.mark.parametrize(
    ("shift", "species", "armyworms", "bollworms"),
    [
        (0, "bollworm", 9, 5),
        (0, NOT_A_MOTH, 9, 0),
        (0.9, "armyworm", 14, 0),
        (-9, "armyworm", 15, 0),
    ],
    ids=["renamed", "struck", "added in the heap", "added far from it"],
)
def test_a_review_of_a_heap_counts_no_moth_twice(
    bench, heaped, shift, species, armyworms, bollworms
):
    trap, capture = bench.trap, bench.trap.store.capture(heaped.id)
    top = np.array(moths_of(trap.store, capture)[0].box)
    box = tuple(top + shift * (top[2:] - top[:2]).max())
    word = Correction(id="1", capture_id=heaped.id, box=box, species=species, stamp=trap.now())
    counts = record(trap.store, trap.config, capture, word).counts
    assert (counts["armyworm"], counts["bollworm"]) == (armyworms, bollworms)
