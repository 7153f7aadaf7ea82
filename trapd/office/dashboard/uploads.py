"""What the pages for hand counts and for weather files share: the upload, and its meaning."""

import secrets
from collections.abc import Mapping
from typing import NamedTuple

from flask import abort, current_app, request
from pydantic import ValidationError
from werkzeug.datastructures import MultiDict

from trapd.office.sheets.cells import tidy_name
from trapd.office.sheets.files import MOST_MEGABYTES, Sheet
from trapd.office.sheets.meanings import Meaning
from trapd.ui.language import gettext as _

MOST_BYTES = MOST_MEGABYTES * 10**6 + 10_000
_UPLOADS_KEPT = 5
_FACTS = ("date_order", "counts", "blanks", "repeats", "unit", "year", "trap", "site")


class Upload(NamedTuple):
    name: str
    data: bytes


class ColumnView(NamedTuple):
    """`meaning` is the proposed one, in the page's words."""

    header: str
    examples: list[str]
    meaning: str | None


def keep_upload() -> str:
    """The last few files wait in memory while a person says what they mean. Returns its token."""
    file = request.files.get("file") or abort(400, _("Choose a file first."))
    uploads, token = current_app.extensions.setdefault("uploads", {}), secrets.token_hex(16)
    uploads[token] = Upload(tidy_name(file.filename or "")[-100:], file.read())
    for old in list(uploads)[:-_UPLOADS_KEPT]:
        uploads.pop(old, None)
    return token


def upload_of(token: str) -> Upload:
    found = current_app.extensions.get("uploads", {}).get(token)
    return found or abort(410, _("That upload is no longer here. Send it again."))


def meaning_in(form: MultiDict[str, str]) -> Meaning:
    """`column:HEADER` holds `role:ROLE` or `species:KEY`, and `name:NAME` holds `trap:ID`."""
    said: dict[str, dict[str, str]] = {"role": {}, "species": {}, "trap": {}}
    for field, value in form.items():
        kind, _colon, answer = value.partition(":")
        if field.startswith(("column:", "name:")) and kind in said:
            said[kind][field.partition(":")[2]] = answer
    facts = {fact: form[fact].strip() for fact in _FACTS if form.get(fact, "").strip()}
    try:
        return Meaning.model_validate(
            facts
            | {"columns": said["role"], "species": said["species"], "same_traps": said["trap"]}
        )
    except ValidationError:
        abort(422, _("Give the year in four digits, and choose the rest from the lists."))


def column_views(sheet: Sheet, meanings: Mapping[int, str]) -> dict[str, ColumnView]:
    views: dict[str, ColumnView] = {}
    for n, header in enumerate(sheet.header):
        cells = dict.fromkeys(row.cells[n][:30] for row in sheet.rows[:200] if row.cells[n])
        if header:
            views.setdefault(header, ColumnView(header, list(cells)[:3], meanings.get(n)))
    return views


def shared_role_names() -> dict[str, str]:
    return {
        "year": _("Year"),
        "month": _("Month"),
        "day": _("Day of the month"),
        "latitude": _("Latitude"),
        "longitude": _("Longitude"),
    }
