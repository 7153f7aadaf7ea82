"""Plain traps: those with no camera, which a scout visits."""

import re
from collections import defaultdict
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.store.tables import LURE_DAYS, VISIT_DAYS, plain_traps, traps
from trapd.office.store.traps import all_traps, set_trap
from trapd.records import Record
from trapd.species import TARGETS, in_order
from trapd.storage.columns import fields_of
from trapd.storage.inserts import save_records
from trapd.storage.tables import counts, readings

COMMON_SPECIES = (*TARGETS, "fall_armyworm", "black_cutworm", "corn_earworm", "codling_moth")
_LAST_SEASON = timedelta(days=400)


class PlainTrap(Record):
    """Without `liner_mm`, the lengths of its liner's sides, a photo has no scale."""

    trap: str
    lures: tuple[str, ...]
    liner_mm: tuple[float, float] | None = None
    visit_days: int = VISIT_DAYS
    lure_days: int = LURE_DAYS
    added_at: datetime


def all_plain_traps(
    connection: Connection, now: datetime, only: str | None = None
) -> dict[str, PlainTrap]:
    """A trap that came with an import has its sheet's species as lures, until it is described."""
    plain = select(traps.c.trap).where(traps.c.hand_counted)
    if only is not None:
        plain = plain.where(traps.c.trap == only)
    rows = connection.execute(select(plain_traps).where(plain_traps.c.trap.in_(plain)))
    found = {row.trap: PlainTrap(**fields_of(plain_traps, row)) for row in rows}
    undescribed = plain.where(traps.c.trap.not_in(select(plain_traps.c.trap)))
    counted = select(readings.c.trap, counts.c.species).join_from(readings, counts).distinct()
    counted = counted.where(counts.c["count"].is_not(None), readings.c.trap.in_(undescribed))
    species: dict[str, list[str]] = defaultdict(list)
    for trap, key in connection.execute(counted.where(readings.c.ended_at > now - _LAST_SEASON)):
        species[trap].append(key)
    for trap in connection.scalars(undescribed):
        found[trap] = PlainTrap(trap=trap, lures=tuple(in_order(species[trap])), added_at=now)
    return found


def find_plain_trap(connection: Connection, trap: str, now: datetime) -> PlainTrap | None:
    return all_plain_traps(connection, now, trap).get(trap)


def save_plain_trap(connection: Connection, plain: PlainTrap) -> None:
    set_trap(connection, plain.trap, hand_counted=True)
    save_records(connection, plain_traps, [plain])


def id_for_new_trap(connection: Connection, name: str) -> str:
    """A name is given once, since scouts and sheets know a trap by it."""
    known = all_traps(connection)
    if name.casefold() in {trap.title.casefold() for trap in known.values()}:
        raise UsageError(Notice("trap_name_taken", name=name))
    words = "-".join(re.findall(r"[^\W_]+", name))[:50] or "trap"
    taken = {trap.casefold() for trap in known}
    made, number = words, 1
    while made.casefold() in taken:
        number += 1
        made = f"{words}-{number}"
    return made
