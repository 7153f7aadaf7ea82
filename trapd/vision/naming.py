"""The linear layer that names a moth from its embedding and its length."""

from dataclasses import dataclass

import numpy as np

from trapd.species import UNIDENTIFIED
from trapd.vision.examples import Examples

LENGTH_WEIGHT = 0.6
DECAY = 0.002


@dataclass(frozen=True)
class Layer:
    classes: tuple[str, ...]
    weights: np.ndarray

    def chances(self, embeddings: np.ndarray, lengths_mm: np.ndarray) -> np.ndarray:
        return _softmax(_features(embeddings, lengths_mm) @ self.weights)

    def name(
        self, embeddings: np.ndarray, lengths_mm: np.ndarray, threshold: float
    ) -> tuple[np.ndarray, np.ndarray]:
        chances = self.chances(embeddings, lengths_mm)
        names = np.array(self.classes, object)[chances.argmax(1)]
        names[chances.max(1) < threshold] = UNIDENTIFIED
        return names, chances.max(1)


def _features(embeddings: np.ndarray, lengths_mm: np.ndarray) -> np.ndarray:
    size = np.nan_to_num(np.log(lengths_mm / 18)) * LENGTH_WEIGHT
    return np.column_stack([embeddings, size, np.full(len(size), 0.5)]).astype(np.float32)


def _softmax(logits: np.ndarray) -> np.ndarray:
    raised = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(raised / raised.sum(1, keepdims=True))


def fit(shipped: Examples, site: Examples | None = None) -> Layer:
    examples = Examples.joined([shipped, site]) if site else shipped
    classes, index = np.unique(examples.labels, return_inverse=True)
    views = examples.views.shape[1]
    x = _features(
        examples.views.reshape(-1, examples.views.shape[2]), examples.lengths_mm.repeat(views)
    )
    index = index.repeat(views)
    weight = (1 / np.bincount(index) / len(classes))[index, None].astype(np.float32)
    wanted = np.eye(len(classes), dtype=np.float32)[index]
    w = previous = np.zeros((x.shape[1], len(classes)), np.float32)
    for _ in range(120):
        ahead = w + 0.85 * (w - previous)
        previous, w = (
            w,
            ahead - 4 * (x.T @ (weight * (_softmax(x @ ahead) - wanted)) + DECAY * ahead),
        )
    return Layer(tuple(classes.tolist()), w)
