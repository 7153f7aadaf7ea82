"""Which lures a trap held, by its log. The entries are in order of time."""

from collections.abc import Sequence
from datetime import date, datetime, time, timezone, tzinfo

from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.records import EARLIEST_DATE, Lure


def baited(log: Sequence[Lure], at: datetime, since: datetime | None = None) -> tuple[str, ...]:
    """The species whose lure was in the trap at that time, or at any time `since` another.

    A lapsed lure still draws its own species most.
    """
    start = min(since or at, at)
    at_start = {lure.species: lure for lure in log if lure.at <= start}
    later = [lure for lure in log if start < lure.at <= at]
    held = [*at_start.values(), *later]
    return tuple(sorted({lure.species for lure in held if not lure.is_taken_out}))


def moment_of(day: date | None, now: datetime, zone: tzinfo) -> datetime | None:
    """When a change on that day is taken to have been made. None is now."""
    today = now.astimezone(zone).date()
    if day is None or day == today:
        return None
    if day < EARLIEST_DATE.date() or day > today >= EARLIEST_DATE.date():
        raise UsageError(Notice("lure_day_impossible", day=day, today=today))
    return datetime.combine(day, time(12), zone).astimezone(timezone.utc)
