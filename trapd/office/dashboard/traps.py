"""The list of traps, and a trap's own page."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from markupsafe import Markup
from pydantic import TypeAdapter, ValidationError
from sqlalchemy import select
from werkzeug.exceptions import UnprocessableEntity

from trapd.analysis.season.chart import Curve, Mark, Stage, season_chart
from trapd.analysis.season.drawing import as_svg
from trapd.office.county import season
from trapd.office.county.flights import event_days
from trapd.office.county.open_alerts import pest_alerts
from trapd.office.county.rates import Span, periods_in, week_to
from trapd.office.county.trap_states import trap_states, traps_in_use
from trapd.office.county.visits_due import visits
from trapd.office.dashboard import paging
from trapd.office.dashboard.context import (
    changed,
    fleet,
    known_traps,
    now,
    shown_traps,
    stored_trap,
    today,
    zone,
)
from trapd.office.dashboard.forecast import chart_windows
from trapd.office.dashboard.trap_form import described, save_site
from trapd.office.store.tables import latest_readings, statuses
from trapd.office.store.traps import KnownTrap, all_traps, set_trap
from trapd.species import count_keys
from trapd.ui.language import gettext as _
from trapd.ui.language import species_name

pages = Blueprint("traps", __name__, url_prefix="/traps")
_TRAPS, _READINGS, _ALERTS = 50, 15, 5
_NEIGHBOUR_COLOURS = ("#7b3294", "#b58500", "#2c9bd6")
_STAGE_COLOURS = {"eggs": "#e6b422", "larvae": "#c2410c", "next_flight": "#8aa4c8"}
_SHOWN = TypeAdapter(KnownTrap)
# The parts of the form. Each is saved whole or not at all.
_EDITED = (("name",), ("latitude", "longitude"), ("retired",), ("site", "area"))


@pages.get("")
def trap_list() -> Any:
    wanted = request.args.get("find", "").strip().casefold()
    found = [one for one in shown_traps().values() if wanted in f"{one.id} {one.title}".casefold()]
    if request.args.get("show") == "unplaced":
        found = [trap for trap in found if not trap.has_place]
    found.sort(key=lambda trap: (trap.retired, trap.hand_counted, trap.title.casefold()))
    page = paging.sliced(found, _TRAPS)
    last = {trap.id: season.last_day(fleet(), trap.id) for trap in page.items}
    to_visit = visits(fleet(), now(), zone())
    return render_template("traps.html", page=page, found=len(found), last=last, visits=to_visit)


@pages.get("/<trap_id>")
def trap_page(trap_id: str) -> Any:
    store, traps = fleet(), known_traps()
    trap = traps.get(trap_id) or abort(404)
    seasons, asked = season.seasons_of(store, trap, today()), request.args.get("year", 0, int)
    year = asked if asked in seasons.years else seasons.years[-1]
    span, week = seasons.span(year), week_to(today())
    compared = request.args.get("compare", 0, int)
    compared = compared if compared in seasons.years and compared != year else year - 1
    near = season.neighbours(trap, [traps[one.id] for one in traps_in_use(store, span)])
    states = {one.species: one for one in trap_states(store, week, [trap.id])}
    page = paging.fetched(
        lambda most, skip: season.last_readings(store, trap.id, most, skip), _READINGS
    )
    status = store.rows(select(statuses).where(statuses.c.trap == trap.id))
    review = store.rows(select(latest_readings).where(latest_readings.c.trap == trap.id))
    return render_template(
        "trap.html",
        trap=trap,
        seasons=seasons,
        year=year,
        compared=compared,
        charts=_charts(trap, seasons, year, compared, near),
        near=near,
        week=week,
        states=[states[key] for key in count_keys(states) if key in states],
        stored=stored_trap(trap.id),
        alerts=pest_alerts(store, trap=trap.id, most=_ALERTS),
        reasons=visits(store, now(), zone(), trap.id).get(trap.id, []),
        status=status[0] if status else None,
        review=review[0] if review else None,
        page=page,
        counted=count_keys(key for reading in page.items for key in reading.counts or ()),
    )


@pages.post("/<trap_id>")
def describe(trap_id: str) -> Any:
    """Saves only what the person changed, since the page may be older than the store."""
    with fleet().writing() as connection:
        others = all_traps(connection)
        trap = others.pop(trap_id, None) or abort(404)
        edits = _edits(trap)
        name = (edits.get("name") or "").casefold()
        for other in others.values():
            if name == other.title.casefold():
                abort(422, _("The trap %(trap)s has this name. Give another.", trap=other.id))
        new = trap._replace(**edits)
        set_trap(connection, trap.id, **{k: edits[k] for k in edits.keys() - {"site", "area"}})
        if "site" in edits:
            save_site(connection, trap, new)
            detail = f"{new.site or '–'}; {new.area or '–'}"
            changed(connection, "Set a site and area", trap.id, detail)
        if new.retired and not trap.retired:
            changed(connection, "Retired a trap", trap.id)
        elif trap.retired and not new.retired:
            changed(connection, "Put a trap back in use", trap.id)
        if (new.name, new.place) != (trap.name, trap.place):
            place = f"{new.latitude}, {new.longitude}" if new.has_place else "–"
            changed(connection, "Set a name and place", trap.id, f"{new.title}; {place}")
    flash(_("Saved."), "good")
    return redirect(url_for(".trap_page", trap_id=trap.id), 303)


@pages.errorhandler(UnprocessableEntity)
def _ask_again(error: UnprocessableEntity) -> Any:
    """The form comes back with what was typed."""
    trap = stored_trap((request.view_args or {})["trap_id"])
    return render_template("trap_place.html", trap=trap, problem=error.description), 422


def _edits(stored: KnownTrap) -> dict[str, Any]:
    """The columns in which the form differs from the trap that its page showed."""
    stale = _(
        "This was changed after you opened the page, so nothing was saved. Open the page again."
    )
    try:
        shown = _SHOWN.validate_json(request.form["shown"]) if "shown" in request.form else stored
    except ValidationError:
        abort(409, stale)
    typed = described(shown)
    if not shown.has_place and not typed.has_place:  # a page shows no half of a place
        typed = typed._replace(latitude=shown.latitude, longitude=shown.longitude)
    edits: dict[str, Any] = {}
    for names in _EDITED:
        was, wanted, present = ({n: getattr(t, n) for n in names} for t in (shown, typed, stored))
        if wanted != was:
            if present not in (was, wanted):
                abort(409, stale)
            edits |= wanted
    return edits


def _charts(
    trap: KnownTrap,
    seasons: season.Seasons,
    year: int,
    compared: int,
    near: list[tuple[KnownTrap, float]],
) -> dict[str, Markup]:
    """For a phone and for a wide screen. There are none if neither year has data."""
    store, span, other_span = fleet(), seasons.span(year), seasons.span(compared)
    own, shift = periods_in(store, trap.id, span), span.first - other_span.first
    other = [replace(p, last=p.last + shift) for p in periods_in(store, trap.id, other_span)]
    if not any(period.counts for period in own + other):
        return {}
    curves = [Curve(seasons.name(compared), other, "#555555")] if other else []
    for (neighbour, _km), colour in zip(near, _NEIGHBOUR_COLOURS, strict=False):
        curves.append(Curve(neighbour.title, periods_in(store, neighbour.id, span), colour, True))
    marks = [
        Mark(day, species, kind)
        for (_trap, species), kinds in event_days(store, span, [trap.id]).items()
        for kind, days in kinds.items()
        for day in days
    ]
    due = today() if span.first <= today() <= span.last and not trap.retired else None
    title, stages = f"{_('Moths per night')} · {seasons.name(year)}", _stages(trap, span)
    return {
        name: Markup(
            as_svg(season_chart(own, marks, title, width, _, species_name, due, curves, stages))
        )
        for name, width in (("narrow", 360), ("wide", 860))
    }


def _stages(trap: KnownTrap, span: Span) -> list[Stage]:
    stages = []
    for one in chart_windows(trap.id, span.first, span.last):
        first, last = (span.first + timedelta(one[end]) for end in ("earliest", "latest"))
        stages.append(Stage(one["species"], one["name"], first, last, _STAGE_COLOURS[one["stage"]]))
    return stages
