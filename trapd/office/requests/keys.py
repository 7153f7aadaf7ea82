"""The keys with which an office signs its requests."""

import base64
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from trapd.errors import TrapError, cause_of
from trapd.files import make_folder, sync, write_whole
from trapd.mqtt.schemas import MOST_SIGNATURES
from trapd.mqtt.signatures import signed_bytes
from trapd.notices import Notice
from trapd.office.store.files import beside_store

_PEM = re.compile(rb"-----BEGIN PRIVATE KEY-----.+?-----END PRIVATE KEY-----", re.DOTALL)


class OfficeKeys:
    """One file that only its owner can read, with the present key first.

    Former keys stay, and sign too, since a sleeping trap may not have the new one yet.
    """

    def __init__(self, file: Path) -> None:
        self.file = file
        self._text = b""
        self._keys: list[Ed25519PrivateKey] = []

    @classmethod
    def of_store(cls, location: str) -> "OfficeKeys":
        return cls(beside_store(location, "key"))

    def public(self) -> str:
        """The present key, which is made at first use."""
        if not self.all_public():
            self._write_first(Ed25519PrivateKey.generate())
        return self.all_public()[0]

    def all_public(self) -> list[str]:
        """Newest first. It reads the file, which another process may have changed."""
        return [key.public_key().public_bytes_raw().hex() for key in self._read()]

    def replace(self) -> str:
        write_whole(self.file, _pem([Ed25519PrivateKey.generate(), *self._read()]), private=True)
        return self.public()

    def restore(self, text: bytes) -> None:
        """Take in a backup of the file. A key that has replaced the backup's stays first."""
        saved, present = _keys_in(text), self._read()
        if saved and _pem(saved[:1]) not in _pem(present):
            others = [key for key in present if _pem([key]) not in _pem(saved)]
            write_whole(self.file, _pem([*saved, *others]), private=True)

    def sign(self, text: str) -> list[str]:
        signatures = [key.sign(signed_bytes(text)) for key in self._read()[:MOST_SIGNATURES]]
        return [base64.b64encode(signature).decode() for signature in signatures]

    def _read(self) -> list[Ed25519PrivateKey]:
        try:
            text = self.file.read_bytes()
        except FileNotFoundError:
            return []
        except OSError as error:
            raise TrapError(Notice("key_unreadable", cause=cause_of(error))) from None
        if text != self._text or not self._keys:
            keys = _keys_in(text)
            if not keys:
                raise TrapError(Notice("key_damaged", file=self.file))
            self._text, self._keys = text, keys
        return self._keys

    def _write_first(self, key: Ed25519PrivateKey) -> None:
        """A link, unlike a rename, cannot replace a key that another process has just made."""
        make_folder(self.file.parent)
        with tempfile.NamedTemporaryFile(dir=self.file.parent, prefix=".key-") as part:  # mode 600
            part.write(_pem([key]))
            part.flush()
            sync(Path(part.name))
            with suppress(FileExistsError):
                os.link(part.name, self.file)
        sync(self.file.parent)


def _keys_in(text: bytes) -> list[Ed25519PrivateKey]:
    """None at all if one is damaged."""
    try:
        found = [serialization.load_pem_private_key(pem, None) for pem in _PEM.findall(text)]
    except (ValueError, UnsupportedAlgorithm):
        return []
    return [key for key in found if isinstance(key, Ed25519PrivateKey)]


def _pem(keys: list[Ed25519PrivateKey]) -> bytes:
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return b"".join(key.private_bytes(pem, form, serialization.NoEncryption()) for key in keys)
