"""Tells people when the office has lost its broker, and when it has it again."""

from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import insert

from trapd.notices import Notice
from trapd.office.reports.notifications.lines import NO_TRAP, last_heard, new_line
from trapd.office.reports.notifications.recipients import Recipient
from trapd.office.reports.notifications.wording import office_line
from trapd.office.store.clock import county_zone
from trapd.office.store.database import Fleet
from trapd.office.store.tables import notifications

LOST_AFTER = timedelta(minutes=5)  # a broker's restart is no news
BACK_AFTER = timedelta(minutes=1)  # nor is a link that fails again at once
_SUBJECT = "broker"


class Outage:
    """What people were told is in the store, so a restart repeats nothing and forgets nothing."""

    def __init__(self, fleet: Fleet, simulated: bool) -> None:
        self.fleet, self.simulated = fleet, simulated
        self._lost_at: datetime | None = None
        self._back_at: datetime | None = None

    def queue(self, problem: str | None, recipients: Collection[Recipient], now: datetime) -> None:
        """`problem` says why the office does not hear its traps just now."""
        if problem:
            self._lost_at, self._back_at = min(self._lost_at or now, now), None
            if now - self._lost_at >= LOST_AFTER:
                text = Notice("message_broker_lost", cause=problem)
                self._tell(recipients, "raised", text, self._lost_at, now)
        else:
            self._back_at = min(self._back_at or now, now)
            if now - self._back_at >= BACK_AFTER:
                self._lost_at = None
                text = Notice("message_broker_back")
                self._tell(recipients, "cleared", text, self._back_at, now)

    def _tell(
        self, recipients: Collection[Recipient], state: str, text: str, at: datetime, now: datetime
    ) -> None:
        heard = last_heard(self.fleet, NO_TRAP, _SUBJECT)
        if state == "raised":
            # It silences every alert, so someone must hear of it.
            chosen = [one for one in recipients if {"health", "overdue"} & set(one.topics)]
            told = [one for one in chosen or recipients if heard.get(one.name) != "raised"]
        else:
            told = [one for one in recipients if heard.get(one.name) == "raised"]
        if not told:
            return
        local = at.astimezone(county_zone(self.fleet))
        lines = []
        for one in told:
            line = office_line(local, text, self.simulated, one.language)
            lines.append(new_line(one, NO_TRAP, _SUBJECT, state, line, now))
        with self.fleet.writing() as connection:
            connection.execute(insert(notifications), lines)
