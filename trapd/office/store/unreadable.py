"""Keeps the messages that were set aside from filling the store."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import Connection, delete, func, select

from trapd.office.store.tables import unreadable_messages as messages

MOST_OF_A_TOPIC, MOST_IN_ALL = 100, 1000
KEPT_FOR = timedelta(days=90)
_NEWEST_FIRST = select(messages.c.digest).order_by(
    messages.c.received_at.desc().nulls_last(), messages.c.digest
)


def drop_old_unreadable(connection: Connection, topics: Collection[str]) -> None:
    """After more have come on these topics. One faulty trap pushes out only its own."""
    for topic in topics:
        surplus = _NEWEST_FIRST.filter_by(topic=topic).offset(MOST_OF_A_TOPIC)
        connection.execute(delete(messages).where(messages.c.digest.in_(surplus)))
    surplus = _NEWEST_FIRST.offset(MOST_IN_ALL)
    connection.execute(delete(messages).where(messages.c.digest.in_(surplus)))
    if newest := connection.scalar(select(func.max(messages.c.received_at))):
        connection.execute(delete(messages).where(messages.c.received_at < newest - KEPT_FOR))
