"""A technician's visit. While it lasts the cleaner is locked and the tray is ignored."""

import logging
from collections.abc import Sequence

from trapd.analysis.clock.nights import moths_may_have_come
from trapd.errors import TrapError
from trapd.notices import Notice
from trapd.records import Capture, Stamp
from trapd.tasks.catch import baselines
from trapd.tasks.catch.capture import take_capture
from trapd.tasks.catch.readings import count_moths, record
from trapd.tasks.cycle import Outcome, run_cycle
from trapd.tasks.publishing import pest_alerts
from trapd.tasks.service import lures
from trapd.tasks.trap import Trap

log = logging.getLogger(__name__)
LONGEST_SECONDS = 2 * 3600
WARNING_SECONDS = 120


def lock(trap: Trap) -> None:
    """Begin or prolong a service, and stop a sweep. It may be called while a job is running."""
    trap.store.mark_service_started(trap.now())
    if trap.cleaner:
        trap.cleaner.halt()


def record_catch(trap: Trap) -> Outcome | None:
    """The catch from before the service, unless it is on record already."""
    return run_cycle(trap, sweep=False) if trap.state.catch_unrecorded else None


def done(
    trap: Trap,
    began: Stamp | None,
    new_lures: Sequence[str] = (),
    new_season: bool = False,
    emptied: bool | None = None,
) -> Capture | None:
    """Ends the service that `began`. Returns the last capture that it took, if any.

    `emptied` says whether a catch that is not on record has left the tray. None is unknown.
    """
    state = trap.state
    is_thrown_out = emptied and state.catch_unrecorded  # this may be said after the service's end
    if not (state.service_began or state.sweep_held_from or new_season or is_thrown_out):
        raise TrapError(Notice("no_service"))
    unguarded = not (state.service_began or is_thrown_out) and _ended_long_ago(trap)
    capture = None
    if unguarded and new_season:
        run_cycle(trap, sweep=False)
    elif state.catch_unrecorded and not emptied and trap.config.camera.watches_one_tray:
        capture = _record_late(trap, may_be_emptied=emptied is None)
    log_lures(trap, new_lures)
    if unguarded and not new_season:
        trap.store.release_sweeps()
        return None
    with trap.store.writing:
        if trap.state.service_began not in (began, None):
            raise TrapError(Notice("service_goes_on"))
        _end(trap, state.series + new_season, emptied=bool(emptied))
    return _take_baseline(trap) or capture


def log_lures(trap: Trap, species: Sequence[str] = ()) -> None:
    """Log these new lures, and those that were ticked on the page."""
    if changed := list(dict.fromkeys([*species, *trap.state.ticked_lures])):
        lures.log_change(trap, changed)
        trap.store.tick_lures(changed, ticked=False)


def end_if_forgotten(trap: Trap) -> bool:
    began = trap.state.service_began
    if began is None or trap.now().seconds_since(began) < LONGEST_SECONDS:
        return False
    log.warning("service: it was left open, and ends by itself")
    log_lures(trap)
    _end(trap, trap.state.series, forgotten=True)
    _take_baseline(trap)
    return True


def warning_seconds_left(trap: Trap) -> float:
    """After a service nothing moves unasked for a while, so that hands can get clear."""
    return max(0, WARNING_SECONDS - trap.now().seconds_since(trap.state.service_ended))


def _record_late(trap: Trap, may_be_emptied: bool) -> Capture:
    capture = take_capture(trap, "catch")
    if capture.photo and capture.earlier and not capture.usable:
        # The camera may have been aimed again or replaced, which a service accepts.
        capture = take_capture(trap, "catch", new_view=True)
    if capture.usable:
        capture = count_moths(trap, capture)
        if may_be_emptied and capture.count and not any(m.new for m in capture.count.moths):
            capture = capture.but(gap="service")
        record(trap.store, trap.config, capture)
        pest_alerts.update(trap.store, trap.config, trap.now().at)
    return capture


def _end(trap: Trap, series: int, *, emptied: bool = False, forgotten: bool = False) -> None:
    """A fresh capture would hide a catch that is still on the tray, so none follows then."""
    one_tray = trap.config.camera.watches_one_tray
    is_unrecorded = one_tray and trap.state.catch_unrecorded
    catch_waits = is_unrecorded and not emptied
    is_same_season = series == trap.state.series
    if is_unrecorded:
        is_lost = emptied
    else:
        is_lost = one_tray and is_same_season and _took_part_of_a_night(trap)
    if is_lost:
        baselines.record_service_gap(trap)
    # An id that was given in this service has no reading yet, and its first counts the whole tray.
    needs_fresh = not catch_waits and trap.store.last_capture("usable", "gap") is not None
    trap.store.mark_service_ended(
        trap.now(),
        series=series,
        catch_unrecorded=catch_waits,
        needs_fresh_capture=one_tray and (trap.state.needs_fresh_capture or needs_fresh),
        hold_sweeps=forgotten,
    )


def _took_part_of_a_night(trap: Trap) -> bool:
    """Then moths may have landed and been thrown out, which no later photo can show."""
    since = trap.store.last_capture("usable", "gap")
    return since is not None and moths_may_have_come(since.stamp, trap.now(), trap.config.trap.zone)


def _take_baseline(trap: Trap) -> Capture | None:
    if trap.state.needs_fresh_capture and not trap.state.catch_unrecorded:
        return baselines.take_after_service(trap)
    return None


def _ended_long_ago(trap: Trap) -> bool:
    """Then the tray holds a catch again, which a fresh capture would hide."""
    return trap.now().seconds_since(trap.state.sweep_held_from) > LONGEST_SECONDS
