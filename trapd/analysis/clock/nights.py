"""Nights are the local midnights that a period crosses."""

from datetime import datetime, timedelta, tzinfo

from trapd.records import Stamp

_LONGEST_DOUBTFUL = timedelta(days=120)
_DAY_HOURS = range(5, 18)
_AT_ONCE_SECONDS = 120


def nights_between(start: datetime, end: datetime, zone: tzinfo) -> int:
    return (end.astimezone(zone).date() - start.astimezone(zone).date()).days


def known_start(start: Stamp, end: Stamp) -> datetime | None:
    """When a period began, by the clock that ended it. None where the clocks cannot be squared."""
    if start.trusted and end.trusted:
        return min(start.at, end.at)
    if start.boot == end.boot:
        by_uptime = end.at - timedelta(seconds=end.seconds_since(start))
        return start.at if abs(start.at - by_uptime) < timedelta(minutes=1) else by_uptime
    return start.at if timedelta(0) <= end.at - start.at < _LONGEST_DOUBTFUL else None


def moths_may_have_come(then: Stamp, now: Stamp, zone: tzinfo) -> bool:
    """Whether any of a night lies between. Where the clock cannot tell, it may."""
    if then.boot == now.boot and now.seconds_since(then) < _AT_ONCE_SECONDS:
        return False
    if not (then.trusted and now.trusted and then.at <= now.at):
        return True
    first, last = then.at.astimezone(zone), now.at.astimezone(zone)
    return first.date() != last.date() or not (first.hour in _DAY_HOURS and last.hour in _DAY_HOURS)
