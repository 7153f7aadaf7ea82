"""Sends again what an office's receipt lacks, and what a broker may have lost."""

import contextlib
import hashlib
import json
import logging
import math

from pydantic import ValidationError

from trapd.backoff import backoff_seconds
from trapd.config.limits import RECEIPT_BYTES
from trapd.mqtt.connection import Limits
from trapd.mqtt.payloads import alert_message, catch_message, latest_message, topic
from trapd.mqtt.receipts import Stored, checksum, lacking
from trapd.mqtt.schemas import Receipt
from trapd.records import Message, Resent
from trapd.storage.outbox import Outbox
from trapd.storage.store import STORAGE_ERRORS
from trapd.tasks.trap import Trap

log = logging.getLogger(__name__)
# The time that an office gets to confirm a message, and the first wait between resends.
_CONFIRM_SECONDS = 15
_LONGEST_WAIT_SECONDS = 30 * 86_400
_MOST_AT_ONCE = 1000
_MOST_LISTS = 30


class Resender:
    """Without a receipt it sends nothing twice but `latest`.

    A new receipt shows that an office is there, and is answered at once. While the receipt stays
    the same, each resend waits four times as long, so an office that is gone costs little data.
    """

    def __init__(self, trap: Trap) -> None:
        self.trap, self.store, self.outbox = trap, trap.store, Outbox(trap.store)
        self.trap_id = trap.config.trap.id
        self._confirmed_topics = topic(self.trap_id, "catch"), topic(self.trap_id, "alert")
        self._receipt: Receipt | None = None
        self._receipt_digest = ""
        self._just_sent: dict[tuple[str, int], float] = {}
        self._due = math.inf

    def connected(self, limits: Limits) -> list[Message]:
        if self.store.state.broker_packet_bytes != limits.packet_bytes:
            with contextlib.suppress(*STORAGE_ERRORS):  # a full disk must not stop delivery
                self.store.set_broker_packet_bytes(limits.packet_bytes)
        with self.store.writing:
            latest = self.store.latest_reading()
            is_queued = self.outbox.payloads(topic(self.trap_id, "latest"))
        is_own = latest is not None and latest.trap == self.trap_id
        return [latest_message(latest)] if latest and is_own and not is_queued else []

    def accepted(self, message: Message) -> None:
        if message.topic in self._confirmed_topics:
            confirmed_by = self._seconds() + _CONFIRM_SECONDS
            self._just_sent[_revision_of(message.payload)] = confirmed_by
            self._due = min(self._due, confirmed_by)

    def hear(self, receipt: bytes) -> None:
        if not receipt:  # a person has cleared it
            self._receipt = None
            return
        try:
            heard = Receipt.model_validate_json(receipt[:RECEIPT_BYTES])
        except ValidationError:
            log.warning("broker: a receipt cannot be read, and is passed over")
            return
        if (heard.trap, heard.simulated) == (self.trap_id, self.trap.config.simulated):
            self._receipt, self._due = heard, -math.inf
            self._receipt_digest = hashlib.sha256(receipt).hexdigest()[:16]

    def resend_if_due(self) -> None:
        if (seconds := self._seconds()) < self._due:
            return
        self._just_sent = {key: by for key, by in self._just_sent.items() if by > seconds}
        self._due = min(self._just_sent.values(), default=math.inf)
        if self._receipt is None:
            return
        try:
            wait = self._resend(self._receipt)
        except STORAGE_ERRORS:
            wait = _CONFIRM_SECONDS
        self._due = min(self._due, seconds + wait)

    def _resend(self, receipt: Receipt) -> float:
        """Returns how long until it is worth another look."""
        with self.store.writing:
            messages = self._unconfirmed(receipt)
            if not messages:
                return math.inf
            now, last, tries = self.trap.now(), self.store.state.resent, 0
            if last and last.receipt == self._receipt_digest:
                tries = last.tries
                wait = backoff_seconds(2 * tries - 1, _CONFIRM_SECONDS, _LONGEST_WAIT_SECONDS)
                if (left := wait - now.seconds_since(last.stamp)) > 0:
                    return left
            log.info("the office lacks %d messages, which are sent again", len(messages))
            resent = Resent(receipt=self._receipt_digest, tries=tries + 1, stamp=now)
            self.store.queue_again(messages, resent)
            if not tries and self.trap.config.mqtt and self.trap.config.mqtt.office_key:
                catches = [one for one in messages if one.topic.endswith("/catch")]
                ids = [_revision_of(one.payload)[0] for one in catches[-_MOST_LISTS:]]
                self.store.mark_findings_unsent(ids)
        return math.inf  # the broker's acceptance sets the next look

    def _unconfirmed(self, receipt: Receipt) -> list[Message]:
        queued = [text for name in self._confirmed_topics for text in self.outbox.payloads(name)]
        on_their_way = {*self._just_sent, *map(_revision_of, queued)}
        own = [Stored(*row) for row in self.store.revisions(self.trap_id)]
        ids = [r.id for r in lacking(receipt, own) if (r.id, r.revision) not in on_their_way]
        readings = filter(None, map(self.store.reading, ids[:_MOST_AT_ONCE]))
        # An alert that began and ended unseen by the office is no news any more.
        alerts = [
            alert_id
            for alert_id, revision, state in self.store.alert_revisions(self.trap_id)
            if (alert_id, revision) not in on_their_way
            and receipt.alerts.get(checksum([alert_id]), 0 if state == "raised" else revision)
            < revision
        ]
        zone = self.trap.config.trap.zone
        return [
            *map(catch_message, readings),
            *(alert_message(a, zone) for a in self.store.alerts_with_ids(alerts[:_MOST_AT_ONCE])),
        ]

    def _seconds(self) -> float:
        return self.trap.clock.read().uptime_seconds


def _revision_of(payload: str) -> tuple[str, int]:
    fields = json.loads(payload)
    return fields["id"], fields["revision"]
