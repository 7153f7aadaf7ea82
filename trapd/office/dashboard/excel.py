"""A table as an Excel workbook, with each trap's name, site, area and place."""

import io
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from flask import Blueprint, abort, request, send_file

from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.dashboard.context import asked_day, fleet, known_traps, shown_traps, today, zone
from trapd.office.reports.tables import PLACE, TABLES, TRAP, Column, Query, place_of
from trapd.storage.workbook import workbook_of
from trapd.ui.language import gettext as _
from trapd.ui.language import language, species_name

pages = Blueprint("excel", __name__)
MOST_ROWS = 100_000
_OF_ALL_TRAPS = timedelta(days=366)


@pages.get("/excel/<name>")
def workbook(name: str) -> Any:
    """Of one trap it has every catch and alert, and of more traps those of the last year."""
    table, traps = TABLES.get(name) or abort(404), list(shown_traps().values())
    query = Query(fleet(), traps, asked_day() or today(), language=language())
    if only := request.args.get("trap"):
        query.traps = [known_traps().get(only) or abort(404)]
    else:
        query.since = query.day - _OF_ALL_TRAPS
    columns = [column for column in table.columns if column.heading]
    if TRAP in columns:
        columns = list(dict.fromkeys([TRAP, *PLACE, *columns]))
    rows = list(islice(table.rows(query), MOST_ROWS + 1))
    if len(rows) > MOST_ROWS:
        raise UsageError(Notice("too_many_rows", most=MOST_ROWS))
    places = {trap.id: place_of(trap) for trap in query.traps}
    placed = (places[trap] | own for trap, own in rows)
    values = ([_shown(column, row[column.key]) for column in columns] for row in placed)
    file = io.BytesIO(workbook_of(name, [_heading(column) for column in columns], values))
    return send_file(file, as_attachment=True, download_name=f"{name}-{query.day}.xlsx")


def _heading(column: Column) -> str:
    words = ", ".join(map(_, column.heading.split(", ")))
    return words[0].upper() + words[1:]


def _shown(column: Column, value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(zone())
    return species_name(value) if column.key == "species" and value else value
