"""Cuts insects out of photos of a pale tray."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from trapd.species import is_moth
from trapd.vision.boxes import share_inside, sizes
from trapd.vision.crops import crop
from trapd.vision.photo import read_photo
from trapd.vision.synthetic.sprites import Sprite
from trapnet.data.sets import UNSURE_LABEL, Labelled

_INK = 0.3


@dataclass
class Cutouts:
    moths: list[tuple[Sprite, str]] = field(default_factory=list)
    bycatch: list[Sprite] = field(default_factory=list)
    specks: list[Sprite] = field(default_factory=list)


def _disc(radius: float) -> np.ndarray:
    side = 2 * max(1, round(radius)) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))


def ink(pixels: np.ndarray, px_per_mm: float) -> np.ndarray:
    """How much darker than the bare tray each pixel is, in its darkest channel: 0 to 1."""
    shrink = 0.6 / px_per_mm
    small = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    bare = cv2.blur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, _disc(14)), (9, 9))
    bare = cv2.resize(np.maximum(bare, 1), (pixels.shape[1], pixels.shape[0]))
    shares = cv2.divide(cv2.GaussianBlur(pixels, (0, 0), px_per_mm / 6), bare, scale=200)
    red, green, blue = cv2.split(shares)
    return np.asarray(1 - cv2.min(cv2.min(red, green), blue) / np.float32(200))


def blobs(darkness: np.ndarray, px_per_mm: float) -> np.ndarray:
    """Boxes around everything solid and large enough to be a moth."""
    solid = cv2.morphologyEx((darkness > _INK).astype("u1"), cv2.MORPH_OPEN, _disc(px_per_mm))
    stats = cv2.connectedComponentsWithStats(solid)[2][1:]
    stats = stats[(stats[:, 4] > 18 * px_per_mm**2) & (stats[:, 2:4].max(1) > 7 * px_per_mm)]
    return np.hstack([stats[:, :2] - 3, stats[:, :2] + stats[:, 2:4] + 3]).astype(np.float32)


def with_unboxed_unsure(photo: Labelled, longest_mm: float = np.inf) -> Labelled:
    """Where many moths have no box, nothing unboxed of a moth's size may count as background."""
    decoded = read_photo(photo.path, 4.5 * photo.width_mm)
    px_per_mm = decoded.pixels.shape[1] / photo.width_mm
    found = blobs(ink(decoded.pixels, px_per_mm), px_per_mm) / decoded.scale
    found = found[sizes(found).max(1) * photo.width_mm / decoded.width < longest_mm]
    unboxed = found[share_inside(found, photo.boxes).max(1, initial=0) < 0.6]
    return photo.plus(unboxed, [UNSURE_LABEL] * len(unboxed))


def cut_out(
    pixels: np.ndarray, darkness: np.ndarray, box: np.ndarray, px_per_mm: float, legs_mm: float
) -> Sprite | None:
    """The insect in a box, or None where it touches the photo's edge or other things."""
    margin = round(4 * px_per_mm)
    x1, y1, x2, y2 = (int(value) for value in box)
    if min(x1, y1) < 2 or x2 > pixels.shape[1] - 2 or y2 > pixels.shape[0] - 2:
        return None
    left, top = max(x1 - margin, 0), max(y1 - margin, 0)
    area = np.s_[top : y2 + margin, left : x2 + margin]
    dark = darkness[area]
    inside = np.zeros(dark.shape, bool)
    inside[y1 - top : y2 - top, x1 - left : x2 - left] = True
    level = np.clip((np.median(dark[~inside]) + np.percentile(dark[inside], 75)) / 2, 0.18, 0.45)
    inked = (dark > level).astype(np.uint8)
    solid = cv2.morphologyEx(inked, cv2.MORPH_OPEN, _disc(0.7 * px_per_mm))
    count, parts = cv2.connectedComponents(solid)
    if count < 2:
        return None
    body = parts == 1 + np.bincount(parts[inside], minlength=count)[1:].argmax()
    _, _, width, height = cv2.boundingRect(body.astype(np.uint8))
    spills = body[~inside].sum() > 0.06 * body.sum()
    if spills or inked[~inside].mean() > 0.3 or width * height < 0.45 * inside.sum():
        return None
    near = inked & cv2.dilate(body.astype(np.uint8), _disc(legs_mm * px_per_mm))
    parts = cv2.connectedComponents(near)[1]
    whole = (parts == parts[body][0]).astype(np.uint8)
    closed = cv2.morphologyEx(body.astype(np.uint8), cv2.MORPH_CLOSE, _disc(0.5 * px_per_mm))
    outline = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(whole, outline, -1, (1,), cv2.FILLED)
    # The tray is taken to be about grey. Else a green lamp's moths would be green on every tray.
    tray = np.median(pixels[area][~inside], 0) + 1
    return _sprite(
        (pixels[area] * (tray.mean() / tray).clip(0.7, 1.4)).clip(0, 255), whole, px_per_mm
    )


def cut_from_sheet(pixels: np.ndarray, length_mm: float) -> Sprite | None:
    """The one moth that fills a close-up, or None unless it lies on a plain sheet."""
    lab = cv2.cvtColor(cv2.GaussianBlur(pixels, (0, 0), 2), cv2.COLOR_RGB2Lab).astype(np.float32)
    rim = np.ones(lab.shape[:2], bool)
    rim[4:-4, 4:-4] = False
    distance = np.linalg.norm((lab - np.median(lab[rim], 0)) * (0.4, 1, 1), axis=2)
    level = max(8.0, 1.5 * float(np.percentile(distance[rim], 90)))
    solid = cv2.morphologyEx((distance > level).astype(np.uint8), cv2.MORPH_OPEN, _disc(2))
    outlines = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if level > 18 or not outlines:
        return None
    outline = max(outlines, key=cv2.contourArea)
    area = cv2.contourArea(outline)
    if not 0.2 < area / solid.size < 0.6 or area < 0.8 * cv2.contourArea(cv2.convexHull(outline)):
        return None
    mask = cv2.drawContours(np.zeros_like(solid), [outline], -1, (1,), cv2.FILLED)
    size = (pixels.shape[1] // 2, pixels.shape[0] // 2)
    mask = cv2.resize(cv2.erode(mask, _disc(2)), size, interpolation=cv2.INTER_NEAREST)
    half = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return _sprite(half, mask, max(cv2.boundingRect(mask)[2:]) / length_mm)


def cut_from_colour(pixels: np.ndarray, length_mm: float) -> Sprite | None:
    """A specimen whose ground was painted one flat, strong colour."""
    ground = np.median(pixels[:3], (0, 1))
    apart = np.linalg.norm(pixels - ground, axis=2) > 110
    mask = cv2.erode(apart.astype(np.uint8), _disc(1))
    if np.ptp(ground) < 150 or not 0.03 < mask.mean() < 0.8:
        return None
    return _sprite(pixels, mask, max(cv2.boundingRect(mask)[2:]) / length_mm)


def cut_roughly(pixels: np.ndarray, box: np.ndarray, px_per_mm: float) -> Sprite:
    """What a box holds, with the tray round it fading out. It suits glare and stains."""
    side = max(8, round(sizes(box).max() * 1.4))
    fade = cv2.blur(cv2.circle(np.zeros((64, 64), "u1"), (32, 32), 27, (255,), -1), (9, 9))
    square = crop(pixels, box, side, 1.4)
    return Sprite(np.dstack([square, cv2.resize(fade, (side, side))]), px_per_mm)


def cut_all(photos: Iterable[Labelled]) -> Cutouts:
    found = Cutouts()
    for photo in photos:
        pixels = read_photo(photo.path, 5 * photo.width_mm)
        px_per_mm = pixels.pixels.shape[1] / photo.width_mm
        darkness = ink(pixels.pixels, px_per_mm)
        for box, label, difficult in zip(photo.boxes, photo.labels, photo.difficult, strict=True):
            legs_mm = 0.6 if is_moth(label) else 4
            sprite = cut_out(pixels.pixels, darkness, box * pixels.scale, px_per_mm, legs_mm)
            if sprite is None or difficult:
                continue
            if is_moth(label):
                found.moths.append((sprite, label))
            elif label != "dirt" or zlib.crc32(box.tobytes()) % 5 == 0:  # the same stains recur
                (found.bycatch if sprite.length_mm > 7 else found.specks).append(sprite)
        found.specks += _specks(pixels.pixels, darkness, px_per_mm)
    return found


def _specks(pixels: np.ndarray, darkness: np.ndarray, px_per_mm: float) -> list[Sprite]:
    """A few of the gnats, hoppers and crumbs that are too small to be moths."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats((darkness > _INK).astype(np.uint8))
    length_mm = stats[:, 2:4].max(1) / px_per_mm
    chosen = np.flatnonzero((length_mm > 2.5) & (length_mm < 7))
    specks = []
    for part in chosen[:: max(1, len(chosen) // 6)]:
        x, y, width, height = stats[part, :4]
        area = np.s_[max(y - 2, 0) : y + height + 2, max(x - 2, 0) : x + width + 2]
        specks.append(_sprite(pixels[area], (parts[area] == part).astype(np.uint8), px_per_mm))
    return specks


def _sprite(pixels: np.ndarray, mask: np.ndarray, px_per_mm: float) -> Sprite:
    # Outside the mask, the insect's own colour replaces the tray's, which would show as a halo.
    weight = mask.astype(np.float32)
    spread = cv2.blur(pixels * weight[..., None], (7, 7))
    bled = spread / np.maximum(cv2.blur(weight, (7, 7)), 1e-3)[..., None]
    colour = np.where(mask[..., None] > 0, pixels, bled)
    alpha = cv2.GaussianBlur(weight, (3, 3), 0.6) * 255
    return Sprite(np.dstack([colour, alpha]).astype(np.uint8), px_per_mm).trimmed()
