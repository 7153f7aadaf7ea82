"""Keeps a restore from bringing back what people have removed or cancelled since the backup."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from sqlalchemy import delete, func, select, update

from trapd.errors import TrapError
from trapd.office.broker.logins import Login, end_login, read_broker, set_retired
from trapd.office.requests.queue import IS_PENDING, find_requests
from trapd.office.review.figures import stored_revisions
from trapd.office.rollout.library import Library
from trapd.office.sheets.imports import take_back
from trapd.office.store.accounts import ACCOUNT_CHANGES, all_accounts
from trapd.office.store.audit import record_change
from trapd.office.store.database import Fleet, fleet_engine
from trapd.office.store.files import files_named_after
from trapd.office.store.tables import (
    accounts,
    api_tokens,
    changes,
    imports,
    logins,
    requests,
    rollouts,
    weather_stations,
)
from trapd.office.store.tokens import REVOKED_TOKEN, all_tokens
from trapd.office.visits.mending import REMOVED_COUNT, REMOVED_VISIT, remove_count
from trapd.office.weather.stations import remove_station
from trapd.storage.inserts import upsert

_CHANGES = select(*changes.c["at", "who", "what", "trap", "detail"]).order_by(changes.c.number)
_ACCOUNTS = select(*accounts.c["name", "role", "password_hash"])
_ENDED = select(*requests.c["id", "state", "reason", "result", "answered_at"]).where(~IS_PENDING)
_TAKEN_BACK = select(*imports.c["number", "at"]).where(imports.c.taken_back_at.is_not(None))
# These are in files beside the store, or in the states of the requests.
_STILL_IN_FORCE = (
    "Replaced the key",
    "Made a login for the broker",
    "Added a recipient",
    "Removed a recipient",
    "Cancelled a request",
    "Restored a backup",
)
_MOST_LISTED = 50


@dataclass
class Replaced:
    """What a store that is replaced knows. Its `changes` begin with the backup's last."""

    changes: Sequence[Any]
    accounts: dict[str, Any]
    ended_requests: list[Any]
    imports_taken_back: Sequence[Any]
    stations: set[str]
    rollouts: set[str]


def carry_over(restored: Fleet, store: Path) -> list[str]:
    """From the store, and from those that earlier restores replaced. Returns notes for a person.

    Only a recorded removal counts, so a blank store in the way removes nothing.
    """
    ((last_at,),) = restored.rows(select(func.max(changes.c.at)))
    since = last_at or datetime(1970, 1, 1, tzinfo=timezone.utc)
    pending = {row.id for row in restored.rows(select(requests.c.id).where(IS_PENDING))}
    earlier = [_read(file, since, pending) for file in files_named_after(store, ".replaced-*[0-9]")]
    present = _read(store, since, pending)
    sources = [one for one in (*earlier, present) if one]
    notes = _end_requests(restored, sources)
    later = {change: one for one in sources for change in one.changes if change.at > since}
    lost = []
    for change in sorted(later, key=lambda change: change.at):
        if _repeat(restored, store, change, later[change]):
            notes.append(f"Carried over: {_line(change)}")
        elif later[change] is present and change.what not in _STILL_IN_FORCE:
            lost.append(f"Lost: {_line(change)}")
    if len(lost) > _MOST_LISTED:
        notes.append(f"Lost: {len(lost)} changes. These are the last {_MOST_LISTED}.")
    notes += lost[-_MOST_LISTED:]
    with restored.writing() as connection:
        connection.execute(delete(logins))  # some have logged out since
    if present is None or (last_at and all(one.at != last_at for one in present.changes)):
        notes += _all_that_is_back(restored, store)
    return notes


def _read(file: Path, since: datetime, pending: set[str]) -> Replaced | None:
    """None if it is missing, blank or damaged. It asks only for columns that format 0002 has."""
    try:
        with fleet_engine(str(file), must_exist=True) as engine, engine.connect() as connection:
            run = connection.execute
            return Replaced(
                changes=run(_CHANGES.where(changes.c.at >= since)).all(),
                accounts={row.name: row for row in run(_ACCOUNTS)},
                ended_requests=[row for row in run(_ENDED) if row.id in pending],
                imports_taken_back=run(_TAKEN_BACK).all(),
                stations=set(connection.scalars(select(weather_stations.c.name))),
                rollouts=set(connection.scalars(select(rollouts.c.sha256))),
            )
    except (TrapError, ValueError):
        return None


def _end_requests(restored: Fleet, sources: Sequence[Replaced]) -> list[str]:
    ended = {row.id: row for one in sources for row in one.ended_requests}
    with restored.writing() as connection:
        for row in ended.values():
            connection.execute(update(requests).filter_by(id=row.id).values(row._asdict()))
    cancelled = sum(row.state == "cancelled" for row in ended.values())
    return [f"Requests that stay cancelled: {cancelled}"] if cancelled else []


def _repeat(restored: Fleet, store: Path, change: Any, source: Replaced) -> bool:
    """Make the change again, if it is of a kind that is carried over."""
    if change.what == "Took back an import":
        return _take_back_import(restored, change, source)
    if change.what in ("Removed a lesson", "Removed a model"):
        return _remove_rollout(Library(restored, str(store)), change, source)
    with restored.writing() as connection:
        if change.what in ACCOUNT_CHANGES:
            name = change.detail.split()[0]
            if name in source.accounts:
                upsert(connection, accounts, [source.accounts[name]._asdict()])
            else:
                connection.execute(delete(accounts).filter_by(name=name))
        elif change.what == REVOKED_TOKEN:
            connection.execute(delete(api_tokens).filter_by(name=change.detail))
        elif change.what == "Removed a trap":
            if not _has_login_since(store, change):
                end_login(connection, str(store), change.trap)
        elif change.what == "Added a trap" and _has_login_since(store, change):
            set_retired(connection, change.trap, False)
        elif change.what == "Removed weather" and change.detail not in source.stations:
            remove_station(connection, change.detail)
        elif change.what in (REMOVED_COUNT, REMOVED_VISIT):
            stored = stored_revisions(connection, change.trap, change.detail.split()[-1])
            if stored:
                is_whole = change.what == REMOVED_VISIT
                remove_count(connection, stored[-1], change.who, change.at, is_whole)
            return bool(stored)
        else:
            return False
        record_change(connection, **change._asdict())
    return True


def _trap_logins(store: Path) -> dict[str, Login]:
    broker = read_broker(str(store))
    return broker.traps if broker else {}


def _has_login_since(store: Path, change: Any) -> bool:
    login = _trap_logins(store).get(change.trap)
    return login is not None and login.added_at >= change.at


def _take_back_import(restored: Fleet, change: Any, source: Replaced) -> bool:
    standing = select(*imports.c["number", "at"]).where(imports.c.taken_back_at.is_(None))
    for row in restored.rows(standing):
        if row in source.imports_taken_back and change.detail.startswith(f"#{row.number} "):
            take_back(restored, row.number, change.who, change.at)
            return True
    return False


def _remove_rollout(library: Library, change: Any, source: Replaced) -> bool:
    for rollout in library.all():
        if rollout.name == change.detail and rollout.sha256 not in source.rollouts:
            library.remove(rollout, change.who, change.at)
            return True
    return False


def _all_that_is_back(restored: Fleet, store: Path) -> list[str]:
    with restored.engine.connect() as connection:
        pending = find_requests(connection, state="pending")[::-1]
    standing = select(*imports.c["number", "file"]).where(imports.c.taken_back_at.is_(None))
    stations = restored.rows(select(weather_stations.c.name))
    lines = [
        *(f"  Account {one.name} ({one.role})" for one in all_accounts(restored)),
        *(f"  Token {one.name}" for one in all_tokens(restored)),
        *(f"  Login of the trap {trap}" for trap in _trap_logins(store)),
        *(f"  Pending request {one.number} to {one.trap}: {one.summary}" for one in pending),
        *(f"  Import {row.number}: {row.file}" for row in restored.rows(standing)),
        *(f"  Weather station {row.name}" for row in stations),
        *(f"  {row.kind.title()} {row.name}" for row in restored.rows(select(rollouts))),
    ]
    advice = (
        "No store here tells what was removed after the backup. These are back. Remove any that "
        "should be gone, and change any password again, before you start the office:"
    )
    return [advice, *lines] if lines else []


def _line(change: Any) -> str:
    about = " ".join(filter(None, [change.trap, change.detail]))
    return f"{change.at.astimezone():%F %R} {change.what}: {about}"
