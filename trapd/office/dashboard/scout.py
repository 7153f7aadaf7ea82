"""The scout's form. It is one page for all traps, so that a phone can keep it for use offline."""

import contextlib
import threading
from datetime import timedelta
from typing import Annotated, Any

from flask import Blueprint, abort, current_app, render_template, request
from flask.blueprints import BlueprintSetupState
from flask_wtf.csrf import generate_csrf
from pydantic import AwareDatetime, Field, ValidationError

from trapd.config.values import ZoneName
from trapd.errors import TrapError
from trapd.notices import from_fields
from trapd.office.dashboard.access import SCOUTS_PAGES, takes_upload
from trapd.office.dashboard.context import fleet, known_traps, now, settings, user_name
from trapd.office.dashboard.plain_traps import in_use
from trapd.office.review.pictures import make_room
from trapd.office.sheets.doubts import most_at_a_visit
from trapd.office.store.tables import VISIT_ID
from trapd.office.visits.entering import enter_visit, is_stored_for_good, last_counts
from trapd.office.visits.photos import checked
from trapd.office.visits.plain_traps import find_plain_trap
from trapd.office.visits.visit import STAGES, Stage, Visit, find_visit
from trapd.office.visits.worker import PhotoWorker
from trapd.records import EARLIEST_DATE, MOST_BY_HAND, Record
from trapd.species import MOST_SPECIES, NOT_A_MOTH, species_key
from trapd.ui.language import gettext as _
from trapd.ui.language import species_name, translated

pages = Blueprint(SCOUTS_PAGES, __name__)
_PHOTO_BYTES = 30_000_000
_CLOCK_SLACK = timedelta(hours=12)
# So many of the server's four threads may wait for a photo's check. Other photos get it later.
_CHECKING = threading.BoundedSemaphore(2)
_Share = Annotated[float, Field(ge=0, le=1)]


class Sent(Record):
    """The phone makes the `id`. A scout who is `sure` was asked about a far-out number."""

    id: str = Field(pattern=r"^[0-9a-f]{12,32}$")
    trap: str = Field(pattern=r"^[\w.-]{1,64}$")
    at: AwareDatetime
    timezone: ZoneName
    counts: dict[str, Annotated[int, Field(ge=0, le=MOST_BY_HAND)]] = Field(
        {}, max_length=MOST_SPECIES
    )
    sure: bool = False
    emptied: bool
    new_lure: bool = False
    stage: Stage | None = None
    note: str = Field("", max_length=1000, pattern=r"^[^\x00]*$")
    corners: tuple[tuple[_Share, _Share], ...] | None = Field(None, min_length=4, max_length=4)


@pages.record_once
def _add_worker(state: BlueprintSetupState) -> None:
    """It is not the one that counts, so that a scout never waits for the model."""
    state.app.extensions["photo_worker"] = PhotoWorker(state.app.extensions["settings"].store)


@pages.get("/visit")
def form() -> Any:
    plain, traps = in_use(), known_traps()
    with fleet().engine.connect() as connection:
        last = last_counts(connection, [one.trap for one in plain], now())
    shown = [
        {
            "id": one.trap,
            "name": traps[one.trap].title,
            "takesPhotos": one.liner_mm is not None,
            "species": [
                {
                    "key": key,
                    "name": species_name(key),
                    "most": most_at_a_visit(last[one.trap, key]),
                }
                for key in one.lures
            ],
        }
        for one in plain
    ]
    return render_template("scout.html", traps=shown, stages=STAGES, most=MOST_BY_HAND)


@pages.get("/visit-offline.js")
def service_worker() -> Any:
    """It can serve only pages beside or below its own address."""
    return current_app.send_static_file("scout_offline.js")


@pages.get("/visit/token")
def token() -> Any:
    """That of a page which the phone has kept may be from an earlier login."""
    return {"token": generate_csrf()}


@pages.post("/visit")
@takes_upload(_PHOTO_BYTES)
def take_visit() -> Any:
    """Once this answers 200, the phone forgets the visit."""
    try:
        sent = Sent.model_validate_json(request.form.get("visit", ""))
    except ValidationError:
        abort(400)
    original = request.files["photo"].read() if "photo" in request.files else None
    visit = _visit_of(sent, has_photo=original is not None)
    with fleet().engine.connect() as connection:
        stored = find_visit(connection, visit.id)
    if stored is None or not is_stored_for_good(stored, visit):
        pictures: dict[str, bytes] = {}
        if original is not None:
            visit, pictures = _checked_if_free(visit, original)
            pictures["original"] = original
        with fleet().writing() as connection:
            stored = enter_visit(connection, visit, pictures, now(), sent.sure)
            make_room(connection, visit.trap, settings().pictures_mb * 10**6)
    said = stored.problem if stored.photo == "refused" else stored.question
    return {
        "stored": sent.id,
        "refused": stored.photo == "refused",
        "warning": translated(from_fields(said)) if said else None,
    }


def _visit_of(sent: Sent, has_photo: bool) -> Visit:
    with fleet().engine.connect() as connection:
        plain = find_plain_trap(connection, sent.trap, now())
    if plain is None:
        abort(422, _("The office has no such plain trap."))
    if not EARLIEST_DATE < sent.at < now() + _CLOCK_SLACK:
        abort(422, _("That day has not come, or is too long ago. Check the phone's date."))
    if any(key in ("", NOT_A_MOTH) or key != species_key(key[:100]) for key in sent.counts):
        abort(400)
    if has_photo and plain.liner_mm is None:
        abort(422, _("The office must first enter the size of this trap's liner."))
    return Visit(
        **sent.model_dump(exclude={"id", "counts", "sure"}),
        id=VISIT_ID + sent.id,
        who=user_name(),
        lures=plain.lures,
        counts=sent.counts or None,
        photo="new" if has_photo else None,
        liner_mm=plain.liner_mm,
    )


def _checked_if_free(visit: Visit, original: bytes) -> tuple[Visit, dict[str, bytes]]:
    if _CHECKING.acquire(blocking=False):
        try:
            with contextlib.suppress(TrapError):  # it is tried again before it is counted
                return checked(current_app.extensions["photo_worker"], visit, original)
        finally:
            _CHECKING.release()
    return visit, {}
