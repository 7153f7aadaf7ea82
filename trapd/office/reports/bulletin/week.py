"""What a week's bulletin says: catches, flights, dates for scouting, and traps with no data."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from statistics import fmean

from sqlalchemy import func, select

from trapd.analysis.forecast.dates import Forecast
from trapd.analysis.forecast.outlooks import Outlook, across_traps
from trapd.analysis.places import Place
from trapd.analysis.season.weeks import monday_of
from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.county.chosen_models import Choice
from trapd.office.county.forecasts import Forecaster, Weather, season_of, weather_credit
from trapd.office.county.imported_flights import imported_flights
from trapd.office.county.rates import rates, week_to
from trapd.office.county.trap_states import Standing, Trend, standings, traps_in_use, trend_of
from trapd.office.store.tables import IMPORTED_ID
from trapd.office.store.traps import KnownTrap, all_traps
from trapd.species import in_order
from trapd.storage.export import trap_ids
from trapd.storage.history import Database
from trapd.storage.reader import TrapDatabase
from trapd.storage.tables import readings

WEEKS_BACK, WEEKS_AHEAD = 10, 3
FORECAST_TRAPS = 30
_FLIGHT_TRAPS = 120
_YEAR = timedelta(weeks=52)
# Moths a night, by species and trap.
Rates = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class SpeciesWeek:
    """`standings` are of the traps with data, the highest first.

    The two curves are of weekly means from `WEEKS_BACK` weeks ago, and last year's runs on.
    `judged` has the traps with data at which flights were looked for.
    """

    key: str
    standings: list[Standing]
    this_week: Mapping[str, float]
    last_week: Mapping[str, float]
    last_year: Mapping[str, float]
    curve: list[float | None]
    last_year_s_curve: list[float | None]
    judged: set[str]
    forecasts: list[Forecast]
    outlooks: list[Outlook]

    @property
    def trend(self) -> Trend | None:
        """Only traps with both weeks count, or one that fell silent would look like a change."""
        both = self.this_week.keys() & self.last_week.keys()
        now, before = (
            mean_of({t: week[t] for t in both}) for week in (self.this_week, self.last_week)
        )
        return trend_of(now, before)

    @property
    def why_no_date(self) -> str:
        codes = {getattr(found.basis, "code", "") for found in self.forecasts}
        for code in ("no_temperatures", "no_constants"):
            if code in codes:
                return code
        return "nothing_ahead" if any(one.flight for one in self.forecasts) else "no_clear_flight"

    def flying_since(self, day: date) -> list[Forecast]:
        """A flight may be large enough to be dated, and too small for an alert."""
        counted = [one for one in self.forecasts if one.trap in self.judged]
        return [one for one in counted if one.flight and one.flight.latest >= day]

    def with_flight(self, flight: str) -> list[Standing]:
        return [
            standing
            for standing in self.standings
            if standing.flight == flight and standing.trap in self.judged
        ]


@dataclass(frozen=True)
class Week:
    """Flights and dates are as of `day`. `species` has the most caught first."""

    monday: date
    day: date
    traps: dict[str, KnownTrap]
    without_data: list[KnownTrap]
    species: list[SpeciesWeek]
    untested: list[SpeciesWeek]
    is_sampled: bool
    credit: str | None
    simulated: bool


def mean_of(by_trap: Mapping[str, float]) -> float | None:
    return fmean(by_trap.values()) if by_trap else None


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


def latest_week(store: Database, today: date) -> date:
    """The last of which more than half has been counted. A later date is a wrong clock's."""
    newest = select(func.max(readings.c.date))
    last = store.rows(newest.where(readings.c.date <= today))[0][0] or store.rows(newest)[0][0]
    return monday_of((last or today) - timedelta(3))


def as_of(monday: date, today: date) -> date:
    """The week's last day, unless the week is still running."""
    return today if monday_of(today) == monday else monday + timedelta(6)


def week_of(
    store: Database,
    monday: date,
    today: date,
    weather: Weather | None = None,
    models: Mapping[str, Choice] | None = None,
) -> Week:
    sunday, day = monday + timedelta(6), as_of(monday, today)
    this_year = [_rates(store, sunday + timedelta(weeks=n)) for n in range(-WEEKS_BACK, 1)]
    ago = sunday - _YEAR
    last_year = [
        _rates(store, ago + timedelta(weeks=n)) for n in range(-WEEKS_BACK, WEEKS_AHEAD + 1)
    ]
    seasons = cache(lambda trap: season_of(store, trap, day))
    by_hand = _counted_by_hand(store, day)
    sample = by_hand[:: len(by_hand) // _FLIGHT_TRAPS + 1]  # finding a trap's flights takes a while
    flights = [(t, e) for t in sample for e in imported_flights(store, t, seasons(t).history)]
    found = [one for one in standings(store, sunday, None, flights) if one.per_night is not None]
    with_data = {standing.trap for standing in found}
    traps = _traps(store, sunday, with_data)
    forecaster = Forecaster(store, day, weather, models)
    forecasts_of = cache(lambda trap: forecaster.of(seasons(trap)))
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
                sorted((s for s in found if s.species == key), key=lambda s: -(s.per_night or 0)),
                this_week=this_year[-1].get(key, {}),
                last_week=this_year[-2].get(key, {}),
                last_year=last_year[WEEKS_BACK].get(key, {}),
                curve=[mean_of(week.get(key, {})) for week in this_year],
                last_year_s_curve=[mean_of(week.get(key, {})) for week in last_year],
                judged=this_year[-1].get(key, {}).keys() - (set(by_hand) - set(sample)),
                forecasts=own,
                outlooks=_outlooks(own, day, places),
            )
        )
    return Week(
        monday,
        day,
        traps,
        [trap for trap in traps.values() if trap.id not in with_data],
        sorted(species, key=lambda one: -(one.curve[-1] or 0)),
        [one for one in species if one.outlooks and not _is_tested(one, forecaster.models)],
        sample != by_hand,
        None if weather else weather_credit(store),
        any(row[0] for row in store.rows(select(readings.c.simulated).limit(1))),
    )


def _rates(store: Database, sunday: date) -> Rates:
    found: dict[str, dict[str, float]] = defaultdict(dict)
    for (trap, key), rate in rates(store, week_to(sunday)).items():
        # Without a lure, a zero does not show that the species is absent.
        if rate.per_night or not rate.lure_lapsed:
            found[key][trap] = rate.per_night
    return found


def _traps(store: Database, sunday: date, with_data: set[str]) -> dict[str, KnownTrap]:
    if isinstance(store, TrapDatabase):  # a trap's own database has no names or places
        return {trap: KnownTrap(trap) for trap in with_data or trap_ids(store)}
    with store.engine.connect() as connection:
        known = all_traps(connection)
    expected = {trap.id: trap for trap in traps_in_use(store, week_to(sunday))}
    return expected | {trap: known.get(trap) or KnownTrap(trap) for trap in with_data}


def _counted_by_hand(store: Database, day: date) -> list[str]:
    recent = readings.c.date.between(day - timedelta(weeks=2), day)
    query = select(readings.c.trap).where(recent, readings.c.id.startswith(IMPORTED_ID))
    return [row[0] for row in store.rows(query.distinct().order_by(readings.c.trap))]


def _is_tested(species: SpeciesWeek, chosen: Mapping[str, Choice]) -> bool:
    own = chosen.get(species.key, Choice("")).own
    models = [own or Choice(found.model or "").model for found in species.forecasts]
    return all(model.tested for model in models if model)


def _busiest(weeks: list[Rates], key: str) -> list[str]:
    """A few traps date a flight as well as a thousand do, in a fraction of the time.

    Half have the most moths now, for their larvae, and half had them before, for the next flight.
    """
    in_use = sorted({trap for week in weeks[-2:] for trap in week.get(key, ())})
    now, season = (
        sorted(in_use, key=lambda trap: -sum(week.get(key, {}).get(trap, 0) for week in span))
        for span in (weeks[-2:], weeks)
    )
    return list(dict.fromkeys(now[: FORECAST_TRAPS // 2] + season))[:FORECAST_TRAPS]


def _outlooks(found: list[Forecast], day: date, places: Mapping[str, Place]) -> list[Outlook]:
    """Each names its traps in the order of the forecasts, so the busiest come first."""
    order = [one.trap for one in found]
    outlooks = across_traps(found, day, places)
    return [one._replace(traps=sorted(one.traps, key=order.index)) for one in outlooks]
