"""This morning: what flies where, which alerts are open, and which traps need a visit."""

from collections import defaultdict
from collections.abc import Collection
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from flask import Blueprint, flash, redirect, render_template, request

from trapd.office.county import open_alerts
from trapd.office.county.rates import week_to
from trapd.office.county.trap_states import (
    TrapState,
    by_species,
    recent_species,
    trap_states,
    traps_in_use,
)
from trapd.office.county.visits_due import Reason, visits
from trapd.office.dashboard import paging
from trapd.office.dashboard.context import (
    changed,
    chosen_area,
    fleet,
    known_traps,
    now,
    shown_traps,
    today,
    user_name,
    zone,
)
from trapd.office.review import queue
from trapd.species import count_keys
from trapd.ui.language import gettext as _
from trapd.ui.site import here

pages = Blueprint("morning", __name__)
_TRAPS, _ALERTS, _VISITS, _LONG_LIST = 25, 5, 6, 50


@pages.get("/")
def morning() -> Any:
    span, traps, area = week_to(today()), shown_traps(), chosen_area()
    states = trap_states(fleet(), span, traps if area else None)
    of_species = by_species(states)
    species = count_keys(of_species or recent_species(fleet()))
    chosen = request.args.get("species") if request.args.get("species") in species else None
    of_trap: dict[str, dict[str, TrapState]] = defaultdict(dict)
    for state in states:
        of_trap[state.trap][state.species] = state
    with_data = dict.fromkeys(state.trap for state in states if state.rate.nights)
    in_use = [trap.id for trap in traps_in_use(fleet(), span) if trap.id in traps]
    worst_first = [state.trap for state in of_species[chosen].traps] if chosen else []
    ranked = list(dict.fromkeys([*worst_first, *with_data, *in_use]))
    to_visit = _visits_to(traps)
    with fleet().engine.connect() as connection:
        to_review = queue.length(connection)
    return render_template(
        "morning.html",
        to_review=f"{to_review}+" if to_review == queue.MOST_COUNTED else to_review,
        span=span,
        today=span.last,
        traps=traps,
        species={key: of_species[key] for key in species},
        chosen=chosen,
        page=paging.sliced(ranked, _TRAPS),
        states=of_trap,
        with_data=len(with_data),
        without_data=len(ranked) - len(with_data),
        alerts=open_alerts.pest_alerts(fleet(), now(), most=_ALERTS, area=area),
        open_alerts=open_alerts.count_open(fleet(), now(), area),
        visits=to_visit,
        first_visits=list(to_visit.items())[:_VISITS],
    )


@pages.get("/alerts")
def alerts() -> Any:
    open_at = None if request.args.get("show") == "all" else now()
    fetch = partial(open_alerts.pest_alerts, fleet(), open_at, None, area=chosen_area())
    page = paging.fetched(fetch, _LONG_LIST)
    return render_template("alerts.html", page=page, only_open=open_at, traps=known_traps())


@pages.post("/alerts/acknowledge")
def acknowledge() -> Any:
    """Each `alert` is a trap's id, a slash, and the alert's id."""
    named = [one for one in request.form.getlist("alert")[:_LONG_LIST] if one.isprintable()]
    wanted = [one.partition("/")[::2] for one in named]
    with fleet().writing() as connection:
        done = open_alerts.acknowledge(connection, wanted, user_name(), now())
        for alert in done:
            changed(connection, "Acknowledged an alert", alert.trap, alert.text)
    flash(_("Alerts acknowledged: %(n)s", n=len(done)), "good")
    filters = dict(parse_qsl(urlsplit(request.referrer or "").query))
    return redirect(here(**filters), 303)


@pages.get("/visits")
def visit_list() -> Any:
    traps = shown_traps()
    page = paging.sliced(list(_visits_to(traps).items()), _LONG_LIST)
    return render_template("visits.html", page=page, traps=traps)


def _visits_to(traps: Collection[str]) -> dict[str, list[Reason]]:
    return {trap: own for trap, own in visits(fleet(), now(), zone()).items() if trap in traps}
