"""Sorts a photo's finds into new moths, moths that were there before, and fixtures."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trapd.analysis.catch.corrections import SAME_PLACE, overlap
from trapd.errors import PhotoError
from trapd.records import Box, Moth
from trapd.species import NOT_A_MOTH, total_of
from trapd.tasks.worker.protocol import CountRequest
from trapd.vision.boxes import iou
from trapd.vision.heaps import shared_out
from trapd.vision.matching import already_there, lay_nearby
from trapd.vision.photo import Photo
from trapd.vision.sightings import Findings, Sightings

# A tray with more finds than this was not cleaned, and fewer swept moths prove nothing.
_MOST_FIXTURES, _FEWEST_SWEPT = 6, 3


class Sorted(NamedTuple):
    """If not `compared`, the earlier photo is lost, and moths marked as new may be old."""

    moths: Sequence[Moth]
    doubtful: Sequence[Moth]
    fixtures: Sequence[Box] = ()
    compared: bool = True


def sort_out(
    found: Findings,
    photo: Photo,
    request: CountRequest,
    read: Callable[[Path], Photo],
    search: Callable[[Photo], Sightings],
) -> Sorted:
    """`search` finds all that may be a moth in the earlier photo. It is slow."""
    counted, doubtful, earlier, mm = (
        found.counted,
        found.doubtful,
        request.earlier,
        request.width_mm,
    )
    if earlier is None:
        first = Sorted([moth.but(arrived=False) for moth in counted.moths()], doubtful.moths())
        return _with_new_fixtures(first, (), request)
    fixtures: list[Box] = []
    if request.clean and request.clean.fixtures:
        with contextlib.suppress(PhotoError):
            places = _follow(request.clean.fixtures, read(request.clean.photo), photo, mm)
            fixtures = [tuple(box) for box in places.round().tolist()]
            counted, doubtful = _apart_from(places, counted), _apart_from(places, doubtful)
    known = earlier.moths or ()
    was_empty = earlier.moths is not None and not known
    if not len(counted) and not len(doubtful):
        return Sorted((), (), fixtures)
    try:
        before = read(earlier.photo or Path())
    except PhotoError:
        return Sorted(counted.moths(), doubtful.moths(), fixtures, was_empty or not len(counted))
    if was_empty:
        origins = lay_nearby(counted.boxes, photo, before, mm)
    else:
        origins = already_there(counted, photo, before, mm, lambda: search(before))
    marked = Sorted(
        with_old_buried(_marked(counted, origins, earlier.moths), earlier.moths),
        _marked(doubtful, lay_nearby(doubtful.boxes, photo, before, mm), ()),
        fixtures,
    )
    return _with_new_fixtures(marked, known, request)


def _follow(fixtures: Sequence[Box], clean: Photo, photo: Photo, width_mm: float) -> np.ndarray:
    """Where the fixtures lie now. One that has gone is forgotten, so that it hides no moth."""
    places = lay_nearby(np.array(fixtures), clean, photo, width_mm)
    return np.asarray(places[~np.isnan(places[:, 0])])


def _apart_from(fixtures: np.ndarray, finds: Sightings) -> Sightings:
    """Each fixture takes one find at most, so a moth that lies against it is still counted."""
    fits = iou(finds.boxes, fixtures)
    best = fits >= np.maximum(fits.max(0, initial=0), 0.3)
    return finds[~best.any(1)]


def _marked(finds: Sightings, origins: np.ndarray, earlier: Sequence[Moth] | None) -> list[Moth]:
    """An origin is a box in the earlier photo. A moth keeps the name that a person gave it."""
    marked = []
    for moth, origin in zip(finds.moths(), origins.tolist(), strict=True):
        if not np.isnan(origin[0]):
            same = [old for old in earlier or () if overlap(origin, old.box) > SAME_PLACE]
            moth = moth.but(new=False, arrived=earlier is None or any(old.arrived for old in same))
            if named := next((old for old in same if old.reviewed), None):
                moth = moth.but(species=named.species, certainty=1, reviewed=True)
        marked.append(moth)
    return marked


def with_old_buried(moths: Sequence[Moth], earlier: Sequence[Moth] | None) -> list[Moth]:
    """On a heap that was not swept, new moths bury old ones. Only the heap's growth is new.

    If the earlier photo was not counted, that growth is unknown, and only moths in sight are new.
    """
    old = [moth for moth in moths if not moth.new]
    new = [moth for moth in moths if moth.new]
    if not new or not (old or earlier):
        return list(moths)
    buried = sum(moth.buried for moth in moths if moth.species != NOT_A_MOTH)
    growth = 0 if earlier is None else total_of(moths) - total_of(earlier) - len(new)
    new_buried = min(max(growth, 0), buried)
    shared = {True: _shared_out(new_buried, new), False: _shared_out(buried - new_buried, old)}
    return [moth.but(buried=shared[moth.new].pop(0)) for moth in moths]


def _shared_out(buried: int, moths: Sequence[Moth]) -> list[int]:
    """To the moths that lie on heaps, as far as there are any."""
    return shared_out(buried, np.array([moth.buried + 0.01 for moth in moths])).tolist()


def _with_new_fixtures(now: Sorted, earlier: Sequence[Moth], request: CountRequest) -> Sorted:
    """What a clean tray shows is a fixture, unless it is a moth that arrived and was counted.

    The tray is clean after a service, or after a sweep that is seen to have cleared moths.
    """
    if request.follows is None:
        return now
    serviced = request.follows == "service"
    stuck = sum(moth.arrived for moth in now.moths if moth.species != NOT_A_MOTH)
    swept = sum(moth.arrived for moth in earlier if moth.species != NOT_A_MOTH) - stuck
    worked = serviced or swept >= _FEWEST_SWEPT * max(stuck, 1)
    is_clean = worked and len(now.moths) <= _MOST_FIXTURES

    def is_fixture(find: Moth) -> bool:
        if find.reviewed:
            return find.species == NOT_A_MOTH
        return is_clean and ((serviced and find.new) or not find.arrived)

    return Sorted(
        [moth for moth in now.moths if not is_fixture(moth)],
        [find for find in now.doubtful if not is_fixture(find)],
        [*now.fixtures, *(find.box for find in (*now.moths, *now.doubtful) if is_fixture(find))],
    )
