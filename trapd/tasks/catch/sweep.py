"""Sweeps the tray when that is safe, and photographs it again to see what is left."""

from enum import Enum

from trapd.hardware.pins import PinError, driving
from trapd.notices import Notice
from trapd.records import Capture, Sweep, new_id
from trapd.tasks.catch import baselines
from trapd.tasks.catch.capture import take_capture
from trapd.tasks.catch.readings import record
from trapd.tasks.trap import Trap

_OLDEST_PHOTO_SECONDS = 120
HOLD_AFTER_SERVICE_SECONDS = 6 * 3600
_FEW_MOTHS = 3


class SkipReason(Enum):
    """Why the tray was not swept."""

    NOT_ASKED = Notice("sweep_not_asked")
    NO_PHOTO = Notice("sweep_no_photo")
    OLD_PHOTO = Notice("sweep_old_photo")
    LOW_BATTERY = Notice("sweep_low_battery")
    NO_CLEANER = Notice("sweep_no_cleaner")
    PIN_FAILED = Notice("sweep_pin_failed")
    STOPPING = Notice("sweep_stopping")
    IN_SERVICE = Notice("sweep_in_service")
    SERVICE_LEFT_OPEN = Notice("sweep_service_left_open")
    TOO_OFTEN = Notice("sweep_too_often")


def clear_tray(trap: Trap, capture: Capture) -> SkipReason | None:
    """Sweep, and once more if too many moths stay."""
    caught = len(capture.count.moths) if capture.count else 0
    if _reason_to_skip(trap, capture) is SkipReason.OLD_PHOTO:
        capture = take_capture(trap, "before_sweep")
        record(trap.store, trap.config, capture)
    if reason := _reason_to_skip(trap, capture):
        return reason
    try:
        baseline = _sweep(trap, capture)
        if baseline and _too_many_stay(baseline, caught) and not _reason_to_skip(trap, baseline):
            baseline = _sweep(trap, baseline)
    except PinError as error:
        trap.health.report("sweep", str(error))
        return SkipReason.PIN_FAILED
    if not trap.config.camera.watches_one_tray:
        trap.health.report("sweep", None)
    if baseline and baseline.count:
        text = Notice("moths_stay")
        problem = text if _too_many_stay(baseline, caught) else None
        trap.health.report("sweep", problem, left=len(baseline.count.moths))
    return None


def _reason_to_skip(trap: Trap, capture: Capture) -> SkipReason | None:
    now, most = trap.now(), trap.config.cleaner.max_sweeps_per_hour
    recent = [s for s in trap.store.last_sweeps(most) if now.seconds_since(s.stamp) < 3600]
    if trap.cleaner is None:
        return SkipReason.NO_CLEANER
    if trap.clock.stopping.is_set():
        return SkipReason.STOPPING
    if trap.state.service_began:
        return SkipReason.IN_SERVICE
    if now.seconds_since(trap.state.sweep_held_from) < HOLD_AFTER_SERVICE_SECONDS:
        return SkipReason.SERVICE_LEFT_OPEN
    if len(recent) >= most:
        return SkipReason.TOO_OFTEN
    if not (capture.usable or capture.gap):
        return SkipReason.NO_PHOTO
    if now.seconds_since(capture.stamp) > _OLDEST_PHOTO_SECONDS:
        return SkipReason.OLD_PHOTO
    return None


def _sweep(trap: Trap, capture: Capture) -> Capture | None:
    """Returns the baseline that follows, if one was taken."""
    assert trap.cleaner
    sweep = Sweep(id=new_id(), after_capture=capture.sequence, stamp=trap.now())
    trap.store.mark_sweep_started(sweep)
    with driving("cleaner"):
        trap.cleaner.sweep(may_move=lambda: trap.state.service_began is None)
    if trap.clock.stopping.is_set() or not trap.config.camera.watches_one_tray:
        return None
    return baselines.take_after_sweep(trap)


def _too_many_stay(baseline: Capture, caught: int) -> bool:
    return bool(baseline.count and len(baseline.count.moths) >= max(_FEW_MOTHS, caught / 4))
