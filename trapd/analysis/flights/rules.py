"""Decides, reading by reading and never looking ahead, when a species calls for an alert."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

from trapd.analysis.season.periods import Period
from trapd.notices import Notice
from trapd.species import UNIDENTIFIED

KINDS = ("flight_begun", "surge", "peak_passed", "threshold", "unnamed", "grade")
_WEEK = 7
_FRESH_LURE_NIGHTS = 4
_SURGE_FACTOR, _SURGE_FLOOR, _SURGE_REST_DAYS = 3, 10, 10


@dataclass(frozen=True)
class Rule:
    """Rates are moths per night. benchmarks/alerts.py chose the defaults.

    At a site whose usual peak is under `full_peak`, `begins_at` shrinks in step with that peak.
    A rate under `begins_at` must also stand `above_noise` over the low point before it.
    Where the usual peak is under `small_peak`, and the neighbours rise to `nearby_share` of the
    site's rate, `with_neighbours` of that rate is enough.
    """

    nights: int = 4
    begins_at: float = 4
    rise: float = 2
    above_noise: float = 6  # in standard deviations. It is many, as the low point is a lucky one
    falls_to: float = 0.55
    least_peak: float = 14  # a smaller peak is too often overtaken to be announced
    full_peak: float = 16
    least_share: float = 0.33
    small_peak: float = 11
    nearby_share: float = 0.4
    with_neighbours: float = 0.5
    rise_with_neighbours: float = 2.5


@dataclass(frozen=True)
class Site:
    """What is known beside the season's own catches. See `usual_peaks` and `small_flights`."""

    usual_peaks: Mapping[int, float] = field(default_factory=dict)
    rising_nearby: Mapping[date, float] = field(default_factory=dict)


class PestEvent(NamedTuple):
    """While catches stay over a threshold, `latest` is the same event for the newest of them."""

    kind: str
    species: str
    day: date
    text: str
    figures: dict[str, float]
    latest: "PestEvent | None" = None


def events(
    history: Sequence[Period],
    species: str,
    lure_changes: Collection[date] = (),
    threshold: float | None = None,
    rule: Rule = Rule(),
    site: Site = Site(),
) -> list[PestEvent]:
    crossings = _crossings(history, species, threshold) if threshold else []
    found = [*crossings, *_flights(history, species, lure_changes, rule, site)]
    return sorted(found, key=lambda event: event.day)


def calls_to_name(
    history: Sequence[Period], thresholds: Mapping[str, float], sites: Mapping[str, Site]
) -> list[PestEvent]:
    """Where moths without a name could be a flight of a species, or pass its threshold."""
    found: list[PestEvent] = []
    was_open = False
    for period in history:
        if period.rate(UNIDENTIFIED) is None:
            continue
        keys = [
            key
            for key in period.counts or ()
            if _hangs_on_names(period, key, thresholds.get(key), sites.get(key, Site()))
        ]
        if keys:
            moths = period.count(UNIDENTIFIED) or 0
            text = Notice("unnamed", moths=moths, day=period.last)
            figures = {"per_night": round(moths / period.nights, 2)}
            event = PestEvent("unnamed", UNIDENTIFIED, period.last, text, figures)
            found.append(found.pop()._replace(latest=event) if was_open else event)
        was_open = bool(keys)
    return found


def _hangs_on_names(period: Period, key: str, threshold: float | None, site: Site) -> bool:
    if key == UNIDENTIFIED or "unnamed" not in period.flags or key in period.unlured:
        return False
    count, upper = period.count(key) or 0, (period.count_bounds(key) or (0, 0))[1]
    most = min(upper, count + (period.count(UNIDENTIFIED) or 0))
    limits = (_least_flight(period.last, Rule(), site), threshold or math.inf)
    return any(count < limit * period.nights <= most for limit in limits)


def _crossings(history: Sequence[Period], species: str, threshold: float) -> list[PestEvent]:
    """Moths that were surely caught in a period count, whatever the lure or the baseline."""
    found: list[PestEvent] = []
    over = False
    for period in history:
        if (bounds := period.rate_bounds(species)) is None:
            continue
        best = period.rate(species)
        rate, most = bounds if best is None else (best, best)
        if rate >= threshold:
            text = Notice("threshold", per_night=rate, species=species, threshold=threshold)
            event = _event("threshold", species, [period], text, rate, threshold=threshold)
            found.append(found.pop()._replace(latest=event) if over else event)
            over = True
        elif most < threshold / 2:
            over = False
    return found


def _flights(
    history: Sequence[Period], species: str, lure_changes: Collection[date], rule: Rule, site: Site
) -> Iterator[PestEvent]:
    """Nights with no data or a fresh lure are left out, so they fake nothing.

    A lapsed lure's catches can rise, but their fall may be the lure's. So it announces no peak,
    and its low nights are forgotten once there is a live lure again.
    """
    fresh = {day + timedelta(n + 1) for day in lure_changes for n in range(_FRESH_LURE_NIGHTS)}
    nights: dict[date, Period] = {}
    trough, peak, last_surge = math.inf, 0.0, date.min
    before_lapse: tuple[float, float] | None = None
    for period in history:
        rate, day, lapsed = period.rate(species), period.last, species in period.unlured
        if rate is None or len(fresh.intersection(period.mornings)) * 2 >= period.nights:
            continue
        if lapsed:
            before_lapse = before_lapse or (trough, peak)
        elif before_lapse:
            trough, peak, before_lapse = before_lapse[0], peak or before_lapse[1], None
            nights = {night: p for night, p in nights.items() if species not in p.unlured}
        before = _mean(_ending(nights, day - timedelta(period.nights), _WEEK), species, _WEEK)
        nights |= dict.fromkeys(period.mornings, period)
        last_nights, last_week = _ending(nights, day, rule.nights), _ending(nights, day, _WEEK)
        recent, week = _mean(last_nights, species, rule.nights), _mean(last_week, species, _WEEK)
        if _is_surge(rate, before, period.nights) and (day - last_surge).days > _SURGE_REST_DAYS:
            last_surge = day
            advice = Notice("look_at_photo") if species == UNIDENTIFIED else Notice("scout_soon")
            text = Notice("surge", species=species, per_night=rate, before=before, advice=advice)
            yield _event("surge", species, [period], text, rate, before=before or 0)
        if species == UNIDENTIFIED or recent is None or week is None:
            continue
        if not peak:
            trough = min(trough, week)
            alone, nearby = _signs_of_flight(recent, trough, day, rule, site)
            if alone or nearby:
                peak = max(week, 1e-9)
                text = Notice("flight_begun", species=species, per_night=recent, trough=trough)
                if not alone:
                    text = Notice("with_notes", alert=text, notes=[Notice("rising_nearby")])
                yield _event("flight_begun", species, last_nights, text, recent, trough=trough)
        elif week > rule.falls_to * peak or "crowded" in period.flags:
            peak = max(peak, week)
        else:
            if peak >= rule.least_peak and not lapsed:
                text = Notice("peak_passed", species=species, per_night=week, peak=peak)
                yield _event("peak_passed", species, last_week, text, week, peak=peak)
            trough, peak = week, 0.0


def _least_flight(day: date, rule: Rule, site: Site) -> float:
    usual_peak = site.usual_peaks.get(day.year, math.inf)
    return rule.begins_at * min(1, max(rule.least_share, usual_peak / rule.full_peak))


def _signs_of_flight(
    recent: float, trough: float, day: date, rule: Rule, site: Site
) -> tuple[bool, bool]:
    """Whether a flight shows in the catches alone, and whether it does with the neighbours."""
    if recent < rule.rise * trough:
        return False, False
    usual_peak = site.usual_peaks.get(day.year, math.inf)
    least = _least_flight(day, rule, site)
    noise = math.sqrt(trough / rule.nights)
    alone = recent >= min(rule.begins_at, max(least, trough + rule.above_noise * noise))
    is_rising = site.rising_nearby.get(day, 0) >= rule.nearby_share * least
    enough = max(rule.with_neighbours * least, rule.rise_with_neighbours * trough)
    return alone, usual_peak < rule.small_peak and is_rising and recent >= enough


def _event(
    kind: str, species: str, nights: Sequence[Period], text: str, per_night: float, **figures: float
) -> PestEvent:
    """`per_night` is the mean of these `nights`, which are in order."""
    notes = []
    if any("uncertain" in period.flags or period.may_hold_older_moths for period in nights):
        bounds = [period.rate_bounds(species) or (0, 0) for period in nights]
        lower, upper = (sum(side) / len(nights) for side in zip(*bounds, strict=True))
        figures |= {"lower": lower, "upper": upper}
        notes.append(Notice("count_uncertain", lower=lower, upper=upper))
    if species in nights[-1].unlured:
        notes.append(Notice("lure_was_old"))
    if species in nights[-1].provisional:
        notes.append(Notice("name_provisional"))
    if notes:
        text = Notice("with_notes", alert=text, notes=notes)
    rounded = {key: round(value, 2) for key, value in {"per_night": per_night, **figures}.items()}
    return PestEvent(kind, species, nights[-1].last, text, rounded)


def _ending(nights: dict[date, Period], last: date, count: int) -> list[Period]:
    """The period of each night with data, among so many up to `last`."""
    days = (last - timedelta(back) for back in reversed(range(count)))
    return [nights[day] for day in days if day in nights]


def _mean(known: Sequence[Period], species: str, nights: int) -> float | None:
    """None unless at least half of the nights have data."""
    if 2 * len(known) < nights:
        return None
    return sum(period.rate(species) or 0 for period in reversed(known)) / len(known)


def _is_surge(rate: float, before: float | None, nights: int) -> bool:
    if before is None or rate < max(_SURGE_FLOOR, _SURGE_FACTOR * before):
        return False
    return (rate - before) * nights > 4 * math.sqrt(before * nights + 1)  # beyond Poisson noise
