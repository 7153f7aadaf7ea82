"""The few settings that an office may change, and how they lie over the config file."""

import contextlib
import unicodedata
from datetime import time
from typing import Any

from trapd.config import Alerts, Config, Schedule
from trapd.errors import UsageError
from trapd.notices import LANGUAGES, Notice
from trapd.records import State
from trapd.species import species_key

THRESHOLD = "alerts.per_night."
OFF = "off"
THRESHOLD_RANGE = (0.1, 10_000)
# These are narrower than the config's, so that no office can run down the battery or the motor.
RANGES: dict[str, tuple[float, float]] = {
    "alerts.lure_days": (7, 180),
    "schedule.every_hours": (12, 168),
    "trap.latitude": (-90, 90),
    "trap.longitude": (-180, 180),
}
# Beside the thresholds. Each has the notice that is its title.
KEYS = {
    "alerts.lure_days": "setting_lure_days",
    "schedule.every_hours": "setting_every_hours",
    "schedule.at": "setting_at",
    "trap.name": "setting_name",
    "trap.latitude": "setting_latitude",
    "trap.longitude": "setting_longitude",
    "trap.language": "setting_language",
}
NAME_LETTERS = 80


def checked_key(given: str) -> str:
    """The key in its one spelling. Raises UsageError if an office may not set it."""
    key = unicodedata.normalize("NFKC", given[:100]).strip().lower().replace("-", "_")
    if key in KEYS:
        return key
    if key.startswith(THRESHOLD):
        species = species_key(key.removeprefix(THRESHOLD))
        with contextlib.suppress(ValueError):
            Alerts.model_validate({"per_night": {species: 1}})
            return THRESHOLD + species
    keys = ", ".join((f"{THRESHOLD}SPECIES", *KEYS))
    raise UsageError(Notice("setting_not_allowed", key=key, keys=keys))


def checked_value(key: str, given: str) -> str:
    """The value in its one spelling. Raises UsageError, which says what it may be."""
    try:
        return _as_text(_parsed(key, given))
    except ValueError:
        raise UsageError(Notice("setting_wrong", key=key, allowed=allowed(key))) from None


def allowed(key: str) -> str:
    if key.startswith(THRESHOLD):
        return Notice("allowed_threshold", least=THRESHOLD_RANGE[0], most=THRESHOLD_RANGE[1])
    if key == "alerts.lure_days":
        return Notice("allowed_whole_number", least=RANGES[key][0], most=RANGES[key][1])
    if key in RANGES:
        return Notice("allowed_number", least=RANGES[key][0], most=RANGES[key][1])
    if key == "trap.name":
        return Notice("allowed_name", most=NAME_LETTERS)
    return Notice("allowed_time") if key == "schedule.at" else Notice("allowed_language")


def title_of(key: str) -> str:
    if key.startswith(THRESHOLD):
        return Notice("setting_threshold", species=key.removeprefix(THRESHOLD))
    return Notice(KEYS[key]) if key in KEYS else key


def value_in(config: Config, key: str) -> str | None:
    if key.startswith(THRESHOLD):
        value = config.alerts.per_night.get(key.removeprefix(THRESHOLD))
    else:
        section, name = key.split(".")
        value = getattr(getattr(config, section), name)
    return None if value is None else _as_text(value)


def values_in(config: Config) -> dict[str, str]:
    """Each setting that an office may change, and that has a value."""
    keys = [*(THRESHOLD + species for species in config.alerts.per_night), *KEYS]
    values = {key: value_in(config, key) for key in keys}
    return {key: value for key, value in values.items() if value is not None}


def office_settings(configured: Config, state: State | None) -> dict[str, str]:
    """An office's setting holds until the config file gives that key another value.

    All of them end when the file loses its `mqtt.office_key`, or the trap gets a new id.
    """
    has_office = configured.mqtt and configured.mqtt.office_key
    if not (state and has_office and state.trap in (None, configured.trap.id)):
        return {}
    return {
        key: value
        for key, (value, in_file) in state.office_settings.items()
        if value_in(configured, key) == in_file
    }


def with_settings(configured: Config, settings: dict[str, str]) -> Config:
    config = configured
    for key, text in settings.items():
        section, name = key.split(".")[:2]
        value = _parsed(key, text)
        if key.startswith(THRESHOLD):
            thresholds = config.alerts.per_night | {key.removeprefix(THRESHOLD): value}
            value = {species: rate for species, rate in thresholds.items() if rate != OFF}
        changed = getattr(config, section).model_copy(update={name: value})
        config = config.model_copy(update={section: changed})
    return config


def config_in_force(configured: Config, state: State | None) -> Config:
    return with_settings(configured, office_settings(configured, state))


def _parsed(key: str, given: str) -> Any:
    if key == "trap.name":
        name = " ".join(given.split())
        if not name.isprintable() or not 0 < len(name) <= NAME_LETTERS:
            raise ValueError
        return name
    text = unicodedata.normalize("NFKC", given).strip().lower()
    if key == "schedule.at":
        return Schedule.model_validate({"at": text}).at
    if key == "trap.language":
        return LANGUAGES[LANGUAGES.index(text)]
    if key.startswith(THRESHOLD) and text == OFF:
        return OFF
    least, most = RANGES.get(key, THRESHOLD_RANGE)
    number = int(text) if key == "alerts.lure_days" else float(text)
    if not least <= number <= most:
        raise ValueError
    return number


def _as_text(value: Any) -> str:
    if isinstance(value, time):
        return f"{value:%H:%M}"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
