"""A season's backlog of 1,000 traps through one Mosquitto: `fleet.py [--postgres]`."""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from rigs.fleet import catch
from rigs.mosquitto import Mosquitto
from rigs.postgres import postgres
from rigs.site import BIN, REPOSITORY
from rigs.waiting import until
from trapd.config import Mqtt
from trapd.mqtt.connection import Connection
from trapd.mqtt.payloads import message
from trapd.office.store.database import reading_fleet

TRAPS, READINGS = 1000, 60


def publish_season(url: str, trap: str) -> None:
    connection = Connection(Mqtt(url=url), trap)
    for sequence in range(1, READINGS + 1):
        connection.publish(message(trap, "catch", catch(trap, sequence)))
    assert connection.run_until(lambda: len(connection.answers) == READINGS, 60)
    connection.disconnect()


def main() -> None:
    with contextlib.ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        store = (
            held.enter_context(postgres()) if "--postgres" in sys.argv else str(folder / "f.sqlite")
        )
        broker = held.enter_context(Mosquitto(folder / "broker"))
        example = (REPOSITORY / "deploy/mosquitto/trapd.conf").read_text().splitlines()
        broker.start(
            "\n".join(["allow_anonymous true", *(x for x in example if x.startswith("max_"))])
        )
        command = [BIN / "trapctl", "watch", "--url", broker.url, "--store", store, "--json"]
        first = subprocess.Popen(command, stderr=subprocess.PIPE)
        first.stderr.readline()
        time.sleep(1)
        first.terminate()
        first.wait()
        for number in range(TRAPS):
            publish_season(broker.url, f"trap-{number}")
        began, log = time.perf_counter(), folder / "log"
        with log.open("w") as file:
            watcher = subprocess.Popen(command, stdout=file)
        until(
            lambda: (
                time.sleep(0.5)
                or f'"trap-{TRAPS - 1}-{READINGS}"'.encode() in log.read_bytes()[-400_000:]
            ),
            900,
        )
        seconds = time.perf_counter() - began
        watcher.terminate()
        watcher.wait()
        with reading_fleet(store) as fleet:
            stored = sum(1 for _ in fleet.readings())
    print(
        f"{stored} of {TRAPS * READINGS} readings stored in {seconds:.0f} s: "
        f"{stored / seconds:.0f} a second"
    )
    sys.exit(stored != TRAPS * READINGS)


if __name__ == "__main__":
    main()
