"""Who may use the dashboard. The store has only hashes of their passwords and login tokens."""

import hashlib
import re
import secrets
import unicodedata
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update
from werkzeug.security import check_password_hash, generate_password_hash

from trapd.errors import UsageError
from trapd.office.store.database import Fleet
from trapd.office.store.tables import accounts, cookie_keys, logins

WRITER, SCOUT = "writer", "scout"  # a reader can change nothing, and a scout only enter visits
ROLES = (WRITER, "reader", SCOUT)
# How the record of changes words them. Each one's detail begins with the account's name.
ACCOUNT_CHANGES = ("Added an account", "Changed a password", "Changed a role", "Removed an account")
_NAME = re.compile(r"[\w.@-]{1,64}")
_PASSWORD_LENGTHS = range(8, 201)
_LOGIN_LASTS = timedelta(days=30)


class Account(NamedTuple):
    name: str
    role: str

    @property
    def may_write(self) -> bool:
        return self.role == WRITER


def account_name(typed: str) -> str:
    """A phone's keyboard may add a capital or a space."""
    return unicodedata.normalize("NFKC", typed).strip().casefold()


def hashed(password: str) -> str:
    if len(password) not in _PASSWORD_LENGTHS:
        raise UsageError("password: give one of 8 to 200 characters")
    return generate_password_hash(password)


def all_accounts(fleet: Fleet) -> list[Account]:
    query = select(*accounts.c[Account._fields]).order_by(accounts.c.name)
    return list(map(Account._make, fleet.rows(query)))


def add_account(connection: Connection, name: str, role: str, password_hash: str) -> None:
    if not _NAME.fullmatch(name):
        raise UsageError("account: a name has up to 64 letters, digits, - _ . and @")
    if connection.scalar(select(accounts.c.name).where(accounts.c.name == name)):
        raise UsageError(f"account: {name} exists already")
    connection.execute(insert(accounts).values(name=name, role=role, password_hash=password_hash))


def change_account(connection: Connection, name: str, **columns: str) -> None:
    """It is logged out everywhere."""
    if not connection.execute(update(accounts).where(accounts.c.name == name), columns).rowcount:
        raise UsageError(f"account: there is no {name}; see `trapctl office account list`")
    connection.execute(delete(logins).where(logins.c.account == name))


def remove_account(connection: Connection, name: str) -> None:
    change_account(connection, name, password_hash="")
    connection.execute(delete(accounts).where(accounts.c.name == name))


def log_in(fleet: Fleet, typed_name: str, password: str, now: datetime) -> str | None:
    """Returns the new login's token, if the password is right."""
    name = account_name(typed_name)
    query = select(accounts.c.password_hash).where(accounts.c.name == name)
    found = fleet.rows(query) if _NAME.fullmatch(name) else ()
    if not found:
        generate_password_hash(password)  # or the time taken would tell which names exist
    if not found or not check_password_hash(found[0][0], password):
        return None
    token = secrets.token_urlsafe(32)
    with fleet.writing() as connection:
        connection.execute(delete(logins).where(logins.c.at < now - _LOGIN_LASTS))
        connection.execute(insert(logins).values(digest=digest_of(token), account=name, at=now))
    return token


def logged_in(fleet: Fleet, token: str, now: datetime) -> Account | None:
    query = select(*accounts.c[Account._fields]).join(logins, logins.c.account == accounts.c.name)
    query = query.where(logins.c.digest == digest_of(token), logins.c.at > now - _LOGIN_LASTS)
    return next(map(Account._make, fleet.rows(query)), None)


def log_out(fleet: Fleet, token: str) -> None:
    with fleet.writing() as connection:
        connection.execute(delete(logins).where(logins.c.digest == digest_of(token)))


def cookie_key(fleet: Fleet) -> str:
    """It is stored, so that a restart logs nobody out and spoils no open form."""
    fleet.make_private()
    with fleet.writing() as connection:
        if (key := connection.scalar(select(cookie_keys))) is None:
            key = secrets.token_hex(32)
            connection.execute(insert(cookie_keys).values(hex=key))
        return key


def digest_of(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
