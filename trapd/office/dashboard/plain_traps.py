"""Adds and describes plain traps, and prints their labels."""

from typing import Any, NamedTuple

import segno
from flask import Blueprint, abort, flash, redirect, render_template, request, url_for

from trapd.analysis.review.accuracy import accuracy_of
from trapd.config import WIDTHS_MM
from trapd.office.dashboard import paging
from trapd.office.dashboard.context import changed, fleet, known_traps, now, shown_traps
from trapd.office.dashboard.trap_form import described, save_site
from trapd.office.store.tables import visits
from trapd.office.store.traps import LONGEST_NAME, KnownTrap, set_trap
from trapd.office.visits.plain_traps import (
    COMMON_SPECIES,
    PlainTrap,
    all_plain_traps,
    find_plain_trap,
    id_for_new_trap,
    save_plain_trap,
)
from trapd.office.visits.readings import checks_of
from trapd.office.visits.visit import Visit, visits_where
from trapd.records import Accuracy
from trapd.species import in_order, species_list, split_names
from trapd.ui.language import gettext as _

pages = Blueprint("plain_traps", __name__, url_prefix="/plain-traps")
_LISTED, _LAST_VISITS = 60, 6


class Shown(NamedTuple):
    """A plain trap's part of its page."""

    plain: PlainTrap
    visits: list[Visit]
    accuracy: Accuracy


@pages.get("")
def plain_trap_list() -> Any:
    page = paging.sliced(_in_chosen_area(), _LISTED)
    with fleet().engine.connect() as connection:
        accuracy = accuracy_of(checks_of(connection))
    last = max(page.items, key=lambda one: (bool(one.liner_mm), one.added_at), default=None)
    return render_template(
        "plain_traps.html",
        page=page,
        traps=known_traps(),
        accuracy=accuracy,
        like=last or PlainTrap(trap="", lures=(), added_at=now()),
    )


@pages.post("")
def add() -> Any:
    typed = described(KnownTrap(""))
    name = typed.name or abort(422, _("Give a name of up to 80 letters."))
    with fleet().writing() as connection:
        trap = id_for_new_trap(connection, name)
        save_plain_trap(connection, _described(PlainTrap(trap=trap, lures=(), added_at=now())))
        set_trap(connection, trap, name=name, latitude=typed.latitude, longitude=typed.longitude)
        save_site(connection, KnownTrap(trap), typed._replace(id=trap))
        changed(connection, "Added a plain trap", trap, name)
    flash(_("%(name)s is added. Print its label, and put it on the trap.", name=name), "good")
    return redirect(url_for(".plain_trap_list"), 303)


@pages.post("/<trap_id>")
def describe(trap_id: str) -> Any:
    if not trap_id.isprintable():
        abort(404)
    with fleet().writing() as connection:
        plain = _described(find_plain_trap(connection, trap_id, now()) or abort(404))
        save_plain_trap(connection, plain)
        changed(connection, "Described a plain trap", trap_id, ", ".join(plain.lures))
    flash(_("Saved."), "good")
    return redirect(url_for("traps.trap_page", trap_id=trap_id), 303)


@pages.get("/labels")
def labels() -> Any:
    """A label holds only the form's address, so it grants nothing."""
    only, traps = request.args.get("trap"), known_traps()
    chosen = [one for one in in_use() if one.trap == only] if only else _in_chosen_area()
    page = paging.sliced(chosen, _LISTED)
    codes = {
        one.trap: segno.make_qr(
            url_for("scout.form", trap=one.trap, _external=True), error="m", mask=2
        ).svg_data_uri(omitsize=True)
        for one in page.items
    }
    return render_template("labels.html", page=page, traps=traps, codes=codes)


def in_use() -> list[PlainTrap]:
    """By name."""
    traps = known_traps()
    with fleet().engine.connect() as connection:
        found = all_plain_traps(connection, now()).values()
    working = [one for one in found if one.lures and not traps[one.trap].retired]
    return sorted(working, key=lambda one: traps[one.trap].title.casefold())


def _in_chosen_area() -> list[PlainTrap]:
    shown = shown_traps()
    return [one for one in in_use() if one.trap in shown]


@pages.app_template_global()
def plain_trap_shown(trap: str) -> Shown | None:
    with fleet().engine.connect() as connection:
        plain = find_plain_trap(connection, trap, now())
        last = visits_where(connection, visits.c.trap == trap, last=_LAST_VISITS)
        checks = checks_of(connection, trap)
    return Shown(plain, last[::-1], accuracy_of(checks)) if plain else None


@pages.app_template_global()
def lure_choices(chosen: tuple[str, ...]) -> list[str]:
    return in_order([*COMMON_SPECIES, *chosen])


def _described(plain: PlainTrap) -> PlainTrap:
    form = request.form
    try:
        lures = species_list([*form.getlist("lure"), *split_names(form.get("other_lures", ""))])
    except ValueError:
        lures = ()
    if not lures or max(map(len, lures)) > LONGEST_NAME:
        abort(422, _("Choose the species that the trap is for. Check the spelling of any other."))
    has_size = form.get("liner_width") or form.get("liner_height")
    sides = ("liner_width", "liner_height")
    return plain.but(
        lures=lures,
        liner_mm=tuple(float(_number(side, *WIDTHS_MM)) for side in sides) if has_size else None,
        visit_days=_number("visit_days", 1, 35),
        lure_days=_number("lure_days", 1, 365),
    )


def _number(field: str, least: int, most: int) -> int:
    number = request.form.get(field, type=int)
    if number is None or not least <= number <= most:
        names = {"visit_days": _("Days between visits"), "lure_days": _("Days that a lure lasts")}
        name = names.get(field, _("Liner (mm)"))
        abort(
            422, _("%(name)s: give a whole number from %(a)s to %(b)s.", name=name, a=least, b=most)
        )
    return number
