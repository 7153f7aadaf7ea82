"""What an office can ask of a trap, and what a trap can say to it."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from pydantic import ConfigDict, field_validator, model_validator

from trapd.config.limits import REQUEST_BYTES
from trapd.config.settings import checked_key, checked_value, title_of
from trapd.config.values import public_key
from trapd.notices import Notice
from trapd.records import Record


class Request(Record):
    """Each kind of request is a subclass, with a handler in `trapd.tasks.requests`.

    One that is not finished holds back the later ones of its `group`, by default its own kind.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    kind: ClassVar[str]
    group: ClassVar[str | None] = None
    life_days: ClassVar[int] = 30
    most_bytes: ClassVar[int] = REQUEST_BYTES

    def describe(self) -> str:
        """A notice that says what is asked."""
        raise NotImplementedError


@dataclass(frozen=True)
class Applied:
    result: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Refused:
    reason: str
    result: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class NotYet:
    """While it is `busy`, the trap stays awake for it."""

    reason: str
    result: dict[str, Any] = field(default_factory=dict)
    busy: bool = False


class Setting(Request):
    """Without a value, the trap goes back to its config file. A wrong one raises UsageError."""

    kind: ClassVar[str] = "setting"

    key: str
    value: str | None

    @model_validator(mode="after")
    def _is_allowed(self) -> "Setting":
        key = checked_key(self.key)
        value = None if self.value is None else checked_value(key, self.value)
        self.__dict__.update(key=key, value=value)
        return self

    def describe(self) -> str:
        if self.value is None:
            return Notice("request_unset", setting=title_of(self.key))
        return Notice("request_setting", setting=title_of(self.key), value=self.value)


class SettingAgain(Setting):
    """For a trap that has lost what the request `first` set. Its config then had `in_file`."""

    kind: ClassVar[str] = "setting_again"
    group: ClassVar[str] = Setting.kind

    first: str
    in_file: str | None


class HandCount(Request):
    """A person's count of every moth on a reading's tray."""

    kind: ClassVar[str] = "hand_count"

    reading: str
    sequence: int
    counts: dict[str, int]

    def describe(self) -> str:
        return Notice("request_hand_count", sequence=self.sequence, moths=sum(self.counts.values()))


class NewKey(Request):
    """From now on the trap trusts this key alone."""

    kind: ClassVar[str] = "key"

    key: str

    _is_a_key = field_validator("key")(public_key)

    def describe(self) -> str:
        return Notice("request_key", key=self.key[:8])
