"""The tokens with which programs read the API. The store has only their digests."""

import re
import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.store.accounts import digest_of
from trapd.office.store.audit import record_change
from trapd.office.store.database import Fleet
from trapd.office.store.tables import api_tokens

REVOKED_TOKEN = "Revoked a token"  # how the record of changes words it
_NAME = re.compile(r"[\w.-]{1,64}")


def all_tokens(fleet: Fleet) -> Sequence[Any]:
    return fleet.rows(select(*api_tokens.c["name", "made_at", "made_by"]).order_by("name"))


def add_token(connection: Connection, name: str, who: str, now: datetime) -> str:
    if not _NAME.fullmatch(name):
        raise UsageError(Notice("token_name_wrong"))
    if connection.scalar(select(api_tokens.c.name).filter_by(name=name)):
        raise UsageError(Notice("token_name_taken", name=name))
    token = secrets.token_urlsafe(32)
    row = {"name": name, "digest": digest_of(token), "made_at": now, "made_by": who}
    connection.execute(insert(api_tokens), row)
    record_change(connection, who, "Made a token", now, detail=name)
    return token


def revoke_token(connection: Connection, name: str, who: str, now: datetime) -> None:
    named = delete(api_tokens).filter_by(name=name)
    if not (_NAME.fullmatch(name) and connection.execute(named).rowcount):
        raise UsageError(Notice("token_unknown", name=name[:64]))
    record_change(connection, who, REVOKED_TOKEN, now, detail=name)


def is_token(fleet: Fleet, token: str) -> bool:
    return bool(fleet.rows(select(api_tokens.c.name).filter_by(digest=digest_of(token))))
