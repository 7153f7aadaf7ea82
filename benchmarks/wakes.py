"""What requests add to a wake, and to the idle daemon's memory, with a broker on loopback."""

import statistics
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from rigs.mosquitto import Mosquitto
from rigs.site import Site
from rigs.waiting import until
from trapd.control.requests import answer_requests
from trapd.control.runtime import open_runtime
from trapd.mqtt.requests import Setting
from trapd.office.requests.dispatcher import Dispatcher
from trapd.office.requests.keys import OfficeKeys
from trapd.office.requests.queue import add_request, cancel_with_record
from trapd.office.store.database import Fleet
from trapd.records import utc_now


def wake_seconds(site: Site) -> float:
    """From connecting until the trap could sleep. Counting takes the same time in any case."""
    with open_runtime(site.config) as runtime:
        began = time.perf_counter()
        runtime.mqtt.start()
        runtime.mqtt.deliver(30)
        answer_requests(runtime)
        return time.perf_counter() - began


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder) / "broker") as broker,
        Site(Path(folder) / "site") as site,
    ):
        fleet, keys, now = Fleet(), OfficeKeys(Path(folder) / "key"), utc_now()
        office, client = Dispatcher(fleet.engine, keys), broker.subscriber("traps/+/answers")

        def publish(dispatcher: Dispatcher = office, hours_behind: int = 0) -> None:
            dispatcher.connected(now)
            dispatcher.tick(now - timedelta(hours=hours_behind))
            for message in dispatcher.outbox.heads().values():
                client.publish(message.topic, message.payload, retain=True)

        def ask(name: str) -> None:
            with fleet.writing() as connection:
                add_request(connection, ["field-7"], Setting(key="trap.name", value=name), "", now)
            publish()

        def show(case: str, before=lambda: None) -> None:
            seconds = statistics.median(before() or wake_seconds(site) for _ in range(3))
            print(f"{case:<46}{seconds:6.2f} s")

        site.configure(mqtt={"url": broker.url})
        show("without mqtt.office_key")
        site.configure(mqtt={"url": broker.url, "office_key": keys.public()})
        show("never asked anything")
        ask("East")
        with fleet.writing() as connection:
            cancel_with_record(connection, 1, "", now)
        show("nothing to fetch, the office has reconnected", publish)
        show("nothing to fetch")
        publish(Dispatcher(fleet.engine, keys), hours_behind=1)
        show("a refused old list, and no office")
        show("one setting", lambda: ask("East"))

        if "--no-daemon" not in sys.argv:
            ask("West")
            daemon = site.daemon()
            until(lambda: client.on("answers")[-1]["from_office"] == {"trap.name": "West"}, 600)
            time.sleep(25)
            pages = int(Path(f"/proc/{daemon.pid}/statm").read_text().split()[1])
            print(f"the idle daemon, after a cycle and a request  {pages * 4096 / 1e6:6.0f} MB")


if __name__ == "__main__":
    main()
