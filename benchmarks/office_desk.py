"""Puts every reading of a made-up county into the review queue, as if nobody had ever reviewed."""

import random
from datetime import datetime

import numpy as np
from sqlalchemy import Connection, case, insert, literal, null, select

from trapd.mqtt.pieces import digest_of, packed
from trapd.mqtt.schemas import Piece
from trapd.office.review.pictures import save_picture
from trapd.office.store.tables import moth_lists
from trapd.records import Count, Findings, Moth, PeriodStart
from trapd.species import TARGETS
from trapd.storage.tables import readings
from trapd.vision.photo import Photo
from trapd.vision.previews import preview_of

_WITH_PICTURES = 20


def fill_queue(connection: Connection, now: datetime) -> None:
    """The newest have 60 moths and pictures. The others have one moth, to keep the store small."""
    busy, quiet, own = _findings(60), _findings(1), readings.c
    first = select(*own["trap", "id", "number"]).where(own.revision == 1)
    newest = connection.execute(first.order_by(own.number.desc()).limit(_WITH_PICTURES)).all()
    file = case((own.number >= newest[-1].number, packed(busy)), else_=packed(quiet))
    rows = select(own.trap, own.id, own.revision, literal(0), own.ended_at, own.number)
    rows = rows.add_columns(literal("uncertain"), literal(60), null(), file)
    connection.execute(
        insert(moth_lists).from_select(moth_lists.c.keys(), rows.where(own.revision == 1))
    )
    noise = np.random.default_rng(0).integers(0, 256, (1500, 2000, 3), np.uint8)
    tray, crops = preview_of(Photo.of(noise), busy.count.moths, 220_000)
    for trap, reading_id, _ in newest:
        for kind, jpeg in (("tray", tray), ("crops", crops)):
            piece = Piece.model_construct(
                trap=trap, id=reading_id, kind=kind, digest=digest_of(jpeg)
            )
            save_picture(connection, piece, jpeg, now)


def _findings(moths: int) -> Findings:
    chance = random.Random(0)
    places = [(chance.uniform(0, 1900), chance.uniform(0, 1400)) for _ in range(moths)]
    found = [Moth(box=(x, y, x + 90, y + 90), species=TARGETS[0], score=0.9) for x, y in places]
    count = Count(moths=tuple(found), model="corn-resnet", runtime="onnx", species=TARGETS)
    size = {"width": 2000, "height": 1500, "width_mm": 400}
    return Findings(revision=1, end=None, nights=2, **size, start=PeriodStart(), count=count)
