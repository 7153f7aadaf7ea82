"""Who may see the dashboard, who may change things, and how much they may send."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from flask import Flask, abort, g, redirect, request, session, url_for
from flask.sessions import SecureCookieSessionInterface
from flask_login import UserMixin, current_user, user_logged_in, user_logged_out

from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.dashboard import context
from trapd.office.settings import Settings, is_loopback
from trapd.office.store import accounts
from trapd.office.store.audit import system_user
from trapd.office.store.database import Fleet
from trapd.office.store.tokens import is_token
from trapd.ui import sign_in
from trapd.ui.language import gettext as _

LARGEST_UPLOAD_BYTES = 400_000_000
SCOUTS_PAGES = "scout"  # the one blueprint that a scout may use
API_PAGES = "api"
_FORM_BYTES = 200_000
View = TypeVar("View", bound=Callable[..., Any])


def takes_upload(most_bytes: int) -> Callable[[View], View]:
    """Marks a view that takes more than a form. Put it under the route's decorator."""

    def mark(view: View) -> View:
        view.__dict__["most_bytes"] = most_bytes
        return view

    return mark


class _Login(UserMixin):  # type: ignore[misc]
    """The cookie holds only the token, so a login ends as soon as the store forgets it."""

    def __init__(self, token: str, account: accounts.Account) -> None:
        self.id, self.account = token, account


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure


def install(app: Flask, fleet: Fleet, settings: Settings) -> None:
    is_public = bool(settings.names) or not is_loopback(settings.host)
    if is_public and not accounts.all_accounts(fleet):
        raise UsageError(
            "office: with --host or --name, the dashboard needs an account; "
            "add one with `trapctl office account add`"
        )
    app.secret_key = accounts.cookie_key(fleet)
    app.session_interface = _Cookies()
    app.config["SESSION_COOKIE_NAME"] = f"trapd-office{settings.port}"
    sign_in.install(app, _login_of_token, _login_of_form, asks_name=True)
    user_logged_in.connect(_begin_login, app)
    user_logged_out.connect(_end_login, app)

    @app.before_request
    def admit() -> Any:
        if not sign_in.is_our_host(request.host, settings.host, settings.names):
            return sign_in.refusal(Notice("unknown_office_host"), 400)
        request.max_content_length = _FORM_BYTES
        if request.endpoint in ("static", "ui.static"):
            return None
        if request.blueprint == API_PAGES:
            return _admit_program(fleet, is_public)
        if current_user.is_authenticated:
            g.user_name, g.may_write = current_user.account.name, current_user.account.may_write
            g.is_scout = current_user.account.role == accounts.SCOUT
        elif not is_public and not accounts.all_accounts(fleet):
            if not is_loopback(request.remote_addr or ""):  # it came through a proxy
                return sign_in.refusal(Notice("office_needs_accounts"), 403)
            g.user_name, g.may_write = system_user(), True
        if request.endpoint in sign_in.OPEN_TO_ALL:
            return None
        if "user_name" not in g:
            is_a_page = request.headers.get("Sec-Fetch-Dest", "document") == "document"
            return sign_in.ask_for_login(is_a_page and request.endpoint is not None)
        if g.get("is_scout"):
            if request.path == "/":
                return redirect(url_for(f"{SCOUTS_PAGES}.form"), 303)
            if request.blueprint != SCOUTS_PAGES:
                abort(403, _("Your account can only enter visits."))
        elif request.method not in ("GET", "HEAD") and not g.may_write:
            abort(403, _("Your account can only read."))
        view = app.view_functions.get(request.endpoint or "")
        request.max_content_length = getattr(view, "most_bytes", _FORM_BYTES)
        return None


def _admit_program(fleet: Fleet, is_public: bool) -> None:
    """It needs a token wherever a person would need a login."""
    is_a_person = current_user.is_authenticated and current_user.account.role != accounts.SCOUT
    if is_a_person and request.endpoint == f"{API_PAGES}.openapi":
        return
    if request.authorization and request.authorization.type == "bearer":
        if not is_token(fleet, request.authorization.token or ""):
            abort(401, "That token is unknown, or has been revoked.")
    elif is_public or accounts.all_accounts(fleet) or not is_loopback(request.remote_addr or ""):
        abort(401, "Send a token, as the header `Authorization: Bearer TOKEN`.")


def _login_of_token(token: str) -> _Login | None:
    account = accounts.logged_in(context.fleet(), token, context.now())
    return _Login(token, account) if account else None


def _login_of_form(form: Mapping[str, str]) -> _Login | None:
    name, password = form.get("name", ""), form.get("password", "")
    token = accounts.log_in(context.fleet(), name, password, context.now())
    return _login_of_token(token) if token else None


def _begin_login(app: Flask, user: _Login) -> None:
    """A phone closes its browser at will, and a scout may have no signal to log in again."""
    session.permanent = user.account.role == accounts.SCOUT


def _end_login(app: Flask, user: Any) -> None:
    if user.is_authenticated:
        accounts.log_out(context.fleet(), user.id)
