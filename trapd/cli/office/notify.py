"""office notify: who is told of alerts. A running office takes up each change at once."""

import getpass
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trapd.cli.office.stores import opened, reading
from trapd.cli.terminal import AsJson, Store, new_app, plain, print_json, show, table, warn
from trapd.errors import TrapError, UsageError
from trapd.notices import LANGUAGES, Notice
from trapd.records import utc_now

if TYPE_CHECKING:
    from trapd.office.reports.notifications.recipients import Recipient

notify = new_app(about="Tell people of alerts, by e-mail, WeCom, DingTalk or another webhook.")


@notify.command()
def add(
    name: Annotated[str, typer.Argument(help="A person or a group. It replaces one of that name.")],
    store: Store = "fleet.sqlite",
    language: Annotated[str, typer.Option(help="en or zh.")] = "en",
    only: Annotated[
        list[str] | None, typer.Option(help="pests, health or overdue. It may be repeated.")
    ] = None,
    traps: Annotated[list[str] | None, typer.Option("--trap", help="Only of this trap.")] = None,
    areas: Annotated[list[str] | None, typer.Option("--area", help="Only of this area.")] = None,
) -> None:
    """Add a recipient. Its URL holds a secret, so it is asked for, or read from standard input."""
    from trapd.office.reports.notifications import editing
    from trapd.office.reports.notifications.recipients import TOPICS
    from trapd.office.store.audit import system_user

    _check_extra()
    topics = [word for text in only or () for word in text.lower().replace(",", " ").split()]
    if language not in LANGUAGES:
        raise UsageError(f"--language: give {' or '.join(LANGUAGES)}")
    if not set(topics) <= set(TOPICS):
        raise UsageError(f"--only: give {', '.join(TOPICS)}")
    editing.check_name(name)
    with opened(store, must_exist=bool(traps or areas)) as fleet:
        editing.check_traps(fleet, traps or ())
        chosen_areas = editing.known_areas(fleet, areas or ())
        if sys.stdin.isatty():
            url = getpass.getpass("URL: ")
        else:
            url = sys.stdin.readline(2 * editing.LONGEST_URL)
        one = editing.new_recipient(name, url, language, topics or TOPICS, traps or (), utc_now())
        editing.add_recipient(fleet, store, one.but(areas=chosen_areas), system_user())
    print(f"{name} will be told by {one.service}.")
    print("`trapctl office notify test` sends a test message.")


@notify.command()
def remove(name: str, store: Store = "fleet.sqlite") -> None:
    """Remove a recipient, and what still waits for it."""
    from trapd.office.reports.notifications.editing import remove_recipient
    from trapd.office.store.audit import system_user

    with opened(store) as fleet:
        remove_recipient(fleet, store, name, system_user(), utc_now())
    print(f"Removed {name}.")


@notify.command("list")
def list_(store: Store = "fleet.sqlite", as_json: AsJson = False) -> None:
    """List the recipients, and what waits for each. No URL is shown."""
    from trapd.office.reports.notifications.sending import backlogs

    with reading(store) as fleet:
        waiting = backlogs(fleet)
    lines: list[dict[str, Any]] = []
    for one in _recipients(store):
        backlog = waiting.get(one.name)
        state = {"waiting": backlog.lines if backlog else 0, "problem": backlog and backlog.problem}
        lines.append(one.model_dump(mode="json", exclude={"url", "added_at"}) | state)
    if as_json:
        for line in lines:
            print_json(line)
        return
    for line in lines:
        line["traps"] += line.pop("areas")
    words = [n | {key: ", ".join(n[key]) or "all" for key in ("topics", "traps")} for n in lines]
    columns = "Name", "Service", "Language", "Told of", "Traps", "Waiting", "Problem"
    rows = [list(line.values()) for line in words]
    if rows:
        show(table(columns, rows, left=len(columns)))
    else:
        print("No recipients.")


@notify.command()
def test(
    name: Annotated[str | None, typer.Argument()] = None, store: Store = "fleet.sqlite"
) -> None:
    """Send a test message now, to one recipient or to all."""
    from trapd.office.reports.notifications.sending import send_test

    _check_extra()
    if not (chosen := _recipients(store, name)):
        raise UsageError("there is no recipient; add one with `trapctl office notify add`")
    failed = 0
    for one in chosen:
        try:
            send_test(one)
            print(plain(f"{one.name}: sent"))
        except TrapError as error:
            failed += 1
            warn(f"{one.name}: {error}")
    if failed:
        raise typer.Exit(1)


def _recipients(store: str, name: str | None = None) -> list["Recipient"]:
    from trapd.office.reports.notifications.recipients import read_recipients, recipients_file

    known = read_recipients(recipients_file(store))
    if name is not None and name not in known:
        raise UsageError(Notice("recipient_unknown"))
    return list(known.values()) if name is None else [known[name]]


def _check_extra() -> None:
    if not find_spec("apprise"):
        raise UsageError("office: messages need trapd's `office` extra; install it")
