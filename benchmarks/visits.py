"""Sends 40 scouts' photos of 12 MP to a real office, and opens its pages while it counts them.

The photos are real liners from $TRAPD_DATA, laid at a slant on a dark ground.
"""

import json
import os
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from itertools import cycle
from pathlib import Path

import requests
from sqlalchemy import func, select

from office import MOST_MS, Serving
from rigs.scouts import FORM, held, jpeg, liner, visit_at
from trapd.office.store.database import Fleet, fleet_engine
from trapd.office.store.tables import visits

PHOTOS, MOST_SECONDS, SCOUTS = 40, 60, 2
PAGES = ("/", "/map", "/traps/plain-0", "/review", "/sites", "/visit")


def post(address: str, path: str, form: dict[str, object], photo: bytes | None = None) -> None:
    with requests.Session() as session:
        token = re.findall(r'name="token" content="(.*?)"', session.get(f"{address}/advice").text)
        files = {"photo": photo} if photo else None
        answer = session.post(address + path, form | {"token": token[0]}, files=files)
    answer.raise_for_status()


def main() -> None:
    data, now = Path(os.environ["TRAPD_DATA"]), datetime.now(timezone.utc)
    liners = cycle([liner(data, name) for name in ("27", "28", "41", "42")])
    photos = [jpeg(held(next(liners), n % 26, n % 9, (4000, 3000))[0]) for n in range(PHOTOS)]
    with tempfile.TemporaryDirectory() as folder:
        store = f"{folder}/fleet.sqlite"
        with (
            Serving(store, None, Path(folder, "log")) as office,
            fleet_engine(store, must_exist=False) as engine,
            ThreadPoolExecutor(SCOUTS) as scouts,
        ):
            for n in range(PHOTOS):
                post(office.address, "/plain-traps", FORM | {"name": f"plain-{n}"})
            fleet, began, times = Fleet(engine), time.perf_counter(), []
            forms = [{"visit": json.dumps(visit_at(now, f"plain-{n}"))} for n in range(PHOTOS)]
            sent = [
                scouts.submit(post, office.address, "/visit", form, photo)
                for form, photo in zip(forms, photos, strict=True)
            ]
            counted = select(func.count()).where(visits.c.photo == "counted")
            for path in cycle(PAGES):
                times.append(office.open(path)[0])
                time.sleep(0.5)
                seconds, done = time.perf_counter() - began, fleet.rows(counted)[0][0]
                if done == PHOTOS or seconds > 5 * MOST_SECONDS:
                    break
            for one in sent:
                one.result()
    print(f"{done} of {PHOTOS} photos were sent, checked and counted in {seconds:.0f} s")
    print(f"Meanwhile a page took {statistics.median(times):.0f} ms, at most {max(times):.0f}")
    sys.exit(done < PHOTOS or seconds > MOST_SECONDS or max(times) > MOST_MS)


if __name__ == "__main__":
    main()
