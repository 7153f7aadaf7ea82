"""From a photo to named moths, with one bundle."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from trapd.species import ENOUGH_EXAMPLES, UNIDENTIFIED
from trapd.vision.boxes import centres, sizes
from trapd.vision.bundle import DETECTOR, EXAMPLES, IDENTIFIER, Bundle
from trapd.vision.classifier import Layer, fit
from trapd.vision.detector import find
from trapd.vision.embedder import Embedder
from trapd.vision.examples import Examples
from trapd.vision.heaps import buried_moths, covered_moths
from trapd.vision.photo import DETAIL_PX_PER_MM, Outline, Photo
from trapd.vision.runtimes import Runtime
from trapd.vision.scores import (
    MothLayer,
    are_sure,
    combined,
    fit_moth_layer,
    with_look_alikes,
    with_odds,
)
from trapd.vision.sightings import Candidates, Findings, Sightings


class Counter:
    """Where a site has `listed` its species, a moth of any other is unidentified."""

    def __init__(self, bundle: Bundle, runtime: Runtime | None = None) -> None:
        if runtime is None:  # on some boards the import itself aborts, so TensorRT goes without
            from trapd.vision.runtimes.onnx import OnnxRuntime

            runtime = OnnxRuntime()
        self.bundle, self.runtime = bundle, runtime.name
        self.calibration = bundle.manifest.calibration
        self.threshold = bundle.manifest.threshold
        self.detector = runtime.load(bundle, DETECTOR)
        spec = bundle.manifest.identifier
        self.embedder = Embedder(spec, runtime.load(bundle, IDENTIFIER)) if spec else None
        self.site: Examples | None = None
        self.moth_layer: MothLayer | None = None
        self.model = bundle.id
        self.listed: tuple[str, ...] = ()

    @cached_property
    def shipped(self) -> Examples:
        return Examples.from_bytes(self.bundle.read(EXAMPLES))

    @cached_property
    def layer(self) -> Layer:
        return fit(self.shipped, self.site)

    def learn(self, site: Examples | None, digest: str) -> None:
        """Find and name moths by what the site has taught, too."""
        self.site, self.model = site, f"{self.bundle.id}+{digest}" if site else self.bundle.id
        self.moth_layer = fit_moth_layer(site) if site else None
        vars(self).pop("layer", None)

    @property
    def species(self) -> tuple[str, ...]:
        classes = self.layer.classes if self.embedder else self.bundle.manifest.detector.classes
        return tuple(k for k in classes if k != UNIDENTIFIED and k in (self.listed or classes))

    @property
    def provisional(self) -> tuple[str, ...]:
        """A detector that names species itself was trained on its user's own photos."""
        taught = list(self.site.labels) if self.site else []
        lacking = (key for key in self.species if taught.count(key) < ENOUGH_EXAMPLES)
        return tuple(lacking) if self.embedder else ()

    def enough_width(self, width_mm: float) -> float:
        """How many pixels across a photo needs, so that it can be decoded smaller."""
        spec = self.bundle.manifest.detector
        return max(
            DETAIL_PX_PER_MM * width_mm, (spec.px_per_mm or 0) * width_mm, spec.input_size[0]
        )

    def examine(
        self, photo: Photo, width_mm: float, outline: Outline = None, lures: Collection[str] = ()
    ) -> Findings:
        """The moths, and how far their count may be off. `lures` are species' keys."""
        leniency = 1 / self.calibration.doubtful
        return self.judge(self.candidates(photo, width_mm, outline, leniency), lures)

    def count(
        self, photo: Photo, width_mm: float, outline: Outline = None, leniency: float = 1
    ) -> Sightings:
        """A `leniency` over 1 divides the threshold, to take in what is barely a moth."""
        found = self.scored(self.candidates(photo, width_mm, outline, leniency))
        return found[found.scores >= self.threshold / leniency]

    def candidates(
        self, photo: Photo, width_mm: float, outline: Outline = None, leniency: float = 1
    ) -> Candidates:
        spec = self.bundle.manifest.detector
        if not self.embedder:  # with one, the detector's own threshold is lenient already
            spec = spec.model_copy(update={"threshold": self.threshold / leniency})
        found = find(photo, width_mm, spec, self.detector)
        found = found[_on_the_tray(centres(found.boxes) / (photo.width, photo.height), outline)]
        seen = None
        if self.embedder and len(found):
            seen = self.embedder.see(photo.pixels, found.boxes * photo.scale)
        return Candidates(found, sizes(found.boxes).max(1) * width_mm / photo.width, seen)

    def scores(self, candidates: Candidates) -> np.ndarray:
        found, seen, layer = candidates.found, candidates.seen, self.moth_layer
        if not self.embedder or not seen:
            return found.scores
        share, weights = self.embedder.spec.look_alikes, self.calibration.weights
        seen = seen._replace(
            logits=with_look_alikes(seen.logits, seen.embeddings, found.scores, share)
        )
        taught = layer.logits(seen.embeddings) if layer else 0
        scores = combined(found, seen, candidates.lengths_mm, weights, taught)
        return layer.with_twins(scores, seen.embeddings, self.threshold) if layer else scores

    def scored(self, candidates: Candidates, lures: Collection[str] = ()) -> Sightings:
        found, seen, scores = candidates.found, candidates.seen, self.scores(candidates)
        species = np.array(self.bundle.manifest.detector.classes, object)[found.classes]
        certainty, embeddings = scores, np.zeros((len(found), 0), np.float32)
        if self.embedder and seen:
            embeddings, needed = seen.embeddings, self.embedder.spec.name_threshold
            species, certainty = self.layer.name(embeddings, candidates.lengths_mm, needed, lures)
        if self.listed:
            species[~np.isin(species, self.listed)] = UNIDENTIFIED
        sure, buried = np.zeros(len(found), bool), np.zeros(len(found), int)  # until `judge`
        return Sightings(found.boxes, scores, sure, species, certainty, embeddings, buried)

    def judge(self, candidates: Candidates, lures: Collection[str] = ()) -> Findings:
        found, fitted = self.scored(candidates, lures), self.calibration
        counts = found.scores >= self.threshold
        doubtful = ~counts & (found.scores >= with_odds(self.threshold, fitted.doubtful))
        buried = buried_moths(
            found.boxes[counts], candidates.found.neighbours[counts], fitted.heaps, fitted.near
        )
        hidden = int(fitted.missed * counts.sum() + fitted.missed_in_heaps * buried.sum())
        if counts.any() and not self.bundle.manifest.detector.sees_heaps:
            hidden += covered_moths(found.boxes[counts | doubtful])
        sure = are_sure(found.scores[counts], fitted.false, buried.sum())
        return Findings(replace(found[counts], sure=sure, buried=buried), found[doubtful], hidden)


def _on_the_tray(shares: np.ndarray, outline: Outline) -> np.ndarray:
    if not outline:
        return np.ones(len(shares), bool)
    polygon = np.array(outline, np.float32)
    return np.array([cv2.pointPolygonTest(polygon, p, False) >= 0 for p in shares.tolist()], bool)
