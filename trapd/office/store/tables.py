"""The tables that an office has beside the shared ones in `trapd.storage.tables`."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

from trapd.storage.columns import Json, Utc, Words, derived, required
from trapd.storage.tables import NAMING

OFFICE = MetaData(naming_convention=NAMING)
# An export leaves these empty.
SECRET_TABLES = ("accounts", "logins", "cookie_keys", "api_tokens")

# Every trap that the office knows. `reported` has the name and place that it last sent itself.
traps = Table(
    "traps",
    OFFICE,
    required("trap", Text, primary_key=True),
    Column("name", Text),
    Column("latitude", Double),
    Column("longitude", Double),
    required("hand_counted", Boolean),
    required("retired", Boolean),
    required("reported", Json),
    Column("site", Text),
)
sites = Table("sites", OFFICE, required("name", Text, primary_key=True), Column("area", Text))

# How a trap with no camera is baited and visited. `liner_mm` has the lengths of its liner's sides.
VISIT_DAYS, LURE_DAYS = 7, 30
plain_traps = Table(
    "plain_traps",
    OFFICE,
    required("trap", Text, primary_key=True),
    required("lures", Words),
    required("liner_mm", Json),
    required("visit_days", Integer),
    required("lure_days", Integer),
    required("added_at", Utc),
)

# Scouts' visits to plain traps, as `Visit` describes them. Each has the id of its reading, such as
# visit:4f0c9a, which no trap's message may have. `stage` is the crop's.
VISIT_ID = "visit:"
visits = Table(
    "visits",
    OFFICE,
    required("id", Text, primary_key=True),
    required("trap", Text),
    required("at", Utc),
    required("timezone", Text),
    required("who", Text),
    required("lures", Words),
    required("counts", Json),
    required("emptied", Boolean),
    required("new_lure", Boolean),
    Column("stage", Text),
    required("note", Text),
    Column("photo", Text, index=True),
    required("corners", Json),
    required("liner_mm", Json),
    Column("width_mm", Double),
    required("photo_flags", Words),
    Column("counted_against", Text),
    required("problem", Json),
    required("question", Json),
    required("is_held_up", Boolean, index=True, info=derived(lambda visit: visit.is_held_up)),
    required("mended", Boolean),
    Column("removed", Text),
    required("review", Json),
    required("reviewed", Boolean, info=derived(lambda visit: visit.review is not None)),
    required("untaught", Boolean, index=True),
    Index(None, "trap", "at"),
)

# The crop's stage at a trap, where the office has given it. Scouts give it in `visits`.
crop_stages = Table(
    "crop_stages",
    OFFICE,
    required("day", Date, primary_key=True),
    required("trap", Text, primary_key=True),
    required("stage", Text),
)

# The agronomist's table of advice. An empty `stage` stands for any.
advice_rules = Table(
    "advice_rules",
    OFFICE,
    required("species", Text, primary_key=True),
    required("stage", Text, primary_key=True),
    required("per_night", Double, primary_key=True),
    required("grade", Integer),
    required("words", Text),
)

# Who changed what.
changes = Table(
    "changes",
    OFFICE,
    required("number", Integer, primary_key=True),
    required("at", Utc),
    required("who", Text),
    required("what", Text),
    Column("trap", Text),
    required("detail", Text),
)

# A file of hand counts. `taxa` has the scientific names that its headers gave. Its readings have
# ids such as import:3:17, which no trap's message may have.
IMPORTED_ID = "import:"
imports = Table(
    "imports",
    OFFICE,
    required("number", Integer, primary_key=True),
    required("file", Text),
    required("at", Utc),
    required("who", Text),
    required("readings", Integer),
    required("first", Date),
    required("last", Date),
    required("taxa", Json),
    Column("taken_back_at", Utc),
)

# The revisions with which an import corrected the readings of earlier ones.
import_corrections = Table(
    "import_corrections",
    OFFICE,
    required("import_number", Integer, primary_key=True),
    required("trap", Text, primary_key=True),
    required("reading_id", Text, primary_key=True),
    required("revision", Integer),
)

# The place that an import gave a trap. Number 0 has a place that an import has replaced.
import_places = Table(
    "import_places",
    OFFICE,
    required("import_number", Integer, primary_key=True),
    required("trap", Text, primary_key=True),
    required("latitude", Double),
    required("longitude", Double),
)

# What a table with these headers was confirmed to mean. `first_row` is a digest, by which the same
# table is known when it has grown. `scope` names the station of a weather file.
sheet_meanings = Table(
    "sheet_meanings",
    OFFICE,
    required("number", Integer, primary_key=True),
    required("scope", Text),
    required("headers", Text),
    required("first_row", Text),
    required("meaning", Json),
    Column("import_number", Integer),
)

# Where temperatures come from. The columns from `topic` on are for a station on MQTT.
weather_stations = Table(
    "weather_stations",
    OFFICE,
    required("name", Text, primary_key=True),
    required("kind", Text),
    Column("latitude", Double),
    Column("longitude", Double),
    required("changed_at", Utc),
    Column("topic", Text),
    Column("field", Text),
    required("fahrenheit", Boolean),
    Column("timezone", Text),
)

# `parts_seen` has a bit for each three hours with a measurement. Only a day with all 8 is used.
# `measured` has what a station sent on MQTT, spikes too, from which the other columns come.
temperatures = Table(
    "temperatures",
    OFFICE,
    required("station", Text, primary_key=True),
    required("date", Date, primary_key=True),
    required("tmin_c", Double),
    required("tmax_c", Double),
    required("parts_seen", Integer),
    Column("measured", Json),
)

# The model that the office has chosen for a species. `own` has its constants unless it is shipped.
degree_day_models = Table(
    "degree_day_models",
    OFFICE,
    required("species", Text, primary_key=True),
    required("name", Text),
    required("own", Json),
)

# Each trap's latest forecast, made on `day`. It can be worked out again from the other tables.
forecasts = Table(
    "forecasts",
    OFFICE,
    required("trap", Text, primary_key=True),
    required("species", Text, primary_key=True),
    required("day", Date),
    Column("model", Text),
    required("basis", Json),
    *(
        Column(f"{stage}{end}", Date)
        for stage in ("flight", "eggs", "larvae", "third_instar", "next_flight")
        for end in ("", "_earliest", "_latest")
    ),
    Column("tested", Boolean),
)

# The flights in a year of a trap's hand counts. They hold while its counts have that `version`.
hand_flights = Table(
    "hand_flights",
    OFFICE,
    required("year", Integer, primary_key=True, autoincrement=False),
    required("trap", Text, primary_key=True),
    required("version", Text),
    required("events", Json),
)

# The forecasts in groups of like dates, as pages show them. `advice` and `region` are notices.
outlooks = Table(
    "outlooks",
    OFFICE,
    required("position", Integer, primary_key=True, autoincrement=False),
    required("species", Text),
    required("traps", Json),
    required("windows", Json),
    required("advice", Json),
    required("region", Json),
    Column("tested", Boolean),
)

# What the office has asked of each trap. `summary` and `reason` are notices.
requests = Table(
    "requests",
    OFFICE,
    required("number", Integer, primary_key=True),
    required("id", Text, unique=True),
    required("trap", Text),
    required("kind", Text),
    required("body", Json),
    required("summary", Json),
    required("state", Text),
    required("reason", Json),
    required("result", Json),
    required("queued_at", Utc),
    required("queued_by", Text),
    required("expires_at", Utc),
    Column("answered_at", Utc),
    Index(None, "state", "trap", "number", "expires_at"),
    Index(None, "state", "number"),
    Index(None, "kind", "number"),
    Index(None, "trap", "number"),
)

# What each trap that takes requests last said of itself, on the topic answers.
last_answers = Table(
    "last_answers",
    OFFICE,
    required("trap", Text, primary_key=True),
    required("key", Text),
    required("serial", BigInteger),
    required("last_sequence", Integer),
    required("every_hours", Double),
    required("problem", Json),
    required("settings", Json),
    required("from_office", Json),
    required("digest", Text),
    required("heard_at", Utc),
)

# A reading's list of moths as its trap packed it. `edits` orders the lists of one revision.
# `priority` is null unless the reading waits for review.
moth_lists = Table(
    "moth_lists",
    OFFICE,
    required("trap", Text, primary_key=True),
    required("reading_id", Text, primary_key=True),
    required("revision", Integer),
    required("edits", Integer),
    required("taken_at", Utc),
    Column("priority", Double),
    required("reasons", Words),
    required("unchecked", Integer),
    Column("reviewed_at", Utc, index=True),
    required("file", LargeBinary),
    Index(None, "priority", "trap", "reading_id"),
)

# `kind` is tray, crops or photo, or the original from which a scout's photo was straightened.
pictures = Table(
    "pictures",
    OFFICE,
    required("trap", Text, primary_key=True),
    required("reading_id", Text, primary_key=True),
    required("kind", Text, primary_key=True),
    required("digest", Text),
    required("width", Integer),
    required("height", Integer),
    required("received_at", Utc),
    required("size_bytes", Integer),
    required("moth_ids", Words),
    required("jpeg", LargeBinary),
    Index(None, "trap", "size_bytes"),
)

# The pieces of files that are not whole yet.
picture_pieces = Table(
    "picture_pieces",
    OFFICE,
    required("trap", Text, primary_key=True),
    required("file", Text, primary_key=True),
    required("number", Integer, primary_key=True),
    required("size_bytes", Integer),
    required("data", LargeBinary),
)

# What people have said of moths at the desk. None is ever changed: an undo is another row.
desk_corrections = Table(
    "desk_corrections",
    OFFICE,
    required("number", Integer, primary_key=True),
    required("id", Text),
    required("trap", Text),
    required("reading_id", Text),
    required("moth_id", Text),
    *(required(name, Double) for name in ("x1", "y1", "x2", "y2")),
    Column("species", Text),
    required("seen", Integer),
    required("beside", Words),
    required("tap", Text),
    Column("undoes", Text),
    required("who", Text),
    required("at", Utc),
    required("request_id", Text),
    required("awaits_answer", Boolean, index=True),
    Index(None, "trap", "reading_id"),
)

# A revision as its trap sent it, while `readings` has it with corrections from the desk.
readings_as_sent = Table(
    "readings_as_sent",
    OFFICE,
    required("trap", Text, primary_key=True),
    required("reading_id", Text, primary_key=True),
    required("revision", Integer),
    required("reading", Json),
)

# The office's lessons and models. `files` has each file's digest and size by its name.
rollouts = Table(
    "rollouts",
    OFFICE,
    required("sha256", Text, primary_key=True),
    required("kind", Text),
    required("name", Text),
    required("files", Json),
    required("examples", Json),
    required("added_at", Utc),
    required("added_by", Text),
)

# The alerts and overdue traps that have been weighed as news, so that each is told once. A row
# with no `subject` has the time at which its trap was first heard.
noticed = Table(
    "noticed",
    OFFICE,
    required("trap", Text, primary_key=True),
    required("subject", Text, primary_key=True),
    required("state", Text, primary_key=True),
    required("at", Utc),
)

# A copy of each alert of the office's own, since an undone import may remove the alert itself.
# From `held_at`, its withdrawal waits for the corrected import.
announced = Table(
    "announced",
    OFFICE,
    required("trap", Text, primary_key=True),
    required("id", Text, primary_key=True),
    required("at", Utc),
    required("alert", Json),
    Column("held_at", Utc),
)

# A line for a person, which gives its subject's `state`. It waits until it has `sent_at`.
notifications = Table(
    "notifications",
    OFFICE,
    required("number", Integer, primary_key=True),
    required("recipient", Text),
    required("trap", Text, index=True),
    required("subject", Text),
    required("text", Text),
    required("queued_at", Utc),
    required("tries", Integer),
    Column("tried_at", Utc),
    Column("problem", Json),
    Column("sent_at", Utc, index=True),
    Column("state", Text),
)

# Each trap's last status message.
statuses = Table(
    "statuses",
    OFFICE,
    required("trap", Text, primary_key=True),
    required("state", Text),
    Column("next_reading", Utc),
    required("every_hours", Double),
    required("health", Json),
    Column("last_sequence", Integer),
    Column("simulated", Boolean),
    Column("name", Text),
    Column("latitude", Double),
    Column("longitude", Double),
    Column("version", Text),
    Column("model", Text),
    Column("lessons", Json),
    Column("settings", Json),
    Column("office_settings", Json),
    Column("battery_volts", Double),
    Column("free_mb", Double),
    required("lures", Json),
    Column("accuracy", Json),
)

# Each trap's latest reading, if it has one, and when the office first saw that. A trap's clock
# may be wrong, so this is what decides when it is overdue.
latest_readings = Table(
    "latest_readings",
    OFFICE,
    required("trap", Text, primary_key=True),
    Column("reading_id", Text),
    required("seen_at", Utc),
    Column("read_at", Utc),
    Column("overdue_at", Utc),
    required("in_conflict", Boolean),
    required("holes", Json),
)

# Who has acknowledged a pest alert.
acknowledgements = Table(
    "acknowledgements",
    OFFICE,
    required("trap", Text, primary_key=True),
    required("id", Text, primary_key=True),
    required("who", Text),
    required("at", Utc),
)

# Who may use the dashboard. A login is known by the digest of the token in its cookie.
accounts = Table(
    "accounts",
    OFFICE,
    required("name", Text, primary_key=True),
    required("role", Text),
    required("password_hash", Text),
)
logins = Table(
    "logins",
    OFFICE,
    required("digest", Text, primary_key=True),
    required("account", Text),
    required("at", Utc),
)
cookie_keys = Table("cookie_keys", OFFICE, required("hex", Text, primary_key=True))

# The programs that may read the API. Each is known by the digest of its token.
api_tokens = Table(
    "api_tokens",
    OFFICE,
    required("name", Text, primary_key=True),
    required("digest", Text, unique=True),
    required("made_at", Utc),
    required("made_by", Text),
)

unreadable_messages = Table(
    "unreadable_messages",
    OFFICE,
    required("digest", Text, primary_key=True),
    required("topic", Text),
    required("payload", LargeBinary),
    Column("reason", Text),
    Column("received_at", Utc),
    # With these, the oldest are found without reading any payload.
    Index(None, "received_at", "digest"),
    Index(None, "topic", "received_at", "digest"),
)
