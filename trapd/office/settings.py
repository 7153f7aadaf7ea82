"""The options of `office serve`, as its parts and pages get them."""

import re
from dataclasses import dataclass
from pathlib import Path

from trapd.errors import UsageError

PORT = 8090
PICTURES_MB = 100
BACKUPS_MB = 10_000
_TILES = re.compile(r"(https?://[\w.-]+(?::\d+)?)(?=.*{x})(?=.*{y})(?=.*{z})/\S*", re.ASCII)


@dataclass(frozen=True)
class Settings:
    """`store` is the file or URL as it was given. It may hold a password, so it is never shown."""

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

    def __post_init__(self) -> None:
        if self.tiles and not self.tile_origin:
            raise UsageError("--tiles: give an address such as https://HOST/{z}/{x}/{y}.png")

    @property
    def tile_origin(self) -> str | None:
        match = _TILES.fullmatch(self.tiles or "")
        return match[1] if match else None
