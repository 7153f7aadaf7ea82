"""The pictures that an office keeps. Only their headers are read as they arrive."""

import io
import re
import warnings
from datetime import datetime
from typing import NamedTuple

from PIL import Image
from pydantic import TypeAdapter
from sqlalchemy import Connection, delete, func, select

from trapd.config.limits import MOST_CROPS
from trapd.mqtt.pieces import digest_of
from trapd.mqtt.schemas import Piece
from trapd.office.store.tables import moth_lists, pictures
from trapd.records import CROP_COLUMNS
from trapd.storage.inserts import upsert

MOTH_ID = re.compile(r"[\w-]{1,40}", re.ASCII)
_LONGEST_SIDES = {"tray": 2000, "crops": 256 * MOST_CROPS // CROP_COLUMNS, "photo": 8000}
_LARGEST_CROP = 256
_IDS = TypeAdapter(list[str])


class Picture(NamedTuple):
    """A sheet of crops shows `moth_ids`, in rows."""

    kind: str
    digest: str
    width: int
    height: int
    moth_ids: list[str]


def save_picture(connection: Connection, piece: Piece, jpeg: bytes, now: datetime) -> None:
    """Raises ValueError."""
    _save(connection, piece.trap, piece.id, _described(piece, jpeg), jpeg, now)


def save_own_picture(
    connection: Connection, trap: str, reading_id: str, kind: str, data: bytes, now: datetime
) -> None:
    """A scout's photo. Only the worker opens it, so its size is not noted."""
    _save(connection, trap, reading_id, Picture(kind, digest_of(data), 0, 0, []), data, now)


def _save(
    connection: Connection, trap: str, reading_id: str, picture: Picture, jpeg: bytes, now: datetime
) -> None:
    row = picture._asdict() | {"trap": trap, "reading_id": reading_id, "received_at": now}
    upsert(connection, pictures, [row | {"size_bytes": len(jpeg), "jpeg": jpeg}])


def pictures_of(connection: Connection, trap: str, reading_id: str) -> dict[str, Picture]:
    query = select(*pictures.c[Picture._fields]).filter_by(trap=trap, reading_id=reading_id)
    return {row.kind: Picture._make(row) for row in connection.execute(query)}


def jpeg_of(connection: Connection, trap: str, reading_id: str, kind: str) -> bytes | None:
    query = select(pictures.c.jpeg).filter_by(trap=trap, reading_id=reading_id, kind=kind)
    return connection.scalar(query)


def make_room(connection: Connection, trap: str, room_bytes: int) -> set[str]:
    """Delete a trap's oldest pictures, and reviewed crops last. Returns their readings' ids."""
    held = connection.scalar(select(func.sum(pictures.c.size_bytes)).filter_by(trap=trap))
    if (excess := (held or 0) - room_bytes) <= 0:
        return set()
    reviewed = select(moth_lists.c.reading_id).filter_by(trap=trap)
    reviewed = reviewed.where(moth_lists.c.reviewed_at.is_not(None))
    is_example = (pictures.c.kind == "crops") & pictures.c.reading_id.in_(reviewed)
    query = select(*pictures.c["reading_id", "kind", "size_bytes"]).filter_by(trap=trap)
    emptied = set()
    for one in connection.execute(query.order_by(is_example, pictures.c.received_at)).all():
        if excess <= 0:
            break
        key = {"trap": trap, "reading_id": one.reading_id, "kind": one.kind}
        connection.execute(delete(pictures).filter_by(**key))
        excess -= one.size_bytes
        emptied.add(one.reading_id)
    return emptied


def _described(piece: Piece, jpeg: bytes) -> Picture:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
    except (OSError, Image.DecompressionBombError):
        raise ValueError("it is not a JPEG of a usual size") from None
    # A progressive JPEG can be made to take minutes to decode.
    if image.format != "JPEG" or image.mode != "RGB" or image.info.get("progressive"):
        raise ValueError("it is not a plain JPEG")
    if max(image.size) > _LONGEST_SIDES[piece.kind]:
        raise ValueError(f"it is over the limit of {_LONGEST_SIDES[piece.kind]} pixels")
    ids = _crop_ids(image) if piece.kind == "crops" else []
    return Picture(piece.kind, piece.digest, image.width, image.height, ids)


def _crop_ids(sheet: Image.Image) -> list[str]:
    ids = _IDS.validate_json(sheet.info.get("comment", b""))
    side, rows = sheet.width // CROP_COLUMNS, -(-len(ids) // CROP_COLUMNS)
    fits = side <= _LARGEST_CROP and sheet.size == (side * CROP_COLUMNS, side * rows)
    if not (fits and len(ids) <= MOST_CROPS and all(map(MOTH_ID.fullmatch, ids))):
        raise ValueError("the crops do not match their list")
    return ids
