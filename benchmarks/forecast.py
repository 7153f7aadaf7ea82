"""Scores the forecast on New York's corn borer counts: `forecast.py DATA_FOLDER`.

The folder has counts/NY.csv and weather/{albany,buffalo,rochester}.csv.
"""

import csv
import sys
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import Path
from statistics import fmean, median, median_low

from trapd.analysis.forecast.dates import Forecast, forecast
from trapd.analysis.forecast.degree_day_models import shipped_models
from trapd.analysis.forecast.temperatures import Temperatures
from trapd.analysis.places import nearest
from trapd.analysis.season.periods import Period
from trapd.office.sheets.weather import read_weather

STATIONS = {"albany": (42.75, -73.80), "buffalo": (42.94, -78.73), "rochester": (43.12, -77.68)}
SPECIES, MODEL = "corn_borer", "ostrinia_nubilalis"
LEAST_MOTHS, LAST_WEATHER_YEAR = 20, 2018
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


def predict(season: Season, days_sooner: int) -> Forecast:
    on = day_of(season.truth.year, days_sooner)
    history = [period for period in season.history if period.last <= on]
    blank, weather = Forecast("", SPECIES, on, MODEL, ""), known_weather(season.weather, on)
    return forecast(blank, history, shipped_models()[MODEL], weather)


def score(seasons: list[Season], days_sooner: int) -> str:
    """Over the seasons that get a date, with the calendar's error on those same seasons."""
    windows = {season: predict(season, days_sooner).next_flight for season in seasons}
    dated = {season: window for season, window in windows.items() if window}
    errors = [(window.date - season.truth).days for season, window in dated.items()]
    inside = fmean(w.earliest <= season.truth <= w.latest for season, w in dated.items())
    width = fmean((window.latest - window.earliest).days for window in dated.values())
    calendar = fmean(calendar_error(season, seasons) for season in dated)
    return (
        f"{len(dated)} dated, mean error {fmean(map(abs, errors)):.1f} days "
        f"(the calendar's {calendar:.1f}), bias {fmean(errors):+.1f}, "
        f"{inside:.0%} inside an interval of {width:.0f} days"
    )


def calendar_error(season: Season, seasons: list[Season]) -> float:
    """The baseline: the median date of the other years' second flights."""
    days = {one: (one.truth - day_of(one.truth.year, 0)).days for one in seasons}
    others = [day for one, day in days.items() if one.truth.year != season.truth.year]
    return abs(days[season] - median(others))


def main(path: str) -> None:
    race_e, both_races = ["ECB-E"], ["ECB-E", "ECB-Z"]
    for races, km in ((race_e, 50), (race_e, 100), (both_races, 50), (["ECB-Z"], 50)):
        seasons = read_seasons(Path(path), races, km)
        print(f"{' and '.join(races)} within {km} km of a station, {len(seasons)} seasons")
        for when, sooner in (("10 July", 0), ("26 June", 14)):
            print(f"  on {when}: {score(seasons, sooner)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
