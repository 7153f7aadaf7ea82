"""The stage of the crop at each trap, as scouts or the office last gave it."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date, timedelta

from sqlalchemy import Connection, select

from trapd.office.county.rates import Span, start_of
from trapd.office.store.clock import county_zone
from trapd.office.store.tables import crop_stages, traps, visits
from trapd.storage.history import Database
from trapd.storage.inserts import upsert

# A crop grows on, so an older word on its stage says nothing.
STAGE_HOLDS = timedelta(days=21)


class CropStages:
    """For the days of a span. What is said at one trap holds for its whole site."""

    def __init__(self, store: Database, span: Span) -> None:
        since, zone = span.first - STAGE_HOLDS, county_zone(store)
        self._sites = dict(store.rows(select(*traps.c["trap", "site"])))
        seen = select(*visits.c["trap", "at", "stage"]).order_by(visits.c.at)
        seen = seen.where(visits.c.stage.is_not(None), visits.c.removed.is_distinct_from("visit"))
        seen = seen.where(visits.c.at >= start_of(since - timedelta(1)))
        given = select(*crop_stages.c["trap", "day", "stage"])
        given = given.where(crop_stages.c.day.between(since, span.last))
        of_scouts = [(trap, at.astimezone(zone).date(), key) for trap, at, key in store.rows(seen)]
        self._said: dict[tuple[str, str], dict[date, str]] = defaultdict(dict)
        for trap, day, stage in [*of_scouts, *store.rows(given)]:
            self._said[self._site_of(trap)][day] = stage

    def at(self, trap: str, day: date) -> str | None:
        said = self._said.get(self._site_of(trap), {})
        days = [one for one in said if day - STAGE_HOLDS <= one <= day]
        return said[max(days)] if days else None

    def _site_of(self, trap: str) -> tuple[str, str]:
        site = self._sites.get(trap)
        return ("site", site) if site else ("trap", trap)


def set_stage(connection: Connection, ids: Collection[str], day: date, stage: str) -> None:
    """On that day it comes before a scout's word."""
    upsert(connection, crop_stages, [{"trap": trap, "day": day, "stage": stage} for trap in ids])
