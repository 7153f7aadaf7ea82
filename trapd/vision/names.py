"""Which name each moth gets: by what the site has taught, by its only lure, or by its look."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from trapd.species import ENOUGH_EXAMPLES, NOT_A_MOTH, UNIDENTIFIED, fits_size
from trapd.vision.examples import Examples

_ALIKE = 0.45  # few moths are more like one of another species, even on the same camera


class Names(NamedTuple):
    """A moth that is `unidentified` may still be any of the species that it is not `unlike`."""

    species: np.ndarray
    certainty: np.ndarray
    unlike: np.ndarray


def only_lure(lures: Collection[str]) -> str | None:
    return next(iter(lures)) if len(set(lures)) == 1 else None


def with_lure(
    names: Names,
    lure: str,
    lengths_mm: np.ndarray,
    embeddings: np.ndarray,
    site: Examples | None,
) -> Names:
    """Each moth of a fitting size gets the lure's name, unless the site has taught otherwise.

    That is where its nearest example has another name. If the site has hardly taught the lure's
    species, any example is the nearest, so it must be all the more like the moth.
    """
    lured = np.array([fits_size(lure, length) for length in lengths_mm], bool)
    unlike = names.unlike.copy()
    moths = site[site.labels != NOT_A_MOTH] if site else None
    if moths and embeddings.size:
        alike = np.einsum("md,evd->mev", embeddings, moths.views, optimize=True).max(2)
        least = _ALIKE / 2 if (moths.labels == lure).sum() >= ENOUGH_EXAMPLES else _ALIKE
        taught_otherwise = (moths.labels[alike.argmax(1)] != lure) & (alike.max(1) > least)
        lured &= ~taught_otherwise
        for n in np.flatnonzero(taught_otherwise):
            unlike[n] = {*unlike[n], lure}
    certainty = np.where(lured & (names.species != lure), 0, names.certainty)
    return Names(np.where(lured, lure, names.species), certainty, unlike)


def could_be(names: Names, lengths_mm: np.ndarray, species: Sequence[str]) -> np.ndarray:
    """For each moth without a name, the species that neither its size nor a lesson rules out."""
    possible = np.empty(len(lengths_mm), object)
    for n, length in enumerate(lengths_mm):
        left = species if names.species[n] == UNIDENTIFIED else ()
        possible[n] = tuple(k for k in left if k not in names.unlike[n] and fits_size(k, length))
    return possible
