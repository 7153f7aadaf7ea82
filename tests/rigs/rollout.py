"""Tiny bundles and lessons, and an office that hands their pieces to a bench trap."""

import io
import json
import random
import zipfile
from collections import deque
from datetime import timedelta

import numpy as np

from rigs.requests import Pair
from trapd.errors import TrapError
from trapd.office.receiving.subscriber import Incoming
from trapd.office.rollout import lessons, models, sending
from trapd.office.rollout.library import Library
from trapd.office.rollout.pieces import PieceServer
from trapd.tasks.requests.rollout import Receiver
from trapd.tasks.review import correcting
from trapd.vision.bundle import Manifest, open_bundle, seal
from trapd.vision.photo import Photo
from trapd.vision.teaching.lesson_file import unpack
from trapd.vision.teaching.lessons import Lessons
from trapd.vision.teaching.pictures import picture_of

DETECTOR = {"input_size": [64, 64], "classes": ["armyworm"], "threshold": 0.5}


def tiny_bundle(folder, name="good", weights_bytes=300_000):
    """It cannot run. All of one size have the same weights, and a detector of their own."""
    folder = folder / name
    folder.mkdir(parents=True)
    (folder / "detector.onnx").write_bytes(name.encode() * 100)
    (folder / "weights.bin").write_bytes(random.Random(0).randbytes(weights_bytes))
    return seal(folder, Manifest(name=name, detector=DETECTOR)).folder


def examples(*labels, seed=0):
    pixels = np.random.default_rng(seed).integers(0, 255, (40, 40 * len(labels), 3), np.uint8)
    boxes = [np.array([40 * n + 8, 8, 40 * n + 32, 32]) for n in range(len(labels))]
    return [picture_of(Photo.of(pixels), *one, 100) for one in zip(boxes, labels, strict=True)]


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    file.seek(0)
    return file


class NamedWorker:
    """A model does as its name says, or finds what is on the tray. Bollworms spoil a lesson."""

    def __init__(self, bench):
        self.bench, self.truth, self.name, self.loaded = bench, bench.worker, None, []

    def teach_file(self, file, sent):
        with file.open("rb") as opened:
            self.taught = unpack(opened)
        wrong = [one.label for one in self.taught if one.label == "bollworm"]
        if not wrong:
            labels = {one.name: one.label for one in self.taught}
            Lessons(self.bench.trap.config.storage.directory).add(labels, sent)
        return {"kept": not wrong, "at_fault": wrong, "accuracy_before": 0.5, "accuracy": 0.75}

    def load_for_trial(self, bundle):
        self.name = open_bundle(bundle).manifest.name
        self.loaded.append(self.name)
        if self.name == "broken":
            raise TrapError("it does not run")
        if self.name == "deadly":
            raise SystemExit

    def find_in_trial(self, request, review):
        return list(self.truth.count(request).moths[self.name == "short_sighted" :])


class County(Pair):
    """`spoil` may change or drop each piece. `carried` is all that reached the trap."""

    def __init__(self, bench, folder, fleet=None):
        self.asked, self.carried, self.spoil = deque(), [], lambda piece: piece
        self.worker, self.folder = NamedWorker(bench), folder
        super().__init__(bench, folder, fleet)

    def restart_trap(self, **sections):
        super().restart_trap(**sections)
        self.asked.clear()
        self.receiver = Receiver(self.trap, self.inbox, self.worker, self.asked.append)

    def restart_office(self):
        super().restart_office()
        self.library = Library(self.fleet, str(self.folder / "fleet.sqlite"))
        self.pieces = PieceServer(self.library)

    def configure_mqtt(self, **keys):
        self.restart_trap(mqtt=self.bench.sections["mqtt"] | keys)

    def review_a_catch(self):
        reading = self.bench.catch(4)
        moth = self.trap.store.capture(reading.id).count.moths[-1]
        correcting.correct(self.trap, reading.id, [(moth.box, moth.species)])
        self.bench.published("catch")

    def send_model(self, name="good", untried=False, **options):
        bundle = self.folder / "bundles" / name
        bundle = bundle if bundle.exists() else tiny_bundle(bundle.parent, name, **options)
        model = models.add_model_at(self.library, bundle, "ana", self.now)
        sending.send(self.fleet, model, ["bench"], "ana", self.now, untried)
        return model

    def send_lesson(self, *labels):
        lesson = lessons.add_lesson(self.library, "june", examples(*labels), "ana", self.now)
        sending.send(self.fleet, lesson, ["bench"], "ana", self.now)
        return lesson

    def take_back(self, rollout):
        return sending.take_back(self.fleet, rollout, ["bench"], "ana", self.now)

    def state(self, rollout):
        with self.fleet.engine.connect() as connection:
            return sending.progress(connection, rollout)[0]

    def pieces_for(self, trap, fetch):
        payload = fetch if isinstance(fetch, bytes) else json.dumps(fetch).encode()
        self.pieces.take(Incoming(f"traps/{trap}/fetch", payload), self.now)
        heads = self.pieces.heads()
        for number in heads:
            self.pieces.remove(number)
        return [message.encoded for message in heads.values()]

    def fetch(self, most=1000, seconds_each=0.5):
        """Stay awake as the daemon would, or until `most` pieces have come."""
        self.wake()
        while self.inbox.is_busy and most:
            self.bench.world.now += timedelta(seconds=seconds_each)
            for piece in (
                self.pieces_for("bench", self.asked.popleft().encoded) if self.asked else ()
            ):
                if piece := self.spoil(piece):
                    self.carried.append(piece)
                    self.receiver.hear(piece)
                    most -= 1
            self.inbox.apply()
        self.answer()
        self.report()

    @property
    def carried_bytes(self):
        return sum(map(len, self.carried))
