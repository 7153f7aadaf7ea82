"""Decodes a photo strictly, since a lenient decoder turns half a photo into a low count."""

import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from trapd.config.limits import PHOTO_BYTES, PHOTO_MIN_SIDE, PHOTO_PIXELS
from trapd.errors import PhotoError, words_of
from trapd.notices import Notice
from trapd.vision.jpeg import decode_whole

# The corners of the tray, as shares of the photo's width and height.
Outline = Sequence[tuple[float, float]] | None
# A crop of a 22 mm moth at this scale just fills the classifier's input.
DETAIL_PX_PER_MM = 4.5
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "HEIF")
# EXIF orientation: (mirror first, then this many quarter turns anticlockwise).
_ORIENTATIONS = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}
pi_heif.register_heif_opener()


@dataclass(frozen=True)
class Photo:
    """Upright RGB pixels, which may be fewer than the upright `width` and `height` of the file."""

    pixels: np.ndarray
    width: int
    height: int
    taken_at: datetime | None = None

    @property
    def scale(self) -> float:
        return float(self.pixels.shape[1]) / self.width

    @staticmethod
    def of(pixels: np.ndarray) -> "Photo":
        return Photo(pixels, pixels.shape[1], pixels.shape[0])


def resized(pixels: np.ndarray, scale: float) -> np.ndarray:
    size = (max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale)))
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        half = (pixels.shape[1] // 2, pixels.shape[0] // 2)
        pixels = cv2.resize(pixels, half, interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(PHOTO_BYTES + 1)
    except OSError as error:
        raise PhotoError(Notice("photo_unreadable", cause=words_of(error))) from error


def read_photo(path: Path, enough_width: float | None = None) -> Photo:
    return decode(read_bytes(path), enough_width)


def decode(data: bytes, enough_width: float | None = None, min_side: int = PHOTO_MIN_SIDE) -> Photo:
    """Decode all of a photo. A JPEG is halved while it stays `enough_width` pixels wide."""
    try:
        image = _opened(data, min_side)
        mirror, turns = _ORIENTATIONS.get(_orientation(image), (0, 0))
        width, height = image.size[::-1] if turns % 2 else image.size
        if image.format in ("JPEG", "MPO"):
            shrink = next((n for n in (8, 4, 2) if width / n >= (enough_width or width)), 1)
            pixels = _jpeg_pixels(data, image, shrink)
        else:
            pixels = rgb_pixels(image)
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise PhotoError(Notice("photo_damaged", cause=error)) from error
    upright = np.rot90(pixels[:, ::-1] if mirror else pixels, turns)
    return Photo(np.ascontiguousarray(upright), width, height, taken_at(image))


def taken_at(image: Image.Image) -> datetime | None:
    """The camera's own time, with a zone only if it gave one. A faulty one is none."""
    tag = ExifTags.Base
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exif = image.getexif()
            tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
        when = re.findall(r"\d+", tags.get(tag.DateTimeOriginal) or tags[tag.DateTime])
        offset = re.findall(r"[+-]\d\d:\d\d", str(tags.get(tag.OffsetTimeOriginal)))
        return datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*when) + "".join(offset))
    except Exception:  # Pillow raises many kinds on damaged tags, and no count may fail for that
        return None


def check_size(width: int, height: int, min_side: int = PHOTO_MIN_SIDE) -> None:
    if width * height > PHOTO_PIXELS:
        raise _too_many_pixels()
    if min(width, height) < min_side:
        raise PhotoError(Notice("photo_too_small", width=width, height=height))


def _too_many_pixels() -> PhotoError:
    return PhotoError(Notice("photo_too_many_pixels", megapixels=PHOTO_PIXELS // 10**6))


def _opened(data: bytes, min_side: int) -> Image.Image:
    if not data:
        raise PhotoError(Notice("photo_empty"))
    if len(data) > PHOTO_BYTES:
        raise PhotoError(Notice("photo_too_large", mb=PHOTO_BYTES // 10**6))
    # WeasyPrint sets it for the whole process, and half a photo would then be counted.
    ImageFile.LOAD_TRUNCATED_IMAGES = False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise _too_many_pixels() from error
    except UnidentifiedImageError as error:
        if b"<" in data[:8]:
            raise PhotoError(Notice("photo_is_web_page")) from error
        raise PhotoError(Notice("photo_unknown_format")) from error
    check_size(*image.size, min_side)
    return image


def _orientation(image: Image.Image) -> int:
    # Pillow turns a TIFF upright by itself.
    return 1 if image.format == "TIFF" else image.getexif().get(ExifTags.Base.Orientation, 1)


def _jpeg_pixels(data: bytes, image: Image.Image, shrink: int) -> np.ndarray:
    size = {"min_width": -(-image.width // shrink), "min_height": -(-image.height // shrink)}
    if image.mode == "CMYK":
        decode_whole(data, "CMYK", **size)
        return rgb_pixels(image)
    return decode_whole(data, "RGB", **size)


def rgb_pixels(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I;16"):  # Pillow would clip these to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.array(image.convert("RGB"))
