"""From a trap's flight and the temperatures to the dates of eggs, larvae and the next flight."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from trapd.analysis.flights.flight_dates import LEAST_MOTHS, Flight, flights_in, nightly_rates
from trapd.analysis.forecast.degree_day_models import DegreeDayModel, Stage
from trapd.analysis.forecast.temperatures import DAYS_BACK, Temperatures, day_reached
from trapd.analysis.season.periods import Period
from trapd.notices import Notice

WINDOWS = ("flight", "eggs", "larvae", "third_instar", "next_flight")
# A stage that takes longer has met the autumn, and its insects die or overwinter.
_LONGEST_STAGES_DAYS, _LONGEST_GENERATION_DAYS = 60, 100
_APART_DAYS = (14, 30)
_STALE_DAYS = 10
_WELL_KNOWN_DEGREE_DAYS = 100


@dataclass(frozen=True)
class Settings:
    """benchmarks/forecast.py chose these.

    `spread` is the share of a stage's time by which its constant may be wrong. `pull` is how far
    a first flight is moved towards the heat sum at which first flights are known to come. `lag`
    lengthens the generation after it: the constant is from peak to peak, but flights have a long
    tail, so their middle moth comes later.
    """

    spread: float = 0.12
    pull: float = 0.3
    lag: float = 0.04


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

    @property
    def advice(self) -> str:
        if not (self.eggs or self.next_flight):
            return self.basis
        return advice(self.day, self.eggs, self.larvae, self.third_instar, self.next_flight)

    @property
    def when_to_scout(self) -> Notice | None:
        """The one sentence that goes with an alert."""
        if self.larvae is None or self.larvae.latest < self.day:
            return None
        return advice(self.day, None, self.larvae, None, None)


def advice(
    day: date,
    eggs: Window | None,
    larvae: Window | None,
    third_instar: Window | None,
    next_flight: Window | None,
) -> Notice:
    parts = []
    if eggs and eggs.latest >= day:
        parts.append(Notice("eggs_are_laid", days=eggs.text))
    if larvae and larvae.latest >= day:
        parts.append(Notice("eggs_hatch", days=larvae.text, middle_day=larvae.date))
    elif larvae:
        parts.append(Notice("eggs_have_hatched", days=larvae.text))
    if third_instar and third_instar.date >= day:
        parts.append(Notice("third_instar", middle_day=third_instar.date))
    if next_flight and next_flight.latest >= day:
        parts.append(Notice("next_flight", days=next_flight.text, middle_day=next_flight.date))
    return Notice("sentences", parts=parts or [Notice("nothing_ahead")])


def forecast(
    blank: Forecast,
    history: Sequence[Period],
    model: DegreeDayModel | None,
    weather: Temperatures,
    settings: Settings = Settings(),
) -> Forecast:
    """Fills in `blank`, which names the trap, species, day and model. Later nights are not read."""
    species, day = blank.species, blank.day
    if model is None or model.egg is None:
        return blank._replace(basis=Notice("no_constants"))
    rates = nightly_rates(history, species, weather.first, day)
    rates[:-DAYS_BACK] = np.nan
    if np.isnan(rates).all():
        return blank._replace(basis=Notice("no_recent_counts", days=DAYS_BACK))
    calendar = _Calendar(model, weather, settings)
    flights = flights_in(rates, calendar.half_a_generation())
    if not flights:
        moths = round(float(np.nansum(rates)))
        return blank._replace(basis=Notice("no_clear_flight", moths=moths, least=LEAST_MOTHS))
    flight = flights[-1]
    found = blank._replace(flight=calendar.after(flight, []))
    if np.isnan(weather.heat(model, model.egg)[int(flight.middle) : len(rates)]).any():
        return found._replace(basis=Notice("no_temperatures"))
    laying = [model.before_laying] if model.before_laying else []
    found = found._replace(
        eggs=calendar.after(flight, laying),
        larvae=calendar.after(flight, [*laying, model.egg]),
        next_flight=calendar.next_flight(flights),
    )
    if model.young_larva:
        stages = [*laying, model.egg, model.young_larva]
        found = found._replace(third_instar=calendar.after(flight, stages))
    last_counted = calendar.day(np.flatnonzero(~np.isnan(rates))[-1])
    nights = [period for period in history if calendar.day(flight.early) <= period.last <= day]
    parts = [
        *_about_flight(flight, calendar.day(flight.middle), last_counted, day),
        *_about_doubts(nights, species),
        *_about_weather(weather, calendar.day(flight.early)),
        *_about_model(model, found),
    ]
    return found._replace(basis=Notice("sentences", parts=parts))


class _Calendar:
    """Turns heat sums into dates, for one species at one place."""

    def __init__(self, model: DegreeDayModel, weather: Temperatures, settings: Settings) -> None:
        self.model, self.weather, self.settings = model, weather, settings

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

    def next_flight(self, flights: list[Flight]) -> Window | None:
        """A few early moths are not yet the flight that the one before them foretold."""
        last = flights[-1]
        if len(flights) > 1 and flights[-2].moths * 2 >= last.moths:
            foretold = self._flight_after(flights[-2])
            if foretold and (foretold.latest if last.under_way else foretold.date) >= self.today:
                return Window(*(max(day, self.today) for day in foretold))
        return self._flight_after(last)

    @property
    def today(self) -> date:
        return self.weather.today

    def _flight_after(self, flight: Flight) -> Window | None:
        if not (generation := self.model.generation):
            return None
        needed = generation.degree_days + self._pull(flight, generation)
        starts = flight.middle - flight.sooner, flight.middle, flight.middle + flight.later
        stage = generation.model_copy(update={"degree_days": needed})
        return self._window(starts, [stage], _LONGEST_GENERATION_DAYS)

    def _pull(self, flight: Flight, generation: Stage) -> float:
        """Weather and chance shift a trap's first flight more than they shift its offspring."""
        if not (usual := self.model.first_flight):
            return 0
        new_year = self.weather.number(self.day(flight.middle).replace(month=1, day=1))
        cool, so_far, warm = (
            float(self.weather.heat(self.model, usual, w)[new_year : int(flight.middle) + 1].sum())
            for w in (-1, 0, 1)
        )
        is_first = abs(usual.degree_days - so_far) < generation.degree_days / 2
        if is_first and warm - cool < _WELL_KNOWN_DEGREE_DAYS:
            lag = self.settings.lag * generation.degree_days
            return self.settings.pull * (usual.degree_days - so_far) + lag
        return 0

    def _window(
        self, starts: tuple[float, float, float], stages: list[Stage], longest_days: int
    ) -> Window | None:
        earliest, middle, latest = (
            self._end(start, stages, warmth)
            for start, warmth in zip(starts, (1, 0, -1), strict=True)
        )
        if middle - starts[1] > longest_days:
            return None
        margin = self.settings.spread * (middle - starts[1])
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


def _about_model(model: DegreeDayModel, found: Forecast) -> list[Notice]:
    parts = [Notice("from_model" if model.tested else "from_untested_model", name=model.latin_name)]
    if not model.before_laying:
        parts.append(Notice("no_time_before_laying"))
    if not found.larvae or (model.generation and not found.next_flight):
        parts.append(Notice("too_little_heat"))
    if model.migrates:
        parts.append(Notice("migrants_come_sooner" if model.generation else "migrant_flight"))
    return parts
