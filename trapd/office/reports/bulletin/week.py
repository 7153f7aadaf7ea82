"""What a week's bulletin says: catches, flights, dates for scouting, and traps with no data."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache

from sqlalchemy import select

from trapd.analysis.forecast.dates import Forecast
from trapd.analysis.forecast.outlooks import Outlook, across_traps
from trapd.analysis.places import Place
from trapd.analysis.season.rates import Rate, mean_of
from trapd.analysis.season.weeks import monday_of
from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.county.advice import Advice, AdviceTable
from trapd.office.county.chosen_models import Choice
from trapd.office.county.forecasts import Forecaster, Weather, season_of, weather_credit
from trapd.office.county.rates import Rates, rates, week_to
from trapd.office.county.season import week_from
from trapd.office.county.season_summary import SeasonSummary, season_summaries
from trapd.office.county.trap_states import (
    SpeciesState,
    by_species,
    named_traps,
    trap_states,
    traps_in_use,
)
from trapd.office.store.sites import Site, sites_of
from trapd.office.store.traps import KnownTrap
from trapd.species import in_order
from trapd.storage.export import trap_ids
from trapd.storage.history import Database
from trapd.storage.reader import TrapDatabase
from trapd.storage.tables import readings

WEEKS_BACK, WEEKS_AHEAD = 10, 3
FORECAST_TRAPS = 60
_SEASONS_SHOWN = 4
_YEAR = timedelta(weeks=52)
# The rates of a species in one week, by the traps that have data.
ByTrap = dict[str, Rate]


@dataclass(frozen=True)
class SpeciesWeek:
    """The two curves are of weekly means from `WEEKS_BACK` weeks ago, and last year's runs on."""

    key: str
    state: SpeciesState
    this_week: ByTrap
    last_week: ByTrap
    last_year: ByTrap
    curve: list[float | None]
    last_year_s_curve: list[float | None]
    forecasts: list[Forecast]
    outlooks: list[Outlook]
    is_graded: bool

    @property
    def grades(self) -> dict[str, Advice]:
        return {one.trap: one.advice for one in self.state.traps if one.advice}

    @property
    def traps_by_advice(self) -> dict[tuple[int, str], list[str]]:
        """By grade and words, the highest first."""
        found: dict[tuple[int, str], list[str]] = {}
        for trap, advice in self.grades.items():
            found.setdefault((advice.grade, advice.words), []).append(trap)
        return dict(sorted(found.items(), key=lambda item: -item[0][0]))

    @property
    def why_no_date(self) -> str:
        codes = {getattr(found.basis, "code", "") for found in self.forecasts}
        for code in ("no_temperatures", "no_constants"):
            if code in codes:
                return code
        return "nothing_ahead" if any(one.flight for one in self.forecasts) else "no_clear_flight"


@dataclass(frozen=True)
class Week:
    """Flights and dates are as of `day`. `species` has the most caught first."""

    monday: date
    day: date
    traps: dict[str, KnownTrap]
    without_data: list[KnownTrap]
    species: list[SpeciesWeek]
    untested: list[SpeciesWeek]
    lapsed_lures: int
    credit: str | None
    simulated: bool
    area: str | None
    seasons: list[SeasonSummary]
    every_site: bool


def week_name(monday: date) -> str:
    return "{}-W{:02d}".format(*monday.isocalendar())


def parse_week(text: str) -> date:
    """The Monday of a week such as 2027-W28, or of the week that holds a day."""
    spelled = unicodedata.normalize("NFKC", text).strip().upper()
    try:
        if found := re.fullmatch(r"((?:19|2\d)\d\d)[-/ 年]*[W第]? ?(\d\d?) ?周?", spelled):
            if "W" in spelled or "周" in spelled or int(found[2]) > 12:  # 2027-07 may be July
                return date.fromisocalendar(int(found[1]), int(found[2]), 1)
        elif found := re.fullmatch(r"((?:19|2\d)\d\d)[-/.年](\d\d?)[-/.月](\d\d?)日?", spelled):
            return monday_of(date(*map(int, found.groups())))
    except ValueError:
        pass
    raise UsageError(Notice("week_unknown", value=text[:40]))


def week_of(
    store: Database,
    monday: date,
    today: date,
    weather: Weather | None = None,
    models: Mapping[str, Choice] | None = None,
    area: str | None = None,
    every_site: bool = False,
) -> Week:
    """It has the season of `every_site`, or only of the busiest for each species."""
    span = week_from(monday, today)
    sunday, day = monday + timedelta(6), span.last
    only = [trap.id for trap in named_traps(store).values() if trap.area == area] if area else None
    found = trap_states(store, span, only)
    states = by_species(found)
    this_year = [
        _by_species(rates(store, week_to(sunday + timedelta(weeks=n)), only))
        for n in range(-WEEKS_BACK, -1)
    ]
    this_year.append(_by_species({(one.trap, one.species): one.before for one in found}))
    this_year.append(_by_species({(one.trap, one.species): one.rate for one in found}))
    last_year = [
        _by_species(rates(store, week_to(sunday - _YEAR + timedelta(weeks=n)), only))
        for n in range(-WEEKS_BACK, WEEKS_AHEAD + 1)
    ]
    with_data = {one.trap for one in found if one.rate.nights}
    known = _known_traps(store, with_data)
    traps = _expected(store, day, known, with_data, area)
    advice = AdviceTable.of_store(store)
    forecaster = Forecaster(store, day, weather, models)
    forecasts_of = cache(lambda trap: forecaster.of(season_of(store, trap, day)))
    places = {trap.id: trap.place for trap in traps.values() if trap.place}
    species = []
    for key in in_order(key for week in this_year[-2:] for key in week):
        own = [
            one
            for trap in _busiest(this_year, key)
            for one in forecasts_of(trap)
            if one.species == key
        ]
        species.append(
            SpeciesWeek(
                key,
                states[key],
                this_week=this_year[-1].get(key, {}),
                last_week=this_year[-2].get(key, {}),
                last_year=last_year[WEEKS_BACK].get(key, {}),
                curve=_curve(this_year, key),
                last_year_s_curve=_curve(last_year, key),
                forecasts=own,
                outlooks=_outlooks(own, day, places),
                is_graded=key in advice.species,
            )
        )
    species.sort(key=lambda one: -(one.curve[-1] or 0))
    sites = sites_of(trap for trap in known.values() if area in (None, trap.area))
    return Week(
        monday,
        day,
        traps,
        [trap for trap in traps.values() if trap.id not in with_data],
        species,
        [one for one in species if one.outlooks and not _is_tested(one, forecaster.models)],
        len({one.trap for one in found if one.rate.lure_lapsed}),
        None if weather else weather_credit(store),
        any(row[0] for row in store.rows(select(readings.c.simulated).limit(1))),
        area,
        _seasons(store, sites, species, day, every_site),
        every_site,
    )


def _by_species(found: Rates) -> dict[str, ByTrap]:
    week: dict[str, ByTrap] = {}
    for (trap, key), rate in found.items():
        if rate.nights:
            week.setdefault(key, {})[trap] = rate
    return week


def _curve(weeks: list[dict[str, ByTrap]], key: str) -> list[float | None]:
    return [mean_of(week.get(key, {}).values()).per_night for week in weeks]


def _known_traps(store: Database, with_data: set[str]) -> dict[str, KnownTrap]:
    if isinstance(store, TrapDatabase):  # a trap's own database has no names or places
        return {trap: KnownTrap(trap) for trap in with_data or trap_ids(store)}
    return {trap: KnownTrap(trap) for trap in with_data} | named_traps(store)


def _expected(
    store: Database, day: date, known: dict[str, KnownTrap], with_data: set[str], area: str | None
) -> dict[str, KnownTrap]:
    if isinstance(store, TrapDatabase):
        return known
    in_use = [trap.id for trap in traps_in_use(store, week_to(day)) if area in (None, trap.area)]
    return {trap: known[trap] for trap in [*in_use, *sorted(with_data)]}


def _seasons(
    store: Database, sites: list[Site], species: list[SpeciesWeek], day: date, every_site: bool
) -> list[SeasonSummary]:
    if every_site:
        return [one for site in sites for one in season_summaries(store, site, day)]
    site_of, found = {trap.id: site for site in sites for trap in site.traps}, []
    for one in species[:_SEASONS_SHOWN]:
        if one.state.mean.per_night:
            busiest = max(one.this_week, key=lambda trap: one.this_week[trap].per_night or 0)
            summaries = season_summaries(store, site_of[busiest], day)
            found += [summary for summary in summaries if summary.species == one.key]
    return found


def _is_tested(species: SpeciesWeek, chosen: Mapping[str, Choice]) -> bool:
    own = chosen.get(species.key, Choice("")).own
    models = [own or Choice(found.model or "").model for found in species.forecasts]
    return all(model.tested for model in models if model)


def _busiest(weeks: list[dict[str, ByTrap]], key: str) -> list[str]:
    """A few traps date a flight as well as a thousand do, in a fraction of the time.

    Half have the most moths now, for their larvae, and half had them before, for the next flight.
    """
    own = [week.get(key, {}) for week in weeks]
    in_use = sorted({*own[-2], *own[-1]})
    now, season = (
        sorted(
            in_use,
            key=lambda trap: -sum(week[trap].per_night or 0 for week in span if trap in week),
        )
        for span in (own[-2:], own)
    )
    return list(dict.fromkeys(now[: FORECAST_TRAPS // 2] + season))[:FORECAST_TRAPS]


def _outlooks(found: list[Forecast], day: date, places: Mapping[str, Place]) -> list[Outlook]:
    """Each names its traps in the order of the forecasts, so the busiest come first."""
    order = [one.trap for one in found]
    outlooks = across_traps(found, day, places)
    return [one._replace(traps=sorted(one.traps, key=order.index)) for one in outlooks]
