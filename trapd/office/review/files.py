"""Puts a trap's pieces together. They may come twice, out of order, or over several wakes."""

from sqlalchemy import Connection, delete, func, select

from trapd.config.limits import FULL_PHOTO_BYTES, PREVIEW_BYTES
from trapd.mqtt.pieces import digest_of
from trapd.mqtt.schemas import Piece
from trapd.office.store.tables import picture_pieces
from trapd.storage.inserts import upsert

_MOST_PIECES = 6000
# What one trap may have unfinished. Past that, the pieces of its other files are given up.
_WAITING_BYTES, _WAITING_PIECES = 2 * FULL_PHOTO_BYTES, 2 * _MOST_PIECES
_TOTALS = select(func.count(), func.coalesce(func.sum(picture_pieces.c.size_bytes), 0))


def add_piece(connection: Connection, piece: Piece, data: bytes) -> bytes | None:
    """Returns the file once it is whole. Raises ValueError."""
    most = FULL_PHOTO_BYTES if piece.kind == "photo" else PREVIEW_BYTES
    if not 1 <= piece.number <= piece.pieces <= _MOST_PIECES:
        raise ValueError("a value is out of range")
    file = data if piece.pieces == 1 else _joined(connection, piece, data, most)
    if file is not None and digest_of(file) != piece.digest:
        raise ValueError("the file does not match its digest")
    return file


def _joined(connection: Connection, piece: Piece, data: bytes, most_bytes: int) -> bytes | None:
    columns, name = picture_pieces.c, f"{piece.id} {piece.kind} {piece.digest} {piece.pieces}"
    of_trap, of_file = columns.trap == piece.trap, columns.file == name
    row = {"trap": piece.trap, "file": name, "number": piece.number, "size_bytes": len(data)}
    upsert(connection, picture_pieces, [row | {"data": data}])
    count, size = connection.execute(_TOTALS.where(of_trap, of_file)).one()
    if size > most_bytes:
        raise ValueError(f"the file is over the limit of {most_bytes} bytes")
    if count == piece.pieces:
        query = select(columns.data).where(of_trap, of_file).order_by(columns.number)
        file = b"".join(connection.scalars(query))
        connection.execute(delete(picture_pieces).where(of_trap, of_file))
        return file
    count, size = connection.execute(_TOTALS.where(of_trap)).one()
    if count > _WAITING_PIECES or size > _WAITING_BYTES:
        connection.execute(delete(picture_pieces).where(of_trap, ~of_file))
    return None
