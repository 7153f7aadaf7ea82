"""The map of one species in one week."""

from datetime import date, timedelta
from typing import Any

from flask import Blueprint, abort, g, render_template, request
from sqlalchemy import func, select

from trapd.analysis.season.weeks import monday_of
from trapd.office.county import trap_states
from trapd.office.county.rates import rates, week_to
from trapd.office.dashboard.context import fleet, known_traps, settings, today
from trapd.office.dashboard.frame import LEVELS, level, rate
from trapd.species import UNIDENTIFIED, count_keys
from trapd.storage.tables import readings
from trapd.ui.language import gettext as _

pages = Blueprint("map", __name__)
_LISTED = 15


@pages.get("/map")
def trap_map() -> Any:
    monday, traps = _chosen_monday(), known_traps()
    span = week_to(monday + timedelta(6))
    found = rates(fleet(), span)
    moths: dict[str, float] = {}
    for (_trap, key), one in found.items():
        moths[key] = moths.get(key, 0) + one.per_night
    asked = request.args.get("species", "")
    species = count_keys({*moths, *trap_states.recent_species(fleet())})
    busiest = max(species, key=lambda key: (key != UNIDENTIFIED, moths.get(key, 0)))
    chosen = asked if asked in species else busiest
    per_night = {trap: one.per_night for (trap, key), one in found.items() if key == chosen}
    shown = dict.fromkeys(
        [*per_night, *(trap.id for trap in trap_states.traps_in_use(fleet(), span))]
    )
    ranked = [traps[trap] for trap in sorted(shown, key=lambda trap: -per_night.get(trap, -1))]
    dots = [
        {
            "id": trap.id,
            "name": trap.title,
            "place": [trap.longitude, trap.latitude],
            "rate": rate(per_night[trap.id]) if trap.id in per_night else None,
            "level": level(per_night[trap.id]) if trap.id in per_night else None,
        }
        for trap in reversed(ranked)  # the worst is drawn last, on top
        if trap.has_place
    ]
    g.tile_origin = settings().tile_origin
    return render_template(
        "map.html",
        span=span,
        earlier=monday - timedelta(7),
        later=monday + timedelta(7) if span.last < today() else None,
        species=species,
        chosen=chosen,
        per_night=per_night,
        ranked=ranked[:_LISTED],
        unplaced=[trap for trap in ranked if not trap.has_place],
        placing=traps.get(request.args.get("place", "")),
        levels=LEVELS,
        credit=settings().tiles_credit,
        figure={"dots": dots, "tiles": settings().tiles, "noData": _("no data")},
    )


def _chosen_monday() -> date:
    """By default, the last week of which most traps have sent something."""
    if not (asked := request.args.get("week")):
        query = select(func.max(readings.c.date)).where(readings.c.date <= today())
        return monday_of((fleet().rows(query)[0][0] or today()) - timedelta(2))
    try:
        day = date.fromisoformat(asked)
    except ValueError:
        abort(404)
    return monday_of(min(max(day, date(1901, 1, 1)), today()))
