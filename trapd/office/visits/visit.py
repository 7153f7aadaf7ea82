"""What a scout found at a plain trap, as the office keeps it."""

from datetime import date, datetime
from typing import Any, Literal, get_args
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, Connection, select

from trapd.notices import Notice, from_fields
from trapd.office.store.tables import visits
from trapd.records import Check, Corners, Record
from trapd.storage.columns import fields_of
from trapd.storage.inserts import save_records

Stage = Literal["seedling", "whorl", "tasselling", "silking", "grain_fill", "mature", "other"]
STAGES: tuple[Stage, ...] = get_args(Stage)


class Visit(Record):
    """It has the id of its reading.

    Typed `counts` are the new moths, and come before the photo's. The trap was `emptied` if the
    scout changed the liner or took every moth off it.

    A `photo` is `new`, then `checked` and straightened, then `counted`. Its scale comes from the
    liner's `corners` and `liner_mm`, unless its `width_mm` is given. `counted_against` names what
    the old moths were known from then. `problem` says why it is refused, or not counted yet.

    While there is a `question`, the count is held back. It and `problem` are notices.
    """

    id: str
    trap: str
    at: datetime
    timezone: str
    who: str
    lures: tuple[str, ...]
    counts: dict[str, int] | None = None
    emptied: bool
    new_lure: bool = False
    stage: Stage | None = None
    note: str = ""
    photo: Literal["new", "checked", "counted", "refused"] | None = None
    corners: Corners | None = None
    liner_mm: tuple[float, float] | None = None
    width_mm: float | None = None
    photo_flags: tuple[str, ...] = ()
    counted_against: str | None = None
    problem: dict[str, Any] | None = None
    question: dict[str, Any] | None = None
    mended: bool = False
    removed: Literal["count", "visit"] | None = None
    review: Check | None = None
    untaught: bool = False

    @property
    def day(self) -> date:
        return self.at.astimezone(ZoneInfo(self.timezone)).date()

    @property
    def has_good_photo(self) -> bool:
        return self.photo not in (None, "refused")

    @property
    def has_count(self) -> bool:
        """Or will have, once its photo is counted."""
        return self.counts is not None or self.has_good_photo

    @property
    def is_held_up(self) -> bool:
        """It has no figures until a person looks at it."""
        return not self.removed and bool(self.question or (self.problem and not self.counts))

    @property
    def why_held_up(self) -> str:
        if self.question:
            return from_fields(self.question)
        return Notice("visit_uncounted", problem=from_fields(self.problem)) if self.problem else ""

    @property
    def ends_period(self) -> bool:
        """If not, the moths that were in the trap are part of the next visit's catch."""
        return self.removed != "visit" and (self.emptied or self.has_count)


def visits_where(
    connection: Connection, *conditions: ColumnElement[bool], last: int | None = None
) -> list[Visit]:
    """Oldest first."""
    query = select(visits).where(*conditions).order_by(visits.c.at.desc(), visits.c.id.desc())
    rows = connection.execute(query.limit(last)).all()
    return [Visit.model_validate(fields_of(visits, row)) for row in reversed(rows)]


def find_visit(connection: Connection, visit_id: str) -> Visit | None:
    return next(iter(visits_where(connection, visits.c.id == visit_id)), None)


def save_visit(connection: Connection, visit: Visit) -> None:
    save_records(connection, visits, [visit])
