"""Composed test trays, of specimens and backgrounds that the model never saw."""

from collections.abc import Sequence

import numpy as np

from trapd.vision.photo import read_photo
from trapd.vision.synthetic.sprites import Sprite, lay
from trapnet.data.backgrounds import draw_background
from trapnet.data.compose import Composer
from trapnet.data.cutouts import cut_all
from trapnet.data.scene import Scene
from trapnet.data.sets import Labelled

WIDTH_MM, PX_PER_MM, SIZE = 400, 5, (2000, 1500)


class Trays:
    def __init__(self, val: list[Labelled], bycatch: Sequence[Sprite] = ()) -> None:
        self.rng = np.random.default_rng(2027)
        cut = cut_all(val)
        self.moths = [sprite for sprite, _ in cut.moths]
        others = [*cut.bycatch, *bycatch]
        self.composer = Composer([(sprite, 0) for sprite in self.moths], others, cut.specks)
        self.bare = [p.path for p in val if not (p.moths.any() or p.difficult.any())]

    def background(self, real: bool) -> np.ndarray:
        if not real:
            return draw_background(self.rng, *SIZE, PX_PER_MM)
        pixels = read_photo(self.bare[self.rng.integers(len(self.bare))]).pixels
        return np.pad(pixels, [(0, SIZE[1] - 640), (0, SIZE[0] - 960), (0, 0)], "symmetric")

    def with_moths(self, moths: Sequence[tuple[Sprite, int]], real: bool) -> Scene:
        """Each moth once. One in six is laid against another, so that a third touch."""
        scene = Scene(self.background(real))
        for moth in moths:
            while True:
                trial = Scene(scene.pixels.copy(), scene.boxes, scene.classes)
                Composer([moth], [], []).add_moths(trial, 1, PX_PER_MM, self.rng, 1 / 6, False)
                added = trial.boxes[len(scene.boxes) :]
                if len(added) and added.min() > 0 and (added[:, 2:] < SIZE).all():
                    scene = trial
                    break
        return scene

    def with_bycatch(self, real: bool) -> np.ndarray:
        scene = Scene(self.background(real))
        self.composer.add_specks(scene, 200, PX_PER_MM, self.rng)
        self.composer.add_bycatch(scene, 40, PX_PER_MM, self.rng)
        return scene.pixels

    def with_heap(self, count: int, across_mm: float) -> np.ndarray:
        pixels = self.background(real=True)
        for n in self.rng.integers(len(self.moths), size=count):
            angle, reach = (
                self.rng.uniform(0, 2 * np.pi),
                np.sqrt(self.rng.random()) * across_mm / 2,
            )
            place = np.array(SIZE) / 2 + reach * PX_PER_MM * np.array(
                [np.cos(angle), np.sin(angle)]
            )
            lay(
                pixels, self.moths[n].posed(PX_PER_MM, self.rng.uniform(0, 360)), *place, shadow=0.3
            )
        return pixels
