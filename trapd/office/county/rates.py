"""Each trap's moths per night over a span of nights.

`rate_of` says what a rate is. Here the database makes the same sums, for a whole fleet at once.
"""

from collections.abc import Collection
from datetime import date, datetime, time, timedelta, timezone
from typing import Any, NamedTuple

from sqlalchemy import Date, Double, Select, Text, case, cast, exists, func, literal, select

from trapd.analysis.season.periods import Period, periods
from trapd.analysis.season.rates import Rate, rate_of
from trapd.storage.history import NEWEST_READINGS, Database
from trapd.storage.tables import counts, readings

# A span is searched for this far past its end, for catches that began in it.
LONGEST_CATCH = timedelta(weeks=5)
# By trap and species.
Rates = dict[tuple[str, str], Rate]
_FLAGS = cast(readings.c.flags, Text)
_UNLURED = cast(readings.c.unlured, Text).label("unlured")
_NO_BASELINE = _FLAGS.contains("baseline_unknown").label("no_baseline")
_UPPER = func.coalesce(counts.c.upper, counts.c.count)


class Span(NamedTuple):
    """The first and last night, each named by the morning on which it ends."""

    first: date
    last: date


def week_to(day: date) -> Span:
    return Span(day - timedelta(6), day)


def start_of(day: date) -> datetime:
    """The index of a trap's readings is by their time, which is within a day of their date."""
    return datetime.combine(day, time(), timezone.utc)


def _has_no_lure(unlured: Any) -> Any:
    return (unlured != "") & (" " + unlured + " ").contains(" " + counts.c.species + " ")


def _caught(unlured: Any, no_baseline: Any) -> Any:
    """As `Period.caught`."""
    return case(
        ((counts.c.count == 0) & _has_no_lure(unlured), None),
        (~no_baseline, counts.c.count),
        (counts.c.lower > 0, counts.c.lower),
        (_UPPER == 0, 0),
    )


# The moths of a row of `counts`, where that is joined to its reading. Null is no data.
CAUGHT = _caught(_UNLURED, _NO_BASELINE)
IS_OPEN_ENDED = _FLAGS.contains("crowded").label("is_open_ended")  # as `Period.is_open_ended`


def rates(store: Database, span: Span, traps: Collection[str] | None = None) -> Rates:
    """A species that a trap did not count in the span has no entry."""
    found = _summed(store, span, traps)
    for trap in _with_joined_catches(store, span, traps):
        history = periods_in(
            store, trap, Span(span.first - LONGEST_CATCH, span.last + LONGEST_CATCH)
        )
        nights = [p for p in history for day in p.mornings if span.first <= day <= span.last]
        for key in dict.fromkeys(key for period in nights for key in period.counts or ()):
            found[trap, key] = rate_of(nights, key)
    most = (span.last - span.first).days + 1
    for pair, rate in found.items():
        if rate.nights > most:  # two traps have one id
            found[pair] = rate._replace(nights=most)
    return found


def periods_in(store: Database, trap: str, span: Span) -> list[Period]:
    """Those that end in the span."""
    times = start_of(span.first - timedelta(1)), start_of(span.last + timedelta(2))
    query = NEWEST_READINGS.where(readings.c.trap == trap, readings.c.ended_at.between(*times))
    found = periods(store.select_readings(query.order_by(readings.c.ended_at, readings.c.id)))
    return [period for period in found if span.first <= period.last <= span.last]


def _summed(store: Database, span: Span, traps: Collection[str] | None) -> Rates:
    catches = _catches(store, span, traps).cte().prefix_with("MATERIALIZED")
    caught = _caught(catches.c.unlured, catches.c.no_baseline)
    has_data = caught.is_not(None)
    query = select(
        catches.c.trap,
        counts.c.species,
        func.sum(caught * catches.c.share),
        func.sum(func.coalesce(counts.c.lower, caught) * catches.c.share).filter(has_data),
        func.sum(_UPPER * catches.c.share).filter(has_data),
        func.sum(catches.c.nights).filter(has_data),
        func.count().filter(catches.c.is_open_ended, has_data),
        func.count().filter(_has_no_lure(catches.c.unlured)),
    )
    query = query.join_from(catches, counts, counts.c.reading_number == catches.c.number)
    query = query.where(counts.c.count.is_not(None)).group_by(catches.c.trap, counts.c.species)
    rows = store.rows(query.order_by(catches.c.trap, counts.c.species))
    return {
        (trap, key): Rate.of_sums(moths, lower, None if full else upper, int(n or 0), lapsed > 0)
        for trap, key, moths, lower, upper, n, full, lapsed in rows
    }


def _catches(store: Database, span: Span, traps: Collection[str] | None) -> Select[Any]:
    """Each catch's nights in the span, and the share of its moths that came in them."""
    length = (span.last - span.first).days + 1
    end = _days_between(store, literal(span.first - timedelta(1), Date), readings.c.date)
    least: Any = func.min if store.engine.name == "sqlite" else func.least
    greatest: Any = func.max if store.engine.name == "sqlite" else func.greatest
    nights = cast(least(end, length) - greatest(end - readings.c.nights, 0), Double)
    query = NEWEST_READINGS.with_only_columns(
        *readings.c["number", "trap"],
        _UNLURED,
        _NO_BASELINE,
        IS_OPEN_ENDED,
        nights.label("nights"),
        (nights / readings.c.nights).label("share"),
    ).where(
        readings.c.date.between(span.first, span.last + LONGEST_CATCH),
        readings.c.nights > 0,
        end - readings.c.nights < length,
    )
    if traps is None:
        return query
    times = start_of(span.first - timedelta(1)), start_of(span.last + LONGEST_CATCH + timedelta(2))
    return query.where(readings.c.trap.in_(list(traps)), readings.c.ended_at.between(*times))


def _with_joined_catches(store: Database, span: Span, traps: Collection[str] | None) -> set[str]:
    """The few traps at which a catch with no night of its own adds moths to one in the span."""
    host = readings.alias()
    adds_to_the_span = exists().where(
        host.c.trap == readings.c.trap,
        host.c.ended_at >= start_of(span.first - timedelta(1)),
        host.c.date >= span.first,
        _days_between(store, literal(span.last, Date), host.c.date) < host.c.nights,
        _days_between(store, readings.c.date, host.c.date).between(0, host.c.nights),
    )
    query = select(readings.c.trap).where(
        readings.c.date.between(span.first - LONGEST_CATCH, span.last + LONGEST_CATCH),
        readings.c.nights == 0,
        exists().where(counts.c.reading_number == readings.c.number, _UPPER > 0),
        adds_to_the_span,
    )
    return {trap for (trap,) in store.rows(query) if traps is None or trap in traps}


def _days_between(store: Database, first: Any, last: Any) -> Any:
    if store.engine.name == "sqlite":
        return func.julianday(last) - func.julianday(first)
    return last - first
