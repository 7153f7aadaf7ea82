"""The options of `office serve`, as its parts and pages get them."""

import ipaddress
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from trapd.config.values import Address, parse_address
from trapd.errors import UsageError

PORT = 8090
BROKER_PORT = 8883
PICTURES_MB = 100
BACKUPS_MB = 10_000
_TILES = re.compile(r"(https?://[\w.-]+(?::\d+)?)(?=.*{x})(?=.*{y})(?=.*{z})/\S*", re.ASCII)


@dataclass(frozen=True)
class Settings:
    """`store` is the file or URL as it was given. It may hold a password, so it is never shown.

    With `broker`, the office runs its own, which traps reach at that address.
    """

    store: str
    host: str = "127.0.0.1"
    port: int = PORT
    names: tuple[str, ...] = ()
    simulated: bool = False
    open_meteo: bool = False
    tiles: str | None = None
    tiles_credit: str = ""
    pictures_mb: int = PICTURES_MB
    backup_folder: Path | None = None
    backups_mb: int = BACKUPS_MB
    broker: str | None = None

    def __post_init__(self) -> None:
        if self.tiles and not self.tile_origin:
            raise UsageError("--tiles: give an address such as https://HOST/{z}/{x}/{y}.png")
        if self.broker is not None and broker_address(self.broker).port == self.port:
            raise UsageError("--broker: that is the dashboard's port; give another, such as 8883")

    @property
    def tile_origin(self) -> str | None:
        match = _TILES.fullmatch(self.tiles or "")
        return match[1] if match else None


def broker_address(text: str) -> Address:
    """From HOST:PORT. A host name comes back in ASCII, as a certificate needs it."""
    try:
        address = parse_address(SecretStr(f"mqtts://{text}"), ("mqtts",))
        host = address.host.encode("idna").decode().removesuffix(".")
        is_host = re.fullmatch(r"[a-z\d.:-]+", host) and host not in ("0.0.0.0", "::")
        if not is_host or address.rest or "@" in text or address.port == 0:
            raise ValueError
    except ValueError:
        raise UsageError(
            "--broker: give the name or address at which traps reach this machine, and a port, "
            "such as office.example:8883"
        ) from None
    return address._replace(host=host, port=address.port or BROKER_PORT)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
