"""Review: a reading's moths in groups of look-alikes. Each tap is stored at once."""

from typing import Any

from flask import Blueprint, abort, get_template_attribute, render_template, request
from pydantic import Field, ValidationError

from trapd.analysis.catch.corrections import open_doubts
from trapd.analysis.review.taps import Effect, Review, Tap
from trapd.records import Capture, Reading, Record
from trapd.species import ENOUGH_EXAMPLES, NOT_A_MOTH, count_keys
from trapd.tasks.catch.readings import moths_of
from trapd.tasks.review import correcting
from trapd.ui.reviewing import labels_shown, not_taken
from trapd.vision.teaching.lessons import Lessons
from trapd.web.context import runtime, species

pages = Blueprint("review", __name__, url_prefix="/review")
_LISTED = 30


class Taps(Record):
    taps: list[Tap] = Field(max_length=100)


@pages.get("")
def choose() -> Any:
    store = runtime().trap.store
    readings = store.last_readings(_LISTED, request.args.get("before", type=int))
    older = readings[-1].sequence if len(readings) == _LISTED else None
    unfinished = [r for r in readings if r.counts and "reviewed" not in r.flags]
    begun = store.reviewed() & {reading.id for reading in unfinished}
    urgent = [r for r in unfinished if "uncertain" in r.flags or r.id in begun]
    others = [r for r in readings if r not in urgent]
    counted = next((r for r in readings if r.counts), None)
    shown = {"urgent": urgent, "others": others, "older": older, "lacking": _lacking(counted)}
    return render_template("readings.html", **shown, begun=begun)


@pages.get("/<reading_id>")
def one_reading(reading_id: str) -> Any:
    reading, capture = _found(reading_id)
    labels = labels_shown(_labels(reading))
    shown = {"reading": reading, "capture": capture, "lacking": _lacking(reading)}
    return render_template("review.html", **shown, labels=labels, sheet=_sheet(reading, capture))


@pages.post("/<reading_id>")
def take_taps(reading_id: str) -> Any:
    try:
        taps = Taps.model_validate_json(request.get_data()).taps
    except ValidationError:
        abort(400)
    runtime().note_tap()
    with runtime().storing():
        reading, capture = _found(reading_id)
        if not all(tap.labels <= set(_labels(reading)) for tap in taps):
            abort(400)
        effect = Effect()
        for tap in taps:
            effect.add(_apply(tap, capture))
        sheet = _sheet(_found(reading_id)[0], capture)
    return sheet | not_taken(effect.withheld, effect.refusals)


def _apply(tap: Tap, capture: Capture) -> Effect:
    trap = runtime().trap
    if any(tap.id in (one.tap, one.undone_by) for one in trap.store.corrections(capture.id)):
        return Effect()
    if tap.undo:
        correcting.undo(trap, capture.id, tap.id, tap.undoes)
        return Effect()
    effect = _review_of(capture).effect_of(tap)
    if labels := [(moth.box, label) for moth, label in effect.named]:
        correcting.correct(trap, capture.id, labels, tap.id, tap.moth_id)
    return effect


def _review_of(capture: Capture) -> Review:
    assert capture.photo and capture.count
    moths = moths_of(runtime().trap.store, capture)
    size = capture.photo.width, capture.photo.height
    return Review(capture.count, moths, open_doubts(capture, moths), size, capture.counted_width_mm)


def _found(reading_id: str) -> tuple[Reading, Capture]:
    store = runtime().trap.store
    reading, capture = store.reading(reading_id), store.capture(reading_id)
    if reading is None or capture is None or reading.counts is None:
        abort(404)
    return reading, capture


def _sheet(reading: Reading, capture: Capture) -> dict[str, Any]:
    """All that a tap can change on the page."""
    steps = correcting.steps_of(capture, runtime().trap.store.corrections(capture.id))
    counts = get_template_attribute("review_parts.html", "counts")(reading, [])
    return _review_of(capture).as_shown(steps) | {"html": {"counts": counts}}


def _labels(reading: Reading) -> list[str]:
    return [*count_keys([*species(), *(reading.counts or ())]), NOT_A_MOTH]


def _lacking(reading: Reading | None) -> dict[str, int]:
    """How many more examples each species needs, of those that were provisional in a reading."""
    taught = Lessons(runtime().config.storage.directory).tally()
    keys = species()
    if reading:
        keys = [
            key for key in keys if key in reading.provisional or key not in (reading.counts or keys)
        ]
    return {key: ENOUGH_EXAMPLES - taught[key] for key in keys if taught[key] < ENOUGH_EXAMPLES}
