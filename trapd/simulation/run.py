"""Runs the real cycle, store, alerts, delivery and office through one simulated season."""

import logging
import os
import tempfile
from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import yaml

from trapd.config import Config
from trapd.hardware.pins import Cleaner
from trapd.records import Message
from trapd.simulation import audit, parts
from trapd.simulation.network import Broker, SimulatedOffice, Uplink
from trapd.simulation.report import Report, count_error
from trapd.simulation.world import WIDTH_MM, PowerCut, World
from trapd.species import TARGETS
from trapd.storage.database import DATABASE
from trapd.storage.store import STORAGE_ERRORS
from trapd.tasks import clock_sync, scheduler
from trapd.tasks.cycle import Outcome
from trapd.tasks.service import lures, maintenance
from trapd.tasks.trap import Trap
from trapd.tasks.worker.calls import Worker

_LONGEST_PAUSE = timedelta(hours=49)
_SHORTEST_SLEEP = timedelta(minutes=3)
# An awake trap acts when these end. Any other fault matters only when something is due.
_NOTICED_AT_ONCE = ("no time sync", "broker away")
_SEASON_ONLY = ("battery", "mqtt")
_PHOTO_AGE = timedelta(seconds=120)


def run_season(
    seed: int,
    days: int = 90,
    *,
    faults: bool = True,
    truth: bool = True,
    keep: Path | None = None,
    trap_id: str | None = None,
    publish: Callable[[Message], None] | None = None,
    on_days: Callable[[float], None] = lambda _: None,
) -> Report:
    """`publish` gets all that the trap sends, and `on_days` each stretch of time that passes."""
    logging.disable(logging.ERROR)  # the faults are meant
    in_memory = "/dev/shm" if truth and os.path.isdir("/dev/shm") else None
    # Only a real trap can lack a width. Nothing that poses as real is ever kept or published.
    as_real = truth and not (keep or publish) and seed % 3 == 0
    first = datetime.now(timezone.utc) - timedelta(days) if publish else None
    world = World(seed, days, faults, first, may_rename=not (trap_id or publish))
    try:
        with tempfile.TemporaryDirectory(dir=in_memory) as scratch:
            name, directory = trap_id or f"season-{seed}", keep or Path(scratch)
            return _Season(Broker(world, publish), name, truth, directory, as_real).run(on_days)
    finally:
        logging.disable(logging.NOTSET)


class _Season:
    def __init__(
        self, broker: Broker, trap_id: str, truth: bool, directory: Path, as_real: bool
    ) -> None:
        self.broker, self.truth, self.as_real = broker, truth, as_real
        self.world = world = broker.world
        directory.mkdir(parents=True, exist_ok=True)
        self.directory, self.trap_id = directory, trap_id
        # One trap in four is baited for a single species.
        self.baited = TARGETS[:1] if world.has_faults and world.seed % 4 == 1 else TARGETS
        self.sections = self._sections()
        self.config = self._config()
        worker = Worker(self.config)
        worker.photographer = parts.DrawingPhotographer(self.config, world)
        self.worker = parts.FaultyWorker(parts.TruthWorker(world) if truth else worker, world)
        self.office = SimulatedOffice(self.broker, simulated=not as_real)
        self.uplink: Uplink | None = None
        self.broken: list[str] = []
        self.trap: Trap | None = None
        self.pin_is_on = False
        self.lures_due = world.now

    def run(self, on_days: Callable[[float], None]) -> Report:
        world = self.world
        while (began := world.now) < world.end:
            try:
                self._apply_sudden_faults()
                world.advance(min(world.now + self._work(), world.end))
            except PowerCut:
                self._lose_power()
            except STORAGE_ERRORS:
                world.advance(world.now + timedelta(hours=3))
            on_days((min(world.now, world.end) - began) / timedelta(1))
        return self._report()

    def _work(self) -> timedelta:
        """One tick. Returns how long the trap then has nothing to do."""
        self.office.work()
        if self.sections != (sections := self._sections()):  # trapd is restarted with a new config
            self._stop_trap()
            self.sections, self.config = sections, self._config()
        trap = self.trap or self._boot()
        self._check_tick(trap, scheduler.tick(trap))
        if self.world.now >= self.lures_due and not self.world.suffers("lures forgotten"):
            lures.log_change(trap, self.baited)
            self.lures_due = self.world.now + timedelta(days=28)
        self._deliver()
        idle = scheduler.next_wake(trap) - trap.now().at
        if self.world.powers_off and idle > _SHORTEST_SLEEP:
            self._sleep(trap, idle)
            return timedelta(0)
        changes = [end for _, end, name in self.world.lasting_faults if name in _NOTICED_AT_ONCE]
        changes += [at for at, _ in self.world.sudden_faults]
        until_change = [at - self.world.now for at in changes if at > self.world.now]
        return max(timedelta(seconds=20), min(idle, _LONGEST_PAUSE, *until_change))

    def _sections(self) -> dict[str, Any]:
        """The config as it is now. A limit far above the free space stands for a full disk."""
        world = self.world
        min_free_mb = 1e12 if world.suffers("disk taken by another program") else 0
        # The truth's pictures are only filler, which tries the broker's limits.
        pictures = self.truth and world.seed % 2 == 0 and not self.broker.pass_on
        sections: dict[str, Any] = {
            "trap": {"id": self.trap_id, "timezone": str(world.zone), "photo_width_mm": WIDTH_MM},
            "camera": {"kind": "simulated"},
            "cleaner": {"kind": "simulated", "pulse_seconds": 2},
            "storage": {"directory": ".", "min_free_mb": min_free_mb},
            "alerts": {"per_night": {"bollworm": 3}},
            "mqtt": {"url": "mqtt://broker.invalid", "pictures": pictures},
        }
        if self.as_real:
            sections["camera"] = {"kind": "http", "url": "http://camera.invalid"}
            if world.suffers("width not in the config"):
                del sections["trap"]["photo_width_mm"]
        if not world.suffers("battery not in the config"):
            sections["battery"] = {"voltage_file": "none", "floor_volts": 11.5}
        return sections

    def _config(self) -> Config:
        sections = self._sections()
        sections["storage"]["directory"] = self.directory.resolve()
        return Config.model_validate(sections)

    def _check_tick(self, trap: Trap, outcome: Outcome | None) -> None:
        raised = {alert.kind for alert in trap.store.raised_alerts(("battery", "disk"))}
        if "battery" in raised and trap.config.battery is None:
            self.broken.append("a battery alert outlasted its part of the config")
        if outcome and outcome.reading and trap.config.storage.min_free_mb:
            if "disk" not in raised:
                self.broken.append("the disk was short of space, with no alert")
            if any(capture.photo_deleted for capture in trap.store.captures_where(limit=3)):
                self.broken.append("photos were deleted for space that another program took")

    def _deliver(self) -> None:
        """The trap is still online when the office answers."""
        assert self.uplink
        self.uplink.deliver()
        if self.office.work():
            self.uplink.deliver()
            self.office.work()

    def _stop_trap(self) -> None:
        if self.trap:
            self.trap.store.close()
        self.trap = self.uplink = None

    def _sleep(self, trap: Trap, span: timedelta) -> None:
        clock_sync.before_sleep(trap, span.total_seconds())
        self._stop_trap()
        self.world.power_off(span + timedelta(minutes=1))

    def _boot(self) -> Trap:
        world = self.world
        cleaner = Cleaner(self.config.cleaner, world, lambda: parts.watched_pins(self._pin_changed))
        if self.pin_is_on:
            self.broken.append("the cleaner was left on after a restart")
        store = parts.FaultyStore(self.config.storage.directory, world, self.config.simulated)
        self.trap = Trap(self.config, store, world, self.worker, cleaner, None, world.read_volts)
        self.uplink = Uplink(self.trap, self.broker)
        return self.trap

    def _pin_changed(self, on: bool) -> None:
        world = self.world
        if on and not self._has_fresh_photo():
            self.broken.append(f"a sweep at {world.now} had no stored photo")
        if self.trap and self.pin_is_on and not on:
            world.sweep(world.rng.choice([1, world.rng.random()], p=[0.95, 0.05]))
        self.pin_is_on = on

    def _has_fresh_photo(self) -> bool:
        capture = self.trap.store.last_capture() if self.trap else None
        photo = self.trap.photo(capture) if self.trap else None
        fresh = capture and self.world.now - self.world.capture_times[capture.id] <= _PHOTO_AGE
        return bool(
            capture and fresh and photo and photo.exists() and (capture.usable or capture.gap)
        )

    def _apply_sudden_faults(self) -> None:
        world = self.world
        while_running: dict[str, Callable[[], None]] = {
            "clock jumps": world.jump_clock,
            "broker loses its data": self.broker.lose_data,
            "office backed up": self.office.back_up,
            "office restored": self.office.restore,
            "trap renamed": self._rename,
            "serviced": self._service,
        }
        while world.sudden_faults and world.sudden_faults[-1][0] <= world.now:
            fault = world.sudden_faults.pop()[1]
            world.suffered[fault] += 1
            if happen := while_running.get(fault):
                happen()
                continue
            self._lose_power(clock_lost=fault == "clock starts in 1970")
            database = self.config.storage.directory / DATABASE
            if fault == "database damaged" and database.exists():
                database.write_bytes(database.read_bytes()[: world.rng.integers(20_000)])

    def _service(self) -> None:
        """The technician may empty the tray, even of a catch that is not recorded, or leave."""
        world, trap = self.world, self.trap or self._boot()
        scheduler.recover(trap)
        maintenance.lock(trap)
        maintenance.record_catch(trap)
        is_forgotten, empties = world.rng.random() < 0.2, world.rng.random() < 0.5
        if is_forgotten:
            return
        world.advance(world.now + timedelta(minutes=world.rng.uniform(2, 50)))
        if empties and not trap.state.catch_unrecorded:
            world.empty_by_hand()
        world.advance(world.now + timedelta(minutes=world.rng.uniform(3, 50)))
        emptied, at = empties and trap.state.catch_unrecorded, world.now
        try:
            maintenance.done(trap, trap.state.service_began, emptied=emptied)
        finally:
            if emptied and not trap.state.catch_unrecorded:
                world.tray[:] = [moth for moth in world.tray if moth.at > at]

    def _rename(self) -> None:
        self.trap_id += "-renamed"

    def _lose_power(self, clock_lost: bool = False) -> None:
        self._stop_trap()
        self.world.reboot(clock_lost)
        # A pin keeps its level when its process dies, so the next start must drive it off.
        self.pin_is_on = bool(self.world.rng.random() < 0.5)

    def _report(self) -> Report:
        world, trap = self.world, self.trap or self._boot()
        self._deliver()
        readings = sorted(trap.store.readings(), key=lambda one: world.capture_times[one.id])
        truths = audit.fallen(world, readings)
        error = count_error(readings, truths)
        violations = [
            *self.broken,
            *self.broker.broken,
            *self.office.broken,
            *audit.trap_violations(world, readings, self.truth),
            *audit.alert_violations(trap, readings, truths, self.truth),
            *audit.delivery_violations(trap, self.broker, self.office),
        ]
        if abs(error.counted - error.fell) > 0.1 * error.fell + 5:
            violations.append(f"{error.counted} moths were reported, and {error.fell} fell")
        alerts = Counter(alert.kind for alert in trap.store.alerts())
        trap.store.close()
        self.office.close()
        # What is left for `trapctl serve` has no battery to read, and no broker.
        kept = {name: part for name, part in self._sections().items() if name not in _SEASON_ONLY}
        kept["camera"]["size"] = list(parts.PHOTO_SIZE)
        (self.directory / "config.yaml").write_text(yaml.safe_dump(kept))
        return Report(
            seed=world.seed,
            days=world.days,
            counter="the tray's known truth, not the model"
            if self.truth
            else "the model, on drawn trays",
            readings=len(readings),
            gaps=sum(reading.counts is None for reading in readings),
            bounded=sum(reading.bounds is not None for reading in readings),
            fell=error.fell,
            counted=error.counted,
            unseen=world.unseen,
            count_error=error,
            alerts=alerts,
            faults=_faults_of(world),
            violations=violations,
        )


def _faults_of(world: World) -> list[str]:
    faults = sorted(+world.suffered)
    if world.never_syncs:
        faults.append("clock never syncs")
    if world.powers_off:
        faults.append("clock stops with the power off")
    return faults
