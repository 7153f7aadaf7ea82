"""A trap's parts, with the faults of the simulated world."""

import errno
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg
from gpiozero.pins.mock import MockFactory, MockPin

from trapd.config import Config
from trapd.errors import TrapError
from trapd.records import Capture, Count, Moth, PhotoFile, Reading
from trapd.simulation.world import BAD_PHOTOS, WIDTH_MM, World
from trapd.species import TARGETS
from trapd.storage.changes import Change
from trapd.storage.journal import JOURNAL, Journal
from trapd.storage.store import Store
from trapd.tasks.worker.photos import Photographer
from trapd.tasks.worker.process import WorkerLostError
from trapd.tasks.worker.protocol import CountRequest, CycleWorker, PhotoRequest
from trapd.vision import previews
from trapd.vision.photo import Photo
from trapd.vision.synthetic.tray import Insect, draw_tray

_PICTURE_BYTES = 6000
PHOTO_SIZE = (2000, 1500)


def write_or_fail(world: World) -> None:
    world.step()
    if world.suffers("disk full") or world.suffers("disk flaky", 0.05):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if world.suffers("disk read-only"):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))


class FaultyJournal(Journal):
    def __init__(self, directory: Path, world: World) -> None:
        super().__init__(directory / JOURNAL)
        self.world = world

    def append(self, number: int, change: Change) -> None:
        try:
            write_or_fail(self.world)
        except BaseException:
            for path in sorted(self.folder.glob("*.log"))[-1:]:
                with path.open("ab") as file:
                    file.write(b'\n1234abcd [%d,{"capt' % number)  # a line torn half way
            raise
        super().append(number, change)


class FaultyStore(Store):
    def __init__(self, directory: Path, world: World, simulated: bool = True) -> None:
        self.world = world
        super().__init__(directory, simulated, FaultyJournal(directory, world))

    def save_reading(self, reading: Reading, capture: Capture, *more: Any, hurry: bool) -> None:
        """The world also needs the true time of a gap for which no photo was tried."""
        self.world.capture_times.setdefault(capture.id, self.world.now)
        self.world.photographed.setdefault(capture.id, [])
        super().save_reading(reading, capture, *more, hurry=hurry)

    def _apply(self, change: Change, number: int) -> None:
        write_or_fail(self.world)
        super()._apply(change, number)


def watched_pins(on_change: Callable[[bool], None]) -> Any:
    class Pin(MockPin):  # type: ignore[misc]
        def _set_state(self, value: bool) -> None:
            super()._set_state(value)
            on_change(bool(value))

    factory = MockFactory(pin_class=Pin)
    factory.pins, factory._reservations = {}, type(factory._reservations)(list)
    return factory


class DrawingPhotographer(Photographer):
    """Its camera sees a drawing of the simulated tray."""

    def __init__(self, config: Config, world: World) -> None:
        super().__init__(config)
        self.world = world

    def expose(self, capture: Capture | None) -> bytes:
        world = self.world
        picture = draw_tray([a.insect for a in world.tray], WIDTH_MM, PHOTO_SIZE, world.rng)[0]
        for fault in filter(world.suffers, BAD_PHOTOS):
            picture = _spoiled(picture, fault)
        jpeg = bytes(simplejpeg.encode_jpeg(picture, 85, colorsubsampling="420"))
        return jpeg[: len(jpeg) // 2] if world.suffers("half a photo") else jpeg


def _spoiled(picture: np.ndarray, fault: str) -> np.ndarray:
    height, width = picture.shape[:2]
    if fault == "no video":
        card, place = np.full_like(picture, 128), (width // 4, height // 2)
        return cv2.putText(card, "NO VIDEO", place, 0, width / 300, (255, 255, 255), width // 150)
    if fault == "black and white":
        return cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if fault == "small photo":
        return cv2.resize(picture, (640, 480), interpolation=cv2.INTER_AREA)
    fogged = cv2.convertScaleAbs(cv2.blur(picture, (61, 61)), alpha=0.3, beta=150)
    edge = width // 3 if fault == "lens misted" else width
    return np.hstack([fogged[:, :edge], picture[:, edge:]])


class TruthWorker:
    """Stands in for camera and model in long runs. Its photo is a list of what is on the tray.

    It doubts every bad photo. Whether the real checks do shows only in seasons with the model.
    """

    def __init__(self, world: World) -> None:
        self.world = world

    def take_photo(self, request: PhotoRequest) -> PhotoFile:
        if self.world.suffers("half a photo"):
            raise TrapError("camera: the photo is truncated")
        is_bad = any(map(self.world.suffers, BAD_PHOTOS))
        request.stem.parent.mkdir(parents=True, exist_ok=True)
        insects = None if is_bad else [arrival.insect for arrival in self.world.tray]
        request.stem.with_suffix(".json").write_text(json.dumps(insects))
        return self._describe(request.stem.with_suffix(".json"))

    def check_photo(self, request: PhotoRequest) -> PhotoFile | None:
        path = request.stem.with_suffix(".json")
        return self._describe(path) if path.exists() else None

    def _describe(self, path: Path) -> PhotoFile:
        doubt = "the lens is fogged" if path.read_text() == "null" else None
        size = path.stat().st_size
        return PhotoFile(
            file=path.name, width=400, height=300, size_bytes=size, digest="", doubt=doubt
        )

    def count(self, request: CountRequest) -> Count:
        earlier = request.earlier
        before = _insects_in(earlier.photo) if earlier and earlier.photo else []
        old = {seed for _, seed, *_ in before}
        moths = tuple(
            Moth(box=(x - 9, y - 9, x + 9, y + 9), species=kind, score=1, new=seed not in old)
            for kind, seed, x, y, _ in _insects_in(request.photo)
        )
        return Count(moths=moths, model="truth", runtime="none", species=TARGETS)

    def annotate(self, photo: Path, moths: Sequence[Moth], most_bytes: int) -> bytes:
        return bytes(min(most_bytes, _PICTURE_BYTES))

    def shrink(
        self, photo: Path, width_mm: float, moths: Sequence[Moth], most_bytes: int
    ) -> tuple[bytes, bytes]:
        return previews.preview_of(self._drawn(photo, (1200, 900)), moths, most_bytes)

    def full_jpeg(self, photo: Path, most_bytes: int) -> bytes:
        return previews.full_jpeg(self._drawn(photo, PHOTO_SIZE), most_bytes)

    def _drawn(self, photo: Path, size: tuple[int, int]) -> Photo:
        pixels = draw_tray(_insects_in(photo), WIDTH_MM, size, np.random.default_rng(0))[0]
        return Photo(pixels, 400, 300)


def _insects_in(photo: Path) -> list[Insect]:
    return [Insect(*one) for one in json.loads(photo.with_suffix(".json").read_text()) or ()]


class FaultyWorker:
    """Any worker, with the field's faults."""

    def __init__(self, worker: CycleWorker, world: World) -> None:
        self.worker, self.world = worker, world
        self.check_photo, self.annotate = worker.check_photo, worker.annotate
        self.shrink, self.full_jpeg = worker.shrink, worker.full_jpeg

    def take_photo(self, request: PhotoRequest) -> PhotoFile:
        world = self.world
        world.capture_times[request.capture.id] = world.now
        world.photographed[request.capture.id] = list(world.tray)
        if world.suffers("camera dead") or world.suffers("camera flaky", 0.4):
            raise TrapError("camera: cannot connect")
        if world.suffers("camera hung"):
            world.wait(40)
            raise WorkerLostError("camera: no answer in 40 s")
        write_or_fail(world)
        photo = self.worker.take_photo(request)
        world.wait(2)
        return photo

    def count(self, request: CountRequest) -> Count:
        self.world.wait(200 if self.world.suffers("counting slow") else 1)
        if self.world.suffers("model damaged"):
            raise TrapError("model: detector.onnx is damaged")
        return self.worker.count(request)
