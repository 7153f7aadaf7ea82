"""The trap's MQTT session: a thread that connects, backs off, and empties the outbox."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Protocol

from paho.mqtt.client import MQTTMessage

from trapd.backoff import reconnect_seconds
from trapd.config import Mqtt
from trapd.errors import TrapError
from trapd.mqtt.connection import Connection, Limits, packet_bytes
from trapd.mqtt.delivery import Delivery, MemoryOutbox, Outbox, Sent
from trapd.mqtt.payloads import topic
from trapd.notices import Notice
from trapd.records import Message

log = logging.getLogger(__name__)
_LONGEST_BACK_OFF_SECONDS = 300
_STEADY_SECONDS = 60
_LIVE_RECEIPT_SECONDS = 2
_PICTURE_TRIES = 3
_LEAST_GUESSED_LIMIT = 20_000
_MOST_REPLIES = 100


class Resender(Protocol):
    """What sends again that which the broker or the office lacks."""

    def connected(self, limits: Limits) -> list[Message]:
        """Returns the retained messages that the broker may have lost."""

    def accepted(self, message: Message) -> None: ...

    def hear(self, receipt: bytes) -> None: ...

    def resend_if_due(self) -> None: ...


class TrapClient:
    """Each connection gets a new paho client, so that it never resends behind the outbox's back.

    `status` makes the status message for a state, or for None the will. `problem` is why the
    outbox waits. `advice` is about what does not hold it up.
    """

    def __init__(
        self,
        mqtt: Mqtt,
        trap_id: str,
        outbox: Outbox,
        status: Callable[[str | None], Message],
        resender: Resender,
    ) -> None:
        self.mqtt, self.trap_id, self.outbox, self.status = mqtt, trap_id, outbox, status
        self.resender = resender
        self.problem: str | None = None
        self.advice: str | None = None
        # Each is sent at every connection, and when it is new.
        self.announcements: Callable[[], list[Message]] = list
        self._announced: list[Message] = []
        self.on_connect: Callable[[], list[Message]] = list
        self.listeners: dict[str, Callable[[MQTTMessage], None]] = {}
        self.retained_listeners: dict[str, Callable[[bytes], None]] = {}
        self._from_other_threads: deque[Message] = deque(maxlen=_MOST_REPLIES)
        self._unstored = MemoryOutbox(_MOST_REPLIES)
        self._lost_with_picture: deque[int] = deque(maxlen=_PICTURE_TRIES)
        self._guessed_limit = Limits().packet_bytes
        self._changed, self._retry, self._stop = (threading.Event() for _ in range(3))
        self._asked = self._settled = 0
        self._progress = threading.Condition()
        self._last_state = "offline"
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        self._stop, self._guessed_limit = threading.Event(), Limits().packet_bytes
        self._thread = threading.Thread(target=self._run, args=[self._stop], daemon=True)
        self._thread.start()

    def notify(self) -> None:
        """The outbox or the status has changed."""
        self._changed.set()

    def send_once(self, message: Message) -> None:
        """Send what is worth nothing after a restart, such as a reply."""
        self._from_other_threads.append(message)
        self._changed.set()

    def deliver(self, seconds: float) -> str | None:
        """Try now, and wait until all that can be sent is. Returns the problem, if any."""
        with self._progress:
            self._asked = asked = self._asked + 1
            self._changed.set()
            self._retry.set()
            if self._progress.wait_for(lambda: self._settled >= asked, seconds):
                return self.problem or self.advice
        return Notice("delivery_slow", seconds=seconds)

    def stop(self, state: str = "offline") -> None:
        self._last_state = state
        self._stop.set()
        self._retry.set()
        if self._thread:
            self._thread.join(6)

    def _run(self, stop: threading.Event) -> None:
        failures = 0
        while not stop.is_set():
            self._retry.clear()
            began, asked = time.monotonic(), self._asked
            try:
                self._connect_and_serve(stop)
            except TrapError as error:
                self._settle(asked, str(error))
            except Exception as error:  # such as a full disk: the thread must outlive it
                self._settle(
                    asked, Notice("delivery_failed", kind=type(error).__name__, cause=error)
                )
            failures = 0 if time.monotonic() - began > _STEADY_SECONDS else failures + 1
            if not stop.is_set():
                self._retry.wait(reconnect_seconds(failures, _LONGEST_BACK_OFF_SECONDS))

    def _connect_and_serve(self, stop: threading.Event) -> None:
        connection = Connection(self.mqtt, f"trapd-{self.trap_id}", will=self.status(None))
        most = min(connection.limits.packet_bytes, self._guessed_limit)
        connection.limits = connection.limits._replace(packet_bytes=most)
        outboxes = self._unstored, self.outbox
        delivery = Delivery(
            outboxes, connection.publish, time.monotonic, connection.limits, self.trap_id
        )
        delivery.on_accepted = self.resender.accepted
        try:
            self._serve(connection, delivery, stop)
        except TrapError:
            if not (picture := delivery.picture_under_way):
                raise
            self._blame_picture(delivery, picture)
            self._retry.set()
        finally:
            connection.close()

    def _serve(self, connection: Connection, delivery: Delivery, stop: threading.Event) -> None:
        retained = {topic(self.trap_id, "receipt"): self.resender.hear, **self.retained_listeners}
        for name in retained:
            connection.subscribe(name)
        for name in self.listeners:
            connection.subscribe(name, retained=False)
        said = self.status("online")
        for message in (said, *self.resender.connected(connection.limits), *self.on_connect()):
            self._unstored.add(message)
        self._announced = []
        # A retained receipt comes at once. Any other is the office's answer to the status.
        listen_until = time.monotonic() + (0 if connection.limits.retain else _LIVE_RECEIPT_SECONDS)
        asked = 0
        self._changed.set()
        while not stop.is_set():
            while connection.heard:
                heard = connection.heard.popleft()
                if hear := retained.get(heard.topic):
                    hear(bytes(heard.payload))
                elif listener := self.listeners.get(heard.topic):
                    listener(heard)
            self.resender.resend_if_due()
            if self._changed.is_set() or connection.answers or delivery.retry_is_due:
                self._changed.clear()
                if asked != self._asked:
                    asked = self._asked
                    delivery.retry_now()
                said = self._send(connection, delivery, said)
            listening = connection.subscribing or time.monotonic() < listen_until
            if not delivery.under_way and not listening:
                advice = delivery.problem(self._unstored) or _advice(connection)
                self._settle(asked, delivery.problem(self.outbox), advice)
            connection.run(0.25)
            if delivery.stalled:
                raise TrapError(Notice("broker_lost", place=connection.place))
        # A clean disconnect does not fire the will.
        goodbye = self.status(self._last_state)
        if packet_bytes(goodbye) <= connection.limits.packet_bytes:
            last = connection.publish(goodbye)
            connection.run_until(lambda: any(n == last for n, _ in connection.answers), 4)
            connection.disconnect()

    def _send(self, connection: Connection, delivery: Delivery, said: Message) -> Message:
        """Returns the status that was sent last. A new one follows the readings that it counts."""
        while connection.answers:
            delivery.answered(*connection.answers.popleft())
        if not (self._announced and delivery.under_way):
            known, self._announced = self._announced, self.announcements()
            self._from_other_threads.extend(m for m in self._announced if m not in known)
        while self._from_other_threads:
            self._unstored.add(self._from_other_threads.popleft())
        delivery.send()
        if not delivery.under_way and said != (now := self.status("online")):
            self._unstored.add(said := now)
            delivery.send()
        return said

    def _blame_picture(self, delivery: Delivery, picture: Sent) -> None:
        """A broker with a limit that it does not state drops the connection instead."""
        self._lost_with_picture.append(picture.number)
        if self._lost_with_picture.count(picture.number) == _PICTURE_TRIES:
            delivery.give_up(picture, "the connection drops each time")
            self._guessed_limit = max(packet_bytes(picture.message) // 2, _LEAST_GUESSED_LIMIT)

    def _settle(self, asked: int, problem: str | None, advice: str | None = None) -> None:
        if (text := problem or advice) != (self.problem or self.advice):
            log.log(logging.WARNING if text else logging.INFO, text or "broker: delivering")
        with self._progress:
            self.problem, self.advice = problem, advice
            self._settled = max(asked, self._settled)
            self._progress.notify_all()


def _advice(connection: Connection) -> str | None:
    for name, refusal in connection.refused_topics.items():
        return Notice("broker_read_denied", topic=name, cause=refusal.name)
    if not connection.limits.retain:
        return Notice("broker_no_retain", place=connection.place)
    return None
