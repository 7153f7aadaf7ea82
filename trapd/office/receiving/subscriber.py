"""The office's side of delivery: stores messages, says what is new, and writes receipts.

It has no connection and no clock, so `watch` and the simulated seasons both run it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from sqlalchemy.exc import DataError

from trapd.errors import UsageError
from trapd.mqtt.delivery import MemoryOutbox
from trapd.mqtt.payloads import message, shown
from trapd.mqtt.receipts import Stored, checksum, runs_of
from trapd.mqtt.schemas import MOST_RUNS, Receipt
from trapd.office.store import sequences
from trapd.office.store.batch import Batch
from trapd.office.store.database import Fleet
from trapd.office.store.payloads import Heard, Status, read_message
from trapd.office.store.sequences import CONFLICT, Entry, Hole
from trapd.records import Alert, Message, Reading
from trapd.storage.columns import Row

Event = dict[str, Any]
TOPICS = ("catch", "alert", "status", "latest")
USUAL_HOURS = 48
# A trap that comes online names its last reading before it has sent its outbox.
_SENDING = timedelta(seconds=10)
_CONFLICT_SHOWN = timedelta(days=14)


class Incoming(NamedTuple):
    """`retained` is set on what the broker had kept from before the subscription."""

    topic: str
    payload: bytes
    retained: bool = False

    @property
    def trap(self) -> str:
        return self.topic.split("/", 2)[1]

    @property
    def name(self) -> str:
        """What follows `traps/ID/`. It is empty for any other topic."""
        return self.topic.split("/", 2)[-1] if self.topic.startswith("traps/") else ""


@dataclass
class TrapSummary:
    """`read_at` is when its last reading was taken, whatever its own clock said."""

    status: Status | None = None
    latest: Reading | None = None
    read_at: datetime | None = None
    first_due: datetime | None = None
    holes: list[Hole] = field(default_factory=list)
    in_conflict: bool = False
    reported_overdue: bool = False
    heard_at: datetime | None = None
    receipt: int | None = None

    @property
    def interval(self) -> timedelta:
        return timedelta(hours=self.status.every_hours if self.status else USUAL_HOURS)

    @property
    def overdue_at(self) -> datetime | None:
        # Keeping to the time of day can stretch an interval by half a day.
        grace = min(self.interval / 2, timedelta(hours=14)) + timedelta(seconds=30)
        due = self.read_at + self.interval if self.read_at else self.first_due
        return due and due + grace

    def is_overdue(self, now: datetime) -> bool:
        return self.overdue_at is not None and now > self.overdue_at


class Subscriber:
    """Call `take` with what arrives, then `review` and `newly_overdue` when there is time.

    With a `fleet`, it keeps either real or `simulated` readings, and `receipts` fills with
    messages for the traps. Without one, it only looks: it takes both kinds, and confirms nothing.
    With `only`, it follows that one trap.
    """

    def __init__(
        self, fleet: Fleet | None, simulated: bool = False, only: str | None = None
    ) -> None:
        self.fleet, self.simulated, self.only = fleet or Fleet(), None, only
        if fleet:
            held = fleet.holds_simulated()
            if simulated and held is False:
                raise UsageError("--simulated: this store holds real readings; name another")
            self.simulated = simulated or bool(held)
        statuses = self.fleet.statuses()
        followed = [trap for trap in sorted(self.fleet.traps()) if only in (None, trap)]
        self.traps = {trap: TrapSummary(statuses.get(trap)) for trap in followed}
        self.receipts = MemoryOutbox()
        self._since: datetime | None = None
        self._changed = dict.fromkeys(self.traps)
        self._sending: set[str] = set()

    @property
    def stores(self) -> bool:
        return self.simulated is not None

    def connected(self, now: datetime) -> None:
        """Every trap gets a new receipt, since the broker may have lost the last."""
        self._since = now
        self._changed |= dict.fromkeys(self.traps)

    def take(self, messages: Sequence[Incoming], now: datetime) -> list[Event]:
        """Once this returns they are stored, and can be acknowledged."""
        try:
            return self._store(messages, now)
        except DataError:
            if len(messages) > 1:
                return [event for one in messages for event in self.take([one], now)]
            batch = Batch()
            notice = set_aside(batch, messages[0], "the store cannot hold it", now)
            self.fleet.save(batch)
            return [notice]

    @property
    def is_reviewed(self) -> bool:
        return not self._changed

    def review(self, now: datetime, most: int | None = None) -> list[Event]:
        """Look for holes and conflicts, and write receipts, for at `most` so many traps."""
        quiet = {trap for trap in self._sending if not _is_sending(self.traps[trap], now)}
        self._sending -= quiet
        self._changed |= dict.fromkeys(sorted(quiet))
        events, rows = [], []
        for trap in list(self._changed)[:most]:
            before = self.fleet.last_review(trap)
            found, row = self._review(trap, before, now)
            events += found
            if row != before:
                rows.append(row)
            del self._changed[trap]
        if rows:
            self.fleet.save_reviews(rows)
        return events

    def newly_overdue(self, now: datetime) -> list[Event]:
        events = []
        for trap, summary in self.traps.items():
            overdue = summary.is_overdue(now)
            if overdue and not summary.reported_overdue:
                last = summary.latest.end.isoformat() if summary.latest else None
                events.append({"event": "overdue", "trap": trap, "last_reading": last})
            summary.reported_overdue = overdue
        retired = self.fleet.traps(retired=True) if events else ()
        return [event for event in events if event["trap"] not in retired]

    def _store(self, messages: Sequence[Incoming], now: datetime) -> list[Event]:
        batch = Batch()
        heard, events = self._read(messages, batch, now)
        known = self.fleet.revisions([h.record for h in heard if not isinstance(h.record, Status)])
        statuses: dict[str, Status] = {}
        changed = []
        for trap, name, record, payload in heard:
            if isinstance(record, Status):
                before = statuses.get(trap) or self.traps.get(trap, TrapSummary()).status
                record = statuses[trap] = record.after(before)
                is_news = record != before
            else:
                key = type(record), trap, record.id
                newest = known.get(key, 0)
                is_news, known[key] = record.revision > newest, max(record.revision, newest)
                if isinstance(record, Reading) and record.revision < newest:
                    batch.add(trap, record)  # an older revision that came late is still history
            if is_news:
                batch.add(trap, record)
                kind = "catch" if name == "latest" else name
                events.append({"event": kind, **payload} | {"event": kind})
                changed.append(trap)
        if not self.stores:
            batch.unreadable.clear()
        self.fleet.save(batch)
        for trap in (*changed, *statuses):
            self._note(trap, statuses.get(trap), now)
        return events

    def _read(
        self, messages: Iterable[Incoming], batch: Batch, now: datetime
    ) -> tuple[list[Heard], list[Event]]:
        heard, notices = [], []
        for incoming in messages:
            # A live `latest` runs ahead of a backlog on `catch`, and would look like a hole.
            is_live_latest = incoming.topic.endswith("/latest") and not incoming.retained
            if not incoming.payload or is_live_latest:
                continue
            try:
                one = read_message(incoming.topic, incoming.payload)
                self._check_kind(one.record)
            except ValueError as error:
                notices.append(set_aside(batch, incoming, str(error), now))
            else:
                heard.append(one)
        return heard, notices

    def _check_kind(self, record: Reading | Alert | Status) -> None:
        if not self.stores or record.simulated in (None, self.simulated):
            return
        if record.simulated:
            raise ValueError("it is simulated; watch it with --simulated and a store of its own")
        raise ValueError("it is real, and this store is for simulated traps; name a new --store")

    def _note(self, trap: str, status: Status | None, now: datetime) -> None:
        summary = self.traps.setdefault(trap, TrapSummary())
        summary.status, summary.heard_at = status or summary.status, now
        if status and status.state == "online":
            summary.receipt = None  # it is sent again, since the broker may not retain
        self._changed[trap] = None

    def _review(self, trap: str, before: Row, now: datetime) -> tuple[list[Event], Row]:
        """Takes and returns the trap's row of `latest_readings`."""
        summary, entries = self.traps[trap], self.fleet.entries(trap)
        card = sequences.on_present_card(entries, now)
        reading_id = card[-1].id if card else None
        is_known = before and before["reading_id"] == reading_id
        seen_at = min(before["seen_at"], now) if is_known else now
        if card:
            summary.latest = self._latest_catch(card)
            summary.read_at = sequences.taken_at(card, seen_at)
        elif summary.status and summary.status.next_reading:
            summary.first_due = min(summary.status.next_reading, seen_at + summary.interval)
        if self.stores and self._since:
            self._send_receipt(summary, self._receipt(trap, entries))
        clashing, events = self._find_conflicts(trap, entries, now)
        summary.in_conflict = any(
            card[-1].ended_at - entry.ended_at < _CONFLICT_SHOWN for entry in clashing
        )
        # Two traps' sequences cannot be told apart, so then a hole is what neither has sent.
        events += self._find_holes(trap, summary, entries if clashing else card, now)
        return events, {
            "trap": trap,
            "reading_id": reading_id,
            "seen_at": seen_at,
            "read_at": summary.read_at,
            "overdue_at": summary.overdue_at,
            "in_conflict": summary.in_conflict,
            "holes": [list(hole) for hole in summary.holes],
        }

    def _latest_catch(self, card: Sequence[Entry]) -> Reading:
        """The last reading, if none is a catch."""
        readings = map(self.fleet.reading_of, reversed(card))
        catches = (reading for reading in readings if not reading.is_between_catches)
        return next(catches, None) or self.fleet.reading_of(card[-1])

    def _find_conflicts(
        self, trap: str, entries: Sequence[Entry], now: datetime
    ) -> tuple[list[Entry], list[Event]]:
        """Both readings are kept, and flagged so that exports show it."""
        pairs = list(sequences.conflicts(entries, now))
        new = {entry.id: entry for pair in pairs for entry in pair if CONFLICT not in entry.flags}
        clashing = [entry for entry in entries if entry.id in new or CONFLICT in entry.flags]
        if not new:
            return clashing, []
        self.fleet.add_flag(list(new.values()), CONFLICT)
        pair = next(pair for pair in reversed(pairs) if any(entry.id in new for entry in pair))
        found = {"sequence": pair[1].sequence, "ids": [entry.id for entry in pair]}
        return clashing, [{"event": "conflict", "trap": trap, **found}]

    def _find_holes(
        self, trap: str, summary: TrapSummary, entries: Sequence[Entry], now: datetime
    ) -> list[Event]:
        last_sequence = summary.status.last_sequence if summary.status else None
        holes = sequences.holes(entries, last_sequence)
        inner = sequences.holes(entries, None) if _is_sending(summary, now) else holes
        if holes != inner:
            self._sending.add(trap)
            holes = inner
        known, summary.holes = summary.holes, holes
        return [
            {"event": "hole", "trap": trap, "first": first, "last": last}
            for first, last in holes
            if not any(a <= first and last <= b for a, b in known)
        ]

    def _receipt(self, trap: str, entries: Sequence[Entry]) -> Message:
        first, runs = runs_of([Stored(e.sequence, e.id, e.revision) for e in entries])
        raised = self.fleet.raised_revisions(trap)[:MOST_RUNS]
        payload = Receipt.build(
            trap=trap,
            simulated=self.simulated,
            since=shown(self._since, timezone.utc),
            first=first,
            readings=runs,
            alerts={checksum([alert_id]): revision for alert_id, revision in raised},
        )
        return message(trap, "receipt", payload, retain=True)

    def _send_receipt(self, summary: TrapSummary, receipt: Message) -> None:
        if summary.receipt != hash(receipt.payload):
            summary.receipt = hash(receipt.payload)
            self.receipts.add(receipt)


def _is_sending(summary: TrapSummary, now: datetime) -> bool:
    is_online = summary.status is not None and summary.status.state == "online"
    return is_online and summary.heard_at is not None and now - summary.heard_at < _SENDING


def set_aside(batch: Batch, incoming: Incoming, reason: str, now: datetime) -> Event:
    batch.set_aside(incoming.topic, incoming.payload, reason, now)
    return {"event": "notice", "text": f"{incoming.topic}: set aside: {reason}"}
