"""The form and the buttons that make the week's bulletin."""

from typing import Any

from flask import Blueprint, Response, abort, render_template, request

from trapd.errors import TrapError
from trapd.notices import LANGUAGES
from trapd.office.county.season import latest_week
from trapd.office.dashboard.context import areas, fleet, today
from trapd.office.reports.bulletin import printing
from trapd.office.reports.bulletin.week import parse_week, week_name, week_of
from trapd.ui.language import language

pages = Blueprint("bulletin", __name__, url_prefix="/bulletin")


@pages.get("")
def form(problem: str | None = None) -> Any:
    week = week_name(latest_week(fleet(), today()))
    return render_template("bulletin_form.html", week=week, problem=problem, limits=printing)


@pages.get("/print")
def printed() -> Any:
    """It changes nothing, so an account that can only read may ask too."""
    given = request.args
    spoken = given["language"] if given.get("language") in LANGUAGES else language()
    try:
        words = printing.Words(
            spoken, *(given.get(key, "") for key in ("title", "issuer", "notes"))
        )
        monday = parse_week(given["week"]) if given.get("week") else latest_week(fleet(), today())
        area, every_site = given.get("area") or None, "every_site" in given
        if area and area not in areas():
            abort(404)
        week = week_of(fleet(), monday, today(), area=area, every_site=every_site)
        if given.get("format") != "pdf":
            return printing.as_html(week, words)
        saved_as = {"Content-Disposition": f"attachment; filename=bulletin-{week_name(monday)}.pdf"}
        return Response(printing.as_pdf(week, words), mimetype="application/pdf", headers=saved_as)
    except TrapError as error:
        return form(str(error)), 422
