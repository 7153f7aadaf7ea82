"""Turns a run into a bundle: exports it, chooses its threshold, and scores it."""

from collections import Counter as Tally
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx

from trapd.files import write_whole
from trapd.species import ENOUGH_EXAMPLES, MOST_SPECIES, TARGETS
from trapd.vision.bundle import (
    DETECTOR,
    EXAMPLES,
    IDENTIFIER,
    TRIAL,
    Bundle,
    Calibration,
    DetectorSpec,
    Geometry,
    IdentifierSpec,
    Manifest,
    open_bundle,
    seal,
)
from trapd.vision.counter import Counter
from trapd.vision.examples import Examples
from trapd.vision.runtimes.trial import make_trial
from trapnet import plots, reports
from trapnet.data.samples import Samples
from trapnet.data.sets import Labelled, LabelledSet
from trapnet.evaluation import curve_of, scored, trials_of
from trapnet.export import read_network, to_onnx, write_networks
from trapnet.recipe import Recipe
from trapnet.runs import CHECKPOINT, load_checkpoint, load_detector
from trapnet.specimens import specimens

_WORTH_A_LOOK = 0.2  # the detector's score from which the identifier sees a find
_LEAST_CONTRAST = 0.085  # fainter than all but one of 2,107 moths of nine traps
_OWN_CAMERA_SURE = 0.6  # a name needs less certainty where the examples are from the same camera
_TILES, _PICTURE_PX = 3, 224


class Naming(NamedTuple):
    """An identifier, what its names are fitted to, and how its judgement is weighed."""

    spec: IdentifierSpec
    network: onnx.ModelProto
    examples: Examples
    calibration: Calibration


def export_bundle(
    run: Path,
    folder: Path,
    photos: Sequence[Labelled] = (),
    naming: Naming | None = None,
    learned_from: Sequence[str] = (),
    recipe: Recipe | None = None,
) -> Bundle:
    """With `photos` to measure its ranges on, a centres detector gets a twin in 8 bits.

    `recipe` takes the place of the run's, and may differ in its name, tiles and suppression.
    """
    detector, own, classes = load_detector(run)
    recipe = recipe or own
    is_centres = recipe.network.head == "centres"
    networks = {DETECTOR: to_onnx(detector, 1, recipe.input_size)}
    networks |= {IDENTIFIER: naming.network} if naming else {}
    write_networks(folder, networks, _tiles(photos, recipe) if photos and is_centres else [])
    if naming:
        write_whole(folder / EXAMPLES, naming.examples.to_bytes())
    shared = recipe.model_dump(include={*Geometry.model_fields, "suppression"})
    threshold = _WORTH_A_LOOK if naming else 0.4
    manifest = Manifest(
        name=recipe.name,
        detector=DetectorSpec(
            **shared,
            classes=tuple(classes),
            threshold=threshold,
            sees_heaps=is_centres,
            least_contrast=_LEAST_CONTRAST * is_centres,
        ),
        identifier=naming.spec if naming else None,
        calibration=naming.calibration if naming else Calibration(),
        network=recipe.network.model_dump(exclude_defaults=True),
        learned_from=tuple(learned_from),
    )
    write_whole(folder / TRIAL, make_trial(seal(folder, manifest)))
    return seal(folder, manifest)


def _tiles(photos: Sequence[Labelled], recipe: Recipe) -> list[np.ndarray]:
    """Inputs for the detector, each filled with parts of the photos under other lamps."""
    samples, rng = (
        Samples(photos, recipe.but(pictures={"composed": 0}), Path()),
        np.random.default_rng(0),
    )
    width, height = recipe.input_size

    def row() -> np.ndarray:
        return np.hstack(
            [samples.draw(_PICTURE_PX, rng).pixels for _ in range(0, width, _PICTURE_PX)]
        )

    return [
        np.vstack([row() for _ in range(0, height, _PICTURE_PX)])[:height, :width]
        for _ in range(_TILES)
    ]


def with_calibration(bundle: Bundle, calibration: Calibration, threshold: float) -> Bundle:
    manifest = bundle.manifest.model_copy(update={"calibration": calibration})
    return with_threshold(Bundle(bundle.folder, manifest), threshold)


def with_threshold(bundle: Bundle, threshold: float) -> Bundle:
    manifest, threshold = bundle.manifest, round(threshold, 3)
    changes: dict[str, Any] = {}
    if manifest.identifier:
        changes["identifier"] = manifest.identifier.model_copy(update={"moth_threshold": threshold})
    else:
        changes["detector"] = manifest.detector.model_copy(update={"threshold": threshold})
    return seal(bundle.folder, manifest.model_copy(update=changes))


def tuned(bundle: Bundle, photos: Sequence[Labelled], least: float = 0) -> Bundle:
    points = curve_of(trials_of(Counter(bundle), photos)) if photos else None
    if points is None or not points.recall.any():
        return bundle
    return with_threshold(bundle, max(least, points.best_threshold()))


def naming_of(bundle: Bundle) -> Naming:
    spec, examples = bundle.manifest.identifier, Examples.from_bytes(bundle.read(EXAMPLES))
    assert spec
    network = read_network(bundle.network(IDENTIFIER))
    return Naming(spec, network, examples, bundle.manifest.calibration)


def shipped_naming(photos: Sequence[Labelled]) -> Naming:
    """The shipped identifier, with the user's own moths added to its examples.

    A species of the user's own gets its name if it has enough moths.
    """
    shipped = Counter(open_bundle())
    assert shipped.embedder
    moths = Tally(photo.labels[n] for photo in photos for n in np.flatnonzero(photo.moths))
    common = moths.most_common(MOST_SPECIES - len(TARGETS))
    species = {*TARGETS, *(key for key, count in common if count >= ENOUGH_EXAMPLES)}
    examples = [shipped.shipped, *specimens(photos, shipped.embedder.views, species)]
    naming = naming_of(shipped.bundle)._replace(examples=Examples.joined(examples))
    if any(moths[key] >= ENOUGH_EXAMPLES for key in species):
        return naming._replace(
            spec=naming.spec.model_copy(update={"name_threshold": _OWN_CAMERA_SURE})
        )
    return naming


def make_bundle(
    run: Path, data: LabelledSet, folder: Path, incomplete: bool, start: Bundle | None = None
) -> tuple[Bundle, dict[str, Any] | None]:
    """The bundle goes in `folder` with its card, and the curves beside the checkpoint.

    The report's `before` is that of the bundle from which training began.
    """
    moths = sum(int(photo.moths.sum()) for photo in data.train)
    source = f"{data.root.resolve().name}: {len(data.train)} photos with {moths} boxed moths"
    shipped, state = open_bundle().manifest, load_checkpoint(run / CHECKPOINT)
    if state["recipe"]["finds"] == "moths":
        naming = shipped_naming(data.train)
        bundle = export_bundle(run, folder, data.train, naming, [source, *shipped.learned_from])
        # Where unboxed things are ignored, false moths go unseen and the threshold would sink.
        least = naming.spec.moth_threshold if incomplete else 0
    else:
        bundle, least = export_bundle(run, folder, data.train, None, [source]), 0
    bundle = tuned(bundle, data.tune, least)
    report = scored(bundle, data.val, run, start) if data.val else None
    bundle = seal(folder, bundle.manifest.model_copy(update={"accuracy": report or {}}))
    write_whole(folder / "README.md", reports.card(bundle, report).encode())
    plots.save_losses(state["losses"], run / "loss.png")
    return bundle, report
