"""Composed trays: cut-out moths among by-catch and dirt, touching and overlapping."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from trapd.vision.boxes import centres, share_inside, sizes
from trapd.vision.synthetic.bycatch import draw_beetle, draw_fly
from trapd.vision.synthetic.sprites import Sprite, body_box, lay
from trapnet.data.colour import crisper, recoloured, relit, soaked, toned
from trapnet.data.heaps import add_heap
from trapnet.data.scene import Scene

MOST_HIDDEN = 0.45
_CROWDED = 0.3


def drawn_bycatch(count: int, rng: np.random.Generator) -> list[Sprite]:
    return [(draw_fly if n % 4 == 3 else draw_beetle)(rng) for n in range(count)]


def with_legs(rgba: np.ndarray, box: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A moth on its back or side shows its legs, which cutting it out takes off."""
    length, drawn = float(sizes(box).max()), np.zeros(rgba.shape[:2], np.uint8)
    thorax = len(rgba) / 2 + rng.uniform(-0.25, 0.25, 2) * sizes(box)
    for _ in range(rng.integers(2, 9)):
        headings = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.8, 3).cumsum()
        steps = np.column_stack([np.cos(headings), np.sin(headings)]) * rng.uniform(0.1, 0.24)
        joints = thorax + length * np.vstack([rng.normal(0, 0.04, 2), steps]).cumsum(0)
        thick = max(1, round(length / 70))
        cv2.polylines(drawn, [joints.astype(np.int32)], False, (255,), thick, cv2.LINE_AA)
    leg = drawn * np.float32(min(1, length / 70) * rng.uniform(0.5, 1) / 255)
    body = rgba[..., 3] / np.float32(255)
    colour = np.full_like(rgba, (*(rng.uniform(15, 110) * np.array([1, 0.85, 0.6])), 255))
    legged = cv2.blendLinear(colour, rgba, leg, body * (1 - leg) + 1e-4)
    legged[..., 3] = 255 * (leg + body * (1 - leg))
    return np.asarray(legged)


def varied_moth(rgba: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same moth as another lamp and lens might show it."""
    if rng.random() < 0.15:
        return soaked(rgba, rng)
    rgba = crisper(rgba, rng) if rng.random() < 0.25 else rgba
    return with_legs(rgba, body_box(rgba, 0, 0), rng) if rng.random() < 0.3 else rgba


@dataclass(frozen=True)
class Composer:
    moths: Sequence[tuple[Sprite, int]]
    bycatch: Sequence[Sprite]
    specks: Sequence[Sprite]

    def strew(self, scene: Scene, px_per_mm: float, rng: np.random.Generator) -> Scene:
        """Add a random catch to a scene, as dense as its area allows."""
        room = scene.pixels[..., 0].size / (100 * px_per_mm) ** 2
        if self.moths and rng.random() < _CROWDED:
            return self._crowd(scene, px_per_mm, room, rng)
        kind = rng.random()
        specks = rng.uniform(0, 14) if kind < 0.88 else rng.uniform(60, 200)
        others = rng.uniform(1, 8) if kind > 0.15 else rng.uniform(10, 28)
        moths = rng.uniform(1.5, 9) * (rng.random() < 0.9)
        self.add_specks(scene, min(round(specks * room), 220), px_per_mm, rng)
        self.add_bycatch(scene, min(rng.poisson(others * room), 40), px_per_mm, rng)
        self.add_moths(scene, min(rng.poisson(moths * room + 0.4), 22), px_per_mm, rng)
        self.add_specks(scene, int(rng.integers(4)), px_per_mm, rng, on_top=True)
        return scene.cut_to_frame()

    def _crowd(
        self, scene: Scene, px_per_mm: float, room: float, rng: np.random.Generator
    ) -> Scene:
        """A lure's catch: many moths of one size, side by side."""
        length_mm = float(np.exp(rng.uniform(np.log(8), np.log(22))))
        count = rng.uniform(0.15, 0.8) * room * (100 / length_mm) ** 2
        self.add_specks(scene, round(rng.uniform(0, 40) * room), px_per_mm, rng)
        self.add_bycatch(scene, rng.poisson(3 * room), px_per_mm, rng)
        self.add_moths(scene, min(round(count), 90), px_per_mm, rng, 0.5, length_mm=length_mm)
        return scene.cut_to_frame()

    def heap_up(self, scene: Scene, px_per_mm: float, rng: np.random.Generator) -> Scene:
        """One or two heaps of moths, as in a funnel, or of beetles with a few moths among them."""
        self.add_specks(scene, int(rng.integers(15)), px_per_mm, rng)
        of_moths = rng.random() < 0.72
        length_mm = float(np.exp(rng.uniform(np.log(9), np.log(23))))
        moths = self._alike_moths(length_mm * px_per_mm, rng)
        others = [self.posed_bycatch(px_per_mm, rng) for _ in range(rng.choice([2, 6]))]
        share = rng.choice([1, 1, 0.85]) if of_moths else rng.choice([0, 0.15, 0.3])
        room = scene.pixels[..., 0].size / (length_mm * px_per_mm) ** 2
        for _ in range(rng.integers(1, 3)):
            depth = rng.uniform(0.35, 1.1) if rng.random() < 0.6 else rng.uniform(1.1, 2)
            insects: list[tuple[np.ndarray, int | None]] = []
            for _ in range(min(2 + round(room * depth * rng.uniform(0.15, 1.2)), 50)):
                if moths and rng.random() < share:
                    rgba, class_index = moths[rng.integers(len(moths))]
                    insects.append((_turned(rgba, rng), class_index))
                else:
                    insects.append((_turned(others[rng.integers(len(others))], rng), None))
            middle = rng.uniform(0.1, 0.9, 2) * scene.pixels.shape[1::-1]
            add_heap(scene, insects, middle, depth, rng)
        return scene.cut_to_frame()

    def _alike_moths(
        self, length_px: float, rng: np.random.Generator
    ) -> list[tuple[np.ndarray, int]]:
        """Moths of about one size. They are often of one look too, as a lure's are."""
        kinds = rng.integers(len(self.moths), size=rng.choice([1, 3, 10])) if self.moths else []
        change, seed = toned if rng.random() < 0.25 else relit, rng.integers(2**32)
        moths = []
        for n in np.resize(kinds, 10 if self.moths else 0):
            sprite, class_index = self.moths[n]
            scale = length_px / sprite.length_mm * rng.uniform(0.87, 1.13)
            rgba = sprite.posed(scale, 0, rng.uniform(0.65, 1.1) * rng.choice([-1, 1]))
            rgba = change(rgba, np.random.default_rng(seed) if len(kinds) < 10 else rng)
            moths.append((varied_moth(rgba, rng), class_index))
        return moths

    def add_specks(
        self,
        scene: Scene,
        count: int,
        px_per_mm: float,
        rng: np.random.Generator,
        on_top: bool = False,
    ) -> None:
        if not self.specks:
            return
        extent = np.array(scene.pixels.shape[1::-1])
        drift, spread = rng.uniform(0, extent), rng.uniform(0.06, 0.6) * extent
        kinds = [
            relit(self.specks[n].posed(px_per_mm, rng.uniform(0, 360)), rng)
            for n in rng.integers(len(self.specks), size=min(count, 24))
        ]
        for n in range(count):
            x, y = rng.normal(drift, spread) % extent
            if on_top or not _within(scene.boxes, x, y):
                lay(scene.pixels, kinds[n % len(kinds)], x, y)

    def add_bycatch(
        self, scene: Scene, count: int, px_per_mm: float, rng: np.random.Generator
    ) -> None:
        placed: list[np.ndarray] = []
        for _ in range(count if self.bycatch else 0):
            rgba = self.posed_bycatch(px_per_mm, rng)
            x, y = _place(scene, placed, len(rgba) * 0.6, 0.45, rng)
            box = body_box(rgba, x, y)
            if share_inside(scene.boxes, box[None]).max(initial=0) < 0.2:
                lay(scene.pixels, rgba, x, y, _shadow(rng))
                placed.append(box)

    def posed_bycatch(self, px_per_mm: float, rng: np.random.Generator) -> np.ndarray:
        sprite = self.bycatch[int(rng.integers(len(self.bycatch)))]
        size = rng.uniform(0.7, 1.7 if sprite.length_mm < 16 else 1.2)
        stretch = rng.uniform(0.8, 1.25) * rng.choice([-1, 1])
        rgba = sprite.posed(px_per_mm * size, rng.uniform(0, 360), stretch)
        # What is done to moths alone would become the mark of a moth.
        rgba = (recoloured, toned, relit)[rng.choice(3, p=(0.3, 0.2, 0.5))](rgba, rng)
        if rng.random() < 0.2:
            return soaked(rgba, rng)
        return crisper(rgba, rng) if rng.random() < 0.2 else rgba

    def add_moths(
        self,
        scene: Scene,
        count: int,
        px_per_mm: float,
        rng: np.random.Generator,
        touching: float = 0.4,
        altered: bool = True,
        length_mm: float | None = None,
    ) -> None:
        for _ in range(count if self.moths else 0):
            sprite, class_index = self.moths[int(rng.integers(len(self.moths)))]
            size, stretch = (_size(rng), rng.uniform(0.65, 1.2)) if altered else (1, 1)
            if length_mm:
                size = length_mm / sprite.length_mm * rng.uniform(0.85, 1.15)
            rgba = sprite.posed(
                px_per_mm * size, rng.uniform(0, 360), stretch * rng.choice([-1, 1])
            )
            shape = body_box(rgba, 0, 0)
            if altered:  # some moths are recoloured too, or recolouring itself would mean by-catch
                change = (recoloured, toned, relit)[rng.choice(3, p=(0.08, 0.27, 0.65))]
                rgba = varied_moth(change(rgba, rng), rng)
            for _ in range(8):
                x, y = _place(scene, list(scene.boxes), sizes(shape).mean(), touching, rng)
                box = (shape + np.round([x, y, x, y])).astype(np.float32)[None]
                hidden = np.append(share_inside(scene.boxes, box), share_inside(box, scene.boxes))
                if hidden.max(initial=0) < MOST_HIDDEN:
                    lay(scene.pixels, rgba, x, y, _shadow(rng))
                    scene.boxes = np.vstack([scene.boxes, box])
                    scene.classes = np.append(scene.classes, class_index)
                    break


def _turned(rgba: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    turn = cv2.getRotationMatrix2D((len(rgba) / 2,) * 2, rng.uniform(0, 360), 1)
    light = rng.uniform(0.85, 1.1)
    return cv2.multiply(cv2.warpAffine(rgba, turn, rgba.shape[:2]), (light, light, light, 1))


def _size(rng: np.random.Generator) -> float:
    """Now and then as large as a hawk moth, which must count once."""
    return rng.uniform(1.4, 2.6) if rng.random() < 0.04 else rng.uniform(0.65, 1.25)


def _place(
    scene: Scene, others: list[np.ndarray], size: float, touching: float, rng: np.random.Generator
) -> np.ndarray:
    extent = np.array(scene.pixels.shape[1::-1])
    if not others or rng.random() > touching:
        return np.asarray(rng.uniform(0, extent))
    other, angle = others[rng.integers(len(others))], rng.uniform(0, 2 * np.pi)
    reach = (sizes(other).mean() + size) / 2 * rng.uniform(0.5, 0.9)
    return np.asarray(centres(other) + reach * np.array([np.cos(angle), np.sin(angle)]))


def _within(boxes: np.ndarray, x: float, y: float) -> bool:
    return any(x1 < x < x2 and y1 < y < y2 for x1, y1, x2, y2 in boxes.tolist())


def _shadow(rng: np.random.Generator) -> float:
    return max(0.0, rng.uniform(-0.3, 0.6))
