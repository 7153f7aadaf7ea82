"""The review queue, and a reading's page, on which its moths are reviewed."""

import io
from typing import Any
from zoneinfo import ZoneInfo

from flask import (
    Blueprint,
    abort,
    flash,
    get_template_attribute,
    redirect,
    render_template,
    request,
    send_file,
    url_for,
)
from pydantic import Field, ValidationError
from sqlalchemy import Connection, select

from trapd.errors import TrapError
from trapd.mqtt.desk_requests import PhotoWish
from trapd.office.dashboard.context import changed, fleet, now, user_name
from trapd.office.requests.queue import QueuedRequest, add_request, find_requests
from trapd.office.review import corrections, figures, pictures, queue, sending
from trapd.office.review.moth_lists import MothList, load_list
from trapd.office.store.tables import last_answers
from trapd.office.store.traps import KnownTrap, all_traps, find_trap
from trapd.office.visits.mending import last_numbers
from trapd.office.visits.readings import apply_review
from trapd.office.visits.visit import find_visit
from trapd.records import CROP_COLUMNS, CROP_MARGIN, IMPORTED, Reading, Record
from trapd.ui.language import gettext as _
from trapd.ui.language import translated
from trapd.ui.reviewing import labels_shown, not_taken

pages = Blueprint("desk", __name__)
_LISTED = 50
_WISHES_SEARCHED = 200


class Taps(Record):
    """With `send`, the person has ended the review."""

    taps: list[corrections.DeskTap] = Field(max_length=100)
    send: bool = False


@pages.before_request
def _refuse_what_no_store_can_hold() -> None:
    if "\0" in "".join([request.path, *request.args.values()]):
        abort(404)


@pages.get("/review")
def review_queue() -> Any:
    only, priority = request.args.get("trap"), request.args.get("below", type=float)
    after = priority, request.args.get("after", ""), request.args.get("reading", "")
    with fleet().engine.connect() as connection:
        entries = queue.waiting(connection, _LISTED + 1, only, None if priority is None else after)
        length, traps = queue.length(connection, only), all_traps(connection)
    return render_template(
        "review_queue.html",
        entries=entries[:_LISTED],
        has_more=len(entries) > _LISTED,
        length=f"{length}+" if length == queue.MOST_COUNTED else length,
        traps=traps,
        only=only,
    )


@pages.get("/readings/<trap>/<path:reading_id>")
def one_reading(trap: str, reading_id: str) -> Any:
    with fleet().engine.connect() as connection:
        stored = _revisions(connection, trap, reading_id)
        reading, listed = stored[-1], load_list(connection, trap, reading_id)
        kept = pictures.pictures_of(connection, trap, reading_id)
        entry = queue.entry_of(connection, trap, reading_id)
        following = queue.waiting(connection, 1, request.args.get("only"), entry and entry[:3])
        takes_requests = connection.scalar(select(last_answers.c.trap).filter_by(trap=trap))
        shown = {
            "trap": find_trap(connection, trap) or KnownTrap(trap),
            "revisions": figures.as_sent(connection, stored),
            "wish": _last_wish(connection, reading),
            "sheet": _sheet(connection, reading, listed) if listed else None,
            "visit": find_visit(connection, reading_id),
            "numbers": last_numbers(connection, stored) if IMPORTED in reading.flags else None,
        }
    images = {
        kind: one._asdict() | {"address": _address_of(reading, one)} for kind, one in kept.items()
    }
    return render_template(
        "reading.html",
        **shown,
        reading=reading,
        zone=ZoneInfo(reading.timezone),
        listed=listed,
        images=images,
        crop_layout={"columns": CROP_COLUMNS, "margin": CROP_MARGIN},
        labels=labels_shown(corrections.labels_of(listed)) if listed else [],
        entry=entry,
        following=following[0] if following else None,
        may_ask=bool(listed or takes_requests) and IMPORTED not in reading.flags,
    )


@pages.get("/pictures/<trap>/<kind>/<path:reading_id>")
def picture(trap: str, kind: str, reading_id: str) -> Any:
    """The site's headers forbid a browser to take it for anything but a JPEG."""
    with fleet().engine.connect() as connection:
        jpeg = pictures.jpeg_of(connection, trap, reading_id, kind) or abort(404)
    answer = send_file(io.BytesIO(jpeg), "image/jpeg")
    answer.headers["Cache-Control"] = "private, max-age=86400"
    return answer


@pages.post("/review/taps/<trap>/<path:reading_id>")
def take_taps(trap: str, reading_id: str) -> Any:
    try:
        sent = Taps.model_validate_json(request.get_data())
    except ValidationError:
        abort(400)
    with fleet().writing() as connection:
        try:
            effect = corrections.take_taps(
                connection, trap, reading_id, sent.taps, user_name(), now()
            )
        except TrapError as error:
            abort(400, translated(str(error)))  # so that the page does not try them again
        if sent.taps:
            apply_review(connection, reading_id)
        if sent.send:
            sending.send_review(connection, trap, reading_id, now())
        reading = _revisions(connection, trap, reading_id)[-1]
        sheet = _sheet(connection, reading, load_list(connection, trap, reading_id) or abort(404))
    return sheet | not_taken(effect.withheld, effect.refusals)


@pages.post("/review/photo/<trap>/<path:reading_id>")
def ask_for_photo(trap: str, reading_id: str) -> Any:
    with fleet().writing() as connection:
        reading = _revisions(connection, trap, reading_id)[-1]
        wish = PhotoWish(reading=reading_id, sequence=reading.sequence, full="full" in request.form)
        last = _last_wish(connection, reading)
        if not (last and last.state == "pending" and last.body["full"] == wish.full):
            add_request(connection, [trap], wish, user_name(), now())
            changed(connection, "Asked for a photo", trap, f"#{reading.sequence}")
    flash(_("The trap is asked, and will send it at its next wake."), "good")
    return redirect(url_for(".one_reading", trap=trap, reading_id=reading_id), 303)


def _revisions(connection: Connection, trap: str, reading_id: str) -> list[Reading]:
    return figures.stored_revisions(connection, trap, reading_id) or abort(404)


def _address_of(reading: Reading, picture: pictures.Picture) -> str:
    where = {"trap": reading.trap, "kind": picture.kind, "reading_id": reading.id}
    return url_for(".picture", **where, digest=picture.digest)  # type: ignore[arg-type]


def _last_wish(connection: Connection, reading: Reading) -> QueuedRequest | None:
    wishes = find_requests(connection, trap=reading.trap, kind="photo", limit=_WISHES_SEARCHED)
    return next((wish for wish in wishes if wish.body["reading"] == reading.id), None)


def _sheet(connection: Connection, reading: Reading, listed: MothList) -> dict[str, Any]:
    """All that a tap can change on the page."""
    lasts = [history[-1] for key, history in listed.history.items() if key not in listed.conflicts]
    refused_ids = sorted({one.request_id for one in lasts if one.state == "refused"})
    for_the_trap = () if IMPORTED in reading.flags else listed.sent
    is_held = any(one.is_held for one in for_the_trap)
    is_waiting = any(one.state == "pending" for one in for_the_trap)

    def part(name: str, *arguments: Any) -> str:
        return get_template_attribute("reading_sheet.html", name)(*arguments)

    return listed.review.as_shown(corrections.steps_of(listed, user_name())) | {
        "seen": len(listed.findings.corrections),
        "html": {
            "counts": part("counts", reading, is_waiting, is_held),
            "conflicts": part("conflicts", listed.conflicts.values()),
            "refusals": part("refusals", find_requests(connection, ids=refused_ids)),
        },
    }
