"""The tables that a trap and an office both have, and those that only a trap has.

To store a new field of a record, add a column of the same name. Times are UTC.
These are Core tables: SQLAlchemy's ORM would add 6 MB to the idle daemon.
"""

from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

from trapd.records import Capture
from trapd.storage.columns import Json, Utc, Words, derived, nested, required

NAMING = {
    "pk": "pk_%(table_name)s",
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
}
SHARED = MetaData(naming_convention=NAMING)
TRAP = MetaData(naming_convention=NAMING)
_ROW_NUMBER = BigInteger().with_variant(Integer(), "sqlite")

# A row for each revision of a reading.
readings = Table(
    "readings",
    SHARED,
    required("number", _ROW_NUMBER, primary_key=True),
    required("trap", Text),
    required("id", Text),
    required("revision", Integer),
    required("sequence", Integer),
    required("series", Integer),
    required("date", Date, info=derived(lambda r: r.end.astimezone(ZoneInfo(r.timezone)).date())),
    Column("started_at", Utc, info=derived(lambda r: r.start)),
    required("ended_at", Utc, info=derived(lambda r: r.end)),
    required("timezone", Text),
    Column("nights", Integer),
    Column("total_lower", Integer, info=derived(lambda r: r.total_bounds and r.total_bounds[0])),
    Column("total_upper", Integer, info=derived(lambda r: r.total_bounds and r.total_bounds[1])),
    required("provisional", Words),
    required("unlured", Words),
    required("flags", Words),
    Column("model", Text),
    Column("runtime", Text),
    required("simulated", Boolean),
    UniqueConstraint("id", "trap", "revision"),
    Index(None, "sequence"),
    Index(None, "trap", "sequence"),
    Index(None, "trap", "ended_at"),
    Index(None, "date", "nights"),
)

# A row for each species of a revision. Where there is no data, `count` is null.
counts = Table(
    "counts",
    SHARED,
    required("reading_number", _ROW_NUMBER, primary_key=True),
    required("position", Integer, primary_key=True),
    required("species", Text),
    Column("count", Integer),
    Column("lower", Integer),
    Column("upper", Integer),
    # PostgreSQL would check it for each row, which slows an office's backlog.
    ForeignKeyConstraint(["reading_number"], [readings.c.number]).ddl_if(dialect="sqlite"),
    sqlite_with_rowid=False,
)

# The same rows as `trapctl export` gives, but for the names and the zone of the two times.
CATCHES = """
CREATE VIEW catches AS
SELECT r.trap, r.id AS reading_id, r.revision, r.sequence, r.series, r.date,
    r.started_at, r.ended_at, c.species, c.count, r.nights,
    CAST(round(1.0 * c.count / nullif(r.nights, 0), 3) AS DOUBLE PRECISION) AS per_night,
    c.lower, c.upper,
    {provisional} AS provisional,
    CASE WHEN {unlured} THEN r.flags
        ELSE trim(replace(' ' || r.flags || ' ', ' lure_lapsed ', ' ')) END AS flags,
    r.model, r.simulated
FROM readings r JOIN counts c ON c.reading_number = r.number
WHERE NOT EXISTS (
    SELECT 1 FROM readings newer
    WHERE newer.id = r.id AND newer.trap = r.trap AND newer.revision > r.revision
)
""".format_map(
    {
        words: f"replace(' ' || r.{words} || ' ', ' ' || c.species || ' ', '') "
        f"<> ' ' || r.{words} || ' '"
        for words in ("provisional", "unlured")
    }
)

# An alert at its newest revision.
alerts = Table(
    "alerts",
    SHARED,
    required("trap", Text, primary_key=True),
    required("id", Text, primary_key=True),
    required("revision", Integer),
    required("key", Text),
    required("kind", Text),
    Column("species", Text),
    required("state", Text),
    required("at", Utc),
    required("text", Text),
    Column("code", Text),
    required("arguments", Json),
    required("figures", Json),
    required("simulated", Boolean),
    # It holds all that an office asks of its whole fleet's alerts, so their rows are not read.
    Index("ix_alerts_kind", "kind", "state", "at", "trap", "species", "id"),
    Index(None, "at"),
)


def _stamp() -> list[Column[Any]]:
    return [
        required("at", Utc, info=nested("stamp", "at")),
        required("boot", Text, info=nested("stamp", "boot")),
        required("uptime_seconds", Double, info=nested("stamp", "uptime_seconds")),
        required("clock_trusted", Boolean, info=nested("stamp", "trusted")),
    ]


def _box() -> list[Column[Any]]:
    """In the photo's pixels."""
    return [required(name, Double) for name in ("x1", "y1", "x2", "y2")]


def _outcome(capture: Capture) -> str:
    if capture.usable:
        return "usable"
    if capture.gap:
        return "gap"
    return "doubtful" if capture.photo else "failed"


captures = Table(
    "captures",
    TRAP,
    required("id", Text, primary_key=True),
    required("sequence", Integer),
    required("series", Integer),
    required("purpose", Text),
    required("outcome", Text, info=derived(_outcome)),
    *_stamp(),
    Column("width_mm", Double),
    required("scheduled", Boolean),
    Column("source", Text),
    Column("problem", Text),
    Column("earlier", Text, ForeignKey("captures.id")),
    Column("since", Text, ForeignKey("captures.id")),
    required("baseline_unknown", Boolean),
    Column("gap", Text),
    required("awaits_count", Boolean),
    required("photo_deleted", Boolean),
    Column("photo_file", Text, info=nested("photo", "file")),
    Column("photo_width", Integer, info=nested("photo", "width")),
    Column("photo_height", Integer, info=nested("photo", "height")),
    Column("photo_bytes", Integer, info=nested("photo", "size_bytes")),
    Column("photo_digest", Text, info=nested("photo", "digest")),
    Column("photo_doubt", Text, info=nested("photo", "doubt")),
    Column("photo_flags", Words, info=nested("photo", "flags")),
    Column("model", Text, info=nested("count", "model")),
    Column("runtime", Text, info=nested("count", "runtime")),
    Column("runtime_note", Text, info=nested("count", "runtime_note")),
    Column("model_species", Words, info=nested("count", "species")),
    Column("provisional", Words, info=nested("count", "provisional")),
    Column("crowded", Boolean, info=nested("count", "crowded")),
    Column("compared", Boolean, info=nested("count", "compared")),
    Column("lure", Text, info=nested("count", "lure")),
    Column("hidden", Integer, info=nested("count", "hidden")),
    Column("uncertain", Boolean, info=nested("count", "uncertain")),
    Index(None, "sequence"),
    Index(None, "outcome", "sequence"),
    Index(None, "awaits_count", "sequence"),
    Index(None, "clock_trusted", "boot", "sequence"),
    Index(None, "source"),
    Index(None, "photo_deleted", "photo_bytes"),
)

# What the model found, before any correction. `kind` is moth, buried, doubtful or fixture. A buried
# moth's row follows and repeats that of the moth on top of it. A fixture has only its box.
detections = Table(
    "detections",
    TRAP,
    required("capture_id", Text, ForeignKey(captures.c.id), primary_key=True),
    required("position", Integer, primary_key=True),
    required("kind", Text),
    Column("id", Text),
    *_box(),
    Column("species", Text),
    Column("score", Double),
    Column("certainty", Double),
    Column("new", Boolean),
    Column("arrived", Boolean),
    Column("reviewed", Boolean),
    Column("sure", Boolean),
    Column("group_number", Integer),
    Column("could_be", Words, server_default=""),
    sqlite_with_rowid=False,
)

corrections = Table(
    "corrections",
    TRAP,
    required("id", Text, primary_key=True),
    required("capture_id", Text, ForeignKey(captures.c.id)),
    Column("moth_id", Text),
    *_box(),
    required("species", Text),
    *_stamp(),
    Column("tap", Text),
    Column("undone_by", Text),
    Index(None, "capture_id", "id"),
)

sweeps = Table(
    "sweeps",
    TRAP,
    required("id", Text, primary_key=True),
    required("after_capture", Integer, index=True),
    *_stamp(),
)

lures = Table(
    "lures",
    TRAP,
    required("id", Text, primary_key=True),
    required("species", Text),
    required("at", Utc),
    required("life_days", Integer),
    Column("boot", Text),
    Column("uptime_seconds", Double),
    Index(None, "species", "at"),
)

# The remote commands that have run, so that none runs twice.
commands = Table("commands", TRAP, required("id", Text, primary_key=True))

# The trap's answer to each request of an office, so that none is applied twice.
answers = Table(
    "answers",
    TRAP,
    required("id", Text, primary_key=True),
    required("kind", Text),
    required("state", Text),
    required("reason", Json),
    required("result", Json),
    required("sequence", Integer),
)

# A row for each field of `State`, and one for the number of the last journal entry applied.
state = Table("state", TRAP, required("name", Text, primary_key=True), required("value", Json))

outbox = Table(
    "outbox",
    TRAP,
    required("number", Integer, primary_key=True),
    required("topic", Text),
    required("payload", Text),
    required("retain", Boolean),
    Index(None, "topic", "number"),
    # A number is never used twice, or a late acknowledgement could remove a newer message.
    sqlite_autoincrement=True,
)
