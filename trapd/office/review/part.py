"""The desk's place in the office's loop."""

import base64
from collections.abc import Sequence
from datetime import datetime

from pydantic import ValidationError

from trapd.config import TRAP_ID
from trapd.config.documents import explain
from trapd.mqtt import pieces
from trapd.mqtt.schemas import Piece
from trapd.office.receiving.parts import Part
from trapd.office.receiving.subscriber import Event, Incoming
from trapd.office.review import figures, files, pictures, sending
from trapd.office.review.moth_lists import save_list
from trapd.office.settings import Settings
from trapd.office.store.database import Fleet
from trapd.office.store.payloads import MOST_BYTES, NAME


class DeskPart(Part):
    topics = pieces.TOPICS

    def __init__(self, fleet: Fleet, settings: Settings) -> None:
        self.fleet, self.room_bytes = fleet, settings.pictures_mb * 10**6
        self.simulated = settings.simulated or bool(fleet.holds_simulated())

    def take(self, message: Incoming, now: datetime) -> None:
        piece = self._read(message)
        trap, data = piece.trap, base64.b64decode(piece.data, validate=True)
        with self.fleet.writing() as connection:
            if (file := files.add_piece(connection, piece, data)) is None:
                return
            changed = {piece.id}
            if piece.kind == "moths":
                save_list(connection, trap, piece.id, file, now)
            else:
                pictures.save_picture(connection, piece, file, now)
                changed |= pictures.make_room(connection, trap, self.room_bytes)
            for reading_id in sorted(changed):
                figures.refresh(connection, trap, reading_id, now)

    def hear(self, events: Sequence[Event], now: datetime) -> None:
        if any(event["event"] == "catch" for event in events):
            figures.follow_traps(self.fleet, now)

    def tick(self, now: datetime) -> None:
        sending.send_idle_reviews(self.fleet, now)
        figures.follow_traps(self.fleet, now)

    def chore(self, now: datetime) -> None:
        """While the broker is away, a review can end and a request can be cancelled."""
        self.tick(now)

    def _read(self, message: Incoming) -> Piece:
        if len(message.payload) > MOST_BYTES:
            raise ValueError(f"over the limit of {MOST_BYTES} bytes")
        try:
            piece = Piece.model_validate_json(message.payload)
        except ValidationError as error:
            raise ValueError(explain(error)) from None
        if piece.trap != message.trap or not TRAP_ID.fullmatch(piece.trap):
            raise ValueError("its trap is not the topic's")
        if piece.simulated != self.simulated:
            raise ValueError("real and simulated traps never share a store")
        if not (NAME.fullmatch(piece.id) and NAME.fullmatch(piece.digest)):
            raise ValueError("a value is out of range")
        return piece
