"""What the model found, and how far each species' count may be off."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from trapd.analysis.catch.bounds import bounds_of
from trapd.records import Moth
from trapd.species import NOT_A_MOTH, total_of


@dataclass(frozen=True)
class Finds:
    """The counted moths, the doubtful finds, and how many more moths may lie hidden."""

    moths: Sequence[Moth] = ()
    doubtful: Sequence[Moth] = ()
    hidden: int = 0

    @cached_property
    def _counted(self) -> list[Moth]:
        return [moth for moth in self.moths if moth.species != NOT_A_MOTH]

    @cached_property
    def _spread(self) -> tuple[int, int] | None:
        return bounds_of(self._counted, len(self.doubtful), self.hidden)

    @property
    def unnamed(self) -> bool:
        """Whether a counted moth that has no name could be one of the species."""
        return any(_could_be(moth) for moth in self._counted)

    @property
    def uncertain(self) -> bool:
        return self._spread is not None or self.unnamed

    @property
    def total_bounds(self) -> tuple[int, int]:
        """Both are the count itself, where it stands alone."""
        return self._spread or (total_of(self.moths),) * 2

    def flags(self, lure: str | None) -> dict[str, bool]:
        """`lure` is the species that the trap's only lure has named moths for."""
        return {
            "heaped": any(moth.buried for moth in self._counted),
            "unnamed": self.unnamed,
            "named_by_lure": any(m.species == lure and not m.reviewed for m in self._counted),
        }

    def bounds(self, species: Iterable[str]) -> dict[str, tuple[int, int]]:
        return {key: self._bounds_of(key) for key in species}

    def _bounds_of(self, key: str) -> tuple[int, int]:
        """Hidden moths are mostly of the species that are seen, but one may be of any."""
        named = [moth for moth in self._counted if moth.species == key and not _could_be(moth)]
        possible = [moth for moth in self._counted if _may_be(moth, key)]
        if self._spread is None:
            return total_of(named), total_of(possible)
        seen = total_of(possible) + sum(_may_be(find, key) for find in self.doubtful)
        share = (seen + 1) / (total_of(self.moths) + len(self.doubtful) + 1)
        return sum(m.sure or m.reviewed for m in named), seen + math.ceil(self.hidden * share)


def _could_be(moth: Moth) -> Sequence[str]:
    """A person's word settles it, "another moth" too."""
    return () if moth.reviewed else moth.could_be


def _may_be(moth: Moth, key: str) -> bool:
    return moth.species == key or key in _could_be(moth)
