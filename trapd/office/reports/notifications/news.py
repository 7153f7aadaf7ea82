"""Decides which alerts and overdue traps are news to whom, and queues each line once."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import delete, exists, func, insert, select

from trapd.analysis.flights.rules import KINDS
from trapd.notices import Notice
from trapd.office.county.flight_alerts import repeats_the_office
from trapd.office.reports.notifications import undone
from trapd.office.reports.notifications.lines import last_heard, new_line
from trapd.office.reports.notifications.recipients import Recipient, Topic
from trapd.office.reports.notifications.wording import line_of, overdue_wording, wording_of
from trapd.office.store.database import Fleet
from trapd.office.store.tables import noticed, notifications
from trapd.office.store.traps import KnownTrap, find_trap
from trapd.records import EARLIEST_DATE, Alert
from trapd.storage.columns import Row
from trapd.storage.inserts import upsert
from trapd.storage.tables import alerts, readings

STILL_NEWS = timedelta(days=7)
MOST_LINES_A_DAY = 50
_AT_A_TIME = 1000
_FIRST_HEARD = {"subject": "", "state": "heard"}
_IS_NEW = ~exists().where(
    noticed.c.trap == alerts.c.trap,
    noticed.c.subject == alerts.c.id,
    noticed.c.state == alerts.c.state,
)


def traps_with_new_alerts(fleet: Fleet, since: datetime) -> set[str]:
    return {
        row.trap for row in fleet.rows(select(alerts.c.trap).where(alerts.c.at > since, _IS_NEW))
    }


def note_first_heard(fleet: Fleet, traps: Collection[str], now: datetime) -> None:
    known = {row.trap for row in fleet.rows(select(noticed.c.trap).filter_by(**_FIRST_HEARD))}
    if rows := [{"trap": trap, **_FIRST_HEARD, "at": now} for trap in traps if trap not in known]:
        with fleet.writing() as connection:
            upsert(connection, noticed, rows)


class TrapNews:
    """One look at one trap. What it has noticed is stored with the lines that it gives."""

    def __init__(
        self, fleet: Fleet, trap: str, recipients: Collection[Recipient], now: datetime
    ) -> None:
        self.fleet, self.id, self.recipients, self.now = fleet, trap, recipients, now

    def queue_alerts(self) -> None:
        query = select(alerts).where(alerts.c.trap == self.id, _IS_NEW).order_by(alerts.c.at)
        while found := self.fleet.records(Alert, query.limit(_AT_A_TIME)):
            lines = []
            for alert in found:
                if not undone.is_held(alert):
                    lines += self._lines_of(alert)
            self._save([(alert.id, alert.state) for alert in found], lines, found)

    def queue_withdrawal(self, alert: Alert) -> None:
        """One that was held back."""
        self._save([], self._lines_of(alert))

    def queue_overdue(self, last_reading: datetime | None, simulated: bool) -> None:
        subject = f"overdue after {last_reading}"
        if not self.fleet.rows(select(noticed).filter_by(trap=self.id, subject=subject)):
            told = [one for one in self.recipients if one.wants("overdue", self._trap)]
            sentences = overdue_wording(last_reading, self._zone)
            lines = self._lines(told, subject, "raised", self.now, sentences, simulated)
            self._save([(subject, "raised")], lines)

    def _lines_of(self, alert: Alert) -> list[Row]:
        """Whoever has heard of an alert hears each change of its state."""
        heard = last_heard(self.fleet, self.id, alert.id)
        if alert.state == "raised":
            told = [one for one in self._concerned(alert) if one.name not in heard]
            again = [one for one in self.recipients if heard.get(one.name, "raised") != "raised"]
        else:
            told, again = [one for one in self.recipients if heard.get(one.name) == "raised"], []
        if not (told or again):
            return []
        sentences, about = wording_of(self.fleet, alert), (alert.id, alert.state, alert.at)
        lines = self._lines(told, *about, sentences, alert.simulated)
        sentences = [Notice("message_raised_again"), *sentences]
        return lines + self._lines(again, *about, sentences, alert.simulated)

    def _concerned(self, alert: Alert) -> list[Recipient]:
        """A fault that stands is news at any age."""
        if repeats_the_office(self.fleet, alert):
            return []
        topic: Topic = "pests" if alert.kind in KINDS else "health"
        return [
            one
            for one in self.recipients
            if one.wants(topic, self._trap) and (topic == "health" or self._is_recent(alert, one))
        ]

    def _is_recent(self, alert: Alert, recipient: Recipient) -> bool:
        """Not measured from now, so that the office may be down for any time and lose nothing."""
        began = max(self._first_heard, recipient.added_at)
        if self._newest and "clock_doubtful" in self._newest.flags:
            began = min(began, self._newest.ended_at)
        return alert.at >= began - STILL_NEWS

    def _lines(
        self,
        told: Sequence[Recipient],
        subject: str,
        state: str,
        at: datetime,
        sentences: list[str],
        simulated: bool,
    ) -> list[Row]:
        day = str((at if at >= EARLIEST_DATE else self.now).astimezone(self._zone).date())
        lines = []
        for one in told:
            text = line_of(self._trap, day, sentences, simulated, one.language)
            lines.append(new_line(one, self.id, subject, state, text, self.now))
        return lines

    def _save(
        self, subjects: Sequence[tuple[str, str]], lines: list[Row], found: Sequence[Alert] = ()
    ) -> None:
        """Only a subject's last state is kept, so that a return to an earlier one is new."""
        rows = [
            {"trap": self.id, "subject": s, "state": state, "at": self.now} for s, state in subjects
        ]
        lines = self._within_the_limit(lines) if lines else []
        earlier = delete(noticed).filter_by(trap=self.id)
        with self.fleet.writing() as connection:
            connection.execute(earlier.where(noticed.c.subject.in_([s for s, _ in subjects])))
            upsert(connection, noticed, rows)
            undone.note_announced(connection, found, self.now)
            if lines:
                connection.execute(insert(notifications), lines)

    def _within_the_limit(self, lines: list[Row]) -> list[Row]:
        """One faulty trap must not bury the others' alerts. An alert's end always goes."""
        query = select(notifications.c.recipient, func.count()).filter_by(trap=self.id)
        query = query.where(notifications.c.queued_at > self.now - timedelta(days=1))
        today: dict[str, int] = dict(self.fleet.rows(query.group_by("recipient")))
        kept = []
        for line in lines:
            today[line["recipient"]] = count = today.get(line["recipient"], 0) + 1
            if count <= MOST_LINES_A_DAY or line["state"] != "raised":
                kept.append(line)
        return kept

    @cached_property
    def _trap(self) -> KnownTrap:
        with self.fleet.engine.connect() as connection:
            return find_trap(connection, self.id) or KnownTrap(self.id)

    @cached_property
    def _first_heard(self) -> datetime:
        rows = self.fleet.rows(select(noticed.c.at).filter_by(trap=self.id, **_FIRST_HEARD))
        return rows[0].at if rows else self.now

    @cached_property
    def _newest(self) -> Any:
        query = select(*readings.c["ended_at", "timezone", "flags"]).filter_by(trap=self.id)
        return next(
            iter(self.fleet.rows(query.order_by(readings.c.ended_at.desc()).limit(1))), None
        )

    @property
    def _zone(self) -> ZoneInfo:
        return ZoneInfo(self._newest.timezone if self._newest else "UTC")
