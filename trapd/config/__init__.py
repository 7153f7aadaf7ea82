"""config.yaml, as frozen typed settings."""

import ipaddress
import os
import re
import unicodedata
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from trapd.config.documents import Section, read_yaml
from trapd.config.values import (
    Address,
    Certificate,
    File,
    Pin,
    PublicKey,
    Word,
    ZoneName,
    local_zone_name,
    parse_address,
)
from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.records import Corners
from trapd.species import NOT_A_MOTH, TARGETS, misspelt_for, species_key, species_list

INSTALLED = Path("/etc/trapd/config.yaml")
SAVED_OFFICE_FILE = "office.yaml"  # in the storage folder
DEFAULT_WIDTH_MM = 400.0  # of drawn trays and training sets; a real trap has no default
WIDTHS_MM = (30, 2000)
TRAP_ID = re.compile(r"[^\W_][\w.-]{0,63}")


def _trap_id(text: str) -> str:
    if not TRAP_ID.fullmatch(text):
        raise ValueError("an id goes into MQTT topics: use up to 64 letters, digits, - _ and .")
    return text


def _time_of_day(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    text = unicodedata.normalize("NFKC", given).lower()
    match = re.fullmatch(r"(\d{1,2})(?:[:.](\d\d)(?::00)?)? ?([ap]m)?", text)
    if match and (match[2] or match[3]):
        hour, minute = int(match[1]), int(match[2] or 0)
        if hour < (13 if match[3] else 24) and minute < 60:
            if match[3]:
                hour = hour % 12 + (12 if match[3] == "pm" else 0)
            return time(hour, minute)
    raise ValueError("give a time of day such as 07:00 or 18:30")


def _size(given: Any) -> Any:
    return re.split(r"\s*[xX×*]\s*", given) if isinstance(given, str) else given


def check_outline(corners: Corners) -> Corners:
    if not 3 <= len(corners) <= 200 or not all(0 <= x <= 1 and 0 <= y <= 1 for x, y in corners):
        raise ValueError(Notice("outline_corners"))
    edges = zip(corners, (*corners[1:], corners[0]), strict=True)
    if abs(sum(x1 * y2 - x2 * y1 for (x1, y1), (x2, y2) in edges)) / 2 < 0.02:
        raise ValueError(Notice("outline_empty"))
    return tuple((x, y) for x, y in corners)


Species = Annotated[str, AfterValidator(species_key)]
TrapId = Annotated[str, AfterValidator(_trap_id)]


class TrapSettings(Section):
    id: TrapId
    name: str | None = Field(None, min_length=1, max_length=80, pattern=r"^[^\x00-\x1f]*$")
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    timezone: ZoneName = Field(default_factory=local_zone_name)
    language: Annotated[Literal["en", "zh"], Word] = "en"
    species: Annotated[tuple[str, ...], BeforeValidator(species_list)] = ()
    photo_width_mm: float | None = Field(None, ge=WIDTHS_MM[0], le=WIDTHS_MM[1])
    tray_outline: Annotated[Corners, AfterValidator(check_outline)] | None = None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)


class Schedule(Section):
    every_hours: float = Field(48, ge=1 / 3600, le=24 * 31)
    at: Annotated[time, BeforeValidator(_time_of_day)] = time(7)


class Camera(Section):
    kind: Annotated[Literal["http", "rtsp", "csi", "usb", "picamera2", "folder", "simulated"], Word]
    url: SecretStr | None = None
    username: str | None = None
    password: SecretStr | None = None
    ca_file: File | None = None
    directory: File | None = None
    device: str = "0"
    size: Annotated[tuple[int, int], BeforeValidator(_size)] | None = None
    warm_up_frames: int = Field(20, ge=0, le=500)
    timeout_seconds: float = Field(30, gt=0, le=80)

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> "Camera":
        if self.kind in ("http", "rtsp"):
            _ = self.address
        if self.kind == "folder" and self.directory is None:
            raise ValueError("a folder camera needs directory")
        if self.kind == "csi" and self.size is None:
            raise ValueError("a csi camera needs size, one of its sensor's modes such as 4032x3040")
        if self.kind in ("csi", "picamera2") and not self.device.isdecimal():
            raise ValueError("device is the number of the camera's connector, such as 0")
        return self

    @property
    def address(self) -> Address:
        schemes = (self.kind, f"{self.kind}s")
        return parse_address(self.url, schemes, self.username, self.password)

    @property
    def watches_one_tray(self) -> bool:
        """If not, each photo is a whole catch: there is no baseline, and nothing to compare."""
        return self.kind != "folder"


class Cleaner(Section):
    kind: Annotated[Literal["gpio", "simulated", "none"], Word]
    pin: Pin | None = None
    active_high: bool = True
    pulse_seconds: float = Field(8, gt=0, le=60)
    settle_seconds: float = Field(2, ge=0, le=60)
    max_sweeps_per_hour: int = Field(12, ge=1)

    @model_validator(mode="before")
    @classmethod
    def _nothing_settles_on_a_desk(cls, given: Any) -> Any:
        if isinstance(given, dict) and str(given.get("kind")).lower() == "simulated":
            return {"settle_seconds": 0, **given}
        return given

    @model_validator(mode="after")
    def _has_a_pin(self) -> "Cleaner":
        if self.kind == "gpio" and self.pin is None:
            raise ValueError("a gpio cleaner needs pin, such as BOARD11")
        return self


class Lamp(Section):
    pin: Pin
    active_high: bool = True
    warm_up_seconds: float = Field(2, ge=0, le=20)


class Mqtt(Section):
    url: SecretStr
    username: str | None = None
    password: SecretStr | None = None
    ca_certificate: Certificate | None = None
    ca_file: File | None = None
    cert_file: File | None = None
    key_file: File | None = None
    office_key: PublicKey | None = None
    commands: bool = False
    pictures: bool = False
    home_assistant: bool = False
    monthly_mb: float = Field(150, ge=0, le=100_000)

    @model_validator(mode="after")
    def _certificates_need_tls(self) -> "Mqtt":
        has_certificates = self.ca_certificate or self.ca_file or self.cert_file
        if self.address.scheme == "mqtt" and has_certificates:
            raise ValueError("certificates are given, so url must begin with mqtts://")
        return self

    @property
    def address(self) -> Address:
        return parse_address(self.url, ("mqtt", "mqtts"), self.username, self.password)


class Storage(Section):
    directory: File = Path("/var/lib/trapd")
    photo_quota_mb: float = Field(8000, gt=0)
    min_free_mb: float = Field(500, ge=0)


class Model(Section):
    directory: File | None = None
    runtime: Annotated[Literal["auto", "onnxruntime"], Word] = "auto"


class Power(Section):
    mode: Annotated[Literal["awake", "suspend", "poweroff"], Word] = "awake"
    network_wait_seconds: float = Field(180, ge=0, le=3600)
    stay_awake_minutes: float = Field(20, ge=0, le=24 * 60)


class Battery(Section):
    voltage_file: File
    floor_volts: float = Field(gt=0)
    divider: float = Field(1, gt=0)


class Alerts(Section):
    per_night: dict[Species, Annotated[float, Field(gt=0)]] = {}
    lure_days: int = Field(30, ge=1, le=365)

    @field_validator("per_night", mode="before")
    @classmethod
    def _names_each_species_once(cls, given: Any) -> Any:
        """A site may count species of its own, so `check` and the running trap judge the rest."""
        keys = [species_key(str(name)) for name in given] if isinstance(given, dict) else []
        for key in keys:
            if key in ("", NOT_A_MOTH, "all"):
                raise ValueError(f"give a species, such as {', '.join(TARGETS)}")
            if meant := misspelt_for(key):
                raise ValueError(f"unknown species {key}; did you mean {meant}?")
            if keys.count(key) > 1:
                raise ValueError(f"{key} is given twice, by two of its names; keep one")
        return given


class Page(Section):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: int = Field(8080, ge=1, le=65535)
    password: SecretStr | None = None
    names: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _is_private_or_guarded(self) -> "Page":
        try:
            private = self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            raise ValueError("host must be an IP address, such as 0.0.0.0") from None
        if self.password is None and not private:
            raise ValueError("any host but loopback needs a password")
        if self.password is not None and len(self.password.get_secret_value()) < 8:
            raise ValueError("password needs at least 8 characters")
        return self


class Config(Section):
    """Defaults are not validated, which spares each start the making of their validators."""

    trap: TrapSettings
    camera: Camera
    cleaner: Cleaner
    schedule: Schedule = Schedule.model_construct()
    lamp: Lamp | None = None
    mqtt: Mqtt | None = None
    storage: Storage = Storage.model_construct()
    model: Model = Model.model_construct()
    power: Power = Power.model_construct()
    battery: Battery | None = None
    alerts: Alerts = Alerts.model_construct()
    page: Page = Page.model_construct()

    @model_validator(mode="after")
    def _pins_differ(self) -> "Config":
        if self.lamp and self.lamp.pin == self.cleaner.pin:
            raise ValueError("lamp.pin and cleaner.pin are the same pin")
        return self

    @property
    def simulated(self) -> bool:
        return self.camera.kind == "simulated"


class _AnyTrap(TrapSettings):
    id: TrapId = "desk"


class CountingConfig(Config):
    """Counting and teaching need no camera, no cleaner and no id."""

    trap: _AnyTrap = Field(default_factory=_AnyTrap)
    camera: Camera = Field(default_factory=lambda: Camera(kind="folder", directory=Path()))
    cleaner: Cleaner = Field(default_factory=lambda: Cleaner(kind="none"))

    @property
    def runs_a_trap(self) -> bool:
        return {"camera", "cleaner"} <= self.model_fields_set and "id" in self.trap.model_fields_set


def named_config(given: Path | None) -> Path | None:
    """The config that the user has named, with --config or $TRAPD_CONFIG."""
    named = given or os.environ.get("TRAPD_CONFIG")
    return Path(named) if named else None


def find_config(given: Path | None) -> Path | None:
    """An installed trap's config comes before a checkout's desk set-up."""
    if named := named_config(given):
        return named
    if os.path.isdir(INSTALLED.parent):
        return INSTALLED
    return Path("config.yaml") if os.path.isfile("config.yaml") else None


def config_path(given: Path | None) -> Path:
    if path := find_config(given):
        return path
    raise UsageError(f"no config at {INSTALLED} or ./config.yaml; give --config FILE")


def load_config(given: Path | None) -> Config:
    config = read_yaml(config_path(given), Config)
    if os.path.isfile(config.storage.directory / SAVED_OFFICE_FILE):
        from trapd.config.office_file import with_saved_file

        return with_saved_file(config)
    return config


def load_counting_config(given: Path | None) -> CountingConfig:
    return read_yaml(config_path(given), CountingConfig)
