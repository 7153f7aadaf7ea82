"""What a trap does at each tick: finish what was interrupted, then whatever is due."""

from datetime import datetime, timedelta

from trapd.analysis.clock.schedule import next_capture, retry_at
from trapd.records import Stamp
from trapd.tasks import clock_sync, identity
from trapd.tasks.catch import baselines
from trapd.tasks.catch.capture import adopt_interrupted_capture
from trapd.tasks.catch.readings import count_moths, record, revise_catch_after, yields_reading
from trapd.tasks.cycle import Outcome, run_cycle
from trapd.tasks.publishing import pest_alerts
from trapd.tasks.publishing.pictures import send_picture, send_to_desk
from trapd.tasks.requests import settings
from trapd.tasks.service import lures, maintenance
from trapd.tasks.trap import Trap, width_in_force


def tick(trap: Trap) -> Outcome | None:
    recover(trap)
    maintenance.end_if_forgotten(trap)
    if trap.state.service_began:
        return None
    now, state = trap.now(), trap.state
    chore_due = retry_at(now, state.last_chore, state.chore_tries, trap.config) <= now.at
    if chore_due and _has_chores(trap):
        # Each try is stored before it is made, so that one that crashes the board backs off too.
        trap.store.mark_chores_tried(now)
        do_chores(trap)
    lures.warn(trap.store, trap.health)
    now = trap.now()
    if _next_cycle(trap, now) > now.at:
        send_to_desk(trap)
        return None
    trap.store.mark_cycle_tried(now)
    return run_cycle(trap, scheduled=True)


def recover(trap: Trap) -> None:
    """Bring the records up to date. Every job begins with this."""
    trap.store.catch_up()
    _finish_interrupted(identity.as_stored(trap))
    identity.adopt_configured_id(trap)
    settings.follow_config(trap)
    lures_moved = lures.date_again(trap, trap.now())  # first, while captures keep the old clock
    if clock_sync.keep_time(trap) or lures_moved:
        pest_alerts.update(trap.store, trap.config, trap.now().at)
    trap.health.follow_config()


def do_chores(trap: Trap) -> None:
    """Take a missing baseline, and count the photos that wait or whose lures have changed."""
    if baselines.may_be_taken_late(trap):
        baselines.take_late(trap)
    waiting = trap.store.captures_where(awaits_count=True)
    if waiting and not trap.health.battery_is_low(trap.read_volts):
        for capture in waiting:
            done = (
                count_moths(trap, capture)
                if trap.photo(capture)
                else capture.but(awaits_count=False)
            )
            if done.awaits_count or trap.clock.stopping.is_set():
                break
            if reading := record(trap.store, trap.config, done):
                send_picture(trap.store, trap.config, trap.worker, reading)
            if done.purpose == "baseline":
                revise_catch_after(trap.store, trap.config, done)
    lures.recount_if_due(trap)
    # A cycle that lost power in its sweep has not come to its alerts.
    pest_alerts.update(trap.store, trap.config, trap.now().at)
    if trap.state.chore_tries and not _has_chores(trap):
        trap.store.mark_chores_done()


def next_wake(trap: Trap) -> datetime:
    now, state = trap.now(), trap.state
    if state.service_began:
        left = maintenance.LONGEST_SECONDS - min(now.seconds_since(state.service_began), 1e9)
        return now.at + timedelta(seconds=max(0, left))
    times = [_next_cycle(trap, now)]
    if _has_chores(trap):
        times.append(retry_at(now, state.last_chore, state.chore_tries, trap.config))
    return min(times)


def _next_cycle(trap: Trap, now: Stamp) -> datetime:
    due = next_capture(trap.state, now, trap.config)
    warning = timedelta(seconds=maintenance.warning_seconds_left(trap))
    return max(due, now.at + warning) if warning else due


def _finish_interrupted(trap: Trap) -> None:
    adopt_interrupted_capture(trap)
    last = trap.store.last_capture()
    if last and yields_reading(last) and trap.store.reading(last.id) is None:
        record(trap.store, trap.config, last)  # counting is a chore, since it may be what crashed


def _has_chores(trap: Trap) -> bool:
    waiting = trap.store.captures_where(awaits_count=True, limit=1)
    can_count = waiting and (waiting[0].width_mm or width_in_force(trap.config, trap.state))
    return bool(can_count or trap.state.recount_from) or baselines.may_be_taken_late(trap)
