"""What a labelled set holds, to be read before hours go into training on it."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from trapd.files import write_whole
from trapd.species import is_moth
from trapd.vision.boxes import sizes
from trapd.vision.crops import crop
from trapd.vision.photo import read_photo
from trapnet.data.sets import UNSURE_LABEL, Labelled, LabelledSet

COLUMNS = ("Class", "Taken as", "Train", "Tune", "Val", "Length in mm: least", "median", "most")
_ACROSS, _SIDE, _NAME_PX = 10, 96, 230


def _by_label(photos: list[Labelled]) -> dict[str, list[tuple[Labelled, np.ndarray]]]:
    groups = defaultdict(list)
    for photo in photos:
        for box, label, hard in zip(photo.boxes, photo.labels, photo.difficult, strict=True):
            groups[UNSURE_LABEL if hard else label].append((photo, box))
    return dict(sorted(groups.items()))


def class_rows(data: LabelledSet) -> list[list[Any]]:
    splits = [_by_label(photos) for photos in (data.train, data.tune, data.val)]
    rows = []
    for label, boxed in _by_label(data.train + data.tune + data.val).items():
        lengths = [sizes(box).max() * photo.width_mm / photo.size[0] for photo, box in boxed]
        role = "ignored" if label == UNSURE_LABEL else "a moth" if is_moth(label) else "no moth"
        spread = (f"{mm:.0f}" for mm in np.percentile(lengths, (0, 50, 100)))
        rows.append([label, role, *(len(split.get(label, ())) for split in splits), *spread])
    return rows


def save_contact_sheet(data: LabelledSet, path: Path) -> None:
    """A row of crops for each class, where a wrong label or a slipped box shows at a glance."""
    groups = _by_label(data.train + data.tune + data.val)
    sheet = np.full((max(1, len(groups)) * _SIDE, _NAME_PX + _ACROSS * _SIDE, 3), 255, np.uint8)
    for row, (label, boxed) in enumerate(groups.items()):
        top = row * _SIDE
        cv2.putText(sheet, label, (4, top + _SIDE // 2), 0, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
        for column, (labelled, box) in enumerate(boxed[:: max(1, len(boxed) // _ACROSS)][:_ACROSS]):
            photo, left = (
                read_photo(labelled.path, 4 * labelled.width_mm),
                _NAME_PX + column * _SIDE,
            )
            sheet[top : top + _SIDE, left : left + _SIDE] = crop(
                photo.pixels, box * photo.scale, _SIDE, 1.2
            )
    write_whole(path, cv2.imencode(".jpg", sheet[..., ::-1])[1].tobytes())
