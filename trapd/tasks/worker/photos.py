"""Takes, stores and checks photos. It loads no model, so a broken one cannot lose a photo."""

import base64
import contextlib
import io
from collections.abc import Sequence
from pathlib import Path

import simplejpeg
from PIL import Image

from trapd.config import DEFAULT_WIDTH_MM, Config
from trapd.errors import PhotoError, TrapError
from trapd.files import write_whole
from trapd.hardware import cameras
from trapd.notices import Notice
from trapd.records import Capture, Corners, Moth, PhotoFile
from trapd.tasks.worker.protocol import NEW_VIEW, PhotoRequest, Preview
from trapd.vision import previews, quality
from trapd.vision.annotate import annotated_jpeg
from trapd.vision.outline import propose_outline
from trapd.vision.photo import DETAIL_PX_PER_MM, Photo, decode, read_photo, resized
from trapd.vision.survey import Survey
from trapd.vision.synthetic.camera import photograph

_SHOWN_WIDTH_PX = 1600
_CROP_PX_PER_MM = 6


class Photographer:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._recent: dict[Path, Photo] = {}

    def expose(self, capture: Capture | None) -> bytes:
        """The camera's answer, for a capture or for a preview."""
        config = self.config
        if not config.simulated:
            return cameras.take_photo(config.camera, capture.source if capture else None)
        size = config.camera.size or (4000, 3000)
        moths_arrive = capture is not None and capture.purpose == "catch"
        width_mm = config.trap.photo_width_mm or DEFAULT_WIDTH_MM
        seed = [capture.sequence, *config.trap.id.encode()] if capture else None
        return photograph(config.storage.directory, width_mm, size, moths_arrive, seed)

    def read(self, path: Path, enough_width: float) -> Photo:
        """Keeps the last two decoded, since a cycle checks, counts and compares the same two."""
        photo = self._recent.pop(path, None)
        if photo is None or photo.pixels.shape[1] < min(enough_width, photo.width):
            photo = read_photo(path, enough_width)
        self._recent = dict([*self._recent.items(), (path, photo)][-2:])
        return photo

    def take(self, request: PhotoRequest) -> PhotoFile:
        data = self.expose(request.capture)
        photo = self._decode(data, request.capture.width_mm, request.capture.source)
        kind = (Image.open(io.BytesIO(data)).format or "").lower()
        path = request.stem.with_suffix(".jpg" if kind in ("jpeg", "mpo") else f".{kind}")
        write_whole(path, data)
        self._recent[path] = photo
        return self._check(request, path, photo)

    def check_stored(self, request: PhotoRequest) -> PhotoFile | None:
        path = next(request.stem.parent.glob(f"{request.stem.name}.*"), None)
        width = _enough_width(request.capture.width_mm)
        return self._check(request, path, read_photo(path, width)) if path else None

    def preview(
        self, width_mm: float | None, outline: Corners | None, reference: Path | None
    ) -> Preview:
        """A photo for aiming and focusing. It is not stored."""
        photo = self._decode(self.expose(None), width_mm)
        small = resized(photo.pixels, min(1, _SHOWN_WIDTH_PX / photo.pixels.shape[1]))
        jpeg = simplejpeg.encode_jpeg(small, 80, colorsubsampling="420")
        verdict = quality.judge(photo, width_mm, outline, self._reference(reference, width_mm))
        survey = Survey(photo, width_mm or quality.ROUGH_WIDTH_MM, outline)
        return Preview(
            jpeg_base64=base64.b64encode(jpeg).decode(),
            size=(photo.width, photo.height),
            px_per_mm=photo.width / width_mm if width_mm else None,
            sharpness=round(100 * survey.sharpness),
            doubt=verdict.doubt,
            flags=verdict.flags,
            outline=outline or propose_outline(photo),
            outline_is_proposed=outline is None,
        )

    def annotate(self, photo: Path, moths: Sequence[Moth], most_bytes: int) -> bytes:
        return annotated_jpeg(read_photo(photo, _SHOWN_WIDTH_PX), moths, most_bytes)

    def shrink(
        self, photo: Path, width_mm: float, moths: Sequence[Moth], most_bytes: int
    ) -> tuple[bytes, bytes]:
        enough = max(_CROP_PX_PER_MM * width_mm, _SHOWN_WIDTH_PX)
        return previews.preview_of(read_photo(photo, enough), moths, most_bytes)

    def full_jpeg(self, photo: Path, most_bytes: int) -> bytes:
        return previews.full_jpeg(read_photo(photo), most_bytes)

    def _decode(self, data: bytes, width_mm: float | None, file: str | None = None) -> Photo:
        try:
            return decode(data, _enough_width(width_mm))
        except PhotoError as error:
            origin = (
                Notice("camera_url_and_login") if self.config.camera.url else Notice("the_camera")
            )
            raise TrapError(
                Notice("camera_bad_photo", problem=error, check=file or origin)
            ) from None

    def _reference(self, path: Path | None, width_mm: float | None) -> Photo | None:
        with contextlib.suppress(PhotoError):
            return self.read(path, _enough_width(width_mm)) if path else None
        return None

    def _check(self, request: PhotoRequest, path: Path, photo: Photo) -> PhotoFile:
        digest, width_mm = quality.frame_digest(photo), request.capture.width_mm
        reference = self._reference(request.reference, width_mm)
        cleared = request.swept or request.serviced
        doubt, flags = quality.judge(photo, width_mm, request.outline, reference, cleared)
        if doubt and request.serviced:  # the camera may have been moved or replaced
            doubt, flags = quality.judge(photo, width_mm, request.outline)
            flags = (*flags, NEW_VIEW)
        if digest == request.last_digest and not doubt:
            path.unlink()
            raise TrapError(Notice("camera_frozen"))
        size = self.config.camera.size
        if size and sorted(size) != sorted((photo.width, photo.height)):
            doubt = Notice("photo_wrong_size", width=photo.width, height=photo.height)
        return PhotoFile(
            file=path.name,
            width=photo.width,
            height=photo.height,
            size_bytes=path.stat().st_size,
            digest=digest,
            doubt=doubt,
            flags=flags,
        )


def _enough_width(width_mm: float | None) -> float:
    return DETAIL_PX_PER_MM * (width_mm or quality.ROUGH_WIDTH_MM)
