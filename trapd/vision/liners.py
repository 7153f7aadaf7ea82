"""Photos of a liner that were taken by hand: from any side, at any slant and distance."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from trapd.errors import PhotoError
from trapd.notices import Notice
from trapd.records import Corners, Moth
from trapd.vision.photo import Photo, decode, resized

_PX_PER_MM, _LONGEST_PX = 6, 4000
_MARGIN = 0.04  # of each side. A liner curls, and a finger misses its corner
_USUAL_SHARE = 0.6  # of a photo's width, that its liner takes
_SEARCH_PX, _MATCH_PX = 400, 900
_FEWEST_MATCHES, _MANY_MATCHES = 8, 25
_SLACK = 0.015  # of the width. A liner bends
_SAME_MOTH = 0.6  # a correlation


class Laid(NamedTuple):
    photo: Photo
    moths: list[Moth]


def as_it_is(data: bytes, width_mm: float) -> Photo:
    """With no more pixels than counting and reviewing need."""
    return _shrunk(decode(data, _PX_PER_MM * width_mm).pixels, width_mm)


def straightened(
    data: bytes, liner_mm: tuple[float, float], corners: Corners | None = None
) -> tuple[Photo, float]:
    """The liner as seen from straight above, and that picture's width in mm.

    Without `corners` they are sought. If none are found, the liner is taken to fill the photo.
    """
    short, long = sorted(liner_mm)
    share = np.ptp([x for x, _ in corners]) if corners else _USUAL_SHARE
    pixels = decode(data, _PX_PER_MM * long / max(float(share), 0.1)).pixels
    height, width = pixels.shape[:2]
    corners = corners or find_corners(pixels)
    if corners is None:
        width_mm = width * max(long / max(width, height), short / min(width, height))
        return _shrunk(pixels, width_mm), width_mm
    quad = _in_order(np.array(corners) * (width, height))
    if not cv2.isContourConvex(quad) or cv2.contourArea(quad) < 0.02 * width * height:
        raise PhotoError(Notice("liner_corners"))
    top, right, bottom, left = np.linalg.norm(np.roll(quad, -1, 0) - quad, axis=1)
    sides_mm = np.array((long, short) if top + bottom >= left + right else (short, long))
    seen = float(np.sqrt(cv2.contourArea(quad) / (long * short)))
    scale = min(seen, _PX_PER_MM, _LONGEST_PX / long / (1 + 2 * _MARGIN))
    if seen > 1.5 * scale:  # warping alone would skip pixels
        pixels = resized(pixels, scale / seen)
        quad *= pixels.shape[1] / width
    square = (np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) + _MARGIN) * sides_mm * scale
    size = np.round(sides_mm * scale * (1 + 2 * _MARGIN)).astype(int).tolist()
    warp = cv2.getPerspectiveTransform(quad, square.astype(np.float32))
    return Photo.of(_warped(pixels, warp, size)), size[0] / scale


def find_corners(pixels: np.ndarray) -> Corners | None:
    """Of a pale liner that lies whole on a darker ground. None is the answer when in doubt."""
    small = resized(pixels, _SEARCH_PX / max(pixels.shape[:2]))
    grey = cv2.GaussianBlur(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), (0, 0), 1)
    level = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[0]
    for least in (0.7 * level, level):  # the lower one takes in a shadow on the liner
        pale = cv2.morphologyEx((grey > least).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
        pale = cv2.morphologyEx(pale, cv2.MORPH_CLOSE, np.ones((5, 5)))
        shapes, _ = cv2.findContours(pale, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if not shapes:
            continue
        shape = max(shapes, key=cv2.contourArea)
        hull = cv2.convexHull(shape)
        quad = cv2.approxPolyDP(hull, 0.03 * cv2.arcLength(hull, True), True)
        shares, area = quad[:, 0] / (np.array(grey.shape[::-1]) - 1), cv2.contourArea(quad)
        is_whole = len(quad) == 4 and shares.min() > 0 and shares.max() < 1
        has_straight_sides = 0.92 * area < cv2.contourArea(shape) < 1.06 * area
        if is_whole and has_straight_sides and area > 0.2 * grey.size:
            return tuple((x, y) for x, y in shares.tolist())
    return None


def laid_on(photo: Photo, earlier: Photo, moths: Sequence[Moth]) -> Laid | None:
    """An earlier photo of the liner and its moths, turned and shifted to lie as in this one.

    None if the two have too little in common to tell how.
    """
    move = _move(earlier, photo)
    if move is None:
        return None
    moved = []
    for moth in moths:
        x1, y1, x2, y2 = moth.box
        x, y = (x1 + x2) / 2, (y1 + y2) / 2
        sides = np.array([[(x1, y), (x2, y), (x, y1), (x, y2)]], np.float32)
        left, right, top, bottom = cv2.perspectiveTransform(sides, move)[0]
        centre, half = (left + right) / 2, np.hypot(right - left, bottom - top) / 2
        moved.append(moth.but(box=(*(centre - half).tolist(), *(centre + half).tolist())))
    from_pixels = move @ np.diag([1 / earlier.scale, 1 / earlier.scale, 1])
    laid = Laid(Photo.of(_warped(earlier.pixels, from_pixels, (photo.width, photo.height))), moved)
    return laid if _shows_its_moths(photo, laid) else None


def _shows_its_moths(photo: Photo, laid: Laid) -> bool:
    """The maker's print matches on any two liners of one make, and either way round."""
    size = photo.width, photo.height
    now = cv2.resize(cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2GRAY), size)
    before = cv2.cvtColor(laid.photo.pixels, cv2.COLOR_RGB2GRAY)
    slack, likenesses = round(_SLACK * photo.width), []
    for moth in laid.moths:
        x1, y1, x2, y2 = map(round, moth.box)
        if slack <= x1 < x2 <= size[0] - slack and slack <= y1 < y2 <= size[1] - slack:
            around = now[y1 - slack : y2 + slack, x1 - slack : x2 + slack]
            alike = cv2.matchTemplate(around, before[y1:y2, x1:x2], cv2.TM_CCOEFF_NORMED)
            likenesses.append(float(alike.max()))
    return not likenesses or float(np.median(likenesses)) >= _SAME_MOTH


def _move(earlier: Photo, photo: Photo) -> np.ndarray | None:
    """By the marks that both show. A grid's crossings are all alike, so they match nothing."""
    (old_places, old_marks), (places, marks) = _marks(earlier), _marks(photo)
    if min(len(old_places), len(places)) < _FEWEST_MATCHES:
        return None
    pairs = cv2.BFMatcher().knnMatch(old_marks, marks, k=2)
    clear = {
        best.trainIdx: best.queryIdx
        for best, next_ in pairs
        if best.distance < 0.75 * next_.distance
    }
    if len(clear) < _FEWEST_MATCHES:
        return None
    source, target = old_places[list(clear.values())], places[list(clear)]
    slack = _SLACK * photo.width
    turn, agree = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=2 * slack)
    if turn is None or agree.sum() < _FEWEST_MATCHES:
        return None
    if not 0.6 < np.hypot(*turn[0, :2]) * earlier.width / photo.width < 1.6:
        return None
    is_spread = np.ptp(target[agree[:, 0] > 0], axis=0).min() > 0.3 * photo.width
    if agree.sum() >= _MANY_MATCHES and is_spread:
        slant, _ = cv2.findHomography(source, target, cv2.RANSAC, slack / 2)
        if slant is not None:
            return np.asarray(slant)
    return np.vstack([turn, (0, 0, 1)])


def _marks(photo: Photo) -> tuple[np.ndarray, np.ndarray]:
    small = resized(photo.pixels, min(1, _MATCH_PX / max(photo.pixels.shape[:2])))
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    points, marks = cv2.SIFT.create(2000).detectAndCompute(grey, np.full_like(grey, 255))
    places = np.array([point.pt for point in points], np.float32)
    return places * np.float32(photo.width / small.shape[1]), marks


def _in_order(points: np.ndarray) -> np.ndarray:
    """Clockwise from the top left."""
    x, y = (points - points.mean(0)).T
    return np.asarray(points[np.argsort(np.arctan2(y, x))], np.float32)


def _warped(pixels: np.ndarray, warp: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """The photo's edge is drawn on outwards, since a sharp border would hide a blur."""
    border = cv2.BORDER_REPLICATE
    return cv2.warpPerspective(pixels, warp, size, flags=cv2.INTER_CUBIC, borderMode=border)


def _shrunk(pixels: np.ndarray, width_mm: float) -> Photo:
    scale = min(_PX_PER_MM * width_mm / pixels.shape[1], _LONGEST_PX / max(pixels.shape[:2]))
    return Photo.of(resized(pixels, scale) if scale < 0.9 else pixels)
