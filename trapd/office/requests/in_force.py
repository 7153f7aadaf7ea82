"""What each trap has reported to be in force. Nothing here comes from a request."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from trapd.office.store.tables import statuses


class InForce(NamedTuple):
    """`lessons` has digests. It and `model` are None if the trap cannot read their files."""

    model: str | None
    lessons: list[str] | None
    settings: dict[str, str]
    office_settings: dict[str, str]


def in_force(connection: Connection, trap: str | None = None) -> dict[str, InForce]:
    """Of one trap or all. One with an older trapd reports none of this, and is left out."""
    query = select(statuses.c.trap, *statuses.c[InForce._fields])
    rows = connection.execute(query.filter_by(trap=trap) if trap else query)
    return {
        row.trap: InForce(*row[1:])
        for row in rows
        if None not in (row.settings, row.office_settings)
    }
