"""Which moths were on the tray already, by place and appearance and whatever their names."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from trapd.vision.boxes import centres, iou, sizes
from trapd.vision.crops import crop
from trapd.vision.photo import Photo, resized
from trapd.vision.sightings import Sightings

_PX_PER_MM = 2.0
_SLACK_MM = 2
_UNMOVED = 0.86
_NEAR_MM = 12
_SHIFT_MM, _SAME_SHAPE = 15, 0.88
_ALIKE_IN_PLACE, _ALIKE_ELSEWHERE = 0.3, 0.42
_SAME_MARKS = 0.78
_SUSPECTS = 3
_SURE, _MOSTLY_GONE = 0.5, 0.35
_MARKS_PX, _MARKS_SLACK_PX = 40, 6
_TRAY_GREY = 128  # once it is evenly lit
_BARE, _COVERED = 12, 24  # how far from that grey
_LEAST_GAIN, _MOST_LOSS = 0.05, 0.1  # as shares of a moth's box, and of that gain


def already_there(
    now: Sightings,
    photo: Photo,
    earlier_photo: Photo,
    width_mm: float,
    earlier_candidates: Callable[[], Sightings],
) -> np.ndarray:
    """For each moth, its box in the earlier photo, or NaN if it is new.

    First the photos themselves are compared, so a moth that the detector missed before is not
    new. Then moths that have shifted are paired with earlier ones that have left their place,
    unless they have only landed on them.
    """
    scale, current, earlier = _side_by_side(photo, earlier_photo, width_mm)
    to_earlier = earlier_photo.width / photo.width
    unmoved = _likeness_in_place(current, earlier, now.boxes * scale) > _UNMOVED
    origins = np.where(unmoved[:, None], now.boxes * to_earlier, np.nan)
    if unmoved.all():
        return origins
    before = earlier_candidates()
    boxes = before.boxes / to_earlier
    left = iou(boxes, now.boxes[unmoved]).max(1, initial=0) < 0.5
    still = _likeness_in_place(earlier, current, boxes * scale) > _UNMOVED
    apart_mm = np.linalg.norm(centres(now.boxes)[:, None] - centres(boxes), axis=2)
    apart_mm *= width_mm / photo.width
    merit = _merit(now, before, boxes, apart_mm)
    # One that still lies in its place can only be the moth whose box is there now.
    merit[still[None] & (iou(now.boxes, boxes) < 0.4)] = -1
    merit[unmoved] = -1
    merit[:, ~left] = -1
    detailed = _grey(photo.pixels), _grey(earlier_photo.pixels)

    def same_marks(moth: int, origin: int) -> bool:
        places = now.boxes[moth] * photo.scale, before.boxes[origin] * earlier_photo.scale
        return _likeness_turned(*detailed, *places) >= _SAME_MARKS

    for moth, origin in _pairs(merit, apart_mm > _NEAR_MM, same_marks):
        origins[moth], left[origin] = before.boxes[origin], False
    # Where most of the earlier moths are gone, the tray was cleared, and a pair is a coincidence.
    sure = before.scores >= _SURE
    if (left & ~still & sure).sum() > max(1, _MOSTLY_GONE * sure.sum()):
        origins[~unmoved] = np.nan
    places = now.boxes * scale, origins * scale / to_earlier
    origins[_landed_on_top(current, earlier, *places, unmoved)] = np.nan
    return origins


def _landed_on_top(
    current: np.ndarray,
    earlier: np.ndarray,
    boxes: np.ndarray,
    origins: np.ndarray,
    unmoved: np.ndarray,
) -> list[int]:
    """Which of the moths that seem to have shifted are new ones, that hide an old one.

    A moth that shifts bares about as much tray as it covers. One that lands only covers.
    """
    is_new = np.isnan(origins[:, 0])
    shifted = np.flatnonzero(~unmoved & ~is_new).tolist()
    if not 0 < len(shifted) < unmoved.sum():  # where most have shifted, the tray was shaken
        return []
    now, before = (np.abs(_evenly_lit(g).astype(int) - _TRAY_GREY) for g in (current, earlier))
    gained, lost = (now > _COVERED) & (before < _BARE), (before > _COVERED) & (now < _BARE)
    for box in boxes[is_new]:
        _inside(gained, box)[:] = False
    gains = {n: _inside(gained, boxes[n]) for n in shifted}
    return [
        n
        for n, gain in gains.items()
        if gain.sum() > _LEAST_GAIN * gain.size
        and _inside(lost, origins[n]).sum() < _MOST_LOSS * gain.sum()
    ]


def _inside(picture: np.ndarray, box: np.ndarray, margin: int = 0) -> np.ndarray:
    x1, y1, x2, y2 = box.round().astype(int).clip(0)
    return picture[max(y1 - margin, 0) : y2 + margin, max(x1 - margin, 0) : x2 + margin]


def lay_nearby(
    boxes: np.ndarray, photo: Photo, earlier_photo: Photo, width_mm: float
) -> np.ndarray:
    """For each box, where the earlier photo shows the same thing, or NaN. It needs no model.

    The thing lies in its place, or has shifted and turned and left its old place empty.
    """
    scale, current, earlier = _side_by_side(photo, earlier_photo, width_mm)
    origins = np.asarray(boxes * scale, float)
    unmoved = _likeness_in_place(current, earlier, origins) > _UNMOVED
    if not unmoved.all():
        current, earlier = _evenly_lit(current), _evenly_lit(earlier)
        unmoved |= _likeness_in_place(current, earlier, origins) > _UNMOVED
    moves = [(*_best_nearby(current, earlier, origins[n]), n) for n in np.flatnonzero(~unmoved)]
    origins[~unmoved] = np.nan
    for likeness, origin, n in sorted(moves, key=lambda move: -move[0]):
        if likeness < _SAME_SHAPE or (iou(origins, origin[None]) > 0.3).any():
            continue
        is_vacant = _likeness_in_place(earlier, current, origin[None])[0] <= _UNMOVED
        if is_vacant or iou(boxes[n : n + 1] * scale, origin[None]).item() > 0.4:
            origins[n] = origin
    return origins / scale * earlier_photo.width / photo.width


def _side_by_side(
    photo: Photo, earlier_photo: Photo, width_mm: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """The scale from the photo's own pixels, and both photos in grey at that size."""
    scale = _PX_PER_MM * width_mm / photo.width
    current = _grey(resized(photo.pixels, scale / photo.scale))
    earlier = _grey(resized(earlier_photo.pixels, current.shape[1] / earlier_photo.pixels.shape[1]))
    return scale, current, cv2.resize(earlier, (current.shape[1], current.shape[0]))


def _evenly_lit(grey: np.ndarray) -> np.ndarray:
    """Without shadows, sun patches and a liner's grid, which do not move with a lure."""
    ground = cv2.medianBlur(grey, 2 * round(20 * _PX_PER_MM) + 1)
    solid = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    return cv2.divide(solid, np.maximum(ground, 1), scale=_TRAY_GREY)


def _best_nearby(
    source: np.ndarray, other: np.ndarray, box: np.ndarray
) -> tuple[float, np.ndarray]:
    """The likeness and the box of the best match in `other`, over small shifts and all turns."""
    side, reach = max(8, round(1.1 * sizes(box).max())), round(_SHIFT_MM * _PX_PER_MM)
    centre = centres(box)

    def square(grey: np.ndarray, length: int, degrees: float = 0) -> np.ndarray:
        turn = cv2.getRotationMatrix2D(tuple(centre.tolist()), degrees, 1)
        turn[:, 2] += length / 2 - centre
        return cv2.warpAffine(grey, turn, (length, length), borderMode=cv2.BORDER_REPLICATE)

    def spread(picture: np.ndarray) -> float:
        return float(np.ptp(cv2.blur(picture, (side // 4, side // 4))))

    around = square(other, side + 2 * reach)
    if spread(around) <= 0.45 * spread(square(source, side)):
        return 0, box

    # The corners show the surroundings, such as the rim, which do not move with the thing.
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))

    def match(degrees: int) -> tuple[float, int, tuple[int, ...]]:
        turned = square(source, side, degrees)
        matches = cv2.matchTemplate(around, turned, cv2.TM_CCOEFF_NORMED, mask=disc)
        _, best, _, place = cv2.minMaxLoc(np.where(np.abs(matches) <= 1, matches, 0))
        return best, degrees, tuple(place)

    roughly = max(map(match, range(0, 360, 15)))[1]
    best, _, (x, y) = max(match(roughly + nudge) for nudge in (-5, 0, 5))
    contrast = around[y : y + side, x : x + side].std() / (square(source, side).std() + 1e-6)
    return best if 0.45 < contrast < 2.2 else 0, box + np.tile((x - reach, y - reach), 2)


def _pairs(
    merit: np.ndarray, far: np.ndarray, same_marks: Callable[[int, int], bool]
) -> Iterator[tuple[int, int]]:
    """Best first. Moths of one species look alike, so a far pair must show the very same marks."""
    merit, tries = merit.copy(), np.zeros(len(merit), int)
    while merit.size and merit.max() > 0:
        moth, origin = divmod(int(merit.argmax()), merit.shape[1])
        tries[moth] += far[moth, origin]
        if far[moth, origin] and (tries[moth] > _SUSPECTS or not same_marks(moth, origin)):
            merit[moth, origin] = -1
        else:
            merit[moth], merit[:, origin] = -1, -1
            yield moth, origin


def _merit(
    now: Sightings, before: Sightings, boxes: np.ndarray, apart_mm: np.ndarray
) -> np.ndarray:
    """Positive for a pair that may be one moth. The farther apart, the more alike they must be."""
    misfit = np.abs(np.log(sizes(now.boxes).max(1)[:, None] / sizes(boxes).max(1)))
    embedded = now.embeddings.shape[1] and before.embeddings.shape[1]
    alike = now.embeddings @ before.embeddings.T if embedded else np.full(misfit.shape, 0.6)
    needed = np.interp(apart_mm, (0, _NEAR_MM), (_ALIKE_IN_PLACE, _ALIKE_ELSEWHERE))
    return np.asarray(alike - needed - np.maximum(misfit - 0.25, 0) + 0.3 * iou(now.boxes, boxes))


def _grey(pixels: np.ndarray) -> np.ndarray:
    """Green and blue: a straw-coloured moth on a white tray barely shows in red."""
    return cv2.addWeighted(pixels[..., 1], 0.5, pixels[..., 2], 0.5, 0)


def _likeness_in_place(source: np.ndarray, other: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Normalised correlation, which a change of light leaves alone."""
    slack, scores = round(_SLACK_MM * _PX_PER_MM), np.zeros(len(boxes))
    for n, box in enumerate(boxes):
        patch, around = _inside(source, box), _inside(other, box, slack)
        if patch.size < 16 or patch.std() < 1:
            continue
        matches = cv2.matchTemplate(around, patch, cv2.TM_CCOEFF_NORMED)
        _, best, _, (x, y) = cv2.minMaxLoc(matches)
        twin = around[y : y + patch.shape[0], x : x + patch.shape[1]]
        # The faint print that a swept moth leaves has its shape and none of its contrast.
        contrast = (twin.std() / (twin.mean() + 1)) / (patch.std() / (patch.mean() + 1))
        scores[n] = best if 0.45 < contrast < 2.2 else 0
    return scores


def _likeness_turned(
    source: np.ndarray, other: np.ndarray, box: np.ndarray, other_box: np.ndarray
) -> float:
    """The best correlation of two moths' fine marks, over all turns."""

    def marks(grey: np.ndarray, at: np.ndarray, side: int, degrees: float = 0) -> np.ndarray:
        square = crop(grey, at, side, side / _MARKS_PX, degrees).astype(np.float32)
        return cv2.GaussianBlur(square, (0, 0), 0.7) - cv2.GaussianBlur(square, (0, 0), 2)

    twin = np.tile(centres(other_box), 2) + np.array([-0.5, -0.5, 0.5, 0.5]) * sizes(box).max()
    around, inner = marks(other, twin, _MARKS_PX + _MARKS_SLACK_PX), _MARKS_PX * 3 // 4

    def likeness(degrees: int) -> float:
        patch = marks(source, box, inner, degrees)
        return float(cv2.matchTemplate(around, patch, cv2.TM_CCOEFF_NORMED).max())

    roughly = max(range(0, 360, 8), key=likeness)
    return max(likeness(roughly + nudge) for nudge in (-4, -2, 0, 2, 4))
