"""A table as an Excel workbook, with each trap's name, site, area and place."""

import io
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from flask import Blueprint, abort, request, send_file
from xlsxwriter import Workbook

from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.dashboard.context import asked_day, fleet, known_traps, shown_traps, today, zone
from trapd.office.reports.tables import PLACE, TABLES, TRAP, Column, Query, place_of
from trapd.ui.language import gettext as _
from trapd.ui.language import language, species_name

pages = Blueprint("excel", __name__)
MOST_ROWS = 100_000
_OF_ALL_TRAPS = timedelta(days=366)
_OPTIONS = {
    "default_date_format": "yyyy-mm-dd",
    "constant_memory": True,
    "remove_timezone": True,
    # Users' text stays text.
    "strings_to_formulas": False,
    "strings_to_urls": False,
}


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
    file = io.BytesIO()
    with Workbook(file, _OPTIONS) as book:
        sheet = book.add_worksheet(name)
        sheet.set_column(0, len(columns) - 1, 14)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), len(columns) - 1)
        sheet.write_row(0, 0, map(_heading, columns), book.add_format({"bold": True}))
        with_time = book.add_format({"num_format": "yyyy-mm-dd hh:mm"})
        for line, (trap, own) in enumerate(rows, 1):
            row = places[trap] | own
            for place, column in enumerate(columns):
                value = row[column.key]
                if isinstance(value, datetime):
                    sheet.write_datetime(line, place, value.astimezone(zone()), with_time)
                elif isinstance(value, str):
                    is_species = column.key == "species"
                    sheet.write_string(line, place, species_name(value) if is_species else value)
                elif value is not None:
                    sheet.write(line, place, value)
    file.seek(0)
    return send_file(file, as_attachment=True, download_name=f"{name}-{query.day}.xlsx")


def _heading(column: Column) -> str:
    words = ", ".join(map(_, column.heading.split(", ")))
    return words[0].upper() + words[1:]
