"""Trains a detector stage by stage, with checkpoints that it can go on from."""

import copy
import functools
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import torch
from timm.optim import create_optimizer_v2
from timm.utils import ModelEmaV3
from torch import distributed
from torch.utils.data import DataLoader, Dataset

from trapd.cli.progress import progress
from trapd.errors import TrapError, UsageError
from trapd.hardware.memory import keep_large_blocks
from trapd.vision.boxes import sizes
from trapd.vision.bundle import Bundle
from trapnet.data.anchors import kmeans_anchors
from trapnet.data.samples import Samples
from trapnet.data.scene import Scene, joined
from trapnet.false_finds import false_finds
from trapnet.networks.backbones import NoWeightsError, Weights
from trapnet.networks.detector import CentreDetector, Detector, YoloDetector, build_detector
from trapnet.networks.loss import centre_loss, detection_loss
from trapnet.networks.teacher import Teacher
from trapnet.recipe import Recipe, Stage
from trapnet.runs import CHECKPOINT, detector_of, load_checkpoint, save_checkpoint
from trapnet.stopping import StoppedError, stop_request

RANK, PROCESSES = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
ON_GPU = torch.cuda.is_available()
DEVICE = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if ON_GPU else "cpu")
# A CPU that lacks these instructions is slower in 16 bits than in 32.
_BFLOAT16 = not ON_GPU and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
# In 16 bits, torch's CPU gradient of a 7x7 convolution on 2x2 cells is sometimes not a number.
_LEAST_SIDE_IN_BFLOAT16 = 128
_TIMED_PIXELS = 200_000
SAVE_SECONDS = 60  # a large network's checkpoint can take longer than a small set's epoch


def rate_share(done: float) -> float:
    """A short warm-up, then a cosine down to a fiftieth."""
    return min(1, 0.05 + done / 0.04) * (0.02 + 0.98 * (1 + math.cos(math.pi * done)) / 2)


def as_batch(pictures: list[np.ndarray]) -> torch.Tensor:
    return torch.from_numpy(np.stack(pictures)).to(DEVICE).permute(0, 3, 1, 2).float()


class _Epoch(Dataset[list[Scene]]):
    """Each batch has its own seed, so a resumed run sees what an unbroken one would."""

    def __init__(self, samples: Samples, stage: Stage, seed: list[int]) -> None:
        self.samples, self.stage, self.seed = samples, stage, seed

    def __len__(self) -> int:
        pictures = self.samples.recipe.pictures.in_an_epoch(len(self.samples.photos))
        return math.ceil(pictures / self.stage.batch / PROCESSES)

    def __getitem__(self, index: int) -> list[Scene]:
        rng = np.random.default_rng([*self.seed, index])
        side, batch = self.stage.side, self.stage.batch
        scenes = [self.samples.draw(side, rng) for _ in range(batch)]
        # In a small picture every cell has an edge in sight, unlike those of the tile that ships.
        if index % 2 and batch % 4 == 0 and 2 * side <= min(self.samples.recipe.input_size):
            return [joined(scenes[n : n + 4]) for n in range(0, batch, 4)]
        return scenes


class Training:
    """`start` is a bundle to go on from, or the backbone's weights."""

    def __init__(
        self,
        samples: Samples,
        run: Path,
        start: Bundle | Weights = True,
        *,
        resume: bool = False,
        seed: int = 0,
        say: Callable[[str], None] = print,
    ) -> None:
        self.samples, self.recipe, self.run, self.seed = samples, samples.recipe, run, seed
        keep_large_blocks()
        self.saved = _saved_state(run, samples, resume)
        self.goes_on = isinstance(start, Bundle)
        torch.manual_seed(seed)
        detector, self.pretrained = self._first_detector(start, say)
        self.detector: Detector = detector.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # The average reaches back about a twentieth of the steps so far, and 500 at most.
        self.averaged = ModelEmaV3(self.detector, decay=0)
        self.scaler = torch.GradScaler(enabled=ON_GPU)
        self.losses: list[float] = self.saved.get("losses", [])
        self.steps: int = self.saved.get("step", 0)
        self.epoch_losses: list[float] = self.saved.get("epoch_losses", [])
        self.step_seconds = [1.0] * len(self.recipe.stages)  # until they are measured
        self.false_finds: dict[int, torch.Tensor] | None = None
        if self.saved.get("false_finds") is not None:
            self._learn_from(self.saved["false_finds"])
        if self.saved:
            self.detector.load_state_dict(self.saved["weights"])
            self.averaged.module.load_state_dict(self.saved["averaged"])
        if PROCESSES > 1 and not distributed.is_initialized():
            if ON_GPU:
                torch.cuda.set_device(DEVICE)
            distributed.init_process_group("nccl" if ON_GPU else "gloo")

    def measure_seconds_left(self) -> float:
        """Times a few steps of each stage on this machine. The detector is not changed."""
        self.step_seconds = []
        for stage in self.recipe.stages:
            # On a CPU a large step's time follows its size, and a whole one can take minutes.
            enough = max(2, _TIMED_PIXELS // stage.side**2)
            batch = stage.batch if ON_GPU else min(stage.batch, enough)
            detector, seconds = copy.deepcopy(self.detector), []
            detector.freeze(self._frozen(stage))
            for _ in range(2):  # the first time, caches fill
                began, rng = time.perf_counter(), np.random.default_rng(0)
                scenes = [self.samples.draw(stage.side, rng) for _ in range(batch)]
                loss = self._loss(detector, scenes, stage)
                torch.autograd.backward(loss)
                loss.item()  # which waits for a GPU
                seconds.append(time.perf_counter() - began)
            self.step_seconds.append(min(seconds) * stage.batch / batch)
        return self._seconds_left()

    def epochs(self, save_seconds: float = 0) -> Iterator[float]:
        """Yields each epoch's mean loss. A checkpoint follows each, unless the last is too new.

        Ctrl-C saves after the step in hand, and raises StoppedError.
        """
        optimiser, saved_at, whole = None, time.monotonic(), self._seconds_left()
        with progress(100, "percent") as advance:

            def spent(seconds: float) -> None:
                if RANK == 0:
                    advance(100 * seconds / whole)

            for number, epoch in (plan := self._plan())[len(self.losses) :]:
                with stop_request() as stop:
                    if epoch == 0 or optimiser is None:
                        begun = bool(epoch or self.epoch_losses)
                        optimiser = self._optimiser(self.recipe.stages[number], begun)
                    self._epoch(number, epoch, optimiser, stop, spent)
                    stopped, last = _agreed(stop), len(self.losses) == len(plan)
                    if stopped or last or time.monotonic() - saved_at >= save_seconds:
                        self._save(optimiser)
                        saved_at = time.monotonic()
                if stopped:
                    raise StoppedError(f"Stopped, and saved in {self.run}.")
                yield self.losses[-1]

    def _plan(self) -> list[tuple[int, int]]:
        """Each epoch, as its stage's number and its own in that stage."""
        stages = enumerate(self.recipe.stages)
        return [(number, epoch) for number, stage in stages for epoch in range(stage.epochs)]

    def _seconds_left(self) -> float:
        left = [number for number, _ in self._plan()[len(self.losses) :]]
        if not left:
            return 0
        stages = self.recipe.stages
        seconds = sum(self._steps_in(stages[n]) * self.step_seconds[n] for n in left)
        seconds -= len(self.epoch_losses) * self.step_seconds[left[0]]
        return max(seconds, self.step_seconds[left[0]])

    def _frozen(self, stage: Stage) -> str:
        return stage.frozen if self.pretrained else "nothing"

    def _steps_in(self, stage: Stage) -> int:
        return len(_Epoch(self.samples, stage, []))

    def _optimiser(self, stage: Stage, begun: bool) -> torch.optim.Optimizer:
        self.detector.freeze(self._frozen(stage))
        optimiser = create_optimizer_v2(self.detector, "adamw", weight_decay=0.03, fused=True)
        if begun:
            optimiser.load_state_dict(self.saved["optimiser"])
        return optimiser

    def _epoch(
        self,
        number: int,
        epoch: int,
        optimiser: torch.optim.Optimizer,
        stop: Event,
        spent: Callable[[float], None],
    ) -> None:
        stage = self.recipe.stages[number]
        has_learned = self.goes_on or 2 * epoch >= stage.epochs
        if stage.false_finds and self.false_finds is None and has_learned:
            with torch.autocast(DEVICE.type, enabled=ON_GPU or _BFLOAT16):
                self._learn_from(false_finds(self.averaged.module, self.samples))
        for scenes in self._batches(stage, len(self.epoch_losses)):
            done = (epoch + len(self.epoch_losses) / self._steps_in(stage)) / stage.epochs
            loss = self._step(optimiser, scenes, stage, rate_share(done))
            if not math.isfinite(loss):
                raise TrapError("training diverged; lower the recipe's learning_rate")
            self.epoch_losses.append(loss)
            spent(self.step_seconds[number])
            if _agreed(stop):
                return
        self.losses.append(float(np.mean(self.epoch_losses)))
        self.epoch_losses = []

    def _learn_from(self, finds: dict[int, torch.Tensor]) -> None:
        self.false_finds = finds
        self.samples.add_false_finds({n: boxes.numpy() for n, boxes in finds.items()})

    def _batches(self, stage: Stage, first: int) -> Iterable[list[Scene]]:
        seed = [self.seed, RANK, len(self.losses)]
        epoch = _Epoch(self.samples, stage, seed)
        workers = min(8, (os.cpu_count() or 1) // PROCESSES) if ON_GPU else 0
        return DataLoader(epoch, None, sampler=range(first, len(epoch)), num_workers=workers)

    def _loss(self, detector: Detector, scenes: list[Scene], stage: Stage) -> torch.Tensor:
        pixels = as_batch([scene.pixels for scene in scenes])
        boxes = [torch.from_numpy(scene.boxes).float().to(DEVICE) for scene in scenes]
        classes = [torch.from_numpy(scene.classes).to(DEVICE) for scene in scenes]
        if isinstance(detector, CentreDetector):
            with torch.autocast(DEVICE.type, enabled=ON_GPU or _BFLOAT16):
                features = detector.features(pixels)
                centres, taught = detector.head(features), torch.zeros(())
                if stage.teacher and self.pretrained and pixels.shape[2] == stage.side:
                    half = np.s_[: (len(pixels) + 1) // 2]  # the teacher is slow
                    guess = detector.for_teacher(features[-1][half])
                    taught = _teacher(stage.side)(pixels[half], guess)
            return centre_loss(centres, boxes, classes) + taught
        assert isinstance(detector, YoloDetector)
        in_16_bits = ON_GPU or (_BFLOAT16 and stage.side >= _LEAST_SIDE_IN_BFLOAT16)
        with torch.autocast(DEVICE.type, enabled=in_16_bits):
            found = detector.predict(pixels)
        return detection_loss(found, boxes, classes, self.recipe.loss)

    def _step(
        self, optimiser: torch.optim.Optimizer, scenes: list[Scene], stage: Stage, share: float
    ) -> float:
        for group in optimiser.param_groups:
            group["lr"] = stage.learning_rate * share
        loss = self._loss(self.detector, scenes, stage)
        optimiser.zero_grad()
        torch.autograd.backward(self.scaler.scale(loss))
        if PROCESSES > 1:
            self._share_gradients()
        self.scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(self.detector.parameters(), 10)
        self.scaler.step(optimiser)
        self.scaler.update()
        self.steps += 1
        self.averaged.decay = 1 - min(1, max(20 / self.steps, 1 / 500))
        self.averaged.update(self.detector)
        return loss.item()

    def _share_gradients(self) -> None:
        """By hand, since DistributedDataParallel cannot follow a change of what is frozen."""
        learning = [p for p in self.detector.parameters() if p.requires_grad]
        flat = torch.cat(
            [(p * 0 if p.grad is None else p.grad).detach().flatten() for p in learning]
        )
        distributed.all_reduce(flat)
        for parameter, part in zip(
            learning, torch.split(flat, [p.numel() for p in learning]), strict=True
        ):
            parameter.grad = torch.empty_like(parameter).copy_(
                part.view(parameter.shape) / PROCESSES
            )

    def _first_detector(
        self, start: Bundle | Weights, say: Callable[[str], None]
    ) -> tuple[Detector, bool]:
        network, classes = self.recipe.network, self.samples.classes
        if self.saved:
            return build_detector(network, len(classes)), self.saved["pretrained"]
        if isinstance(start, Bundle):
            return detector_of(start, self.recipe, classes), True
        anchors = None if network.head == "centres" else _anchors(self.samples)
        try:
            return build_detector(network, len(classes), anchors, start), bool(start)
        except NoWeightsError as error:
            say(f"{error}, so it starts from random weights and nothing is frozen.")
            return build_detector(network, len(classes), anchors), False

    def _save(self, optimiser: torch.optim.Optimizer) -> None:
        state = {
            "recipe": self.recipe.model_dump(),
            "classes": self.samples.classes,
            "pretrained": self.pretrained,
            "weights": self.detector.state_dict(),
            "averaged": self.averaged.module.state_dict(),
            "optimiser": optimiser.state_dict(),
            "losses": self.losses,
            "epoch_losses": self.epoch_losses,
            "step": self.steps,
            "false_finds": self.false_finds,
        }
        if RANK == 0:
            save_checkpoint(state, self.run / CHECKPOINT)


@functools.cache
def _teacher(side: int) -> Teacher:
    return Teacher(side).to(DEVICE)


def _agreed(stop: Event) -> bool:
    """Several processes must stop at the same step, or one would wait for the others."""
    if PROCESSES == 1:
        return stop.is_set()
    asked = torch.tensor(int(stop.is_set()), device=DEVICE)
    distributed.all_reduce(asked)
    if asked.item():
        stop.set()
    return bool(asked.item())


def _saved_state(run: Path, samples: Samples, resume: bool) -> dict[str, Any]:
    if not resume:
        if (run / CHECKPOINT).exists():
            raise UsageError(f"{run} holds a run already; add --resume, or give another --out")
        return {}
    saved = load_checkpoint(run / CHECKPOINT)
    if Recipe.model_validate(saved["recipe"]) != samples.recipe:
        raise UsageError(f"{run} was begun with another recipe; resume it with the same options")
    if saved["classes"] != samples.classes:
        raise UsageError(f"{run} was begun with other classes: {', '.join(saved['classes'])}")
    return saved


def _anchors(samples: Samples) -> torch.Tensor:
    """Fitted to the boxes as the network will meet them, after zooming and composing."""
    recipe, rng = samples.recipe, np.random.default_rng(0)
    scenes = [samples.draw(recipe.stages[-1].side, rng) for _ in range(200)]
    shapes = np.concatenate([sizes(scene.boxes[scene.classes >= 0]) for scene in scenes])
    if not len(shapes):
        raise TrapError("the training photos have no boxed moths")
    count = recipe.network.anchors_per_cell * (1 if recipe.network.neck == "none" else 3)
    return torch.from_numpy(kmeans_anchors(shapes, count, recipe.anchors == "kmeans++"))
