"""Who may use the dashboard. Nobody can remove or demote themselves, so a writer always stays."""

from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask_login import current_user

from trapd.errors import UsageError
from trapd.office.dashboard.context import changed, fleet, now, user_name
from trapd.office.store import accounts, tokens
from trapd.ui.language import gettext as _

pages = Blueprint("accounts", __name__, url_prefix="/accounts")


@pages.get("")
def show(new_token: str | None = None) -> str:
    return render_template(
        "accounts.html",
        accounts=accounts.all_accounts(fleet()),
        roles=_roles(),
        tokens=tokens.all_tokens(fleet()),
        new_token=new_token,
    )


@pages.post("")
def add() -> Any:
    name, role, password_hash = _typed_name(), _chosen_role(), _new_password_hash()
    if name in _names():
        abort(422, _("There is already an account of that name."))
    try:
        with fleet().writing() as connection:
            accounts.add_account(connection, name, role, password_hash)
            changed(connection, "Added an account", detail=f"{name} ({role})")
    except UsageError:
        abort(422, _("A name has up to 64 letters, digits, - _ . and @, and no spaces."))
    return _saved()


@pages.post("/password")
def set_password() -> Any:
    name, password_hash = _known_name(), _new_password_hash()
    with fleet().writing() as connection:
        accounts.change_account(connection, name, password_hash=password_hash)
        changed(connection, "Changed a password", detail=name)
    return _saved()


@pages.post("/role")
def set_role() -> Any:
    name, role = _name_of_another(), _chosen_role()
    with fleet().writing() as connection:
        accounts.change_account(connection, name, role=role)
        changed(connection, "Changed a role", detail=f"{name} ({role})")
    return _saved()


@pages.post("/remove")
def remove() -> Any:
    name = _name_of_another()
    with fleet().writing() as connection:
        accounts.remove_account(connection, name)
        changed(connection, "Removed an account", detail=name)
    return _saved()


@pages.post("/tokens")
def add_token() -> Any:
    with fleet().writing() as connection:
        token = tokens.add_token(
            connection, request.form.get("name", "").strip(), user_name(), now()
        )
    return show(token)


@pages.post("/tokens/revoke")
def revoke_token() -> Any:
    with fleet().writing() as connection:
        tokens.revoke_token(connection, request.form.get("name", ""), user_name(), now())
    return _saved()


def _roles() -> tuple[str, ...]:
    """The first account must be able to add the others."""
    return tuple(accounts.ROLES) if current_user.is_authenticated else (accounts.WRITER,)


def _chosen_role() -> str:
    role = request.form.get("role", "")
    return role if role in _roles() else abort(400)


def _names() -> list[str]:
    return [account.name for account in accounts.all_accounts(fleet())]


def _typed_name() -> str:
    return accounts.account_name(request.form.get("name", ""))


def _known_name() -> str:
    return _typed_name() if _typed_name() in _names() else abort(404)


def _name_of_another() -> str:
    if _known_name() == user_name():
        abort(422, _("Only another account can do that to yours."))
    return _typed_name()


def _new_password_hash() -> str:
    password = request.form.get("password", "")
    if password != request.form.get("again"):
        abort(422, _("The two passwords differ, so nothing was saved."))
    try:
        return accounts.hashed(password)
    except UsageError:
        abort(422, _("A password has 8 to 200 characters."))


def _saved() -> Any:
    flash(_("Saved."), "good")
    return redirect(url_for(".show"), 303)
