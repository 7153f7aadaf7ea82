"""A counter on the best runtime at hand. Whatever goes wrong on the GPU, the CPU counts."""

import atexit
import contextlib
import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from trapd.config import Config
from trapd.storage.bundles import ENGINES, model_in_use
from trapd.vision.bundle import Bundle, open_bundle
from trapd.vision.counter import Counter
from trapd.vision.runtimes.engine_cache import EngineCache, TensorRt, refuse_engines
from trapd.vision.runtimes.tensorrt import open_gpu
from trapd.vision.teaching.lessons import Lessons
from trapd.vision.teaching.teacher import load_teaching

ResultT = TypeVar("ResultT")


class _EngineError(Exception):
    """An engine failed, and not the code around it."""


class _Watched:
    """A runtime whose failures can be told from all others."""

    def __init__(self, runtime: TensorRt) -> None:
        self.runtime, self.name = runtime, runtime.name

    def load(self, bundle: Bundle, file: str) -> Callable[[np.ndarray], np.ndarray]:
        network = self.runtime.load(bundle, file)

        def watched(batch: np.ndarray) -> np.ndarray:
            try:
                return network(batch)
            except MemoryError:
                raise
            except Exception as error:
                raise _EngineError(error) from error

        return watched


class Model:
    """`note` says why TensorRT, though installed, is not in use."""

    def __init__(
        self,
        bundle: Bundle,
        engines: Path | None,
        lessons: Lessons | None,
        species: tuple[str, ...] = (),
    ) -> None:
        self.bundle, self.lessons, self.species = bundle, lessons, species
        self.engines = engines if importlib.util.find_spec("tensorrt") else None
        self.note: str | None = None
        self._counter: Counter | None = None

    def run(self, job: Callable[[Counter], ResultT], gpu_fault: str | None = None) -> ResultT:
        """The engines are deleted only if they fail at a job that the CPU then does."""
        if gpu_fault is None or self.engines is None:
            counter = self._counter or self._load()
            try:
                if self._counter is None and self.lessons:  # this runs the identifier too
                    load_teaching(counter, self.lessons)
                self._counter = counter
                return job(counter)
            except (_EngineError, FloatingPointError) as error:
                if not counter.runtime.startswith("tensorrt"):
                    raise
                gpu_fault = f"the engine failed ({error})"
        engines, self.engines, self._counter = self.engines, None, None
        result = self.run(job)
        self.note = gpu_fault
        if engines:
            with contextlib.suppress(OSError):  # a full disk must not cost the count
                refuse_engines(engines, gpu_fault)
        return result

    def _load(self) -> Counter:
        counter = None
        if self.engines:
            try:
                runtime = EngineCache(self.engines, self.bundle, open_gpu()).runtime()
                atexit.register(runtime.close)
                counter = Counter(self.bundle, _Watched(runtime))
            except Exception as error:  # whatever the driver throws, the reading goes on
                self.note = str(error)
        counter = counter or Counter(self.bundle)
        counter.listed = self.species
        return counter


def model_for(config: Config, taught: bool = True, model: Path | None = None) -> Model:
    storage = config.storage.directory
    engines = storage / ENGINES if config.model.runtime == "auto" and not model else None
    bundle = open_bundle(model or model_in_use(config))
    return Model(bundle, engines, Lessons(storage) if taught else None, config.trap.species)
