"""SIGKILLs the real daemon at random moments, and checks that nothing was lost: `kills.py [N]`."""

import random
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import numpy as np

from rigs.camera import HttpCamera
from rigs.mosquitto import Mosquitto
from rigs.site import Site
from rigs.trays import encoded
from rigs.waiting import until
from trapd.storage.reader import reading_trap
from trapd.vision.synthetic.tray import draw_tray, random_catch

WIDTH_MM = 240
_BEFORE_ANY_PHOTO = 0.15  # the chance of a moth, also between a sweep and its baseline
_MODEL_ERROR = 0.02  # on drawn moths


class Tray:
    """Moths land after each reading, and a pulse of the pin clears them."""

    def __init__(self, site: Site) -> None:
        self.site, self.rng, self.lock = site, np.random.default_rng(0), threading.Lock()
        self.insects, self.landed, self.pulses, self.readings = [], 0, 0, -1
        self.landing = True
        self.before_baseline = 0  # these may be in the upper bounds alone

    def photo(self) -> bytes:
        with self.lock, reading_trap(self.site.storage) as store:
            if (pulses := self.site.pulses()) != self.pulses:
                self.insects, self.pulses = [], pulses
            capturing, last = store.stored_state().capturing, store.last_reading()
            readings = last.sequence if last else 0
            moths = int(self.rng.random() < _BEFORE_ANY_PHOTO)
            if capturing and capturing.purpose == "catch" and readings > self.readings:
                moths, self.readings = moths + 2, readings
            if self.landing and moths:
                size = WIDTH_MM, WIDTH_MM * 0.75
                self.insects = random_catch(self.rng, moths, *size, self.insects)
                self.landed += moths
                if capturing and capturing.purpose == "baseline":
                    self.before_baseline += moths
            return encoded(draw_tray(self.insects, WIDTH_MM, (1200, 900), self.rng)[0])


def cycle_seconds(site: Site) -> float:
    """From a start to the count after the first sweep, so that kills fall on every step."""
    daemon = site.start("trapd")
    until(site.timeline)
    began = time.monotonic()
    until(lambda: time.sleep(0.2) or sum(bool(c.count) for c in site.captures()) >= 2, 600)
    daemon.kill()
    daemon.wait()
    return time.monotonic() - began


def run(site: Site, broker: Mosquitto, camera: HttpCamera, kills: int) -> tuple[str, list[str]]:
    """Returns a summary, and the rules that were broken."""
    tray, subscriber, rng, broken = (
        Tray(site),
        broker.subscriber("traps/+/catch"),
        random.Random(0),
        [],
    )
    camera.photo = tray.photo
    site.use(camera).configure(
        trap=site.sections["trap"] | {"photo_width_mm": WIDTH_MM},
        cleaner={"kind": "simulated", "pulse_seconds": 0.3, "max_sweeps_per_hour": 10_000},
        schedule={"every_hours": 1 / 3600},
        mqtt={"url": broker.url},
    )
    window_seconds, mid_pulse = 1.3 * cycle_seconds(site), 0
    for _ in range(kills):
        known = len(site.timeline())
        daemon = site.start("trapd")
        until(lambda known=known: len(site.timeline()) > known)
        if site.timeline()[known][1]:
            broken.append("the cleaner was on at a start")
        time.sleep(rng.uniform(0, window_seconds))
        daemon.kill()
        daemon.wait()
        mid_pulse += site.timeline()[-1][1]
    before = len(site.readings())
    daemon = site.daemon()
    until(lambda: len(site.readings()) > before + 1)
    tray.landing = False
    daemon.terminate()
    daemon.wait()
    site.trapctl("capture-now")

    readings = site.readings()
    wanted = {(reading.id, reading.revision) for reading in readings}
    until(lambda: wanted <= {(catch["id"], catch["revision"]) for catch in subscriber.on("catch")})
    if [r.sequence for r in readings] != list(range(1, len(readings) + 1)) or not all(
        r.counts for r in readings
    ):
        broken.append("a reading is missing or uncounted")
    totals = [sum((reading.counts or {}).values()) for reading in readings]
    counted, slack = sum(totals), _MODEL_ERROR * tray.landed
    spans = [r.total_bounds or (n, n) for r, n in zip(readings, totals, strict=True)]
    lower, upper = np.sum(spans, 0)
    if not lower <= tray.landed <= upper:
        broken.append(f"{tray.landed} moths landed, and {lower} to {upper} were reported")
    if not tray.landed - tray.before_baseline - slack <= counted <= tray.landed + slack:
        broken.append("moths were lost, or counted twice")
    photos = [path.stat().st_mtime for path in site.storage.glob("photos/0*/0*")]
    for at, level in site.timeline():
        if level and not any(0 <= at - taken <= 120 for taken in photos):
            broken.append("a sweep had no stored photo")
    summary = f"{kills} kills ({mid_pulse} during a pulse), {len(readings)} readings all delivered"
    landed = f"{tray.landed} moths landed ({tray.before_baseline} just after a sweep)"
    return f"{summary}, {landed}, {counted} counted ({lower} to {upper})", broken


def main(kills: str = "200") -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        Mosquitto(Path(scratch) / "broker") as broker,
        HttpCamera() as camera,
        Site(Path(scratch) / "site") as site,
    ):
        summary, broken = run(site, broker, camera, int(kills))
    print(summary, *broken, sep="\n")
    sys.exit(bool(broken))


if __name__ == "__main__":
    main(*sys.argv[1:])
