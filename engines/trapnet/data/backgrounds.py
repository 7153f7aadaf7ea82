"""Drawn trays of many makes: plain, meshed, ruled, stained, with screws, labels and a rim."""

import string

import cv2
import numpy as np

from trapd.vision.synthetic.sprites import mottle

_TRAYS = np.array(
    [(225, 225, 225), (190, 190, 195), (150, 150, 150), (215, 205, 180), (170, 185, 200),
     (235, 235, 240), (200, 200, 200), (120, 125, 125), (220, 200, 60), (90, 140, 200),
     (110, 160, 120), (175, 165, 150), (240, 240, 235), (60, 95, 70), (55, 55, 60)]
)  # fmt: skip


def draw_background(
    rng: np.random.Generator, width: int, height: int, px_per_mm: float
) -> np.ndarray:
    base = _TRAYS[rng.integers(len(_TRAYS))] * rng.uniform(0.8, 1.1) + rng.normal(0, 4, 3)
    light = 1 + rng.uniform(0, 0.08) * mottle(rng, height, width, 80 * px_per_mm)
    light += rng.uniform(0, 0.04) * mottle(rng, height, width, rng.uniform(0.6, 3) * px_per_mm)
    tray = light[..., None] * base.astype(np.float32)
    if rng.random() < 0.5:
        stain = mottle(rng, height, width, rng.uniform(6, 30) * px_per_mm)
        stain += 0.3 * mottle(rng, height, width, 2 * px_per_mm) - rng.uniform(0.6, 1.6)
        depth = (stain * rng.uniform(0.5, 4)).clip(0, 1) * rng.uniform(0.1, 0.55)
        tray *= 1 - depth[..., None] * np.array([0.7, 0.85, 1.2], np.float32)
    picture = tray.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        _rule(picture, rng, px_per_mm, base)
    for _ in range(rng.poisson(min(12, width * height / (90 * px_per_mm) ** 2))):
        _FITTINGS[rng.integers(len(_FITTINGS))](picture, rng, px_per_mm)
    return picture


def surround(picture: np.ndarray, rng: np.random.Generator, px_per_mm: float) -> np.ndarray:
    """Darken what lies outside a round or straight rim. Returns the mask of the tray."""
    height, width = picture.shape[:2]
    radius = rng.uniform(100, 250 if rng.random() < 0.6 else 5000) * px_per_mm
    angle = rng.uniform(0, 2 * np.pi)
    away = radius - rng.uniform(-0.1, 0.4) * width
    centre = (int(width / 2 + away * np.cos(angle)), int(height / 2 + away * np.sin(angle)))
    mask = cv2.circle(np.zeros((height, width), np.uint8), centre, int(radius), (1,), cv2.FILLED)
    wall = rng.uniform(5, 90) * (1 + rng.uniform(0, 0.3) * mottle(rng, height, width, 40))
    outside = (wall[..., None] * rng.uniform(0.8, 1.2, 3)).clip(0, 255).astype(np.uint8)
    for _ in range(rng.integers(0, 4)):
        _FITTINGS[rng.integers(len(_FITTINGS))](outside, rng, px_per_mm)
    np.copyto(picture, outside, where=mask[..., None] == 0)
    return mask


def _rule(
    picture: np.ndarray, rng: np.random.Generator, px_per_mm: float, base: np.ndarray
) -> None:
    height, width = picture.shape[:2]
    pitch = rng.uniform(*[(1.2, 4), (8, 30)][rng.integers(2)]) * px_per_mm
    colour = (base * rng.uniform(0.25, 0.9) * rng.uniform(0.8, 1.2, 3)).tolist()
    thick = max(1, round(rng.uniform(0.2, 0.8) * px_per_mm))
    xs, ys = (np.arange(rng.uniform(0, pitch), end, pitch).astype(int) for end in (width, height))
    if rng.random() < 0.3 and pitch < 15 * px_per_mm:
        for x in xs:
            for y in ys:
                cv2.circle(picture, (x, y), max(1, int(pitch / 6)), colour, -1, cv2.LINE_AA)
        return
    lean = int(rng.normal(0, 0.03) * width)
    for x in xs:
        cv2.line(picture, (x, 0), (x + lean, height), colour, thick, cv2.LINE_AA)
    for y in ys:
        cv2.line(picture, (0, y), (width, y - lean), colour, thick, cv2.LINE_AA)


def _spot(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.integers(0, (picture.shape[1], picture.shape[0]))


def _screw(picture: np.ndarray, rng: np.random.Generator, px_per_mm: float) -> None:
    centre, radius = _spot(picture, rng), rng.uniform(2, 8) * px_per_mm
    metal = rng.uniform(50, 210) * np.array([(1, 1, 1), (1, 0.85, 0.5)][int(rng.random() < 0.3)])
    for share, shade in ((1, 0.4), (0.85, 1), (0.5, rng.uniform(0.6, 1.3))):
        colour = (metal * shade).tolist()
        cv2.circle(picture, centre.tolist(), int(radius * share), colour, -1, cv2.LINE_AA)
    arm = rng.normal(0, 1, 2)
    arm *= 0.6 * radius / np.hypot(*arm)
    for reach in (arm, arm[::-1] * (1, -1))[: rng.integers(3)]:
        ends = (centre - reach).astype(int).tolist(), (centre + reach).astype(int).tolist()
        cv2.line(picture, *ends, (metal * 0.25).tolist(), max(1, int(radius / 5)), cv2.LINE_AA)


def _label(picture: np.ndarray, rng: np.random.Generator, px_per_mm: float) -> None:
    corner, size = _spot(picture, rng), rng.uniform(8, 40, 2) * px_per_mm
    if rng.random() < 0.7:
        shape = [[(0, 0), (1, 0), (1, 1), (0, 1)], [(0.5, 0), (1, 1), (0, 1)]][rng.integers(2)]
        outline = (corner + np.array(shape) * size).astype(np.int32)
        cv2.fillPoly(picture, [outline], rng.uniform(30, 255, 3).tolist(), cv2.LINE_AA)
    text = "".join(rng.choice(list(string.ascii_letters + string.digits * 3), rng.integers(1, 9)))
    at, ink = (corner + size * (0.1, 0.7)).astype(int).tolist(), [rng.choice([20.0, 240.0])] * 3
    cv2.putText(picture, text, at, 0, size[1] / 70, ink, int(rng.integers(1, 3)), cv2.LINE_AA)


def _scratch(picture: np.ndarray, rng: np.random.Generator, px_per_mm: float) -> None:
    path = _spot(picture, rng) + rng.normal(0, 9 * px_per_mm, (rng.integers(2, 5), 2)).cumsum(0)
    colour = (rng.uniform(40, 230) * np.array([1, 0.92, 0.75])).tolist()
    thick = max(1, int(rng.uniform(0.1, 1.5) * px_per_mm))
    cv2.polylines(picture, [path.astype(np.int32)], False, colour, thick, cv2.LINE_AA)


_FITTINGS = (_screw, _label, _scratch)
