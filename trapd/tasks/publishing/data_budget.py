"""The mobile data that pictures and models may use in any 30 days. Counts are never held back.

The days are counted on the budget's own clock. Within a boot that is the uptime. From one boot to
the next it gains at most two intervals between readings, so a wrong date cannot refill the budget.
"""

import math

from trapd.config.limits import PREVIEW_BYTES
from trapd.records import DataUse
from trapd.tasks.trap import Trap

_DAYS, _DAY_SECONDS = 30, 86_400


def bytes_left_for_previews(trap: Trap) -> int:
    return max(0, _monthly_bytes(trap) - bytes_used(trap))


def bytes_left(trap: Trap) -> int:
    """For large files. They leave room for a month's previews, or for half of the budget."""
    previews = PREVIEW_BYTES * _DAYS * 24 / trap.config.schedule.every_hours
    return max(0, bytes_left_for_previews(trap) - round(min(previews, _monthly_bytes(trap) / 2)))


def bytes_used(trap: Trap) -> int:
    return sum(_use_now(trap).by_day.values())


def spend(trap: Trap, size_bytes: int) -> None:
    """Call it at each reading, even with 0, since that is what moves the budget's clock on."""
    with trap.store.writing:
        use = _use_now(trap)
        today = int(use.seconds // _DAY_SECONDS)
        by_day = use.by_day | {today: use.by_day.get(today, 0) + size_bytes}
        trap.store.set_data_use(use.but(by_day=by_day))


def _monthly_bytes(trap: Trap) -> int:
    return round(trap.config.mqtt.monthly_mb * 1e6) if trap.config.mqtt else 0


def _use_now(trap: Trap) -> DataUse:
    now, use = trap.now(), trap.state.data_use
    if use is None:
        return DataUse(stamp=now)
    passed = now.seconds_since(use.stamp)
    if now.boot != use.stamp.boot:
        interval = trap.config.schedule.every_hours * 3600
        passed = now.uptime_seconds if math.isinf(passed) else min(passed, 2 * interval)
    seconds = use.seconds + max(0, passed)
    first = seconds // _DAY_SECONDS - _DAYS
    by_day = {day: size for day, size in use.by_day.items() if day >= first}
    return DataUse(stamp=now, seconds=seconds, by_day=by_day)
