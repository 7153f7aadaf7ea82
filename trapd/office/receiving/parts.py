"""An office is a subscriber and the parts that work beside it. It has no connection or clock."""

import logging
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy.exc import DataError

from trapd.mqtt.delivery import Outbox
from trapd.office.receiving.subscriber import TOPICS, Event, Incoming, Subscriber, set_aside
from trapd.office.store.batch import Batch

log = logging.getLogger(__name__)


class Part:
    """One job of an office. It overrides what it needs.

    `topics` are what follows `traps/ID/` in the topics that it takes. `outboxes` hold what it
    publishes. All but `chore` run in the connection's thread, and must be quick.
    """

    topics: Sequence[str] = ()
    other_topics: Sequence[str] = ()  # whole topics outside `traps/`. They may change as it runs
    outboxes: Sequence[Outbox] = ()

    def connected(self, now: datetime) -> None:
        """The broker may have lost what it retained."""

    def take(self, message: Incoming, now: datetime) -> None:
        """It is acknowledged once this returns, and may come twice. A ValueError sets it aside."""

    def hear(self, events: Sequence[Event], now: datetime) -> None:
        """What the subscriber has just stored or found, as `watch --json` prints it."""

    def tick(self, now: datetime) -> None:
        """About once a second while the broker is there."""

    def chore(self, now: datetime) -> None:
        """Every few seconds, in a thread of its own, with or without a broker. It may be slow."""


class OfficeLoop:
    """Call `take` with what arrives, then `review` and `tick`, and publish from `outboxes`."""

    def __init__(self, subscriber: Subscriber, parts: Sequence[Part] = ()) -> None:
        self.subscriber, self.parts = subscriber, parts
        self.topics = [*dict.fromkeys([*TOPICS, *(name for p in parts for name in p.topics)])]
        self.outboxes = [subscriber.receipts, *(box for part in parts for box in part.outboxes)]

    def connected(self, now: datetime) -> None:
        self.subscriber.connected(now)
        for part in self.parts:
            part.connected(now)

    def take(self, messages: Sequence[Incoming], now: datetime) -> list[Event]:
        """Once this returns they are stored, and can be acknowledged."""
        events = self.subscriber.take([one for one in messages if one.name in TOPICS], now)
        for part in self.parts:
            for message in messages:
                is_its = message.name in part.topics or message.topic in part.other_topics
                if message.payload and is_its:
                    events += self._give(part, message, now)
        return self._share(events, now)

    def review(self, now: datetime, most: int | None = None) -> list[Event]:
        return self._share(self.subscriber.review(now, most), now)

    def newly_overdue(self, now: datetime) -> list[Event]:
        return self._share(self.subscriber.newly_overdue(now), now)

    def tick(self, now: datetime) -> None:
        for part in self.parts:
            part.tick(now)

    def do_chores(self, now: datetime) -> None:
        """A chore that fails is logged, and tried again at the next call."""
        for part in self.parts:
            try:
                part.chore(now)
            except Exception:
                log.exception("office: %s failed, and will try again", type(part).__name__)

    def _give(self, part: Part, message: Incoming, now: datetime) -> list[Event]:
        try:
            part.take(message, now)
        except (ValueError, DataError) as error:
            reason = "the store cannot hold it" if isinstance(error, DataError) else str(error)
            batch = Batch()
            notice = set_aside(batch, message, reason, now)
            self.subscriber.fleet.save(batch)
            return [notice]
        return []

    def _share(self, events: list[Event], now: datetime) -> list[Event]:
        for part in self.parts if events else ():
            part.hear(events, now)
        return events
