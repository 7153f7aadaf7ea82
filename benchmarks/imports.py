"""Times `trapctl import` of 100,000 rows, and the bulletin of the 1,000 traps that they make.

`imports.py [URL]` uses an empty PostgreSQL database in place of a SQLite file.
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from openpyxl import Workbook

TRAPS, YEARS, WEEKS = 1000, (2021, 2022, 2023, 2024), 25
SPECIES = ("corn_borer", "bollworm", "armyworm", "beet_armyworm")
TARGET_SECONDS = 10


def rows() -> list[list[object]]:
    chance = random.Random(1)
    table: list[list[object]] = [["trap", "latitude", "longitude", "date", *SPECIES]]
    for trap in range(TRAPS):
        place = round(36 + chance.random(), 4), round(117 + chance.random(), 4)
        for year in YEARS:
            for week in range(WEEKS):
                moths = [
                    round(chance.uniform(20, 90) * 0.4 ** abs((week + n) % 8 - 4)) for n in range(4)
                ]
                table.append(
                    [f"Field {trap}", *place, date(year, 5, 1) + timedelta(weeks=week), *moths]
                )
    return table


def timed(what: str, *arguments: object) -> float:
    began = time.perf_counter()
    command = [sys.executable, "-m", "trapd.cli", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{what} failed")
    seconds, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(
        f"{what:24} {seconds:5.1f} s {cpu:5.1f} CPU-s {usage.ru_maxrss / 1024:4.0f} MB", flush=True
    )
    return cpu


def write_files(folder: Path) -> None:
    table, book = rows(), Workbook(write_only=True)
    with (folder / "counts.csv").open("w", newline="") as file:
        csv.writer(file).writerows(table)
    sheet = book.create_sheet()
    for row in table:
        sheet.append(row)
    book.save(folder / "counts.xlsx")
    days = (date(2023, 1, 1) + timedelta(n) for n in range(730))
    (folder / "weather.csv").write_text(
        "date,tmax_c,tmin_c\n" + "".join(f"{day},29,17\n" for day in days)
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder)
        store = "--store", sys.argv[1] if sys.argv[1:] else folder / "fleet.sqlite"
        seconds = [timed("CSV", "import", folder / "counts.csv", *store)]
        seconds.append(timed("CSV again", "import", folder / "counts.csv", *store))
        week = "--week", "2024-W28", "--weather", folder / "weather.csv"
        for suffix in ("html", "pdf"):
            timed(
                f"bulletin as {suffix}",
                "bulletin",
                *store,
                *week,
                "--output",
                folder / f"b.{suffix}",
            )
        timed("taking it back", "import", "--undo", 1, *store)
        seconds.append(timed("XLSX", "import", folder / "counts.xlsx", *store))
    if max(seconds) >= TARGET_SECONDS:
        sys.exit(f"an import took {TARGET_SECONDS} s of CPU or more")


if __name__ == "__main__":
    main()
