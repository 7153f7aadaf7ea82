"""The log of lure changes, its corrections, and the warning before a lure's life ends."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from trapd.analysis.catch.lure_log import baited
from trapd.errors import TrapError
from trapd.notices import Notice
from trapd.records import EARLIEST_DATE, Lure, Stamp, new_id
from trapd.species import UNIDENTIFIED
from trapd.storage.reader import TrapDatabase
from trapd.tasks.catch.readings import baited_for, record
from trapd.tasks.health import Health
from trapd.tasks.review import correcting
from trapd.tasks.trap import Trap

_NOTICE = timedelta(days=7)
_CLOCK_STEP = timedelta(minutes=5)
_BELIEVABLE_AGE = timedelta(days=120)


def log_change(
    trap: Trap, species: Sequence[str], life_days: int | None = None, at: datetime | None = None
) -> None:
    """New lures were fitted, now or `at` an earlier time."""
    days = life_days or trap.config.alerts.lure_days
    _change_log(trap, [_entry(trap, key, days, at) for key in species], ())


def take_out(trap: Trap, species: Sequence[str], at: datetime | None = None) -> None:
    """These lures have left the trap, and no new ones took their place."""
    in_place, zone = trap.store.lures_in_place(trap.now().at), trap.config.trap.zone
    entries = []
    for key in species:
        if key not in in_place:
            raise TrapError(Notice("lure_not_fitted", species=key))
        entry, fitted = _entry(trap, key, 0, at), in_place[key].at
        day = fitted.astimezone(zone).date()
        if entry.at.astimezone(zone).date() < day:
            raise TrapError(Notice("lure_fitted_later", species=key, day=day))
        entries.append(entry.but(at=max(entry.at, fitted)))
    _change_log(trap, entries, ())


def delete_entries(trap: Trap, entry_ids: Sequence[str]) -> None:
    """They were mistakes, so all is then as if they had never been made."""
    _change_log(trap, (), [lure for lure in trap.store.lure_log() if lure.id in entry_ids])


def recount_if_due(trap: Trap) -> dict[str, int] | None:
    """Name the moths by the log as it is now. If that cannot be done, it stays due, as a chore."""
    since = trap.state.recount_from
    if since is None or trap.health.battery_is_low(trap.read_volts):
        return None
    _revise_readings(trap, since)  # a power cut may have come before the flags were revised
    totals = correcting.recount(trap, since, None)
    has_failed = totals["passed_over"] and trap.store.raised_alerts(["counting"])
    if has_failed or trap.clock.stopping.is_set():
        return None
    _take_back_names(trap, since)
    trap.store.mark_recounted()
    return totals


def _take_back_names(trap: Trap, since: datetime) -> None:
    """A photo that is gone cannot be counted again, but its moths lose a wrong lure's name."""
    for reading in list(trap.store.readings(since=since)):
        capture = trap.store.capture(reading.id)
        if not (capture and capture.count and capture.count.lure):
            continue
        count = capture.count
        if baited_for(trap.store, reading.end, reading.start) != (count.lure,):
            unnamed = {"species": UNIDENTIFIED, "could_be": count.species}
            moths, doubtful = (
                tuple(one.but(**unnamed) if one.species == count.lure else one for one in finds)
                for finds in (count.moths, count.doubtful)
            )
            count = count.but(moths=moths, doubtful=doubtful, lure=None)
            record(trap.store, trap.config, capture.but(count=count))


def _entry(trap: Trap, species: str, life_days: int, at: datetime | None) -> Lure:
    now = trap.now()
    entry = Lure(id=new_id(), species=species, at=at or now.at, life_days=life_days)
    if at is None and not now.trusted:
        return entry.but(boot=now.boot, uptime_seconds=now.uptime_seconds)
    return entry


def _change_log(trap: Trap, added: Sequence[Lure], deleted: Sequence[Lure]) -> None:
    """A change in the past revises the flags of the readings since, and makes a recount due."""
    if not added and not deleted:
        return
    store, since = trap.store, min(lure.at for lure in [*added, *deleted])
    old = store.lure_log()
    new = sorted([*(lure for lure in old if lure not in deleted), *added], key=lambda one: one.at)
    due = [
        reading.end
        for reading in store.readings(since=since)
        if reading.counts is not None
        and baited(old, reading.end, reading.start) != baited(new, reading.end, reading.start)
    ]
    if trap.state.recount_from:
        due.append(trap.state.recount_from)
    store.change_lure_log(added, [lure.id for lure in deleted], min(due, default=None))
    _revise_readings(trap, since)
    warn(store, trap.health)


def date_again(trap: Trap, now: Stamp) -> bool:
    """Mend the dates of lures that were logged by a wrong clock. Returns whether any moved."""
    moved: list[datetime] = []
    mended = []
    for lure in trap.store.doubtful_lures():
        at = _true_time(trap.store, lure, now)
        if abs(at - lure.at) > _CLOCK_STEP:
            moved += [lure.at, at]
            mended.append(lure.but(at=at, boot=None if now.trusted else lure.boot))
        elif now.trusted and lure.boot:
            mended.append(lure.but(boot=None))
    if mended:
        trap.store.save_lures(mended)
    if moved:
        _revise_readings(trap, min(moved))
    return bool(moved)


def _true_time(store: TrapDatabase, lure: Lure, now: Stamp) -> datetime:
    booted = now.at - timedelta(seconds=now.uptime_seconds)
    if lure.boot == now.boot:
        return booted + timedelta(seconds=lure.uptime_seconds or 0)
    can_tell = now.trusted or lure.at < EARLIEST_DATE <= now.at
    if not can_tell or timedelta(0) <= now.at - lure.at < _BELIEVABLE_AGE:
        return lure.at
    # After a reboot the day is lost. The lure is at least as old as the trap has run with it.
    if lure.boot is None:
        return next((c.stamp.at for c in store.every_capture() if c.stamp.trusted), booted)
    last = store.last_capture()
    if last is None or not timedelta(0) <= last.stamp.at - lure.at < 3 * _BELIEVABLE_AGE:
        return booted
    since_boot = last.stamp.uptime_seconds if last.stamp.boot == now.boot else 0
    return booted + timedelta(seconds=since_boot) - (last.stamp.at - lure.at)


def _revise_readings(trap: Trap, since: datetime) -> None:
    for reading in trap.store.readings(since=since):
        if capture := trap.store.capture(reading.id):
            record(trap.store, trap.config, capture)


def warn(store: TrapDatabase, health: Health) -> None:
    now = health.now().at
    in_place = store.lures_in_place(now)
    for alert in store.raised_alerts(["lure"]):
        if alert.species not in in_place:
            health.report("lure", None, alert.species)
    for lure in in_place.values():
        end = lure.expires
        day = end.astimezone(health.config.trap.zone).date()
        text = None
        if end < EARLIEST_DATE and now >= end - _NOTICE:
            text = Notice("lure_worn_out", species=lure.species)
        elif now >= end:
            text = Notice("lure_expired", species=lure.species, day=day)
        elif now >= end - _NOTICE:
            text = Notice("lure_expires_soon", species=lure.species, day=day)
        if lure.species not in (health.config.trap.species or [lure.species]):
            text = None
        health.report("lure", text, lure.species, expires=day.isoformat())
