"""Moths per night over some nights, and how every page and report writes that."""

from bisect import bisect_right
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from trapd.analysis.season.periods import Period

# Moths per night at which the colour of a cell or a dot gets darker.
LEVELS = (1, 4, 10, 25)
_DIGITS = 6  # or the order of a sum could decide a level


class Rate(NamedTuple):
    """Moths per night, with bounds, in the `nights` that have data. With none, it is None.

    `upper` is None too where a tray was too full to give one.
    """

    per_night: float | None = None
    lower: float = 0
    upper: float | None = None
    nights: int = 0
    lure_lapsed: bool = False

    @classmethod
    def of_sums(
        cls, moths: float, lower: float, upper: float | None, nights: int, lure_lapsed: bool
    ) -> "Rate":
        if not nights:
            return cls(lure_lapsed=lure_lapsed)
        best = round(moths / nights, _DIGITS)
        if lower == moths == upper:
            return cls(best, best, best, nights, lure_lapsed)
        most = None if upper is None else round(upper / nights, _DIGITS)
        return cls(best, round(lower / nights, _DIGITS), most, nights, lure_lapsed)

    @property
    def level(self) -> int | None:
        """From 0, for surely no moth, to one more than there are `LEVELS`."""
        if self.per_night is None:
            return None
        return 0 if self.upper == 0 else 1 + bisect_right(LEVELS, self.per_night)

    @property
    def text(self) -> str:
        """Only a sure zero is a plain 0."""
        if self.per_night is None:
            return "–"
        if self.upper is None:
            return f"≥{rate_text(self.per_night)}"
        if self.upper and not self.per_night:
            return f"0–{rate_text(max(self.upper, 0.1))}"
        return rate_text(self.per_night)

    @property
    def bounds_text(self) -> str:
        """Empty where `text` says it all."""
        if not self.per_night or self.upper is None:
            return ""
        lower, upper = rate_text(self.lower), rate_text(self.upper)
        return "" if lower == upper else f"{lower}–{upper}"


NO_DATA = Rate()


def rate_of(nights: Iterable[Period], species: str) -> Rate:
    """`nights` has a period once for each of its nights that is asked about."""
    moths = lower = upper = 0.0
    counted, lure_lapsed, is_open_ended = 0, False, False
    for period in nights:
        lure_lapsed |= species in period.unlured and period.count(species) is not None
        caught, bounds = period.caught(species), period.count_bounds(species)
        if caught is not None and bounds:
            moths += caught / period.nights
            lower += bounds[0] / period.nights
            upper += bounds[1] / period.nights
            counted += 1
            is_open_ended |= period.is_open_ended
    return Rate.of_sums(moths, lower, None if is_open_ended else upper, counted, lure_lapsed)


def mean_of(rates: Iterable[Rate]) -> Rate:
    """Each that has data counts once, however few its nights."""
    known = [rate for rate in rates if rate.nights]
    if not known:
        return NO_DATA
    uppers = [rate.upper for rate in known if rate.upper is not None]
    return Rate(
        round(fmean([rate.per_night or 0 for rate in known]), _DIGITS),
        round(fmean([rate.lower for rate in known]), _DIGITS),
        round(fmean(uppers), _DIGITS) if len(uppers) == len(known) else None,
        max(rate.nights for rate in known),
    )


def rate_text(per_night: float) -> str:
    if 0 < per_night < 0.05:
        return "<0.1"
    return f"{per_night:.0f}" if per_night == 0 or per_night >= 99.95 else f"{per_night:.1f}"
