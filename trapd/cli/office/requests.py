"""office key, set, unset, requests and cancel. They work whether `office serve` runs or not."""

from typing import Annotated

import typer

from trapd.cli.office.stores import (
    All,
    Traps,
    chosen_traps,
    opened,
    reading,
    so_many_traps,
    warn_of_unreachable,
)
from trapd.cli.terminal import AsJson, Store, print_json, show, table, warn
from trapd.errors import UsageError
from trapd.records import utc_now

Key = Annotated[str, typer.Argument(help="Such as alerts.per_night.bollworm.")]


def key(
    store: Store = "fleet.sqlite",
    replace: Annotated[
        bool, typer.Option("--replace", help="Make a new key, and send it to the traps.")
    ] = False,
) -> None:
    """Print the office's public key, for each trap's mqtt.office_key."""
    from trapd.office.requests.dispatcher import send_new_key
    from trapd.office.requests.keys import OfficeKeys
    from trapd.office.store.audit import record_change, system_user

    keys = OfficeKeys.of_store(store)
    before = keys.all_public()
    if before and not replace:
        print(before[0])
        return
    with opened(store, must_exist=replace) as fleet:
        if replace and not before:
            raise UsageError(f"--replace: there is no key in {keys.file}")
        if replace:
            new, who = keys.replace(), system_user()
            with fleet.writing() as connection:
                record_change(connection, who, "Replaced the key", utc_now(), detail=new)
            traps = send_new_key(fleet.engine, keys.all_public(), who, utc_now())
            warn(f"The new key is queued for {so_many_traps(len(traps))}.")
        public = keys.public()
        if [public] != before[:1]:
            warn(f"The private key is in {keys.file}. Back it up, and keep it secret.")
        print(public)


def set_(
    key: Key,
    value: str,
    store: Store = "fleet.sqlite",
    traps: Traps = None,
    every: All = False,
) -> None:
    """Change a setting of one trap or all, at their next wake."""
    _queue_setting(key, value, store, traps, every)


def unset(key: Key, store: Store = "fleet.sqlite", traps: Traps = None, every: All = False) -> None:
    """Take a setting back, so that the trap's config file holds again."""
    _queue_setting(key, None, store, traps, every)


def requests(
    store: Store = "fleet.sqlite",
    trap: Annotated[str | None, typer.Option(help="Only this trap's.")] = None,
    state: Annotated[str | None, typer.Option(help="Only those in this state.")] = None,
    as_json: AsJson = False,
) -> None:
    """List what the traps were asked, oldest first, and what came of it."""
    from pydantic_core import to_jsonable_python

    from trapd.office.requests.queue import STATES, expire_requests, find_requests

    if state not in (None, *STATES):
        raise UsageError(f"--state: give one of {', '.join(STATES)}")
    with reading(store) as fleet:
        with fleet.writing() as connection:
            expire_requests(connection, utc_now())
        with fleet.engine.connect() as connection:
            found = find_requests(connection, trap=trap, state=state)[::-1]
    if as_json:
        for one in found:
            print_json(to_jsonable_python(one._asdict()))
    elif found:
        columns = "Number", "Queued", "Trap", "Request", "State", "Reason"
        rows = [
            (r.number, f"{r.queued_at.astimezone():%F %R}", r.trap, r.summary, r.state, r.reason)
            for r in found
        ]
        show(table(columns, rows, left=len(columns)))
    else:
        print("No requests.")


def cancel(
    number: Annotated[int, typer.Argument(min=1, max=2**31 - 1, help="From `office requests`.")],
    store: Store = "fleet.sqlite",
    every: Annotated[
        bool, typer.Option("--all", help="For every trap that was sent it at the same time.")
    ] = False,
) -> None:
    """Cancel a pending request."""
    from trapd.office.requests.queue import cancel_with_record
    from trapd.office.store.audit import system_user

    with opened(store) as fleet, fleet.writing() as connection:
        count = cancel_with_record(connection, number, system_user(), utc_now(), every)
    print(f"It is cancelled for {so_many_traps(count)}.")


def _queue_setting(
    key: str, value: str | None, store: str, traps: list[str] | None, every: bool
) -> None:
    from trapd.mqtt.requests import Setting
    from trapd.office.requests.trap_settings import queue_settings
    from trapd.office.store.audit import system_user

    setting = Setting(key=key, value=value)
    with opened(store) as fleet:
        chosen = chosen_traps(fleet, traps, every)
        with fleet.writing() as connection:
            queue_settings(connection, chosen, [setting], system_user(), utc_now())
        print(f"{setting.describe()}. It is pending for {so_many_traps(len(chosen))}.")
        warn_of_unreachable(fleet, store, chosen)
