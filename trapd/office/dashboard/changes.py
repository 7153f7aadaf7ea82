"""Who changed what."""

import re
from typing import Any

from flask import Blueprint, get_template_attribute, render_template, request
from sqlalchemy import select

from trapd.analysis.forecast.degree_day_models import shipped_models
from trapd.config.settings import title_of
from trapd.office.county.chosen_models import AUTOMATIC
from trapd.office.dashboard import paging
from trapd.office.dashboard.context import fleet, known_traps
from trapd.office.store.accounts import ACCOUNT_CHANGES
from trapd.office.store.tables import changes
from trapd.ui.language import gettext as _
from trapd.ui.language import species_name, translated

pages = Blueprint("changes", __name__)
_CHANGES = 50


@pages.get("/changes")
def change_list() -> Any:
    query, traps = select(changes).order_by(changes.c.number.desc()), known_traps()
    if trap := traps.get(request.args.get("trap", "")):
        query = query.where(changes.c.trap == trap.id)
    page = paging.fetched(lambda most, skip: fleet().rows(query.limit(most).offset(skip)), _CHANGES)
    return render_template("changes.html", page=page, trap=trap, traps=traps, in_words=_in_words)


def _in_words(what: str, detail: str) -> str:
    """A stored detail names things by their keys."""
    if what in ("Sent a setting", "Took back a setting"):
        key, *rest = detail.split(" ")
        return " ".join([translated(title_of(key)), *rest])
    if what == "Chose a model":
        species, _equals, name = detail.partition("=")
        titles = {key: model.latin_name for key, model in shipped_models().items()}
        titles[AUTOMATIC] = _("By each trap's place")
        return f"{species_name(species)}: {titles.get(name, name)}"
    if what == "Reviewed moths":
        return re.sub(r"[^\s,]+(?= ×)", lambda found: _label(found[0]), detail)
    if what == "Set the crop's stage":
        stage, _space, where = detail.partition(" ")
        return f"{get_template_attribute('plain_parts.html', 'stage')(stage)} {where}"
    if what in ACCOUNT_CHANGES:
        detail = detail.replace("(writer)", f"({_('can make changes')})")
        detail = detail.replace("(scout)", f"({_('can only enter visits')})")
        return detail.replace("(reader)", f"({_('can only read')})")
    return f"{detail[:8]}…" if what == "Replaced the key" else detail


def _label(key: str) -> str:
    return _("Undo") if key == "undo" else species_name(key)
