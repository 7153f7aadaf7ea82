"""The square picture of one moth that the identifier sees."""

import cv2
import numpy as np

MARGIN = 0.95  # a tight crop shows more wing and less tray, and names better


def crop(
    pixels: np.ndarray, box: np.ndarray, side: int, margin: float = MARGIN, degrees: float = 0
) -> np.ndarray:
    """A square about the box's centre, `margin` times its longer side."""
    extent = max(float(max(box[2] - box[0], box[3] - box[1])) * margin, 2)
    centre = (float(box[0] + box[2] - 1) / 2, float(box[1] + box[3] - 1) / 2)
    # Warping samples without averaging, so a large moth is warped large and then shrunk.
    large = side * int(np.clip(round(extent / side), 1, 6))
    matrix = cv2.getRotationMatrix2D(centre, degrees, large / extent)
    matrix[:, 2] += (large - 1) / 2 - np.array(centre)
    square = cv2.warpAffine(pixels, matrix, (large, large), borderMode=cv2.BORDER_REPLICATE)
    return square if large == side else cv2.resize(square, (side, side), None, 0, 0, cv2.INTER_AREA)
