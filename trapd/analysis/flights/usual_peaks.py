"""How large a site's flights usually are. The idle daemon loads this, so it has no numpy."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from statistics import median

EARLIER_YEARS = 3
_LEAST_NIGHTS = 70  # a year with fewer may have missed its flights


def usual_peaks(catches: Iterable[tuple[date, int, int]]) -> dict[int, float]:
    """For a year: the median of the highest 7-night means of the years before it.

    A catch is its last day, its nights and its moths.
    """
    years: dict[int, dict[int, float]] = defaultdict(dict)
    for last, nights, moths in catches:
        end = last.timetuple().tm_yday
        years[last.year] |= dict.fromkeys(range(max(0, end - nights), end), moths / nights)
    peaks = {year: _peak(rates) for year, rates in years.items() if len(rates) >= _LEAST_NIGHTS}
    later = {year + n for year in peaks for n in range(1, EARLIER_YEARS + 1)}
    return {
        year: median(peak for own, peak in peaks.items() if year - EARLIER_YEARS <= own < year)
        for year in later
    }


def _peak(rates: dict[int, float]) -> float:
    """A week with under four nights of data cannot make a peak from them alone."""
    starts = {night - n for night, rate in rates.items() if rate for n in range(7)}
    weeks = ([rates[n] for n in range(start, start + 7) if n in rates] for start in starts)
    return max((sum(week) / max(len(week), 4) for week in weeks), default=0.0)
