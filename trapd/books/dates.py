"""Dates doubtful looks again once the true time is known."""

from trapd.books import health
from trapd.books.readings import record
from trapd.catches.reckoning import dated_again
from trapd.trap import Trap

_GRACE_SECONDS = 1800
_NOTE_EVERY_SECONDS = 3600


def keep_time(trap: Trap) -> bool:
    """Returns whether any look was dated again."""
    now, state = trap.now(), trap.state
    if now.seconds_since(state.clock) > _NOTE_EVERY_SECONDS or not state.clock:
        trap.jot()  # after a power cut, the trap's time goes on from the last one stored
    if not now.trusted:
        if now.uptime_seconds > _GRACE_SECONDS:
            text = "clock: it has not been synchronised, so dates are doubtful; check the network"
            health.report(trap, "clock", text)
        return False
    if (
        state.last_scheduled
        and (last := dated_again(state.last_scheduled, now)) != state.last_scheduled
    ):
        trap.commit(last_scheduled=last)
    doubtful = trap.store.looks_where(doubtful_boot=now.boot)
    for look in doubtful:
        record(trap, look.but(stamp=dated_again(look.stamp, now)))
    health.report(trap, "clock", None)
    return bool(doubtful)
