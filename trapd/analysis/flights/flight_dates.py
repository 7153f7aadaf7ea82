"""Splits a season's catches into flights, and dates each by its middle moth."""

import math
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trapd.analysis.forecast.degree_days import Days
from trapd.analysis.season.periods import Period

LEAST_MOTHS = 10
_LEAST_IN_BEST_WEEK = 5
_LONGEST_GAP_NIGHTS = 28  # what came before a longer gap is another season's
_SMOOTHING = np.exp(-0.5 * (np.arange(-9, 10) / 3) ** 2)
_UNSEEN_DAYS = 7  # how much of a flight may lie before the first reading, or after the last


class Flight(NamedTuple):
    """Nights are numbered as days are. Half of the moths fly between `early` and `late`.

    `middle` may in truth be up to `sooner` days sooner, or `later` days later.
    """

    early: float
    middle: float
    late: float
    sooner: float
    later: float
    moths: int
    under_way: bool


def nightly_rates(history: Sequence[Period], species: str, first: date, last: date) -> Days:
    """Moths in each night from `first` to `last`, and NaN where there is no data."""
    rates = np.full((last - first).days + 1, np.nan)
    for period in history:
        rate = period.rate(species)
        is_silent_lure = not rate and species in period.unlured
        if rate is not None and not is_silent_lure and first <= period.last <= last:
            end = (period.last + timedelta(1) - first).days
            rates[max(0, end - period.nights) : end] = rate
    return rates


def flights_in(rates: Days, apart_days: float) -> list[Flight]:
    """In order. Two peaks are two flights if they are so far apart, and halve in between."""
    counted = np.flatnonzero(~np.isnan(rates))
    if not len(counted):
        return []
    breaks = np.flatnonzero(np.diff(counted) > _LONGEST_GAP_NIGHTS)
    counted = counted[breaks[-1] + 1 :] if len(breaks) else counted
    nights = np.arange(counted[0], counted[-1] + 1)
    filled = np.interp(nights, counted, rates[counted])
    level = _smoothed(filled) / _smoothed(np.ones(len(filled)))
    peaks = _peaks(level, apart_days)
    troughs = [a + int(level[a:b].argmin()) for a, b in pairwise(peaks)]
    flights = []
    for peak, start, end in zip(peaks, [0, *troughs], [*troughs, len(level)], strict=False):
        part = slice(max(start, peak - int(apart_days)), min(end, peak + int(apart_days) + 1))
        caught = np.nan_to_num(rates[nights[part]])
        best_week = np.convolve(caught, np.ones(7)).max()
        if round(caught.sum()) >= LEAST_MOTHS and round(best_week) >= _LEAST_IN_BEST_WEEK:
            # How near its peak the flight was when the readings began, and when they ended.
            at_start = level[0] / level[peak] if part.start == 0 else 0
            at_end = level[-1] / level[peak] if part.stop == len(level) else 0
            own = nights[part]
            flights.append(_flight(own, filled[part], rates[own], float(at_start), float(at_end)))
    return flights


def _smoothed(values: Days) -> Days:
    return np.convolve(np.pad(values, len(_SMOOTHING) // 2), _SMOOTHING, "valid")


def _peaks(level: Days, apart_days: float) -> list[int]:
    around = np.pad(level, 1)
    tops = np.flatnonzero((level > around[:-2]) & (level >= around[2:]))
    peaks: list[int] = []
    for top in sorted(map(int, tops), key=lambda top: -level[top]):
        lows = [level[min(top, peak) : max(top, peak)].min() for peak in peaks] or [level.min()]
        if max(lows) <= level[top] / 2 and all(abs(top - peak) >= apart_days for peak in peaks):
            peaks.append(top)
    return sorted(peaks)


def _flight(nights: Days, filled: Days, rates: Days, at_start: float, at_end: float) -> Flight:
    shares = np.cumsum(filled) / filled.sum()
    early, middle, late = map(float, nights[np.searchsorted(shares, (0.2499, 0.4999, 0.7499))])
    moths = float(np.nansum(rates))
    # The standard error of a median, and the share of the flight that fell in nights with no data.
    doubt = (late - early + 1) * (1 / math.sqrt(moths) + 1 - moths / float(filled.sum()))
    # A bell curve that is cut off at its peak has its middle there. Cut off at half its height,
    # its middle has hardly moved. The fourth power is a fair line between the two.
    unseen_before, unseen_after, last = at_start**4, at_end**4, float(nights[-1])
    middle += unseen_after * (last - middle)
    late += unseen_after * (last + _UNSEEN_DAYS - late)
    sooner, later = (doubt + _UNSEEN_DAYS * unseen for unseen in (unseen_before, unseen_after))
    return Flight(early, middle, max(late, middle), sooner, later, round(moths), at_end > 0.5)
