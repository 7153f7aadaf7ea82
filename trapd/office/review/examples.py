"""The crops that people have named, at the desk or on a trap, as examples for a lesson."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from PIL import Image
from sqlalchemy import select

from trapd.office.review.moth_lists import load_list
from trapd.office.review.pictures import jpeg_of, pictures_of
from trapd.office.store.database import Fleet
from trapd.office.store.tables import moth_lists
from trapd.records import CROP_COLUMNS, CROP_MARGIN, Findings, Moth

_LEAST_SIDE, _LARGEST_SIDE = 96, 256


class Example(NamedTuple):
    """`jpeg` is a square with the moth at its centre, CROP_MARGIN times as long as the moth."""

    trap: str
    reading_id: str
    moth_id: str
    species: str
    length_mm: float
    jpeg: bytes


def corrected_crops(
    fleet: Fleet,
    traps: Sequence[str] | None = None,
    since: datetime | None = None,
    limit: int = 2000,
) -> list[Example]:
    """The last reviewed first. A moth in conflict is left out, and so is one with no sharp crop."""
    reviewed_at = moth_lists.c.reviewed_at
    query = select(*moth_lists.c["trap", "reading_id"]).where(reviewed_at.is_not(None))
    query = query.where(reviewed_at >= since) if since else query
    query = query if traps is None else query.where(moth_lists.c.trap.in_(traps))
    rows = fleet.rows(query.order_by(reviewed_at.desc()).limit(limit))
    return list(islice((one for row in rows for one in _examples_of(fleet, *row)), limit))


def _examples_of(fleet: Fleet, trap: str, reading_id: str) -> Iterator[Example]:
    with fleet.engine.connect() as connection:
        listed = load_list(connection, trap, reading_id)
        assert listed
        sheet = pictures_of(connection, trap, reading_id).get("crops")
        ids = sheet.moth_ids if sheet and sheet.width >= _LEAST_SIDE * CROP_COLUMNS else []
        named = [m for m in listed.moths if m.reviewed and m.id not in listed.conflicts]
        kinds = {"crops" if moth.id in ids else "photo" for moth in named}
        images = {kind: _decoded(jpeg_of(connection, trap, reading_id, kind)) for kind in kinds}
    for moth in named:
        if moth.id in ids and (crops := images["crops"]):
            side, (row, column) = (
                crops.width // CROP_COLUMNS,
                divmod(ids.index(moth.id), CROP_COLUMNS),
            )
            square = crops.crop((column * side, row * side, (column + 1) * side, (row + 1) * side))
        elif photo := images.get("photo"):
            square = _cut_from(photo, moth, listed.findings)
        else:
            continue
        square.save(file := io.BytesIO(), "JPEG", quality=95, comment="")
        length_mm = _length(moth) * listed.findings.width_mm / listed.findings.width
        yield Example(trap, reading_id, moth.id, moth.species, length_mm, file.getvalue())


def _decoded(jpeg: bytes | None) -> Image.Image | None:
    with contextlib.suppress(OSError, ValueError):
        return Image.open(io.BytesIO(jpeg or b""), formats=["JPEG"]).convert("RGB")
    return None


def _cut_from(photo: Image.Image, moth: Moth, findings: Findings) -> Image.Image:
    (x1, y1, x2, y2), reach = moth.box, _length(moth) * CROP_MARGIN / 2
    x, y, scale = (x1 + x2) / 2, (y1 + y2) / 2, photo.width / findings.width
    extent = [scale * value for value in (x - reach, y - reach, x + reach, y + reach)]
    size = _LARGEST_SIDE, _LARGEST_SIDE
    return photo.transform(size, Image.Transform.EXTENT, extent, Image.Resampling.BICUBIC)


def _length(moth: Moth) -> float:
    return max(moth.box[2] - moth.box[0], moth.box[3] - moth.box[1])
