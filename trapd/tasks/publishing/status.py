"""How the trap is doing, for `trapctl status`, the status topic and the field page."""

from importlib.metadata import version
from typing import Any

from trapd.analysis.clock.schedule import next_capture
from trapd.analysis.review.accuracy import accuracy_of
from trapd.config import Config
from trapd.config.settings import office_settings, values_in, with_settings
from trapd.errors import TrapError
from trapd.hardware.battery import read_volts
from trapd.mqtt.payloads import catch_payload, shown
from trapd.notices import Notice
from trapd.records import Stamp, State
from trapd.storage.bundles import ENGINES, model_in_use
from trapd.storage.outbox import waiting
from trapd.storage.photos import free_mb
from trapd.storage.reader import TrapDatabase
from trapd.tasks.health import watched_kinds
from trapd.vision.bundle import open_bundle
from trapd.vision.engine_log import read_engine_log
from trapd.vision.teaching.lessons import Lessons

VERSION = version("trapd")


def status_of(
    configured: Config, store: TrapDatabase | None, state: State, now: Stamp
) -> dict[str, Any]:
    from_office = office_settings(configured, state)
    config = with_settings(configured, from_office)
    zone = config.trap.zone
    last, reading = (store.last_reading(), store.latest_reading()) if store else (None, None)
    if last and last.trap != config.trap.id:  # the trap has not yet run under its new id
        last = reading = None
    capture = store.last_capture("usable") if store else None
    count = capture.count if capture else None
    return {
        "trap": config.trap.id,
        **config.trap.model_dump(include={"name", "latitude", "longitude"}),
        "version": VERSION,
        "simulated": config.simulated,
        "next_reading": shown(next_capture(state, now, config), zone),
        "every_hours": config.schedule.every_hours,
        "health": [
            alert.model_dump(include={"kind", "species", "text", "code", "arguments"})
            for alert in (store.raised_alerts(watched_kinds(config)) if store else [])
        ],
        "settings": values_in(config),
        "office_settings": from_office,
        "in_service": state.service_began is not None,
        "clock_trusted": now.trusted,
        "model": model_id(config),
        "lessons": _sent_lessons(config),
        "runtime": count.runtime if count else None,
        "runtime_note": _runtime_note(config, count.runtime_note if count else None),
        "outbox": waiting(store) if store else 0,
        "free_mb": round(free_mb(config.storage.directory), -2) if store else None,
        "battery_volts": _battery_volts(config),
        "lures": [
            {"species": key, "changed": shown(lure.at, zone), "expires": shown(lure.expires, zone)}
            for key, lure in sorted(store.lures_in_place(now.at).items() if store else [])
        ],
        "accuracy": accuracy_of(state.checks).model_dump(),
        "last_sequence": last.sequence if last else None,
        "last_reading": catch_payload(reading) if reading else None,
    }


def model_id(config: Config) -> str | None:
    """Of the model that makes the next count. None if that cannot be read."""
    try:
        return open_bundle(model_in_use(config)).id
    except (TrapError, OSError, ValueError):
        return None


def _sent_lessons(config: Config) -> list[str] | None:
    try:
        return Lessons(config.storage.directory).sent()
    except (TrapError, OSError):
        return None


def _runtime_note(config: Config, at_last_count: str | None) -> str | None:
    """A build may have failed since the last count."""
    if at_last_count is None:
        return None
    log = read_engine_log(config.storage.directory / ENGINES)
    if log.has_given_up:
        return Notice("engine_given_up", problem=log.problem or at_last_count)
    return at_last_count


def _battery_volts(config: Config) -> float | None:
    """Rounded, since each change of the status is published. A failed sensor has its own alert."""
    try:
        return round(read_volts(config.battery), 1) if config.battery else None
    except TrapError:
        return None
