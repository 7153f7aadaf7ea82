"""One cycle: photograph the tray, count the catch, record it, sweep, and raise any alerts."""

from typing import NamedTuple

from trapd.records import Capture, Reading
from trapd.tasks.catch.capture import take_capture
from trapd.tasks.catch.readings import count_moths, record
from trapd.tasks.catch.sweep import SkipReason, clear_tray
from trapd.tasks.publishing import pest_alerts
from trapd.tasks.publishing.pictures import send_picture, send_to_desk
from trapd.tasks.trap import Trap


class Outcome(NamedTuple):
    capture: Capture
    reading: Reading | None
    not_swept_because: SkipReason | None

    @property
    def swept(self) -> bool:
        return self.not_swept_because is None


def run_cycle(trap: Trap, *, scheduled: bool = False, sweep: bool = True) -> Outcome:
    capture = take_capture(trap, "catch", scheduled)
    if not capture.usable and not capture.gap:
        return Outcome(capture, None, SkipReason.NO_PHOTO)

    battery_is_low = trap.health.battery_is_low(trap.read_volts)
    if not battery_is_low:
        capture = count_moths(trap, capture)
    reading = record(trap.store, trap.config, capture)

    not_swept_because: SkipReason | None
    if battery_is_low:
        not_swept_because = SkipReason.LOW_BATTERY
    elif not sweep:
        not_swept_because = SkipReason.NOT_ASKED
    else:
        not_swept_because = clear_tray(trap, capture)

    if reading:
        send_picture(trap.store, trap.config, trap.worker, reading)
    pest_alerts.update(trap.store, trap.config, trap.now().at)
    send_to_desk(trap)
    trap.health.check_disk()
    trap.store.back_up()
    return Outcome(capture, reading, not_swept_because)
