"""Serves the field page from a few threads of the daemon."""

from contextlib import AbstractContextManager

from flask import Flask

from trapd.control.runtime import Runtime
from trapd.ui import site
from trapd.ui.server import listening
from trapd.web import accuracy, frame, lures, review, security, service, setup, upload, views


def create_app(runtime: Runtime) -> Flask:
    app = Flask(__name__)
    app.extensions["runtime"] = runtime
    security.install(app, runtime.config.page, runtime.config.storage.directory)
    site.install(app)
    for part in (frame, views, review, accuracy, service, lures, setup, upload):
        app.register_blueprint(part.pages)
    return app


def serve_page(runtime: Runtime) -> AbstractContextManager[str]:
    """Yields the page's address."""
    return listening(
        create_app(runtime),
        runtime.config.page.host,
        runtime.config.page.port,
        "page: cannot listen on {place} ({cause}); change page.port",
        max_request_body_size=3 * security.UPLOAD_BYTES,  # ours is the friendlier refusal
        connection_limit=30,
    )
