"""Asks the office for the pieces of a download, one at a time, and stores them as they come."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterable, Iterator

from trapd.backoff import backoff_seconds
from trapd.config.limits import PIECE_BYTES
from trapd.mqtt.fetch import Fetch, Piece, fetch_message, read_piece
from trapd.mqtt.payloads import topic
from trapd.mqtt.requests import NotYet
from trapd.notices import Notice
from trapd.records import Message
from trapd.storage.downloads import Download
from trapd.storage.outbox import Outbox
from trapd.storage.store import STORAGE_ERRORS
from trapd.tasks.publishing.data_budget import bytes_left, spend
from trapd.tasks.trap import Trap

log = logging.getLogger(__name__)
WAKE_SECONDS = 540
_LEAST_BYTES, _FIRST_BYTES = 4000, 32_000
_ENVELOPE_BYTES = 200
# Pieces grow only while they come quickly, so a reading never waits long behind one.
_QUICK_SECONDS = 2
_ANSWER_SECONDS, _LONGEST_WAIT_SECONDS = 10, 600
_PATIENCE = 2
_PIECES_AFTER_A_LOSS = 10
# Without a call of `fetch` for so long, the request is cancelled or the trap has other work.
_WANTED_SECONDS = 25
_COUNTS_SECONDS = 30
_PERCENT_STEP = 5


class Fetcher:
    """Call `fetch` again and again inside a job. `take` may be called from any thread."""

    def __init__(self, trap: Trap, send: Callable[[Message], None]) -> None:
        self.trap, self.send = trap, send
        self._lock = threading.RLock()
        self._download: Download | None = None
        self._asked: Fetch | None = None
        self._asked_at = self._wanted_at = 0.0
        self._silences = 0
        self._behind_counts_since: float | None = None
        self._length, self._pieces_before_growth = _FIRST_BYTES, 0
        self._wake: str | None = None
        self._wake_seconds = 0.0

    def fetch(self, download: Download) -> NotYet:
        """Keep its pieces coming, and say how far it is."""
        with self._lock:
            now = self._wanted_at = self._seconds()
            self._note_wake()
            if self.key != download.key:
                self._download, self._asked = download, None
            if limit := self._limit():
                return _progress(download, limit, busy=False)
            if self._counts_wait():
                since = self._behind_counts_since = self._behind_counts_since or now
                is_brief = now - since < _COUNTS_SECONDS
                return _progress(download, Notice("fetch_after_counts"), busy=is_brief)
            self._behind_counts_since = None
            if self._asked and now - self._asked_at >= self._wait_seconds():
                self._note_silence()
            if self._asked is None:
                self._ask(download)
            is_coming = self._silences < _PATIENCE
            why = Notice("fetch_under_way" if is_coming else "fetch_unanswered")
            return _progress(download, why, is_coming or now - self._asked_at < _QUICK_SECONDS)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """No piece is stored meanwhile."""
        with self._lock:
            yield

    def stop(self) -> None:
        with self._lock:
            self._download = self._asked = None

    @property
    def key(self) -> str | None:
        return self._download.key if self._download else None

    def take(self, piece: Piece) -> None:
        """A piece that was not asked for is dropped."""
        with self._lock:
            self._take(piece)

    def _take(self, piece: Piece) -> None:
        download = self._download
        if not (self._asked and download and (gap := download.next_gap())):
            return
        name, offset = gap
        file = download.files[name]
        if piece[:2] != (file.sha256, offset) or offset + len(piece.data) > file.size:
            return
        download.append(name, piece.data)
        now = self._seconds()
        took = now - self._asked_at
        self._pieces_before_growth -= 1
        is_quick = took < _QUICK_SECONDS and len(piece.data) == self._length
        if is_quick and self._pieces_before_growth < 0:
            self._length = min(2 * self._length, PIECE_BYTES)
        elif took > 2 * _QUICK_SECONDS:
            self._length = max(self._length // 2, _LEAST_BYTES)
        self._wake_seconds += min(took, self._wait_seconds())
        self._asked, self._silences = None, 0
        if now - self._wanted_at < _WANTED_SECONDS and not (self._limit() or self._counts_wait()):
            self._ask(download)

    def _ask(self, download: Download) -> None:
        if gap := download.next_gap():
            file, offset = download.files[gap[0]], gap[1]
            packet = (self.trap.state.broker_packet_bytes or PIECE_BYTES) - _ENVELOPE_BYTES
            length = min(self._length, packet, bytes_left(self.trap), file.size - offset)
            self._asked = Fetch(sha256=file.sha256, offset=offset, length=max(length, 1))
            self._asked_at = self._seconds()
            self.send(fetch_message(self.trap.config.trap.id, self._asked))

    def _note_silence(self) -> None:
        """The office may be down. Or the piece was too large, for a limit that is not stated."""
        if self._silences < _PATIENCE:
            self._wake_seconds += self._wait_seconds()
        self._length = max(self._length // 2, _LEAST_BYTES)
        self._pieces_before_growth = _PIECES_AFTER_A_LOSS
        self._asked, self._silences = None, self._silences + 1

    def _note_wake(self) -> None:
        """Each reading begins a new wake, with new hope."""
        last = self.trap.store.last_reading()
        wake = last.id if last else None
        if wake != self._wake:
            self._wake, self._wake_seconds, self._silences = wake, 0, 0
            self._asked, self._pieces_before_growth, self._behind_counts_since = None, 0, None

    def _limit(self) -> str | None:
        if bytes_left(self.trap) <= 0:
            return Notice("fetch_over_budget")
        if self.trap.config.power.mode != "awake" and self._wake_seconds >= WAKE_SECONDS:
            return Notice("fetch_next_wake")
        return None

    def _counts_wait(self) -> bool:
        first = {topic(self.trap.config.trap.id, name) for name in ("catch", "alert")}
        return any(message.topic in first for message in Outbox(self.trap.store).heads().values())

    def _wait_seconds(self) -> float:
        return backoff_seconds(self._silences + 1, _ANSWER_SECONDS, _LONGEST_WAIT_SECONDS)

    def _seconds(self) -> float:
        return self.trap.clock.read().uptime_seconds


def hear_piece(trap: Trap, fetchers: Iterable[Fetcher], payload: bytes) -> None:
    """Whatever comes has cost data. No failure here may end the connection that counts use."""
    try:
        spend(trap, len(payload) + _ENVELOPE_BYTES)
        if piece := read_piece(payload):
            for fetcher in fetchers:
                fetcher.take(piece)
    except STORAGE_ERRORS as error:
        log.warning("a piece is not stored: %s", error)


def _progress(download: Download, why: str, busy: bool) -> NotYet:
    """In coarse steps, since each change is a message."""
    share = 1 - download.lacking_bytes / download.total_bytes
    percent = int(100 * share / _PERCENT_STEP) * _PERCENT_STEP
    return NotYet(Notice("fetch_progress", percent=percent, state=why), {"percent": percent}, busy)
