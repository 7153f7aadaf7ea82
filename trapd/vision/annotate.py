"""The tray with a box on each moth, and the counts beneath."""

from collections.abc import Sequence

import cv2
import numpy as np
import simplejpeg

from trapd.records import Moth
from trapd.species import NOT_A_MOTH, colour_of, display_name, tally
from trapd.vision.photo import Photo, resized

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_WHITE, _INK = (255, 255, 255), (30, 30, 30)


def annotated(photo: Photo, moths: Sequence[Moth], width: int = 2000) -> np.ndarray:
    """A moth that was there already gets a thin box and is not counted."""
    picture = resized(photo.pixels, width / max(photo.pixels.shape[:2])).copy()
    scale, unit = picture.shape[1] / photo.width, width / 1000
    for moth in moths:
        if moth.species == NOT_A_MOTH:
            continue
        x1, y1, x2, y2 = (round(value * scale) for value in moth.box)
        colour = _rgb(moth.species)
        cv2.rectangle(picture, (x1, y1), (x2, y2), colour, round(1.6 * unit) if moth.new else 1)
        if moth.new:
            text = display_name(moth.species) + (f" +{moth.buried}" if moth.buried else "")
            (long, high), _ = cv2.getTextSize(text, _FONT, 0.3 * unit, 1)
            top = max(y1, high + 7)
            cv2.rectangle(picture, (x1 - 1, top - high - 7), (x1 + long + 6, top), colour, -1)
            cv2.putText(picture, text, (x1 + 3, top - 5), _FONT, 0.3 * unit, _WHITE, 1, cv2.LINE_AA)
    return np.vstack([picture, _legend([m for m in moths if m.new], picture.shape[1], unit)])


def annotated_jpeg(photo: Photo, moths: Sequence[Moth], most_bytes: int = 2_000_000) -> bytes:
    for width, quality in ((2000, 85), (1600, 75), (1280, 65), (1000, 55), (700, 45), (400, 30)):
        picture = annotated(photo, moths, width)
        jpeg = bytes(simplejpeg.encode_jpeg(picture, quality, colorsubsampling="420"))
        if len(jpeg) <= most_bytes:
            break
    return jpeg


def _legend(moths: Sequence[Moth], width: int, unit: float) -> np.ndarray:
    counts = tally(moths, ())
    step, line = round(195 * unit), round(34 * unit)
    across = max(1, width // step)
    strip = np.full((line * -(-len(counts) // across), width, 3), 255, np.uint8)
    for n, (key, count) in enumerate(counts.items()):
        x, y = n % across * step + line // 3, n // across * line + line // 4
        cv2.rectangle(strip, (x, y), (x + line // 2, y + line // 2), _rgb(key), -1)
        at, text = (x + 3 * line // 4, y + line * 2 // 5), f"{display_name(key)} {count}"
        cv2.putText(strip, text, at, _FONT, 0.5 * unit, _INK, max(1, round(unit)), cv2.LINE_AA)
    return strip


def _rgb(key: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour_of(key)[1:]))
