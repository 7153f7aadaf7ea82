"""The seeded stream of single-insect crops that the identifier's network learns from."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from trapd.files import photos_in
from trapd.species import TARGETS, is_moth
from trapd.vision.boxes import intersections, sizes
from trapd.vision.crops import MARGIN, crop
from trapd.vision.photo import read_photo
from trapd.vision.synthetic.moths import PATTERNS, draw_moth
from trapd.vision.synthetic.sprites import Sprite, body_box, lay
from trapnet.data.backgrounds import draw_background
from trapnet.data.colour import coarser, recoloured, relit, rephotographed, toned
from trapnet.data.compose import Composer, drawn_bycatch, varied_moth
from trapnet.data.cutouts import cut_from_sheet, cut_out, ink
from trapnet.data.debris import drawn_debris
from trapnet.data.samples import cut_close_ups
from trapnet.data.scene import Scene
from trapnet.data.sets import CLOSE_UPS, UNSURE_LABEL, Labelled

_SURROUNDINGS = 2.0
_PX_PER_MM = 5


@dataclass(frozen=True)
class Specimen:
    """An insect in its surroundings, and cut out of them where that was possible."""

    pixels: np.ndarray
    box: np.ndarray
    sprite: Sprite | None
    label: str


def boxed_specimens(photos: Sequence[Labelled]) -> list[Specimen]:
    specimens = []
    for labelled in photos:
        photo = read_photo(labelled.path, _PX_PER_MM * labelled.width_mm)
        px_per_mm = photo.pixels.shape[1] / labelled.width_mm
        darkness = ink(photo.pixels, px_per_mm)
        for n, box in enumerate(labelled.boxes * photo.scale):
            label = UNSURE_LABEL if labelled.difficult[n] else labelled.labels[n]
            if sizes(box).max() < 5 * px_per_mm:
                continue
            sprite = cut_out(photo.pixels, darkness, box, px_per_mm, 0.6 if is_moth(label) else 4)
            side = round(sizes(box).max() * _SURROUNDINGS)
            centred = np.concatenate([side - sizes(box), side + sizes(box)]) / 2
            pixels = crop(photo.pixels, box, side, _SURROUNDINGS)
            specimens.append(Specimen(pixels, centred, sprite, label))
    return specimens


def bare_patches(photos: Sequence[Labelled], rng: np.random.Generator) -> list[np.ndarray]:
    """Squares of tray that hold no moth. The more varied a square, the likelier it is kept."""
    patches = []
    for labelled in photos:
        photo = read_photo(labelled.path, _PX_PER_MM * labelled.width_mm)
        height, width = photo.pixels.shape[:2]
        moths = labelled.boxes[labelled.moths | labelled.difficult] * photo.scale
        sides = rng.uniform(12, 32, (60, 1)) * width / labelled.width_mm
        corners = rng.random((60, 2)) * ((width, height) - sides).clip(0)
        boxes = np.hstack([corners, corners + sides])
        free = intersections(boxes, moths).sum(1) < 0.08 * sides[:, 0] ** 2
        squares = [photo.pixels[y1:y2, x1:x2] for x1, y1, x2, y2 in boxes[free].astype(int)]
        spread = np.array([square.std() / (square.mean() + 1) for square in squares])
        patches += [squares[n].copy() for n in np.flatnonzero(rng.random(len(spread)) < spread)]
    return patches


@functools.cache
def close_ups(folder: Path) -> list[Specimen]:
    specimens = []
    for path in photos_in(folder):
        pixels = read_photo(path).pixels
        half = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        box = np.array([0.08, 0.08, 0.92, 0.92]) * (half.shape[1::-1] * 2)
        specimens.append(Specimen(half, box, cut_from_sheet(pixels, 20), path.parent.name))
    return specimens


class Crops:
    """The target species are left out, so that the few specimens of them can test the result."""

    def __init__(self, photos: Sequence[Labelled], root: Path, side: int) -> None:
        rng = np.random.default_rng(0)
        self.side = side
        everything = boxed_specimens(photos)
        boxed = [s for s in everything if s.label not in (*TARGETS, UNSURE_LABEL)]
        self.others = [s for s in boxed if not is_moth(s.label)]
        self.resting = close_ups(root / CLOSE_UPS)
        insects = [s.sprite for s in self.others if s.sprite and s.label != "dirt"]
        insects += cut_close_ups(root)[1]
        drawn = drawn_bycatch(len(insects) // 4 + 10, rng) + drawn_debris(len(insects) // 4, rng)
        self.composer = Composer([], insects + drawn, [])
        self.moths = [s for s in boxed if is_moth(s.label)]
        self.patches = bare_patches(photos, rng)
        self.drawn = [draw_moth(key, rng) for key in list(PATTERNS) * 10]

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, bool]:
        """A crop, and whether it shows a moth."""
        kind = rng.random()
        if kind < 0.36 and self.moths:
            return self.of(self.moths[rng.integers(len(self.moths))], rng), True
        if kind < 0.47 and self.resting:
            return self.of(self.resting[rng.integers(len(self.resting))], rng), True
        if kind < 0.5:  # so that neither being drawn nor being recoloured marks by-catch
            rgba = self.drawn[rng.integers(len(self.drawn))].posed(5, rng.uniform(0, 360))
            if kind < 0.48 and (sprite := self._any_moth(rng)):
                rgba = recoloured(sprite.posed(5, rng.uniform(0, 360)), rng)
            return self._finished(self._pasted(rgba, rng), rng), True
        if kind < 0.8 and self.others:
            return self.of(self.others[rng.integers(len(self.others))], rng), False
        if kind < 0.85:
            return self._finished(self._ground(self.side, 0.8, rng), rng), False
        rgba = self.composer.posed_bycatch(rng.uniform(3, 6), rng)
        return self._finished(self._pasted(rgba, rng, heap=True), rng), False

    def _any_moth(self, rng: np.random.Generator) -> Sprite | None:
        moths = self.moths if rng.random() < 0.5 and self.moths else self.resting or self.moths
        return moths[rng.integers(len(moths))].sprite if moths else None

    def of(self, specimen: Specimen, rng: np.random.Generator) -> np.ndarray:
        if specimen.sprite and rng.random() < 0.35:
            rgba = specimen.sprite.posed(5, rng.uniform(0, 360), rng.uniform(0.88, 1.12))
            rgba = (relit if rng.random() < 0.6 else toned)(rgba, rng)
            picture = self._pasted(varied_moth(rgba, rng) if is_moth(specimen.label) else rgba, rng)
        else:
            picture = self._framed(specimen.pixels, specimen.box, rng.uniform(0, 360), rng)
        return self._finished(picture, rng)

    def as_taken(self, specimen: Specimen, rng: np.random.Generator) -> np.ndarray:
        return crop(specimen.pixels, specimen.box, self.side, MARGIN, 90 * int(rng.integers(4)))

    def on_a_tray(self, sprite: Sprite, rng: np.random.Generator) -> np.ndarray:
        return self._pasted(sprite.posed(5, rng.uniform(0, 360), rng.choice([-1, 1])), rng)

    def _ground(self, side: int, real: float, rng: np.random.Generator) -> np.ndarray:
        if not self.patches or rng.random() > real:
            return draw_background(rng, side, side, rng.uniform(3, 8))
        patch = np.rot90(self.patches[rng.integers(len(self.patches))], int(rng.integers(4)))
        return cv2.resize(patch, (side, side))

    def _pasted(self, rgba: np.ndarray, rng: np.random.Generator, heap: bool = False) -> np.ndarray:
        side = round(len(rgba) * 1.3)
        scene = Scene(self._ground(side, 0.4, rng))
        for _ in range(rng.integers(1, 4) if rng.random() < (0.4 if heap else 0.25) else 0):
            angle = rng.uniform(0, 2 * np.pi)
            x, y = side * (0.5 + rng.uniform(0.3, 0.5) * np.array([np.cos(angle), np.sin(angle)]))
            sprite = self._any_moth(rng)
            if sprite and not heap and rng.random() < 0.6:
                lay(scene.pixels, sprite.posed(0.5 * side / sprite.length_mm, x * y), x, y)
            else:
                lay(scene.pixels, self.composer.posed_bycatch(side / 45, rng), x, y)
        lay(scene.pixels, rgba, side / 2, side / 2, max(0.0, rng.uniform(-0.3, 0.6)))
        for _ in range(rng.integers(1, 4) if not heap and rng.random() < 0.25 else 0):
            angle = rng.uniform(0, 2 * np.pi)  # others of its kind lie partly over it
            x, y = side * (0.5 + rng.uniform(0.28, 0.45) * np.array([np.cos(angle), np.sin(angle)]))
            lay(scene.pixels, np.rot90(rgba, int(rng.integers(4))), x, y, 0.3)
        return self._framed(scene.pixels, body_box(rgba, side / 2, side / 2), 0, rng)

    def _framed(
        self, pixels: np.ndarray, box: np.ndarray, degrees: float, rng: np.random.Generator
    ) -> np.ndarray:
        moved = box + np.tile(rng.normal(0, 0.035, 2) * sizes(box).max(), 2)
        return crop(pixels, moved, self.side, MARGIN * rng.uniform(0.9, 1.2), degrees)

    def _finished(self, picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if rng.random() < 0.5:
            picture = coarser(picture, rng, 4.5)
        return rephotographed(cv2.flip(picture, 1) if rng.random() < 0.5 else picture, rng, 0.06)
