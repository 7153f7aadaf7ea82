import numpy as np
import pytest

from trapd.vision.boxes import Detections
from trapd.vision.bundle import Calibration
from trapd.vision.embedder import Seen
from trapd.vision.heaps import buried_under
from trapd.vision.sightings import Candidates
from trapd.vision.site_fit import CheckedPhoto, fit_site

THRESHOLD, FITTED = 0.3, Calibration()


def tray(seed, moths, leaves, *, lessons_hurt=False, neighbours=0, total=12):
    """Twelve moths and twelve leaves, with the scores that the shipped model gives each kind."""
    rng, is_moth = np.random.default_rng(seed), np.arange(24) < 12
    looks = np.eye(32)[is_moth * 1] + rng.normal(0, 0.12, (24, 32))
    looks /= np.linalg.norm(looks, axis=1, keepdims=True)
    scores = np.where(is_moth, moths, leaves)
    boxes = np.array([(99 * n, 0, 99 * n + 30, 30) for n in range(24)], float)
    found = Detections(boxes, scores, 0 * is_moth, np.full(24, neighbours) * is_moth)
    seen = Candidates(found, np.full(24, 15.0), Seen(np.zeros(24), looks))
    taught = scores / 9 if lessons_hurt else scores
    return CheckedPhoto(seen, scores, taught, np.ones(24, bool), is_moth, total)


def counted(site, photo):
    scores = photo.taught if site.uses_lessons else photo.untaught
    return site.scores(photo.candidates, scores, THRESHOLD) >= THRESHOLD


@pytest.mark.parametrize(("moths", "leaves"), [(0.15, 0.05), (0.9, 0.6), (0.2, 0.5), (0.9, 0.05)])
def test_three_reviews_part_a_site_s_moths_from_its_leaves(moths, leaves):
    site = fit_site([tray(seed, moths, leaves) for seed in range(3)], THRESHOLD, FITTED)
    later = tray(9, moths, leaves)
    assert np.array_equal(counted(site, later), later.is_moth)


def test_lessons_that_do_worse_on_the_reviewed_photos_are_not_used():
    assert fit_site([tray(0, 0.9, 0.05)], THRESHOLD, FITTED).uses_lessons
    assert not fit_site([tray(0, 0.9, 0.05, lessons_hurt=True)], THRESHOLD, FITTED).uses_lessons


def test_a_fit_that_does_worse_on_photos_left_out_is_not_kept():
    right = tray(0, 0.5, 0.1)
    mistaken = tray(1, 0.5, 0.1)._replace(is_moth=~right.is_moth)
    site = fit_site([right, mistaken], THRESHOLD, FITTED)
    assert np.array_equal(site.scores(right.candidates, right.taught, THRESHOLD), right.taught)


def test_without_checks_nothing_changes():
    photo, site = tray(0, 0.5, 0.1), fit_site([], THRESHOLD, FITTED)
    assert np.array_equal(site.scores(photo.candidates, photo.taught, THRESHOLD), photo.taught)
    assert site.heaps == 1


def test_hand_counts_scale_the_heaps_but_one_alone_does_not():
    heaps = [tray(seed, 0.9, 0.05, neighbours=2, total=60) for seed in range(3)]
    heaps = [photo._replace(judged=~photo.judged) for photo in heaps]
    is_moth = heaps[0].is_moth
    assert buried_under(heaps[0].candidates.found, is_moth, is_moth, FITTED).sum() == 24
    assert fit_site(heaps[:1], THRESHOLD, FITTED).heaps == 1
    assert 1.8 < fit_site(heaps, THRESHOLD, FITTED).heaps < 2


def test_a_find_that_a_lesson_takes_away_does_not_come_back_as_a_buried_moth():
    boxes = np.array([(5 * n, 0, 5 * n + 30, 30) for n in range(8)], float)
    found = Detections(boxes, np.ones(8), np.zeros(8, int), np.full(8, 3.0))
    everything, one = np.ones(8, bool), np.arange(8) == 3
    assert buried_under(found, one, one, FITTED).sum() == 3
    assert buried_under(found, one, everything, FITTED).sum() == 0
