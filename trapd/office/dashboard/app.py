"""Builds the dashboard from its pages, and serves it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import datetime

from flask import Flask

from trapd.office.dashboard import (
    access,
    accounts,
    advice,
    api,
    bulletin,
    changes,
    connecting,
    desk,
    excel,
    forecast,
    frame,
    hand_counts,
    imports,
    messages,
    morning,
    pages_first,
    plain_traps,
    requests,
    rollout,
    scout,
    sites,
    trap_map,
    trap_settings,
    traps,
    weather_files,
)
from trapd.office.settings import Settings
from trapd.office.store.database import Fleet
from trapd.records import utc_now
from trapd.ui import site
from trapd.ui.server import listening

PAGES = (
    frame.pages,
    imports.pages,
    bulletin.pages,
    messages.pages,
    accounts.pages,
    connecting.pages,
    morning.pages,
    trap_settings.pages,
    requests.pages,
    rollout.pages,
    trap_map.pages,
    traps.pages,
    hand_counts.pages,
    plain_traps.pages,
    scout.pages,
    forecast.pages,
    weather_files.pages,
    desk.pages,
    changes.pages,
    advice.pages,
    sites.pages,
    excel.pages,
    api.pages,
)


def create_app(
    fleet: Fleet,
    settings: Settings,
    clock: Callable[[], datetime] = utc_now,
    link_problem: Callable[[], str | None] = lambda: None,
) -> Flask:
    """`link_problem` says why the office does not hear its traps just now."""
    app = Flask(__name__)
    app.extensions.update(fleet=fleet, settings=settings, clock=clock, link_problem=link_problem)
    pages_first.install(app, fleet.engine)
    access.install(app, fleet, settings)
    site.install(app)
    for pages in PAGES:
        app.register_blueprint(pages)
    return app


def serve_dashboard(app: Flask, settings: Settings) -> AbstractContextManager[str]:
    """Yields the dashboard's address."""
    return listening(
        app,
        settings.host,
        settings.port,
        "office: cannot listen on {place} ({cause}); give another --port",
        max_request_body_size=2 * access.LARGEST_UPLOAD_BYTES,  # ours is the friendlier refusal
        # A reverse proxy on this machine says who is asking, and whether by TLS.
        trusted_proxy="::1" if ":" in settings.host else "127.0.0.1",
        trusted_proxy_headers="x-forwarded-for x-forwarded-proto",
    )
