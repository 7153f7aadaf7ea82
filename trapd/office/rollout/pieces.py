"""Answers a trap's wish for a piece of a file that a pending request to that trap names."""

import itertools
import logging
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import select

from trapd.mqtt.fetch import Fetch, Piece, piece_message, read_fetch
from trapd.mqtt.rollout import SendLesson, SendModel
from trapd.office.receiving.parts import Part
from trapd.office.receiving.subscriber import Incoming
from trapd.office.requests.queue import IS_PENDING
from trapd.office.rollout.library import Library
from trapd.office.store.tables import requests
from trapd.records import Message

log = logging.getLogger(__name__)
_IN_MEMORY = 16
# By then the trap has asked again, or sleeps.
_WISH_LASTS = timedelta(seconds=15)
_SENDING = select(*requests.c["kind", "body"])
_SENDING = _SENDING.where(IS_PENDING, requests.c.kind.in_([SendLesson.kind, SendModel.kind]))


class _Wish(NamedTuple):
    number: int
    fetch: Fetch
    at: datetime


class PieceServer(Part):
    """It is its own outbox. A trap has one wish for each kind, and few pieces are in memory."""

    topics = ("fetch",)

    def __init__(self, library: Library) -> None:
        self.library, self.outboxes = library, [self]
        self._wishes: dict[tuple[str, str], _Wish] = {}
        self._read: dict[int, Message] = {}
        self._numbers = itertools.count()
        self._missing: set[str] = set()

    def take(self, message: Incoming, now: datetime) -> None:
        fetch, trap = read_fetch(message.payload), message.trap
        for kind, body in self.library.fleet.rows(_SENDING.filter_by(trap=trap)):
            request = SendLesson(**body) if kind == SendLesson.kind else SendModel(**body)
            if any(file.sha256 == fetch.sha256 for file in request.files.values()):
                self._wishes.pop((trap, kind), None)  # a new wish goes to the back
                self._wishes[trap, kind] = _Wish(next(self._numbers), fetch, now)

    def tick(self, now: datetime) -> None:
        self._wishes = {k: w for k, w in self._wishes.items() if abs(now - w.at) < _WISH_LASTS}

    def heads(self) -> dict[int, Message]:
        read = {}
        for (trap, kind), wish in list(itertools.islice(self._wishes.items(), _IN_MEMORY)):
            if message := self._read.get(wish.number) or self._piece(trap, wish.fetch):
                read[wish.number] = message
            else:
                del self._wishes[trap, kind]
        self._read = read
        return read

    def remove(self, number: int) -> None:
        self._wishes = {k: w for k, w in self._wishes.items() if w.number != number}

    def _piece(self, trap: str, fetch: Fetch) -> Message | None:
        try:
            with (path := self.library.path(fetch.sha256)).open("rb") as file:
                file.seek(fetch.offset)
                data = file.read(fetch.length)
        except OSError as error:
            if fetch.sha256 not in self._missing:
                self._missing.add(fetch.sha256)
                log.error("office: %s: %s; add its lesson or model again", path, error.strerror)
            return None
        return piece_message(trap, Piece(fetch.sha256, fetch.offset, data)) if data else None
