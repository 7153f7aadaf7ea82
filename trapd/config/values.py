"""The kinds of value that a config holds: files, zones, pins and addresses."""

import re
import unicodedata
import zoneinfo
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, SecretStr, ValidationInfo
from tzlocal import get_localzone_name


def _beside_the_config(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", Path.cwd())) / path.expanduser()


def zone_name(text: str) -> str:
    try:
        return zoneinfo.ZoneInfo(text).key
    except (KeyError, ValueError, OSError):
        for name in zoneinfo.available_timezones():
            if name.lower() == text.lower().replace(" ", "_"):
                return name
    raise ValueError("give a time zone by its name, such as Asia/Shanghai")


def local_zone_name() -> str:
    return get_localzone_name() or "UTC"


def _pin(text: str) -> str:
    if match := re.fullmatch(r"(BOARD|GPIO|BCM)[ _-]?0*(\d{1,2})", text.upper()):
        return match[1].replace("BCM", "GPIO") + match[2]
    # A bare 11 is header pin 11 to Jetson.GPIO's users and header pin 23 to gpiozero's.
    raise ValueError("write BOARD11 for pin 11 of the header, or GPIO17 for a BCM number")


def public_key(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", key := "".join(text.split()).lower()):
        raise ValueError("give the 64 letters and digits that `trapctl office key` prints")
    return key


def _certificate(text: str) -> str:
    import ssl  # few commands need it

    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (OSError, TypeError, ValueError):
        raise ValueError("give all the lines of a certificate, as the office wrote them") from None
    return text


Certificate = Annotated[str, AfterValidator(_certificate)]
File = Annotated[Path, AfterValidator(_beside_the_config)]
ZoneName = Annotated[str, AfterValidator(zone_name)]
PublicKey = Annotated[str, AfterValidator(public_key)]
Pin = Annotated[str, AfterValidator(_pin)]
Word = BeforeValidator(lambda given: unicodedata.normalize("NFKC", str(given)).lower())


class Address(NamedTuple):
    """`rest` is the path and query, where some cameras want a password. It prints as `place`."""

    scheme: str
    host: str
    port: int | None
    rest: str
    username: str | None
    password: str

    @property
    def place(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    def __repr__(self) -> str:
        return self.place


def parse_address(
    url: SecretStr | None,
    schemes: tuple[str, ...],
    username: str | None = None,
    password: SecretStr | None = None,
) -> Address:
    try:
        parts = urlsplit(url.get_secret_value().strip() if url else "")
        port = parts.port
        (parts.hostname or "").encode("idna")
    except ValueError:
        parts, port = urlsplit(""), None
    if parts.scheme not in schemes or not parts.hostname or "@" in parts.path + parts.fragment:
        raise ValueError(
            f"url must look like {schemes[0]}://host; "
            "a password with / ? # or @ in it goes under the key password"
        )
    return Address(
        parts.scheme,
        parts.hostname,
        port,
        parts.path + (f"?{parts.query}" if parts.query else ""),
        username or unquote(parts.username or "") or None,
        password.get_secret_value() if password else unquote(parts.password or ""),
    )
