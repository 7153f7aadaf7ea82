"""Lessons and models: add one, send it to traps, see how it fares, and take it back."""

import functools
from datetime import timedelta
from pathlib import PurePath
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, send_file, url_for

from trapd.config.limits import LESSON_BYTES
from trapd.config.settings import title_of
from trapd.office.dashboard import access
from trapd.office.dashboard.context import fleet, now, settings, user_name
from trapd.office.requests.in_force import in_force
from trapd.office.requests.trap_settings import reachable_traps, wanted_settings
from trapd.office.rollout import models, sending
from trapd.office.rollout.library import Library, Rollout
from trapd.office.rollout.wanted import wishes
from trapd.office.store.traps import all_traps
from trapd.ui.language import gettext as _
from trapd.ui.language import translated

pages = Blueprint("rollout", __name__, url_prefix="/rollout")
_FORM_BYTES = 100_000
_LONGEST_DAYS = 3650


@pages.get("")
def index() -> Any:
    rollouts = _library().all()
    with fleet().engine.connect() as connection:
        tallies, traps = sending.tallies(connection, rollouts), all_traps(connection)
    return render_template(
        "rollout_index.html",
        rollouts=rollouts,
        tallies=tallies,
        traps=[trap for trap in traps.values() if not trap.hand_counted],
        states=_states(),
    )


@pages.get("/<sha256>")
def show(sha256: str) -> Any:
    rollout = _found(sha256)
    with fleet().engine.connect() as connection:
        reachable, known = reachable_traps(connection), all_traps(connection)
        progress = sending.progress(connection, rollout, list(reachable))
    return render_template(
        "rollout_one.html",
        rollout=rollout,
        progress=progress,
        traps=known,
        reachable=reachable,
        states=_states(),
    )


@pages.get("/<sha256>/lesson.zip")
def download(sha256: str) -> Any:
    rollout, path = _found(sha256), _library().path(sha256)
    if rollout.kind != "lesson" or not path.is_file():
        abort(404)
    return send_file(path, "application/zip", True, f"{rollout.name.replace('/', '_')}.zip")


@pages.post("/reviews")
def add_from_reviews() -> Any:
    from trapd.office.rollout import lessons

    days, trap = request.form.get("days", 0, int), request.form.get("trap")
    since = now() - timedelta(min(days, _LONGEST_DAYS)) if days > 0 else None
    pictures = lessons.reviewed_pictures(fleet(), [trap] if trap else [], since)
    return _to(lessons.add_lesson(_library(), request.form["name"], pictures, user_name(), now()))


@pages.post("/lesson")
@access.takes_upload(LESSON_BYTES + _FORM_BYTES)
def add_lesson() -> Any:
    from trapd.office.rollout import lessons
    from trapd.vision.teaching.lesson_file import unpack

    upload = request.files["file"]
    name = request.form.get("name", "").strip() or PurePath(upload.filename or "").stem
    return _to(lessons.add_lesson(_library(), name, unpack(upload.stream), user_name(), now()))


@pages.post("/model")
@access.takes_upload(access.LARGEST_UPLOAD_BYTES)
def add_model() -> Any:
    uploads = request.files.getlist("files")
    if len(uploads) == 1 and (uploads[0].filename or "").lower().endswith(".zip"):
        return _to(models.add_zipped_model(_library(), uploads[0].stream, user_name(), now()))
    sources = {u.filename or "": functools.partial(models.chunks_of, u.stream) for u in uploads}
    return _to(models.add_model(_library(), sources, user_name(), now()))


@pages.post("/<sha256>/send")
def send(sha256: str) -> Any:
    rollout = _found(sha256)
    if chosen := _chosen():
        untried = "untried" in request.form
        queued = sending.send(fleet(), rollout, chosen, user_name(), now(), untried)
        flash(_("Traps that will fetch it at their next wake: %(n)s", n=len(queued)), "good")
    return _to(rollout)


@pages.post("/<sha256>/back")
def take_back(sha256: str) -> Any:
    rollout = _found(sha256)
    if chosen := _chosen():
        queued = sending.take_back(fleet(), rollout, chosen, user_name(), now())
        flash(_("Traps that will give it up at their next wake: %(n)s", n=len(queued)), "good")
    return _to(rollout)


@pages.post("/<sha256>/remove")
def remove(sha256: str) -> Any:
    _library().remove(_found(sha256), user_name(), now())
    return redirect(url_for(".index"), 303)


@pages.app_template_global()
def wanted_and_reported(trap: str) -> list[tuple[str, str | None, str | None]]:
    """For a trap's page: a title, what the office wants, and what the trap has reported."""
    rollouts = {one.sha256: one for one in _library().all()}
    with fleet().engine.connect() as connection:
        wished, asked = wishes(connection, trap), wanted_settings(connection, trap)
        report = in_force(connection, trap).get(trap)
    wanted: dict[str, list[str]] = {"model": [], "lesson": []}
    for sha256, of_traps in wished.items():
        if sha256 in rollouts and of_traps[trap].state in ("pending", "applied"):
            wanted[rollouts[sha256].kind].append(rollouts[sha256].name)
    lessons = None
    if report and report.lessons is not None:
        names = [rollouts[one].name if one in rollouts else one[:8] for one in report.lessons]
        lessons = ", ".join(sorted(names)) or _("none")
    rows = [
        (_("Model"), next(iter(wanted["model"]), None), report.model if report else None),
        (_("Lessons"), ", ".join(sorted(wanted["lesson"])), lessons),
    ]
    for (_trap, key), last in sorted(asked.items()):
        if last.body["value"] is not None or last.state != "applied":
            value = report.settings.get(key, _("not set")) if report else None
            rows.append((translated(title_of(key)), last.body["value"], value))
    return rows


def _chosen() -> list[str]:
    with fleet().engine.connect() as connection:
        reachable = reachable_traps(connection)
    ticked = set(request.form.getlist("trap"))
    chosen = [trap for trap in reachable if trap in ticked or "all" in request.form]
    if not chosen:
        flash(_("Tick one trap or more."), "bad")
    return chosen


def _states() -> dict[str, tuple[str, str]]:
    """Each state's word and style."""
    return {
        "pending": (_("pending"), ""),
        "applied": (_("wanted"), ""),
        "replaced": (_("replaced"), "past"),
        "refused": (_("refused"), "bad"),
        "not sent": (_("not sent"), "past"),
        "taking back": (_("taking back"), ""),
        "taken back": (_("taken back"), ""),
        "not taken back": (_("not taken back"), "bad"),
        "in force": (_("in force"), "good"),
    }


def _library() -> Library:
    return Library(fleet(), settings().store)


def _found(sha256: str) -> Rollout:
    return (sha256.isalnum() and _library().find(sha256)) or abort(404)


def _to(rollout: Rollout) -> Any:
    return redirect(url_for(".show", sha256=rollout.sha256), 303)
