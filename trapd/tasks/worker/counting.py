"""Counts and names the moths in a photo, and learns from examples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from trapd.analysis.catch.finds import Finds
from trapd.analysis.catch.scale import fits_width, lengths_mm
from trapd.config import Config
from trapd.errors import PhotoError
from trapd.files import photos_in
from trapd.records import Correction, Count
from trapd.species import tally
from trapd.tasks.worker.leftovers import sort_out
from trapd.tasks.worker.model import Model, model_for
from trapd.tasks.worker.protocol import CountRequest, Summary
from trapd.vision import quality
from trapd.vision.annotate import annotated_jpeg
from trapd.vision.counter import Counter
from trapd.vision.outline import propose_outline
from trapd.vision.photo import DETAIL_PX_PER_MM, Outline, Photo, decode, read_photo
from trapd.vision.teaching import teacher
from trapd.vision.teaching.lesson_file import unpack
from trapd.vision.teaching.lessons import Lessons
from trapd.vision.teaching.pictures import Picture, picture_of
from trapd.vision.teaching.synthetic_lesson import drawn_examples

_LENIENCY = 5


@dataclass(frozen=True)
class Counted:
    """A photo that stands alone. `flags` are those that a reading of it would have."""

    photo: Photo
    count: Count
    flags: tuple[str, ...]

    @property
    def summary(self) -> Summary:
        count = self.count
        counts = tally(count.moths, count.species)
        finds = Finds(count.moths, count.doubtful, count.hidden)
        return Summary(
            counts=counts,
            bounds=finds.bounds(counts) if count.uncertain else None,
            total_bounds=finds.total_bounds if count.uncertain else None,
            flags=self.flags,
        )


def count_photo(
    model: Model,
    given: bytes | Photo,
    width_mm: float,
    outline: Outline = None,
    lures: Sequence[str] = (),
) -> Counted:
    """Decode, check and count a photo that stands alone, such as one given to `trapctl count`."""

    def job(counter: Counter) -> Counted:
        enough = counter.enough_width(width_mm)
        photo = given if isinstance(given, Photo) else decode(given, enough)
        doubt, flags = quality.judge(photo, width_mm, outline)
        if doubt:
            raise PhotoError(doubt)
        tray = outline or propose_outline(photo)
        found = counter.examine(photo, width_mm, tray, lures)
        finds = Finds(found.counted.moths(), found.doubtful.moths(), found.hidden)
        count = _count_of(counter, photo, width_mm, tray, finds, lures)
        fits = fits_width(lengths_mm(count.moths, photo.width / width_mm), lures)
        own = {
            "uncertain": count.uncertain,
            "crowded": count.crowded,
            **finds.flags(count.lure),
            "width_doubtful": fits is False,
        }
        return Counted(photo, count, (*(flag for flag in own if own[flag]), *flags))

    return model.run(job)


class MothCounter:
    """Counts with the trap's model and lessons. `read` decodes a stored photo."""

    def __init__(self, config: Config, read: Callable[[Path, float], Photo]) -> None:
        self.config, self.read = config, read
        self.lessons = Lessons(config.storage.directory)

    @cached_property
    def model(self) -> Model:
        if self.config.simulated and not self.lessons.all():
            self.lessons.add(teacher.keep(self.lessons, drawn_examples()))
        return model_for(self.config)

    def count(self, request: CountRequest) -> Count:
        gpu_fault = "the engine crashed or hung" if request.cpu_only else None
        count = self.model.run(lambda counter: self._count(counter, request), gpu_fault)
        return count.but(runtime_note=self.model.note)

    def _count(self, counter: Counter, request: CountRequest) -> Count:
        mm = request.width_mm
        photo = self.read(request.photo, counter.enough_width(mm))
        tray = request.outline or propose_outline(photo)
        found = counter.examine(photo, mm, tray, request.lures)
        sorted_out = sort_out(
            found,
            photo,
            request,
            lambda path: self.read(path, counter.enough_width(mm)),
            lambda before: counter.count(before, mm, tray, _LENIENCY),
        )
        finds = Finds(sorted_out.moths, sorted_out.doubtful, found.hidden)
        count = _count_of(counter, photo, mm, tray, finds, request.lures)
        return count.but(fixtures=tuple(sorted_out.fixtures), compared=sorted_out.compared)

    def count_upload(
        self, data: bytes, width_mm: float, lures: Sequence[str]
    ) -> tuple[Summary, bytes]:
        """The count and the annotated picture. A simulated trap's lessons fit no real photo."""
        model = model_for(self.config, taught=False) if self.config.simulated else self.model
        counted = count_photo(model, data, width_mm, None, lures)
        return counted.summary, annotated_jpeg(counted.photo, counted.count.moths, 600_000)

    def teach(self, folder: Path) -> dict[str, Any]:
        """`folder` holds examples as they are kept, in a subfolder for each label."""
        pictures = [Picture(p.name, p.read_bytes(), p.parent.name) for p in photos_in(folder)]
        return self.model.run(lambda counter: teacher.teach(counter, self.lessons, pictures))

    def teach_file(self, file: Path, sent: str) -> dict[str, Any]:
        with file.open("rb") as opened:
            pictures = unpack(opened)
        return self.model.run(lambda counter: teacher.teach(counter, self.lessons, pictures, sent))

    def learn(
        self, photo: Path, width_mm: float, review: str, corrections: Sequence[Correction]
    ) -> None:
        """Keep reviewed moths as examples. A person's label is not tested.

        They replace what this `review` has taught before. It is named for its first correction.
        """
        whole = read_photo(photo, 2 * DETAIL_PX_PER_MM * width_mm)
        pictures = [picture_of(whole, np.array(c.box), c.species, width_mm) for c in corrections]
        self.lessons.set_review(review, teacher.keep(self.lessons, pictures))


def _count_of(
    counter: Counter,
    photo: Photo,
    width_mm: float,
    tray: Outline,
    finds: Finds,
    lures: Sequence[str],
) -> Count:
    lure = counter.lure_that_names(lures)
    return Count(
        moths=tuple(finds.moths),
        doubtful=tuple(finds.doubtful),
        hidden=finds.hidden,
        uncertain=finds.uncertain,
        model=counter.model,
        runtime=counter.runtime,
        species=tuple(sorted({*counter.species, lure})) if lure else counter.species,
        lure=lure,
        provisional=counter.provisional,
        crowded=quality.is_crowded(photo, width_mm, tray),
    )
