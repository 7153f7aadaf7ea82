"""When to scout. Pages show the stored forecasts, and never work one out."""

from datetime import date
from heapq import nlargest
from itertools import groupby
from typing import Any

from flask import Blueprint, flash, g, redirect, render_template, request, url_for

from trapd.analysis.forecast.dates import Forecast, whether_tested
from trapd.analysis.forecast.degree_day_models import shipped_models
from trapd.analysis.forecast.outlooks import Outlook
from trapd.office.county import forecasts, trap_states
from trapd.office.county.chosen_models import AUTOMATIC, Choice, save_choice, stored_choices
from trapd.office.dashboard.context import changed, fleet, shown_traps, today, zone
from trapd.office.store.traps import KnownTrap
from trapd.office.weather import stations
from trapd.records import Alert
from trapd.species import UNIDENTIFIED, count_keys
from trapd.ui.language import gettext as _

pages = Blueprint("forecast", __name__, url_prefix="/forecast")
_GROUPS_SHOWN = 3
pages.add_app_template_filter(whether_tested)


@pages.app_template_global()
def outlooks(traps: dict[str, KnownTrap]) -> list[Outlook]:
    """Of these traps. Taking an import back removes its traps before the next chore knows."""
    stored = forecasts.stored_outlooks(fleet())
    found = [one._replace(traps=[trap for trap in one.traps if trap in traps]) for one in stored]
    return [one for one in found if one.traps]


@pages.app_template_filter()
def largest(found: list[Outlook]) -> dict[str, list[Outlook]]:
    """By species, the groups with the most traps, in the order of their dates."""
    kept: dict[str, list[Outlook]] = {}
    for species, group in groupby(found, lambda one: one.species):
        most = nlargest(_GROUPS_SHOWN, own := list(group), key=lambda one: len(one.traps))
        kept[species] = [one for one in own if one in most]
    return kept


@pages.app_template_global()
def lacks_temperatures() -> int:
    return forecasts.count_without_temperatures(fleet())


@pages.app_template_global()
def weather_credit() -> tuple[str, str] | None:
    """Its text and its link."""
    credit = forecasts.weather_credit(fleet())
    return (credit, forecasts.CREDIT_LINK) if credit else None


@pages.app_template_global()
def trap_forecasts(trap: str) -> list[Forecast]:
    if trap not in (kept := g.setdefault("forecasts", {})):
        kept[trap] = [
            one._replace(day=today()) for one in forecasts.stored_forecasts(fleet(), trap)
        ]
    return kept[trap]


@pages.app_template_global()
def dates_of_alert(alert: Alert) -> str:
    own = [one for one in trap_forecasts(alert.trap) if one.species == alert.species]
    if alert.state != "raised" or not own:
        return ""
    return own[0].for_alert(alert.at.astimezone(zone()).date()) or ""


def chart_windows(trap: str, first: date, last: date) -> list[dict[str, Any]]:
    """For the season's chart, whose days count from `first`."""
    names = {"eggs": _("eggs"), "larvae": _("young larvae"), "next_flight": _("next flight")}
    return [
        {"species": one.species, "stage": stage, "name": name}
        | {key: (day - first).days for key, day in window._asdict().items()}
        for one in trap_forecasts(trap)
        for stage, name in names.items()
        if (window := getattr(one, stage)) and one.flight and first <= one.flight.date <= last
    ]


@pages.get("")
def page() -> Any:
    chosen = stored_choices(fleet())
    species = count_keys([*trap_states.recent_species(fleet()), *chosen])
    return render_template(
        "forecast.html",
        traps=shown_traps(),
        stations=stations.all_stations(fleet()),
        held=stations.days_held(fleet()),
        species=[key for key in species if key != UNIDENTIFIED],
        chosen=chosen,
        models=shipped_models(),
    )


@pages.post("/weather/remove")
def remove_weather() -> Any:
    name = request.form.get("name", "")
    with fleet().writing() as connection:
        if name.isprintable() and stations.remove_station(connection, name):
            changed(connection, "Removed weather", detail=name)
    return redirect(url_for(".page"), 303)


@pages.post("/models")
def choose_models() -> Any:
    """Each field is a species. A model of the site's own stays unless another is chosen."""
    stored = stored_choices(fleet())
    species = count_keys([*trap_states.recent_species(fleet()), *stored])
    with fleet().writing() as connection:
        for key in species:
            name = request.form.get(f"model:{key}")
            if name in (*shipped_models(), AUTOMATIC) and (choice := Choice(name)) != stored.get(
                key, Choice(AUTOMATIC)
            ):
                save_choice(connection, key, choice)
                changed(connection, "Chose a model", detail=f"{key}={name}")
    flash(_("Saved."), "good")
    return redirect(url_for(".page"), 303)
