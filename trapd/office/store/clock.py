"""The county's time zone."""

from collections import Counter
from datetime import tzinfo
from zoneinfo import ZoneInfo

from sqlalchemy import select
from tzlocal import get_localzone

from trapd.storage.history import Database
from trapd.storage.tables import readings

_LAST_STORED = 50


def county_zone(store: Database) -> tzinfo:
    """The time zone that most traps keep. The office's own machine may be anywhere."""
    query = select(readings.c.timezone).where(readings.c.sequence > 0)
    query = query.order_by(readings.c.number.desc()).limit(_LAST_STORED)
    commonest = Counter(row[0] for row in store.rows(query)).most_common(1)
    return ZoneInfo(commonest[0][0]) if commonest else get_localzone()
