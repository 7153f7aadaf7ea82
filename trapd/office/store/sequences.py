"""What the readings under one id show: the card in use, holes, and two traps that share the id."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from trapd.records import EARLIEST_DATE

CONFLICT = "conflict"
Hole = tuple[int, int]
_RECENT = timedelta(days=7)


class Entry(NamedTuple):
    """The columns of a stored reading that place it among the others."""

    number: int
    id: str
    revision: int
    sequence: int
    started_at: datetime | None
    ended_at: datetime
    flags: Sequence[str]

    @property
    def is_dated(self) -> bool:
        return self.ended_at >= EARLIEST_DATE

    @property
    def clock_trusted(self) -> bool:
        return "clock_doubtful" not in self.flags


def on_present_card(entries: Sequence[Entry], now: datetime) -> list[Entry]:
    """By sequence, from entries in the order of their arrival. A new card starts again at 1."""
    card: dict[int, Entry] = {}
    last: Entry | None = None
    for entry in entries:
        if entry.sequence in card or (last and _starts_again(last, entry, now)):
            card, last = {}, None
        card[entry.sequence] = entry
        last = entry if last is None or entry.sequence > last.sequence else last
    return [card[sequence] for sequence in sorted(card)]


def _starts_again(last: Entry, entry: Entry, now: datetime) -> bool:
    trusted = last.clock_trusted and entry.clock_trusted and last.is_dated
    return trusted and entry.sequence < last.sequence and last.ended_at < entry.ended_at <= now


def holes(entries: Sequence[Entry], last_sequence: int | None) -> list[Hole]:
    """`last_sequence` is the one that the trap's status names."""
    seen = sorted({0, *(entry.sequence for entry in entries)})
    if last_sequence and last_sequence > seen[-1]:
        seen.append(last_sequence + 1)
    return [(a + 1, b - 1) for a, b in zip(seen, seen[1:], strict=False) if b > a + 1]


def conflicts(entries: Sequence[Entry], now: datetime) -> Iterator[tuple[Entry, Entry]]:
    """Pairs that one trap cannot have taken: the first falls within the second's period.

    A wrong clock can cause that too, and a new card repeats sequences too, so it takes both.
    """
    uses = Counter(entry.sequence for entry in entries)
    ordered = sorted((e for e in entries if e.is_dated), key=lambda e: (e.ended_at, e.sequence))
    for n, later in enumerate(ordered):
        for before in range(n - 1, -1, -1):
            earlier = ordered[before]
            if later.started_at is None or earlier.ended_at <= later.started_at:
                break
            trusted = earlier.clock_trusted and later.clock_trusted
            repeated = max(uses[earlier.sequence], uses[later.sequence]) > 1
            if (
                earlier.sequence == later.sequence
                or (trusted and earlier.sequence > later.sequence)
                or (repeated and (trusted or abs(now - later.ended_at) < _RECENT))
            ):
                yield earlier, later
                break


def taken_at(card: Sequence[Entry], seen_at: datetime) -> datetime:
    """When the last reading was taken: as it says, unless its arrival is the better guide.

    A trap's only reading may be a retained one from long ago, so its arrival says little.
    """
    last = card[-1]
    is_doubtful = not last.is_dated or (not last.clock_trusted and len(card) > 1)
    return seen_at if is_doubtful else min(last.ended_at, seen_at)
