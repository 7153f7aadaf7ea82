"""The light inside a trap: shade, patches of sun, and glints on glue."""

import cv2
import numpy as np

from trapd.vision.synthetic.sprites import mottle


def unevenly_lit(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width = picture.shape[:2]
    light = mottle(rng, height, width, rng.uniform(60, 200))
    if rng.random() < 0.4:  # the sharp edge of a shadow or of a patch of sun
        light = ((light - rng.uniform(0, 1)) * rng.uniform(4, 30)).clip(0, 1)
        light *= rng.uniform(-0.5, 0.6)
    else:
        light *= rng.uniform(0.05, 0.25)
    return cv2.multiply(picture, cv2.merge([np.exp(light)] * 3), dtype=cv2.CV_8U)


def with_glare(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A lamp mirrored in glue, as a spray of glints or as a few burnt-out blots."""
    height, width = picture.shape[:2]
    glare = mottle(rng, height, width, rng.uniform(25, 90))
    glare += rng.uniform(0.1, 0.9) * mottle(rng, height, width, rng.uniform(1.5, 7))
    glare = ((glare - rng.uniform(1.3, 2.2)) * rng.uniform(2, 8)).clip(0, 1)
    return cv2.blendLinear(picture, np.full_like(picture, 255), 1 - glare, glare)
