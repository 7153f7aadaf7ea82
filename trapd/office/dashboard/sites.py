"""Each site's week and season, in moths per trap."""

from typing import Any

from flask import Blueprint, render_template

from trapd.office.county.rates import week_to
from trapd.office.county.season import last_counted
from trapd.office.county.season_summary import season_summaries
from trapd.office.county.trap_states import site_means, trap_states
from trapd.office.dashboard import paging
from trapd.office.dashboard.context import asked_day, fleet, shown_traps, today
from trapd.office.store.sites import sites_of

pages = Blueprint("sites", __name__)
_SITES = 12


@pages.get("/sites")
def site_list() -> Any:
    day = asked_day() or last_counted(fleet(), today())
    page = paging.sliced(sites_of(shown_traps().values()), _SITES)
    ids = [trap.id for site in page.items for trap in site.traps]
    states = trap_states(fleet(), week_to(day), ids)
    shown = [(s, site_means(states, s), season_summaries(fleet(), s, day)) for s in page.items]
    return render_template("sites.html", page=page, sites=shown, day=day, week=week_to(day))
