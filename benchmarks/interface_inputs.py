"""The small and the large inputs of interfaces.py: two folders whose files have the same names."""

import math
import shutil
from contextlib import ExitStack
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import simplejpeg
from growth import age
from office_store import fill

from rigs.site import Site
from trapd.files import write_whole
from trapd.office.broker.logins import set_address
from trapd.office.store.database import Fleet, fleet_engine
from trapd.vision.bundle import SHIPPED, open_bundle
from trapd.vision.crops import crop
from trapd.vision.synthetic.tray import draw_tray, random_catch


class Size(NamedTuple):
    """A photo has 10 px/mm. Those of the folder are all of the small kind."""

    trap_days: int
    photo_mm: int
    moths: int
    photos: int
    examples: int
    simulated_days: int
    office_traps: int
    office_years: float
    imported_rows: int
    weather_years: int


SMALL = Size(0, 160, 8, 2, 12, 10, 10, 0.25, 100, 2)
LARGE = Size(3650, 400, 60, 20, 100, 365, 1000, 1, 100_000, 30)


class Inputs(NamedTuple):
    folder: Path
    site: Site
    words: dict[str, object]


def make_inputs(root: Path, held: ExitStack) -> list[Inputs]:
    small, large = sites = [held.enter_context(Site(root / name)) for name in ("small", "large")]
    for site in sites:
        site.configure(model={})
    if not small.storage.exists():
        small.trapctl("capture-now")
    if not large.storage.exists():
        shutil.copytree(small.storage, large.storage)
        age(large, LARGE.trap_days)
    made = []
    for site, size in ((small, SMALL), (large, LARGE)):
        if not (site.folder / "counts.csv").exists():
            _fill(site.folder, size)
            shutil.copy(site.folder / "office.sqlite", site.folder / "as-filled.sqlite")
        # What an earlier run has sent to the traps could not be removed in this one.
        shutil.copy(site.folder / "as-filled.sqlite", site.folder / "office.sqlite")
        words = {"bundle": SHIPPED, "model": open_bundle().id, "days": size.simulated_days}
        made.append(Inputs(site.folder, site, words))
    return made


def _fill(folder: Path, size: Size) -> None:
    today = date.today()
    counting = f"trap: {{photo_width_mm: {size.photo_mm}}}\nstorage: {{directory: lessons}}"
    (folder / "counting.yaml").write_text(counting)
    write_whole(folder / "tray.jpg", _tray(size, 0))
    for n in range(size.photos):
        write_whole(folder / "photos" / f"{n}.jpg", _tray(SMALL, n))
    _examples(folder / "examples", size.examples)
    with fleet_engine(str(folder / "office.sqlite"), must_exist=False) as engine:
        fill(Fleet(engine), size.office_traps, size.office_years, today)
        set_address(Fleet(engine), str(folder / "office.sqlite"), "127.0.0.1:8883")
    days = [today - timedelta(n) for n in range(365 * size.weather_years)]
    warmth = [13 - 14 * math.cos(math.tau * (day.timetuple().tm_yday - 15) / 365) for day in days]
    weather = (f"{day},{c + 5:.1f},{c - 5:.1f}" for day, c in zip(days, warmth, strict=True))
    (folder / "weather.csv").write_text("\n".join(["date,tmax_c,tmin_c", *weather]))
    counts = (
        f"hand-{n // 500},{today - timedelta(7 * (n % 500))},{n % 23}"
        for n in range(size.imported_rows)
    )
    (folder / "counts.csv").write_text("\n".join(["trap,date,corn_borer", *counts]))


def _tray(size: Size, seed: int) -> bytes:
    rng, mm = np.random.default_rng(seed), size.photo_mm
    catch = random_catch(rng, size.moths, mm, mm * 3 // 4)
    pixels = draw_tray(catch, mm, (10 * mm, 30 * mm // 4), rng)[0]
    return simplejpeg.encode_jpeg(pixels, 88, colorsubsampling="420")


def _examples(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    insects = random_catch(rng, count, 800, 600)[:count]
    pixels, boxes = draw_tray(insects, 800, (4000, 3000), rng)
    for n, (insect, box) in enumerate(zip(insects, boxes, strict=True)):
        jpeg = simplejpeg.encode_jpeg(crop(pixels, box, 256, 1.3))
        write_whole(folder / insect.kind / f"{n}.jpg", jpeg)
