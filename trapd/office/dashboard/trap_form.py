"""A trap's name, place, site and area, as its forms give them."""

from flask import abort, request
from sqlalchemy import Connection

from trapd.office.sheets.places import degrees
from trapd.office.store.sites import add_sites, set_area
from trapd.office.store.traps import LONGEST_NAME, KnownTrap, set_trap
from trapd.ui.language import gettext as _


def described(trap: KnownTrap) -> KnownTrap:
    """As the form has it."""
    form = request.form
    north, east = form.get("latitude", "").strip(), form.get("longitude", "").strip()
    latitude, longitude = degrees((north,), 90), degrees((east,), 180)
    name, site, area = map(_name, ("name", "site", "area"))
    if (north or east) and (latitude is None or longitude is None):
        abort(
            422, _("Give a latitude from -90 to 90 and a longitude from -180 to 180, or neither.")
        )
    place = trap._replace(latitude=latitude, longitude=longitude, site=site, area=area)
    return place._replace(name=name, retired="retired" in form)


def save_site(connection: Connection, was: KnownTrap, new: KnownTrap) -> None:
    """A trap that joins a site takes its area, unless another is typed.

    One that has an area and no site becomes a site by itself.
    """
    site = new.site or (new.title if new.area else None)
    if site:
        site = add_sites(connection, {site: new.area})[site]
        if new.area != was.area and (new.area or site == was.site):
            set_area(connection, site, new.area)
    set_trap(connection, new.id, site=site)


def _name(field: str) -> str | None:
    name = " ".join(request.form.get(field, "").split())
    if len(name) > LONGEST_NAME or not name.isprintable():
        abort(422, _("Give a name of up to 80 letters."))
    return name or None
