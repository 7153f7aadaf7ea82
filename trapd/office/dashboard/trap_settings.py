"""The Settings page: what is in force on one trap or all, and a form that changes it."""

from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for

from trapd.config.settings import KEYS, THRESHOLD, allowed, title_of
from trapd.errors import TrapError, UsageError
from trapd.mqtt.requests import Setting
from trapd.office.dashboard.context import fleet, now, settings, user_name
from trapd.office.requests.in_force import in_force
from trapd.office.requests.keys import OfficeKeys
from trapd.office.requests.trap_settings import (
    counted_species,
    queue_settings,
    reachable_traps,
    tally_settings,
)
from trapd.office.store.traps import all_traps
from trapd.species import UNIDENTIFIED
from trapd.ui.language import gettext as _

pages = Blueprint("trap_settings", __name__)
_OF_ONE_TRAP = ("trap.name", "trap.latitude", "trap.longitude")
_MOST_SPECIES = 40


@pages.get("/settings")
def show(wrong: tuple[str, ...] = ()) -> str:
    trap = request.args.get("trap") or None
    with fleet().engine.connect() as connection:
        reachable = reachable_traps(connection)
        if trap and trap not in reachable:
            abort(404, _("That trap is retired, or has never sent its status."))
        species = [key for key in counted_species(connection) if key != UNIDENTIFIED]
        keys = [THRESHOLD + key for key in species[:_MOST_SPECIES]]
        keys += [key for key in KEYS if trap or key not in _OF_ONE_TRAP]
        return render_template(
            "trap_settings.html",
            trap=trap,
            traps=all_traps(connection),
            reachable=reachable,
            fields=[(key, title_of(key), allowed(key)) for key in keys],
            tallies=tally_settings(connection, trap, keys),
            unreported=len(
                ({trap} if trap else reachable.keys()) - in_force(connection, trap).keys()
            ),
            wrong=wrong,
            **_office_key(),
        )


@pages.post("/settings")
def send() -> Any:
    """All of the form is queued, or none of it."""
    trap, chosen, wrong = request.args.get("trap") or None, [], []
    if key := request.form.get("unset"):
        chosen.append(Setting(key=key, value=None))
    for key, value in request.form.items():
        try:
            if "." in key and value.strip():
                chosen.append(Setting(key=key, value=value))
        except UsageError:
            wrong.append(key)
    if wrong:
        return show(tuple(wrong)), 422
    if not chosen:
        flash(_("Nothing was sent. Fill in a new value first."), "note")
        return redirect(url_for(".show", trap=trap), 303)
    with fleet().writing() as connection:
        reachable = list(reachable_traps(connection))
        if not reachable or (trap and trap not in reachable):
            abort(404)
        queue_settings(connection, [trap] if trap else reachable, chosen, user_name(), now())
    flash(_("Sent. A trap applies it at its next wake."), "good")
    return redirect(url_for(".show", trap=trap), 303)


def _office_key() -> dict[str, Any]:
    try:
        return {"office_key": next(iter(OfficeKeys.of_store(settings().store).all_public()), None)}
    except TrapError as error:
        return {"key_problem": str(error)}
