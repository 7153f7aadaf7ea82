"""Reads what traps send. None of it is trusted."""

import re
from datetime import datetime, timezone
from typing import Annotated, Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime, BaseModel, Field, FiniteFloat, ValidationError
from pydantic_core import from_json

from trapd.config import TRAP_ID
from trapd.config.documents import explain
from trapd.mqtt.payloads import SCHEMA, reading_from
from trapd.records import Accuracy, Alert, Reading

MOST_BYTES = 100_000
_EARLIEST, _LATEST = (datetime(year, 1, 1, tzinfo=timezone.utc) for year in (1901, 9000))
NAME = re.compile(r"[\w./-]{1,200}")
_Line = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


class _Health(BaseModel):
    kind: str
    text: str
    species: str | None = None
    code: str | None = None
    arguments: dict[str, Any] = {}


class _Lure(BaseModel):
    species: str
    changed: AwareDatetime | None = Field(None, gt=_EARLIEST, lt=_LATEST)
    expires: AwareDatetime = Field(gt=_EARLIEST, lt=_LATEST)


class Status(BaseModel):
    state: Literal["online", "asleep", "offline"]
    next_reading: AwareDatetime | None = Field(None, gt=_EARLIEST, lt=_LATEST)
    every_hours: float = Field(48, gt=0, le=10_000)
    health: list[_Health] = []
    last_sequence: int | None = Field(None, ge=0, lt=2**31)
    simulated: bool | None = None
    name: _Line | None = None
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    version: _Line | None = None
    model: _Line | None = None
    lessons: list[str] | None = None
    settings: dict[str, str] | None = None
    office_settings: dict[str, str] | None = None
    battery_volts: FiniteFloat | None = None
    free_mb: FiniteFloat | None = None
    lures: list[_Lure] = []
    accuracy: Accuracy | None = None

    def after(self, before: "Status | None") -> "Status":
        """A last will does not say what the trap has, so the last report of that stands."""
        if before is None or self.state != "offline" or self.next_reading:
            return self
        kept = "model", "lessons", "settings", "office_settings", "accuracy"
        return self.model_copy(update={name: getattr(before, name) for name in kept})


class Heard(NamedTuple):
    """A message that could be read. `name` is its topic's last level."""

    trap: str
    name: str
    record: Reading | Alert | Status
    payload: dict[str, Any]


def read_message(topic: str, data: bytes) -> Heard:
    """Raises ValueError, with the reason, for whatever cannot be read and stored."""
    if len(data) > MOST_BYTES:
        raise ValueError(f"over the limit of {MOST_BYTES} bytes")
    try:
        _, trap, name = topic.split("/")
        payload = from_json(data)  # it refuses deep nesting, and text that is not Unicode
        if payload["schema"] != SCHEMA:
            raise ValueError("another schema; upgrade trapd")
        if payload["trap"] != trap or not TRAP_ID.fullmatch(trap):
            raise ValueError("its trap is not the topic's")
        if name == "status":
            return Heard(trap, name, Status.model_validate(payload), payload)
        record = Alert.model_validate(payload) if name == "alert" else reading_from(payload)
        return Heard(trap, name, checked(record), payload)
    except ValidationError as error:
        raise ValueError(explain(error)) from None
    except (LookupError, TypeError, RecursionError, OverflowError, OSError) as error:
        raise ValueError(f"not a trapd message ({type(error).__name__}: {error})") from None


def checked(record: Reading | Alert) -> Reading | Alert:
    """Raises ValueError for what a column cannot hold, since that would stop the office."""
    numbers, names = [record.revision], [record.id]
    if isinstance(record, Reading):
        ZoneInfo(record.timezone)
        counts, bounds = record.counts or {}, record.bounds or {}
        numbers += [record.sequence, record.series, *counts.values(), *(record.total_bounds or ())]
        numbers += [bound for pair in bounds.values() for bound in pair]
        times = [record.start or record.end, record.end]
        texts = [*counts, *record.species, *record.flags, *record.provisional, *record.unlured]
        texts += [record.model or "", record.runtime or ""]
        sound = 0 <= (record.nights or 0) < 4000
    else:
        names += [record.key, record.kind]
        times, texts = [record.at], [record.text, record.species or "", record.code or ""]
        sound = record.at.tzinfo is not None
    if not (
        sound
        and all(0 <= number < 2**31 for number in numbers)
        and all(_EARLIEST < time < _LATEST for time in times)
        and all(map(NAME.fullmatch, names))
        and b"\0" not in "".join(texts).encode()
    ):
        raise ValueError("a value is out of range")
    if isinstance(record, Alert):
        record.model_dump_json()  # its figures may hold text that is not Unicode
    return record
