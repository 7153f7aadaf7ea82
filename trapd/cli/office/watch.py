"""watch: follow traps from any machine."""

import hashlib
import os
import signal
import socket
import threading
from collections import deque
from contextlib import ExitStack
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import ZoneInfo

import typer
from pydantic import ValidationError

from trapd.analysis.season.periods import periods
from trapd.cli.office.stores import opened_alone
from trapd.cli.terminal import AsJson, plain, print_json, table, warn
from trapd.config import TRAP_ID, Mqtt
from trapd.config.documents import explain
from trapd.errors import UsageError
from trapd.records import Reading
from trapd.species import count_keys, display_name

if TYPE_CHECKING:
    from trapd.office.county.open_alerts import OpenAlertsPart
    from trapd.office.receiving.subscriber import TrapSummary
    from trapd.office.store.database import Fleet

BrokerUrl = Annotated[str, typer.Option(envvar="TRAPD_BROKER", help="Such as mqtts://user@host.")]
CaFile = Annotated[Path | None, typer.Option(help="The broker's own authority.")]
Session = Annotated[str | None, typer.Option(help="The session's name at the broker.")]
Simulated = Annotated[bool, typer.Option("--simulated", help="The store is for simulated traps.")]


def watch(
    url: BrokerUrl,
    trap: Annotated[str | None, typer.Option(help="Only this trap.")] = None,
    store: Annotated[str | None, typer.Option(help="A SQLite file or a PostgreSQL URL.")] = None,
    ca_file: CaFile = None,
    session: Session = None,
    simulated: Simulated = False,
    as_json: AsJson = False,
) -> None:
    """Follow one trap or all. A password may be given in $TRAPD_BROKER_PASSWORD."""
    from trapd.office.county.open_alerts import OpenAlertsPart
    from trapd.office.receiving.subscriber import Subscriber
    from trapd.office.receiving.watch import Watcher

    mqtt = broker_of(url, ca_file)
    if trap and not TRAP_ID.fullmatch(trap):
        raise UsageError("--trap must be one trap's id")
    with ExitStack() as held:
        stopping = threading.Event()
        fleet = held.enter_context(opened_alone(store, stopping, trap)) if store else None
        subscriber = Subscriber(fleet, simulated, only=trap)
        on_event, parts = _print_event if as_json else _print_line, []
        if os.isatty(1) and not as_json:
            parts = [OpenAlertsPart(subscriber.fleet)]
            on_event = _live_table(subscriber.traps, parts[0], held)
        watcher = Watcher(mqtt, subscriber, session or session_of(fleet, trap), on_event, parts)
        watcher.stopping = stopping
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        watcher.run()


def broker_of(url: str, ca_file: Path | None) -> Mqtt:
    try:
        password = os.environ.get("TRAPD_BROKER_PASSWORD")
        return Mqtt.model_validate({"url": url, "password": password, "ca_file": ca_file})
    except ValidationError as error:
        raise UsageError(explain(error)) from None


def session_of(fleet: "Fleet | None", trap: str | None) -> str:
    """Each store has its own session, so that a second watcher never takes the first's backlog."""
    place = fleet and (fleet.engine.url.host, Path(fleet.engine.url.database or ""))
    where = place and (place[0], place[1] if place[0] else place[1].resolve())
    digest = hashlib.sha256(repr((socket.gethostname(), where, trap)).encode()).hexdigest()
    return f"trapd-watch-{digest[:10]}"


def print_news(event: dict[str, Any]) -> None:
    """All but the routine."""
    if event["event"] not in ("catch", "status"):
        _print_line(event)


def _print_event(event: dict[str, Any]) -> None:
    if event["event"] in ("notice", "connected"):
        warn(_line(event))
    else:
        print_json(event)


def _print_line(event: dict[str, Any]) -> None:
    print(_line(event), flush=True)


def _line(event: dict[str, Any]) -> str:
    if event["event"] == "catch":
        counts = ", ".join(f"{display_name(k)} {n}" for k, n in (event["counts"] or {}).items())
        event = event | {"counts": counts or "no data"}
    shapes = {
        "catch": "{trap}: reading {sequence}, revision {revision}, to {to}: {counts}",
        "alert": "{trap}: {text}",
        "status": "{trap}: {state}",
        "hole": "{trap}: readings {first} to {last} are missing",
        "conflict": "{trap}: two traps use this id, so its readings are mixed; give one a new id",
        "overdue": "{trap}: a reading is overdue",
        "connected": "Connected to {broker}",
        "notice": "{text}",
    }
    return plain(shapes[event["event"]].format_map(event))


def _live_table(traps: dict[str, "TrapSummary"], alerts: "OpenAlertsPart", held: ExitStack) -> Any:
    from rich.console import Group
    from rich.live import Live
    from rich.text import Text

    news: deque[str] = deque(maxlen=6)

    def screen() -> Group:
        shown = sorted(traps.copy().items())
        species = count_keys(k for _, s in shown if s.latest for k in s.latest.counts or ())
        rows = [
            _row(trap, summary, species, alerts.of_trap.get(trap, [])) for trap, summary in shown
        ]
        rows.sort(key=lambda row: (not row[4], not row[3]))  # traps that need attention first
        columns = (
            "Trap",
            "State",
            "Last reading",
            "Attention",
            "Open alerts",
            "Nights",
            *map(display_name, species),
        )
        key = Text("Moths in the last reading, and in brackets per night.")
        return Group(Text("\n".join(news.copy())), table(columns, rows[:100], left=5), key)

    held.enter_context(Live(get_renderable=screen, refresh_per_second=1))
    return lambda event: (
        None if event["event"] in ("catch", "status") else news.append(_line(event))
    )


def _row(
    trap: str, summary: "TrapSummary", species: list[str], alerts: list[tuple[str, str]]
) -> list[Any]:
    latest, status = summary.latest, summary.status
    faults = ["overdue"] if summary.is_overdue(datetime.now(timezone.utc)) else []
    if summary.in_conflict:
        faults.append("two traps")
    faults += [f"missing {first}-{last}" for first, last in summary.holes[-2:]]
    faults += [item.kind for item in status.health] if status else []
    ended = latest and f"{latest.end.astimezone(ZoneInfo(latest.timezone)):%Y-%m-%d %H:%M}"
    said = dict.fromkeys(display_name(f"{key} {kind}") for kind, key in alerts)
    first = [trap, status and status.state, ended, ", ".join(faults), ", ".join(list(said)[:3])]
    return [*first, latest and latest.nights, *(latest and _moths(latest, key) for key in species)]


def _moths(reading: Reading, species: str) -> str | None:
    (period,) = periods([reading])
    count, rate = period.count(species), period.rate(species)
    if count is None:
        return None
    return str(count) if rate is None else f"{count} ({rate:.1f})"
