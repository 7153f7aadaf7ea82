"""What is shown around every page: the trap's name, the state of its cleaner, and work in hand."""

import time
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from flask import Blueprint, g, request

from trapd.tasks.catch.sweep import HOLD_AFTER_SERVICE_SECONDS
from trapd.tasks.service import maintenance
from trapd.ui.site import is_from_script
from trapd.web import jobs
from trapd.web.context import runtime
from trapd.web.security import is_admitted

pages = Blueprint("frame", __name__)
_SHOWN_JOBS = ("capture", "finish", "lures", "upload")


class Progress(NamedTuple):
    """An open page asks for this again and again, and reloads when it has changed."""

    in_service: bool
    recording: bool
    unrecorded: bool
    warning: bool
    working: list[str]


@pages.get("/progress")
def progress() -> Any:
    return {"now": _progress()}


def _progress() -> Progress:
    trap = runtime().trap
    running, state = jobs.is_running("record"), trap.state
    return Progress(
        in_service=state.service_began is not None,
        recording=state.catch_unrecorded and running,
        unrecorded=state.catch_unrecorded and not running,
        warning=maintenance.warning_seconds_left(trap) > 0,
        working=[name for name in _SHOWN_JOBS if jobs.is_running(name)],
    )


@pages.before_app_request
def _before_every_page() -> None:
    if not is_admitted() or request.blueprint in (None, "ui", "frame"):
        return
    runtime().used_at = time.monotonic()
    g.progress = _progress()  # first, so that a job that ends just now reloads the page
    if request.method == "GET" and request.endpoint != "pages.photo" and not is_from_script():
        jobs.report_finished()


@pages.app_context_processor
def _on_every_page() -> dict[str, Any]:
    if not is_admitted():
        return {}
    trap = runtime().trap
    zone, state = trap.config.trap.zone, trap.state
    return {
        "trap": trap.config.trap.id,
        "simulated": trap.config.simulated,
        "can_sign_out": trap.config.page.password is not None,
        "progress": g.get("progress") or _progress(),
        "forgotten_at": state.sweep_held_from and state.sweep_held_from.at,
        "still_until": _still_until(),
        "local": lambda moment: f"{moment.astimezone(zone):%Y-%m-%d %H:%M}",
    }


def _still_until() -> datetime | None:
    """When the cleaner may move again, after a service that has ended."""
    trap = runtime().trap
    now = trap.now()
    held = HOLD_AFTER_SERVICE_SECONDS - now.seconds_since(trap.state.sweep_held_from)
    seconds = max(held, maintenance.warning_seconds_left(trap))
    return now.at + timedelta(seconds=seconds) if seconds else None
