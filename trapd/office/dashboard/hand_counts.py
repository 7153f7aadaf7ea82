"""Numbers that a person types: a check of a camera's tray, or a plain trap's mended count."""

from typing import Any

from flask import Blueprint, abort, flash, redirect, request, url_for
from sqlalchemy import Connection

from trapd.mqtt.requests import HandCount
from trapd.office.dashboard.context import changed, fleet, now, user_name
from trapd.office.requests.queue import add_request
from trapd.office.review.figures import stored_revisions
from trapd.office.visits import mending
from trapd.office.visits.entering import far_out
from trapd.records import IMPORTED, Reading
from trapd.ui.hand_counts import counts_in
from trapd.ui.language import gettext as _
from trapd.ui.language import translated

pages = Blueprint("hand_counts", __name__)


@pages.post("/traps/<trap_id>/hand-count")
def send(trap_id: str) -> Any:
    counts = counts_in(request.form)
    with fleet().writing() as connection:
        reading = _revisions(connection, trap_id, request.form.get("reading", ""))[-1]
        if IMPORTED in reading.flags or not counts.keys() <= (reading.counts or {}).keys():
            abort(422, _("The trap did not count those species on that tray."))
        check = HandCount(reading=reading.id, sequence=reading.sequence, counts=counts)
        add_request(connection, [trap_id], check, user_name(), now())
        changed(connection, "Sent a hand count", trap_id, f"#{reading.sequence}")
    flash(_("Sent. A trap applies it at its next wake."), "good")
    return redirect(url_for("traps.trap_page", trap_id=trap_id), 303)


@pages.post("/mend/<trap>/<path:reading_id>")
def mend(trap: str, reading_id: str) -> Any:
    with fleet().writing() as connection:
        revisions = _revisions(connection, trap, reading_id)
        reading = revisions[-1]
        if IMPORTED not in reading.flags:
            abort(422, _("A camera's count is corrected in its review."))
        if request.form.get("revision") != str(reading.revision):
            abort(
                409,
                _(
                    "This was changed after you opened the page, so nothing was saved. "
                    "Open the page again."
                ),
            )
        if removed := request.form.get("remove"):
            mending.remove_count(connection, reading, user_name(), now(), removed == "visit")
        else:
            counts = _mended_counts(connection, revisions)
            mending.mend_count(connection, reading, counts, user_name(), now())
    flash(_("Saved."), "good")
    return redirect(url_for("desk.one_reading", trap=trap, reading_id=reading_id), 303)


def _revisions(connection: Connection, trap: str, reading_id: str) -> list[Reading]:
    if not (trap + reading_id).isprintable():
        abort(404)
    return stored_revisions(connection, trap, reading_id) or abort(404)


def _mended_counts(connection: Connection, revisions: list[Reading]) -> dict[str, int]:
    counts, reading = counts_in(request.form), revisions[-1]
    if not counts.keys() <= mending.last_numbers(connection, revisions).keys():
        abort(422, _("The trap did not count those species on that tray."))
    new = {key: n for key, n in counts.items() if n != (reading.counts or {}).get(key)}
    question = far_out(connection, reading.trap, reading.end, new)
    if question and "sure" not in request.form:
        abort(422, f"{translated(question)} {_('If it is right, tick the box that says so.')}")
    return counts
