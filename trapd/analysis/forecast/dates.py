"""From a trap's flight and the temperatures to the dates of eggs, larvae and the next flight."""

import datetime
import math
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np

from trapd.analysis.flights.flight_dates import LEAST_MOTHS, Flight, flights_in, nightly_rates
from trapd.analysis.forecast.degree_day_models import DegreeDayModel, Stage
from trapd.analysis.forecast.temperatures import DAYS_BACK, FURTHEST_KM, Temperatures, day_reached
from trapd.analysis.places import Place, distance_km
from trapd.analysis.season.periods import Period
from trapd.notices import Notice

WINDOWS = ("flight", "eggs", "larvae", "third_instar", "next_flight")
# A stage that takes longer has met the autumn, and its insects die or overwinter.
_LONGEST_STAGES_DAYS, _LONGEST_GENERATION_DAYS = 60, 100
_APART_DAYS = (14, 30)
_STALE_DAYS = 10
_SPREAD = 0.12  # the share of a stage's time by which its constant may be wrong
_NEAR_KM = 50
WIDEST_DAYS = 35  # nobody can plan visits by a wider window
_WEEK = timedelta(7)
_BEFORE_THE_FLIGHT = timedelta(21)  # an older alert is about another flight


class Window(NamedTuple):
    date: datetime.date
    earliest: datetime.date
    latest: datetime.date

    @property
    def text(self) -> Notice:
        return Notice("window", first_day=self.earliest, last_day=self.latest)


class Forecast(NamedTuple):
    """Made on `day`. `basis` says what the dates rest on, or why there are none."""

    trap: str
    species: str
    day: date
    model: str | None
    basis: str
    flight: Window | None = None
    eggs: Window | None = None
    larvae: Window | None = None
    third_instar: Window | None = None
    next_flight: Window | None = None
    tested: bool = False

    @property
    def advice(self) -> str:
        """This flight, its eggs, its larvae and the next generation, as far as they lie ahead."""
        if not (self.eggs or self.larvae or self.third_instar or self.next_flight):
            return self.basis
        parts = [*self._about_eggs(), *self._about_hatching(), *self._about_third_instar()]
        if parts and self.flight:
            parts.insert(0, Notice("this_flight", middle_day=self.flight.date))
        coming = self.next_flight
        if coming and coming.latest >= self.day:
            parts.append(Notice("next_flight", days=coming.text, middle_day=coming.date))
        if not parts:
            return Notice("nothing_ahead")
        return Notice("sentences", parts=[*parts, whether_tested(self.tested)])

    def for_alert(self, raised: date) -> Notice | None:
        """When to scout, if an alert of that day is about this flight and not about another."""
        if not (self.flight and self._about_hatching()):
            return None
        if (
            not self.flight.earliest - _BEFORE_THE_FLIGHT
            <= raised
            <= self.flight.latest + 2 * _WEEK
        ):
            return None
        return Notice("sentences", parts=[*self._about_hatching(), whether_tested(self.tested)])

    def _about_eggs(self) -> list[Notice]:
        if not self.eggs or self.eggs.latest < self.day:
            return []
        if self.eggs.earliest < self.day - _WEEK:
            return [Notice("eggs_are_still_laid", last_day=self.eggs.latest)]
        return [Notice("eggs_are_laid", days=self.eggs.text)]

    def _about_hatching(self) -> list[Notice]:
        if not self.larvae or self.larvae.latest < self.day:
            return []
        if self.larvae.earliest < self.day - _WEEK:
            return [Notice("eggs_still_hatch", last_day=self.larvae.latest)]
        return [Notice("eggs_hatch", days=self.larvae.text, middle_day=self.larvae.date)]

    def _about_third_instar(self) -> list[Notice]:
        if not self.third_instar or self.third_instar.date < self.day:
            return []
        return [Notice("third_instar", middle_day=self.third_instar.date)]


def whether_tested(tested: bool) -> Notice:
    """It stands beside every date that is shown."""
    return Notice("model_tested" if tested else "model_untested")


def forecast(
    blank: Forecast,
    history: Sequence[Period],
    model: DegreeDayModel | None,
    weather: Temperatures,
    place: Place | None = None,
) -> Forecast:
    """Fills in `blank`, which names the trap, species, day and model. Later nights are not read."""
    species, day = blank.species, blank.day
    if model is None or model.egg is None:
        return blank._replace(basis=Notice("no_constants"))
    rates = nightly_rates(history, species, weather.first, day)
    rates[:-DAYS_BACK] = np.nan
    if np.isnan(rates).all():
        return blank._replace(basis=Notice("no_recent_counts", days=DAYS_BACK))
    calendar = _Calendar(model, weather)
    flights = flights_in(rates, calendar.half_a_generation())
    if not flights:
        moths = round(float(np.nansum(rates)))
        return blank._replace(basis=Notice("no_clear_flight", moths=moths, least=LEAST_MOTHS))
    flight = flights[-1]
    found = blank._replace(flight=calendar.after(flight, []), tested=model.tested)
    km = round(distance_km(place, weather.place)) if place and weather.place else 0
    if km > FURTHEST_KM:
        cause = Notice("station_too_far", source=weather.source, km=km, most=FURTHEST_KM)
        return found._replace(basis=Notice("no_temperatures", cause=cause))
    if np.isnan(weather.heat(model, model.egg)[int(flight.middle) : len(rates)]).any():
        return found._replace(basis=Notice("no_temperatures", cause=Notice("none_since_flight")))
    windows, left_out = _in_order(found.flight, calendar.stages(flight))
    last_counted = calendar.day(np.flatnonzero(~np.isnan(rates))[-1])
    nights = [period for period in history if calendar.day(flight.early) <= period.last <= day]
    parts = [
        *_about_flight(flight, calendar.day(flight.middle), last_counted, day),
        *left_out,
        *_about_doubts(nights, species),
        *_about_weather(weather, calendar.day(flight.early)),
    ]
    if km > _NEAR_KM:
        parts.append(Notice("station_is_far", km=km))
    elif place and not weather.place:
        parts.append(Notice("station_has_no_place"))
    basis = Notice("sentences", parts=[*parts, *_about_model(model)])
    return found._replace(basis=basis, **windows)


def _in_order(
    before: Window | None, stages: dict[str, Window | None]
) -> tuple[dict[str, Any], list[Notice]]:
    """The windows that can be acted on, and why others are left out.

    Each stage has its own base, so in the cold a later one may seem to end before an earlier one.
    """
    kept, causes = {}, []
    for stage, window in stages.items():
        if before is None or window is None or window.date < before.date:
            causes.append(Notice("too_little_heat"))
            break
        before = Window(*map(max, window, before))
        if (before.latest - before.earliest).days <= WIDEST_DAYS:
            kept[stage] = before
        else:
            causes.append(Notice("too_wide", days=WIDEST_DAYS))
    return kept, list(dict.fromkeys(causes))


class _Calendar:
    """Turns heat sums into dates, for one species at one place."""

    def __init__(self, model: DegreeDayModel, weather: Temperatures) -> None:
        self.model, self.weather = model, weather

    def day(self, number: float) -> date:
        return self.weather.first + timedelta(math.floor(number + 0.5))

    def half_a_generation(self) -> float:
        """In days, at the heat of the last two months."""
        if not (generation := self.model.generation):
            return _APART_DAYS[0]
        heat = self.weather.heat(self.model, generation)[: self.weather.number(self.weather.today)]
        known = heat[-60:][~np.isnan(heat[-60:])]
        days = generation.degree_days * len(known) / known.sum() if known.any() else math.inf
        return float(np.clip(days / 2, *_APART_DAYS))

    def after(self, flight: Flight, stages: list[Stage]) -> Window | None:
        """When the offspring of the middle half of a flight have passed these stages."""
        early = min(flight.early, flight.middle - flight.sooner)
        late = max(flight.late, flight.middle + flight.later)
        return self._window((early, flight.middle, late), stages, _LONGEST_STAGES_DAYS)

    def stages(self, flight: Flight) -> dict[str, Window | None]:
        """Those that the model has, in the order of the insect's life."""
        model = self.model
        laying = [model.before_laying] if model.before_laying else []
        hatching = [*laying, model.egg] if model.egg else laying
        found = {"eggs": self.after(flight, laying), "larvae": self.after(flight, hatching)}
        if model.young_larva:
            found["third_instar"] = self.after(flight, [*hatching, model.young_larva])
        if model.generation:
            starts = flight.middle - flight.sooner, flight.middle, flight.middle + flight.later
            found["next_flight"] = self._window(
                starts, [model.generation], _LONGEST_GENERATION_DAYS
            )
        return found

    def _window(
        self, starts: tuple[float, float, float], stages: list[Stage], longest_days: int
    ) -> Window | None:
        earliest, middle, latest = (
            self._end(start, stages, warmth)
            for start, warmth in zip(starts, (1, 0, -1), strict=True)
        )
        if middle - starts[1] > longest_days:
            return None
        margin = _SPREAD * (middle - starts[1])
        # A cool autumn may never bring the heat, and the record may begin after the first moths.
        earliest = min(earliest, middle) if earliest < math.inf else middle - starts[1] + starts[0]
        latest = min(max(latest, middle), middle + starts[2] - starts[1] + longest_days / 3)
        return Window(self.day(middle), self.day(earliest - margin), self.day(latest + margin))

    def _end(self, start: float, stages: list[Stage], warmth: int) -> float:
        for stage in stages:
            heat = self.weather.heat(self.model, stage, warmth)
            start = day_reached(heat, start, stage.degree_days)
        return start


def _about_flight(flight: Flight, middle: date, last_counted: date, day: date) -> list[Notice]:
    if flight.under_way:
        parts = [Notice("from_flight_under_way", moths=flight.moths)]
    else:
        parts = [Notice("from_flight", moths=flight.moths, middle_day=middle)]
    if (day - last_counted).days > _STALE_DAYS:
        parts.append(Notice("counts_are_old", last_day=last_counted))
    return parts


def _about_doubts(nights: Sequence[Period], species: str) -> list[Notice]:
    parts = []
    if any(species in period.unlured for period in nights):
        parts.append(Notice("lure_was_old"))
    if any(species in period.provisional for period in nights):
        parts.append(Notice("name_provisional"))
    return parts


def _about_weather(weather: Temperatures, since: date) -> list[Notice]:
    last = weather.last_known or weather.today
    if last >= since:
        parts = [Notice("from_temperatures", source=weather.source, last_day=last)]
    else:
        parts = [Notice("from_old_temperatures", source=weather.source, day=last)]
    if weather.earlier_years:
        parts.append(Notice("then_earlier_years", years=weather.earlier_years))
    else:
        parts.append(Notice("then_last_days"))
    if missing := weather.missing_since(since):
        parts.append(Notice("days_missing", days=missing))
    return parts


def _about_model(model: DegreeDayModel) -> list[Notice]:
    parts = [Notice("from_model" if model.tested else "from_untested_model", name=model.latin_name)]
    if not model.before_laying:
        parts.append(Notice("no_time_before_laying"))
    if model.migrates:
        parts.append(Notice("migrants_come_sooner" if model.generation else "migrant_flight"))
    return parts
