"""One cycle: look, count, record, sweep, look again."""

from typing import NamedTuple

from trapd.books import health, pests
from trapd.books.looks import take_look
from trapd.books.readings import counted, record, send_picture
from trapd.records import Look, Reading, Sweep, new_id
from trapd.trap import Trap

_FRESH_SECONDS = 120
_HOLD_AFTER_SERVICE_SECONDS = 6 * 3600
_FEW_MOTHS = 3
_TOO_OLD = "the photo is too old"


class Outcome(NamedTuple):
    look: Look
    reading: Reading | None
    swept: bool
    not_swept_because: str | None = None


def run_cycle(trap: Trap, *, scheduled: bool = False, sweep: bool = True) -> Outcome:
    look = take_look(trap, "catch", scheduled)
    if not look.usable and not look.gap:
        return Outcome(look, None, False, "there is no usable photo")
    weak = health.battery_is_low(trap)
    look = look if weak else counted(trap, look)
    reading = record(trap, look)
    held = "the battery is low" if weak else _clear_tray(trap, look) if sweep else "not asked to"
    if reading:
        send_picture(trap, reading)
    pests.review(trap)
    health.check_disk(trap)
    trap.store.back_up()
    return Outcome(look, reading, held is None, held)


def _clear_tray(trap: Trap, look: Look) -> str | None:
    """Sweep, and once more if too much stays. Returns the reason if there was no sweep."""
    caught = len(look.count.moths) if look.count else 0
    if _hindrance(trap, look) == _TOO_OLD:
        look = take_look(trap, "catch")
        record(trap, look)
    if held := _hindrance(trap, look):
        return held
    after = _sweep(trap, look)
    if after and _too_much_stays(after, caught) and not _hindrance(trap, after):
        after = _sweep(trap, after)
    if after and after.count:
        text = "sweep: moths stay on the tray after sweeping; check the cleaner"
        stays = _too_much_stays(after, caught)
        health.report(trap, "sweep", text if stays else None, left=len(after.count.moths))
    return None


def _hindrance(trap: Trap, look: Look) -> str | None:
    now, most = trap.now(), trap.config.cleaner.max_sweeps_per_hour
    recent = [s for s in trap.store.last_sweeps(most) if now.seconds_since(s.stamp) < 3600]
    if trap.cleaner is None:
        return "there is no cleaner"
    if trap.clock.stopping.is_set():
        return "trapd is stopping"
    if trap.state.service_began:
        return "the trap is being serviced"
    if now.seconds_since(trap.state.sweep_held_from) < _HOLD_AFTER_SERVICE_SECONDS:
        return "a service was left open, so hands may be in the trap"
    if len(recent) >= most:
        return f"the limit is {most} sweeps an hour"
    if not (look.usable or look.gap):
        return "there is no usable photo"
    return _TOO_OLD if now.seconds_since(look.stamp) > _FRESH_SECONDS else None


def _sweep(trap: Trap, look: Look) -> Look | None:
    """Returns the look that follows."""
    assert trap.cleaner
    sweep = Sweep(id=new_id(), after_look=look.sequence, stamp=trap.now())
    trap.commit(sweep, chore_tries=0)
    trap.cleaner.sweep()
    trap.commit(sweep.but(finished=True))
    if look.source or trap.clock.stopping.is_set():  # a folder's next photo is the next cycle's
        return None
    return take_baseline(trap)


def take_baseline(trap: Trap) -> Look:
    look = take_look(trap, "baseline")
    if look.usable:
        look = counted(trap, look)
        record(trap, look)
    return look


def _too_much_stays(after: Look, caught: int) -> bool:
    return bool(after.count and len(after.count.moths) >= max(_FEW_MOTHS, caught / 4))
