"""The settings that an office gives its traps."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection, func, select

from trapd.config.settings import THRESHOLD
from trapd.errors import UsageError
from trapd.mqtt.requests import Setting
from trapd.notices import Notice
from trapd.office.requests.queue import add_request
from trapd.office.store.audit import record_change
from trapd.office.store.tables import last_answers, requests, statuses
from trapd.office.store.tables import traps as known
from trapd.species import TARGETS, count_keys
from trapd.storage.tables import counts, readings

_RECENT_READINGS = 3000
_RECENT_REQUESTS = 15_000


@dataclass
class Standing:
    """How many traps have each value of one setting. A pending None takes the setting back."""

    in_force: Counter[str | None] = field(default_factory=Counter)
    pending: Counter[str | None] = field(default_factory=Counter)
    from_office: int = 0
    refused: int = 0


def settings_of(
    connection: Connection, trap: str | None, keys: Sequence[str]
) -> dict[str, Standing]:
    """Of one trap or all. `pending` and `refused` are about each trap's newest request."""
    found = {key: Standing() for key in keys}
    said = select(*last_answers.c["settings", "from_office"])
    asked = select(*requests.c["trap", "body", "state"]).order_by(requests.c.number.desc())
    asked = asked.where(requests.c.kind == Setting.kind, requests.c.state != "cancelled")
    if trap:
        said, asked = said.where(last_answers.c.trap == trap), asked.where(requests.c.trap == trap)
    for in_force, from_office in connection.execute(said):
        for key, standing in found.items():
            standing.in_force[in_force.get(key)] += 1
            standing.from_office += key in from_office
    seen = set()
    for of_trap, body, state in connection.execute(asked.limit(_RECENT_REQUESTS)):
        if (key := body["key"]) in found and (of_trap, key) not in seen:
            seen.add((of_trap, key))
            found[key].refused += state == "refused"
            if state == "pending":
                found[key].pending[body["value"]] += 1
    return found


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
        trap = traps[0] if len(traps) == 1 else None
        detail = " ".join(filter(None, [setting.key, setting.value, _several(traps)]))
        what = "Took back a setting" if setting.value is None else "Sent a setting"
        record_change(connection, who, what, now, trap, detail)


def _check_species(connection: Connection, species: str) -> None:
    if species in TARGETS or connection.scalar(
        select(1).where(counts.c.species == species).limit(1)
    ):
        return
    known = ", ".join(counted_species(connection))
    raise UsageError(Notice("setting_species_unknown", unknown=species, known=known))


def _several(traps: Sequence[str]) -> str | None:
    return f"(× {len(traps)})" if len(traps) > 1 else None
