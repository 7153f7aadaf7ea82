"""What a site has taught: pictures, and the lessons that name them. Lessons can be undone."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypedDict

from pydantic import TypeAdapter
from pydantic_core import to_json

from trapd.errors import TrapError
from trapd.files import write_whole
from trapd.notices import Notice
from trapd.records import Box, Corners, Record
from trapd.species import NOT_A_MOTH, UNIDENTIFIED

_MOST_CHECKED = 10


class CheckedTray(Record):
    """A photo in the storage folder, in which a person has counted `total` moths.

    With `moths`, they have reviewed it too, and all else but the `unjudged` is no moth. `review`
    names the lesson that it gave.
    """

    photo: str
    sequence: int
    width_mm: float
    outline: Corners | None
    review: str | None
    moths: tuple[Box, ...] | None
    unjudged: tuple[Box, ...]
    total: int


class _Entry(TypedDict):
    """`review` is the photo whose review gave the lesson, or None for one that was taught.

    `sent` is the office's id for a lesson that it sent.
    """

    labels: dict[str, str]
    review: str | None
    sent: str | None


class Lessons:
    """A lesson maps pictures' names to labels. A later lesson's label for a picture wins."""

    def __init__(self, storage: Path) -> None:
        self.folder = storage / "teaching"
        self._file = self.folder / "lessons.json"
        self._checked_file = self.folder / "checked.json"
        self.finds_folder = self.folder / "finds"

    def all(self) -> list[dict[str, str]]:
        return [entry["labels"] for entry in self._entries()]

    def labels(self, but_reviews: Collection[str] = ()) -> dict[str, str]:
        """With `but_reviews`, as if those photos had not been reviewed."""
        entries = [entry for entry in self._entries() if entry["review"] not in but_reviews]
        return {name: label for entry in entries for name, label in entry["labels"].items()}

    def checked(self) -> dict[str, CheckedTray]:
        """By their captures' ids, the newest first."""
        if not self._checked_file.exists():
            return {}
        try:
            return TypeAdapter(dict[str, CheckedTray]).validate_json(
                self._checked_file.read_bytes()
            )
        except ValueError as error:
            raise TrapError(Notice("lessons_damaged", file=self._checked_file)) from error

    def set_checked(self, capture_id: str, tray: CheckedTray | None) -> None:
        """None takes it back. Only the newest are kept."""
        before = self.checked()
        trays = {key: one for key, one in (before | {capture_id: tray}).items() if one}
        newest = dict(sorted(trays.items(), key=lambda pair: -pair[1].sequence)[:_MOST_CHECKED])
        if newest != before:
            write_whole(self._checked_file, to_json(newest))
        for key in before.keys() - newest.keys():
            for cached in self.finds_folder.glob(f"{Path(before[key].photo).stem}-*"):
                cached.unlink()

    def sent(self) -> list[str]:
        """The office's id for each lesson that it sent."""
        return [entry["sent"] for entry in self._entries() if entry["sent"]]

    def tally(self) -> Counter[str]:
        return Counter(self.labels().values())

    def species(self) -> list[str]:
        return sorted(self.tally().keys() - {UNIDENTIFIED, NOT_A_MOTH})

    def digest(self) -> str:
        """Of all that changes a count. It is empty while nothing does."""
        taught = [*sorted(self.labels().items()), *self.checked().values()]
        text = json.dumps(taught, default=vars)
        return hashlib.sha256(text.encode()).hexdigest()[:6] if taught else ""

    def picture(self, name: str) -> Path:
        return self.folder / "examples" / name

    def add(self, lesson: dict[str, str], sent: str | None = None) -> None:
        """One that is sent again replaces itself."""
        others = [entry for entry in self._entries() if sent is None or entry["sent"] != sent]
        self._save([*others, {"labels": lesson, "review": None, "sent": sent}])

    def take_back(self, sent: str) -> None:
        """Forget a lesson from the office, wherever it stands among the others."""
        self._save([entry for entry in self._entries() if entry["sent"] != sent])

    def set_review(self, photo: str, lesson: dict[str, str]) -> None:
        """Replace what the review of one photo has taught. An empty lesson removes it."""
        others = [entry for entry in self._entries() if entry["review"] != photo]
        own: _Entry = {"labels": lesson, "review": photo, "sent": None}
        self._save([*others, own] if lesson else others)

    def undo(self) -> int:
        """Forget the last lesson that no review gave, and return its size. Its pictures stay."""
        entries = self._entries()
        taught = [n for n, entry in enumerate(entries) if entry["review"] is None]
        if not taught:
            raise TrapError(Notice("no_lesson"))
        lesson = entries.pop(taught[-1])["labels"]
        self._save(entries)
        return len(lesson)

    def _entries(self) -> list[_Entry]:
        try:
            stored = json.loads(self._file.read_bytes()) if self._file.exists() else []
        except ValueError as error:
            raise TrapError(Notice("lessons_damaged", file=self._file)) from error
        return [_entry_of(entry) for entry in stored]

    def _save(self, entries: list[_Entry]) -> None:
        write_whole(self._file, json.dumps(entries, indent=0).encode())


def _entry_of(stored: dict[str, Any]) -> _Entry:
    """Version 0.1.0 stored only the labels. There, a lesson of one picture is a review's tap."""
    if isinstance(stored.get("labels"), dict):
        return {"labels": stored["labels"], "review": stored["review"], "sent": stored.get("sent")}
    return {"labels": stored, "review": "" if len(stored) == 1 else None, "sent": None}
