"""The record of who changed what."""

import getpass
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
    `detail` is shown as it is, and must hold no secret.
    """
    connection.execute(insert(changes).values(at=at, who=who, what=what, trap=trap, detail=detail))


def system_user() -> str:
    """Who is at work where there is no account: at the command line, or on loopback."""
    return getpass.getuser()
