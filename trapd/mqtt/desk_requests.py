"""What an office's desk asks of a trap."""

from typing import ClassVar

from pydantic import Field

from trapd.config.limits import REVIEW_BYTES
from trapd.mqtt.requests import Request
from trapd.notices import Notice
from trapd.records import DeskCorrection

MOST_CORRECTIONS = 1000


class Corrections(Request):
    """`revision` is that of the list of moths on which they were made."""

    kind: ClassVar[str] = "correction"
    life_days: ClassVar[int] = 90
    most_bytes: ClassVar[int] = REVIEW_BYTES

    reading: str = Field(max_length=200)
    sequence: int
    revision: int
    corrections: tuple[DeskCorrection, ...] = Field(min_length=1, max_length=MOST_CORRECTIONS)

    def describe(self) -> str:
        return Notice("request_correction", moths=len(self.corrections), sequence=self.sequence)


class PhotoWish(Request):
    """For the `full` photo, or else for the reading's preview and list of moths again."""

    kind: ClassVar[str] = "photo"

    reading: str = Field(max_length=200)
    sequence: int
    full: bool

    def describe(self) -> str:
        return Notice("request_photo" if self.full else "request_preview", sequence=self.sequence)
