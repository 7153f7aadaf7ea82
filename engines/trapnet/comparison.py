"""Trains recipes on the same pictures for the same budget, and compares them."""

import copy
import functools
import json
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from matplotlib.figure import Figure

from trapd.files import write_whole
from trapd.vision.bundle import Bundle, open_bundle, seal
from trapd.vision.counter import Counter
from trapd.vision.runtimes import as_input
from trapnet import bundling
from trapnet.claims import CLAIMS, Claim
from trapnet.data.samples import Samples
from trapnet.data.sets import LabelledSet
from trapnet.evaluation import scored
from trapnet.networks.backbones import PRETRAINED, NoWeightsError, timm_model
from trapnet.plots import save_png
from trapnet.recipe import Recipe, Stage
from trapnet.reports import ANY_MOTH, markdown
from trapnet.runs import CHECKPOINT, digest_of, load_detector
from trapnet.training import SAVE_SECONDS, Training

PUBLISHED = tuple(CLAIMS)
COLUMNS = ("System", "Start", "AP", "F1", "Count error", "Parameters", "Latency")
CLAIM_COLUMNS = ("System", "Parts", "Paper's gain", "Our gain")
Figures = dict[str, float]
_EPOCHS, _BATCH, _TILE_PX = 4, 8, 416


@functools.cache
def _has_weights(backbone: str) -> bool:
    try:
        return backbone in PRETRAINED and bool(timm_model(backbone, True))
    except NoWeightsError as error:
        print(f"{error}, so that backbone starts from random weights.")
        return False


@dataclass(frozen=True)
class Budget:
    pictures: int
    side: int
    px_per_mm: float
    narrow: float
    finds: str = "moths"
    pretrained: bool = False
    frozen_backbone: bool = False

    def applied(self, recipe: Recipe) -> Recipe:
        """The system's own parts, with the data, scale and schedule that all share.

        A backbone with public weights stays whole, and no other does.
        """
        whole = self.pretrained and _has_weights(recipe.network.backbone)
        frozen: Literal["backbone", "stem"] = "backbone" if self.frozen_backbone else "stem"
        rate = 0.0015 if whole and not self.frozen_backbone else 0.003
        stage = Stage(
            frozen=frozen, epochs=_EPOCHS, batch=_BATCH, learning_rate=rate, side=self.side
        )
        sized = {"per_photo": None, "per_epoch": -(-self.pictures // _EPOCHS)}
        return recipe.but(
            finds=self.finds,
            px_per_mm=self.px_per_mm,
            input_size=(max(_TILE_PX, self.side),) * 2,
            network={"narrow": self.narrow, "whole_backbone": whole},
            pictures={"composed": 0, "mosaic": 0.3, "zoom": 1.3, **sized},
            stages=[stage],
        )

    def __str__(self) -> str:
        return (
            f"{self.pictures} pictures of {self.side} px at {self.px_per_mm:g} px/mm, "
            f"{self.narrow:g} of the full width"
            + ", pretrained backbones frozen"
            * self.frozen_backbone
        )


class Comparison:
    """A network is trained once, whichever rows need it, and its figures are kept in `out`."""

    def __init__(self, data: LabelledSet, budget: Budget, out: Path) -> None:
        self.data, self.budget, self.out = data, budget, out
        self.systems: dict[str, list[Figures]] = {}
        self.gains: dict[tuple[str, Claim], list[float]] = {}
        self._samples: Samples | None = None

    def add(self, system: Recipe, claims: Sequence[Claim], seed: int) -> None:
        self.systems.setdefault(system.name, []).append(self._figures(system, seed))
        for claim in claims:
            having, lacking = (self._figures(one, seed)["ap"] for one in claim.recipes(system))
            self.gains.setdefault((system.name, claim), []).append(having - lacking)

    def _figures(self, system: Recipe, seed: int) -> Figures:
        recipe = self.budget.applied(system)
        photos = [[photo.path.name for photo in part] for part in (self.data.train, self.data.tune)]
        trained = recipe.model_dump(exclude={"name", "suppression"}), photos
        run = self.out / f"{recipe.network.backbone}-{digest_of(trained)}-{seed}"
        scoring = recipe.suppression.model_dump(), [photo.path.name for photo in self.data.val]
        path = run / f"figures-{digest_of(scoring)}.json"
        if not path.exists():
            bundle = self._bundle(recipe, run, seed)
            spec = bundle.manifest.detector.model_copy(update={"suppression": recipe.suppression})
            bundle = seal(bundle.folder, bundle.manifest.model_copy(update={"detector": spec}))
            figures = _scored(bundling.tuned(bundle, self.data.tune), self.data) | {
                "parameters": sum(p.numel() for p in load_detector(run)[0].parameters()),
                "pretrained": recipe.network.whole_backbone,
            }
            write_whole(path, json.dumps(figures).encode())
        return dict(json.loads(path.read_bytes()))

    def _bundle(self, recipe: Recipe, run: Path, seed: int) -> Bundle:
        if (run / "bundle" / "model.json").exists():
            return open_bundle(run / "bundle")
        print(f"Training {run.name}, for {recipe.name}.", flush=True)
        self._samples = self._samples or Samples(self.data.train, recipe, self.data.root)
        samples = copy.copy(self._samples)  # which shares the decoded photos
        samples.recipe = recipe.for_training()
        begun = (run / CHECKPOINT).exists()
        training = Training(samples, run, recipe.network.whole_backbone, resume=begun, seed=seed)
        list(training.epochs(SAVE_SECONDS))
        # A tile is no larger than a training picture. Far from any edge of a plain, bright tray,
        # YOLOv7's coarse layers would meet what they never have, and find moths everywhere.
        small = samples.recipe.but(input_size=(self.budget.side,) * 2)
        return bundling.export_bundle(run, run / "bundle", recipe=small)

    def rows(self) -> list[list[Any]]:
        return [
            [
                *(name, "ImageNet" if runs[0]["pretrained"] else "random"),
                f"{_spread([100 * run['ap'] for run in runs], '.1f')} %",
                _spread([run["f1"] for run in runs], ".2f"),
                f"{_spread([100 * run['count_error'] for run in runs], '.0f')} %",
                f"{runs[0]['parameters'] / 1e6:.2f} M",
                f"{statistics.median(run['latency_ms'] for run in runs):.0f} ms",
            ]
            for name, runs in self.systems.items()
        ]

    def claim_rows(self) -> list[list[Any]]:
        return [
            [name, ", ".join(claim.parts), claim.points, _spread([100 * g for g in gains], "+.1f")]
            for (name, claim), gains in self.gains.items()
        ]

    def save(self) -> None:
        parts = [f"{self.budget}\n", markdown(COLUMNS, self.rows())]
        parts += [markdown(CLAIM_COLUMNS, self.claim_rows())] if self.gains else []
        write_whole(self.out / "comparison.md", "\n".join(parts).encode())
        figure = Figure((7, 4.5), layout="constrained")
        axes = figure.subplots()
        for name, runs in self.systems.items():
            latencies, scores = [r["latency_ms"] for r in runs], [100 * r["ap"] for r in runs]
            axes.scatter(latencies, scores, 60, label=name)
        axes.set(xlabel="Latency of one tile, ms", ylabel="AP at IoU 0.5, %", xlim=(0, None))
        axes.set_title(str(self.budget), fontsize=9)
        axes.legend()
        save_png(figure, self.out / "comparison.png")


def _spread(values: Sequence[float], shape: str) -> str:
    """The mean, with the standard deviation over seeds where there are several."""
    deviation = f" ± {statistics.stdev(values):{shape.lstrip('+')}}" if len(values) > 1 else ""
    return f"{statistics.mean(values):{shape}}{deviation}"


def _scored(bundle: Bundle, data: LabelledSet) -> Figures:
    species = scored(bundle, data.val)["species"]
    keys = [key for key in bundle.manifest.detector.classes if species.get(key, {}).get("moths")]
    named = [species[key] for key in (keys if len(bundle.manifest.detector.classes) > 1 else ())]
    means = {
        key: statistics.mean(figures[key] or 0 for figures in named or [species[ANY_MOTH]])
        for key in ("ap", "f1", "count_error")
    }
    return means | {"latency_ms": latency_ms(bundle)}


def latency_ms(bundle: Bundle) -> float:
    network = Counter(bundle).detector
    blank = as_input([np.zeros((*bundle.manifest.detector.input_size[::-1], 3), np.uint8)])
    times = []
    for _ in range(7):
        began = time.perf_counter()
        network(blank)
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)
