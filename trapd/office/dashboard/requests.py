"""The Requests page: what the traps were asked, and what came of it."""

from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from sqlalchemy import select

from trapd.config import TRAP_ID
from trapd.office.dashboard.context import fleet, now, user_name
from trapd.office.dashboard.paging import fetched
from trapd.office.requests.queue import (
    STATES,
    cancel_with_record,
    count_pending,
    find_requests,
    pending_together,
)
from trapd.office.requests.trap_settings import reachable_traps
from trapd.office.store.tables import statuses
from trapd.office.store.traps import all_traps
from trapd.ui.language import gettext as _

pages = Blueprint("requests", __name__)
_PAGE_LENGTH = 50


@pages.get("/requests")
def show() -> str:
    wanted = _filters()
    with fleet().engine.connect() as connection:
        page = fetched(
            lambda most, skip: find_requests(connection, **wanted, limit=most, skip=skip),
            _PAGE_LENGTH,
        )
        shown = page.items
        wakes = select(*statuses.c["trap", "next_reading"])
        wakes = wakes.where(statuses.c.trap.in_({one.trap for one in shown}))
        return render_template(
            "requests.html",
            page=page,
            wanted=wanted,
            pending=count_pending(connection, wanted.get("trap")),
            together=pending_together(connection, shown),
            traps=all_traps(connection),
            reachable=reachable_traps(connection),
            wakes={trap: at for trap, at in connection.execute(wakes) if at and at > now()},
        )


@pages.post("/requests/<int(max=2147483647):number>/cancel")
def cancel(number: int) -> Any:
    with fleet().writing() as connection:
        count = cancel_with_record(connection, number, user_name(), now(), "all" in request.form)
    flash(_("Requests cancelled: %(count)s.", count=count), "good")
    return redirect(url_for(".show", **_filters()), 303)


def _filters() -> dict[str, Any]:
    given = request.args
    wanted = {name: given[name] for name in ("trap", "kind", "state") if given.get(name)}
    if wanted.get("state", STATES[0]) not in STATES or not all(
        map(TRAP_ID.fullmatch, wanted.values())
    ):
        abort(404)
    return wanted
