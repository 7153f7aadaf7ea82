"""The cache of TensorRT engines. An engine enters it only after passing the bundle's trial."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path

from trapd.errors import TrapError
from trapd.files import write_whole
from trapd.vision.bundle import COMMON_WEIGHTS, DETECTOR, IDENTIFIER, WEIGHTS, Bundle
from trapd.vision.counter import Counter
from trapd.vision.engine_log import Builds, EngineLog, read_engine_log
from trapd.vision.runtimes import Network
from trapd.vision.runtimes.tensorrt import Engine, Gpu
from trapd.vision.runtimes.trial import disagreement

_TIMINGS = "timings.cache"


class TensorRt:
    """A runtime over engines that are already built."""

    def __init__(self, gpu: Gpu, engines: dict[str, bytes], precision: str) -> None:
        self.gpu, self.engines, self.name = gpu, engines, f"tensorrt-{precision}"
        self._loaded: list[Engine] = []

    def load(self, bundle: Bundle, file: str) -> Network:
        self._loaded.append(Engine(self.gpu, self.engines[file]))
        return self._loaded[-1]

    def close(self) -> None:
        while self._loaded:
            self._loaded.pop().close()


class EngineCache:
    def __init__(self, folder: Path, bundle: Bundle, gpu: Gpu) -> None:
        self.folder, self.bundle, self.gpu = folder, bundle, gpu
        self.files = [name for name in (DETECTOR, IDENTIFIER) if name in bundle.manifest.sha256]

    def runtime(self) -> TensorRt:
        log = self._log()
        for precision in self.gpu.precisions:
            paths = {file: self._path(file, precision) for file in self.files}
            if all(path.exists() for path in paths.values()):
                return TensorRt(self.gpu, {f: _unsealed(p) for f, p in paths.items()}, precision)
        if log.problem:
            raise TrapError(log.problem)
        if any(self.folder.glob("*.engine")):
            raise TrapError("the engines were built for another model, TensorRT or GPU")
        raise TrapError("no engine is built yet")

    def build(self, say: Callable[[str], None], *, unasked: bool = False) -> str:
        """Returns the precision. If one fails, the next is tried.

        An `unasked` build leaves out what has failed before.
        """
        log = self._log() if unasked else self._new_log()
        for precision in log.worth_building:
            log = log.after_start(precision)
            log.save(self.folder)
            try:
                self._build_in(precision, say)
            except Exception as error:  # pycuda's and TensorRT's own errors too
                problem = str(error) or type(error).__name__
                say(f"{precision} failed: {problem}")
                log = log.after_failure(precision, problem)
                log.save(self.folder)
            else:
                log.after_success(precision).save(self.folder)
                return precision
        raise TrapError(log.problem or "the engines were built too often, and did not last")

    def _build_in(self, precision: str, say: Callable[[str], None]) -> None:
        timings_file, engines = self.folder / _TIMINGS, {}
        for file in self.files:
            say(f"compiling {file} in {precision}")
            timings = timings_file.read_bytes() if timings_file.exists() else b""
            engines[file], timings = self._compile(file, precision, timings)
            write_whole(timings_file, timings)
        say(f"trying the {precision} engines")
        with contextlib.closing(TensorRt(self.gpu, engines, precision)) as runtime:
            problem = disagreement(Counter(self.bundle, runtime))
        _delete_engines(self.folder)
        if problem:
            raise TrapError(f"the new engine disagrees with the CPU ({problem})")
        for file, engine in engines.items():
            write_whole(self._path(file, precision), hashlib.sha256(engine).digest() + engine)

    def _log(self) -> EngineLog:
        """A new model, TensorRT or GPU begins a new one, by which the daemon may build again."""
        stored, new = read_engine_log(self.folder), self._new_log()
        if stored.key == new.key:
            return stored
        with contextlib.suppress(OSError):  # a full disk must not cost the engines
            new.save(self.folder)
        return new

    def _new_log(self) -> EngineLog:
        key = " ".join(self._path(file, "any").stem for file in self.files)
        return EngineLog(key=key, precisions=dict.fromkeys(self.gpu.precisions, Builds()))

    def _compile(self, file: str, precision: str, timings: bytes) -> tuple[bytes, bytes]:
        if self.bundle.manifest.format > 1:
            return self.gpu.compile(self.bundle.network(file), precision, timings)
        from trapd.vision.runtimes.onnx import folded

        with folded(self.bundle.network(file)) as path:
            return self.gpu.compile(path, precision, timings)

    def _path(self, file: str, precision: str) -> Path:
        digests = self.bundle.manifest.sha256
        digest = digests[file][:16] + "".join(
            digests.get(n, "")[:8] for n in (WEIGHTS, COMMON_WEIGHTS)
        )
        return self.folder / f"{Path(file).stem}-{digest}-{self.gpu.key}-{precision}.engine"


def refuse_engines(folder: Path, problem: str) -> None:
    """Delete the engines that failed at work. Their precision is not built again unasked."""
    log = read_engine_log(folder)
    for precision in log.precisions:
        if any(folder.glob(f"*-{precision}.engine")):
            log = log.after_failure(precision, problem)
    _delete_engines(folder)
    log.save(folder)


def _delete_engines(folder: Path) -> None:
    for path in list(folder.glob("*.engine")):
        path.unlink(missing_ok=True)


def _unsealed(path: Path) -> bytes:
    """TensorRT may crash on a damaged engine, so it never sees one."""
    data = path.read_bytes()
    if hashlib.sha256(data[32:]).digest() != data[:32]:
        raise TrapError(f"the engine {path.name} is damaged")
    return data[32:]
