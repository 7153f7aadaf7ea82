"""Add a trap: makes the file that connects a trap, and lists and removes the traps' logins."""

from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for

from trapd.errors import UsageError
from trapd.office.broker import logins
from trapd.office.broker.mosquitto import wait_for_broker
from trapd.office.dashboard import paging
from trapd.office.dashboard.context import fleet, now, settings, user_name
from trapd.office.store.tables import statuses
from trapd.ui.language import gettext as _
from trapd.ui.language import translated

pages = Blueprint("connecting", __name__, url_prefix="/connect")
_SHOWN = 50


@pages.get("")
def show() -> str:
    broker = logins.read_broker(settings().store)
    traps = broker.traps if broker else {}
    newest_first = sorted(traps, key=lambda trap: traps[trap].added_at, reverse=True)
    page = paging.sliced(newest_first, _SHOWN)
    return render_template(
        "connect.html",
        runs_broker=settings().broker is not None,
        page=page,
        added_at={trap: traps[trap].added_at for trap in page.items},
        states=_states(*page.items),
    )


@pages.post("")
def add() -> Any:
    """The file is in this answer only, so there is no address from which to get it again."""
    trap = request.form.get("trap", "").strip()
    try:
        file = logins.add_trap(fleet(), settings().store, trap, user_name(), now())
    except UsageError as error:
        flash(translated(str(error)), "bad")
        return show(), 422
    return render_template("connect_file.html", trap=trap, file=file)


@pages.get("/first-word")
def first_word() -> str:
    trap = request.args.get("trap", "")
    state = _states(trap).get(trap) if trap.isprintable() else None
    return render_template("first_word.html", trap=trap, state=state)


@pages.post("/remove")
def remove() -> Any:
    trap = request.form.get("trap", "")
    logins.remove_trap(fleet(), settings().store, trap, user_name(), now())
    wait_for_broker(settings().store)
    flash(_("%(trap)s can no longer log in. Its readings stay.", trap=trap), "good")
    return redirect(url_for(".show"), 303)


def _states(*traps: str) -> dict[str, str]:
    query = statuses.select().where(statuses.c.trap.in_(traps))
    return {row.trap: row.state for row in fleet().rows(query)}
