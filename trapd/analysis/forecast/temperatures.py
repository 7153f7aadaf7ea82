"""A place's temperatures around a day. A day that was not measured is estimated, with a doubt."""

import math
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trapd.analysis.forecast.degree_day_models import DegreeDayModel, Stage
from trapd.analysis.forecast.degree_days import Days, degree_days
from trapd.analysis.places import Place

Extremes = Mapping[date, tuple[float, float]]  # each day's lowest and highest, in °C
DAYS_BACK, _DAYS_AHEAD = 150, 150
EARLIER_YEARS = 30
FURTHEST_KM = 100  # a station that is further away has other weather
_EARLIER_YEAR_DAYS = 180  # a day that is older than this belongs to an earlier year
_NEAR_DAYS = 15  # a mean is taken over so many days
_FURTHEST_GUESS_DAYS = 75
# How far the mean of the coming weeks, and that of a few missing days, may be from its estimate.
_DOUBT_AHEAD_C, _DOUBT_MISSING_C = 1.0, 2.5


class Temperatures:
    """Days are numbered from `first`. A day that cannot even be estimated is NaN.

    `days` may reach past `today`, where a weather service has forecast them. `place` is where
    the latest were measured.
    """

    def __init__(
        self, days: Extremes, today: date, source: str = "", place: Place | None = None
    ) -> None:
        self.source, self.today, self.place = source, today, place
        self.first = date((today - timedelta(DAYS_BACK)).year, 1, 1)
        numbers = np.arange(self.number(today) + _DAYS_AHEAD)
        given = np.array([day.toordinal() for day in days], int) - self.first.toordinal()
        values = np.array(list(days.values()), float).reshape(-1, 2)
        extremes = np.full((len(numbers), 2), np.nan)
        inside = (given >= 0) & (given < len(numbers))
        extremes[given[inside]] = values[inside]
        self.known = ~np.isnan(extremes[:, 0])
        self.last_known = max(days, default=None)

        age = self.number(today) - given
        earlier = (age > _EARLIER_YEAR_DAYS) & (age < EARLIER_YEARS * 365)
        usual, years = _mean_of_earlier_years(given[earlier], values[earlier], numbers)
        self.earlier_years = int(years[self.number(today)])
        estimate = np.where(years[:, None] > 0, usual, _mean_of_nearest_days(extremes, self.known))
        self._extremes = np.where(self.known[:, None], extremes, estimate)

        ahead = numbers > self.number(today)
        self._doubt = np.where(self.known, 0, _DOUBT_MISSING_C)
        self._doubt[ahead & (self.known | (years > 0))] = _DOUBT_AHEAD_C
        self._heat: dict[tuple[object, ...], Days] = {}

    def number(self, day: date) -> int:
        return (day - self.first).days

    def missing_since(self, day: date) -> int:
        """The days after this one and before today that were not measured."""
        return int((~self.known[self.number(day) + 1 : self.number(self.today)]).sum())

    def heat(self, model: DegreeDayModel, stage: Stage, warmth: int = 0) -> Days:
        """Each day's degree days. `warmth` is 1 or -1 to take each doubtful day as warm or cool."""
        method = stage.base_c, model.upper_c, model.method, model.cutoff
        if (key := (*method, warmth)) not in self._heat:
            low, high = self._extremes.T + warmth * self._doubt
            self._heat[key] = degree_days(low, high, *method)
        return self._heat[key]


def day_reached(heat: Days, start: float, needed: float) -> float:
    """When so much heat has come since `start`. Day n ends at n. Infinite if it never does."""
    if not 0 <= start < len(heat) - 1:
        return math.inf
    first = int(start) + 1
    sums = np.cumsum(heat[first:]) - heat[first] * (start % 1)
    whole = int(np.searchsorted(sums, needed))  # NaN sorts last, so a blank day stops the sum
    if whole == len(sums) or np.isnan(sums[whole]):
        return math.inf
    return first + whole - float((sums[whole] - needed) / max(heat[first + whole], 1e-9))


def _mean_of_earlier_years(
    given: NDArray[Any], values: Days, numbers: NDArray[Any]
) -> tuple[Days, Days]:
    """The mean extremes around each day of the year in `numbers`, and of how many years."""

    def day_of_year(days: NDArray[Any]) -> NDArray[Any]:
        return (days % 365.25).astype(int) % 365

    def around(weights: Days | None) -> Days:
        totals = np.bincount(day_of_year(given), weights, 365)
        wrapped = np.pad(totals, _NEAR_DAYS // 2, "wrap")
        return np.convolve(wrapped, np.ones(_NEAR_DAYS), "valid")[day_of_year(numbers)]

    count = around(None)
    sums = np.stack([around(values[:, 0]), around(values[:, 1])], 1)
    return sums / np.maximum(count, 1)[:, None], np.round(count / _NEAR_DAYS)


def _mean_of_nearest_days(extremes: Days, known: NDArray[np.bool_]) -> Days:
    numbers, measured = np.arange(len(known)), np.flatnonzero(known)
    if len(measured) < _NEAR_DAYS // 2:
        return extremes
    count = min(_NEAR_DAYS, len(measured))
    sums = np.pad(np.cumsum(extremes[measured], 0), ((1, 0), (0, 0)))
    first = np.clip(np.searchsorted(measured, numbers) - count // 2, 0, len(measured) - count)
    near = np.abs(numbers[:, None] - measured).min(1) <= _FURTHEST_GUESS_DAYS
    return np.where(near[:, None], (sums[first + count] - sums[first]) / count, np.nan)
