"""When the next reading, or the next try at one, is due."""

import math
from datetime import datetime, timedelta, timezone

from trapd.backoff import backoff_seconds
from trapd.config import Config
from trapd.records import Stamp, State

_DAY_SECONDS = 86_400
_FIRST_RETRY_SECONDS = 60
_LONGEST_RETRY_SECONDS = 4 * 3600


def slot_after(last: datetime, config: Config, hurry: bool = False) -> datetime:
    """The scheduled time of day that lies nearest to one interval after `last`."""
    seconds = round(config.schedule.every_hours * 3600)
    if hurry:
        seconds = _DAY_SECONDS if seconds > _DAY_SECONDS else max(1, seconds // 2)
    step = timedelta(seconds=math.gcd(seconds, _DAY_SECONDS))
    # Sums on local times are by the wall clock, so 07:00 stays 07:00 when daylight saving starts.
    aim = last.astimezone(config.trap.zone) + timedelta(seconds=seconds)
    origin = datetime.combine(aim.date(), config.schedule.at, aim.tzinfo)
    slot = (origin + round((aim - origin) / step) * step).astimezone(timezone.utc)
    return slot if slot > last else last + timedelta(seconds=seconds)


def retry_at(now: Stamp, last_try: Stamp | None, tries: int, config: Config) -> datetime:
    longest = min(_LONGEST_RETRY_SECONDS, config.schedule.every_hours * 3600 / 4)
    wait = backoff_seconds(tries, _FIRST_RETRY_SECONDS, longest)
    return now.at + timedelta(seconds=max(0, wait - now.seconds_since(last_try)))


def next_capture(state: State, now: Stamp, config: Config) -> datetime:
    retry = retry_at(now, state.last_try, state.tries, config)
    last = state.last_scheduled
    if last is None or last.at > now.at + timedelta(minutes=5):
        return retry
    slot = slot_after(last.at, config, state.hurry)
    early_seconds = state.schedule_pause_seconds - (slot - last.at).total_seconds()
    if state.schedule_pause_seconds and early_seconds > 1:
        step = math.gcd(round(config.schedule.every_hours * 3600), _DAY_SECONDS)
        slot += timedelta(seconds=math.ceil(early_seconds / step) * step)
    return max(retry, slot)
