"""What the cycle asks of the worker. A simulated season answers these calls too."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypedDict

from trapd.notices import Notice
from trapd.records import Box, Capture, Corners, Count, Moth, PhotoFile

# The faults with which a photo is still counted.
PHOTO_FLAGS = {
    "no_colour": Notice("photo_no_colour"),
    "misted": Notice("photo_misted"),
    "coarse": Notice("photo_coarse"),
}
NEW_VIEW = "new_view"  # after a service: a good photo, which cannot be compared with the last


class PhotoRequest(NamedTuple):
    """A photo to take: its path without the suffix, and what it is checked against.

    The tray may have been `swept`, or the trap `serviced`, since the `reference` photo.
    """

    capture: Capture
    stem: Path
    reference: Path | None
    last_digest: str | None
    outline: Corners | None = None
    swept: bool = False
    serviced: bool = False


class Earlier(NamedTuple):
    """The capture whose moths are old. It lacks `photo` if deleted, and `moths` if uncounted."""

    photo: Path | None
    moths: Sequence[Moth] | None


class CleanTray(NamedTuple):
    """The photo after the last sweep or service, and the fixtures in it."""

    photo: Path
    fixtures: Sequence[Box]


class CountRequest(NamedTuple):
    """`follows` is what has just cleared the tray. `cpu_only` is for the try after a crash."""

    photo: Path
    width_mm: float
    earlier: Earlier | None = None
    outline: Corners | None = None
    lures: Sequence[str] = ()
    clean: CleanTray | None = None
    follows: Literal["sweep", "service"] | None = None
    cpu_only: bool = False


class Preview(TypedDict):
    """`outline` is None for the whole photo. A proposed one was not set by a person."""

    jpeg_base64: str
    size: tuple[int, int]
    px_per_mm: float | None
    sharpness: int
    doubt: str | None
    flags: tuple[str, ...]
    outline: Corners | None
    outline_is_proposed: bool


class Summary(TypedDict):
    """The count of a photo that is not stored, with the same keys as a catch."""

    counts: dict[str, int]
    bounds: dict[str, tuple[int, int]] | None
    total_bounds: tuple[int, int] | None
    flags: tuple[str, ...]


class CycleWorker(Protocol):
    def take_photo(self, request: PhotoRequest) -> PhotoFile:
        """Take a photo, store it, and check its quality."""

    def check_photo(self, request: PhotoRequest) -> PhotoFile | None:
        """Check the photo that an interrupted `take_photo` stored, if it did."""

    def count(self, request: CountRequest) -> Count: ...

    def annotate(self, photo: Path, moths: Sequence[Moth], most_bytes: int) -> bytes:
        """The tray with a box on each moth, as a JPEG."""

    def shrink(
        self, photo: Path, width_mm: float, moths: Sequence[Moth], most_bytes: int
    ) -> tuple[bytes, bytes]:
        """A small JPEG of the tray, and one of the moths' crops."""

    def full_jpeg(self, photo: Path, most_bytes: int) -> bytes: ...


class RolloutWorker(Protocol):
    def teach_file(self, file: Path, sent: str) -> dict[str, Any]:
        """Teach a lesson's file. The report has `kept`, `at_fault` and the accuracy."""

    def load_for_trial(self, bundle: Path | None) -> None:
        """Load a model in place of the last one on trial, and see that it runs."""

    def find_in_trial(self, request: CountRequest, review: str) -> list[Moth]:
        """`review` names the lesson that this photo's review gave."""
