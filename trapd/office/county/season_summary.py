"""A season at a site: its first catch, its peak, the days of 16, 50 and 84 %, and its total.

A site's catch in a night is the mean of its traps that have data for that night.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

from sqlalchemy import bindparam, func

from trapd.analysis.season.rates import NO_DATA, Rate
from trapd.office.county.rates import CAUGHT, IS_OPEN_ENDED, Span, start_of
from trapd.office.county.season import seasons_of
from trapd.office.store.sites import Site
from trapd.species import in_order
from trapd.storage.history import NEWEST_READINGS, Database
from trapd.storage.tables import counts, readings

SHARES = (0.16, 0.5, 0.84)
_CATCHES = (
    NEWEST_READINGS.with_only_columns(
        counts.c.species,
        *readings.c["trap", "date", "nights"],
        CAUGHT,
        func.coalesce(counts.c.lower, CAUGHT),
        func.coalesce(counts.c.upper, counts.c.count),
        IS_OPEN_ENDED,
    )
    .join_from(readings, counts)
    .where(readings.c.trap.in_(bindparam("traps", expanding=True)), CAUGHT.is_not(None))
    .where(readings.c.ended_at.between(bindparam("since"), bindparam("until")))
)


class _Catch(NamedTuple):
    trap: str
    day: date
    nights: int | None
    moths: int
    lower: int
    upper: int
    is_open_ended: bool

    @property
    def mornings(self) -> range:
        """As ordinals. A catch whose nights are not known lies on its own day."""
        last = self.day.toordinal()
        return range(last - (self.nights or 1) + 1, last + 1)


class Total(NamedTuple):
    """Moths per trap, in the `nights` that have data. A crowded tray leaves no `upper`."""

    moths: float | None = None
    lower: float = 0
    upper: float | None = 0
    nights: int = 0

    @property
    def text(self) -> str:
        if self.moths is None:
            return NO_DATA.text
        if not self.moths:
            return Rate(0, 0, self.upper).text
        number = f"{self.moths:.1f}".removesuffix(".0")
        if self.upper is None:
            return f"≥{number}"
        return number if self.lower == self.upper else f"≈{number}"


class SeasonSummary(NamedTuple):
    """Each day is that of the count which showed it. `last_year` ends on the same day."""

    site: Site
    species: str
    total: Total
    last_year: Total
    first_catch: date | None = None
    peak: date | None = None
    peak_per_night: float | None = None
    share_days: tuple[date | None, ...] = (None,) * len(SHARES)


def season_summaries(store: Database, site: Site, day: date) -> list[SeasonSummary]:
    """For each species that the site counted in the season of `day`, up to that day."""
    seasons = seasons_of(store, site.traps[0], day)
    year = day.year - (day.month < seasons.first_month)
    this_year = _catches(store, site, Span(seasons.span(year).first, day))
    last_year = _catches(store, site, Span(seasons.span(year - 1).first, _year_before(day)))
    return [_summary(site, key, this_year[key], last_year[key]) for key in in_order(this_year)]


def _year_before(day: date) -> date:
    is_leap_day = (day.month, day.day) == (2, 29)
    return date(day.year - 1, day.month, 28 if is_leap_day else day.day)


def _catches(store: Database, site: Site, span: Span) -> dict[str, list[_Catch]]:
    since, until = start_of(span.first - timedelta(1)), start_of(span.last + timedelta(2))
    ids, found = [trap.id for trap in site.traps], defaultdict(list)
    for species, *fields in store.rows(_CATCHES, traps=ids, since=since, until=until):
        catch = _Catch._make(fields)
        if span.first <= catch.day <= span.last:
            found[species].append(catch)
    return found


def _summary(
    site: Site, species: str, catches: Sequence[_Catch], earlier: Sequence[_Catch]
) -> SeasonSummary:
    summary = SeasonSummary(site, species, _total(catches), _total(earlier))
    days = sorted({catch.day for catch in catches if catch.moths})
    if not days:
        return summary

    def counted_on(night: int) -> date:
        return days[bisect_left(days, date.fromordinal(night))]

    nightly = _by_night(catches, "moths")
    nights, so_far = list(nightly), [round(moths, 6) for moths in accumulate(nightly.values())]
    reached = [nights[bisect_left(so_far, round(share * so_far[-1], 6))] for share in SHARES]
    summary = summary._replace(first_catch=days[0], share_days=tuple(map(counted_on, reached)))
    rates = _by_night([catch for catch in catches if catch.nights], "moths")
    if not any(rates.values()):
        return summary
    peak = max(rates, key=rates.__getitem__)
    return summary._replace(peak=counted_on(peak), peak_per_night=round(rates[peak], 3))


def _total(catches: Sequence[_Catch]) -> Total:
    if not catches:
        return Total()
    nightly = _by_night(catches, "moths")
    moths = lower = upper = round(sum(nightly.values()), 3)
    if any(catch.lower != catch.upper for catch in catches):
        lower, upper = (round(sum(_by_night(catches, n).values()), 3) for n in ("lower", "upper"))
    is_open_ended = any(catch.is_open_ended for catch in catches)
    return Total(moths, lower, None if is_open_ended else upper, len(nightly))


def _by_night(catches: Sequence[_Catch], figure: str) -> dict[int, float]:
    """In order. A catch is spread evenly over its nights."""
    of_traps: dict[int, dict[str, float]] = defaultdict(dict)
    for catch in catches:
        share = getattr(catch, figure) / len(catch.mornings)
        for night in catch.mornings:
            of_traps[night][catch.trap] = of_traps[night].get(catch.trap, 0) + share
    return {night: fmean(of_traps[night].values()) for night in sorted(of_traps)}
