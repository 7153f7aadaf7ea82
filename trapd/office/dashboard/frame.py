"""What all pages of the dashboard share: how times, rates and alerts are shown."""

import re
from datetime import date, datetime
from zoneinfo import ZoneInfo

from babel.dates import format_date
from flask import Blueprint, Response, current_app, g

from trapd.analysis.flights import withdrawals
from trapd.analysis.season.rates import rate_text
from trapd.office.dashboard.context import areas, chosen_area, fleet, may_write, settings, zone
from trapd.office.reports.maps import COLOURS, grade_colour
from trapd.office.visits.visit import STAGES
from trapd.records import Alert, Reading
from trapd.ui.language import gettext as _
from trapd.ui.language import language, species_name, translated
from trapd.ui.site import POLICY

pages = Blueprint("frame", __name__)
pages.add_app_template_global(may_write)
pages.add_app_template_global(areas)
pages.add_app_template_global(chosen_area)
pages.add_app_template_global(lambda: STAGES, "crop_stages")
pages.add_app_template_filter(grade_colour)
pages.add_app_template_filter(COLOURS.__getitem__, "level_colour")


@pages.after_app_request
def _allow_colours_and_tiles(response: Response) -> Response:
    """Colours are styles in the page. A tile server may ask which site is calling."""
    policy = POLICY
    if origin := g.get("tile_origin"):
        policy = policy.replace("img-src", f"img-src {origin}")
        response.headers["Referrer-Policy"] = "strict-origin-when-cross-origin"
    policy += "; style-src 'self' 'unsafe-inline'"
    response.headers.setdefault("Content-Security-Policy", policy)
    return response


@pages.app_template_global()
def link_problem() -> str | None:
    return current_app.extensions["link_problem"]()


@pages.app_template_global()
def is_simulated() -> bool:
    return settings().simulated or bool(fleet().holds_simulated())


@pages.app_template_filter()
def moment(at: datetime | None) -> str:
    """In the traps' time zone."""
    return f"{at.astimezone(zone()):%Y-%m-%d %H:%M}" if at else "–"


@pages.app_template_filter()
def day(at: date | None) -> str:
    if isinstance(at, datetime):
        at = at.astimezone(zone()).date()
    return at.isoformat() if at else "–"


@pages.app_template_filter()
def reading_day(reading: Reading) -> str:
    """By the trap's own calendar, as in exports."""
    return day(reading.end.astimezone(ZoneInfo(reading.timezone)).date())


@pages.app_template_filter()
def short_day(at: date) -> str:
    return format_date(at, "M月d日" if language() == "zh" else "d MMM", language())


@pages.app_template_filter()
def long_day(at: date) -> str:
    return format_date(at, "full" if language() == "zh" else "EEEE d MMMM y", language())


@pages.app_template_filter()
def without_part(fault: str) -> str:
    """A fault begins with its part, as in "battery: below 11 V". A tag has said that already."""
    text = re.sub(r"^(\w+: |\w{1,6}：)", "", fault)
    return text[:1].upper() + text[1:]


@pages.app_template_filter()
def alert_text(alert: Alert) -> str:
    per_night = alert.figures.get("per_night")
    if alert.code or language() == "en" or not isinstance(per_night, float):
        return translated(withdrawals.alert_text(alert))
    # Version 0.1.0 sent only English.
    return f"{species_name(alert.species or '')}: {_('%(n)s a night', n=rate_text(per_night))}"
