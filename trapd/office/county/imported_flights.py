"""The flights in imported counts. No trap announced them, so they are found when asked for."""

from collections.abc import Iterable

from trapd.analysis.flights.rules import PestEvent, Site, events
from trapd.analysis.season.periods import Period
from trapd.office.county.forecasts import failing_alone
from trapd.records import IMPORTED
from trapd.storage.history import Database
from trapd.tasks.publishing.pest_alerts import usual_peaks_of


def imported_flights(store: Database, trap: str, history: Iterable[Period]) -> list[PestEvent]:
    """By the rule of the alerts, from one trap's periods. They are shown, and sent to nobody."""
    own = [period for period in history if IMPORTED in period.flags]
    found: list[PestEvent] = []
    with failing_alone(trap):
        peaks = usual_peaks_of(store, trap, own[0].last, own[-1].last) if own else {}
        for key in dict.fromkeys(key for period in own for key in period.counts or ()):
            found += events(own, key, site=Site(peaks.get(key, {})))
    return found
