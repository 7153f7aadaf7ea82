"""Sets up the made-up county's office, and starts its traps, for `office demo`."""

import multiprocessing
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import yaml

from trapd.office.broker.logins import add_trap, set_address
from trapd.office.store.database import Fleet, fleet_engine
from trapd.office.weather.stations import Station, save_days
from trapd.simulation.county import Place, weather
from trapd.simulation.county_trap import CountyTrap

# A trap's place, and the `mqtt` section of its config.
AddedTrap = tuple[Place, dict[str, str]]


def new_office(store: str, broker: str, places: Sequence[Place]) -> list[AddedTrap]:
    """Gives the store the county's weather, and a login for each trap."""
    now = datetime.now(timezone.utc)
    with fleet_engine(store, must_exist=False) as engine:
        fleet = Fleet(engine)
        with fleet.writing() as connection:
            save_days(connection, Station("County town"), weather(now.date()), now)
        set_address(fleet, store, broker)
        return [
            (place, yaml.safe_load(add_trap(fleet, store, place.id, "demo", now))["mqtt"])
            for place in places
        ]


@contextmanager
def running_traps(traps: Sequence[AddedTrap], folder: Path) -> Iterator[None]:
    """A process for each. Enter this before any thread starts or any database is open."""
    forks = multiprocessing.get_context("fork")
    turn = forks.Semaphore(len(os.sched_getaffinity(0)))
    with ExitStack() as held:
        for place, mqtt in traps:
            process = forks.Process(target=_run, args=(place, folder / place.id, mqtt, turn))
            process.start()
            held.callback(process.join)
            held.callback(process.kill)
        yield


def _run(place: Place, directory: Path, mqtt: dict[str, str], turn: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the office, which ends the traps
    CountyTrap(place, directory, mqtt).run(turn)
