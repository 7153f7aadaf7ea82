"""A trap's parts. A step that needs only two or three of them takes those instead."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from trapd.analysis.clock.trap_time import trap_time, with_time_off
from trapd.config import DEFAULT_WIDTH_MM, Config
from trapd.config.settings import config_in_force
from trapd.hardware.clock import Clock
from trapd.hardware.pins import Cleaner, Lamp
from trapd.notices import Notice
from trapd.records import Capture, Corners, Stamp, State
from trapd.species import with_targets
from trapd.storage.photos import photo_path
from trapd.storage.store import Store
from trapd.tasks.health import Health
from trapd.tasks.worker.protocol import CycleWorker
from trapd.vision.teaching.lessons import Lessons

NO_WIDTH = Notice("width_unknown")


def width_in_force(config: Config, state: State | None) -> float | None:
    """A width measured on the field page holds until the config gives another."""
    configured = config.trap.photo_width_mm
    measured = state.measured_width_mm if state else None
    if measured and configured in (measured[1], None):
        return measured[0]
    return configured or (DEFAULT_WIDTH_MM if config.simulated else None)


def outline_in_force(config: Config, state: State | None) -> Corners | None:
    """The same rule as for the width. Without an outline, each photo's own is proposed."""
    configured = config.trap.tray_outline
    mended = state.mended_outline if state else None
    return mended[0] if mended and mended[1] == configured else configured


def species_in_force(config: Config) -> list[str]:
    """The site's own list. Without one, the four targets and all that the trap was taught."""
    return list(config.trap.species) or with_targets(Lessons(config.storage.directory).species())


@dataclass
class Trap:
    """`configured` is the config file, and `config` has the office's settings over that."""

    config: Config
    store: Store
    clock: Clock
    worker: CycleWorker
    cleaner: Cleaner | None = None
    lamp: Lamp | None = None
    read_volts: Callable[[], float] | None = None
    configured: Config = field(init=False)

    def __post_init__(self) -> None:
        self.configured, self.config = self.config, config_in_force(self.config, self.state)

    @property
    def state(self) -> State:
        return self.store.state

    @property
    def health(self) -> Health:
        return Health(self.store, self.config, self.now)

    def now(self) -> Stamp:
        """The trap's own time, which runs on steadily when the system clock is wrong."""
        system = self.clock.read()
        now = trap_time(system, *self.store.last_time)
        now = with_time_off(now, self.state.backed_clock, self.clock.read_backed)
        self.store.note_time(now, system.at)
        return now

    def photo(self, capture: Capture | None) -> Path | None:
        return photo_path(self.store.directory, capture)
