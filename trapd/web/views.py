"""Now and Season, with their photos and downloads."""

import tempfile
from functools import partial
from io import TextIOWrapper
from typing import Any

from flask import (
    Blueprint,
    abort,
    flash,
    g,
    redirect,
    render_template,
    send_file,
)
from markupsafe import Markup

from trapd.analysis.flights import rules
from trapd.analysis.season import chart, drawing, weeks
from trapd.analysis.season.periods import periods
from trapd.control import commands
from trapd.notices import from_fields
from trapd.storage import export
from trapd.tasks.catch.readings import moths_of
from trapd.tasks.publishing.weekly_report import weekly_report
from trapd.ui.language import gettext as _
from trapd.ui.language import species_name, translated
from trapd.web import jobs
from trapd.web.context import runtime

pages = Blueprint("pages", __name__)
_SEASON_DAYS = 240


@pages.get("/")
def now() -> Any:
    trap = runtime().trap
    reading = trap.store.latest_reading()
    capture = trap.store.capture(reading.id) if reading else None
    moths = moths_of(trap.store, capture) if capture else []
    status = runtime().status()
    faults = {translated(from_fields(fault)): fault["kind"] for fault in status["health"]}
    shown = {"reading": reading, "capture": capture, "moths": moths, "faults": faults}
    return render_template("now.html", status=status, **shown)


@pages.post("/capture")
def capture() -> Any:
    if g.progress.in_service or g.progress.warning:
        abort(409, _("Hands may be in the trap, so the cleaner must not move yet."))
    jobs.start("capture", partial(commands.capture_now, runtime()), _report_capture)
    return redirect("/", 303)


def _report_capture(result: commands.CycleResult) -> None:
    if result["problem"]:
        flash(translated(result["problem"]), "bad")
    elif reason := result["not_swept_because"]:
        flash(_("Counted, but not swept: %(reason)s", reason=translated(reason)), "note")


@pages.get("/photos/<capture_id>")
def photo(capture_id: str) -> Any:
    trap = runtime().trap
    path = trap.photo(trap.store.capture(capture_id))
    if path is None or not path.exists():
        abort(404)
    response = send_file(path)
    response.headers["Cache-Control"] = "private, max-age=86400"
    return response


@pages.get("/season")
def season() -> Any:
    store, config = runtime().trap.store, runtime().config
    readings = store.season(_SEASON_DAYS)
    if not readings:
        return render_template("season.html", charts=None)
    since = readings[0].start or readings[0].end
    history = chart.well_dated(list(periods(readings)))
    marks = chart.marks_of(store.alerts_since(since), store.lures_since(since), config.trap.zone)
    today = runtime().trap.now().at.astimezone(config.trap.zone).date()
    charts = {}
    for name, width in (("narrow", 360), ("wide", 860)):
        drawn = chart.season_chart(
            history, marks, _("Moths per night"), width, _, species_name, today
        )
        charts[name] = Markup(drawing.as_svg(drawn))
    alerts = [a for a in store.alerts_since(since) if a.kind in rules.KINDS and a.state == "raised"]
    told = [(alert, from_fields(vars(alert))) for alert in alerts]
    return render_template("season.html", charts=charts, alerts=told[::-1])


@pages.get("/export/<any(readings, weeks):kind>.csv")
def download(kind: str) -> Any:
    store = runtime().trap.store
    file = TextIOWrapper(tempfile.TemporaryFile(), "utf-8", newline="")  # noqa: SIM115
    if kind == "weeks":
        export.write_csv(weekly_report(store, runtime().trap.now().at), weeks.COLUMNS, file)
    else:
        export.write_csv(export.reading_rows(store.readings()), export.COLUMNS, file)
    file.seek(0)
    name = f"{runtime().config.trap.id}-{kind}.csv"
    return send_file(file.detach(), "text/csv", as_attachment=True, download_name=name)
