"""A broker with the simulated world's faults, between the real trap and the real office."""

import itertools
import json
import sqlite3
from collections import deque
from collections.abc import Callable
from contextlib import closing
from datetime import datetime, timedelta

from trapd.mqtt.connection import NOT_AUTHORISED, QUOTA_EXCEEDED, Limits, Refusal, packet_bytes
from trapd.mqtt.delivery import Delivery, MemoryOutbox
from trapd.mqtt.payloads import catch_message, message, status_message, topic
from trapd.office.receiving.subscriber import TOPICS, Event, Incoming, Subscriber
from trapd.office.store.database import Fleet
from trapd.records import Message, new_id
from trapd.simulation.parts import write_or_fail
from trapd.simulation.world import World
from trapd.storage.outbox import Outbox
from trapd.tasks.publishing.resend import Resender
from trapd.tasks.publishing.status import status_of
from trapd.tasks.trap import Trap

_SMALL_PACKET_BYTES = 4000
_OVERDUE = timedelta(hours=63)
_STRAY = (b"\xff", b"[" * 999, b'{"schema": 1, "trap": "stray"}')


class Broker:
    """It has our ACL. `received` is all that it took from the trap, whatever became of it then."""

    def __init__(self, world: World, pass_on: Callable[[Message], None] | None = None) -> None:
        self.world, self.pass_on = world, pass_on
        self.received: list[Message] = []
        self.retained: dict[str, Message] = {}
        self.office_queue: list[Incoming] | None = None
        self.restarts = 0
        self.broken: list[str] = []

    @property
    def limits(self) -> Limits:
        return Limits(_SMALL_PACKET_BYTES) if self.world.suffers("small packets") else Limits()

    def lose_data(self) -> None:
        self.retained, self.office_queue = {}, None
        self.restarts += 1

    def publish(self, sent: Message, user: str) -> Refusal | None:
        if packet_bytes(sent) > self.limits.packet_bytes:
            self.broken.append(f"a message to {sent.topic} was over the broker's limit")
        if not sent.topic.startswith(topic(user, "")):
            return Refusal(NOT_AUTHORISED, "Not authorized")
        if self.world.suffers("broker over quota", 0.5):
            return Refusal(QUOTA_EXCEEDED, "Quota exceeded")
        self.received.append(sent)
        if self.pass_on:
            self.pass_on(sent)
        if sent.retain:
            self.retained[sent.topic] = sent
        is_wanted = sent.topic.endswith(TOPICS) and self.office_queue is not None
        if is_wanted and not self.world.suffers("broker's queue full"):
            self.queue(Incoming(sent.topic, sent.payload.encode()))
        return None

    def queue(self, incoming: Incoming) -> None:
        self.office_queue = [*(self.office_queue or ()), incoming]


class Uplink:
    """The trap's side for one boot. It does what `TrapClient` does, with no thread or socket."""

    def __init__(self, trap: Trap, broker: Broker) -> None:
        self.trap, self.broker, self.world = trap, broker, broker.world
        self.id, self.resender, self.unstored = trap.config.trap.id, Resender(trap), MemoryOutbox()
        self._connection: tuple[int, Limits] | None = None
        self._receipt: Message | None = None

    def deliver(self) -> None:
        broker, trap = self.broker, self.trap
        if self.world.suffers("broker away"):
            self._connection = None
            return
        if self._connection != (connection := (broker.restarts, broker.limits)):
            self._connection, self._receipt = connection, None
            for retained in self.resender.connected(broker.limits):
                self.unstored.add(retained)
        receipt = broker.retained.get(topic(self.id, "receipt"))
        if receipt and receipt is not self._receipt:
            self._receipt = receipt
            self.resender.hear(receipt.payload.encode())
        self.resender.resend_if_due()
        if self._send():
            status = status_of(trap.config, trap.store, trap.state, trap.now())
            broker.publish(status_message(status, "asleep"), self.id)

    def _send(self) -> bool:
        """Returns whether there was anything to send."""
        world, tickets = self.world, itertools.count()
        answers: deque[tuple[int, Refusal | None]] = deque()

        def publish(sent: Message) -> int:
            world.step()
            ticket = next(tickets)
            if not world.suffers("acknowledgements dropped", 0.2):  # on the way out
                refusal = self.broker.publish(sent, self.id)
                if not world.suffers("acknowledgements dropped", 0.5):
                    answers.append((ticket, refusal))
            return ticket

        outboxes = self.unstored, Outbox(self.trap.store)
        delivery = Delivery(outboxes, publish, lambda: 0, self.broker.limits, self.id)
        delivery.on_accepted = self.resender.accepted
        delivery.send()
        while answers:
            while answers:
                write_or_fail(world)
                delivery.answered(*answers.popleft())
            delivery.send()
        return next(tickets) > 0


class SimulatedOffice:
    """The real subscriber and its store. `twin` is a reading from a copy of the trap's card."""

    def __init__(self, broker: Broker, simulated: bool) -> None:
        self.broker, self.world, self.fleet = broker, broker.world, Fleet()
        self.simulated = simulated
        self.subscriber: Subscriber | None = None
        self.events: list[Event] = []
        self.broken: list[str] = []
        self.twin: str | None = None
        self._backup = sqlite3.connect(":memory:")
        self._last_news: dict[str, datetime] = {}
        self.back_up()

    def close(self) -> None:
        self.fleet.close()
        self._backup.close()

    def back_up(self) -> None:
        with closing(self.fleet.engine.raw_connection()) as live:
            live.backup(self._backup)

    def restore(self) -> None:
        self.subscriber = None
        self._last_news.clear()
        with closing(self.fleet.engine.raw_connection()) as live:
            self._backup.backup(live.driver_connection)  # type: ignore[arg-type]

    def work(self) -> bool:
        """Returns whether it wrote a receipt."""
        world, broker = self.world, self.broker
        if any(map(world.suffers, ("office not started", "office away", "broker away"))):
            self.subscriber = None
            return False
        subscriber = self._connect()
        if world.suffers("stray messages", 0.3):
            self._send_stray_messages()
        inbox, broker.office_queue = broker.office_queue, []
        events = subscriber.take(inbox, world.now) if inbox else []
        self.events += [*events, *subscriber.review(world.now)]
        self._check_overdue(subscriber, events)
        if self.twin is None and world.suffers("card cloned"):
            self._send_twin(events)
        receipts = subscriber.receipts.heads()
        for number, receipt in receipts.items():
            broker.retained[receipt.topic] = receipt
            subscriber.receipts.remove(number)
        return bool(receipts)

    def _connect(self) -> Subscriber:
        broker = self.broker
        if self.subscriber and broker.office_queue is not None:
            return self.subscriber
        self.subscriber = self.subscriber or Subscriber(self.fleet, self.simulated)
        self.subscriber.connected(self.world.now)
        for kept in broker.retained.values():
            if kept.topic.endswith(TOPICS):
                broker.queue(Incoming(kept.topic, kept.payload.encode(), retained=True))
        return self.subscriber

    def _check_overdue(self, subscriber: Subscriber, events: list[Event]) -> None:
        now = self.world.now
        self._last_news |= {event["trap"]: now for event in events if event["event"] == "catch"}
        for trap, last in self._last_news.items():
            if now - last > _OVERDUE and not subscriber.traps[trap].is_overdue(now):
                self.broken.append(f"{trap} was silent from {last}, and was not overdue")
                self._last_news[trap] = now

    def _send_stray_messages(self) -> None:
        """Junk, and a trap of the other kind."""
        other = message("stray", "status", {"state": "online", "simulated": not self.simulated})
        for payload in (*_STRAY, other.payload.encode()):
            self.broker.queue(Incoming(other.topic, payload))

    def _send_twin(self, events: list[Event]) -> None:
        for catch in (e for e in events if e["event"] == "catch" and not e["flags"]):
            own = next(r for r in self.fleet.readings(trap=catch["trap"]) if r.id == catch["id"])
            if own.nights and self.subscriber:
                self.twin = new_id()
                sent = catch_message(own.but(id=self.twin, end=own.end - timedelta(minutes=9)))
                now = self.world.now
                self.subscriber.take([Incoming(sent.topic, sent.payload.encode())], now)
                self.events += self.subscriber.review(now)
                return


def payloads(received: list[Message], name: str) -> list[Event]:
    return [json.loads(sent.payload) for sent in received if sent.topic.endswith(f"/{name}")]
