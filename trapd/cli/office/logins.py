"""office trap and office login: who may use the broker that `office serve --broker` runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from trapd.cli.office.stores import opened
from trapd.cli.terminal import Store, new_app, warn
from trapd.errors import UsageError
from trapd.files import replacing
from trapd.records import utc_now

trap = new_app(about="Connect a trap to the office's own broker, or end its login.")
TrapId = Annotated[str, typer.Argument(metavar="ID")]
Output = Annotated[Path, typer.Option(help="The file to write. It holds a password.")]


@trap.command()
def add(trap_id: TrapId, output: Output, store: Store = "fleet.sqlite") -> None:
    """Write the one file that connects a trap to this office."""
    from trapd.office.broker.logins import add_trap

    _write_login(add_trap, trap_id, store, output)
    warn(f"Give {output} to the trap, on its page under Set-up or with `install.sh --site`.")
    warn("It holds a password, and cannot be made again. Delete it once the trap has it.")


@trap.command()
def remove(trap_id: TrapId, store: Store = "fleet.sqlite") -> None:
    """End a trap's login at once. Its readings stay."""
    from trapd.office.broker.logins import remove_trap
    from trapd.office.broker.mosquitto import wait_for_broker
    from trapd.office.store.audit import system_user

    with opened(store) as fleet:
        remove_trap(fleet, store, trap_id, system_user(), utc_now())
    wait_for_broker(store)
    print(f"{trap_id} can no longer log in. Its readings stay.")


def login(
    user: Annotated[str, typer.Argument(help="weather or homeassistant.")],
    output: Output,
    store: Store = "fleet.sqlite",
) -> None:
    """Write a new login to the office's broker, for weather stations or Home Assistant."""
    from trapd.office.broker.logins import add_other_user

    _write_login(add_other_user, user, store, output)
    warn(f"{output} has the login. Any earlier password of {user} has ended.")


def _write_login(add_login: Callable[..., str], user: str, store: str, output: Path) -> None:
    """The file is opened first, so that no login is made whose password nobody has."""
    from trapd.office.broker.mosquitto import wait_for_broker
    from trapd.office.store.audit import system_user
    from trapd.office.store.files import beside_store

    if output.exists() and str(output.resolve()).startswith(str(beside_store(store, ""))[:-1]):
        raise UsageError(f"--output: {output} is one of the office's own files; name another")
    with opened(store) as fleet, replacing(output, private=True) as part:
        part.write_text(add_login(fleet, store, user, system_user(), utc_now()), "utf-8")
    wait_for_broker(store)
