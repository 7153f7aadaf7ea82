"""Moths per night over a span of nights, worked out by the database for a whole fleet at once.

As in the weekly report, a catch is spread evenly over its nights. One that may hold older moths
is left out.
"""

from collections.abc import Collection
from datetime import date, datetime, time, timedelta, timezone
from typing import Any, NamedTuple

from sqlalchemy import Date, Double, Select, Text, case, cast, func, literal, select

from trapd.storage.history import NEWEST_READINGS, Database
from trapd.storage.tables import counts, readings

# A span is searched for this far past its end, for catches that began in it.
LONGEST_CATCH = timedelta(weeks=5)


class Span(NamedTuple):
    """The first and last night, each named by the morning on which it ends."""

    first: date
    last: date


class Rate(NamedTuple):
    """`nights` of the span have data."""

    per_night: float
    nights: int
    lure_lapsed: bool = False
    uncertain: bool = False


def week_to(day: date) -> Span:
    return Span(day - timedelta(6), day)


def rates(
    store: Database, span: Span, species: str | None = None, traps: Collection[str] | None = None
) -> dict[tuple[str, str], Rate]:
    """By trap and species. What has no data has no entry."""
    catches = _catches(store.engine.name, span, traps).cte().prefix_with("MATERIALIZED")
    has_no_lure = (" " + catches.c.unlured + " ").contains(" " + counts.c.species + " ")
    query = select(
        catches.c.trap,
        counts.c.species,
        func.sum(counts.c.count * catches.c.share),
        func.sum(catches.c.nights),
        func.max(case((catches.c.unlured == "", 0), (has_no_lure, 1), else_=0)),
        func.max(catches.c.uncertain),
    )
    query = query.join_from(catches, counts, counts.c.reading_number == catches.c.number)
    query = query.where(counts.c.count.is_not(None)).group_by(catches.c.trap, counts.c.species)
    query = query.order_by(catches.c.trap, counts.c.species)
    query = query.where(counts.c.species == species) if species else query
    most = (span.last - span.first).days + 1
    return {
        (trap, key): Rate(moths / nights, min(int(nights), most), lapsed == 1, uncertain == 1)
        for trap, key, moths, nights, lapsed, uncertain in store.rows(query)
        if nights
    }


def _catches(dialect: str, span: Span, traps: Collection[str] | None) -> Select[Any]:
    """Each catch's nights in the span, and the share of its moths that came in them."""
    start, length = literal(span.first - timedelta(1), Date), (span.last - span.first).days + 1
    end: Any = readings.c.date - start
    least: Any = func.least
    greatest: Any = func.greatest
    if dialect == "sqlite":
        least, greatest = func.min, func.max
        end = func.julianday(readings.c.date) - func.julianday(start)
    nights = cast(least(end, length) - greatest(end - readings.c.nights, 0), Double)
    flags = cast(readings.c.flags, Text)
    query = NEWEST_READINGS.with_only_columns(
        *readings.c["number", "trap"],
        cast(readings.c.unlured, Text).label("unlured"),
        nights.label("nights"),
        case((readings.c.nights == 0, 1.0), else_=nights / readings.c.nights).label("share"),
        case((flags.contains("uncertain"), 1), else_=0).label("uncertain"),
    ).where(
        readings.c.date.between(span.first, span.last + LONGEST_CATCH),
        end - greatest(readings.c.nights, 1) < length,
        readings.c.nights.is_not(None),
        ~flags.contains("baseline_unknown"),
    )
    if traps is None:
        return query
    # The index of a trap's readings is by their time, which is within a day of their date.
    days = span.first - timedelta(1), span.last + LONGEST_CATCH + timedelta(2)
    start_at, end_at = (datetime.combine(day, time(), timezone.utc) for day in days)
    is_near = readings.c.ended_at.between(start_at, end_at)
    return query.where(readings.c.trap.in_(list(traps)), is_near)
