"""What a run of messages adds to an office's store."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection

from trapd.office.store.payloads import MOST_BYTES, Status
from trapd.office.store.tables import statuses, unreadable_messages
from trapd.office.store.traps import note_traps
from trapd.records import Alert, Reading
from trapd.storage.columns import Row, row_of
from trapd.storage.inserts import save_records, upsert
from trapd.storage.rows import save_readings
from trapd.storage.tables import alerts


@dataclass
class Batch:
    readings: list[Reading] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    statuses: list[Row] = field(default_factory=list)
    unreadable: list[Row] = field(default_factory=list)
    traps: dict[str, Status | None] = field(default_factory=dict)

    def add(self, trap: str, record: Reading | Alert | Status) -> None:
        self.traps.setdefault(trap)
        if isinstance(record, Reading):
            self.readings.append(record)
        elif isinstance(record, Alert):
            self.alerts.append(record)
        else:
            self.statuses.append(row_of(statuses, record, trap=trap))
            if record.state != "offline":  # a last will names no place
                self.traps[trap] = record

    def set_aside(
        self, topic: str, payload: bytes, reason: str | None, received_at: datetime | None = None
    ) -> None:
        """Keep a message that cannot be read. A repeat of it takes no more room."""
        self.unreadable.append(
            {
                "digest": hashlib.sha256(topic.encode() + payload).hexdigest()[:16],
                "topic": topic,
                "payload": payload[:MOST_BYTES],
                "reason": reason and "".join(filter(str.isprintable, reason)),
                "received_at": received_at,
            }
        )

    def write(self, connection: Connection) -> None:
        note_traps(connection, self.traps)
        save_readings(connection, self.readings)
        save_records(connection, alerts, self.alerts)
        upsert(connection, statuses, self.statuses)
        upsert(connection, unreadable_messages, self.unreadable)
