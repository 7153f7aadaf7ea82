"""The lines that were queued for people: what each heard last, and how long that is kept."""

from datetime import datetime, timedelta

from sqlalchemy import delete, exists, select

from trapd.analysis.flights.rules import KINDS
from trapd.office.reports.notifications.recipients import Recipient
from trapd.office.store.database import Fleet
from trapd.office.store.tables import announced, notifications
from trapd.storage.columns import Row
from trapd.storage.tables import alerts

NO_TRAP = ""  # in place of a trap's id, in a line about the office itself
KEPT = timedelta(days=90)  # longer than a pest alert can be withdrawn


def new_line(
    recipient: Recipient, trap: str, subject: str, state: str, text: str, now: datetime
) -> Row:
    about = {"trap": trap, "subject": subject, "state": state}
    return {"recipient": recipient.name, **about, "text": text, "queued_at": now, "tries": 0}


def last_heard(fleet: Fleet, trap: str, subject: str) -> dict[str, str]:
    """By recipient, the state that their last line on this subject gave."""
    query = select(*notifications.c["recipient", "state"]).filter_by(trap=trap, subject=subject)
    heard: dict[str, str] = {}
    for name, state in fleet.rows(query.order_by(notifications.c.number)):
        # Format 0002 has no states. There a first line raised the alert, and a second ended it.
        heard[name] = state or ("withdrawn" if name in heard else "raised")
    return heard


def prune(fleet: Fleet, now: datetime) -> None:
    """The line of a fault that stands is kept, since its readers must hear of the mending."""
    fault_stands = exists().where(
        alerts.c.trap == notifications.c.trap,
        alerts.c.id == notifications.c.subject,
        alerts.c.state == "raised",
        alerts.c.kind.not_in(KINDS),
    )
    oldest = now - KEPT
    with fleet.writing() as connection:
        connection.execute(
            delete(notifications).where(notifications.c.sent_at < oldest, ~fault_stands)
        )
        connection.execute(delete(announced).where(announced.c.at < oldest))
