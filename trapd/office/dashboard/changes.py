"""Who changed what."""

from typing import Any

from flask import Blueprint, render_template, request
from sqlalchemy import select

from trapd.office.dashboard import paging
from trapd.office.dashboard.context import fleet, known_traps
from trapd.office.store.tables import changes

pages = Blueprint("changes", __name__)
_CHANGES = 50


@pages.get("/changes")
def change_list() -> Any:
    query, traps = select(changes).order_by(changes.c.number.desc()), known_traps()
    if trap := traps.get(request.args.get("trap", "")):
        query = query.where(changes.c.trap == trap.id)
    page = paging.fetched(lambda most, skip: fleet().rows(query.limit(most).offset(skip)), _CHANGES)
    return render_template("changes.html", page=page, trap=trap, traps=traps)
