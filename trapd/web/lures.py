"""The lure log: add a change that was forgotten, take a lure out, and delete a wrong entry."""

from collections.abc import Callable
from datetime import date, datetime
from functools import partial
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request

from trapd.analysis.catch.lure_log import moment_of
from trapd.control import commands
from trapd.ui.language import gettext as _
from trapd.web import jobs
from trapd.web.context import runtime, species

pages = Blueprint("lures", __name__, url_prefix="/service/log")


@pages.get("")
def log() -> Any:
    trap = runtime().trap
    now = trap.now().at
    fitted = list(trap.store.lures_in_place(now))
    entries = trap.store.lure_log()[::-1]
    return render_template("lures.html", fitted=fitted, entries=entries, species=_known(), now=now)


@pages.post("/add")
def add() -> Any:
    key, change, at = request.form.get("lure"), request.form.get("change"), _moment_in_form()
    if key not in _known() or change not in ("fitted", "taken_out"):
        abort(400)
    if change == "fitted":
        return _start(partial(commands.log_lures, runtime(), [key], None, at))
    return _start(partial(commands.take_out_lures, runtime(), [key], at))


@pages.post("/delete")
def delete() -> Any:
    if entries := request.form.getlist("entry"):
        return _start(partial(commands.delete_lure_entries, runtime(), entries))
    flash(_("Tick each entry that is wrong."), "note")
    return redirect("/service/log", 303)


def _report_change(change: commands.LureChange) -> None:
    flash(_("The lure log is saved."), "good")
    if change["counted"]:
        flash(_("Readings counted again: %(n)s.", n=change["counted"]), "good")
    if change["passed_over"]:
        text = _("Readings that could not be counted again: %(n)s.", n=change["passed_over"])
        flash(text, "note")
    if change["waits"]:
        flash(_("The readings since then will be counted again later."), "note")


def _known() -> list[str]:
    """The log may have a species that the trap no longer lists."""
    logged = [lure.species for lure in runtime().trap.store.lure_log()]
    return list(dict.fromkeys([*species(), *logged]))


def _moment_in_form() -> datetime | None:
    trap = runtime().trap
    try:
        day = date.fromisoformat(request.form.get("day", ""))
    except ValueError:
        abort(400, _("Give the day of the change."))
    return moment_of(day, trap.now().at, trap.config.trap.zone)


def _start(work: Callable[[], commands.LureChange]) -> Any:
    if jobs.is_running("lures"):
        flash(_("Not saved: the trap is still busy with the last change. Try again."), "bad")
    else:
        jobs.start("lures", work, _report_change)
    return redirect("/service/log", 303)
