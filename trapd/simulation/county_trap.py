"""One trap of the made-up county. It lives through two seasons, then wakes every few seconds.

All but its camera and its counting is the real trap's code.
"""

import functools
import logging
from contextlib import AbstractContextManager, closing
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from trapd.config import Config
from trapd.control.requests import answer_requests
from trapd.control.runtime import Runtime
from trapd.hardware.pins import Cleaner
from trapd.records import Count, PhotoFile
from trapd.simulation import parts
from trapd.simulation.county import LAST_SEASON_DAYS, SEASON_DAYS, Field, Place
from trapd.simulation.world import WIDTH_MM
from trapd.species import TARGETS, UNIDENTIFIED
from trapd.storage.store import Store
from trapd.tasks import scheduler
from trapd.tasks.service import lures, maintenance
from trapd.tasks.trap import Trap
from trapd.tasks.worker.calls import Worker
from trapd.tasks.worker.protocol import CountRequest, CycleWorker, PhotoRequest

WAKE_SECONDS = 15
_DAYS_WITH_PHOTOS = 4
_LURE_DAYS = 26
_DELIVERY_SECONDS = 60


class _DrawingWorker(Worker):
    """Its photos are drawn, and counted by the truth with a few doubts left for a reviewer."""

    def __init__(self, config: Config, field: Field) -> None:
        super().__init__(config)
        self.photographer = parts.DrawingPhotographer(config, field)
        self.truth, self.rng = parts.TruthWorker(field), field.rng

    def take_photo(self, request: PhotoRequest) -> PhotoFile:
        self.truth.take_photo(request)
        return self.photographer.take(request)

    def count(self, request: CountRequest) -> Count:
        count, scale = self.truth.count(request), parts.PHOTO_SIZE[0] / WIDTH_MM
        moths = []
        for moth in count.moths:
            moth = moth.but(box=tuple(side * scale for side in moth.box))
            if self.rng.random() < 0.12:
                moth = moth.but(species=UNIDENTIFIED, certainty=self.rng.uniform(0.2, 0.5))
            moths.append(moth.but(score=self.rng.uniform(0.5, 0.95)))
        return count.but(moths=tuple(moths))


class CountyTrap:
    def __init__(self, place: Place, directory: Path, mqtt: dict[str, str]) -> None:
        self.today = datetime.now(timezone.utc)
        self.field, self.directory = Field(place, self.today), directory
        self.mqtt = mqtt
        self.store = Store(directory, simulated=True)
        self.lures_due = self.field.now

    def run(self, turn: AbstractContextManager[Any]) -> None:
        """Until its field is `stopping`. It waits for its `turn` to work through its past."""
        logging.disable(logging.ERROR)  # the faults are meant
        with turn:
            self._live_without_photos()
            config = self._config(self.mqtt)
            trap = self._trap(config, _DrawingWorker(config, self.field))
            self._work_until(trap, self.today)
        with closing(Runtime(trap, Worker(config))) as runtime:
            self._wake(runtime)
            while not (self.field.stopping.wait(WAKE_SECONDS) or self.field.suffers("silent")):
                self._wake(runtime)

    def _live_without_photos(self) -> None:
        field = self.field
        trap = self._trap(self._config({"url": self.mqtt["url"]}), parts.TruthWorker(field))
        self._work_until(trap, field.now + timedelta(LAST_SEASON_DAYS))
        maintenance.lock(trap)
        maintenance.record_catch(trap)
        field.power_off(self.today - timedelta(SEASON_DAYS) - field.now)
        field.tray.clear()
        maintenance.done(trap, trap.state.service_began, new_season=True)
        self._work_until(trap, self.today - timedelta(_DAYS_WITH_PHOTOS))
        *earlier, _next_baseline = self.store.captures_where()
        self.store.mark_photos_deleted([capture.id for capture in earlier])

    def _work_until(self, trap: Trap, end: datetime) -> None:
        field = self.field
        while field.now < end and not (field.suffers("silent") or field.stopping.is_set()):
            if field.now >= self.lures_due and not field.suffers("lures forgotten"):
                lures.log_change(trap, TARGETS)
                self.lures_due = field.now + timedelta(_LURE_DAYS)
            scheduler.tick(trap)
            field.advance(min(max(scheduler.next_wake(trap), field.now + timedelta(0, 20)), end))

    def _wake(self, runtime: Runtime) -> None:
        assert runtime.mqtt
        with runtime.job() as trap:
            self._work_until(trap, datetime.now(timezone.utc))
        runtime.mqtt.start()
        runtime.mqtt.deliver(_DELIVERY_SECONDS)
        answer_requests(runtime)
        runtime.mqtt.stop("asleep")

    def _config(self, mqtt: dict[str, str]) -> Config:
        place = self.field.place
        return Config.model_validate(
            {
                "trap": {
                    **{key: getattr(place, key) for key in ("id", "name", "latitude", "longitude")},
                    "timezone": str(self.field.zone),
                    "photo_width_mm": WIDTH_MM,
                },
                "camera": {"kind": "simulated"},
                "cleaner": {"kind": "simulated"},
                "battery": {"voltage_file": "none", "floor_volts": 11.5},
                "storage": {"directory": self.directory, "min_free_mb": 0},
                "alerts": {"per_night": {"corn_borer": 8}},
                "mqtt": mqtt,
            }
        )

    def _trap(self, config: Config, worker: CycleWorker) -> Trap:
        field = self.field
        pins = functools.partial(parts.watched_pins, lambda on: field.sweep(1) if on else None)
        cleaner, faulty = Cleaner(config.cleaner, field, pins), parts.FaultyWorker(worker, field)
        return Trap(config, self.store, field, faulty, cleaner, None, field.read_volts)
