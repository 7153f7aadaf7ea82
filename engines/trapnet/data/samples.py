"""The endless, seeded stream of pictures that a detector learns from."""

import functools
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from trapd.files import photos_in
from trapd.species import TARGETS, UNIDENTIFIED, is_moth
from trapd.vision.photo import read_photo
from trapd.vision.synthetic.moths import PATTERNS, draw_moth
from trapd.vision.synthetic.sprites import Sprite
from trapd.vision.synthetic.tray import draw_tray, random_catch
from trapnet.data.backgrounds import draw_background, surround
from trapnet.data.colour import coarser, rephotographed
from trapnet.data.compose import Composer, drawn_bycatch
from trapnet.data.cutouts import cut_all, cut_from_colour, cut_from_sheet, cut_roughly
from trapnet.data.debris import drawn_debris
from trapnet.data.light import unevenly_lit, with_glare
from trapnet.data.scene import UNSURE, Scene, mixed_up, mosaic, padded, random_crop
from trapnet.data.sets import BYCATCH_CLOSE_UPS, CLOSE_UPS, Labelled
from trapnet.recipe import Recipe

_MOST_CUT_PHOTOS = 1500
_PADDED, _DRAWN, _UNEVEN, _GLARE, _COARSE = 0.06, 0.04, 0.25, 0.12, 0.3
_DRAWN_TRAYS = 40
_KEPT_BYTES = 3_000_000_000


def classes_of(photos: Sequence[Labelled], recipe: Recipe) -> list[str]:
    if recipe.finds == "moths":
        return [UNIDENTIFIED]
    labels = {photo.labels[n] for photo in photos for n in np.flatnonzero(photo.moths)}
    return [key for key in TARGETS if key in labels] + sorted(labels - set(TARGETS))


class Samples:
    def __init__(self, photos: Sequence[Labelled], recipe: Recipe, root: Path) -> None:
        self.recipe = recipe
        self.classes = classes_of(photos, recipe)
        self.photos = photos
        self._chances = _chances(photos)
        self._scenes: dict[int, Scene] = {}
        self._kept_bytes = 0
        self.root = root

    @functools.cached_property
    def composer(self) -> Composer | None:
        return self._composer(self.photos, self.root) if self.recipe.pictures.composed else None

    def draw(self, side: int, rng: np.random.Generator) -> Scene:
        scene = self._single(side, rng)
        if rng.random() < self.recipe.pictures.mixup:
            scene = mixed_up(scene, self._single(side, rng), rng.beta(8, 8))
        if self.composer:
            for change, share in (
                (unevenly_lit, _UNEVEN),
                (with_glare, _GLARE),
                (coarser, _COARSE),
            ):
                if rng.random() < share:
                    scene.pixels = change(scene.pixels, rng)
        scene.pixels = rephotographed(scene.pixels, rng, 0.08)
        return padded(scene, rng) if rng.random() < _PADDED else scene

    def scene(self, n: int) -> Scene:
        """A photo at the network's scale. It stays in memory while there is room."""
        scene = self._scenes.get(n) or self._scene(self.photos[n])
        if n not in self._scenes and self._kept_bytes < _KEPT_BYTES:
            self._scenes[n] = scene
            self._kept_bytes += scene.pixels.nbytes
        return scene

    def add_false_finds(self, finds: Mapping[int, np.ndarray]) -> None:
        """Boxes in each photo's scene. They are shown more often, and pasted on other trays."""
        sprites = []
        for n, boxes in finds.items():
            scene = self.scene(n)
            scene.others = np.vstack([scene.others, boxes])
            sprites += [cut_roughly(scene.pixels, box, self.recipe.px_per_mm or 1) for box in boxes]
        if self.composer:
            bycatch = self.composer.bycatch
            self.composer = replace(
                self.composer, bycatch=[*bycatch, *sprites[:: 3 * len(sprites) // len(bycatch) + 1]]
            )

    def _any_scene(self, rng: np.random.Generator) -> Scene:
        return self.scene(int(rng.choice(len(self.photos), p=self._chances)))

    def _single(self, side: int, rng: np.random.Generator) -> Scene:
        pictures = self.recipe.pictures
        zoom = self._zoom(rng)
        if self.composer and self.recipe.finds == "moths" and rng.random() < _DRAWN:
            tray = _drawn_tray(int(rng.integers(_DRAWN_TRAYS)), self.recipe.px_per_mm)
            return random_crop(tray, side, side, zoom, rng)
        if self.composer and rng.random() < pictures.composed:
            return self._composed(self.composer, side, zoom, rng)
        if rng.random() < pictures.mosaic:
            four = [self._any_scene(rng) for _ in range(4)]
            return mosaic(four, side, [self._zoom(rng) for _ in four], rng)
        return random_crop(self._any_scene(rng), side, side, zoom, rng)

    def _zoom(self, rng: np.random.Generator) -> float:
        """Log-triangular: most often near the nominal scale."""
        return float(self.recipe.pictures.zoom ** (rng.random() - rng.random()))

    def _composed(
        self, composer: Composer, side: int, zoom: float, rng: np.random.Generator
    ) -> Scene:
        px_per_mm = (self.recipe.px_per_mm or 0) * zoom
        add = composer.heap_up if rng.random() < self.recipe.pictures.heaps else composer.strew
        if rng.random() < 0.55:
            return add(random_crop(self._any_scene(rng), side, side, zoom, rng), px_per_mm, rng)
        scene = add(Scene(draw_background(rng, side, side, px_per_mm)), px_per_mm, rng)
        if rng.random() < 0.2:
            tray = surround(scene.pixels, rng, px_per_mm)
            seen = np.array([tray[b[1] : b[3] + 1, b[0] : b[2] + 1].mean()
                             for b in scene.boxes.astype(int)])  # fmt: skip
            classes = np.where(seen < 0.8, UNSURE, scene.classes)
            scene = Scene(scene.pixels, scene.boxes[seen > 0], classes[seen > 0])
        return scene

    def _class(self, label: str) -> int:
        return 0 if self.recipe.finds == "moths" else self.classes.index(label)

    def _scene(self, labelled: Labelled) -> Scene:
        """The photo at the network's scale, with its moths and its unsure boxes."""
        scale = self.recipe.scale_for(*labelled.size, labelled.width_mm)
        photo = read_photo(labelled.path, scale * labelled.size[0])
        zoom = scale / photo.scale
        pixels = cv2.resize(photo.pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        kept = [n for n, label in enumerate(labelled.labels) if is_moth(label)]
        classes = [
            UNSURE if labelled.difficult[n] else self._class(labelled.labels[n]) for n in kept
        ]
        scene = Scene(pixels, labelled.boxes[kept] * scale, np.array(classes, int)).cut_to_frame()
        return replace(scene, others=np.delete(labelled.boxes, kept, 0) * scale)

    def _composer(self, photos: Sequence[Labelled], root: Path) -> Composer:
        rng = np.random.default_rng(0)
        cut = cut_all(photos[:: len(photos) // _MOST_CUT_PHOTOS + 1])
        moths = [(sprite, self._class(label)) for sprite, label in cut.moths]
        resting, specimens = cut_close_ups(root)
        if self.recipe.finds == "moths":
            moths *= max(1, min(8, len(resting) // max(len(moths), 1)))
            moths += [(sprite, 0) for sprite in resting]
            # With drawn by-catch alone, being drawn would be the mark of a non-moth.
            moths += [(draw_moth(key, rng), 0) for key in list(PATTERNS) * (len(moths) // 50)]
        real = cut.bycatch * max(1, min(4, len(specimens) // max(len(cut.bycatch), 1))) + specimens
        drawn = drawn_bycatch(len(real) // 3 + 10, rng) + drawn_debris(len(real) // 3 + 10, rng)
        return Composer(moths, real + drawn, cut.specks)


def _chances(photos: Sequence[Labelled]) -> np.ndarray:
    """A full tray teaches more. A trap with more photos is shown more, but not in proportion."""
    chances = np.sqrt([1 + photo.moths.sum() for photo in photos])
    traps = np.unique([photo.trap for photo in photos], return_inverse=True)[1]
    chances /= np.sqrt(np.bincount(traps, chances))[traps]
    return np.asarray(chances / chances.sum())


@functools.cache
def _drawn_tray(number: int, px_per_mm: float) -> Scene:
    """A tray as the simulated camera draws it, so that a trap on a desk counts right."""
    rng, width_mm = np.random.default_rng(number), 130
    insects = random_catch(rng, int(rng.integers(4, 20)), width_mm, width_mm)
    pixels, boxes = draw_tray(insects, width_mm, (round(width_mm * px_per_mm),) * 2, rng)
    moths = boxes[[insect.kind in TARGETS for insect in insects]]
    return Scene(pixels, moths, np.zeros(len(moths), int))


@functools.cache
def cut_close_ups(root: Path) -> tuple[list[Sprite], list[Sprite]]:
    """Cut-out moths and by-catch. Close-ups have no scale, so a length is made up for each."""
    moths = [
        cut_from_sheet(read_photo(path).pixels, 10 + zlib.crc32(path.parent.name.encode()) % 18)
        for path in photos_in(root / CLOSE_UPS)
    ]
    others = [
        cut_from_colour(read_photo(path, 200).pixels, 9 + n % 17)
        for n, path in enumerate(photos_in(root / BYCATCH_CLOSE_UPS))
    ]
    return list(filter(None, moths)), list(filter(None, others))
