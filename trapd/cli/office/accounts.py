"""office account: who may use the dashboard."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Annotated

import typer

from trapd.cli.office.stores import opened, reading
from trapd.cli.terminal import AsJson, Store, new_app, print_json, show, table
from trapd.errors import UsageError

if TYPE_CHECKING:
    from sqlalchemy import Connection

account = new_app(about="Who may use the dashboard. A password is asked for, or read from a pipe.")


@account.command()
def add(
    name: str,
    store: Store = "fleet.sqlite",
    role: Annotated[
        str, typer.Option(help="A reader changes nothing. A scout only enters visits.")
    ] = "writer",
) -> None:
    """Add an account. From then on, everyone must log in."""
    from trapd.office.store import accounts

    _check_role(role)
    name, password_hash = accounts.account_name(name), accounts.hashed(_new_password())
    with _changing(store, "Added an account", f"{name} ({role})", True) as connection:
        accounts.add_account(connection, name, role, password_hash)


@account.command()
def password(name: str, store: Store = "fleet.sqlite") -> None:
    """Give an account a new password, and log it out everywhere."""
    from trapd.office.store import accounts

    name, password_hash = accounts.account_name(name), accounts.hashed(_new_password())
    with _changing(store, "Changed a password", name) as connection:
        accounts.change_account(connection, name, password_hash=password_hash)


@account.command()
def role(name: str, role: str, store: Store = "fleet.sqlite") -> None:
    """Make an account a reader, a writer or a scout."""
    from trapd.office.store import accounts

    _check_role(role)
    name = accounts.account_name(name)
    with _changing(store, "Changed a role", f"{name} ({role})") as connection:
        accounts.change_account(connection, name, role=role)


@account.command()
def remove(name: str, store: Store = "fleet.sqlite") -> None:
    """Remove an account. The record of its changes stays."""
    from trapd.office.store import accounts

    name = accounts.account_name(name)
    with _changing(store, "Removed an account", name) as connection:
        accounts.remove_account(connection, name)


@account.command("list")
def list_accounts(store: Store = "fleet.sqlite", as_json: AsJson = False) -> None:
    """List the accounts and their roles."""
    from trapd.office.store.accounts import all_accounts

    with reading(store) as fleet:
        found = all_accounts(fleet)
    if as_json:
        for one in found:
            print_json(one._asdict())
    else:
        show(table(("Name", "Role"), found, left=2))


def _check_role(role: str) -> None:
    from trapd.office.store.accounts import ROLES

    if role not in ROLES:
        raise UsageError(f"role: give one of {', '.join(ROLES)}")


def _new_password() -> str:
    if sys.stdin.isatty():
        return typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    return sys.stdin.readline().rstrip("\r\n")


@contextmanager
def _changing(
    store: str, what: str, detail: str, makes_store: bool = False
) -> Iterator["Connection"]:
    from trapd.office.store.audit import record_change, system_user

    with opened(store, must_exist=not makes_store) as fleet, fleet.writing() as connection:
        fleet.make_private()
        yield connection
        record_change(connection, system_user(), what, datetime.now(timezone.utc), detail=detail)
    print(f"{what}: {detail}")
