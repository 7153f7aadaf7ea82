"""The office's own work pauses for a page, since Python runs one thread at a time."""

import threading
import time

from flask import Flask, has_request_context, request
from sqlalchemy import Engine, event

_LONGEST_PAUSE_SECONDS = 0.5


def install(app: Flask, engine: Engine) -> None:
    """Other threads pause as they connect to the store, when they hold none of its locks."""
    pause_until: dict[int, float] = {}  # by the thread that makes a page

    @app.before_request
    def begin() -> None:
        if request.method == "GET":
            pause_until[threading.get_ident()] = time.monotonic() + _LONGEST_PAUSE_SECONDS

    @app.teardown_request
    def end(_error: BaseException | None) -> None:
        pause_until.pop(threading.get_ident(), None)

    @event.listens_for(engine, "engine_connect")
    def pause(_connection: object) -> None:
        if not has_request_context():
            for thread, deadline in pause_until.copy().items():
                while thread in pause_until and time.monotonic() < deadline:
                    time.sleep(0.01)
