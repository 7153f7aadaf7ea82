"""Turns a run into a bundle: exports it, chooses its threshold, and scores it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trapd.species import TARGETS, UNIDENTIFIED
from trapd.vision.boxes import sizes
from trapd.vision.bundle import (
    DETECTOR,
    EXAMPLES,
    IDENTIFIER,
    Bundle,
    DetectorSpec,
    Manifest,
    open_bundle,
    seal,
)
from trapd.vision.counter import Counter
from trapd.vision.embedder import Embedder
from trapd.vision.examples import Examples
from trapd.vision.photo import read_photo
from trapnet import reports
from trapnet.data.sets import Labelled, LabelledSet
from trapnet.evaluation import curve_of, report_of, trial
from trapnet.export import to_onnx
from trapnet.runs import CHECKPOINT, load_checkpoint, load_detector

_MOST_EXAMPLES = 60


def export_detector(run: Path, folder: Path, learned_from: Sequence[str] = ()) -> Bundle:
    detector, recipe, classes = load_detector(run)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / DETECTOR).write_bytes(to_onnx(detector, 1, recipe.input_size))
    geometry = recipe.model_dump(include={"input_size", "px_per_mm", "suppression"})
    manifest = Manifest(
        name=recipe.name,
        detector=DetectorSpec(**geometry, classes=tuple(classes), threshold=0.4),
        network=recipe.network.model_dump(exclude_defaults=True),
        learned_from=tuple(learned_from),
    )
    return seal(folder, manifest)


def with_threshold(bundle: Bundle, threshold: float) -> Bundle:
    manifest, threshold = bundle.manifest, round(threshold, 3)
    changes: dict[str, Any] = {}
    if manifest.identifier:
        changes["identifier"] = manifest.identifier.model_copy(update={"moth_threshold": threshold})
    changes["detector"] = manifest.detector.model_copy(update={"threshold": threshold})
    return seal(bundle.folder, manifest.model_copy(update=changes))


def tuned(bundle: Bundle, photos: Sequence[Labelled], least: float = 0) -> Bundle:
    counter = Counter(bundle)
    points = curve_of([trial(counter, photo) for photo in photos]) if photos else None
    if points is None or not points.recall.any():
        return bundle
    return with_threshold(bundle, max(least, points.best_threshold()))


def examples_of(
    embedder: Embedder, photos: Sequence[Labelled], keep: Sequence[str]
) -> Examples | None:
    """The photos' moths as examples. Those not of the species to `keep` are `unidentified`."""
    parts = []
    for labelled in photos:
        if labelled.moths.any():
            photo, boxes = (
                read_photo(labelled.path, 9 * labelled.width_mm),
                labelled.boxes[labelled.moths],
            )
            labels = [
                k if k in keep else UNIDENTIFIED for k in np.array(labelled.labels)[labelled.moths]
            ]
            views = embedder.views([(photo.pixels, box * photo.scale) for box in boxes])
            lengths = sizes(boxes).max(1) * labelled.width_mm / photo.width
            parts.append(Examples(views, lengths, np.array(labels)))
    return Examples.joined(parts) if parts else None


def with_shipped_identifier(bundle: Bundle, photos: Sequence[Labelled]) -> Bundle:
    """The shipped network, with the user's own named moths added to its examples."""
    shipped = Counter(open_bundle())
    assert shipped.embedder
    own = examples_of(shipped.embedder, photos[:: len(photos) // 600 + 1], TARGETS)
    parts = [shipped.shipped]
    for key in (*TARGETS, UNIDENTIFIED) if own else ():
        parts += [own[own.labels == key][:_MOST_EXAMPLES]] if own else []
    (bundle.folder / IDENTIFIER).write_bytes(shipped.bundle.read(IDENTIFIER))
    (bundle.folder / EXAMPLES).write_bytes(Examples.joined(parts).to_bytes())
    sources = tuple(
        dict.fromkeys(bundle.manifest.learned_from + shipped.bundle.manifest.learned_from)
    )
    changes = {"identifier": shipped.embedder.spec, "learned_from": sources}
    return seal(bundle.folder, bundle.manifest.model_copy(update=changes))


def scored(bundle: Bundle, photos: Sequence[Labelled], folder: Path | None) -> dict[str, Any]:
    counter = Counter(bundle)
    trials = [trial(counter, photo) for photo in photos]
    report = report_of(trials, counter.species)
    if folder:
        reports.save_report(report, trials, folder)
    return report


def ship(
    run: Path, data: LabelledSet, folder: Path, incomplete: bool
) -> tuple[Bundle, dict[str, Any] | None]:
    """The bundle goes in `folder` with its card, and the curves beside the checkpoint."""
    moths = sum(int(photo.moths.sum()) for photo in data.train)
    source = f"{data.root.resolve().name}: {len(data.train)} photos with {moths} boxed moths"
    bundle = export_detector(run, folder, [source])
    if bundle.manifest.detector.classes == (UNIDENTIFIED,):
        bundle = with_shipped_identifier(bundle, data.train)
    # Where unboxed things are ignored, false moths go unseen and the threshold would sink.
    blind = incomplete and bundle.manifest.identifier
    bundle = tuned(bundle, data.tune, open_bundle().manifest.detector.threshold if blind else 0)
    report = scored(bundle, data.val, run) if data.val else None
    bundle = seal(folder, bundle.manifest.model_copy(update={"accuracy": report or {}}))
    (folder / "README.md").write_text(reports.card(bundle, report), "utf-8")
    reports.save_losses(load_checkpoint(run / CHECKPOINT)["losses"], run / "loss.png")
    return bundle, report
