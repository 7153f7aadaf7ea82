"""Pest alerts. The season is judged afresh after each change, and only the difference is sent."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from trapd.analysis.flights.rules import KINDS, PestEvent, Site, calls_to_name, events
from trapd.analysis.flights.usual_peaks import EARLIER_YEARS, usual_peaks
from trapd.analysis.flights.withdrawals import withdrawn
from trapd.analysis.season.periods import Period, periods
from trapd.config import Config
from trapd.notices import as_fields
from trapd.records import Alert, new_id
from trapd.storage.history import Database
from trapd.storage.store import Store
from trapd.tasks.health import publish_alerts

_JUDGED = timedelta(days=150)
_WITHDRAWABLE = timedelta(days=60)
_STILL_NEWS = timedelta(days=14)
# A correction that moves an event by less than this leaves its alert raised.
_SAME_EVENT_DAYS = 6


def update(store: Store, config: Config, now: datetime) -> None:
    zone, language = config.trap.zone, config.trap.language
    season = store.season(_JUDGED.days)
    if not season or (last := season[-1]).series != store.state.series:
        return
    history = list(periods(season))
    lures = store.lures_since(last.end - _JUDGED)
    peaks = usual_peaks_of(store, config.trap.id, history[0].last, history[-1].last)
    sites = {key: Site(own) for key, own in peaks.items()}
    found = calls_to_name(history, config.alerts.per_night, sites)
    for key in dict.fromkeys(key for period in history for key in period.counts or ()):
        changes = [lure.at.astimezone(zone).date() for lure in lures if lure.species == key]
        own = [_lapsed_only_if_logged(period, changes) for period in history]
        site = sites.get(key, Site())
        found += events(own, key, changes, config.alerts.per_night.get(key), site=site)
    raised = [
        alert
        for alert in store.alerts_since(last.end - _JUDGED)
        if alert.kind in KINDS
        and alert.state == "raised"
        and alert.key.startswith(f"{store.state.series}/")
    ]
    changed: list[Alert] = []
    news_from = (last.end - _STILL_NEWS).date()
    for first in found:
        existing = next((alert for alert in raised if is_about(alert, first, zone)), None)
        # A threshold may be set long after the catches passed it.
        event = first.latest if first.latest and first.day < news_from else first
        if existing:
            raised.remove(existing)
            same_night = existing.key.endswith(str(first.day))
            if same_night and ("upper" in existing.figures) != ("upper" in first.figures):
                revision = existing.revision + 1
                changed.append(
                    existing.but(
                        revision=revision, figures=first.figures, **as_fields(first.text, language)
                    )
                )
        elif event.day >= news_from:
            ended = next(
                r.end for r in season if r.end.astimezone(ZoneInfo(r.timezone)).date() == event.day
            )
            alert = Alert(
                trap=config.trap.id,
                id=new_id(),
                key=f"{store.state.series}/{event.kind}/{event.species}/{event.day}",
                kind=event.kind,
                species=event.species,
                at=min(ended, now),
                **as_fields(event.text, language),
                figures=event.figures,
                simulated=config.simulated,
            )
            changed.append(alert)
    for alert in raised:
        if alert.at >= last.end - _WITHDRAWABLE:
            changed.append(withdrawn(alert, _why_withdrawn(alert, history, peaks, zone), language))
    if changed:
        publish_alerts(store, config, changed)


def usual_peaks_of(
    store: Database, trap: str, first: date, last: date
) -> dict[str, dict[int, float]]:
    """By species, for the years from `first` to `last`."""
    catches = store.earlier_catches(trap, first.year - EARLIER_YEARS, last.year - 1)
    return {species: usual_peaks(own) for species, own in catches.items()}


def _why_withdrawn(
    alert: Alert, history: Sequence[Period], peaks: dict[str, dict[int, float]], zone: tzinfo
) -> str:
    """If the counts show it still, with its own threshold and no lure log, one of those changed."""
    species, threshold = alert.species or "", alert.figures.get("threshold")
    unlogged = [_lapsed_only_if_logged(period, ()) for period in history]
    found = events(unlogged, species, threshold=threshold, site=Site(peaks.get(species, {})))
    if not any(is_about(alert, event, zone) for event in found):
        return "withdrawn"
    return "withdrawn_threshold" if alert.kind == "threshold" else "withdrawn_lure"


def _lapsed_only_if_logged(period: Period, lure_changes: Sequence[date]) -> Period:
    """A species whose lure was never logged is judged as on a trap that keeps no log."""
    logged = any(day <= period.last for day in lure_changes)
    return period if logged else replace(period, unlured=frozenset())


def is_about(alert: Alert, event: PestEvent, zone: tzinfo) -> bool:
    if (alert.kind, alert.species) != (event.kind, event.species):
        return False
    if alert.figures.get("grade") != event.figures.get("grade"):
        return False
    day = alert.at.astimezone(zone).date()
    lasted = event.day <= day <= (event.latest or event).day
    return lasted or abs((day - event.day).days) <= _SAME_EVENT_DAYS
