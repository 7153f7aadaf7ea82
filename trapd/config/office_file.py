"""The file from an office's Add a trap. It gives a trap its id, and its way to the broker.

The installer writes it into the config. The field page cannot write there, so it keeps the file
with the readings. That holds until the config file gives the trap another id or login.
"""

import hashlib
import logging
from typing import Any

import yaml
from pydantic import ValidationError

from trapd.config import SAVED_OFFICE_FILE, Config, Mqtt, TrapId
from trapd.config.documents import Section, parse_document, read_document
from trapd.errors import UsageError
from trapd.files import replacing
from trapd.notices import Notice

log = logging.getLogger(__name__)
_GIVEN = {"url", "username", "password", "ca_certificate", "office_key"}
# A trap keeps the other keys of its `mqtt` section, such as its budget.
REPLACED = {*_GIVEN, "ca_file", "cert_file", "key_file"}


class _Trap(Section):
    id: TrapId


class OfficeFile(Section):
    """A saved one has `replaces`: a digest of the id and login that the config file then had."""

    trap: _Trap
    mqtt: Mqtt
    replaces: str = ""


def as_office_file(document: Any) -> OfficeFile | None:
    """None if it is anything else, such as a site's file or a whole config."""
    try:
        office = OfficeFile.model_validate(document)
    except ValidationError:
        return None
    return office if office.mqtt.model_fields_set == _GIVEN else None


def read_upload(data: bytes) -> dict[str, Any]:
    try:
        document = parse_document(data, "upload")
    except UsageError:
        document = None
    if as_office_file(document) is None:
        raise UsageError(Notice("office_file_wrong"))
    return dict(document)


def save_upload(config: Config, document: dict[str, Any]) -> None:
    """`config` is the one in use, which may have an earlier upload in it."""
    earlier, replaces = _saved(config), _digest(config)
    if earlier and _digest(_joined(config, earlier)) == replaces:
        replaces = earlier.replaces
    with replacing(config.storage.directory / SAVED_OFFICE_FILE, private=True) as part:
        part.write_text(yaml.safe_dump(document | {"replaces": replaces}))
        part.chmod(0o640)  # as the config, which trapctl reads through its group


def with_saved_file(configured: Config) -> Config:
    saved = _saved(configured)
    if saved and saved.replaces == _digest(configured):
        return _joined(configured, saved)
    return configured


def _saved(config: Config) -> OfficeFile | None:
    """A damaged one must not stop the readings."""
    file = config.storage.directory / SAVED_OFFICE_FILE
    if not file.exists():
        return None
    try:
        saved = as_office_file(read_document(file))
    except UsageError:
        saved = None
    if saved is None:
        log.error("%s cannot be read; use sudo, or give the trap its office's file again", file)
    return saved


def _joined(config: Config, office: OfficeFile) -> Config:
    kept = config.mqtt.model_dump(exclude=REPLACED) if config.mqtt else {}
    trap = config.trap.model_copy(update={"id": office.trap.id})
    return config.model_copy(update={"trap": trap, "mqtt": office.mqtt.model_copy(update=kept)})


def _digest(config: Config) -> str:
    login = (*config.mqtt.address, config.mqtt.office_key) if config.mqtt else ()
    return hashlib.sha256(repr((config.trap.id, *login)).encode()).hexdigest()
