"""Service: lock the cleaner, record the catch, log new lures, and finish."""

from datetime import timedelta
from functools import partial
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for

from trapd.control import commands
from trapd.notices import from_fields
from trapd.tasks.service import maintenance
from trapd.ui.language import gettext as _
from trapd.ui.language import translated
from trapd.ui.site import here
from trapd.web import jobs
from trapd.web.context import runtime, species

pages = Blueprint("service", __name__, url_prefix="/service")
_JUST_NOW = timedelta(minutes=10)


@pages.app_template_global()
def camera_fault() -> str | None:
    alerts = runtime().trap.store.raised_alerts(["camera"])
    return from_fields(vars(alerts[0])) if alerts else None


@pages.get("")
def service() -> Any:
    trap = runtime().trap
    ends = {key: lure.expires for key, lure in trap.store.lures_in_place(trap.now().at).items()}
    ticked = trap.state.ticked_lures
    return render_template("service.html", species=species(), ends=ends, ticked=ticked)


@pages.post("/start")
def start() -> Any:
    """Lock the cleaner now, and record the catch as soon as the camera is free."""
    with runtime().storing() as trap:
        maintenance.lock(trap)
    return record()


@pages.post("/record")
def record() -> Any:
    """It only takes a photo, and neither starts nor ends a service."""
    if runtime().trap.state.catch_unrecorded:
        jobs.start("record", partial(commands.record_catch, runtime()), _report_catch)
    return redirect("/setup" if here() == "/setup" else "/service", 303)


def _report_catch(result: commands.CycleResult | None) -> None:
    if result and result["reading"] and not runtime().trap.state.service_began:
        flash(_("The catch is recorded."), "good")


@pages.post("/tick")
def tick() -> Any:
    """A tick is stored at once, so that every phone sees it and a restart keeps it."""
    with runtime().storing() as trap:
        trap.store.tick_lures(_lures_in_form(), ticked=request.form.get("ticked") == "true")
    return {}


@pages.post("/lures")
def log_lures() -> Any:
    _keep_ticks()
    if jobs.is_running("lures"):
        flash(_("Not saved: the trap is still busy with the last change. Try again."), "bad")
    elif runtime().trap.state.ticked_lures:
        work = partial(commands.log_ticked_lures, runtime())
        jobs.start("lures", work, lambda nothing: flash(_("The new lures are logged."), "good"))
    else:
        flash(_("Tick each lure that you have changed."), "note")
    return redirect("/service", 303)


@pages.post("/finish")
def finish() -> Any:
    _keep_ticks()
    state, tray = runtime().trap.state, request.form.get("tray")
    is_thrown_out = tray == "emptied" and state.catch_unrecorded
    if state.service_began is None and not is_thrown_out:
        flash(_("The service had ended already."), "note")
        return log_lures() if state.ticked_lures else redirect("/service", 303)
    if request.form.get("new_season") == "asked":
        return redirect(url_for(".confirm_season", tray=tray), 303)
    new_season = request.form.get("new_season") == "confirmed"
    emptied = {"emptied": True, "kept": False}.get(tray or "")
    work = partial(commands.service_done, runtime(), (), new_season, emptied)
    jobs.start("finish", work, _report_finish)
    return redirect("/service", 303)


@pages.get("/season")
def confirm_season() -> Any:
    return render_template("new_season.html", tray=request.args.get("tray", ""))


def _report_finish(result: commands.ServiceResult) -> None:
    flash(_("The service is over."), "good")
    if result["problem"] and not result["catch_unrecorded"]:
        flash(_("The new photo failed, and will be tried again."), "note")
        flash(translated(result["problem"]), "bad")


def _lures_in_form() -> list[str]:
    keys = list(dict.fromkeys(request.form.getlist("lure")))
    if not set(keys) <= set(species()):
        abort(400)
    return keys


def _keep_ticks() -> None:
    """Those whose own request was lost. Another phone may have logged them a moment ago."""
    with runtime().storing() as trap:
        now = trap.now().at
        lures = trap.store.lures_in_place(now).values()
        logged = [one.species for one in lures if now - one.at < _JUST_NOW]
        if keys := [key for key in _lures_in_form() if key not in logged]:
            trap.store.tick_lures(keys, ticked=True)
