"""The child process that looks at scouts' photos. Image libraries load only in the child."""

import math
import resource
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from trapd.config import CountingConfig, Model, Storage
from trapd.errors import PhotoError, TrapError
from trapd.notices import Notice
from trapd.office.store.files import beside_store
from trapd.records import Corners, Count, Judgement, Moth
from trapd.tasks.worker.calls import Worker
from trapd.tasks.worker.process import ChildProcess, Deadline
from trapd.tasks.worker.protocol import CountRequest, Earlier

P = ParamSpec("P")
R = TypeVar("R")
MOST_BYTES = 2 * 10**9
_IDLE_SECONDS = 30
_PHOTO_BYTES = 1_500_000


class PhotoWorker:
    """Its process starts at the first call, and ends when it has been idle for a while."""

    def __init__(self, store: str, most_bytes: int = MOST_BYTES) -> None:
        self.folder, self.most_bytes = beside_store(store, "lessons"), most_bytes
        self._process: ChildProcess | None = None
        self._busy, self._idle = threading.RLock(), threading.Timer(0, self.stop)

    def run(
        self, seconds: float, job: Callable[Concatenate[Worker, P], R], *args: P.args, **_: P.kwargs
    ) -> R:
        deadline = Deadline(seconds, Notice("counting"), Notice("office_log"))
        with self._busy:
            self._idle.cancel()
            if self._process is None:
                storage, model = Storage(directory=self.folder), Model(runtime="onnxruntime")
                config = CountingConfig(storage=storage, model=model)
                self._process = ChildProcess(config, lambda: None)
            try:
                return self._process.call(deadline, _within, (self.most_bytes, job, *args), {})
            except TrapError as error:
                if not isinstance(error, PhotoError):
                    self.stop()
                raise
            finally:
                self._idle = threading.Timer(_IDLE_SECONDS, self.stop)
                self._idle.daemon = True
                self._idle.start()

    def stop(self) -> None:
        with self._busy:
            self._idle.cancel()
            if self._process:
                self._process.stop()


class Straightened(NamedTuple):
    jpeg: bytes
    width_mm: float
    flags: tuple[str, ...]


class EarlierPhoto(NamedTuple):
    """Of the same liner. It lacks `jpeg` if that is gone, and `moths` if it is not counted."""

    jpeg: bytes | None
    moths: Sequence[Moth] | None


def _within(worker: Worker, most_bytes: int, job: Callable[..., R], *args: Any) -> R:
    _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, hard_limit))
    return job(worker, *args)


def straighten(
    _: Worker,
    data: bytes,
    width_mm: float | None,
    liner_mm: tuple[float, float] | None,
    corners: Corners | None,
) -> Straightened:
    """A photo whose `width_mm` is known is taken as straight. Raises PhotoError."""
    from trapd.vision import liners, previews, quality

    if liner_mm:
        photo, width_mm = liners.straightened(data, liner_mm, corners)
    else:
        assert width_mm
        photo = liners.as_it_is(data, width_mm)
    doubt, flags = quality.judge(photo, width_mm)
    if doubt:
        raise PhotoError(doubt)
    return Straightened(previews.full_jpeg(photo, _PHOTO_BYTES), width_mm, flags)


def load_model(worker: Worker) -> None:
    """With the lessons, which takes long after many reviews."""
    worker.counter.model.run(lambda _: None)


def count(
    worker: Worker, jpeg: bytes, width_mm: float, lures: Sequence[str], earlier: EarlierPhoto | None
) -> tuple[Count, int, int]:
    """With the photo's width and height. Only the lures' species are named."""
    from trapd.vision import liners
    from trapd.vision.photo import decode
    from trapd.vision.previews import full_jpeg

    worker.counter.model.run(lambda counter: setattr(counter, "listed", tuple(lures)))
    with tempfile.TemporaryDirectory(prefix="trapd-") as folder:
        file, earlier_file = Path(folder, "now.jpg"), Path(folder, "earlier.jpg")
        file.write_bytes(jpeg)
        photo = worker.photographer.read(file, math.inf)
        request = CountRequest(file, width_mm, lures=lures)
        if earlier:
            laid = earlier.jpeg and liners.laid_on(photo, decode(earlier.jpeg), earlier.moths or ())
            if laid:
                earlier_file.write_bytes(full_jpeg(laid.photo, 2 * _PHOTO_BYTES))
                known = Earlier(earlier_file, None if earlier.moths is None else laid.moths)
            else:
                known = Earlier(None, earlier.moths)
            request = request._replace(earlier=known)
        return worker.count(request), photo.width, photo.height


def learn(
    worker: Worker, photo: Path, width_mm: float, review: str, words: Sequence[Judgement]
) -> None:
    worker.counter.learn(photo, width_mm, review, words)  # type: ignore[arg-type]
