"""office notify: who is told of alerts. A running office takes up each change at once."""

import difflib
import getpass
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trapd.cli.office.stores import opened, reading
from trapd.cli.terminal import AsJson, Store, new_app, plain, print_json, show, table, warn
from trapd.config import TRAP_ID
from trapd.errors import TrapError, UsageError
from trapd.notices import LANGUAGES
from trapd.records import utc_now

if TYPE_CHECKING:
    from trapd.office.reports.notifications.recipients import Recipient
    from trapd.office.store.database import Fleet

notify = new_app(about="Tell people of alerts, by e-mail, WeCom, DingTalk or another webhook.")
_LONGEST_URL = 4000


@notify.command()
def add(
    name: Annotated[str, typer.Argument(help="A person or a group. It replaces one of that name.")],
    store: Store = "fleet.sqlite",
    language: Annotated[str, typer.Option(help="en or zh.")] = "en",
    only: Annotated[
        list[str] | None, typer.Option(help="pests, health or overdue. It may be repeated.")
    ] = None,
    traps: Annotated[list[str] | None, typer.Option("--trap", help="Only of this trap.")] = None,
) -> None:
    """Add a recipient. Its URL holds a secret, so it is asked for, or read from standard input."""
    from trapd.office.reports.notifications import recipients as listed
    from trapd.office.reports.notifications.services import Service
    from trapd.office.reports.notifications.urls import check_one_meaning
    from trapd.office.store.audit import record_change, system_user

    _check_extra()
    topics = [word for text in only or () for word in text.lower().replace(",", " ").split()]
    if not listed.NAME.fullmatch(name):
        raise UsageError("give a name of up to 60 letters, digits and spaces; the URL is asked for")
    if language not in LANGUAGES:
        raise UsageError(f"--language: give {' or '.join(LANGUAGES)}")
    if not set(topics) <= set(listed.TOPICS):
        raise UsageError(f"--only: give {', '.join(listed.TOPICS)}")
    if not all(map(TRAP_ID.fullmatch, traps or ())):
        raise UsageError("--trap must be one trap's id")
    with opened(store, must_exist=bool(traps)) as fleet:
        traps = [_known_trap(fleet, trap) for trap in traps or ()]
        url = _read_url()
        check_one_meaning(url)
        file, service = listed.recipients_file(store), Service(url).name
        known = listed.read_recipients(file)
        known[name] = listed.Recipient.model_validate(
            {
                "name": name,
                "url": url,
                "service": service,
                "language": language,
                "topics": topics or listed.TOPICS,
                "traps": traps,
                "added_at": known[name].added_at if name in known else utc_now(),
            }
        )
        listed.save_recipients(file, list(known.values()))
        with fleet.writing() as connection:
            record_change(connection, system_user(), "Added a recipient", utc_now(), detail=name)
    print(f"{name} will be told by {service}. `trapctl office notify test` sends a test message.")


@notify.command()
def remove(name: str, store: Store = "fleet.sqlite") -> None:
    """Remove a recipient, and what still waits for it."""
    from trapd.office.reports.notifications.recipients import recipients_file, save_recipients
    from trapd.office.reports.notifications.sending import drop_waiting
    from trapd.office.store.audit import record_change, system_user

    others = [one for one in _recipients(store) if one not in _recipients(store, name)]
    with opened(store) as fleet, fleet.writing() as connection:
        save_recipients(recipients_file(store), others)
        drop_waiting(connection, name)
        record_change(connection, system_user(), "Removed a recipient", utc_now(), detail=name)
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
        raise UsageError("there is no recipient of that name; see `trapctl office notify list`")
    return list(known.values()) if name is None else [known[name]]


def _known_trap(fleet: "Fleet", trap: str) -> str:
    """A recipient with a misspelt trap would never hear anything."""
    from trapd.office.store.traps import all_traps

    with fleet.engine.connect() as connection:
        known = all_traps(connection)
    if trap in known:
        return trap
    spellings = {name.casefold(): one.id for one in known.values() for name in (one.title, one.id)}
    close = difflib.get_close_matches(trap.casefold(), spellings, n=1)
    advice = f"did you mean {spellings[close[0]]}?" if close else "check its id on the dashboard"
    raise UsageError(f"--trap: the office knows no trap {trap}; {advice}")


def _read_url() -> str:
    url = getpass.getpass("URL: ") if sys.stdin.isatty() else sys.stdin.readline(2 * _LONGEST_URL)
    if len(url.strip()) > _LONGEST_URL:
        raise UsageError(f"recipient: the URL is over the limit of {_LONGEST_URL} characters")
    return url.strip()


def _check_extra() -> None:
    if not find_spec("apprise"):
        raise UsageError("office: messages need trapd's `office` extra; install it")
