"""The linear layer that names a moth from its embedding and its length."""

from dataclasses import dataclass

import numpy as np

from trapd.species import ENOUGH_EXAMPLES, NOT_A_MOTH, UNIDENTIFIED, fits_size
from trapd.vision.examples import Examples
from trapd.vision.names import Names

_LENGTH_WEIGHT = 1.0
_DECAY = 0.0005
_SHIFT = 0.25
_TAUGHT_THRESHOLD = 0.45
_UNTAUGHT_ODDS = 0.6  # each further class that a site has taught makes all the others less likely
_SITE_WEIGHT = 4
_STEPS = 150
_UNKNOWN = ""  # the class of the shipped moths of other species


@dataclass(frozen=True)
class Layer:
    """The site has given examples of the `taught` classes, so less doubt is called for."""

    classes: tuple[str, ...]
    weights: np.ndarray
    taught: tuple[str, ...]

    def name(self, embeddings: np.ndarray, lengths_mm: np.ndarray, threshold: float) -> Names:
        """Each moth's name by its look, and the chance that it is right.

        Below `threshold` it gets none. Nor does it get the name of a species of another size.
        """
        chances = _softmax(_features(embeddings, lengths_mm) @ self.weights)
        chances[:, ~np.isin(self.classes, self.taught)] *= _UNTAUGHT_ODDS ** len(self.taught[1:])
        chances /= chances.sum(1, keepdims=True)
        names, certainty = np.array(self.classes, object)[chances.argmax(1)], chances.max(1)
        unlike = np.full(len(names), set[str](), object)
        for n, name in enumerate(names):
            needed = min(_TAUGHT_THRESHOLD, threshold) if name in self.taught else threshold
            fits = name in self.taught or np.isnan(lengths_mm[n]) or fits_size(name, lengths_mm[n])
            if name == _UNKNOWN or certainty[n] < needed or not fits:
                names[n] = UNIDENTIFIED
            elif name == UNIDENTIFIED:
                unlike[n] = set(self.taught)
        return Names(names, certainty, unlike)

    @property
    def species(self) -> list[str]:
        return [key for key in self.classes if key not in (_UNKNOWN, UNIDENTIFIED)]


def fit(shipped: Examples, site: Examples | None = None) -> Layer:
    """Logistic regression, with every class weighing the same and the site's own examples most.

    Enough of the site's examples of a species replace the shipped ones. Its other moths are a class
    apart from the shipped ones, which would outnumber them.
    """
    labels = np.where(shipped.labels == UNIDENTIFIED, _UNKNOWN, shipped.labels)
    shipped = Examples(shipped.views, shipped.lengths_mm, labels)
    parts, taught = [(shipped, 1.0)], np.array([], str)
    site = site[site.labels != NOT_A_MOTH] if site else None
    if site:
        taught, counts = np.unique(site.labels, return_counts=True)
        replaced = taught[counts >= ENOUGH_EXAMPLES]
        kept = ~np.isin(shipped.labels, replaced)
        taught = taught[counts >= ENOUGH_EXAMPLES / 2]
        moved = _as_the_site_would_see(shipped, site)
        parts = [(shipped[kept], 1.0), (moved[kept], 1.0), (site, _SITE_WEIGHT)]
    examples = Examples.joined([part for part, _ in parts])
    _, views, width = examples.views.shape
    classes, index = np.unique(examples.labels.repeat(views), return_inverse=True)
    weight = np.concatenate([np.full(len(part) * views, own) for part, own in parts])
    weight = (weight / np.bincount(index, weight)[index] / len(classes)).astype(np.float32)
    x = _features(examples.views.reshape(-1, width), _lengths(examples).ravel())
    weighted, wanted = (x * weight[:, None]).T.copy(), np.eye(len(classes), dtype=np.float32)[index]
    # Nesterov's method, with the step that the features' own spread allows.
    step = 1 / (np.linalg.eigvalsh(weighted @ x)[-1] / 2 + _DECAY)
    weights = previous = np.zeros((x.shape[1], len(classes)), np.float32)
    for _ in range(_STEPS):
        ahead = weights + 0.88 * (weights - previous)
        slope = weighted @ (_softmax(x @ ahead) - wanted) + _DECAY * ahead
        previous, weights = weights, ahead - step * slope
    return Layer(tuple(classes.tolist()), weights, tuple(taught.tolist()))


def _as_the_site_would_see(shipped: Examples, site: Examples) -> Examples:
    """The shipped examples, moved toward the site's own.

    Without them, the capture of the site's camera would be the mark of the species it has taught.
    The more species it has taught, the less they are needed.
    """
    shifts = []
    for key in np.unique(site.labels):
        twins = shipped.views[shipped.labels == (key if key in shipped.labels else _UNKNOWN)]
        shifts.append(site.views[site.labels == key].mean((0, 1)) - twins.mean((0, 1)))
    moved = shipped.views + _SHIFT * sum(shifts) / len(shifts) ** 2
    moved /= np.linalg.norm(moved, axis=2, keepdims=True)
    return Examples(moved, shipped.lengths_mm, shipped.labels)


def _lengths(examples: Examples) -> np.ndarray:
    """For each view. An unknown length is spread about its class's, so it claims little."""
    lengths = examples.lengths_mm[:, None].repeat(examples.views.shape[1], 1)
    rng = np.random.default_rng(0)
    for key in np.unique(examples.labels):
        own = examples.labels == key
        unknown, known = (
            np.isnan(lengths) & own[:, None],
            lengths[own & ~np.isnan(lengths[:, 0]), 0],
        )
        usual = np.sqrt(18 * np.median(known)) if len(known) else 18
        lengths[unknown] = usual * rng.lognormal(0, 0.3, unknown.sum())
    return lengths


def _features(embeddings: np.ndarray, lengths_mm: np.ndarray) -> np.ndarray:
    size = np.nan_to_num(np.log(lengths_mm / 18)) * _LENGTH_WEIGHT
    return np.column_stack([embeddings, size, np.full(len(size), 0.5)]).astype(np.float32)


def _softmax(logits: np.ndarray) -> np.ndarray:
    raised = np.exp(logits - logits.max(1, keepdims=True))
    return raised / raised.sum(1, keepdims=True)
