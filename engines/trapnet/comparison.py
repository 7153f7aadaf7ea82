"""Trains recipes on the same pictures for the same budget, and compares them."""

import functools
import json
import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import simplejpeg
from matplotlib.figure import Figure

from trapd.files import write_whole
from trapd.vision.bundle import Bundle, open_bundle, seal
from trapd.vision.counter import Counter
from trapd.vision.photo import decode
from trapd.vision.synthetic.tray import draw_tray, random_catch
from trapnet import bundling
from trapnet.claims import Claim
from trapnet.data.samples import Samples
from trapnet.data.sets import Labelled, LabelledSet
from trapnet.evaluation import scored
from trapnet.networks.backbones import PRETRAINED, NoWeightsError, timm_model
from trapnet.plots import save_png
from trapnet.recipe import Recipe, load_recipe
from trapnet.reports import ANY_MOTH, markdown
from trapnet.runs import CHECKPOINT, digest_of, load_detector
from trapnet.training import SAVE_SECONDS, Training

COLUMNS = ("Photos", "System", "Start", "AP", "F1", "Count error", "Parameters", "12 MP tray")
CLAIM_COLUMNS = ("Photos", "System", "Parts", "Paper's gain", "Our gain")
Figures = dict[str, float]
_EPOCHS, _BATCH = 4, 8
_HELD_OUT = "held out"  # the photos of a set that is not divided into traps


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
    finds: str = "moths"
    pretrained: bool = False

    def applied(self, recipe: Recipe) -> Recipe:
        """The system's own parts, with the shipped detector's pictures, and a shared schedule.

        A backbone with public weights stays whole, and no other does.
        """
        whole = self.pretrained and _has_weights(recipe.network.backbone)
        stage = recipe.stages[-1].model_dump() | {
            "frozen": "stem",
            "epochs": _EPOCHS,
            "batch": _BATCH,
            "learning_rate": 0.0015 if whole else 0.003,
            "side": self.side,
        }
        shipped = load_recipe("corn-resnet")
        pictures = shipped.pictures.model_dump(exclude={"mixup"}) | {
            "per_photo": None,
            "per_epoch": math.ceil(self.pictures / _EPOCHS),
        }
        return recipe.but(
            finds=self.finds,
            px_per_mm=self.px_per_mm,
            input_size=(2 * self.side, 2 * self.side),  # every other batch is joined to this size
            overlap_mm=shipped.overlap_mm,
            network={"whole_backbone": whole},
            pictures=pictures,
            stages=[stage],
        )

    def __str__(self) -> str:
        return f"{self.pictures} pictures of {self.side} px at {self.px_per_mm:g} px/mm"


@dataclass(frozen=True)
class Result:
    """One trained network. `traps` has its AP, F1 and count error on each trap that is scored."""

    traps: dict[str, Figures]
    parameters: int
    pretrained: bool
    tray_seconds: float


class Comparison:
    """A network is trained once, whichever rows need it, and its result is kept in `out`."""

    def __init__(self, data: LabelledSet, budget: Budget, out: Path) -> None:
        self.data, self.budget, self.out = data, budget, out
        self.systems: dict[str, list[Result]] = {}
        self.gains: dict[tuple[str, str, Claim], list[float]] = {}

    def add(self, system: Recipe, claims: Sequence[Claim], seed: int) -> None:
        self.systems.setdefault(system.name, []).append(self._result(system, seed))
        for claim in claims:
            having, lacking = (self._result(one, seed).traps for one in claim.recipes(system))
            for trap in having:
                gain = having[trap]["ap"] - lacking[trap]["ap"]
                self.gains.setdefault((trap, system.name, claim), []).append(gain)

    def _result(self, system: Recipe, seed: int) -> Result:
        recipe = self.budget.applied(system)
        photos = [[photo.path.name for photo in part] for part in (self.data.train, self.data.tune)]
        trained = recipe.model_dump(exclude={"name", "suppression"}), photos
        run = self.out / f"{recipe.network.backbone}-{digest_of(trained)}-{seed}"
        scoring = recipe.suppression.model_dump(), [photo.path.name for photo in self.data.val]
        path = run / f"result-{digest_of(scoring)}.json"
        if not path.exists():
            bundle = self._bundle(recipe, run, seed)
            spec = bundle.manifest.detector.model_copy(update={"suppression": recipe.suppression})
            bundle = seal(bundle.folder, bundle.manifest.model_copy(update={"detector": spec}))
            bundle = bundling.tuned(bundle, self.data.tune)
            traps = sorted({photo.trap for photo in self.data.val if photo.moths.any()})
            result = Result(
                traps={
                    trap: _scored(bundle, [photo for photo in self.data.val if photo.trap == trap])
                    for trap in traps
                },
                parameters=sum(p.numel() for p in load_detector(run)[0].parameters()),
                pretrained=recipe.network.whole_backbone,
                tray_seconds=_tray_seconds(bundle),
            )
            write_whole(path, json.dumps(asdict(result)).encode())
        return Result(**json.loads(path.read_bytes()))

    def _bundle(self, recipe: Recipe, run: Path, seed: int) -> Bundle:
        if (run / "bundle" / "model.json").exists():
            return open_bundle(run / "bundle")
        print(f"Training {run.name}, for {recipe.name}.", flush=True)
        samples = Samples(self.data.train, recipe.for_training(), self.data.root)
        begun = (run / CHECKPOINT).exists()
        training = Training(samples, run, recipe.network.whole_backbone, resume=begun, seed=seed)
        list(training.epochs(SAVE_SECONDS))
        # A tile is no larger than a training picture. Far from any edge of a plain, bright tray,
        # YOLOv7's coarse layers would meet what they never have, and find moths everywhere.
        return bundling.export_bundle(run, run / "bundle", self.data.train)

    def rows(self) -> list[list[Any]]:
        rows = []
        for name, runs in self.systems.items():
            for trap in runs[0].traps:
                seeds = [run.traps[trap] for run in runs]
                rows.append(
                    [
                        trap or _HELD_OUT,
                        name,
                        "ImageNet" if runs[0].pretrained else "random",
                        f"{_spread([100 * one['ap'] for one in seeds], '.1f')} %",
                        _spread([one["f1"] for one in seeds], ".2f"),
                        f"{_spread([100 * one['count_error'] for one in seeds], '.0f')} %",
                        f"{runs[0].parameters / 1e6:.2f} M",
                        f"{statistics.median(run.tray_seconds for run in runs):.2f} s",
                    ]
                )
        return sorted(rows, key=lambda row: row[0])

    def claim_rows(self) -> list[list[Any]]:
        rows = []
        for (trap, name, claim), gains in self.gains.items():
            ours = _spread([100 * gain for gain in gains], "+.1f")
            rows.append([trap or _HELD_OUT, name, ", ".join(claim.parts), claim.points, ours])
        return sorted(rows, key=lambda row: row[0])

    def save(self) -> None:
        parts = [f"{self.budget}\n", markdown(COLUMNS, self.rows())]
        parts += [markdown(CLAIM_COLUMNS, self.claim_rows())] if self.gains else []
        write_whole(self.out / "comparison.md", "\n".join(parts).encode())
        figure = Figure((7, 4.5), layout="constrained")
        axes = figure.subplots()
        for name, runs in self.systems.items():
            scores = [100 * statistics.mean(t["ap"] for t in run.traps.values()) for run in runs]
            axes.scatter([run.tray_seconds for run in runs], scores, 60, label=name)
        axes.set(xlabel="Seconds for a 12 MP tray", ylabel="Mean AP at IoU 0.5, %", xlim=(0, None))
        axes.set_title(str(self.budget), fontsize=9)
        axes.legend()
        save_png(figure, self.out / "comparison.png")


def _spread(values: Sequence[float], shape: str) -> str:
    """The mean, with the standard deviation over seeds where there are several."""
    deviation = f" ± {statistics.stdev(values):{shape.lstrip('+')}}" if len(values) > 1 else ""
    return f"{statistics.mean(values):{shape}}{deviation}"


def _scored(bundle: Bundle, photos: Sequence[Labelled]) -> Figures:
    species = scored(bundle, photos)["species"]
    keys = [key for key in bundle.manifest.detector.classes if species.get(key, {}).get("moths")]
    named = [species[key] for key in (keys if len(bundle.manifest.detector.classes) > 1 else ())]
    return {
        key: statistics.mean(figures[key] or 0 for figures in named or [species[ANY_MOTH]])
        for key in ("ap", "f1", "count_error")
    }


def _tray_seconds(bundle: Bundle) -> float:
    """From the JPEG of a drawn tray, 400 mm wide with 60 moths, to their boxes."""
    rng, counter = np.random.default_rng(0), Counter(bundle)
    pixels = draw_tray(random_catch(rng, 60, 400, 300), 400, (4000, 3000), rng)[0]
    jpeg, times = simplejpeg.encode_jpeg(pixels, 90), []
    for _ in range(3):
        began = time.perf_counter()
        counter.count(decode(jpeg, counter.enough_width(400)), 400)
        times.append(time.perf_counter() - began)
    return statistics.median(times)
