"""The payloads as models. `python -m trapd.mqtt.schemas` writes their JSON Schemas."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.json_schema import GenerateJsonSchema

from trapd.records import Accuracy

FOLDER = Path(__file__).parents[1] / "schemas"
MOST_RUNS = 2000
MOST_REQUESTS = 50
MOST_SIGNATURES = 8
FileKind = Literal["moths", "tray", "crops", "photo"]
# These limits are for subscribers. The trap does not check them, so none can hold back a reading.
Number = Annotated[int, Field(json_schema_extra={"minimum": 0})]
Ordinal = Annotated[int, Field(json_schema_extra={"minimum": 1})]
Rate = Annotated[float, Field(json_schema_extra={"minimum": 0})]
Time = Annotated[
    str, Field(json_schema_extra={"format": "date-time", "pattern": r"[+-]\d\d:\d\d$"})
]


class Payload(BaseModel):
    model_config = ConfigDict(defer_build=True, protected_namespaces=())

    schema_version: Literal[1] = Field(alias="schema")
    trap: str

    @classmethod
    def build(cls, **fields: Any) -> dict[str, Any]:
        """The payload with those of the fields that the model names."""
        payload = cls.model_validate({"schema": 1, **fields})
        return payload.model_dump(mode="json", by_alias=True, exclude_unset=True)


class Catch(Payload):
    """A reading, on the topics catch and latest."""

    id: str
    revision: Ordinal
    sequence: Ordinal
    start: Time | None = Field(alias="from")
    end: Time = Field(alias="to")
    nights: Number | None
    counts: dict[str, Number] | None
    bounds: dict[str, tuple[Number, Number]] | None
    total_bounds: tuple[Number, Number] | None = None
    species: list[str] = []
    provisional: list[str]
    unlured: list[str]
    flags: list[str]
    model: str | None
    runtime: str | None
    series: Ordinal
    timezone: str
    simulated: bool
    per_night: dict[str, Rate] | None


class Alert(Payload):
    """A pest or health alert."""

    id: str
    revision: Ordinal
    key: str
    kind: str
    species: str | None
    state: Literal["raised", "cleared", "withdrawn"]
    at: Time
    text: str
    code: str | None = None
    arguments: dict[str, Any] = {}
    figures: dict[str, Any]
    simulated: bool


class Reason(BaseModel):
    model_config = ConfigDict(defer_build=True)

    text: str
    code: str | None = None
    arguments: dict[str, Any] = {}


class Fault(Reason):
    kind: str
    species: str | None


class LureDates(BaseModel):
    species: str
    changed: Time
    expires: Time


class LastWill(Payload):
    """The broker sends this when a trap drops out, so it holds only what stays true."""

    state: Literal["online", "asleep", "offline"]
    version: str
    simulated: bool
    every_hours: float


class Status(LastWill):
    """The trap's state and health. The last will has the required fields only."""

    name: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    next_reading: Time | None = None
    health: list[Fault] = Field(default_factory=list)
    in_service: bool | None = None
    clock_trusted: bool | None = None
    model: str | None = None
    lessons: list[str] | None = Field(None, description="The SHA-256 of each from an office.")
    settings: dict[str, str] | None = Field(None, description="The settings in force.")
    office_settings: dict[str, str] | None = Field(None, description="Those that an office set.")
    runtime: str | None = None
    runtime_note: str | None = None
    free_mb: float | None = None
    battery_volts: float | None = None
    lures: list[LureDates] = Field(default_factory=list)
    accuracy: Accuracy | None = None
    last_sequence: Ordinal | None = None


class Picture(Payload):
    """A reading's annotated tray."""

    id: str
    revision: Ordinal
    sequence: Ordinal
    simulated: bool
    jpeg: str = Field(json_schema_extra={"contentEncoding": "base64"})


class Piece(Payload):
    """A piece of a file about a reading, on the topics moths, preview and photo."""

    id: str
    kind: FileKind
    digest: str = Field(description="The first 16 hex digits of the whole file's SHA-256.")
    number: Ordinal
    pieces: Ordinal
    simulated: bool
    data: str = Field(json_schema_extra={"contentEncoding": "base64"})


class Receipt(Payload):
    """What an office has stored of a trap. The trap sends the rest again."""

    simulated: bool
    since: Time = Field(description="When the office connected to the broker.")
    first: int = Field(description="It says nothing of readings with a lower sequence.")
    readings: list[tuple[int, int, int, str]] = Field(
        max_length=MOST_RUNS,
        description="Runs: first sequence, last sequence, revision, and the checksum of their ids.",
    )
    alerts: dict[str, int] = Field(
        description="The revision of each raised alert, by the checksum of its id."
    )


class ListedRequest(BaseModel):
    model_config = ConfigDict(defer_build=True)

    id: str = Field(min_length=1, max_length=100)
    kind: str = Field(max_length=100)
    body: dict[str, Any]


class RequestList(BaseModel):
    """What the office signs: a trap's pending requests, oldest first. `more` did not fit."""

    model_config = ConfigDict(defer_build=True)

    trap: str = Field(max_length=100)
    serial: int = Field(ge=0, lt=2**53)
    until_sequence: int
    requests: list[ListedRequest] = Field(max_length=MOST_REQUESTS)
    more: bool = False


class Requests(Payload):
    """What an office asks of a trap."""

    text: str = Field(description="The list of requests, as JSON.")
    signatures: list[str] = Field(
        max_length=MOST_SIGNATURES, description="Ed25519, in base 64, one for each key."
    )


class Answer(BaseModel):
    model_config = ConfigDict(defer_build=True)

    id: str = Field(pattern=r"^[^\x00]{1,100}$")
    state: Literal["pending", "applied", "refused"]
    reason: Reason | None = None
    result: dict[str, Any] = {}


class Answers(Payload):
    """What a trap has made of its office's requests."""

    simulated: bool
    key: str = Field(pattern="^[0-9a-f]{64}$", description="The public key that it trusts.")
    serial: int = Field(ge=0, lt=2**53, description="That of the last list that it took.")
    last_sequence: int = Field(ge=0, lt=2**31)
    every_hours: float = Field(ge=1e-4, le=10_000)
    problem: Reason | None = Field(description="Why it refused the last list.")
    settings: dict[str, str] = Field(max_length=200, description="The settings in force.")
    from_office: dict[str, str] = Field(max_length=200, description="Those that the office set.")
    answers: list[Answer] = Field(max_length=2 * MOST_REQUESTS)


class CommandId(BaseModel):
    id: str = Field(min_length=1, max_length=100)


class Command(CommandId):
    """A remote command."""

    command: Literal["capture-now", "status"]
    expires: AwareDatetime


class Reply(Payload):
    """The answer to a command."""

    id: str | None
    ok: bool
    error: str | None
    result: dict[str, Any] | None
    simulated: bool


class _Plain(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_files() -> dict[Path, str]:
    files = {}
    for model in (Catch, Alert, Status, Picture, Piece, Receipt, Requests, Answers, Command, Reply):
        schema = {
            "$schema": _Plain.schema_dialect,
            **model.model_json_schema(schema_generator=_Plain),
        }
        files[FOLDER / f"{model.__name__.lower()}.json"] = json.dumps(schema, indent=2) + "\n"
    return files


if __name__ == "__main__":
    for path, text in schema_files().items():
        path.write_text(text, "utf-8")
