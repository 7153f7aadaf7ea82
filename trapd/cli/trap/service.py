"""service and lure."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated

import typer

from trapd.analysis.catch.lure_log import moment_of
from trapd.cli.terminal import new_app, parse_day, plain, warn
from trapd.cli.trap.capture import print_reading
from trapd.cli.trap.client import Client
from trapd.config import Config, load_config
from trapd.errors import UsageError
from trapd.records import Lure, utc_now
from trapd.species import TARGETS, display_name, species_key

_UNRECORDED = "The catch is not recorded. Do not empty the tray."
service = new_app(about="Lock the cleaner and ignore the tray while hands are in the trap.")


@service.command()
def start(context: typer.Context) -> None:
    """Lock the cleaner for at most two hours, and record the catch so far."""
    from trapd.control import commands

    result = Client(load_config(context.obj)).run(commands.service_start)
    if result and result["reading"]:
        print_reading(result["reading"])
    if result and result["problem"] and result["reading"]:
        warn(f"The photo is stored, and will be counted later. {result['problem']}")
    elif result and result["problem"]:
        warn(f"{_UNRECORDED} Mend the camera, and `service done` records it. {result['problem']}")
    print("The cleaner is locked. End with `trapctl service done`.")


@service.command()
def done(
    context: typer.Context,
    lure: Annotated[
        list[str] | None, typer.Option(help="A species with a new lure, or all.")
    ] = None,
    new_season: Annotated[bool, typer.Option("--new-season", help="Start a new series.")] = False,
    emptied: Annotated[
        bool, typer.Option("--emptied", help="A catch that was not recorded is lost.")
    ] = False,
) -> None:
    """Take a fresh capture, from which the next catch counts, and unlock the cleaner."""
    from trapd.control import commands

    config = load_config(context.obj)
    new_lures = _species(config, lure or [])
    result = Client(config).run(commands.service_done, new_lures, new_season, emptied or None)
    if result["catch_unrecorded"]:
        warn(f"{_UNRECORDED} The next good photo counts it. {result['problem']}")
    elif result["problem"]:
        warn(f"The new photo failed, and will be tried again. {result['problem']}")
    print("The service is over, and the cleaner is unlocked. It may move in two minutes.")


def lure(
    context: typer.Context,
    species: Annotated[list[str], typer.Argument(help="The species with a new lure, or all.")],
    days: Annotated[int | None, typer.Option(min=1, max=365, help="Its life.")] = None,
    on: Annotated[str | None, typer.Option(help="The day of the change, if not today.")] = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="The lure was taken out of the trap.")
    ] = False,
    mistake: Annotated[
        bool,
        typer.Option("--mistake", help="Delete its last entry, or with --on, all from that day."),
    ] = False,
) -> None:
    """Log a new lure, take one out, or delete a wrong entry. Log only the lures that are fitted."""
    from trapd.control import commands

    if remove + mistake + (days is not None) > 1:
        raise UsageError("give only one of --days, --remove and --mistake")
    config = load_config(context.obj)
    client, day = Client(config), parse_day(on, "--on")
    at = moment_of(day, utc_now(), config.trap.zone)
    log = [Lure(**entry) for entry in client.run(commands.lure_log)] if remove or mistake else []
    newest = {entry.species: entry for entry in log}
    logged = [key for key, entry in newest.items() if mistake or not entry.is_taken_out]
    keys = _species(config, species, logged)
    if mistake:
        wrong = [entry for key in keys for entry in _wrong_entries(config, log, key, day)]
        change = client.run(commands.delete_lure_entries, [entry.id for entry in wrong])
        for entry in wrong:
            name, made = display_name(entry.species), entry.at.astimezone(config.trap.zone)
            print(plain(f"Deleted the entry of {made.date()} for {name}."))
    elif remove:
        change = client.run(commands.take_out_lures, keys, at)
        print(f"Taken out: {_names(keys)}")
    else:
        change = client.run(commands.log_lures, keys, days, at)
        print(f"New lure for {change['life_days']} days: {_names(keys)}")
    print(f"By the log, the trap now holds: {_names(change['fitted']) or 'no lure'}")
    if change["counted"]:
        print(f"Readings counted again: {change['counted']}")
    if change["passed_over"]:
        warn(f"Readings that lack the photos to be counted again: {change['passed_over']}")
    if change["waits"]:
        warn("The readings since then will be counted again later. See `trapctl status`.")


def _wrong_entries(config: Config, log: list[Lure], key: str, since: date | None) -> list[Lure]:
    own = [entry for entry in log if entry.species == key]
    if since:
        wrong = [entry for entry in own if entry.at.astimezone(config.trap.zone).date() >= since]
    else:
        wrong = own[-1:]
    if not wrong:
        span = f" from {since} on" if since else ""
        raise UsageError(f"the lure log has no entry for {display_name(key)}{span}")
    return wrong


def _names(keys: Sequence[str]) -> str:
    return plain(", ".join(map(display_name, keys)))


def _species(config: Config, names: list[str], logged: Sequence[str] = ()) -> list[str]:
    """To correct the log, `all` means those that are `logged`, listed or not."""
    from trapd.tasks.trap import species_in_force

    known = list(dict.fromkeys([*species_in_force(config), *logged]))
    every = logged or config.trap.species or TARGETS
    keys = [k for name in names for k in (every if name.lower() == "all" else [species_key(name)])]
    for key in keys:
        if key not in known:
            raise UsageError(f"no species {key}; give all, or any of {', '.join(known)}")
    return list(dict.fromkeys(keys))
