"""Edits the table of advice, and sets the crop's stage."""

import math
from collections import Counter
from itertools import zip_longest
from typing import Any, NamedTuple

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for

from trapd.office.county.advice import ANY_STAGE, GRADES, AdviceRule, AdviceTable, save_rules
from trapd.office.county.crop_stages import STAGE_HOLDS, CropStages, set_stage
from trapd.office.county.rates import Span
from trapd.office.county.trap_states import recent_species
from trapd.office.dashboard.access import takes_upload
from trapd.office.dashboard.context import changed, fleet, known_traps, shown_traps, today
from trapd.office.sheets.cells import spelled
from trapd.office.store.accounts import digest_of
from trapd.office.visits.plain_traps import COMMON_SPECIES
from trapd.office.visits.visit import STAGES
from trapd.species import in_order, species_key
from trapd.ui.language import gettext as _

pages = Blueprint("advice", __name__, url_prefix="/advice")
MOST_RULES, LONGEST_WORDS = 150, 200
_EMPTY_ROWS, _FORM_BYTES = 5, 500_000
# Moths per night, and the days between sprays. The page names the source.
_EXAMPLE = ((0.2, 6), (0.5, 5), (1, 4), (13, 3))


class Typed(NamedTuple):
    """A row of the form."""

    species: str = ""
    stage: str = ANY_STAGE
    per_night: str = ""
    grade: str = ""
    words: str = ""


@pages.get("")
def page() -> Any:
    rules = AdviceTable.of_store(fleet()).rules
    rows = [Typed(*rule[:2], f"{rule.per_night:g}", str(rule.grade), rule.words) for rule in rules]
    if species := species_key(request.args.get("example", "")[:80]):
        rows += _example(species)
        flash(_("The example is not saved yet. Check it for your traps, and then save."), "note")
    return _form(rows, _version(rules))


@pages.post("")
@takes_upload(_FORM_BYTES)
def save() -> Any:
    fields = (request.form.getlist(name) for name in Typed._fields)
    rows = [
        Typed(*(" ".join(x.split()) for x in row)) for row in zip_longest(*fields, fillvalue="")
    ]
    rows, shown = [row for row in rows if row.per_night or row.words], request.form.get("shown", "")
    try:
        rules = _rules_of(rows)
        with fleet().writing() as connection:
            if shown != _version(AdviceTable.of_store(fleet()).rules):
                raise ValueError(_("Someone else has changed the table. Open the page again."))
            save_rules(connection, rules)
            changed(connection, "Changed the table of advice")
    except ValueError as error:
        flash(str(error), "bad")
        return _form(rows[:MOST_RULES], shown), 422
    flash(_("Saved."), "good")
    return redirect(url_for(".page"), 303)


@pages.post("/stage")
def save_stage() -> Any:
    """For one trap's site, or for all that the page showed."""
    stage, only, area = (request.form.get(name, "") for name in ("stage", "trap", "area"))
    ids = [
        one.id for one in known_traps().values() if only in ("", one.id) and area in ("", one.area)
    ]
    if stage not in STAGES or not ids:
        abort(400)
    with fleet().writing() as connection:
        set_stage(connection, ids, today(), stage)
        changed(connection, "Set the crop's stage", detail=f"{stage} {only or area}".strip())
    flash(_("Saved."), "good")
    return redirect(url_for("traps.trap_page", trap_id=only) if only else url_for(".page"), 303)


@pages.app_template_global()
def crop_stage(trap: str) -> str | None:
    return CropStages(fleet(), Span(today(), today())).at(trap, today())


def _form(rows: list[Typed], version: str) -> str:
    stages, day = CropStages(fleet(), Span(today(), today())), today()
    in_use = [trap.id for trap in shown_traps().values() if not trap.retired]
    named = (row.species for row in rows if row.species)
    return render_template(
        "advice.html",
        rows=rows + [Typed()] * _EMPTY_ROWS,
        version=version,
        species=in_order([*COMMON_SPECIES, *recent_species(fleet()), *named]),
        grades=GRADES,
        longest=LONGEST_WORDS,
        traps_by_stage=Counter(stages.at(trap, day) for trap in in_use),
        holds=STAGE_HOLDS.days,
    )


def _version(rules: list[AdviceRule]) -> str:
    return digest_of(repr(rules))


def _example(species: str) -> list[Typed]:
    rows = [Typed(species, "silking", "0", "1", _("Spray once at green silk, then look again."))]
    for grade, (moths, days) in enumerate(_EXAMPLE, 2):
        words = _("Leave %(n)s days between sprays.", n=days)
        rows.append(Typed(species, "silking", str(moths), str(grade), words))
    return rows


def _rules_of(rows: list[Typed]) -> list[AdviceRule]:
    """Raises ValueError with what the person must mend."""
    if len(rows) > MOST_RULES:
        raise ValueError(_("The table may have up to %(n)s rows.", n=MOST_RULES))
    rules: list[AdviceRule] = []
    for number, row in enumerate(rows, 1):
        rule = _rule_of(row, number)
        for other in rules:
            if other[:2] == rule[:2] and not _rise_together(other, rule):
                problem = _("Row %(n)s repeats a row, or gives more moths a lower grade.", n=number)
                raise ValueError(problem)
        rules.append(rule)
    return rules


def _rise_together(one: AdviceRule, other: AdviceRule) -> bool:
    fewer, more = sorted([one, other])
    return fewer.per_night < more.per_night and fewer.grade <= more.grade


def _rule_of(row: Typed, number: int) -> AdviceRule:
    try:
        per_night, grade = float(spelled(row.per_night).replace(",", ".")), int(row.grade)
    except ValueError:
        per_night, grade = math.nan, 0
    species = species_key(row.species[:80])
    is_whole = species and row.stage in (ANY_STAGE, *STAGES) and grade in GRADES
    if not (is_whole and 0 <= per_night < 1000):
        raise ValueError(_("Row %(n)s needs a species, a grade, and 0 to 999 moths.", n=number))
    if len(row.words) > LONGEST_WORDS or not row.words.isprintable():
        raise ValueError(
            _("Row %(n)s may have up to %(most)s letters.", n=number, most=LONGEST_WORDS)
        )
    return AdviceRule(species, row.stage, per_night, grade, row.words)
