"""Scores the flight alerts on real trap series: `alerts.py DE.csv [--tune]`."""

import csv
import itertools
import math
import sys
from collections import defaultdict
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import NamedTuple

import numpy as np

from trapd.analysis.flights.rules import PestEvent, Rule, Site, events
from trapd.analysis.flights.small_flights import (
    Nights,
    is_announced,
    not_seen_alone,
    with_neighbours,
)
from trapd.analysis.flights.usual_peaks import usual_peaks
from trapd.analysis.season.periods import Period

Season = dict[date, float]
SPECIES = "bollworm"
Series = tuple[Season, list[Period]]


class Flight(NamedTuple):
    trough: date
    peak: date
    end: date


def read_sites(path: str) -> dict[str, list[Series]]:
    """Each site's seasons, as moths in each night and as the readings that were taken."""
    rows: dict[tuple[str, int], dict[date, dict[str, str]]] = defaultdict(dict)
    with open(path, encoding="utf-8") as file:
        for row in csv.DictReader(file):
            start, end = (
                datetime.strptime(row[k], "%d/%m/%Y").date() for k in ("date_start", "date_stop")
            )
            if "Pheromone" in row["trap_type"] and start <= end:
                rows[row["location"], end.year].setdefault(end, row)
    sites: dict[str, list[Series]] = defaultdict(list)
    for (site, _), by_end in sorted(rows.items()):
        nights, history, previous = {}, [], date.min
        for end, row in sorted(by_end.items()):
            length = min(int(row["days_off"]), (end - previous).days)
            history.append(Period(end, length, {SPECIES: round(float(row["count"]) * length)}))
            nights |= dict.fromkeys(history[-1].mornings, float(row["count"]))
            previous = end
        if len(history) >= 10:
            sites[site].append((nights, history))
    return sites


def centred_mean(nights: Season) -> Season:
    weeks = {
        day: [nights[d] for n in range(-3, 4) if (d := day + timedelta(n)) in nights]
        for day in nights
    }
    return {day: sum(week) / len(week) for day, week in sorted(weeks.items()) if len(week) >= 4}


def flights_in(mean: Season) -> list[Flight]:
    """A peak of at least 5 a night and three times the trough before. It ends when halved."""
    flights, trough, peak = [], min(mean), None
    for day, level in mean.items():
        if peak is None:
            trough = day if level <= mean[trough] else trough
            peak = day if level >= max(5, 3 * mean[trough]) else None
        elif level > mean[peak]:
            peak = day
        elif level <= mean[peak] / 2:
            flights.append(Flight(trough, peak, day))
            trough, peak = day, None
    return flights + ([Flight(trough, peak, max(mean))] if peak else [])


def resampled(series: Series, share: float, rng: np.random.Generator) -> Series:
    """What a trap that is read every 48 h, and catches `share` as much, would have counted."""
    nights, history = series[0], []
    for step in range(1, (max(nights) - min(nights)).days + 1, 2):
        end = min(nights) + timedelta(step)
        rates = [nights.get(day) for day in (end - timedelta(1), end)]
        counts = None if None in rates else {SPECIES: int(rng.poisson(share * sum(rates)))}
        history.append(Period(end, 2, counts))
    return nights, history


class Case(NamedTuple):
    """One site's season: what was truly flying, what its trap counted, and what else was known."""

    nights: Season
    mean: Season
    history: list[Period]
    site: Site
    in_office: Site


def cases(sites: list[list[Series]], share: float | None, draws: int = 1) -> list[Case]:
    """With no `share`, the counts as recorded. All of `sites` are each other's neighbours."""
    rng, found = np.random.default_rng(0), []
    for _ in range(draws):
        years: dict[int, list[tuple[Series, dict[int, float]]]] = defaultdict(list)
        for seasons in sites:
            counted = [resampled(one, share, rng) if share else one for one in seasons]
            known = [p for _, history in counted for p in history if p.rate(SPECIES) is not None]
            peaks = usual_peaks((p.last, p.nights, p.count(SPECIES) or 0) for p in known)
            for one in counted:
                years[max(one[0]).year].append((one, peaks))
        for year, together in years.items():
            first, last = date(year, 1, 1), date(year, 12, 31)
            traps = [(Nights.of(one[1], SPECIES, first, last), peaks) for one, peaks in together]
            for n, ((nights, history), peaks) in enumerate(together):
                office = with_neighbours(peaks, traps[:n] + traps[n + 1 :], first)
                found.append(Case(nights, centred_mean(nights), history, Site(peaks), office))
    return found


def on_the_trap(case: Case, rule: Rule) -> list[PestEvent]:
    return events(case.history, SPECIES, rule=rule, site=case.site)


def with_no_history(case: Case, rule: Rule) -> list[PestEvent]:
    return events(case.history, SPECIES, rule=rule)


def with_the_office(case: Case, rule: Rule) -> list[PestEvent]:
    """What people are told: the trap's alerts and the office's, each flight once."""
    own = on_the_trap(case, rule)
    added = not_seen_alone(events(case.history, SPECIES, rule=rule, site=case.in_office), own)
    days = [event.day for event in added]
    kept = [e for e in own if e.kind != "flight_begun" or not is_announced(e.day, days)]
    return sorted(kept + added, key=lambda event: event.day)


class Score(NamedTuple):
    caught: float
    false_starts: float
    too_early: float
    flights: int
    passed: int

    def __str__(self) -> str:
        return (
            f"{self.caught:.1%} of {self.flights} flights, {self.false_starts:.2f} false starts, "
            f"{self.too_early:.1%} of {self.passed} too early"
        )


def score(
    seasons: list[Case], alerts: Callable[[Case, Rule], list[PestEvent]], rule: Rule
) -> Score:
    hits = flights = false = passed = overtaken = 0
    for case in seasons:
        mean = case.mean
        found, truth = alerts(case, rule), flights_in(mean)
        begun, alerted = min(mean), set()
        for event in found:
            if event.kind == "flight_begun":
                begun = event.day
                flight = next((f for f in truth if f.trough <= event.day <= f.peak), None)
                flight = flight or next((f for f in truth if f.peak < event.day <= f.end), None)
                hits += flight is not None and flight not in alerted and event.day <= flight.peak
                false += flight is None or flight in alerted
                alerted.add(flight)
            elif event.kind == "peak_passed":
                so_far = max(
                    (m for d, m in mean.items() if begun - timedelta(7) <= d <= event.day),
                    default=0,
                )
                passed += 1
                overtaken += any(
                    mean.get(event.day + timedelta(n), 0) > so_far for n in range(1, 15)
                )
        flights += len(truth)
    return Score(hits / flights, false / len(seasons), overtaken / max(passed, 1), flights, passed)


def week_from(nights: Season, first: date) -> float:
    known = [nights[day] for n in range(7) if (day := first + timedelta(n)) in nights]
    return sum(known) / len(known) if len(known) >= 4 else math.nan


def score_surges(seasons: list[Case]) -> str:
    """A surge is true if the week that it opens has twice the moths of the week before."""
    true, alone, announced = [], [], []
    for case in seasons:
        weeks = {
            d: (week_from(case.nights, d - timedelta(7)), week_from(case.nights, d))
            for d in case.nights
        }
        first_nights = {period.last: period.mornings[0] for period in case.history}
        found = on_the_trap(case, Rule())
        surges, begun = ([e.day for e in found if e.kind == k] for k in ("surge", "flight_begun"))
        for day in surges:
            before, after = weeks[first_nights[day]]
            true += [] if math.isnan(before + after) else [after >= 2 * before]
            alone.append(all(abs((day - other).days) > 3 for other in begun))
        last = date.min
        for day, (before, after) in sorted(weeks.items()):
            if after >= 10 and after >= 3 * before and (day - last).days > 14:
                announced.append(any(-3 <= (surge - day).days <= 7 for surge in surges))
                last = day
    return (
        f"{len(alone) / len(seasons):.2f} a season, {np.mean(true):.0%} of {len(true)} true, "
        f"{np.mean(alone):.0%} with no flight_begun within 3 days; "
        f"{np.mean(announced):.0%} of {len(announced)} sharp rises announced"
    )


def tune(sites: list[list[Series]]) -> None:
    """Of the rules that keep the full series' scores, those furthest inside the two targets."""
    full, fifth, ranked = cases(sites, None) + cases(sites, 1), cases(sites, 0.2, 2), []
    before = score(full, with_no_history, Rule())
    grid = {"above_noise": (5, 6), "full_peak": (14, 16, 18), "least_share": (0.27, 0.3, 0.33)}
    for values in itertools.product(*grid.values()):
        rule = Rule(**dict(zip(grid, values, strict=True)))
        kept = score(full, on_the_trap, rule)
        if kept.caught >= before.caught and kept.false_starts <= before.false_starts + 0.05:
            small = [score(fifth, alerts, rule) for alerts in (on_the_trap, with_the_office)]
            margin = min(min(s.caught / 0.75 - 1, (0.5 - s.false_starts) / 2) for s in small)
            ranked.append((round(margin, 3), values, *map(str, (kept, *small))))
    print(*grid)
    print(*sorted(ranked, reverse=True), sep="\n")


def main(path: str, *options: str) -> None:
    sites = read_sites(path)
    by_size = sorted(sites, key=lambda site: (-len(sites[site]), site))
    tuning, held_out = ([sites[site] for site in by_size[half::2]] for half in (0, 1))
    if "--tune" in options:
        tune(tuning)
        return
    print(f"Held out: {', '.join(by_size[1::2])} ({sum(map(len, held_out))} seasons)")
    for name, share, draws in (("As recorded", None, 1), ("Every 48 h", 1, 5), ("A fifth", 0.2, 5)):
        seasons = cases(held_out, share, draws)
        print(name)
        for alerts in (with_no_history, on_the_trap, with_the_office):
            print(f"  {alerts.__name__.replace('_', ' ')}: {score(seasons, alerts, Rule())}")
        print(f"  surge: {score_surges(seasons)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
