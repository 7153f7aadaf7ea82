"""The part of an office that tells people. Each recipient is sent to in a thread of its own."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Collection, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from trapd.errors import TrapError
from trapd.office.county.flight_alerts import WITHDRAWABLE
from trapd.office.county.forecasts import failing_alone
from trapd.office.receiving.parts import Part
from trapd.office.receiving.subscriber import Event
from trapd.office.reports.notifications import lines, news, sending, undone
from trapd.office.reports.notifications.outage import Outage
from trapd.office.reports.notifications.recipients import Recipient, read_recipients
from trapd.office.store.database import Fleet

log = logging.getLogger(__name__)
# A trap that empties its outbox may raise and clear an old fault within a second.
_SETTLING = timedelta(seconds=4)
# WeCom and DingTalk take 20 messages a minute.
_BETWEEN_MESSAGES = timedelta(seconds=10)
# The office makes alerts too, of which the subscriber says nothing. They are never older.
_LOOKED_THROUGH = WITHDRAWABLE + timedelta(days=1)
_BETWEEN_PRUNINGS = timedelta(hours=6)


class Notifier(Part):
    """It looks through the store when it starts, so what came before a kill is still told.

    `link_problem` says why the office does not hear its traps just now.
    """

    def __init__(
        self,
        fleet: Fleet,
        recipients_file: Path,
        simulated: bool = False,
        link_problem: Callable[[], str | None] = lambda: None,
    ) -> None:
        self.fleet, self.file, self.simulated = fleet, recipients_file, simulated
        self._link_problem, self._outage = link_problem, Outage(fleet, simulated)
        self._pruned_at: datetime | None = None
        self.senders: dict[str, threading.Thread] = {}
        self._sent_at: dict[str, datetime] = {}
        self._events: deque[tuple[Event, datetime]] = deque()
        self._known: set[str] = set()
        self._alerted: dict[str, datetime | None] = dict.fromkeys(fleet.traps())
        self._overdue: dict[str, str | None] = {}
        self._problem: str | None = None

    def hear(self, events: Sequence[Event], now: datetime) -> None:
        for event in events:
            if "trap" in event:
                brief = {
                    key: event.get(key) for key in ("event", "trap", "last_reading", "revision")
                }
                self._events.append((brief, now))

    def chore(self, now: datetime) -> None:
        self._sort_events()
        if recipients := self._recipients():
            self._outage.queue(self._link_problem(), recipients.values(), now)
            self._queue(recipients.values(), now)
            for name, backlog in sending.backlogs(self.fleet).items():
                if name in recipients and backlog.is_due(now):
                    self._start_sending(recipients[name], now)
        if self._pruned_at is None or abs(now - self._pruned_at) >= _BETWEEN_PRUNINGS:
            self._pruned_at = now
            lines.prune(self.fleet, now)

    def _sort_events(self) -> None:
        while self._events:
            event, at = self._events.popleft()
            trap = event["trap"]
            if event["event"] == "alert" or trap not in self._known:
                self._alerted[trap] = at
            if event["event"] == "overdue":
                self._overdue[trap] = event["last_reading"]
            elif event["event"] == "catch" and event["revision"] == 1:
                self._overdue.pop(trap, None)

    def _recipients(self) -> dict[str, Recipient]:
        try:
            recipients, self._problem = read_recipients(self.file), None
        except (TrapError, OSError) as error:
            if str(error) != self._problem:
                log.error("office: nobody is told of alerts: %s", error)
            recipients, self._problem = {}, str(error)
        return recipients

    def _queue(self, recipients: Collection[Recipient], now: datetime) -> None:
        for trap in news.traps_with_new_alerts(self.fleet, now - _LOOKED_THROUGH):
            self._alerted.setdefault(trap, None)
        if strangers := self._alerted.keys() - self._known:
            news.note_first_heard(self.fleet, strangers, now)
            self._known |= strangers
        for trap, at in list(self._alerted.items()):
            if at is None or abs(now - at) >= _SETTLING:
                with failing_alone(trap):
                    news.TrapNews(self.fleet, trap, recipients, now).queue_alerts()
                del self._alerted[trap]
        undone.hold_removed(self.fleet, now)
        for alert in undone.due_withdrawals(self.fleet, now):
            with failing_alone(alert.trap):
                news.TrapNews(self.fleet, alert.trap, recipients, now).queue_withdrawal(alert)
        for trap, last in list(self._overdue.items()):
            ended = datetime.fromisoformat(last) if last else None
            with failing_alone(trap):
                trap_news = news.TrapNews(self.fleet, trap, recipients, now)
                trap_news.queue_overdue(ended, self.simulated)
            del self._overdue[trap]

    def _start_sending(self, recipient: Recipient, now: datetime) -> None:
        sender, last = self.senders.get(recipient.name), self._sent_at.get(recipient.name)
        if (sender and sender.is_alive()) or (last and abs(now - last) < _BETWEEN_MESSAGES):
            return
        arguments = self.fleet, recipient, now
        sender = threading.Thread(target=sending.send_waiting, args=arguments, daemon=True)
        self.senders[recipient.name], self._sent_at[recipient.name] = sender, now
        sender.start()
