"""What a model makes of the photos of a trap that it has never seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from trapd.vision.boxes import ROUGHLY, Detections, match
from trapd.vision.counter import Counter
from trapd.vision.outline import propose_outline
from trapd.vision.photo import Photo, read_photo
from trapd.vision.sightings import Candidates, Sightings
from trapnet.data.backgrounds import draw_background
from trapnet.data.cutouts import cut_all
from trapnet.data.heaps import add_heap
from trapnet.data.scene import Scene
from trapnet.data.sets import Labelled

MOTH_TRAP = 50  # a trap with fewer labelled moths is scored, but is in no mean
BUSY = 10  # moths in a photo
_HEAP_MOTHS, _HEAP_DEPTHS = (50, 100), (0.6, 1, 1.4)
_TRAY_MM, _PX_PER_MM = (300, 240), 4.5


class Heap(NamedTuple):
    """A composed heap of the trap's own moths. They could cover its ground `depth` times."""

    moths: int
    depth: float
    candidates: Candidates


@dataclass
class LeftOut:
    counter: Counter
    photos: list[Labelled]
    candidates: list[Candidates]
    heaps: list[Heap]

    @property
    def is_moth_trap(self) -> bool:
        return bool(sum(photo.moths.sum() for photo in self.photos) >= MOTH_TRAP)


def left_out(counter: Counter, photos: Sequence[Labelled]) -> LeftOut:
    trial = LeftOut(counter, list(photos), [], [])
    for labelled in photos:
        photo = read_photo(labelled.path, counter.enough_width(labelled.width_mm))
        trial.candidates.append(
            counter.candidates(photo, labelled.width_mm, propose_outline(photo))
        )
    if trial.is_moth_trap and counter.bundle.manifest.detector.sees_heaps:
        trial.heaps = _heaps(counter, photos)
    return trial


def matches_of(truth: Labelled, found: Sightings | Detections) -> np.ndarray:
    moths, unsure = truth.boxes[truth.moths], truth.boxes[truth.difficult]
    return match(found.boxes, found.scores, moths, unsure, ROUGHLY)


def _heaps(counter: Counter, photos: Sequence[Labelled]) -> list[Heap]:
    rng, heaps = np.random.default_rng(0), []
    sprites = [sprite for sprite, _ in cut_all(photos).moths if 9 < sprite.length_mm < 26]
    width, height = (round(mm * _PX_PER_MM) for mm in _TRAY_MM)
    for count, depth in product(_HEAP_MOTHS, _HEAP_DEPTHS) if sprites else ():
        scene = Scene(draw_background(rng, width, height, _PX_PER_MM))
        chosen = rng.integers(len(sprites), size=count)
        moths = [(sprites[n].posed(_PX_PER_MM, rng.uniform(0, 360)), 0) for n in chosen]
        add_heap(scene, moths, np.array([width, height]) / 2, depth, rng)
        heaps.append(Heap(count, depth, counter.candidates(Photo.of(scene.pixels), _TRAY_MM[0])))
    return heaps
