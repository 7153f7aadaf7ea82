"""Labelled sets from several kinds of trap, and bundles that have learned from some of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trapd.files import photos_in, write_whole
from trapd.species import NOT_A_MOTH, TARGETS
from trapd.vision.boxes import ROUGHLY, areas, intersections, match
from trapd.vision.bundle import Bundle, Calibration, IdentifierSpec, open_bundle
from trapd.vision.counter import Counter
from trapd.vision.examples import Examples
from trapd.vision.photo import read_photo
from trapd.vision.runtimes import Network
from trapnet import bundling, identifier
from trapnet.data.crops import Crops
from trapnet.data.samples import Samples
from trapnet.data.sets import CLOSE_UPS, PEST_CLOSE_UPS, Labelled, LabelledSet
from trapnet.export import fast_network, to_onnx
from trapnet.networks.backbones import Weights
from trapnet.networks.identifier import BATCH, CROP_PX, CropFeatures, Identifier
from trapnet.recipe import Recipe, Stage
from trapnet.runs import CHECKPOINT, digest_of
from trapnet.specimens import specimens
from trapnet.training import SAVE_SECONDS, Training

_CROPS_A_PICTURE, _MOST_CROPS = 4, 14_000
_LEAST_SCORE = 0.3
_EVERY_NTH_TRAY = 6
_SPEC = IdentifierSpec(crop_px=CROP_PX, batch=BATCH, moth_threshold=0.3, name_threshold=0.9)


class Start(NamedTuple):
    """A detector to go on from, and the stage that takes the place of the recipe's."""

    bundle: Bundle
    stage: Stage


class Traps:
    """Each of the `folds` is a group of traps that are left out together.

    What is worked out is kept in `run`, under a digest of the recipe and the labelled photos that
    it came from. So a run that was cut short goes on, and one that has changed starts afresh.
    """

    def __init__(
        self,
        sets: dict[str, LabelledSet],
        folds: Sequence[Sequence[str]],
        root: Path,
        recipe: Recipe,
        run: Path,
        pretrained: bool = True,
    ) -> None:
        self.sets, self.folds, self.root, self.recipe = sets, folds, root, recipe
        self.run, self.pretrained = run, pretrained

    def without(self, fold: Sequence[str]) -> list[str]:
        return [name for name in self.sets if name not in fold]

    def folder_of(self, names: Sequence[str]) -> Path:
        recipe = self.recipe.for_training().model_dump()
        return self.run / f"detector-{digest_of(recipe, self.pretrained, self._labels(names))}"

    def trained(self, names: Sequence[str], start: Start | None = None) -> Path:
        """The folder of a detector that has learned from the traps that are named."""
        folder, recipe = self.folder_of(names), self.recipe.for_training()
        if start:
            name = digest_of(start.bundle.id, start.stage.model_dump())
            folder, recipe = (
                folder.with_name(f"{folder.name}-{name}"),
                recipe.but(stages=[start.stage]),
            )
        samples = Samples(self._photos(names), recipe, self.root)
        begun = (folder / CHECKPOINT).exists()
        first: Bundle | Weights = start.bundle if start else self.pretrained
        list(Training(samples, folder, first, resume=begun).epochs(SAVE_SECONDS))
        return folder

    def detector(self, names: Sequence[str]) -> Bundle:
        """A bundle with no identifier."""
        folder = self.folder_of(names) / f"alone-{digest_of(self.recipe.model_dump())}"
        if (folder / "model.json").exists():
            return open_bundle(folder)
        photos = self._photos(names)
        return bundling.export_bundle(self.trained(names), folder, photos, recipe=self.recipe)

    def bundle(self, names: Sequence[str], start: Start | None = None) -> Bundle:
        run, photos = self.trained(names, start), self._photos(names)
        naming = self._naming(names) if self.recipe.finds == "moths" else None
        return bundling.export_bundle(run, run / "bundle", photos, naming, recipe=self.recipe)

    def _photos(self, names: Sequence[str]) -> list[Labelled]:
        return [photo for name in names for photo in self.sets[name].train + self.sets[name].tune]

    def _labels(self, names: Sequence[str]) -> list[object]:
        return [
            (p.path.name, p.width_mm, p.boxes.tolist(), p.labels, p.difficult.tolist())
            for p in self._photos(names)
        ]

    @cached_property
    def _network(self) -> Network:
        return fast_network(CropFeatures(self.pretrained), BATCH, (CROP_PX, CROP_PX))

    def _kept(self, name: str, source: object, make: Callable[[], Examples]) -> Examples:
        path = self.run / "features" / f"{name}-{digest_of(source, self.pretrained)}.npz"
        if not path.exists():
            write_whole(path, make().to_bytes())
        return Examples.from_bytes(path.read_bytes())

    def _crop_count(self, name: str) -> int:
        """A large set gets more crops, but not in proportion."""
        shares = {
            trap: math.sqrt(sum(1 + len(photo.boxes) for photo in self._photos([trap])))
            for trap in self.sets
        }
        total = min(_CROPS_A_PICTURE * (self.recipe.pictures.per_epoch or 1000), _MOST_CROPS)
        return math.ceil(total * shares[name] / sum(shares.values()))

    def _crops(self, name: str) -> Examples:
        """From one trap alone, with the finds and mistakes of a detector that has not seen it."""
        detector = self.detector(self.without(next(fold for fold in self.folds if name in fold)))
        count = self._crop_count(name)

        def make() -> Examples:
            counter = Counter(detector)
            photos = [as_found(counter, photo) for photo in self._photos([name])]
            return identifier.moths_and_others(
                Crops(photos, self.root, CROP_PX), self._network, count
            )

        return self._kept(f"{name}-crops", (detector.id, count, self._labels([name])), make)

    def _specimens(self, name: str) -> Examples:
        """Targets are so few that those of held-out photos serve too. They change no find."""

        def make() -> Examples:
            photos, views = self._photos([name]), partial(identifier.feature_views, self._network)
            own = specimens(photos, views, {label for photo in photos for label in photo.labels})
            held_out = specimens(self.sets[name].val, views, TARGETS, others=False)
            return Examples.joined([identifier.NO_EXAMPLES, *own, *held_out])

        return self._kept(f"{name}-specimens", self._labels([name]), make)

    def _close_ups(self) -> Examples:
        def make() -> Examples:
            return identifier.close_ups_twice(Crops([], self.root, CROP_PX), self._network)

        files = sorted(path.name for path in (self.root / CLOSE_UPS).rglob("*"))
        return self._kept("close-ups", files, make)

    def _close_ups_on_trays(self, names: Sequence[str]) -> Examples:
        def make() -> Examples:
            crops = Crops(self._photos(names)[::_EVERY_NTH_TRAY], self.root, CROP_PX)
            return identifier.close_ups_on_trays(crops, self._network)

        return self._kept("poses", self._labels(names), make)

    def _pests(self) -> Examples:
        paths = photos_in(self.root / PEST_CLOSE_UPS)
        make = partial(identifier.moths_on_white, paths, self._network)
        return self._kept("pests", [path.name for path in paths], make)

    def _naming(self, names: Sequence[str]) -> bundling.Naming:
        crops = Examples.joined([self._crops(name) for name in names])
        named = examples = [self._specimens(name) for name in names]
        if (self.root / CLOSE_UPS).is_dir():
            close_ups = self._close_ups()
            one_each = np.unique(close_ups.labels, return_index=True)[1]
            named = [*named, close_ups, self._close_ups_on_trays(names)]
            examples = [*examples, close_ups[one_each]]
        if (self.root / PEST_CLOSE_UPS).is_dir():
            examples = [*examples, self._pests()]
        network = Identifier(self.pretrained)
        identifier.fit_is_moth(network, crops)
        identifier.fit_embedding(network, crops, named)
        model = to_onnx(network, BATCH, (CROP_PX, CROP_PX))
        shipped = identifier.shipped_examples(network, examples)
        return bundling.Naming(_SPEC, model, shipped, Calibration())


def as_found(counter: Counter, truth: Labelled) -> Labelled:
    """Each moth that is found gets the detector's box, and its false finds are boxed as no moth."""
    photo = read_photo(truth.path, counter.enough_width(truth.width_mm))
    found = counter.count(photo, truth.width_mm, leniency=counter.threshold / _LEAST_SCORE)
    boxes, moths = truth.boxes.copy(), np.flatnonzero(truth.moths)
    matches = match(found.boxes, found.scores, boxes[moths], boxes[:0], ROUGHLY)
    boxes[moths[matches[matches >= 0]]] = found.boxes[matches >= 0]
    may_be_moths = truth.boxes[truth.moths | truth.difficult]
    false = found.boxes[intersections(found.boxes, may_be_moths).sum(1) < 0.2 * areas(found.boxes)]
    return replace(truth, boxes=boxes).plus(false, [NOT_A_MOTH] * len(false))
