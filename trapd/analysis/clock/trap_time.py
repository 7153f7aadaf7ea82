"""The trap's own time, which runs on steadily while the system clock cannot be trusted."""

from collections.abc import Callable
from datetime import datetime, timedelta

from trapd.records import BackedClock, Stamp

_SET_BY_HAND = timedelta(minutes=5)
_LONGEST_OFF_SECONDS = 2 * 365 * 86_400


def trap_time(system: Stamp, last: Stamp | None, system_then: datetime | None) -> Stamp:
    """`last` is the previous answer, given when the system clock read `system_then`."""
    if system.trusted or last is None:
        return system
    if system.boot == last.boot:
        carried = last.at + timedelta(seconds=system.seconds_since(last))
        if not last.trusted and system.at > carried + _SET_BY_HAND:
            return system
        return system.but(at=carried, trusted=last.trusted)
    # A real-time clock that is wrong may still have counted the time with the power off.
    counted = system.at - (system_then or system.at)
    carried = last.at + max(counted, timedelta(seconds=system.uptime_seconds))
    was_ahead = system_then is not None and system_then > last.at + _SET_BY_HAND
    return system if system.at >= last.at and not was_ahead else system.but(at=carried)


def with_time_off(
    now: Stamp, noted: BackedClock | None, read_backed: Callable[[], int | None]
) -> Stamp:
    """Adds the time with the power off, of which a board's system clock may know nothing.

    An Orin may boot from its clock that has no battery, and then goes on from the time it saved.
    """
    if now.trusted or noted is None or noted.stamp.boot == now.boot:
        return now
    seconds = read_backed()
    if seconds is None:  # its driver can load late
        return now
    counted = seconds - noted.seconds
    if now.uptime_seconds <= counted <= _LONGEST_OFF_SECONDS:
        return now.but(at=max(now.at, noted.stamp.at + timedelta(seconds=counted)))
    # That clock was reset or set. If the alarm did not ring, a reading comes early, not never.
    if noted.wakes_at:
        return now.but(at=max(now.at, noted.wakes_at + timedelta(seconds=now.uptime_seconds)))
    return now


def dated_again(stamp: Stamp, now: Stamp) -> Stamp:
    """A doubtful moment of this boot, dated back from a trusted one."""
    if stamp.trusted or not now.trusted or stamp.boot != now.boot:
        return stamp
    return stamp.but(at=now.at - timedelta(seconds=now.seconds_since(stamp)), trusted=True)
