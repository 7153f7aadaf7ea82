"""Adds and removes recipients, for the Messages page and for `office notify`."""

import difflib
import re
from collections.abc import Sequence
from datetime import datetime

from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.reports.notifications.recipients import (
    Recipient,
    read_recipients,
    recipients_file,
    save_recipients,
)
from trapd.office.reports.notifications.sending import drop_waiting
from trapd.office.reports.notifications.services import Service
from trapd.office.reports.notifications.urls import check_one_meaning
from trapd.office.store.audit import record_change
from trapd.office.store.database import Fleet
from trapd.office.store.sites import known_area
from trapd.office.store.traps import all_traps

LONGEST_URL = 4000
_NAME = re.compile(r"\w[\w .@-]{0,59}")


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise UsageError(Notice("recipient_name_wrong"))


def check_traps(fleet: Fleet, traps: Sequence[str]) -> None:
    """A recipient with a misspelt trap would never hear anything."""
    with fleet.engine.connect() as connection:
        known = all_traps(connection)
    unknown = next((trap[:64] for trap in traps if trap not in known), None)
    if unknown is None:
        return
    spellings = {name.casefold(): one.id for one in known.values() for name in (one.title, one.id)}
    close = difflib.get_close_matches(unknown.casefold(), spellings, n=1)
    if close:
        raise UsageError(Notice("recipient_trap_misspelt", trap=unknown, meant=spellings[close[0]]))
    raise UsageError(Notice("recipient_trap_unknown", trap=unknown))


def known_areas(fleet: Fleet, typed: Sequence[str]) -> tuple[str, ...]:
    """As the office spells them."""
    with fleet.engine.connect() as connection:
        return tuple(known_area(connection, area) for area in typed)


def new_recipient(
    name: str, url: str, language: str, topics: Sequence[str], traps: Sequence[str], now: datetime
) -> Recipient:
    url = url.strip()
    if len(url) > LONGEST_URL:
        raise UsageError(Notice("recipient_url_too_long", most=LONGEST_URL))
    check_one_meaning(url)
    given = {"name": name, "url": url, "language": language, "topics": topics, "traps": traps}
    return Recipient.model_validate(given | {"service": Service(url).name, "added_at": now})


def add_recipient(fleet: Fleet, store: str, new: Recipient, who: str) -> None:
    """It replaces one of that name."""
    with fleet.writing() as connection:
        known = read_recipients(recipients_file(store))
        known[new.name] = new.but(added_at=known.get(new.name, new).added_at)
        record_change(connection, who, "Added a recipient", new.added_at, detail=new.name)
        save_recipients(recipients_file(store), list(known.values()))


def remove_recipient(fleet: Fleet, store: str, name: str, who: str, now: datetime) -> None:
    """What still waits for it goes too."""
    with fleet.writing() as connection:
        known = read_recipients(recipients_file(store))
        if known.pop(name, None) is None:
            raise UsageError(Notice("recipient_unknown"))
        drop_waiting(connection, name)
        record_change(connection, who, "Removed a recipient", now, detail=name)
        save_recipients(recipients_file(store), list(known.values()))
