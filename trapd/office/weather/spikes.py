"""Tells a day's true temperatures from a faulty sensor's, such as one -40 or a run of zeros."""

from collections.abc import Iterable, Sequence
from statistics import median_low
from typing import NamedTuple

# Air may cool at once by so much, as under a thunderstorm, and then change by so much an hour.
_STEP_C, _C_AN_HOUR, _LARGEST_STEP_C = 6, 4, 15
_WIDEST_DAY_C = 35


class Measurement(NamedTuple):
    minute: int  # of the day
    celsius: float


def without_spikes(day: Iterable[Measurement]) -> list[Measurement]:
    """Those that the air can have reached, going forward and back from the day's median."""
    ordered = sorted(day)
    values = [one.celsius for one in ordered]
    middle = values.index(median_low(values))
    return _reached(ordered[middle::-1])[:0:-1] + _reached(ordered[middle:])


def can_be_a_day(low: float, high: float) -> bool:
    """A sensor that has lost its probe sends 0 or -40 all day, or as the day's lowest."""
    return high - low <= _WIDEST_DAY_C and not low == high <= 0


def _reached(measurements: Sequence[Measurement]) -> list[Measurement]:
    kept, faulty = [measurements[0]], set()
    for one in measurements[1:]:
        hours = abs(one.minute - kept[-1].minute) / 60
        step = min(_LARGEST_STEP_C, _STEP_C + _C_AN_HOUR * hours)
        # A sensor that is stuck does not become right by waiting.
        if abs(one.celsius - kept[-1].celsius) > step or one.celsius in faulty:
            faulty.add(one.celsius)
        else:
            kept.append(one)
    return kept
