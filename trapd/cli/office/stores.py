"""What the office's commands share: the store, the choice of traps, and why a request may wait."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from trapd.cli.terminal import warn
from trapd.errors import UsageError

if TYPE_CHECKING:
    from trapd.office.store.database import Fleet

Traps = Annotated[list[str] | None, typer.Option("--trap", help="A trap's id. It may be repeated.")]
All = Annotated[bool, typer.Option("--all", help="Every trap that the office has heard from.")]


@contextmanager
def opened(store: str, must_exist: bool = True) -> Iterator["Fleet"]:
    """For a command that changes the store. An older one is migrated."""
    from trapd.office.store.database import Fleet, fleet_engine

    with fleet_engine(store, must_exist) as engine:
        yield Fleet(engine)


def reading(store: str, must_exist: bool = True) -> AbstractContextManager["Fleet"]:
    """For a command that only reads. The store is neither created nor migrated."""
    from trapd.office.store.database import reading_office

    return reading_office(store, must_exist)


@contextmanager
def opened_alone(
    store: str, stopping: threading.Event, trap: str | None = None
) -> Iterator["Fleet"]:
    """For a command that takes messages into the store. A second one is refused."""
    from trapd.office.store.database import Fleet, fleet_engine
    from trapd.office.store.lock import only_office

    with fleet_engine(store, must_exist=False) as engine, only_office(engine, stopping, trap):
        yield Fleet(engine)


def chosen_traps(fleet: "Fleet", traps: list[str] | None, every: bool) -> list[str]:
    if bool(traps) == every:
        raise UsageError("give either --trap ID or --all")
    if not (chosen := list(dict.fromkeys(traps or _reachable(fleet)))):
        raise UsageError("--all: the office has not heard from any trap yet")
    return chosen


def warn_of_unreachable(fleet: "Fleet", store: str, chosen: Sequence[str]) -> None:
    from trapd.office.requests.keys import OfficeKeys

    known = _reachable(fleet)
    if not OfficeKeys.of_store(store).all_public():
        warn("It waits, since the office has no key. Run `trapctl office key`.")
    if unknown := [trap for trap in chosen if trap not in known]:
        warn(f"{', '.join(unknown)}: unknown to the office, or retired. Check the id.")
    if keyless := [trap for trap in chosen if known.get(trap) is False]:
        named = ", ".join([*keyless[:10], "…"] if len(keyless) > 10 else keyless)
        warn(f"No sign yet that these take requests: {named}. Check their mqtt.office_key.")


def so_many_traps(count: int) -> str:
    return "1 trap" if count == 1 else f"{count} traps"


def _reachable(fleet: "Fleet") -> dict[str, bool]:
    from trapd.office.requests.trap_settings import reachable_traps

    with fleet.engine.connect() as connection:
        return reachable_traps(connection)
