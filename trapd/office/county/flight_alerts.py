"""The alerts that an office raises itself, since no trap can.

They are the flights of traps that are counted by hand, small flights that only show beside a
trap's neighbours, and the rising grades of the table of advice.
"""

import hashlib
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

from sqlalchemy import select

from trapd.analysis.flights.rules import PestEvent, Rule, Site, events
from trapd.analysis.flights.small_flights import (
    Nights,
    is_announced,
    not_seen_alone,
    with_neighbours,
)
from trapd.analysis.flights.withdrawals import withdrawn
from trapd.analysis.forecast.temperatures import DAYS_BACK
from trapd.analysis.places import Place, nearest
from trapd.notices import as_fields
from trapd.office.county.advice import AdviceTable
from trapd.office.county.crop_stages import CropStages
from trapd.office.county.forecasts import Season, failing_alone, season_of
from trapd.office.county.rates import Span
from trapd.office.store.tables import statuses
from trapd.records import Alert
from trapd.storage.history import Database
from trapd.storage.tables import alerts
from trapd.tasks.publishing.pest_alerts import is_about, usual_peaks_of

_OWN = "office/"  # how the key of each of these alerts begins
_NEIGHBOURS, _NEIGHBOURS_KM = 8, 50
_STILL_NEWS, WITHDRAWABLE = timedelta(days=7), timedelta(days=30)
COUNTS_GONE = "withdrawn_counts_gone"
_RESTS_ON = timedelta(days=28)


class FlightAlerts:
    """As of `day`. It keeps each trap's nights and usual peaks, for its neighbours' sake."""

    def __init__(self, store: Database, day: date) -> None:
        self.store, self.day, self.first = store, day, day - timedelta(DAYS_BACK)
        self._nights: dict[str, dict[str, Nights]] = {}
        self._neighbours: dict[str, list[str]] = {}
        self._peaks: dict[str, dict[str, dict[int, float]]] = {}
        self.read_advice()

    def read_advice(self) -> None:
        """Again after a visit, which may give the crop a new stage."""
        self._advice = AdviceTable.of_store(self.store)
        self._stages = CropStages(self.store, Span(self.first, self.day))

    def note(self, season: Season) -> None:
        nights = self._nights[season.trap] = {}
        with failing_alone(season.trap):
            for species in season.species:
                nights[species] = Nights.of(season.history, species, self.first, self.day)

    def changes(self, season: Season, places: dict[str, Place], now: datetime) -> list[Alert]:
        """New alerts, those that the readings no longer bear out, and those that they do again."""
        stored = _alerts_of(self.store, season.trap, now - WITHDRAWABLE)
        alerted = [alert.species for alert in stored if is_own(alert) and alert.species]
        recent = [period for period in season.history if period.last >= self.day - 2 * _STILL_NEWS]
        changed = []
        for species in dict.fromkeys([*season.species, *alerted]):
            if species in alerted or any(period.count(species) for period in recent):
                its = [alert for alert in stored if alert.species == species]
                changed += self._changes_of(species, its, season, places, now)
        return changed

    def why_withdrawn(self, alert: Alert, season: Season, places: dict[str, Place]) -> str | None:
        """The code of the reason. None while the readings bear the alert out."""
        shown, _ = self._events(season, alert.species or "", places, has_alerts=True)
        return _why_withdrawn(alert, season, shown)

    def _changes_of(
        self,
        species: str,
        stored: Sequence[Alert],
        season: Season,
        places: dict[str, Place],
        now: datetime,
    ) -> list[Alert]:
        zone, own = _zone(season), [alert for alert in stored if is_own(alert)]
        shown, ours = self._events(season, species, places, has_alerts=bool(own))
        changed: dict[str, Alert] = {}
        for alert in own:
            reason = _why_withdrawn(alert, season, shown)
            # Corrected counts can settle what the undoing of an import left unknown.
            is_settled = alert.code == COUNTS_GONE and reason != COUNTS_GONE
            if reason and (alert.state == "raised" or is_settled):
                changed[alert.id] = withdrawn(alert, reason, "en")
        raised = [alert for alert in stored if alert.state == "raised" and alert.id not in changed]
        news_from = self.day - _STILL_NEWS
        for first in ours:
            is_told = any(_tells_of(alert, first, zone) for alert in raised)
            earlier = next((alert for alert in own if is_about(alert, first, zone)), None)
            # The table of advice may be filled in long after the catches reached a grade.
            event = first.latest if first.latest and first.day < news_from else first
            if not is_told and (earlier or event.day >= news_from):
                alert = _alert(season, event, earlier, now)
                changed[alert.id] = alert
        return list(changed.values())

    def _events(
        self, season: Season, species: str, places: dict[str, Place], has_alerts: bool
    ) -> tuple[list[PestEvent], list[PestEvent]]:
        """All that the readings show, and what of it is the office's to say."""
        shown, ours = self._flights(season, species, places, has_alerts)
        rises = self._advice.rises(season.trap, season.history, species, self._stages)
        return shown + rises, ours + rises

    def _flights(
        self, season: Season, species: str, places: dict[str, Place], has_alerts: bool
    ) -> tuple[list[PestEvent], list[PestEvent]]:
        peaks, year = self._peaks_of(season.trap, species), self.day.year
        is_judged = season.is_by_hand or has_alerts
        if not is_judged and peaks.get(year, 0) >= Rule.small_peak:
            return [], []
        near = self._neighbours_of(season.trap, places)
        theirs = {}
        for other in near:
            with failing_alone(other):
                theirs[other] = self._peaks_of(other, species)
        if not (is_judged or any(year in own for own in (peaks, *theirs.values()))):
            return [], []
        neighbours = [
            (nights, theirs[other])
            for other in theirs
            if (nights := self._nights_of(other).get(species))
        ]
        history, lures = season.history, self._lure_changes(season, species)
        helped = events(
            history, species, lures, site=with_neighbours(peaks, neighbours, self.first)
        )
        if season.is_by_hand:
            return helped, helped
        alone = events(history, species, lures, site=Site(peaks)) if helped else []
        return alone + helped, not_seen_alone(helped, alone)

    def _neighbours_of(self, trap: str, places: dict[str, Place]) -> list[str]:
        if trap in places and trap not in self._neighbours:
            near = nearest(places[trap], places, _NEIGHBOURS_KM)
            self._neighbours[trap] = [other for other in near if other != trap][:_NEIGHBOURS]
        return self._neighbours.get(trap, [])

    def _nights_of(self, trap: str) -> dict[str, Nights]:
        if trap not in self._nights:
            self.note(season_of(self.store, trap, self.day))
        return self._nights[trap]

    def _peaks_of(self, trap: str, species: str) -> dict[int, float]:
        if trap not in self._peaks:
            self._peaks[trap] = usual_peaks_of(self.store, trap, self.first, self.day)
        return self._peaks[trap].get(species, {})

    def _lure_changes(self, season: Season, species: str) -> list[date]:
        """A status names only the last change of each lure."""
        query = select(statuses.c.lures).where(statuses.c.trap == season.trap)
        lures = [lure for (own,) in self.store.rows(query) for lure in own or ()]
        changed = [lure.get("changed") for lure in lures if lure["species"] == species]
        return [date.fromisoformat(moment[:10]) for moment in changed if moment]


def is_own(alert: Alert) -> bool:
    return alert.key.startswith(_OWN)


def repeats_the_office(store: Database, alert: Alert) -> bool:
    """Whether this is a trap's own word of a flight that the office has announced already."""
    if alert.kind != "flight_begun" or is_own(alert):
        return False
    announced = [
        own.at.date()
        for own in _alerts_of(store, alert.trap, alert.at - WITHDRAWABLE)
        if (own.kind, own.species, own.state) == (alert.kind, alert.species, "raised")
        and is_own(own)
    ]
    return is_announced(alert.at.astimezone(timezone.utc).date(), announced)


def _tells_of(alert: Alert, event: PestEvent, zone: ZoneInfo) -> bool:
    if is_about(alert, event, zone):
        return True
    is_alike = alert.kind == event.kind != "grade"
    return is_alike and is_announced(event.day, [_day(alert, zone)])


def _alerts_of(store: Database, trap: str, since: datetime) -> list[Alert]:
    return store.records(Alert, select(alerts).where(alerts.c.trap == trap, alerts.c.at > since))


def _day(alert: Alert, zone: ZoneInfo) -> date:
    return alert.at.astimezone(zone).date()


def _zone(season: Season) -> ZoneInfo:
    return ZoneInfo(season.last.timezone if season.last else "UTC")


def _nights_counted(season: Season, species: str, day: date) -> int:
    """Of the last weeks up to `day`, on which an alert of that day rests."""
    return sum(
        day - _RESTS_ON < morning <= day
        for period in season.history
        if period.count(species) is not None and period.last > day - _RESTS_ON
        for morning in period.mornings
    )


def _why_withdrawn(alert: Alert, season: Season, shown: Sequence[PestEvent]) -> str | None:
    zone, species = _zone(season), alert.species or ""
    if any(is_about(alert, event, zone) for event in shown):
        return None
    day = date.fromisoformat(alert.key.rpartition("/")[2])
    counted = (period for period in season.history if period.count(species) is not None)
    is_gone = not any(period.last >= day for period in counted)
    if is_gone or _nights_counted(season, species, day) < alert.figures.get("nights_counted", 0):
        return COUNTS_GONE
    if alert.kind == "grade":
        return "withdrawn_grade"
    rested_on_others = not season.is_by_hand or "rising_nearby" in str(alert.arguments)
    return "withdrawn_nearby" if rested_on_others else "withdrawn"


def _alert(season: Season, event: PestEvent, earlier: Alert | None, now: datetime) -> Alert:
    """One that was withdrawn `earlier` is raised again, even if its day has moved a little."""
    key = f"{_OWN}{event.kind}{event.figures.get('grade', '')}/{event.species}/{event.day}"
    counted = _nights_counted(season, event.species, event.day)
    return Alert(
        trap=season.trap,
        id=earlier.id if earlier else hashlib.sha256(key.encode()).hexdigest()[:16],
        revision=earlier.revision + 1 if earlier else 1,
        key=key,
        kind=event.kind,
        species=event.species,
        at=min(now, datetime.combine(event.day, time(7), _zone(season))),
        **as_fields(event.text, "en"),
        figures=event.figures | {"nights_counted": counted},
        simulated=bool(season.last and season.last.simulated),
    )
