"""Who may log in to the office's broker. One private file has them, with the authority.

Each change is made in a transaction of the store, so that two at once cannot undo each other.
"""

import base64
import hashlib
import secrets
from datetime import datetime
from pathlib import Path

import yaml
from pydantic import AwareDatetime, Field, ValidationError, field_validator
from sqlalchemy import Connection

from trapd.config import TRAP_ID
from trapd.errors import TrapError, UsageError
from trapd.files import write_whole
from trapd.mqtt.home_assistant import discovery_level
from trapd.notices import Notice
from trapd.office.broker.authority import new_authority, public_certificate
from trapd.office.requests.keys import OfficeKeys
from trapd.office.settings import broker_address
from trapd.office.store.audit import record_change
from trapd.office.store.database import Fleet
from trapd.office.store.files import beside_store
from trapd.office.store.traps import find_trap, set_trap
from trapd.records import Record

# The users that trapd.acl names. Any other is a trap.
OFFICE, OTHER_USERS = "office", ("weather", "homeassistant")
_HASH_ROUNDS = 101  # as mosquitto_passwd. Our passwords are random, and too long to guess


class Login(Record):
    """`host` is where it was told to find the broker."""

    password_hash: str = Field(repr=False)
    host: str
    added_at: AwareDatetime


class BrokerFile(Record):
    """`address` is the last that `office serve --broker` was given."""

    address: str
    authority: str = Field(repr=False)
    logins: dict[str, Login] = {}

    @field_validator("authority")
    @classmethod
    def _is_whole(cls, authority: str) -> str:
        public_certificate(authority)
        return authority

    @property
    def traps(self) -> dict[str, Login]:
        return {name: login for name, login in self.logins.items() if name not in OTHER_USERS}


def broker_file(store: str) -> Path:
    return beside_store(store, "broker")


def read_broker(store: str) -> BrokerFile | None:
    """None if the office has never run a broker of its own."""
    try:
        return BrokerFile.model_validate_json(broker_file(store).read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:  # whose text quotes the file
        raise TrapError(Notice("broker_file_damaged", file=broker_file(store))) from None


def set_address(fleet: Fleet, store: str, address: str) -> BrokerFile:
    """The first call makes the authority."""
    with fleet.writing():
        before = read_broker(store)
        broker = before or BrokerFile(address=address, authority=new_authority())
        broker = broker.but(address=address)
        if broker != before:
            _save(store, broker)
    return broker


def add_trap(fleet: Fleet, store: str, trap: str, who: str, now: datetime) -> str:
    """Returns the trap's file. Its password is kept nowhere else."""
    if not TRAP_ID.fullmatch(trap):
        raise UsageError(Notice("trap_id_wrong"))
    if trap.casefold() in (OFFICE, *OTHER_USERS):
        raise UsageError(Notice("trap_id_reserved", trap=trap))
    with fleet.writing() as connection:
        broker = _existing(store)
        if discovery_level(trap) in map(discovery_level, broker.logins):
            raise UsageError(Notice("trap_has_login", trap=trap))
        office_key = OfficeKeys.of_store(store).public()
        set_retired(connection, trap, False)
        record_change(connection, who, "Added a trap", now, trap)
        mqtt = _add_login(store, broker, trap, now) | {"office_key": office_key}
    return _as_yaml({"trap": {"id": trap}, "mqtt": mqtt})


def add_other_user(fleet: Fleet, store: str, user: str, who: str, now: datetime) -> str:
    """As `add_trap`, for one of OTHER_USERS. Its earlier password ends."""
    if user not in OTHER_USERS:
        raise UsageError(f"login: give {' or '.join(OTHER_USERS)}; a trap takes `office trap add`")
    with fleet.writing() as connection:
        record_change(connection, who, "Made a login for the broker", now, detail=user)
        return _as_yaml({"mqtt": _add_login(store, _existing(store), user, now)})


def remove_trap(fleet: Fleet, store: str, trap: str, who: str, now: datetime) -> None:
    """Its readings stay. It is retired, or people would be told that it is overdue."""
    with fleet.writing() as connection:
        if trap not in _existing(store).traps:
            raise UsageError(Notice("trap_has_no_login", trap=trap))
        record_change(connection, who, "Removed a trap", now, trap)
        end_login(connection, store, trap)


def end_login(connection: Connection, store: str, trap: str) -> None:
    set_retired(connection, trap, True)
    broker = read_broker(store)
    if broker and trap in broker.logins:
        others = {name: login for name, login in broker.logins.items() if name != trap}
        _save(store, broker.but(logins=others))


def set_retired(connection: Connection, trap: str, retired: bool) -> None:
    known = find_trap(connection, trap)
    if known and not known.hand_counted:
        set_trap(connection, trap, retired=retired)


def new_password() -> tuple[str, str]:
    """The password, and its hash as Mosquitto reads it."""
    password, salt = secrets.token_hex(20), secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _HASH_ROUNDS)
    encoded = [base64.b64encode(part).decode() for part in (salt, digest)]
    return password, "$".join(["$7", str(_HASH_ROUNDS), *encoded])


def _existing(store: str) -> BrokerFile:
    broker = read_broker(store)
    if broker is None:
        raise UsageError(Notice("office_has_no_broker"))
    return broker


def _add_login(store: str, broker: BrokerFile, user: str, now: datetime) -> dict[str, str]:
    """Returns the keys of a config's `mqtt` section."""
    address = broker_address(broker.address)
    password, password_hash = new_password()
    login = Login(password_hash=password_hash, host=address.host, added_at=now)
    _save(store, broker.but(logins=broker.logins | {user: login}))
    return {
        "url": f"mqtts://{address.place}",
        "username": user,
        "password": password,
        "ca_certificate": public_certificate(broker.authority),
    }


def _save(store: str, broker: BrokerFile) -> None:
    write_whole(broker_file(store), broker.model_dump_json(indent=2).encode(), private=True)


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        """A certificate keeps its lines."""
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def _as_yaml(sections: dict[str, dict[str, str]]) -> str:
    text = yaml.dump(sections, Dumper=_Dumper, allow_unicode=True, sort_keys=False)
    return f"# This file holds a password. Delete it once it has been used.\n{text}"
