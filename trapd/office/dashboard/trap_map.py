"""The map of one species in one week."""

from collections import defaultdict
from datetime import date, timedelta
from typing import Any
from urllib.parse import quote

from flask import Blueprint, abort, g, render_template, request

from trapd.analysis.season.weeks import monday_of
from trapd.office.county.advice import AdviceTable
from trapd.office.county.rates import rates
from trapd.office.county.season import latest_week, week_from
from trapd.office.county.trap_states import recent_species, traps_in_use
from trapd.office.dashboard import paging
from trapd.office.dashboard.context import (
    chosen_area,
    fleet,
    settings,
    shown_traps,
    stored_trap,
    today,
)
from trapd.office.reports.maps import Map, View, grade_key, map_key
from trapd.species import UNIDENTIFIED, count_keys, species_key
from trapd.ui.language import gettext as _

pages = Blueprint("map", __name__)
_LISTED = 25
_SIZES = {"narrow": (80, 90), "wide": (180, 135)}


@pages.get("/map")
def trap_map() -> Any:
    monday, traps = _chosen_monday(), shown_traps()
    span = week_from(monday, today())
    found = rates(fleet(), span, traps if chosen_area() else None)
    moths: dict[str, float] = defaultdict(float)
    for (_trap, key), rate in found.items():
        moths[key] += rate.per_night or 0
    asked = species_key(request.args.get("species", "")[:80])
    species = count_keys(key for key in (*moths, *recent_species(fleet()), asked) if key)
    busiest = max(species, key=lambda key: (key != UNIDENTIFIED, moths[key]))
    chosen = asked if asked in species else busiest
    own = {trap: rate for (trap, key), rate in found.items() if key == chosen}
    worst_first = sorted(own, key=lambda trap: (not own[trap].nights, -(own[trap].per_night or 0)))
    in_use = [trap.id for trap in traps_in_use(fleet(), span) if trap.id in traps]
    table, grades = AdviceTable.of_store(fleet()), None
    if chosen in table.species:
        advised = table.for_rates(fleet(), {(trap, chosen): own[trap] for trap in own}, span.last)
        grades = {trap: advice for (trap, _species), advice in advised.items()}
    ranked = [traps[trap] for trap in dict.fromkeys([*worst_first, *in_use])]
    g.tile_origin = settings().tile_origin
    return render_template(
        "map.html",
        span=span,
        earlier=monday - timedelta(7),
        later=monday + timedelta(7) if span.last < today() else None,
        species=species,
        chosen=chosen,
        rates=own,
        grades=grades,
        page=paging.sliced(ranked, _LISTED),
        unplaced=[trap for trap in ranked if not trap.has_place],
        placing=stored_trap(request.args["place"]) if request.args.get("place") in traps else None,
        maps={
            name: Map(ranked, *size, _chosen_view()).svg(own, _address, settings().tiles, grades)
            for name, size in _SIZES.items()
        },
        key=map_key(_("no data")) if grades is None else grade_key(_("no grade"), _("no data")),
        credit=settings().tiles_credit,
    )


def _address(trap: str) -> str:
    return f"/traps/{quote(trap, safe='')}"


def _chosen_monday() -> date:
    try:
        asked = request.args.get("week")
        day = date.fromisoformat(asked) if asked else latest_week(fleet(), today())
    except ValueError:
        abort(404)
    return monday_of(min(max(day, date(1901, 1, 1)), today()))


def _chosen_view() -> View | None:
    try:
        east, north, degrees = map(float, request.args.get("view", "").split(","))
    except ValueError:
        return None
    if not (abs(east) <= 360 and abs(north) <= 180 and degrees > 0):
        return None
    return View(east, north, min(max(degrees, 0.002), 360))
