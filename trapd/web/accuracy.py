"""The accuracy card, and a hand count of a tray."""

from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request

from trapd.analysis.review.accuracy import accuracy_of
from trapd.errors import TrapError
from trapd.tasks.review.checks import note_hand_count
from trapd.ui.hand_counts import counts_in
from trapd.ui.language import gettext as _
from trapd.ui.language import translated
from trapd.web.context import runtime

pages = Blueprint("accuracy", __name__, url_prefix="/accuracy")
_LISTED = 10


@pages.get("")
def card() -> Any:
    trap = runtime().trap
    readings = [reading for reading in trap.store.last_readings(_LISTED, None) if reading.counts]
    accuracy = accuracy_of(trap.state.checks)
    return render_template("accuracy.html", accuracy=accuracy, readings=readings)


@pages.post("")
def count_by_hand() -> Any:
    with runtime().storing() as trap:
        try:
            note_hand_count(trap, request.form.get("reading", ""), counts_in(request.form))
        except TrapError as error:
            abort(422, translated(error.args[0]))
    flash(_("Saved."), "good")
    return redirect("/accuracy", 303)
