"""The record of who changed what."""

import getpass
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, insert

from trapd.office.store.tables import changes


def record_change(
    connection: Connection,
    who: str,
    what: str,
    at: datetime,
    trap: str | None = None,
    detail: str = "",
) -> None:
    """Call it in the transaction that makes the change.

    `what` is a fixed English phrase that the page translates, such as "Acknowledged an alert".
    `detail` must hold no secret. Both are stored for good, so keep their form.
    """
    connection.execute(insert(changes).values(at=at, who=who, what=what, trap=trap, detail=detail))


def record_for_traps(
    connection: Connection, who: str, what: str, at: datetime, traps: Sequence[str], detail: str
) -> None:
    """One change, however many traps it is for."""
    if len(traps) == 1:
        record_change(connection, who, what, at, traps[0], detail)
    else:
        record_change(connection, who, what, at, None, f"{detail} (× {len(traps)})")


def system_user() -> str:
    """Who is at work where there is no account: at the command line, or on loopback."""
    return getpass.getuser()
