"""Follows traps in a persistent session. A message is acknowledged only once it is stored."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from sqlalchemy.exc import InterfaceError, InternalError, OperationalError

from trapd.backoff import reconnect_seconds
from trapd.config import Mqtt
from trapd.errors import TrapError
from trapd.mqtt.connection import NOT_AUTHORISED, Connection, LoginError
from trapd.mqtt.delivery import Delivery, why_refused
from trapd.mqtt.payloads import topic
from trapd.office.receiving.parts import OfficeLoop, Part
from trapd.office.receiving.subscriber import Event, Incoming, Subscriber
from trapd.office.store.database import store_problem
from trapd.records import utc_now

_BATCH = 1000
_BATCH_BYTES = 10_000_000
_TRAPS_AT_ONCE, _TRAPS_WHILE_BUSY = 10, 2
_SESSION_SECONDS = 365 * 86_400
_LOOKING_SESSION_SECONDS = 7 * 86_400
_LONGEST_BACK_OFF_SECONDS = 60
_SILENCE_SECONDS = 10
_BUSY_REVIEW_SECONDS = 2
_OLD_ACL = (
    "broker: its ACL denies receipts, so traps cannot send lost readings again. Add "
    "`topic write traps/+/receipt` for the office's user and `pattern read traps/%u/receipt` "
    "for the traps, as in deploy/mosquitto/trapd.acl"
)


class Watcher:
    """Connects a subscriber to a broker. `on_event` gets each event, in the watcher's thread."""

    def __init__(
        self,
        mqtt: Mqtt,
        subscriber: Subscriber,
        session: str,
        on_event: Callable[[Event], None],
        parts: Sequence[Part] = (),
    ) -> None:
        self.mqtt, self.subscriber, self.session = mqtt, subscriber, session
        self.office = OfficeLoop(subscriber, parts)
        self.trap = subscriber.only or "+"
        self.on_event, self.stopping = on_event, threading.Event()
        self.problem: str | None = None
        self._said: set[str] = set()
        self._failures = 0

    def run(self) -> None:
        """Until `stopping`. It outlasts a broker or a database that is away.

        A login that is refused from the start raises LoginError.
        """
        has_connected = False
        while not self.stopping.is_set():
            connection = None
            try:
                connection = self._connect()
                has_connected, self.problem = True, None
                self._follow(connection)
            except TrapError as error:
                if isinstance(error, LoginError) and not has_connected and not self._failures:
                    raise
                self.problem = str(error)
                self._notice(self.problem)
            except (OperationalError, InterfaceError, InternalError) as error:
                self.problem = store_problem(error)
                self._notice(f"{self.problem}; trying again, and the broker keeps the rest")
            finally:
                if connection:
                    connection.disconnect()
            self._failures += 1
            self.stopping.wait(reconnect_seconds(self._failures, _LONGEST_BACK_OFF_SECONDS))

    def _connect(self) -> Connection:
        stores = self.subscriber.stores
        session = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        session.SessionExpiryInterval = _SESSION_SECONDS if stores else _LOOKING_SESSION_SECONDS
        session.ReceiveMaximum = 2 * _BATCH
        connection = Connection(self.mqtt, self.session, session=session)
        for name in self.office.topics:
            connection.subscribe(topic(self.trap, name))
        connection.run_until(lambda: not connection.subscribing, _SILENCE_SECONDS)
        for name, refusal in connection.refused_topics.items():
            connection.disconnect()
            advice = "check its ACL" if refusal.code == NOT_AUTHORISED else "trying again"
            raise TrapError(f"broker: reading {name} is refused ({refusal.name}); {advice}")
        self.on_event({"event": "connected", "broker": connection.place})
        return connection

    def _follow(self, connection: Connection) -> None:
        office, subscriber, inbox = self.office, self.subscriber, connection.heard
        office.connected(utc_now())
        delivery = Delivery(office.outboxes, connection.publish, time.monotonic, connection.limits)
        began = heard = reviewed = checked = ticked = time.monotonic()
        is_silent = True
        subscribed: set[str] = set()
        while not self.stopping.is_set():
            connection.run(0.5 if subscriber.is_reviewed and not inbox else 0.02)
            if inbox:
                _gather(connection)
                self._store(connection)
                heard, is_silent = time.monotonic(), False
            now = time.monotonic()
            is_idle = not inbox and now - heard > 0.1
            if is_idle or now - reviewed > _BUSY_REVIEW_SECONDS:
                self._tell(
                    office.review(utc_now(), _TRAPS_AT_ONCE if is_idle else _TRAPS_WHILE_BUSY)
                )
                reviewed = now
            if now - ticked > 1:
                office.tick(utc_now())
                self._follow_other_topics(connection, subscribed)
                ticked = now
            if not inbox or connection.answers:
                self._publish(connection, delivery)
            # A backlog makes any trap look late.
            if subscriber.is_reviewed and not inbox and now - heard > 0.4 and now - checked > 2:
                self._tell(office.newly_overdue(utc_now()))
                checked = now
            if now - began > _SILENCE_SECONDS:
                self._note_steady(connection, is_silent and not inbox)

    def _follow_other_topics(self, connection: Connection, subscribed: set[str]) -> None:
        """The traps are followed even if one of these is refused."""
        for name in {name for part in self.office.parts for name in part.other_topics} - subscribed:
            connection.subscribe(name)
            subscribed.add(name)
        for name, refusal in connection.refused_topics.items():
            self._notice(f"broker: reading {name} is refused ({refusal.name}); check its ACL")

    def _store(self, connection: Connection) -> None:
        inbox = connection.heard
        messages = [Incoming(one.topic, bytes(one.payload), one.retain) for one in inbox]
        self._tell(self.office.take(messages, utc_now()))
        while inbox:
            stored = inbox.popleft()
            connection.client.ack(stored.mid, stored.qos)

    def _publish(self, connection: Connection, delivery: Delivery) -> None:
        while connection.answers:
            ticket, refusal = connection.answers.popleft()
            sent = delivery.under_way.get(ticket)
            delivery.answered(ticket, refusal)
            if refusal and sent and sent.outbox is not self.subscriber.receipts:
                self._notice(why_refused(sent.message, refusal))
            elif refusal and refusal.code == NOT_AUTHORISED:
                self._notice(_OLD_ACL)
            elif refusal:
                self._notice(f"broker: receipts are refused ({refusal.name}); trying again")
        if not delivery.under_way:
            delivery.send()
        if delivery.stalled:
            raise TrapError(f"broker: lost {connection.place}; trying again")

    def _note_steady(self, connection: Connection, is_silent: bool) -> None:
        """After a good start, the next failure is news again."""
        if self._failures:
            self._failures, self._said = 0, self._said & {_OLD_ACL}
        if is_silent:
            self._notice(
                f"broker: nothing has come from {connection.place}. If traps have used it, check "
                f"that its ACL lets this user read {topic(self.trap, '#')}"
            )

    def _notice(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self.on_event({"event": "notice", "text": text})

    def _tell(self, events: Iterable[Event]) -> None:
        for event in events:
            self.on_event(event)


def _gather(connection: Connection) -> None:
    """Until a batch is full or the messages pause, since storing costs most for each batch."""
    inbox, counted, size = connection.heard, 0, 0
    began = time.monotonic()
    while counted < len(inbox) < _BATCH and size < _BATCH_BYTES and time.monotonic() - began < 1:
        size += sum(len(inbox[n].payload) for n in range(counted, len(inbox)))
        counted = len(inbox)
        connection.client.loop_read()
        if len(inbox) == counted:
            connection.run(0.02)
