"""Scores the forecast on New York's corn borer counts: `forecast.py DATA_FOLDER [--tune]`.

The folder has counts/NY.csv and weather/{albany,buffalo,rochester}.csv.
"""

import csv
import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import Path
from statistics import fmean, median, median_low
from typing import NamedTuple

from trapd.analysis.forecast.dates import Forecast, Settings, Window, forecast
from trapd.analysis.forecast.degree_day_models import shipped_models
from trapd.analysis.forecast.temperatures import Temperatures
from trapd.analysis.places import nearest
from trapd.analysis.season.periods import Period
from trapd.office.sheets.weather import read_weather

STATIONS = {"albany": (42.75, -73.80), "buffalo": (42.94, -78.73), "rochester": (43.12, -77.68)}
SPECIES, MODEL = "corn_borer", "ostrinia_nubilalis"
LEAST_MOTHS, LAST_WEATHER_YEAR, COVERAGE = 20, 2018, 0.8
PULLS, LAGS, SPREADS = (0, 0.15, 0.3, 0.45), (0, 0.02, 0.04), (0.08, 0.1, 0.12, 0.14, 0.16, 0.2)
read_station = cache(lambda path: read_weather(path).days)


@dataclass(frozen=True, eq=False)
class Season:
    """`truth` is the night of the middle moth among those caught after 10 July."""

    history: list[Period]
    weather: Path
    truth: date


def read_seasons(folder: Path, races: list[str], within_km: float) -> list[Season]:
    """Those with enough moths both up to 10 July and after it."""
    counts: dict[tuple[str, str, int], dict[date, int]] = defaultdict(dict)
    with (folder / "counts/NY.csv").open(encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            if row["Lat-Decimal"].strip() and all(row[race].strip() for race in races):
                place = float(row["Lat-Decimal"]), float(row["Long-Decimal"])
                day = datetime.strptime(row["Date"].strip(), "%m/%d/%y").date()
                for station in nearest(place, STATIONS, within_km)[:1]:
                    moths = sum(int(row[race]) for race in races)
                    counts[row["Site"].strip(), station, day.year].setdefault(day, moths)
    seasons = []
    for (_, station, year), weeks in counts.items():
        history = [Period(day, 7, {SPECIES: moths}) for day, moths in sorted(weeks.items())]
        late = [period for period in history if period.last > date(year, 7, 10)]
        # Each moth stands in the list once for each night of its week.
        nights = [day for p in late for day in p.mornings * (p.count(SPECIES) or 0)]
        after = len(nights) // 7
        if year <= LAST_WEATHER_YEAR and min(after, sum(weeks.values()) - after) >= LEAST_MOTHS:
            seasons.append(Season(history, folder / f"weather/{station}.csv", median_low(nights)))
    return seasons


@cache
def known_weather(path: Path, on: date) -> Temperatures:
    return Temperatures({day: pair for day, pair in read_station(path).items() if day <= on}, on)


def day_of(year: int, days_sooner: int) -> date:
    return date(year, 7, 10) - timedelta(days_sooner)


@cache
def predict(season: Season, settings: Settings, days_sooner: int = 0) -> Window | None:
    on = day_of(season.truth.year, days_sooner)
    history = [period for period in season.history if period.last <= on]
    blank, weather = Forecast("", SPECIES, on, MODEL, ""), known_weather(season.weather, on)
    return forecast(blank, history, shipped_models()[MODEL], weather, settings).next_flight


class Score(NamedTuple):
    dated: int
    error: float
    bias: float
    inside: float
    width: float

    def __str__(self) -> str:
        return (
            f"{self.dated} dated, mean error {self.error:.1f} days, bias {self.bias:+.1f}, "
            f"{self.inside:.0%} inside an interval of {self.width:.0f} days"
        )


def score(seasons: list[Season], windows: list[Window | None]) -> Score:
    pairs = [(s.truth, window) for s, window in zip(seasons, windows, strict=True) if window]
    errors = [(window.date - truth).days for truth, window in pairs]
    inside = fmean(window.earliest <= truth <= window.latest for truth, window in pairs)
    width = fmean((window.latest - window.earliest).days for _, window in pairs)
    return Score(len(pairs), fmean(map(abs, errors)), fmean(errors), inside, width)


def score_with(seasons: list[Season], settings: Settings, days_sooner: int = 0) -> Score:
    return score(seasons, [predict(season, settings, days_sooner) for season in seasons])


def choose(race_e: list[Season], both_races: list[Season]) -> Settings:
    """The least error on race E, and the least spread that holds enough of either's true dates."""
    tried = [Settings(pull=pull, lag=lag) for pull in PULLS for lag in LAGS]
    best = min(tried, key=lambda settings: score_with(race_e, settings).error)
    for spread in SPREADS:
        best = replace(best, spread=spread)
        if min(score_with(seasons, best).inside for seasons in (race_e, both_races)) >= COVERAGE:
            break
    return best


def calendar_error(seasons: list[Season]) -> float:
    """The baseline: the median date of the other years' second flights."""
    days = [(s.truth.year, (s.truth - day_of(s.truth.year, 0)).days) for s in seasons]
    return fmean(abs(day - median(d for y, d in days if y != year)) for year, day in days)


def main(path: str, *options: str) -> None:
    folder, race_e, both_races = Path(path), ["ECB-E"], ["ECB-E", "ECB-Z"]
    tuning = [read_seasons(folder, races, 100) for races in (race_e, both_races)]
    if "--tune" in options:
        print(choose(*tuning))
        return
    chosen = {
        year: choose(*([s for s in seasons if s.truth.year != year] for seasons in tuning))
        for year in range(1993, LAST_WEATHER_YEAR + 1, 2)
    }
    for races, km in ((race_e, 50), (race_e, 100), (both_races, 50), (["ECB-Z"], 50)):
        seasons = read_seasons(folder, races, km)
        print(f"{' and '.join(races)} within {km} km of a station, {len(seasons)} seasons")
        print(f"  calendar: mean error {calendar_error(seasons):.1f} days")
        print(f"  published generation alone: {score_with(seasons, Settings(pull=0, lag=0))}")
        for when, sooner in (("10 July", 0), ("26 June", 14)):
            windows = [predict(season, chosen[season.truth.year], sooner) for season in seasons]
            print(f"  on {when}, each year left out: {score(seasons, windows)}")
        print(f"  shipped settings, fitted to these years: {score_with(seasons, Settings())}")


if __name__ == "__main__":
    main(*sys.argv[1:])
