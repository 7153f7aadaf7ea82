"""From a photo to named moths, with one bundle."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from trapd.species import ENOUGH_EXAMPLES, UNIDENTIFIED, with_targets
from trapd.vision.boxes import centres, sizes
from trapd.vision.bundle import DETECTOR, EXAMPLES, IDENTIFIER, Bundle
from trapd.vision.classifier import Layer, fit
from trapd.vision.detector import find
from trapd.vision.embedder import Embedder
from trapd.vision.examples import Examples
from trapd.vision.groups import groups_of
from trapd.vision.heaps import buried_under, covered_moths
from trapd.vision.names import Names, could_be, only_lure, with_lure
from trapd.vision.photo import DETAIL_PX_PER_MM, Outline, Photo
from trapd.vision.runtimes import Runtime
from trapd.vision.scores import (
    MothLayer,
    are_sure,
    combined,
    fit_moth_layer,
    with_look_alikes,
    with_odds,
    with_twins,
)
from trapd.vision.sightings import Candidates, Findings, Sightings
from trapd.vision.site_fit import SiteFit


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
        self.site_fit = SiteFit()
        self.model = bundle.id
        self.listed: tuple[str, ...] = ()

    @cached_property
    def shipped(self) -> Examples:
        return Examples.from_bytes(self.bundle.read(EXAMPLES))

    @cached_property
    def layer(self) -> Layer:
        return fit(self.shipped, self.site)

    def learn(self, site: Examples | None, digest: str, unchecked: Examples | None = None) -> None:
        """Name moths by the `site`'s examples too. The `unchecked` among them change what is found.

        The others come from whole photos that a person has checked, to which `site_fit` is fitted.
        """
        self.site, self.model = site, f"{self.bundle.id}+{digest}" if digest else self.bundle.id
        self.moth_layer = fit_moth_layer(unchecked) if unchecked else None
        self.site_fit = SiteFit()
        vars(self).pop("layer", None)

    @property
    def species(self) -> tuple[str, ...]:
        """With an identifier they include the four targets, even one that has no example."""
        known = self.bundle.manifest.detector.classes
        if self.embedder:
            known = tuple(sorted(with_targets(self.layer.species)))
        return tuple(k for k in known if k != UNIDENTIFIED and k in (self.listed or known))

    def lure_that_names(self, lures: Collection[str]) -> str | None:
        """A detector that names species itself was taught by its site, which comes first."""
        lure = only_lure(lures)
        names_itself = self.bundle.manifest.detector.classes != (UNIDENTIFIED,)
        is_listed = not self.listed or lure in self.listed
        return lure if is_listed and (self.embedder or not names_itself) else None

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
        found = self.judge(self.candidates(photo, width_mm, outline, leniency), lures)
        groups = groups_of(np.vstack([found.counted.embeddings, found.doubtful.embeddings]))
        counted, doubtful = np.split(groups, [len(found.counted)])
        return Findings(
            replace(found.counted, groups=counted),
            replace(found.doubtful, groups=doubtful),
            found.hidden,
        )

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

    def model_scores(self, candidates: Candidates, taught: bool) -> np.ndarray:
        """As shipped, or with what the unchecked examples have `taught`."""
        found, seen, layer = candidates.found, candidates.seen, self.moth_layer
        if not self.embedder or not seen:
            return found.scores
        share, weights = self.embedder.spec.look_alikes, self.calibration.weights
        seen = seen._replace(
            logits=with_look_alikes(seen.logits, seen.embeddings, found.scores, share)
        )
        logits = layer.logits(seen.embeddings) if layer and taught else 0
        return combined(found, seen, candidates.lengths_mm, weights, logits)

    def scores(self, candidates: Candidates) -> np.ndarray:
        scores = self.model_scores(candidates, self.site_fit.uses_lessons)
        scores = self.site_fit.scores(candidates, scores, self.threshold)
        if self.site and candidates.seen:
            return with_twins(scores, candidates.seen.embeddings, self.site, self.threshold)
        return scores

    def scored(self, candidates: Candidates, lures: Collection[str] = ()) -> Sightings:
        found, seen, lengths_mm = candidates.found, candidates.seen, candidates.lengths_mm
        scores = self.scores(candidates)
        embeddings = seen.embeddings if seen else np.zeros((len(found), 0), np.float32)
        if self.embedder and seen:
            names = self.layer.name(embeddings, lengths_mm, self.embedder.spec.name_threshold)
        else:
            classes = np.array(self.bundle.manifest.detector.classes, object)[found.classes]
            names = Names(classes, scores, np.full(len(found), set[str](), object))
        if lure := self.lure_that_names(lures):
            names = with_lure(names, lure, lengths_mm, embeddings, self.site)
        possible, species = could_be(names, lengths_mm, self.species), names.species
        if self.listed:
            species[~np.isin(species, self.listed)] = UNIDENTIFIED
        zeros = np.zeros(len(found), int)  # until `judge` and `examine`
        return Sightings(
            boxes=found.boxes,
            scores=scores,
            sure=zeros > 0,
            species=species,
            certainty=names.certainty,
            embeddings=embeddings,
            buried=zeros,
            could_be=possible,
            groups=zeros,
        )

    def judge(self, candidates: Candidates, lures: Collection[str] = ()) -> Findings:
        found, fitted = self.scored(candidates, lures), self.calibration
        counts = found.scores >= self.threshold
        doubtful = ~counts & (found.scores >= with_odds(self.threshold, fitted.doubtful))
        shown = self.model_scores(candidates, taught=False) >= self.threshold
        heaps = fitted.model_copy(update={"heaps": fitted.heaps * self.site_fit.heaps})
        buried = buried_under(candidates.found, counts, shown, heaps)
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
