"""capture-now and status."""

from typing import Annotated, Any

import typer

from trapd.cli.terminal import AsJson, plain, print_json, show, table, with_bounds
from trapd.cli.trap.accuracy import print_accuracy
from trapd.cli.trap.client import Client
from trapd.config import Config, load_config
from trapd.control.unix_socket import ask_daemon
from trapd.errors import TrapError
from trapd.species import display_name


def capture_now(
    context: typer.Context,
    sweep: Annotated[bool, typer.Option(help="Sweep the tray afterwards.")] = True,
    as_json: AsJson = False,
) -> None:
    """Run one cycle now. The schedule does not move."""
    from trapd.control import commands

    client = Client(load_config(context.obj))
    result = client.run(commands.capture_now, sweep=sweep)
    reading = result["reading"]
    if as_json:
        rest = {key: value for key, value in result.items() if key != "reading"}
        print_json({**(reading or {"counts": None}), **rest, **client.delivery})
    else:
        if reading:
            print_reading(reading)
        if result["photo"]:
            print(f"Photo: {result['photo']}")
        print("Swept." if result["swept"] else f"Not swept: {result['not_swept_because']}.")
        for answer in client.delivery.get("requests", ()):
            reason = f": {answer['reason']['text']}" if answer["reason"] else ""
            print(plain(f"The office's {answer['kind']} request is {answer['state']}{reason}."))
    if result["problem"]:
        raise TrapError(result["problem"])


def print_reading(reading: dict[str, Any]) -> None:
    nights = reading["nights"]
    period = {None: "start unknown", 1: "1 night"}.get(nights, f"{nights} nights")
    kind = "Simulated reading" if reading["simulated"] else "Reading"
    print(f"{kind} {reading['sequence']} at {reading['to']}, {period}")
    if reading["counts"] is None:
        print("No data.")
    else:
        rows = [
            (
                display_name(key) + (" (provisional)" if key in reading["provisional"] else ""),
                with_bounds(count, (reading["bounds"] or {}).get(key)),
                f"{reading['per_night'][key]:.1f}" if reading["per_night"] else None,
            )
            for key, count in reading["counts"].items()
        ]
        show(table(("Species", "New moths", "Per night"), rows))
    if reading["flags"]:
        print(f"Flags: {', '.join(reading['flags'])}")


def status(context: typer.Context, as_json: AsJson = False) -> None:
    """Show the last reading, the next one, the trap's health and the outbox."""
    config = load_config(context.obj)
    live = ask_daemon(config.storage.directory, "status", {})
    found: dict[str, Any] = (live["result"] if live else _stored_status(config)) | {
        "daemon": live is not None
    }
    if as_json:
        print_json(found)
        return
    outbox = f"{found['outbox']} messages wait" if found["outbox"] else "empty"
    runtime = f"{found['model']} on {found['runtime']}" if found["runtime"] else found["model"]
    lines = {
        "Trap": f"{found['trap']} (simulated)" if found["simulated"] else found["trap"],
        "Daemon": "running" if live else "not running, so no reading will be taken",
        "Service": "under way; the cleaner is locked" if found["in_service"] else None,
        "Next reading": found["next_reading"],
        "Health": "\n              ".join(item["text"] for item in found["health"]) or "no faults",
        "Outbox": outbox + ("" if config.mqtt else "; no broker is set"),
        "Broker": found.get("uplink"),
        "Office sets": "\n              ".join(
            f"{key}: {value}" for key, value in found.get("office_settings", {}).items()
        ),
        "Battery": found.get("battery_volts") and f"{found['battery_volts']} V",
        "Model": runtime,
        "No TensorRT": found["runtime_note"],
    }
    print("\n".join(f"{name:<14}{plain(text)}" for name, text in lines.items() if text), end="\n\n")
    if found["last_reading"]:
        print_reading(found["last_reading"])
    else:
        print("No reading yet.")
    if accuracy := found.get("accuracy"):  # a daemon that runs on from before an upgrade has none
        print()
        print_accuracy(accuracy)


def _stored_status(config: Config) -> dict[str, Any]:
    from trapd.analysis.clock.trap_time import trap_time, with_time_off
    from trapd.hardware.clock import SystemClock
    from trapd.records import State
    from trapd.storage.reader import reading_trap
    from trapd.tasks.publishing.status import status_of

    with reading_trap(config.storage.directory) as store:
        state = (store.stored_state() if store else None) or State(simulated=config.simulated)
        clock = SystemClock()
        now = trap_time(clock.read(), state.clock, state.system_time)
        now = with_time_off(now, state.backed_clock, clock.read_backed)
        return status_of(config, store, state, now)
