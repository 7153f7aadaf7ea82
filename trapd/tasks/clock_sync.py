"""Notes the time for the next boot, and dates doubtful captures again once it is known."""

from datetime import timedelta

from trapd.analysis.clock.trap_time import dated_again
from trapd.notices import Notice
from trapd.records import BackedClock
from trapd.tasks.catch.readings import record
from trapd.tasks.trap import Trap

_GRACE_SECONDS = 1800
_NOTE_EVERY_SECONDS = 3600
_DRIFT_SECONDS = 10


def keep_time(trap: Trap) -> bool:
    """Returns whether any capture was dated again."""
    _note_backed_clock(trap)
    now, state = trap.now(), trap.state
    if now.seconds_since(state.clock) > _NOTE_EVERY_SECONDS or not state.clock:
        trap.store.save_time()
    if not now.trusted:
        if now.uptime_seconds > _GRACE_SECONDS:
            text = Notice("clock_not_synchronised")
            trap.health.report("clock", text)
        return False
    if (
        state.last_scheduled
        and (last := dated_again(state.last_scheduled, now)) != state.last_scheduled
    ):
        trap.store.set_last_scheduled(last)
    doubtful = trap.store.captures_where(doubtful_boot=now.boot)
    for capture in doubtful:
        record(trap.store, trap.config, capture.but(stamp=dated_again(capture.stamp, now)))
    trap.health.report("clock", None)
    return bool(doubtful)


def before_sleep(trap: Trap, seconds: float) -> None:
    """Stores what the next boot needs to tell how long the board was off."""
    if noted := _read_backed_clock(trap):
        wakes_at = noted.stamp.at + timedelta(seconds=seconds)
        trap.store.set_backed_clock(noted.but(wakes_at=wakes_at))
    else:
        trap.store.save_time()


def _note_backed_clock(trap: Trap) -> None:
    """Once a boot, and again when either clock has been set."""
    new, old = _read_backed_clock(trap), trap.state.backed_clock
    if new and old and new.stamp.boot == old.stamp.boot:
        passed = (new.stamp.at - old.stamp.at).total_seconds()
        if abs(new.seconds - old.seconds - passed) < _DRIFT_SECONDS:
            return
    if new:
        trap.store.set_backed_clock(new)


def _read_backed_clock(trap: Trap) -> BackedClock | None:
    # Read first: if its driver has only just loaded, `now` then still adds the time off.
    seconds = trap.clock.read_backed()
    return None if seconds is None else BackedClock(seconds=seconds, stamp=trap.now())
