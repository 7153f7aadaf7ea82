"""Puts an office's settings in force."""

from datetime import timedelta

from trapd.analysis.clock.schedule import next_capture
from trapd.config import Config
from trapd.config.settings import THRESHOLD, office_settings, value_in, with_settings
from trapd.mqtt.requests import Applied, Refused, Setting, SettingAgain
from trapd.notices import Notice
from trapd.tasks.health import threshold_problem
from trapd.tasks.publishing import pest_alerts
from trapd.tasks.trap import Trap

_SOONEST_READING = timedelta(hours=6)


def change(trap: Trap, request: Setting, request_id: str) -> Applied | Refused:
    key, settings = request.key, office_settings(trap.configured, trap.state)
    settings.pop(key, None)
    if request.value is not None:
        settings[key] = request.value
        if key.startswith(THRESHOLD) and (problem := _species_problem(trap, key, request.value)):
            return Refused(problem)
    config = with_settings(trap.configured, settings)
    _save(trap, settings, _pause_seconds(trap, config))
    trap.config = config
    trap.health.follow_config()
    pest_alerts.update(trap.store, config, trap.now().at)
    return Applied({"in_file": value_in(trap.configured, key)})


def restore(trap: Trap, request: SettingAgain, request_id: str) -> Applied | Refused:
    """A card that remembers the first request has not lost the setting: a person has ended it."""
    is_edited = value_in(trap.configured, request.key) != request.in_file
    if is_edited or trap.store.answers_to([request.first]):
        return Refused(Notice("setting_ended"))
    return change(trap, request, request_id)


def follow_config(trap: Trap) -> None:
    """A setting that the config file has overruled is forgotten, and does not come back."""
    settings = office_settings(trap.configured, trap.state)
    if trap.state.office_settings:  # a mended database may have brought one that had failed
        trap.config = with_settings(trap.configured, settings)
    if settings.keys() != trap.state.office_settings.keys():
        _save(trap, settings, trap.state.schedule_pause_seconds)


def _save(trap: Trap, settings: dict[str, str], pause_seconds: float) -> None:
    with_file = {key: (value, value_in(trap.configured, key)) for key, value in settings.items()}
    trap.store.set_office_settings(with_file, pause_seconds)


def _species_problem(trap: Trap, key: str, value: str) -> str | None:
    no_others = trap.config.alerts.model_copy(update={"per_night": {}})
    config = trap.config.model_copy(update={"alerts": no_others})
    return threshold_problem(with_settings(config, {key: value}), trap.store)


def _pause_seconds(trap: Trap, config: Config) -> float:
    """A reading ends in a sweep, so a new schedule must not bring one on."""
    now, state = trap.now(), trap.state
    due = next_capture(state, now, trap.config)
    if config.schedule == trap.config.schedule or state.last_scheduled is None or due <= now.at:
        return state.schedule_pause_seconds
    return (min(due, now.at + _SOONEST_READING) - state.last_scheduled.at).total_seconds()
