"""The real cycle and store on a simulated clock, with a tray that a test fills by hand."""

import json
from datetime import timedelta

from trapd.analysis.catch.corrections import open_doubts
from trapd.config import Config
from trapd.hardware.pins import Cleaner
from trapd.simulation import parts
from trapd.simulation.world import Arrival, World
from trapd.storage.outbox import Outbox
from trapd.tasks import scheduler
from trapd.tasks.catch.readings import moths_of
from trapd.tasks.trap import Trap
from trapd.vision.synthetic.tray import random_catch


def doubtful_of(store, capture):
    return open_doubts(capture, moths_of(store, capture))


class Bench:
    """It starts on 20 June 2026 at 10:30 in Shanghai."""

    def __init__(self, folder, **sections):
        self.world, self.received, self.levels = World(0, 0, faults=False), [], []
        self.worker, self.trap = parts.TruthWorker(self.world), None
        self.sections = {
            "trap": {"id": "bench", "timezone": "Asia/Shanghai"},
            "camera": {"kind": "simulated"},
            "cleaner": {"kind": "simulated"},
            "battery": {"voltage_file": "none", "floor_volts": 11.5},
            "storage": {"directory": folder, "min_free_mb": 0},
        }
        self.restart(**sections)

    def restart(self, **sections):
        if self.trap:
            self.trap.store.close()
        self.sections |= sections
        config, world = Config.model_validate(self.sections), self.world
        cleaner = Cleaner(config.cleaner, world, lambda: parts.watched_pins(self.levels.append))
        cleaner.after_sweep = lambda: world.suffers("cleaner jammed") or world.tray.clear()
        store = parts.FaultyStore(config.storage.directory, world)

        def volts():
            return 11 if world.suffers("battery flat") else 12.6

        self.trap = Trap(
            config, store, world, parts.FaultyWorker(self.worker, world), cleaner, None, volts
        )

    def land(self, count, species="armyworm"):
        for _ in range(count):
            present = [arrival.insect for arrival in self.world.tray[-60:]]
            insect = random_catch(self.world.rng, 1, 400, 300, present)[-1]
            self.world.tray.append(Arrival(self.world.now, insect._replace(kind=species)))

    def suffer(self, fault, hours=10_000, after_seconds=0):
        first = self.world.now + timedelta(seconds=after_seconds)
        self.world.lasting_faults.append((first, first + timedelta(hours=hours), fault))

    def mend(self):
        self.world.lasting_faults.clear()

    def wait(self, hours):
        self.world.now += timedelta(hours=hours)

    def tick(self):
        return scheduler.tick(self.trap)

    def next_cycle(self):
        """Skip to whatever is due next."""
        self.world.now += max(timedelta(0), scheduler.next_wake(self.trap) - self.trap.now().at)
        return self.tick()

    def catch(self, count, species="armyworm"):
        self.land(count, species)
        return self.next_cycle().reading

    @property
    def sweeps(self):
        return sum(self.levels)

    def published(self, name):
        outbox = Outbox(self.trap.store)
        while heads := outbox.heads():
            for number, message in heads.items():
                self.received.append(message)
                outbox.remove(number)
        return [json.loads(m.payload) for m in self.received if m.topic.endswith(f"/{name}")]

    def alerts(self, kind):
        return [alert for alert in self.published("alert") if alert["kind"] == kind]
