"""A counter for photos that stand alone: it keeps its model loaded, and can be taught."""

import functools
import os
import tempfile
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypedDict, cast

from trapd import records
from trapd.analysis.catch.scale import lengths_mm
from trapd.api.photos import AnyPhoto, PathLike, content_of, path_of
from trapd.api.results import Moth, Result
from trapd.config import WIDTHS_MM, Config, CountingConfig, load_counting_config
from trapd.control.lock import locked
from trapd.errors import TrapError, UsageError
from trapd.files import write_whole
from trapd.species import (
    UNIDENTIFIED,
    count_keys,
    display_name,
    parse_class_map,
    species_key,
    species_list,
    split_names,
)
from trapd.tasks.worker.counting import count_photo
from trapd.tasks.worker.model import Model, model_for
from trapd.vision.annotate import annotated_jpeg
from trapd.vision.bundle import open_bundle
from trapd.vision.photo import Outline
from trapd.vision.teaching import teacher
from trapd.vision.teaching.lesson_file import unpack
from trapd.vision.teaching.lessons import Lessons
from trapd.vision.teaching.pictures import Picture
from trapd.vision.teaching.sources import read_examples

Names = str | Iterable[str]


class Taught(TypedDict):
    examples: int
    accuracy: float


class Report(TypedDict):
    """Accuracies are shares, by cross-validation over all of the site's examples."""

    kept: bool
    at_fault: list[str]
    accuracy_before: float
    accuracy: float
    species: dict[str, Taught]
    advice: list[str]


class Counter:
    """Counts many photos with one loaded model.

    `width_mm` is how wide the scene in a photo is. `lures` are the species that the trap is baited
    for, and `species` those to count. `model` is a bundle's folder, and `lessons` the folder that
    keeps what is taught. A trap's `config` gives each of these that is left out, and its outline.
    """

    def __init__(
        self,
        width_mm: float | None = None,
        *,
        lures: Names | None = None,
        species: Names | None = None,
        model: PathLike | None = None,
        lessons: PathLike | None = None,
        config: PathLike | CountingConfig | None = None,
    ) -> None:
        bundle = None if model is None else Path(model)
        self.width_mm: float | None = None
        self.lures: tuple[str, ...] = ()
        self._outline: Outline = None
        if config is None:
            self._model = Model(open_bundle(bundle), None, None)
        else:
            site = config if isinstance(config, Config) else load_counting_config(Path(config))
            self._model = model_for(site, model=bundle)
            self.width_mm, self._outline, self.lures = _in_force(site)
        if width_mm is not None:
            self.width_mm = self._width(width_mm)
        if lessons is not None:
            self._model.lessons = Lessons(Path(lessons))
        if species is not None:
            try:
                self._model.species = species_list(species)
            except ValueError as error:
                raise UsageError(f"species: {error}") from None
        if lures is not None:
            self.lures = self._lure_keys(lures)

    @property
    def species(self) -> list[str]:
        """The keys of a result's `counts`."""
        return count_keys([*self._model.run(lambda counter: counter.species), UNIDENTIFIED])

    @property
    def untaught(self) -> list[str]:
        """The listed species that have no count, since the model cannot name them yet."""
        return [key for key in self._model.species if key not in self.species]

    def count(
        self, photo: AnyPhoto, width_mm: float | None = None, *, annotate: PathLike | None = None
    ) -> Result:
        """Count a file, its bytes, a PIL image, or an RGB array. Raises PhotoError for a bad one.

        `annotate` names a JPEG to write, with a box on each moth.
        """
        width_mm, path = self._width(width_mm), path_of(photo)
        if annotate and path and Path(annotate).resolve() == path.resolve():
            raise UsageError("annotate: that is the photo itself; give another file")
        counted = count_photo(self._model, content_of(photo), width_mm, self._outline, self.lures)
        found, seen = counted.count, counted.photo
        if annotate:
            write_whole(Path(annotate), annotated_jpeg(seen, found.moths))
        return Result(
            photo=path,
            **counted.summary,
            moths=_moths(found.moths, seen.width / width_mm),
            doubtful=_moths(found.doubtful, seen.width / width_mm),
            taken_at=seen.taken_at,
            size=(seen.width, seen.height),
            width_mm=width_mm,
            lures=self.lures,
            provisional=found.provisional,
            model=found.model,
            runtime=found.runtime,
        )

    def teach(
        self,
        folder: PathLike,
        width_mm: float | None = None,
        *,
        rename: Mapping[str, str] | None = None,
    ) -> Report:
        """Learn from `<species>/*.jpg`, photos with VOC, YOLO or COCO boxes, or a lesson's file.

        `rename` maps the folder's labels to species. Raises TrapError if the lesson is refused.
        Without `lessons` or a `config`, the lesson lasts as long as this counter.
        """
        pairs = [f"{theirs}={ours}" for theirs, ours in (rename or {}).items()]
        examples = self.examples_in(Path(folder), width_mm, pairs, warnings.warn)
        report = self.learn(examples)
        raise_if_refused(report)
        return report

    def examples_in(
        self,
        folder: Path,
        width_mm: float | None,
        pairs: Iterable[str],
        warn: Callable[[str], None],
    ) -> list[Picture]:
        """The first step of `teach`. `pairs` are as for `trapctl teach --map`."""
        class_map = parse_class_map(pairs)
        if folder.is_file():
            if class_map:
                raise UsageError(f"{folder}: a lesson's file has its labels, and takes no map")
            with folder.open("rb") as file:
                return unpack(file)
        width = self._width(width_mm)
        examples, passed_over = self._model.run(
            lambda counter: read_examples(folder, counter, width, class_map)
        )
        for line in passed_over:
            warn(f"Passed over {line}")
        if not examples:
            raise TrapError(f"{folder}: no examples; give <species>/*.jpg, or photos with boxes")
        return examples

    def learn(self, examples: Sequence[Picture]) -> Report:
        """The second step of `teach`. A running trap owns its lessons, so they are refused."""
        if self._model.lessons is None:
            self._scratch = tempfile.TemporaryDirectory(prefix="trapd-lessons-")
            self._model.lessons = Lessons(Path(self._scratch.name))
        lessons, umask = self._model.lessons, os.umask(0o007)
        try:
            with locked(lessons.folder.parent):
                report = self._model.run(lambda counter: teacher.teach(counter, lessons, examples))
                self._model.run(lambda counter: teacher.load_teaching(counter, lessons))
        finally:
            os.umask(umask)  # the lock sets it for the whole process
        return cast(Report, report)

    def _width(self, given: float | None) -> float:
        width_mm = self.width_mm if given is None else given
        if width_mm is None:
            raise UsageError(
                "give width_mm: how many millimetres the photo shows from side to side"
            )
        if not WIDTHS_MM[0] <= width_mm <= WIDTHS_MM[1]:
            raise UsageError("width_mm must be from {} to {} millimetres".format(*WIDTHS_MM))
        return float(width_mm)

    def _lure_keys(self, names: Names) -> tuple[str, ...]:
        given = {species_key(name): name for name in split_names(names)}
        keys = {key: name for key, name in given.items() if key not in ("", "none")}
        known = [*self.species[:-1], *self.untaught] if keys else []
        for key, name in keys.items():
            if key not in known:
                raise UsageError(f"lures: the model knows no {name.strip()}; use {','.join(known)}")
        return tuple(sorted(keys))


def count(
    photo: AnyPhoto,
    width_mm: float,
    *,
    lures: Names = (),
    species: Names = (),
) -> Result:
    """Count the moths in one photo with the shipped model, which stays loaded for the next call.

    `photo` is a file, its bytes, a PIL image or an RGB array. `width_mm` is how wide its scene is.
    """
    return _shipped(tuple(split_names(lures)), tuple(split_names(species))).count(photo, width_mm)


def raise_if_refused(report: Report) -> None:
    if not report["kept"]:
        raise TrapError(
            f"teaching: the examples of {', '.join(map(display_name, report['at_fault']))} look "
            "like another species and make naming worse, so nothing changed; check their labels"
        )


@functools.lru_cache(maxsize=1)
def _shipped(lures: tuple[str, ...], species: tuple[str, ...]) -> Counter:
    return Counter(lures=lures, species=species)


def _in_force(config: Config) -> tuple[float | None, Outline, tuple[str, ...]]:
    """The trap's width, outline and lures."""
    from trapd.storage.reader import reading_trap
    from trapd.tasks.catch.readings import baited_for
    from trapd.tasks.trap import outline_in_force, width_in_force

    with reading_trap(config.storage.directory) as store:
        state = store.stored_state() if store else None
        lures = baited_for(store, records.utc_now()) if store else ()
    return width_in_force(config, state), outline_in_force(config, state), lures


def _moths(found: Sequence[records.Moth], px_per_mm: float) -> list[Moth]:
    return [
        Moth(
            moth.species,
            moth.box,
            round(length, 1),
            moth.score,
            moth.certainty,
            moth.sure,
            moth.buried,
        )
        for moth, length in zip(found, lengths_mm(found, px_per_mm), strict=True)
    ]
