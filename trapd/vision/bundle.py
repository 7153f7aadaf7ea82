"""A model bundle: a folder of ONNX networks, described and checksummed by `model.json`."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError

from trapd.config.documents import Section, explain
from trapd.errors import TrapError, words_of
from trapd.files import write_whole
from trapd.notices import Notice

FORMAT = 3
SHIPPED = Path(__file__).parents[1] / "models" / "corn-resnet"
DETECTOR = "detector.onnx"
IDENTIFIER = "identifier.onnx"
WEIGHTS = "weights.bin"
COMMON_WEIGHTS = "common_weights.bin"
EXAMPLES = "examples.npz"
TRIAL = "trial.npz"
_SUFFIXES = ("onnx", "bin", "npz")


def for_cpu(name: str) -> str:
    """The name of a file's twin in 8 bits."""
    return name.replace(".", "_cpu.")


class Geometry(Section):
    """With no `px_per_mm`, the whole photo is fitted into the network's input.

    The scale rises toward `most_px_per_mm` as far as that takes no more tiles.
    """

    input_size: tuple[PositiveInt, PositiveInt]
    px_per_mm: PositiveFloat | None = None
    most_px_per_mm: PositiveFloat | None = None
    overlap_mm: PositiveFloat = 55

    def scale_for(self, width: int, height: int, width_mm: float) -> float:
        if self.px_per_mm is None:
            return min(self.input_size[0] / width, self.input_size[1] / height)
        return self.px_per_mm * width_mm / width


class Suppression(Section):
    """A box with more than the share `inside` in a better box is likely a part of that moth."""

    inside: float = Field(1, gt=0, le=1)
    method: Literal["gaussian", "linear", "plain"] = "gaussian"
    sigma: PositiveFloat = 0.5
    iou: float = Field(0.45, gt=0, lt=1)


class DetectorSpec(Geometry):
    """If it `sees_heaps`, each row ends with how many neighbours the moth has.

    A find with less than `least_contrast` is a stain.
    """

    classes: tuple[str, ...] = Field(min_length=1)
    threshold: float = Field(gt=0, lt=1)
    suppression: Suppression = Suppression()
    sees_heaps: bool = False
    least_contrast: float = Field(0, ge=0, lt=1)


class IdentifierSpec(Section):
    """`look_alikes` is how much of a find's logit comes from the finds that look like it."""

    look_alikes: float = Field(0, ge=0, le=1)
    crop_px: PositiveInt
    batch: PositiveInt
    moth_threshold: float = Field(ge=0, lt=1)
    name_threshold: float = Field(ge=0, lt=1)


class Calibration(Section):
    """What was fitted on traps that the networks had not seen.

    `weights` are for `scores.evidence`. Without them, a score is the product of the two networks'.
    `heaps` scales the estimate of buried moths, and `near` is as `heaps.buried_moths` takes it.

    `false` is how much the lower bound leaves out, as `scores.are_sure` takes it. The upper bound
    has the finds whose odds are `doubtful` times the threshold's. It adds the share `missed` of the
    counted finds, and `missed_in_heaps` of the buried moths.
    """

    weights: tuple[float, float, float, float, float, float] | None = None
    heaps: float = Field(1, ge=0, le=10)
    near: float = Field(1, gt=0, le=10)
    false: float = Field(3, ge=0, le=10)
    doubtful: float = Field(0.5, gt=0, le=1)
    missed: float = Field(0, ge=0, le=10)
    missed_in_heaps: float = Field(0.5, ge=0, le=10)


class Manifest(Section):
    format: int = FORMAT
    name: str
    detector: DetectorSpec
    identifier: IdentifierSpec | None = None
    calibration: Calibration = Calibration()
    sha256: dict[Annotated[str, Field(pattern=rf"^\w+\.({'|'.join(_SUFFIXES)})$")], str] = {}
    learned_from: tuple[str, ...] = ()
    network: dict[str, Any] = {}
    accuracy: dict[str, Any] = {}

    @property
    def threshold(self) -> float:
        """The score from which a find is counted."""
        return self.identifier.moth_threshold if self.identifier else self.detector.threshold


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @property
    def id(self) -> str:
        """The name, and a digest of all that decides a count."""
        decisive = self.manifest.model_dump(
            include={"detector", "identifier", "calibration", "sha256"}, exclude_unset=True
        )
        digest = hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()
        return f"{self.manifest.name}@{digest[:8]}"

    def read(self, name: str) -> bytes:
        """A file of the bundle, checked against its SHA-256."""
        try:
            data = (self.folder / name).read_bytes()
        except OSError as error:
            raise TrapError(
                Notice("model_unreadable", file=self.folder / name, cause=words_of(error))
            ) from error
        if hashlib.sha256(data).hexdigest() != self.manifest.sha256.get(name):
            raise TrapError(Notice("model_damaged", file=self.folder / name))
        return data

    def network(self, name: str) -> Path:
        """A network's file, checked along with the weights that it may refer to."""
        network = self.read(name)
        for file in self.manifest.sha256:
            if file.endswith(".bin") and re.search(rb"(?<!_)" + file.encode(), network):
                self.read(file)
        return self.folder / name


def open_bundle(folder: Path | None = None) -> Bundle:
    path = (folder or SHIPPED) / "model.json"
    try:
        return Bundle(path.parent, read_manifest(path.read_bytes(), path))
    except OSError as error:
        raise TrapError(Notice("model_missing", file=path, cause=words_of(error))) from error


def read_manifest(data: bytes, path: Path) -> Manifest:
    """`path` is for its errors."""
    try:
        document = json.loads(data)
        if isinstance(document, dict) and document.get("format", FORMAT) not in (1, 2, FORMAT):
            raise TrapError(Notice("model_too_new", file=path, format=document["format"]))
        return Manifest.model_validate(document)
    except ValidationError as error:
        raise TrapError(Notice("model_unreadable", file=path, cause=explain(error))) from error
    except (ValueError, RecursionError) as error:
        raise TrapError(Notice("model_not_json", file=path, cause=error)) from error


def seal(folder: Path, manifest: Manifest) -> Bundle:
    """Write `model.json` for the files that are in the folder."""
    files = sorted(file for suffix in _SUFFIXES for file in folder.glob(f"*.{suffix}"))
    digests = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
    sealed = manifest.model_copy(update={"sha256": digests})
    write_whole(folder / "model.json", f"{sealed.model_dump_json(indent=2)}\n".encode())
    return open_bundle(folder)
