"""Upload hand counts, confirm what they mean, import them, and take an import back."""

import re
from contextlib import suppress
from typing import Any

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for

from trapd.errors import UsageError
from trapd.office.dashboard import uploads
from trapd.office.dashboard.access import takes_upload
from trapd.office.dashboard.context import fleet, now, user_name
from trapd.office.sheets.catches import Accepted
from trapd.office.sheets.columns import Table, template
from trapd.office.sheets.files import MOST_MEGABYTES
from trapd.office.sheets.imports import add_import, list_imports, take_back
from trapd.office.sheets.preview import CountFile, Report, preview
from trapd.species import with_targets
from trapd.ui.language import gettext as _
from trapd.ui.language import language, species_name, translated

pages = Blueprint("imports", __name__, url_prefix="/imports")
_IMPORTS_SHOWN = 200


@pages.app_template_filter()
def without_options(text: str) -> str:
    """A message's command-line option means nothing on a page."""
    return re.sub(r" ?[(（]--[^()（）]*[)）]", "", translated(text))


@pages.get("")
def listing() -> Any:
    found = list_imports(fleet())[:_IMPORTS_SHOWN]
    return render_template("imports.html", imports=found, most_megabytes=MOST_MEGABYTES)


@pages.get("/template.csv")
def template_file() -> Any:
    saved_as = {"Content-Disposition": "attachment; filename=counts.csv"}
    return Response(template(language()), mimetype="text/csv", headers=saved_as)


@pages.post("")
@takes_upload(uploads.MOST_BYTES)
def upload() -> Any:
    return redirect(url_for(".proposal", token=uploads.keep_upload()), 303)


@pages.route("/<token>", methods=["GET", "POST"])
def proposal(token: str) -> Any:
    """Import stores only what the page has shown. After a change, it is shown again first."""
    (name, data), form = uploads.upload_of(token), request.form
    given = uploads.meaning_in(form)
    accepted = Accepted(set(form.getlist("accept")), corrections="correct" in form)
    shown = given.model_dump_json(exclude_defaults=True)
    report = question = None
    if "import" in form and form.get("shown") == shown:
        with suppress(UsageError):  # the preview gives the cause
            return _imported(add_import(fleet(), name, data, user_name(), now(), given, accepted))
    with fleet().engine.connect() as connection:
        file = CountFile(connection, name, data, given)
        try:
            report = preview(connection, file, accepted, now())
        except UsageError as error:
            question = str(error)
    tables = file.tables
    return render_template(
        "import_preview.html",
        name=name,
        report=report,
        question=question,
        shown=shown,
        changed="import" in form,
        meaning=tables[0].meaning,
        columns=_column_views(tables),
        labels=list(dict.fromkeys(label for table in tables for label in table.labels)),
        roles=_role_names(),
        species=with_targets(file.species),
    )


@pages.post("/<int:number>/undo")
def undo(number: int) -> Any:
    gone = take_back(fleet(), number, user_name(), now())
    flash(_("The import is taken back. Readings removed: %(number)s.", number=gone), "good")
    return redirect(url_for(".listing"), 303)


def _imported(report: Report) -> Any:
    plan = report.plan
    flash(_("Readings imported: %(number)s.", number=len(plan.catches)), "good")
    if plan.corrected:
        flash(_("Readings corrected: %(number)s.", number=len(plan.corrected)), "good")
    if lines := len({problem.line for problem in plan.problems}):
        flash(
            _("Lines held back: %(number)s. To settle them, send the file again.", number=lines),
            "note",
        )
    return redirect(url_for(".listing"), 303)


def _column_views(tables: list[Table]) -> list[uploads.ColumnView]:
    views: dict[str, uploads.ColumnView] = {}
    roles = _role_names()
    for table in tables:
        meanings = {n: species_name(species.key) for n, species in table.species.items()}
        meanings |= {n: roles.get(role, role) for role, own in table.roles.items() for n in own}
        views |= uploads.column_views(table.sheet, meanings)
    return list(views.values())


def _role_names() -> dict[str, str]:
    return {
        "trap": _("Trap"),
        "site": _("Site"),
        "type": _("Kind of trap"),
        "date": _("Day of the check"),
        "start": _("Start of the catch"),
        "nights": _("Nights"),
        "species": _("Species"),
        "part": _("Race, sex or time of day"),
        "count": _("Moths"),
        "rate": _("Moths per night"),
        **uploads.shared_role_names(),
    }
