"""Keeps out foreign host names, oversized requests and guessed passwords."""

import contextlib
import hashlib
import hmac
import secrets
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flask import Flask, current_app, request
from flask_login import UserMixin, current_user, user_logged_out

from trapd.config import Page
from trapd.files import sync, write_whole
from trapd.notices import Notice
from trapd.ui import sign_in

UPLOAD_BYTES = 40_000_000
_FORM_BYTES = 200_000
_MOST_LOGINS = 100


class Technician(UserMixin):  # type: ignore[misc]
    """The page has one password, and so one user. `id` is the token of one login."""

    def __init__(self, token: str) -> None:
        self.id = token


class Logins:
    """The logins that have not ended. A copy of a cookie is worth nothing after Log out.

    Each is an empty file, so that it outlasts a restart, and can be ended on a full disk too.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._changing = threading.Lock()
        self._names: list[str] = []
        with contextlib.suppress(OSError):
            files = sorted(folder.iterdir(), key=lambda file: file.stat().st_mtime)
            self._names = [file.name for file in files]

    def begin(self) -> Technician:
        token = secrets.token_urlsafe(24)
        with self._changing:
            self._names.append(_name_of(token))
            with contextlib.suppress(OSError):  # it then lasts until a restart
                self.folder.mkdir(mode=0o700, exist_ok=True)
                (self.folder / _name_of(token)).touch()
            for oldest in self._names[:-_MOST_LOGINS]:
                self._forget(oldest)
        return Technician(token)

    def find(self, token: str) -> Technician | None:
        return Technician(token) if _name_of(token) in self._names else None

    def end(self, _app: Flask, user: Any) -> None:
        with self._changing:
            if user.is_authenticated and _name_of(user.id) in self._names:
                self._forget(_name_of(user.id))

    def _forget(self, name: str) -> None:
        self._names.remove(name)
        with contextlib.suppress(OSError):
            (self.folder / name).unlink()
            sync(self.folder)


def _name_of(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def is_admitted() -> bool:
    return bool(current_app.config["LOGIN_DISABLED"] or current_user.is_authenticated)


def _lasting_key(directory: Path) -> bytes:
    """It is stored, so that a restart signs nobody out and spoils no open form."""
    file, key = directory / "page" / "cookie.key", secrets.token_bytes(32)
    with contextlib.suppress(OSError):  # the page must be able to say that the disk is full
        if file.exists():
            return file.read_bytes()
        file.parent.mkdir(mode=0o700, exist_ok=True)
        write_whole(file, key)
    return key


def install(app: Flask, page: Page, directory: Path) -> None:
    password = page.password.get_secret_value().encode() if page.password else b""
    # A new password ends every login.
    app.secret_key = hmac.digest(_lasting_key(directory), password, "sha256")
    app.config["LOGIN_DISABLED"] = not password
    app.config["SESSION_COOKIE_NAME"] = f"trapd{page.port}"
    logins = Logins(directory / "page" / "logins")

    def check_password(form: Mapping[str, str]) -> Technician | None:
        is_right = hmac.compare_digest(form.get("password", "").encode(), password)
        return logins.begin() if is_right else None

    sign_in.install(app, logins.find, check_password)
    user_logged_out.connect(logins.end, app)

    @app.before_request
    def admit() -> Any:
        if not sign_in.is_our_host(request.host, page.host, page.names):
            return sign_in.refusal(Notice("unknown_host"), 400)
        request.max_content_length = UPLOAD_BYTES if request.path == "/open" else _FORM_BYTES
        if request.endpoint in sign_in.OPEN_TO_ALL or is_admitted():
            return None
        return sign_in.ask_for_login(request.endpoint not in (None, "pages.photo"))
