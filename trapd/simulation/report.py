"""What a season came to."""

from collections.abc import Sequence

from pydantic import BaseModel

from trapd.records import Reading
from trapd.simulation.audit import Truth

# The trap itself says that such a count is not a plain one.
_DOUBTS = {"baseline_unknown", "crowded", "misted", "no_colour", "width_doubtful"}


class CountError(BaseModel):
    """Sums over the readings that have a count, and no flag that disowns it.

    `error` adds up each reading's distance from the truth, and `species_error` does so for each
    species. `outside_bounds` is how many readings' truth lay outside `total_bounds`.
    """

    readings: int = 0
    fell: int = 0
    counted: int = 0
    error: int = 0
    species_error: int = 0
    with_bounds: int = 0
    outside_bounds: int = 0

    def __add__(self, other: "CountError") -> "CountError":
        return CountError(**{name: value + getattr(other, name) for name, value in self})

    def summary(self) -> str:
        fell = self.fell or 1
        return (
            f"In {self.readings} plain readings, {self.fell} moths fell, and {self.counted} were "
            f"reported. The count error is {self.error / fell:.1%}, and "
            f"{self.species_error / fell:.1%} by species. {self.with_bounds} had bounds, and "
            f"{self.outside_bounds} of those missed the truth."
        )


def count_error(readings: Sequence[Reading], truths: Sequence[Truth]) -> CountError:
    total = CountError()
    for reading, truth in zip(readings, truths, strict=True):
        if (counts := reading.counts) is None or _DOUBTS.intersection(reading.flags):
            continue
        fell, counted, bounds = truth.total(), sum(counts.values()), reading.total_bounds
        total += CountError(
            readings=1,
            fell=fell,
            counted=counted,
            error=abs(counted - fell),
            species_error=sum(abs(counts.get(key, 0) - truth[key]) for key in {*counts, *truth}),
            with_bounds=bounds is not None,
            outside_bounds=bounds is not None and not bounds[0] <= fell <= bounds[1],
        )
    return total


class Report(BaseModel):
    seed: int
    days: int
    counter: str
    readings: int
    gaps: int
    bounded: int
    fell: int
    counted: int
    unseen: int  # moths that landed after a photo, and were swept or thrown out before the next
    count_error: CountError
    alerts: dict[str, int]
    faults: list[str]
    violations: list[str]

    def summary(self) -> str:
        lines = [
            f"Season {self.seed}: {self.days} days, {self.readings} readings ({self.gaps} gaps, "
            f"{self.bounded} with bounds), {sum(self.alerts.values())} alerts.",
            f"  Counted by {self.counter}. {self.count_error.summary()}",
            f"  {self.unseen} more came and went between two photos, in a sweep or a service.",
            f"  Faults: {', '.join(self.faults) or 'none'}.",
        ]
        return "\n".join([*lines, *(f"  BROKEN: {v}" for v in self.violations)])
