"""The settings that an office gives its traps."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select

from trapd.config.settings import THRESHOLD
from trapd.errors import UsageError
from trapd.mqtt.requests import Setting, SettingAgain
from trapd.mqtt.schemas import Answers
from trapd.notices import Notice
from trapd.office.requests.in_force import in_force
from trapd.office.requests.queue import add_request
from trapd.office.store.audit import record_for_traps
from trapd.office.store.tables import last_answers, requests, statuses
from trapd.office.store.tables import traps as known
from trapd.species import TARGETS, count_keys
from trapd.storage.tables import counts, readings

_RECENT_READINGS = 3000
_RECENT_REQUESTS = 15_000


@dataclass
class SettingTally:
    """How many traps have each value of one setting. A pending None takes the setting back.

    `missing` counts those that have reported since that they lack what is `wanted`.
    """

    in_force: Counter[str | None] = field(default_factory=Counter)
    from_office: int = 0
    wanted: Counter[str] = field(default_factory=Counter)
    missing: int = 0
    pending: Counter[str | None] = field(default_factory=Counter)
    refused: int = 0


def wanted_settings(connection: Connection, trap: str | None) -> dict[tuple[str, str], Any]:
    """By trap and key, the newest request that is not cancelled."""
    asked = select(*requests.c["trap", "id", "body", "state"]).order_by(requests.c.number.desc())
    asked = asked.where(requests.c.kind.in_([Setting.kind, SettingAgain.kind]))
    asked = asked.where(requests.c.state != "cancelled").limit(_RECENT_REQUESTS)
    rows = connection.execute(asked.filter_by(trap=trap) if trap else asked).all()
    return {(row.trap, row.body["key"]): row for row in reversed(rows)}


def tally_settings(
    connection: Connection, trap: str | None, keys: Sequence[str]
) -> dict[str, SettingTally]:
    """Of one trap or all."""
    found, reports = {key: SettingTally() for key in keys}, in_force(connection, trap)
    for report in reports.values():
        for key, tally in found.items():
            tally.in_force[report.settings.get(key)] += 1
            tally.from_office += key in report.office_settings
    for (of_trap, key), request in wanted_settings(connection, trap).items():
        if key not in found:
            continue
        tally, value = found[key], request.body["value"]
        if request.state == "refused":
            tally.refused += 1
        elif request.state == "pending":
            tally.pending[value] += 1
        elif value is not None:
            tally.wanted[value] += 1
            if of_trap in reports and reports[of_trap].office_settings.get(key) != value:
                tally.missing += 1
    return found


def send_lost_settings(
    connection: Connection, said: Answers, had: dict[str, str], now: datetime
) -> None:
    """Those that the trap `had` from the office, and lacks now though its config is the same."""
    lost = sorted(had.keys() - said.from_office.keys())
    wanted = wanted_settings(connection, said.trap) if lost else {}
    for key in lost:
        request, in_file = wanted.get((said.trap, key)), said.settings.get(key)
        if not request or request.state != "applied" or request.body["value"] is None:
            continue
        result = connection.scalar(select(requests.c.result).filter_by(id=request.id))
        if result == {"in_file": in_file}:
            value = request.body["value"]
            again = SettingAgain(key=key, value=value, first=request.id, in_file=in_file)
            add_request(connection, [said.trap], again, "office", now)


def reachable_traps(connection: Connection) -> dict[str, bool]:
    """Each trap on the broker that is not retired, and whether it is known to take requests."""
    with_key = set(connection.scalars(select(last_answers.c.trap)))
    heard = with_key.union(connection.scalars(select(statuses.c.trap)))
    heard.difference_update(connection.scalars(select(known.c.trap).where(known.c.retired)))
    return {trap: trap in with_key for trap in sorted(heard)}


def counted_species(connection: Connection) -> list[str]:
    """Those of the newest readings."""
    newest = connection.scalar(select(func.max(readings.c.number))) or 0
    recent = select(counts.c.species).where(counts.c.reading_number > newest - _RECENT_READINGS)
    return count_keys(connection.scalars(recent.distinct()))


def queue_settings(
    connection: Connection,
    traps: Sequence[str],
    settings: Sequence[Setting],
    who: str,
    now: datetime,
) -> None:
    for setting in settings:
        if setting.key.startswith(THRESHOLD) and setting.value is not None:
            _check_species(connection, setting.key.removeprefix(THRESHOLD))
        add_request(connection, traps, setting, who, now)
        detail = " ".join(filter(None, [setting.key, setting.value]))
        what = "Took back a setting" if setting.value is None else "Sent a setting"
        record_for_traps(connection, who, what, now, traps, detail)


def _check_species(connection: Connection, species: str) -> None:
    if species in TARGETS or connection.scalar(
        select(1).where(counts.c.species == species).limit(1)
    ):
        return
    known = ", ".join(counted_species(connection))
    raise UsageError(Notice("setting_species_unknown", unknown=species, known=known))
