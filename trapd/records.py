"""The plain data that the parts pass. Times are UTC until they are shown."""

import hashlib
import math
import struct
import uuid
from datetime import datetime, timedelta, timezone
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, WrapValidator

EARLIEST_DATE = datetime(2020, 1, 1, tzinfo=timezone.utc)  # a clock before this was never set
IMPORTED = "imported"  # the flag of a reading that no camera trap sent
VISIT = "visit"  # and of those among them that a scout entered
MOST_BY_HAND = 20_000  # moths of one species on one tray
Box = tuple[float, float, float, float]
# The tray's corners, as shares of the photo's width and height.
Corners = tuple[tuple[float, float], ...]
# Validation would turn a Notice into a plain string.
_KEEP_NOTICE = WrapValidator(lambda value, check: value if isinstance(value, str) else check(value))
Purpose = Literal["catch", "before_sweep", "baseline", "fresh"]
# A sheet of crops has so many in a row. A crop's side is so many times its moth's length.
CROP_COLUMNS, CROP_MARGIN = 8, 1.6
RecordT = TypeVar("RecordT", bound="Record")


def new_id() -> str:
    return str(uuid.uuid4())


def utc_now() -> datetime:
    return datetime.now(timezone.utc)


def id_of_place(box: Box) -> str:
    """A moth is named for the box in which it was first seen."""
    return hashlib.blake2b(struct.pack("<4d", *box), digest_size=6).hexdigest()


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, protected_namespaces=(), defer_build=True)

    def but(self: RecordT, **changes: Any) -> RecordT:
        return self.model_copy(update=changes)


class Stamp(Record):
    """A moment. Within one boot, uptime orders and dates it whatever the clock says."""

    at: datetime
    boot: str
    uptime_seconds: float
    trusted: bool

    def seconds_since(self, earlier: "Stamp | None") -> float:
        """Infinite where it cannot be known, so that a clock set back ends a wait."""
        if earlier is None:
            return math.inf
        if earlier.boot == self.boot:
            return self.uptime_seconds - earlier.uptime_seconds
        return (self.at - earlier.at).total_seconds() if self.at >= earlier.at else math.inf


class Moth(Record):
    """`score` is the detector's belief in a moth, and `certainty` the identifier's in its name.

    Within its capture a moth keeps its `id` through corrections and recounts. One that is not
    `sure` is counted, but lies so near the threshold that the lower bound leaves it out.
    It has `arrived` if the trap has seen its place without it. If not, it may be a fixture.
    In a heap, so many more moths are estimated to lie `buried` under it. They count as it does.
    The look-alikes of one capture share a `group_number`. One without a name `could_be` these.
    """

    id: str = ""
    box: Box
    species: str
    score: float
    certainty: float = 1
    sure: bool = True
    new: bool = True
    arrived: bool = True
    reviewed: bool = False
    buried: int = 0
    group_number: int | None = None
    could_be: tuple[str, ...] = ()

    def model_post_init(self, _: Any) -> None:
        if not self.id:
            self.__dict__["id"] = id_of_place(self.box)

    def holds(self, x: float, y: float) -> bool:
        return self.box[0] <= x <= self.box[2] and self.box[1] <= y <= self.box[3]


class Count(Record):
    """What the model saw in one photo.

    `doubtful` finds are under the threshold, and may be moths. `fixtures` were not counted, since
    the clean tray shows them. `hidden` is how many more moths there may be, that have no box and
    are not counted. An `uncertain` count is one that the model cannot vouch for. The moths of the
    species `lure` have their name from the trap's only lure.
    """

    moths: tuple[Moth, ...]
    doubtful: tuple[Moth, ...] = ()
    fixtures: tuple[Box, ...] = ()
    hidden: int = 0
    uncertain: bool = False
    model: str
    runtime: str
    species: tuple[str, ...]
    provisional: tuple[str, ...] = ()
    crowded: bool = False
    compared: bool = True
    lure: str | None = None
    runtime_note: str | None = None


class PhotoFile(Record):
    """A photo that decodes. `doubt` says why it is refused, and `flags` name lesser faults."""

    file: str
    width: int
    height: int
    size_bytes: int
    digest: str
    doubt: Annotated[str | None, _KEEP_NOTICE] = None
    flags: tuple[str, ...] = ()


class Capture(Record):
    """One try at a photo of the tray.

    A `catch` capture yields a reading. So does one `before_sweep`, which is taken when counting
    was slow. A `baseline` follows a sweep, and a `fresh` one a service.
    `earlier` is the capture whose moths are old, and `since` the one that began the period.
    """

    id: str
    sequence: int
    purpose: Purpose
    stamp: Stamp
    width_mm: float | None
    series: int = 1
    scheduled: bool = False
    source: str | None = None
    photo: PhotoFile | None = None
    problem: str | None = None
    earlier: str | None = None
    since: str | None = None
    baseline_unknown: bool = False
    gap: str | None = None
    count: Count | None = None
    awaits_count: bool = False
    photo_deleted: bool = False

    @property
    def usable(self) -> bool:
        return self.problem is None

    @property
    def counted_width_mm(self) -> float:
        """A capture is counted only once its width is known."""
        assert self.width_mm
        return self.width_mm


class Sweep(Record):
    id: str
    after_capture: int
    stamp: Stamp


class Judgement(Record):
    """A person's word on one place in a capture: a species, `unidentified` or `not_a_moth`.

    `moth_id` names the moth. Without it, the moth is the one that lies in the box. Those made
    together share a `tap`. One with `undone_by`, the tap that took it back, has no effect.
    """

    id: str
    moth_id: str | None = None
    box: Box
    species: str
    tap: str | None = None
    undone_by: str | None = None


class Correction(Judgement):
    """A judgement as the trap stores it."""

    capture_id: str
    stamp: Stamp


class DeskCorrection(Record):
    """A judgement from the office. Without a species, it takes back the desk's on that moth.

    The desk had `seen` so many of the capture's corrections. A missed moth is none of those that
    it lies `beside`.
    """

    id: str = Field(min_length=1, max_length=40)
    moth_id: str = Field(min_length=1, max_length=40)
    box: Box
    species: str | None = Field(min_length=1, max_length=100)
    seen: int = Field(ge=0)
    beside: tuple[str, ...] = ()


class PeriodStart(Record):
    """What a catch depends on, of the photos before it.

    So many moths were `hidden` then. After a `gap`, the last usable photo is older than the period.
    The moths `new_after_sweep` may have landed just then, or be old ones that the sweep has marred.
    """

    hidden: int = 0
    new_after_sweep: dict[str, int] = {}
    baseline_unknown: bool = False
    gap: bool = False


class Findings(Record):
    """A reading's list of moths, from which an office can work out its counts as the trap does.

    `count` is what the model saw, in a photo of `width` by `height` pixels. `end` is None if the
    clock was not trusted. `thresholds` are the trap's `alerts.per_night`, and `listed` its
    `trap.species`, which the model may not all know yet. The trap takes `most_corrections` in one
    request.
    """

    revision: int
    end: datetime | None
    nights: int | None
    width: int
    height: int
    width_mm: float
    start: PeriodStart
    count: Count
    corrections: tuple[Judgement, ...] = ()
    thresholds: dict[str, float] = {}
    listed: tuple[str, ...] = ()
    most_corrections: int = 30


class Reading(Record):
    """A catch as it is published. It has the id of its capture.

    `bounds` has each species' lower and upper count, and `total_bounds` the same for all moths
    together. Both are None where the count stands alone. Without `counts`, `species` has those
    that there is no data for, unless they are the four targets.
    """

    trap: str
    id: str
    revision: int
    sequence: int
    start: datetime | None
    end: datetime
    nights: int | None
    counts: dict[str, int] | None
    bounds: dict[str, tuple[int, int]] | None = None
    total_bounds: tuple[int, int] | None = None
    species: tuple[str, ...] = ()
    provisional: tuple[str, ...] = ()
    unlured: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    model: str | None = None
    runtime: str | None = None
    series: int = 1
    timezone: str = "UTC"
    simulated: bool = False

    def model_post_init(self, _: Any) -> None:
        if self.bounds and self.total_bounds is None:
            lower, upper = map(sum, zip(*self.bounds.values(), strict=True))
            self.__dict__["total_bounds"] = lower, upper

    @property
    def is_between_catches(self) -> bool:
        """It has only the minutes before a sweep, or a service. It is never the latest catch."""
        return "before_sweep" in self.flags or ("service" in self.flags and self.nights == 0)

    @property
    def per_night(self) -> dict[str, float] | None:
        if self.counts is None or not self.nights:
            return None
        return {key: round(count / self.nights, 3) for key, count in self.counts.items()}


class Alert(Record):
    """`key` names the event, so that it alerts once. Each change of state is a revision.

    `code` and `arguments` are those of the notice from which `text` was made.
    """

    trap: str
    id: str
    revision: int = 1
    key: str
    kind: str
    species: str | None = None
    state: Literal["raised", "cleared", "withdrawn"] = "raised"
    at: datetime
    text: str
    code: str | None = None
    arguments: dict[str, Any] = {}
    figures: dict[str, Any] = {}
    simulated: bool = False


class Check(Record):
    """What the `model` counted in a capture before anyone looked, and what a `person` then found.

    A review checks the new moths, and has no `person` until it is finished. A count `by_hand` is of
    the whole tray.
    """

    capture_id: str
    sequence: int
    model: dict[str, int]
    person: dict[str, int] | None = None
    by_hand: bool = False


class Agreement(Record):
    """The moths of the checked trays, as the `model` and a `person` counted them.

    `error` adds up how far each tray was off, and `bias` lets too many and too few cancel. Both are
    shares of the person's count, and None where that is 0.
    """

    model_config = ConfigDict(allow_inf_nan=False)

    model: int
    person: int
    error: float | None
    bias: float | None


class Accuracy(Record):
    """A trap's accuracy card, over its newest `checks`. It `needs_more` of them, or not."""

    checks: int
    total: Agreement
    species: dict[str, Agreement]
    needs_more: bool


class Lure(Record):
    """An entry in the lure log: a new lure, or with no life, that the lure was taken out.

    While `at` comes from a doubtful clock, `boot` and `uptime_seconds` can date it again.
    """

    id: str
    species: str
    at: datetime
    life_days: int
    boot: str | None = None
    uptime_seconds: float | None = None

    @property
    def is_taken_out(self) -> bool:
        return self.life_days == 0

    @property
    def expires(self) -> datetime:
        return self.at + timedelta(days=self.life_days)


class Message(Record):
    """A retained message replaces any unsent one on its topic."""

    topic: str
    payload: str
    retain: bool = False

    @property
    def encoded(self) -> bytes:
        return self.payload.encode()


class RawMessage(Message):
    """One that is not text. It is never stored."""

    payload: str = ""
    data: bytes

    @property
    def encoded(self) -> bytes:
        return self.data


class BackedClock(Record):
    """At `stamp`, the real-time clock that runs with the power off read `seconds`.

    `wakes_at` is the trap's time at the alarm, if the board went to sleep then.
    """

    stamp: Stamp
    seconds: int
    wakes_at: datetime | None = None


class Resent(Record):
    """How often the trap has sent what one receipt lacks, and when it last did."""

    receipt: str
    tries: int
    stamp: Stamp


class Answer(Record):
    """A trap's word on an office's request. `sequence` is that of its last reading then."""

    id: str
    kind: str
    state: str
    reason: dict[str, Any] | None
    result: dict[str, Any]
    sequence: int


class TrustedOffice(Record):
    """The `key` that a trap trusts, and the last list of requests that it took."""

    configured_key: str
    key: str
    serial: int = 0
    digest: str = ""


class DataUse(Record):
    """At `stamp` the data budget's own clock read `seconds`. `by_day` has the bytes of its days."""

    stamp: Stamp
    seconds: float = 0
    by_day: dict[int, int] = {}


class State(Record):
    """Where the trap is in its routine.

    `catch_unrecorded` holds from the start of a service until the catch is photographed.
    From `recount_from` on, the photos were counted with other lures than the log now has.
    `untaught` lists the captures whose corrections the trap has not learned from yet.
    `unsent_findings` has the readings whose moths the office lacks, and if it lacks a preview too.
    `trap` is its id, and `first_capture` the sequence of the first capture under that id.
    """

    simulated: bool
    trap: str | None = None
    first_capture: int = 1
    resent: Resent | None = None
    broker_packet_bytes: int | None = None
    series: int = 1
    last_scheduled: Stamp | None = None
    hurry: bool = False
    tries: int = 0
    last_try: Stamp | None = None
    chore_tries: int = 0
    last_chore: Stamp | None = None
    capturing: Capture | None = None
    service_began: Stamp | None = None
    service_ended: Stamp | None = None
    catch_unrecorded: bool = False
    ticked_lures: tuple[str, ...] = ()
    recount_from: datetime | None = None
    untaught: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    unsent_findings: dict[str, bool] = {}
    data_use: DataUse | None = None
    needs_fresh_capture: bool = False
    sweep_held_from: Stamp | None = None
    clock: Stamp | None = None
    system_time: datetime | None = None
    backed_clock: BackedClock | None = None
    office: TrustedOffice | None = None
    # What the office has set, and what the config said at that time.
    office_settings: dict[str, tuple[str, str | None]] = {}
    # After a change of schedule, the least time from `last_scheduled` to the next reading.
    schedule_pause_seconds: float = 0
    # What was set on the field page, and what the config said at that time.
    measured_width_mm: tuple[float, float | None] | None = None
    mended_outline: tuple[Corners, Corners | None] | None = None
