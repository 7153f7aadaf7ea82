"""The messages that wait for the broker's acknowledgement."""

from sqlalchemy import bindparam, delete, func, select

from trapd.records import Message
from trapd.storage.reader import TrapDatabase
from trapd.storage.store import Store
from trapd.storage.tables import outbox

_FIRSTS = select(func.min(outbox.c.number)).group_by(outbox.c.topic)
_HEADS = select(outbox).where(outbox.c.number.in_(_FIRSTS)).order_by(outbox.c.number)
_PAYLOADS = select(outbox.c.payload).where(outbox.c.topic == bindparam("topic"))
_REMOVE = delete(outbox).where(outbox.c.number == bindparam("acknowledged"))


def waiting(store: TrapDatabase) -> int:
    return int(store.rows(select(func.count()).select_from(outbox))[0][0])


class Outbox:
    def __init__(self, store: Store) -> None:
        self.store = store

    def heads(self) -> dict[int, Message]:
        """The oldest message of each topic, by its number."""
        with self.store.writing:
            rows = self.store.rows(_HEADS)
        return {r.number: Message(topic=r.topic, payload=r.payload, retain=r.retain) for r in rows}

    def payloads(self, topic: str) -> list[str]:
        return [row[0] for row in self.store.rows(_PAYLOADS, topic=topic)]

    def holds(self, topic: str) -> bool:
        return bool(
            self.store.rows(select(outbox.c.number).where(outbox.c.topic == topic).limit(1))
        )

    def remove(self, number: int) -> None:
        with self.store.writing, self.store.engine.begin() as connection:
            connection.execute(_REMOVE, {"acknowledged": number})

    def trim(self, topic: str, keep: int) -> None:
        newest = select(outbox.c.number).where(outbox.c.topic == topic)
        newest = newest.order_by(outbox.c.number.desc()).limit(keep)
        with self.store.writing, self.store.engine.begin() as connection:
            connection.execute(
                delete(outbox).where(outbox.c.topic == topic, outbox.c.number.not_in(newest))
            )
