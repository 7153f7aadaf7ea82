"""Upload a weather file. It goes straight in, unless a person must first say what it means."""

from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for

from trapd.errors import UsageError
from trapd.office.dashboard import uploads
from trapd.office.dashboard.access import takes_upload
from trapd.office.dashboard.context import fleet, now, user_name
from trapd.office.sheets.meanings import Meaning, Memory
from trapd.office.sheets.weather import columns_of, weather_sheets
from trapd.office.sheets.weather_imports import add_weather
from trapd.ui.language import gettext as _

pages = Blueprint("weather_files", __name__, url_prefix="/forecast/weather")


@pages.get("")
@pages.get("/file/<token>")
def back(token: str = "") -> Any:
    """The link to the other language leads here from a form's answer."""
    return redirect(url_for("forecast.page"))


@pages.post("")
@takes_upload(uploads.MOST_BYTES)
def upload() -> Any:
    return answer(uploads.keep_upload())


@pages.post("/file/<token>")
def answer(token: str) -> Any:
    (file, data), form = uploads.upload_of(token), request.form
    given, name = uploads.meaning_in(form), form.get("name", "").strip()
    try:
        station, read = add_weather(
            fleet(), file, data, given, name, form.get("place"), user_name(), now()
        )
    except UsageError as error:
        return _question(token, given, str(error)), 422
    flash(_("Days added: %(n)s. The dates follow shortly.", n=len(read.days)), "good")
    if read.held_back:
        return render_template("weather_file.html", name=station.name, held_back=read.held_back)
    return redirect(url_for("forecast.page"), 303)


def _question(token: str, given: Meaning, question: str) -> str:
    file, data = uploads.upload_of(token)
    sheet = weather_sheets(data, file, given, Memory())[0]
    roles = {
        "date": _("Date"),
        "tmax": _("Highest temperature"),
        "tmin": _("Lowest temperature"),
        "site": _("Station"),
        **uploads.shared_role_names(),
    }
    found = columns_of(sheet, given.over(None))
    meanings = {n: roles.get(role, role) for role, own in found.items() for n in own}
    return render_template(
        "weather_file.html",
        name=file,
        token=token,
        question=question,
        meaning=given,
        columns=uploads.column_views(sheet, meanings).values(),
        roles=roles,
    )
