"""Set-up: the camera's aim and focus, the photo's width, the tray's outline, and the office."""

import math
import threading
from functools import partial
from typing import Any

from flask import Blueprint, abort, current_app, flash, redirect, render_template, request, url_for
from pydantic import TypeAdapter, ValidationError

from trapd.config import WIDTHS_MM
from trapd.config.office_file import read_upload, save_upload
from trapd.control import commands
from trapd.errors import UsageError
from trapd.records import Corners, Stamp
from trapd.tasks.service import maintenance
from trapd.tasks.trap import outline_in_force, width_in_force
from trapd.tasks.worker.protocol import PHOTO_FLAGS, Preview
from trapd.ui.language import gettext as _
from trapd.ui.language import translated
from trapd.web import jobs
from trapd.web.context import number, runtime

pages = Blueprint("setup", __name__, url_prefix="/setup")
_MM_PER_UNIT = {"mm": 1, "cm": 10}
_USUAL_WIDTHS_MM = (150, 800)
_LARGE_CHANGE = 1.25
_PROLONG_SECONDS = 600
_CONNECT_SECONDS = 3


def width_mm() -> float | None:
    return width_in_force(runtime().config, runtime().trap.state)


def _last_preview() -> jobs.Job | None:
    """The last try in this service. One from an earlier visit says nothing of the camera now."""
    job = jobs.last("preview")
    is_recent = current_app.extensions.get("previewed_after") == _end_of_last_service()
    return job if is_recent else None


def _end_of_last_service() -> Stamp | None:
    state = runtime().trap.state
    return state.service_ended or state.sweep_held_from


@pages.get("")
def setup() -> Any:
    config = runtime().config
    outline = outline_in_force(config, runtime().trap.state)
    shown = {"outline": outline, "can_forget": outline != config.trap.tray_outline}
    return render_template("setup.html", preview=preview(), width_mm=width_mm(), **shown)


@pages.get("/preview")
def preview() -> dict[str, Any]:
    job = _last_preview()
    if job and job.running:
        return {"running": True}
    seen = job.result if job else None
    problem = job and (job.problem or (seen and _fault_of(seen)))
    return {"running": False, "seen": seen, "problem": translated(problem) if problem else None}


def _fault_of(seen: Preview) -> str | None:
    return seen["doubt"] or next((PHOTO_FLAGS[flag] for flag in seen["flags"]), None)


@pages.post("/preview")
def take_preview() -> Any:
    """Someone who previews is at the trap, so the service goes on."""
    trap = runtime().trap
    if trap.state.service_began is None:
        abort(409, _("Lock the cleaner first."))
    if trap.now().seconds_since(trap.state.service_began) > _PROLONG_SECONDS:
        with runtime().storing():
            maintenance.lock(trap)
    current_app.extensions["previewed_after"] = _end_of_last_service()
    jobs.start("preview", partial(commands.aim, runtime()))
    return {"running": True}


@pages.post("/measure")
def measure() -> Any:
    """The taps come as shares of the picture's width, in both directions."""
    apart = math.dist(*((number(f"x{n}", 0, 1), number(f"y{n}", 0, 10)) for n in (1, 2)))
    unit_mm = _MM_PER_UNIT.get(request.form.get("unit", "")) or abort(400)
    measured = round(number("distance", 0.1, WIDTHS_MM[1]) * unit_mm / max(apart, 1e-9), 1)
    if apart < 0.05 or not WIDTHS_MM[0] <= measured <= WIDTHS_MM[1]:
        flash(_("Not saved. Tap two marks that are far apart, and check the unit."), "bad")
        return redirect("/setup", 303)
    if _is_surprising(measured, width_mm()):
        return redirect(url_for(".confirm_width", width_mm=measured), 303)
    return _save_width(measured)


@pages.route("/width", methods=["GET", "POST"])
def confirm_width() -> Any:
    measured = number("width_mm", *WIDTHS_MM)
    if request.method == "POST":
        return _save_width(measured)
    seen = preview().get("seen")
    return render_template("new_width.html", seen=seen, measured=measured, width_mm=width_mm())


@pages.post("/outline")
def save_outline() -> Any:
    try:
        corners: Corners = TypeAdapter(Corners).validate_json(request.form.get("corners", ""))
    except ValidationError:
        abort(400)
    commands.set_outline(runtime(), None if "forget" in request.form else corners)
    flash(_("Saved. It holds from the next photo on."), "good")
    return redirect("/setup", 303)


@pages.get("/office")
def office(other_id: str | None = None) -> str:
    """Someone is waiting, so the trap tries its broker now, and not after its back-off."""
    client, restarting = runtime().mqtt, runtime().restarting
    connected = False
    if client and not restarting:
        connected = client.deliver(_CONNECT_SECONDS) is None
    return render_template(
        "office.html",
        restarting=restarting,
        broker=client.mqtt.address.place if client else None,
        connected=connected,
        problem=(client.problem or client.advice) if client and not restarting else None,
        other_id=other_id,
    )


@pages.post("/office")
def join_office() -> Any:
    upload, config = request.files.get("file") or abort(400), runtime().config
    try:
        document = read_upload(upload.read())
    except UsageError as error:
        flash(translated(str(error)), "bad")
        return office(), 422
    its_id = document["trap"]["id"]
    if its_id not in (config.trap.id, request.form.get("new_id")):
        text = _(
            "Nothing was changed: that file is for %(trap)s. Choose this trap's file. Or choose "
            "that one again, and tick the box. The readings so far then stay under the old id.",
            trap=its_id,
        )
        flash(text, "bad")
        return office(its_id), 422
    with runtime().storing():
        save_upload(config, document)
    runtime().restarting = True
    threading.Timer(1, runtime().stopping.set).start()  # once the answer has gone out
    return office()


def _is_surprising(measured: float, before: float | None) -> bool:
    if before is None:
        return not _USUAL_WIDTHS_MM[0] <= measured <= _USUAL_WIDTHS_MM[1]
    return max(measured / before, before / measured) > _LARGE_CHANGE


def _save_width(measured: float) -> Any:
    commands.set_width(runtime(), measured)
    flash(_("Saved: the photo is %(width)s mm wide.", width=format(measured, "g")), "good")
    return redirect("/setup", 303)
