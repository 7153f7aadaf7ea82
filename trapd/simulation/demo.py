"""Starts a broker and the made-up county's traps, for `office demo`."""

import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from trapd.errors import UsageError
from trapd.office.requests.keys import OfficeKeys
from trapd.office.store.database import Fleet, fleet_engine
from trapd.office.weather.stations import Station, save_days
from trapd.simulation.county import Place, weather
from trapd.simulation.county_trap import CountyTrap


@contextmanager
def local_broker(folder: Path) -> Iterator[str]:
    """A Mosquitto on a free port of this machine. Gives its URL."""
    program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        raise UsageError("demo: it needs Mosquitto; install it with `apt install mosquitto`")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = folder / "mosquitto.conf"
    settings.write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\nlog_dest none\n"
    )
    with subprocess.Popen([program, "-c", settings], start_new_session=True) as broker:
        try:
            yield f"mqtt://127.0.0.1:{port}"
        finally:
            broker.terminate()


def new_office(store: str) -> str:
    """Gives the store the county's weather. Returns its public key."""
    now = datetime.now(timezone.utc)
    with fleet_engine(store, must_exist=False) as engine, Fleet(engine).writing() as connection:
        save_days(connection, Station("County town"), weather(now.date()), now)
    return OfficeKeys.of_store(store).public()


@contextmanager
def running_traps(places: Sequence[Place], folder: Path, url: str, key: str) -> Iterator[None]:
    """A process for each. Enter this before any thread starts or any database is open."""
    forks = multiprocessing.get_context("fork")
    turn = forks.Semaphore(len(os.sched_getaffinity(0)))
    with ExitStack() as held:
        for place in places:
            process = forks.Process(target=_run, args=(place, folder / place.id, url, key, turn))
            process.start()
            held.callback(process.join)
            held.callback(process.kill)
        yield


def _run(place: Place, directory: Path, url: str, key: str, turn: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the office, which ends the traps
    CountyTrap(place, directory, url, key).run(turn)
