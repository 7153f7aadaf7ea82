"""Changes of colour and sharpness that stand for other insects, lamps and cameras."""

import cv2
import numpy as np

from trapd.vision.synthetic.bycatch import SHELLS
from trapd.vision.synthetic.sprites import mottle

_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)[:, None]


def _curve(gamma: float, gains: np.ndarray, floor: float = 0) -> np.ndarray:
    return (floor + _LEVELS**gamma * gains * (255 - floor)).clip(0, 255).astype(np.uint8)[None]


def _pushed_from(other: np.ndarray, picture: np.ndarray, amount: float) -> np.ndarray:
    """Away from a blurred copy, this sharpens."""
    return cv2.addWeighted(picture, 1 + amount, other, -amount, 0)


def relit(rgba: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same insect under another lamp."""
    table = np.empty((1, 256, 4), np.uint8)
    table[..., :3] = _curve(
        rng.uniform(0.6, 1.25), rng.uniform(0.85, 1.35) * rng.normal(1, 0.04, 3)
    )
    table[..., 3] = np.arange(256)
    return cv2.LUT(rgba, table)


def crisper(rgba: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bolder markings. The real dead moths here are all soft, so crispness would mean by-catch."""
    soft = cv2.GaussianBlur(rgba, (0, 0), max(0.6, len(rgba) * rng.uniform(0.01, 0.05)))
    bold = _pushed_from(soft, rgba, rng.uniform(0.7, 3))
    inside = soft[..., 3:] > 215
    return np.dstack([np.where(inside, bold, rgba)[..., :3], rgba[..., 3]])


def toned(rgba: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same moth nearly black, as when soaked in glue, or worn pale."""
    grey = cv2.cvtColor(cv2.cvtColor(rgba, cv2.COLOR_RGBA2GRAY), cv2.COLOR_GRAY2RGB)
    faded = _pushed_from(grey, cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), -rng.uniform(0, 0.7))
    if rng.random() < 0.55:
        table = _curve(rng.uniform(1, 1.4), np.full(3, rng.uniform(0.45, 0.9)))
    else:
        table = _curve(rng.uniform(0.5, 0.8), rng.uniform(0.9, 1.1) * np.array([1, 0.97, 0.9]), 30)
    return np.dstack([cv2.LUT(faded, table), rgba[..., 3]])


def soaked(rgba: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same moth in glue: its marks run, and its wings let the liner show through."""
    soft = cv2.GaussianBlur(rgba, (0, 0), max(0.5, len(rgba) * rng.uniform(0.004, 0.02)))
    body = cv2.blur(rgba[..., 3], (len(rgba) // 4 + 1,) * 2) / np.float32(255)
    blotches = mottle(rng, body.shape[0], body.shape[1], 6)
    clear = rng.uniform(0, 0.8) * (1 - body) + rng.uniform(0, 0.12) * blotches
    soft[..., 3] = soft[..., 3] * (1 - clear).clip(0.55, 1)
    return soft


def recoloured(rgba: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same shape and shading in tan, green or chestnut: most real by-catch here is black."""
    solid = cv2.erode(rgba[..., 3], np.ones((3, 3), np.uint8)) > 200
    if solid.sum() < 9:
        return rgba
    grey = np.log(cv2.cvtColor(rgba, cv2.COLOR_RGBA2GRAY).astype(np.float32) + 8)
    shade = ((grey - np.median(grey[solid])) / (grey[solid].std() + 0.05)).clip(-2.5, 2.5)
    # A dark insect's rim is mixed with the pale tray, and would glow.
    shade = np.where(solid, shade, rng.uniform(-1.5, 0))
    colour = SHELLS[rng.integers(len(SHELLS))] * rng.uniform(0.7, 1.25) * rng.normal(1, 0.05, 3)
    painted = np.exp(shade * rng.uniform(0.15, 0.45))[..., None] * colour
    return np.dstack([painted.clip(0, 255).astype(np.uint8), rgba[..., 3]])


def coarser(picture: np.ndarray, rng: np.random.Generator, most: float = 2.2) -> np.ndarray:
    """The same scene through a camera with up to `most` times fewer pixels across."""
    share = 1 / rng.uniform(1.2, most)
    small = cv2.resize(picture, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
    return cv2.resize(_as_jpeg(small, 60, rng), picture.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _as_jpeg(picture: np.ndarray, worst: int, rng: np.random.Generator) -> np.ndarray:
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(worst, 95))])
    return np.asarray(cv2.imdecode(jpeg[1], cv2.IMREAD_COLOR))


def rephotographed(picture: np.ndarray, rng: np.random.Generator, cast: float = 0.06) -> np.ndarray:
    """The same scene through another camera."""
    gains = rng.uniform(0.65, 1.25) * rng.lognormal(0, cast * rng.choice([0.7, 1, 2.5]), 3)
    haze = rng.uniform(0, 40) * (rng.random() < 0.25)
    picture = cv2.LUT(picture, _curve(float(np.exp(rng.uniform(-0.45, 0.3))), gains, haze))
    grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    saturation = 0 if rng.random() < cast / 2 else rng.uniform(1 - 5 * cast, 1 + 6 * cast)
    picture = cv2.addWeighted(picture, saturation, grey, 1 - saturation, 0)
    if rng.random() < 0.25:  # many cameras raise local contrast, which darkens small things
        wide = cv2.blur(picture, (int(rng.integers(5, 24)),) * 2)
        picture = _pushed_from(wide, picture, rng.uniform(0.2, 0.8))
    soft = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 1.4))
    sharpen = rng.choice([-1, 0, 0, rng.uniform(0.3, 1.2), rng.uniform(0.8, 2)])
    picture = _pushed_from(soft, picture, sharpen)
    if rng.random() < 0.3:
        noise = rng.standard_normal((*picture.shape[:2], 1), "f4") * rng.uniform(1, 6)
        picture = (picture + noise).clip(0, 255).astype(np.uint8)
    return _as_jpeg(picture, 45, rng) if rng.random() < 0.3 else picture
