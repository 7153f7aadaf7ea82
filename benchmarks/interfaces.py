"""Times every command, field page and Python call on a small and a large input, with peak memory.

Commands and calls run on one core. It fails if a command has no row, or fails itself.
office.py times the office's pages.
"""

import argparse
import compileall
import json
import math
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import requests
import typer
from interface_inputs import LARGE, SMALL, Inputs, make_inputs
from speed import cpu_seconds, family_mb

from rigs.mosquitto import Mosquitto
from rigs.site import BIN, REPOSITORY
from rigs.waiting import free_port, listens, until
from trapd.cli.app import app_for
from trapd.records import new_id

# In order: each may use what an earlier one has left.
COMMANDS = """
--version
--help
status
export
export --by week
export --output out.json
export --output out.xlsx
export --output out.sqlite
history
history --chart chart.png
lure all
pins-off
model show
capture-now
recount
hand-count 5
service start
service done
check
report
count tray.jpg --config counting.yaml
count photos --width-mm 160 --config counting.yaml --csv --labels labelled
teach examples --config counting.yaml
teach --undo --config counting.yaml
model install {bundle}
model back
simulate --truth --days {days}
weather add weather.csv --store office.sqlite
weather follow station/1 --store office.sqlite --name roof
weather list --store office.sqlite
weather remove roof --store office.sqlite
weather models --store office.sqlite
forecast --store office.sqlite
bulletin --store office.sqlite --output bulletin.pdf
export --store office.sqlite
export --store office.sqlite --by week
history --store office.sqlite --trap trap-0001
import counts.csv --store office.sqlite
import --undo 1 --store office.sqlite
office key --store office.sqlite
office set alerts.lure_days 21 --all --store office.sqlite
office unset alerts.lure_days --all --store office.sqlite
office requests --store office.sqlite
office cancel 1 --store office.sqlite
office lesson add own examples --width-mm 400 --store office.sqlite
office lesson list --store office.sqlite
office lesson save own own.zip --store office.sqlite
office lesson remove own --store office.sqlite
office lesson add own own.zip --store office.sqlite
office lesson send own --all --store office.sqlite
office lesson back own --all --store office.sqlite
office model add {bundle} --store office.sqlite
office model list --store office.sqlite
office model remove {model} --store office.sqlite
office model send {bundle} --all --store office.sqlite
office model back {model} --all --store office.sqlite
office notify add ann --store office.sqlite
office notify list --store office.sqlite
office notify remove ann --store office.sqlite
office account add ann --store office.sqlite
office account add bo --store office.sqlite
office account password ann --store office.sqlite
office account role ann reader --store office.sqlite
office account list --store office.sqlite
office account remove ann --store office.sqlite
office token add map --store office.sqlite
office token list --store office.sqlite
office token revoke map --store office.sqlite
office trap add new --output new.yaml --store office.sqlite
office trap remove new --store office.sqlite
office login weather --output weather.yaml --store office.sqlite
office count tray.jpg --trap plain --date 2026-06-01 --width-mm 400 --store office.sqlite
office backup backup.sqlite --store office.sqlite
office restore backup.sqlite --store office.sqlite
""".strip().splitlines()
NOT_TIMED = {
    "engine build": "it needs a GPU",
    "weather fetch": "it needs the internet",
    "office notify test": "its time is the mail server's",
    "office demo": "it is `office serve` and `simulate`",
}
# What a command that asks for a password or a recipient is given. The port is our own.
_RECIPIENT = socket.create_server(("127.0.0.1", 0))
TYPED = f"json://127.0.0.1:{_RECIPIENT.getsockname()[1]}/benchmark\n".encode()
PAGES = """
/ /season /review /review/{reading} /photos/{reading} /service /service/season /setup
/setup/preview /setup/width /open /progress /export/readings.csv /export/weeks.csv
""".split()
_OPENINGS = 5
_ONE_CORE = "taskset", "-c", str(max(os.sched_getaffinity(0)))


class Cost(NamedTuple):
    """The CPU time and the memory are those of a process and its children."""

    wall_seconds: float
    cpu_seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.wall_seconds:9.3f}{self.cpu_seconds:8.3f}{self.peak_mb:6.0f}"


def command_cost(
    line: str, inputs: Inputs, is_ready: Callable[[bytes], bool] | None = None
) -> Cost:
    """A command that keeps running is stopped once it `is_ready`, which is given its stderr."""
    words = shlex.split(line.format(**inputs.words))
    if "--config" in words:  # it goes before the command's name
        at = words.index("--config")
        words = [*words[at : at + 2], *words[:at], *words[at + 2 :]]
    env = os.environ | {"TRAPD_CONFIG": str(inputs.site.file)}
    with tempfile.TemporaryFile() as said:
        began, peak, ended = time.perf_counter(), 0.0, None
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": said}
        process = subprocess.Popen(
            [*_ONE_CORE, BIN / "trapctl", *words], cwd=inputs.folder, env=env, **pipes
        )
        process.stdin.write(TYPED)
        process.stdin.close()
        while not (waited := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, family_mb(process.pid))
            if is_ready and not ended and is_ready(os.pread(said.fileno(), 9999, 0)):
                ended = time.perf_counter()
                process.terminate()
            time.sleep(0.01)
        process.returncode = os.waitstatus_to_exitcode(waited[1])
        # `check` exits 1 on a PC whose clock is not synchronised.
        if process.returncode and not ended and words[0] != "check":
            print(f"FAILED {line}: {os.pread(said.fileno(), 9999, 0).decode()}", file=sys.stderr)
            return Cost(math.nan, math.nan, math.nan)
    usage = waited[2]
    return Cost((ended or time.perf_counter()) - began, usage.ru_utime + usage.ru_stime, peak)


def command_costs(inputs: Inputs, wanted: re.Pattern[str]) -> Iterator[tuple[str, Cost]]:
    for line in filter(wanted.search, COMMANDS):
        yield line, command_cost(line, inputs)
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder) / "broker") as broker:
        port, office = free_port(), f"--store office.sqlite --url {broker.url}"
        starts = {
            "serve": (f"--port {port}", lambda _: listens(port)),
            "office serve": (f"{office} --port {port}", lambda _: listens(port)),
            "watch": (f"{office} --json", lambda said: b"Connected" in said),
        }
        for name in filter(wanted.search, starts):
            options, is_ready = starts[name]
            yield f"{name}, until ready", command_cost(f"{name} {options}", inputs, is_ready)


def page_costs(inputs: Inputs, wanted: re.Pattern[str]) -> Iterator[tuple[str, Cost]]:
    """The mean of a few openings, after a first. The memory is the daemon's."""
    if not wanted.search("page"):
        return
    site, phone = inputs.site, requests.Session()
    daemon, address = site.daemon("trapctl", "serve"), f"http://127.0.0.1:{site.port}"
    reading = next(r for r in reversed(site.readings()) if r.counts).id

    def cost(job: Callable[[], requests.Response]) -> Cost:
        job().raise_for_status()
        began, before = time.perf_counter(), cpu_seconds(daemon.pid)
        for _ in range(_OPENINGS):
            job().raise_for_status()
        spent = time.perf_counter() - began, cpu_seconds(daemon.pid) - before
        return Cost(*(seconds / _OPENINGS for seconds in spent), family_mb(daemon.pid))

    for page in PAGES:
        url = address + page.format(reading=reading) + "?width_mm=400" * page.endswith("width")
        yield f"page {page}", cost(lambda url=url: phone.get(url))
    yield "status, while a daemon runs", command_cost("status", inputs)
    url = f"{address}/review/{reading}"
    phone.headers["X-CSRFToken"] = re.findall(r'token" content="(.*?)"', phone.get(url).text)[0]

    def tap() -> requests.Response:
        taps = {"point": [0.5, 0.5], "label": "armyworm", "anyway": True}, {"undo": True}
        return phone.post(url, json={"taps": [one | {"id": new_id()} for one in taps]})

    yield "page: a tap in Review, and its undoing", cost(tap)
    daemon.terminate()
    until(lambda: daemon.poll() is not None)


def python_costs(inputs: Inputs, wanted: re.Pattern[str]) -> Iterator[tuple[str, Cost]]:
    if wanted.search("python"):
        command = [
            *_ONE_CORE,
            sys.executable,
            Path(__file__).resolve().with_name("python_calls.py"),
        ]
        for line in subprocess.check_output(command, cwd=inputs.folder).splitlines():
            name, *cost = json.loads(line)
            yield f"python: {name}", Cost(*cost)


def names_of(command: object, before: tuple[str, ...] = ()) -> Iterator[str]:
    parts = getattr(command, "commands", None)
    if not parts:
        yield " ".join(before)
    for name, part in (parts or {}).items():
        yield from names_of(part, (*before, name))


def untimed() -> list[str]:
    timed = [*COMMANDS, *NOT_TIMED, "serve", "office serve", "watch"]
    names = names_of(typer.main.get_command(app_for()))
    return [name for name in names if not any(f"{t} ".startswith(f"{name} ") for t in timed)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern; some rows need those before them")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the inputs for the next run")
    options = parser.parse_args()
    wanted, failed = re.compile(options.only), False
    if missing := untimed():
        sys.exit(f"These commands have no row: {', '.join(missing)}")
    compileall.compile_dir(REPOSITORY / "trapd", quiet=1)  # as installing does
    with ExitStack() as held:
        folder = options.keep or Path(held.enter_context(tempfile.TemporaryDirectory()))
        both = make_inputs(folder.resolve(), held)
        print(f"Small: {SMALL}\nLarge: {LARGE}")
        print(f"{'':<52}{'small: s':>9}{'CPU s':>8}{'MB':>6}{'large: s':>9}{'CPU s':>8}{'MB':>6}")
        for costs in (command_costs, page_costs, python_costs):
            pairs = zip(*(costs(inputs, wanted) for inputs in both), strict=True)
            for (name, small), (_, large) in pairs:
                name = re.sub(
                    r" --(store|config) \S+", lambda m: " (office)" * ("st" in m[1]), name
                )
                print(f"{name:<52.52}{small}{large}", flush=True)
                failed |= math.isnan(small.cpu_seconds + large.cpu_seconds)
    for name, reason in NOT_TIMED.items():
        print(f"{name} is not timed: {reason}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
