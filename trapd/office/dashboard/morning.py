"""This morning: what flies where, which alerts are open, and which traps need a visit."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from flask import Blueprint, flash, redirect, render_template, request

from trapd.office.county import open_alerts, trap_states
from trapd.office.county.rates import week_to
from trapd.office.county.trap_states import Standing, Trend
from trapd.office.county.visits_due import visits
from trapd.office.dashboard import paging
from trapd.office.dashboard.context import changed, fleet, known_traps, now, today, user_name, zone
from trapd.office.review import queue
from trapd.species import count_keys
from trapd.ui.language import gettext as _
from trapd.ui.site import here

pages = Blueprint("morning", __name__)
_TRAPS, _ALERTS, _VISITS, _LONG_LIST = 25, 5, 6, 50
_TRAPS_OF_A_TREND = 150  # a larger fleet's trend is that of every second trap, or third, and so on


class Summary(NamedTuple):
    """A species over all the traps that have data of it."""

    per_night: float | None
    trend: Trend | None
    traps: int
    in_flight: int
    over_threshold: int


@pages.get("/")
def morning() -> Any:
    day, traps = today(), known_traps()
    standings = trap_states.standings(fleet(), day, compared=False)
    of_species: dict[str, list[Standing]] = defaultdict(list)
    for standing in standings:
        of_species[standing.species].append(standing)
    species = count_keys(of_species or trap_states.recent_species(fleet()))
    chosen = request.args.get("species") if request.args.get("species") in species else None
    with_data = dict.fromkeys(standing.trap for standing in standings)
    in_use = [trap.id for trap in trap_states.traps_in_use(fleet(), week_to(day))]
    worst_first = [standing.trap for standing in of_species[chosen]] if chosen else []
    ranked = list(dict.fromkeys([*worst_first, *with_data, *in_use]))
    page = paging.sliced(ranked, _TRAPS)
    sample = set(sorted(with_data)[:: len(with_data) // _TRAPS_OF_A_TREND + 1])
    wanted = sample.union(page.items)
    compared = trap_states.compare(fleet(), day, [one for one in standings if one.trap in wanted])
    of_trap: dict[str, dict[str, Standing]] = defaultdict(dict)
    for standing in compared:
        of_trap[standing.trap][standing.species] = standing
    sampled = [one for one in compared if one.trap in sample]
    to_visit = visits(fleet(), now(), zone())
    with fleet().engine.connect() as connection:
        to_review = queue.length(connection)
    return render_template(
        "morning.html",
        to_review=f"{to_review}+" if to_review == queue.MOST_COUNTED else to_review,
        today=day,
        traps=traps,
        summaries={
            key: _summary(of_species[key], [s for s in sampled if s.species == key])
            for key in species
        },
        chosen=chosen,
        page=page,
        standings=of_trap,
        with_data=len(with_data),
        without_data=len(ranked) - len(with_data),
        alerts=open_alerts.pest_alerts(fleet(), now(), most=_ALERTS),
        open_alerts=open_alerts.count_open(fleet(), now()),
        visits=to_visit,
        first_visits=list(to_visit.items())[:_VISITS],
    )


@pages.get("/alerts")
def alerts() -> Any:
    open_at = None if request.args.get("show") == "all" else now()
    page = paging.fetched(
        lambda most, skip: open_alerts.pest_alerts(fleet(), open_at, None, most, skip), _LONG_LIST
    )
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
    return redirect(here(), 303)


@pages.get("/visits")
def visit_list() -> Any:
    page = paging.sliced(list(visits(fleet(), now(), zone()).items()), _LONG_LIST)
    return render_template("visits.html", page=page, traps=known_traps())


def _summary(standings: Sequence[Standing], compared: Sequence[Standing]) -> Summary:
    """The trend is of the traps that have both weeks, so that a silent trap cannot make one."""
    rates = [one.per_night for one in standings if one.per_night is not None]
    pairs = [
        (one.per_night, one.before)
        for one in compared
        if one.per_night is not None and one.before is not None
    ]
    return Summary(
        fmean(rates) if rates else None,
        trap_states.trend_of(*map(fmean, zip(*pairs, strict=True))) if pairs else None,
        len(rates),
        sum(one.flight == "begun" for one in standings),
        sum(one.over_threshold for one in standings),
    )
