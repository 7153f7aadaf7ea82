"""What the model found, and how far each species' count may be off."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from trapd.analysis.bounds import bounds_of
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
    def uncertain(self) -> bool:
        return self._spread is not None

    @property
    def heaped(self) -> bool:
        """Whether the count has moths that no box shows."""
        return any(moth.buried for moth in self._counted)

    @property
    def total_bounds(self) -> tuple[int, int]:
        """Both are the count itself, where it stands alone."""
        return self._spread or (total_of(self.moths),) * 2

    def bounds(self, species: Iterable[str]) -> dict[str, tuple[int, int]]:
        return {key: self._bounds_of(key) for key in species}

    def _bounds_of(self, key: str) -> tuple[int, int]:
        """Hidden moths are mostly of the species that are seen, but one may be of any."""
        own = [moth for moth in self._counted if moth.species == key]
        if not self.uncertain:
            return total_of(own), total_of(own)
        seen = total_of(own) + sum(find.species == key for find in self.doubtful)
        share = (seen + 1) / (total_of(self.moths) + len(self.doubtful) + 1)
        return sum(m.sure or m.reviewed for m in own), seen + math.ceil(self.hidden * share)
