"""Who is told what. A URL holds a password or a token, so the list is a private file of its own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

from pydantic import AwareDatetime, Field, TypeAdapter, ValidationError

from trapd.errors import TrapError
from trapd.files import write_whole
from trapd.notices import Notice
from trapd.office.store.files import beside_store
from trapd.office.store.traps import KnownTrap
from trapd.records import Record

Topic = Literal["pests", "health", "overdue"]
TOPICS: tuple[Topic, ...] = get_args(Topic)


class Recipient(Record):
    """With no `traps` and no `areas`, it is told of all.

    `service` is the kind of its URL, which may be shown.
    """

    name: str
    url: str = Field(repr=False)
    service: str
    language: Literal["en", "zh"] = "en"
    topics: tuple[Topic, ...] = TOPICS
    traps: tuple[str, ...] = ()
    areas: tuple[str, ...] = ()
    added_at: AwareDatetime

    def wants(self, topic: Topic, trap: KnownTrap) -> bool:
        is_chosen = trap.id in self.traps or trap.area in self.areas
        return topic in self.topics and (is_chosen or not (self.traps or self.areas))


_LIST = TypeAdapter(list[Recipient])


def recipients_file(store: str) -> Path:
    return beside_store(store, "recipients")


def read_recipients(file: Path) -> dict[str, Recipient]:
    try:
        return {one.name: one for one in _LIST.validate_json(file.read_bytes())}
    except FileNotFoundError:
        return {}
    except ValidationError:  # whose text quotes the file
        raise TrapError(Notice("recipients_damaged", file=file)) from None


def save_recipients(file: Path, recipients: Sequence[Recipient]) -> None:
    write_whole(file, _LIST.dump_json(list(recipients), indent=2), private=True)
