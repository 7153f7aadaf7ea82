"""Sorts a photo's finds into groups of look-alikes, so that one tap can name many."""

import cv2
import numpy as np

_MOST_GROUPS, _TRIES = 10, 10
_UNTIL = (cv2.TERM_CRITERIA_MAX_ITER + cv2.TERM_CRITERIA_EPS, 20, 1e-3)


def groups_of(embeddings: np.ndarray) -> np.ndarray:
    """A number for each find, by k-means. A fuller tray gets more groups."""
    wanted = min(int(len(embeddings) ** 0.5), _MOST_GROUPS)
    if wanted < 2 or not embeddings.size:
        return np.zeros(len(embeddings), int)
    apart = embeddings - embeddings.mean(0)  # what all share is the camera and the tray
    apart /= np.linalg.norm(apart, axis=1, keepdims=True) + 1e-9
    cv2.setRNGSeed(0)
    unset = np.empty(0, np.int32)
    found = cv2.kmeans(apart.astype("f4"), wanted, unset, _UNTIL, _TRIES, cv2.KMEANS_PP_CENTERS)
    return np.asarray(found[1][:, 0], int)
