"""One office with 1,000 traps and five years of readings: its start, pages, backlog and memory.

    office.py [--postgres | --store FILE_OR_URL] [--traps N] [--years N]

A `--store` is filled if it is empty, and kept for the next run. Never name a real one.
"""

import argparse
import contextlib
import html
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import cycle
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit
from zoneinfo import ZoneInfo

import requests
from sqlalchemy import delete, func, select
from werkzeug.exceptions import HTTPException
from werkzeug.routing import Map

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from office_store import ZONE, fill, trap_id
from office_work import add_work

from rigs.fleet import catch
from rigs.mosquitto import Mosquitto
from rigs.postgres import postgres
from rigs.site import BIN, REPOSITORY
from rigs.waiting import free_port, listens, until
from trapd.config import Mqtt
from trapd.mqtt.connection import Connection
from trapd.mqtt.payloads import message
from trapd.office.dashboard.app import create_app
from trapd.office.reports.tables import TABLES
from trapd.office.review import queue
from trapd.office.settings import Settings
from trapd.office.store.database import Fleet, fleet_engine
from trapd.storage.tables import counts, readings

MOST_MS, LEAST_READINGS_A_SECOND, MOST_MB = 300, 4000, 300
BACKLOG = 30  # readings from each trap
BULLETIN = "/bulletin/print"  # a document, which is timed apart from the pages
WORKBOOKS, API = "/excel/<name>", "/api/v1/<name>"  # and so are these
_OPENINGS = 3


class Serving:
    def __init__(self, store: str, broker: Mosquitto | None, log: Path) -> None:
        port, self.log, began = free_port(), log, time.perf_counter()
        self.address = f"http://127.0.0.1:{port}"
        options = ["--store", store, "--port", str(port)]
        if broker:
            options += ["--url", broker.url]
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [BIN / "trapctl", "office", "serve", *options], stdout=file
            )
        until(lambda: listens(port) or self.process.poll() is not None)
        self.start_seconds = time.perf_counter() - began

    def __enter__(self) -> "Serving":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def open(self, path: str) -> tuple[float, requests.Response]:
        began = time.perf_counter()
        answer = requests.get(self.address + path, timeout=120)
        answer.raise_for_status()
        return (time.perf_counter() - began) * 1000, answer

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / 100

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def settle(self) -> list[tuple[float, float]]:
        """Until it has worked through every trap. Meanwhile it opens the slowest pages.

        Returns each opening's milliseconds, on the clock and of the office's CPU.
        """
        times = []
        for path in cycle(("/", "/map", f"/traps/{trap_id(0)}")):
            before = self.cpu_seconds()
            times.append((self.open(path)[0], (self.cpu_seconds() - before) * 1000))
            before = self.cpu_seconds()
            time.sleep(4)
            if self.cpu_seconds() - before < 0.15:
                break
        return times


def page_times(office: Serving, rules: Map, to_review: str) -> Iterator[tuple[str, list[float]]]:
    """Follows links, to one address for each view and set of arguments."""
    adapter, seen = rules.bind("localhost"), set()
    fixed = [r.rule for r in rules.iter_rules() if "GET" in r.methods and not r.arguments]
    last_year = f"/traps/{trap_id(0)}?year={datetime.now().year - 1}"
    waiting = [last_year, f"/readings/{to_review}", f"/pictures/{to_review.replace('/', '/tray/')}"]
    waiting += sorted(set(fixed) - {BULLETIN})
    while waiting:
        path = waiting.pop(0)
        parts = urlsplit(path)
        try:
            rule, _ = adapter.match(unquote(parts.path), return_rule=True)
        except HTTPException:
            continue
        if rule.rule == WORKBOOKS:
            continue
        names = frozenset(parse_qs(parts.query))
        if (rule.rule, names) in seen or len(names) > 2 or ("lang" in names and len(names) > 1):
            continue
        seen.add((rule.rule, names))
        openings = [office.open(path) for _ in range(_OPENINGS)]
        yield path, [ms for ms, _ in openings]
        if "html" in (answer := openings[0][1]).headers["Content-Type"]:
            waiting += map(html.unescape, re.findall(r'(?:href|src)="(/[^"#]*)', answer.text))
    wanted = {rule.rule for rule in rules.iter_rules() if "GET" in rule.methods}
    wanted -= {BULLETIN, WORKBOOKS, API}
    for missed in sorted(wanted - {rule for rule, _ in seen}):
        print(f"  no page links to {missed}")


def publish_backlog(fleet: Fleet, url: str, traps: int) -> None:
    """Each trap's next readings, which wait at the broker as after an outage of the office."""
    last = select(*readings.c["sequence", "ended_at"]).order_by(readings.c.ended_at.desc()).limit(1)
    for trap in map(trap_id, range(traps)):
        ((sequence, end),) = fleet.rows(last.where(readings.c.trap == trap))
        connection = Connection(Mqtt(url=url), trap)
        for n in range(1, BACKLOG + 1):
            times = {
                key: (end + timedelta(2 * n - back)).isoformat()
                for key, back in (("from", 2), ("to", 0))
            }
            payload = catch(trap, sequence + n, id=str(uuid.uuid4()), timezone=ZONE, **times)
            connection.publish(message(trap, "catch", payload))
        while len(connection.answers) < BACKLOG:
            connection.run(1)
        connection.disconnect()


def backlog_rate(office: Serving, fleet: Fleet, first: int, total: int) -> tuple[float, float]:
    """Readings for each second on the clock, and for each of the office's CPU seconds."""
    until(lambda: "Connected" in office.log.read_text())
    began, cpu = time.perf_counter(), office.cpu_seconds()
    until(lambda: time.sleep(0.1) or last_number(fleet) >= first + total, 600)
    seconds, cpu = time.perf_counter() - began, office.cpu_seconds() - cpu
    assert fleet.rows(select(func.count()).where(readings.c.number > first)) == [(total,)]
    return total / seconds, total / cpu


def last_number(fleet: Fleet) -> int:
    return fleet.rows(select(func.max(readings.c.number)))[0][0] or 0


def forget_after(fleet: Fleet, number: int) -> None:
    with fleet.writing() as connection:
        connection.execute(delete(counts).where(counts.c.reading_number > number))
        connection.execute(delete(readings).where(readings.c.number > number))
        if fleet.engine.name == "postgresql":
            connection.exec_driver_sql(f"SELECT setval('readings_number_seq', {number})")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--store")
    parser.add_argument("--traps", type=int, default=1000)
    parser.add_argument("--years", type=float, default=5)
    given = parser.parse_args()
    with contextlib.ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        store = given.store or str(folder / "fleet.sqlite")
        if given.postgres:
            store = held.enter_context(postgres())
            os.environ["XDG_STATE_HOME"] = str(folder)  # for the files that go beside the store
        fleet = Fleet(held.enter_context(fleet_engine(store, must_exist=False)))
        if not fleet.traps():
            now = datetime.now(ZoneInfo(ZONE))
            fill(fleet, given.traps, given.years, now.date())
            add_work(fleet, store, now)
        traps, stored = len(fleet.traps()), last_number(fleet)
        if fleet.traps() != set(map(trap_id, range(traps))):
            sys.exit("--store: this benchmark did not make it")
        print(f"{fleet.engine.name}: {traps} traps, {stored} readings with their revisions")
        broker = held.enter_context(Mosquitto(folder / "broker"))
        example = (REPOSITORY / "deploy/mosquitto/trapd.conf").read_text().splitlines()
        broker.start(
            "\n".join(["allow_anonymous true", *(x for x in example if x.startswith("max_"))])
        )

        with Serving(store, broker, folder / "log") as office:
            print(f"Listening after {office.start_seconds:.1f} s")
            busy, busy_cpu = zip(*office.settle(), strict=True)
            print(f"Every trap reviewed and forecast after {office.cpu_seconds():.0f} CPU s")
            for clock, ms in (("on the clock", busy), ("of CPU", busy_cpu)):
                middle = statistics.median(ms)
                print(f"Meanwhile a page takes {middle:.0f} ms {clock}, at most {max(ms):.0f}")
            print(f"Milliseconds: first, median and slowest of {_OPENINGS}")
            slowest = max(busy)
            with fleet.engine.connect() as connection:
                (first,) = queue.waiting(connection, 1)
            rules = create_app(fleet, Settings(store)).url_map
            for path, times in page_times(office, rules, f"{first.trap}/{first.reading_id}"):
                slowest = max(slowest, *times)
                print(f"{times[0]:6.0f}{statistics.median(times):6.0f}{max(times):6.0f}  {path}")
            print(f"Memory so far: {office.peak_mb():.0f} MB")
            print(f"The bulletin takes {office.open(BULLETIN)[0] / 1000:.1f} s")
            for name in TABLES:
                api_ms = office.open(f"/api/v1/{name}")[0]
                excel_ms = office.open(f"/excel/{name}?area=Area 0")[0]
                print(f"{name}: API page {api_ms:.0f} ms, an area in Excel {excel_ms:.0f} ms")
            peak_mb = office.peak_mb()

        held.callback(forget_after, fleet, stored)
        publish_backlog(fleet, broker.url, traps)
        with Serving(store, broker, folder / "log") as office:
            rate, cpu_rate = backlog_rate(office, fleet, stored, traps * BACKLOG)
            peak_mb = max(peak_mb, office.peak_mb())
    print(f"Slowest page: {slowest:.0f} ms")
    print(f"Backlog: {rate:.0f} readings a second, and {cpu_rate:.0f} for each CPU second")
    print(f"Peak memory: {peak_mb:.0f} MB")
    sys.exit(slowest >= MOST_MS or rate < LEAST_READINGS_A_SECOND or peak_mb >= MOST_MB)


if __name__ == "__main__":
    main()
