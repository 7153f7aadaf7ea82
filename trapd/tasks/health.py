"""Health alerts. Each is raised once, and clears when its cause is mended."""

import contextlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trapd.config import Config
from trapd.errors import TrapError
from trapd.mqtt.payloads import alert_message
from trapd.notices import Notice, as_fields, from_fields
from trapd.records import Alert, Stamp, new_id
from trapd.species import TARGETS, count_keys
from trapd.storage.photos import free_mb, largest_photo_mb
from trapd.storage.reader import TrapDatabase
from trapd.storage.store import Store
from trapd.vision.teaching.lessons import Lessons

log = logging.getLogger(__name__)
KINDS = (
    "camera",
    "counting",
    "sweep",
    "battery",
    "disk",
    "clock",
    "sleep",
    "lure",
    "config",
    "width",
)
_RECOVERY_VOLTS = 0.3


def publish_alerts(store: Store, config: Config, alerts: Sequence[Alert]) -> None:
    zone = config.trap.zone
    store.save_alerts(alerts, [alert_message(a, zone) for a in alerts])


def watched_kinds(config: Config) -> list[str]:
    """The kinds of alert whose part this trap has."""
    in_use = {
        "battery": config.battery is not None,
        "sleep": config.power.mode != "awake",
        "sweep": config.cleaner.kind != "none",
    }
    return [kind for kind in KINDS if in_use.get(kind, True)]


def threshold_problem(config: Config, store: TrapDatabase | None) -> str | None:
    """A threshold for a species that the trap does not count would never alert."""
    unknown = config.alerts.per_night.keys() - count_keys(config.trap.species)
    if not unknown:
        return None
    known = count_keys(config.trap.species or _nameable(config, store))
    if not (unknown := unknown - set(known)):
        return None
    return Notice(
        "threshold_species_unknown", unknown=", ".join(sorted(unknown)), known=", ".join(known)
    )


def untaught_problem(config: Config, store: TrapDatabase | None) -> str | None:
    """A listed species that the model cannot name has no count."""
    own = set(config.trap.species).difference(TARGETS)
    untaught = own and own - _nameable(config, store)
    return Notice("species_untaught", untaught=", ".join(sorted(untaught))) if untaught else None


def _nameable(config: Config, store: TrapDatabase | None) -> set[str]:
    counted = (key for r in (store.last_readings(5) if store else ()) for key in r.counts or ())
    return {*TARGETS, *Lessons(config.storage.directory).species(), *counted}


@dataclass(frozen=True)
class Health:
    store: Store
    config: Config
    now: Callable[[], Stamp]

    def report(
        self, kind: str, problem: str | None, species: str | None = None, **figures: object
    ) -> None:
        """Say what is wrong with a part now, or None if nothing is."""
        raised = self._raised(kind, species)
        language = self.config.trap.language
        said = as_fields(problem, language) if problem else {}
        if (raised.model_dump(include={"text", "code", "arguments"}) if raised else {}) == said:
            return
        now = self.now().at
        if raised is None:
            alert = Alert(
                trap=self.config.trap.id,
                id=new_id(),
                key=f"{kind}/{species}" if species else kind,
                kind=kind,
                species=species,
                at=now,
                **said,
                figures=figures,
                simulated=self.config.simulated,
            )
        elif problem:
            alert = raised.but(revision=raised.revision + 1, at=now, figures=figures, **said)
        else:
            said = as_fields(Notice("mended", fault=from_fields(vars(raised))), language)
            alert = raised.but(revision=raised.revision + 1, at=now, state="cleared", **said)
        log.log(logging.WARNING if problem else logging.INFO, from_fields(vars(alert)))
        publish_alerts(self.store, self.config, [alert])

    def battery_is_low(self, read_volts: Callable[[], float] | None) -> bool:
        """A sensor that cannot be read is reported, and does not stop the trap."""
        if read_volts is None or self.config.battery is None:
            return False
        try:
            volts = read_volts()
        except TrapError as error:
            self.report("battery", str(error))
            return False
        floor, raised = self.config.battery.floor_volts, self._raised("battery")
        was_low = raised is not None and "volts" in raised.figures
        low = volts < floor + _RECOVERY_VOLTS * was_low
        text = Notice("battery_low", volts=floor)
        self.report("battery", text if low else None, volts=volts)
        return low

    def check_disk(self) -> None:
        """Deleting stops up to one photo above the floor, and that must raise the alert too."""
        free, floor = free_mb(self.store.directory), self.config.storage.min_free_mb
        margin = largest_photo_mb(self.store) + (floor / 10 if self._raised("disk") else 0)
        text = Notice("disk_low", mb=floor)
        self.report("disk", text if free < floor + margin else None, free_mb=round(free))

    def follow_config(self) -> None:
        """The config may have changed since an alert was raised."""
        watched = watched_kinds(self.config)
        for alert in self.store.raised_alerts(KINDS):
            if alert.kind not in watched:
                self.report(alert.kind, None, alert.species)
            elif alert.kind == "disk":
                self.check_disk()
        with contextlib.suppress(TrapError):  # damaged lessons are reported by the count
            problem = threshold_problem(self.config, self.store)
            self.report("config", problem or untaught_problem(self.config, self.store))

    def _raised(self, kind: str, species: str | None = None) -> Alert | None:
        return next((a for a in self.store.raised_alerts([kind]) if a.species == species), None)
