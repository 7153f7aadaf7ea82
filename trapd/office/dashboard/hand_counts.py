"""Sends a camera trap the hand count of one of its trays, as a check."""

from typing import Any

from flask import Blueprint, abort, flash, redirect, request, url_for

from trapd.mqtt.requests import HandCount
from trapd.office.dashboard.context import changed, fleet, now, user_name
from trapd.office.requests.queue import add_request
from trapd.office.review.figures import stored_revisions
from trapd.records import IMPORTED
from trapd.ui.hand_counts import counts_in
from trapd.ui.language import gettext as _

pages = Blueprint("hand_counts", __name__)


@pages.post("/traps/<trap_id>/hand-count")
def send(trap_id: str) -> Any:
    counts, reading_id = counts_in(request.form), request.form.get("reading", "")
    if not (trap_id + reading_id).isprintable():
        abort(404)
    with fleet().writing() as connection:
        reading = (stored_revisions(connection, trap_id, reading_id) or abort(404))[-1]
        if IMPORTED in reading.flags or not counts.keys() <= (reading.counts or {}).keys():
            abort(422, _("The trap did not count those species on that tray."))
        check = HandCount(reading=reading.id, sequence=reading.sequence, counts=counts)
        add_request(connection, [trap_id], check, user_name(), now())
        changed(connection, "Sent a hand count", trap_id, f"#{reading.sequence}")
    flash(_("Sent. A trap applies it at its next wake."), "good")
    return redirect(url_for("traps.trap_page", trap_id=trap_id), 303)
