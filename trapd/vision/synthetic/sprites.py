"""An insect on a clear ground, and how to lay it on a picture."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Sprite:
    rgba: np.ndarray
    px_per_mm: float

    @property
    def length_mm(self) -> float:
        return float(max(self.rgba.shape[:2])) / self.px_per_mm

    def trimmed(self) -> "Sprite":
        x, y, width, height = cv2.boundingRect(self.rgba[..., 3])
        return Sprite(self.rgba[y : y + height, x : x + width].copy(), self.px_per_mm)

    def posed(self, px_per_mm: float, degrees: float, stretch: float = 1.0) -> np.ndarray:
        """RGBA at another scale, widened by `stretch` (mirrored if negative), then turned."""
        scale = px_per_mm / self.px_per_mm
        height, width = self.rgba.shape[:2]
        width, height = max(2, round(width * scale * abs(stretch))), max(2, round(height * scale))
        how = cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR
        sized = cv2.resize(self.rgba, (width, height), interpolation=how)
        if stretch < 0:
            sized = cv2.flip(sized, 1)
        side = int(np.hypot(width, height)) + 4
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        turn[:, 2] += np.array([side - width, side - height]) / 2
        return cv2.warpAffine(sized, turn, (side, side))


def overlap_of(
    picture: np.ndarray, rgba: np.ndarray, x: float, y: float
) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
    """The parts of each that meet, with `rgba` centred on (x, y). They may be empty."""
    height, width = rgba.shape[:2]
    left, top = round(x) - width // 2, round(y) - height // 2
    x1, y1 = max(left, 0), max(top, 0)
    x2 = max(x1, min(left + width, picture.shape[1]))
    y2 = max(y1, min(top + height, picture.shape[0]))
    return np.s_[y1:y2, x1:x2], np.s_[y1 - top : y2 - top, x1 - left : x2 - left]


def lay(picture: np.ndarray, rgba: np.ndarray, x: float, y: float, shadow: float = 0.0) -> None:
    """Blend `rgba` into `picture`, centred on (x, y), over a soft shadow of that depth."""
    place, own = overlap_of(picture, rgba, x, y)
    ground, part = picture[place], rgba[own]
    if not ground.size:
        return
    alpha = part[..., 3].astype(np.float32) / 255
    if shadow:
        reach = max(3, rgba.shape[1] // 10)
        ground = (ground * (1 - shadow * cv2.blur(alpha, (reach, reach)))[..., None]).astype("u1")
    colour = cv2.cvtColor(part, cv2.COLOR_RGBA2RGB)
    picture[place] = cv2.blendLinear(colour, ground, alpha, 1 - alpha)


def body_box(rgba: np.ndarray, x: float, y: float) -> np.ndarray:
    """The box of what `lay` puts at (x, y), less legs and antennae."""
    solid = (rgba[..., 3] > 127).astype(np.uint8)
    thin = max(1, len(solid) // 24) | 1
    body = cv2.morphologyEx(solid, cv2.MORPH_OPEN, np.ones((thin, thin), np.uint8))
    left, top, width, height = cv2.boundingRect(body if body.any() else solid)
    left += round(x) - rgba.shape[1] // 2
    top += round(y) - rgba.shape[0] // 2
    return np.array([left, top, left + width, top + height], np.float32)


def mottle(rng: np.random.Generator, height: int, width: int, grain_px: float) -> np.ndarray:
    """Smooth noise of about unit spread, with features `grain_px` across."""
    coarse = rng.standard_normal((int(height / grain_px) + 2, int(width / grain_px) + 2), "f4")
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
