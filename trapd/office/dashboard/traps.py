"""The list of traps, and a trap's own page."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from pydantic import TypeAdapter, ValidationError
from sqlalchemy import select

from trapd.analysis.flights.rules import PestEvent
from trapd.analysis.season.chart import value_text
from trapd.analysis.season.periods import Period
from trapd.office.county import season, trap_states
from trapd.office.county.imported_flights import imported_flights
from trapd.office.county.open_alerts import PestAlert, pest_alerts
from trapd.office.county.visits_due import visits
from trapd.office.dashboard import paging
from trapd.office.dashboard.context import changed, fleet, known_traps, now, today, zone
from trapd.office.dashboard.forecast import chart_windows
from trapd.office.sheets.places import degrees
from trapd.office.store.tables import latest_readings, statuses
from trapd.office.store.traps import KnownTrap, find_trap, set_trap
from trapd.species import colour_of, count_keys
from trapd.ui.language import gettext as _
from trapd.ui.language import language

pages = Blueprint("traps", __name__, url_prefix="/traps")
_TRAPS, _READINGS, _ALERTS, _CHARTED_ALERTS = 50, 15, 5, 300
_LONGEST_NAME = 80
_SHOWN = TypeAdapter(KnownTrap)
# The parts of the form. Each is saved whole or not at all.
_EDITED = (("name",), ("latitude", "longitude"), ("retired",))


@pages.get("")
def trap_list() -> Any:
    wanted = request.args.get("find", "").strip().casefold()
    found = [one for one in known_traps().values() if wanted in f"{one.id} {one.title}".casefold()]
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
    span, span_before = seasons.span(year), seasons.span(year - 1)
    own = season.periods_in(store, trap.id, span)
    before = season.periods_in(store, trap.id, span_before)
    near = season.neighbours(trap, trap_states.traps_in_use(store, span))
    species = count_keys(key for period in own or before for key in period.counts or ())
    alerts = pest_alerts(store, trap=trap.id, most=_CHARTED_ALERTS)
    figure = {
        "language": language(),
        "start": span.first.isoformat(),
        "today": (today() - span.first).days if span.first <= today() <= span.last else None,
        "colours": {key: colour_of(key) for key in species},
        "own": _curve(seasons.name(year), own, species, span.first, with_bounds=True),
        "before": _curve(seasons.name(year - 1), before, species, span_before.first),
        "near": [
            _curve(other.title, season.periods_in(store, other.id, span), species, span.first)
            for other, _km in near
        ],
        "windows": chart_windows(trap.id, span.first, span.last),
        "marks": _marks(alerts, imported_flights(store, trap.id, own), span.first, span.last),
        "noData": _("no data"),
    }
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
        species=species,
        has_data=any(period.counts for period in own + before),
        figure=figure,
        near=near,
        standings={one.species: one for one in trap_states.standings(store, today(), [trap.id])},
        alerts=alerts[:_ALERTS],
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
        trap = find_trap(connection, trap_id) or abort(404)
        edits = _edits(trap)
        set_trap(connection, trap.id, **edits)
        new = trap._replace(**edits)
        if new.retired and not trap.retired:
            changed(connection, "Retired a trap", trap.id)
        elif trap.retired and not new.retired:
            changed(connection, "Put a trap back in use", trap.id)
        if new._replace(retired=trap.retired) != trap:
            place = f"{new.latitude}, {new.longitude}" if new.has_place else "–"
            changed(connection, "Set a name and place", trap.id, f"{new.title}; {place}")
    flash(_("Saved."), "good")
    return redirect(url_for(".trap_page", trap_id=trap.id), 303)


def _edits(stored: KnownTrap) -> dict[str, Any]:
    """The columns in which the form differs from the trap that its page showed."""
    stale = _(
        "This was changed after you opened the page, so nothing was saved. Open the page again."
    )
    try:
        shown = _SHOWN.validate_json(request.form["shown"]) if "shown" in request.form else stored
    except ValidationError:
        abort(409, stale)
    typed = _described(shown)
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


def _described(trap: KnownTrap) -> KnownTrap:
    form = request.form
    name = " ".join(form.get("name", "").split())
    if len(name) > _LONGEST_NAME or not name.isprintable():
        abort(422, _("Give a name of up to 80 letters."))
    north, east = form.get("latitude", "").strip(), form.get("longitude", "").strip()
    latitude, longitude = degrees((north,), 90), degrees((east,), 180)
    if (north or east) and (latitude is None or longitude is None):
        abort(
            422, _("Give a latitude from -90 to 90 and a longitude from -180 to 180, or neither.")
        )
    return trap._replace(
        name=name or None, latitude=latitude, longitude=longitude, retired="retired" in form
    )


def _curve(
    name: str,
    periods: Sequence[Period],
    species: Sequence[str],
    start: date,
    with_bounds: bool = False,
) -> dict[str, Any]:
    """Days count from the season's start, so that last year's lie beside this year's."""
    periods = [period for period in periods if period.nights]
    rates = {key: [period.rate(key) for period in periods] for key in species}
    return {
        "name": name,
        "ends": [(period.last - start).days for period in periods],
        "nights": [period.nights for period in periods],
        "rates": {key: [one and round(one, 2) for one in own] for key, own in rates.items()},
        "texts": {key: [value_text(p, key) for p in periods] for key in species if with_bounds},
    }


def _marks(
    alerts: Sequence[PestAlert], unannounced: Sequence[PestEvent], first: date, last: date
) -> list[dict[str, Any]]:
    raised = [alert for alert, _who in alerts if alert.state == "raised"]
    dated = [(one.at.astimezone(zone()).date(), one.species, one.kind) for one in raised]
    dated += [(event.day, event.species, event.kind) for event in unannounced]
    return [
        {"day": (day - first).days, "species": key, "kind": kind, "text": _(kind.replace("_", " "))}
        for day, key, kind in dict.fromkeys(dated)
        if first <= day <= last
    ]
