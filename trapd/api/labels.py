"""Writes counted photos with their boxes, to be corrected in a labelling tool and taught back."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args

import yaml

from trapd.api.photos import PathLike
from trapd.api.results import Result
from trapd.errors import UsageError
from trapd.files import copy_whole, write_whole
from trapd.species import NOT_A_MOTH
from trapd.vision.labels import LISTS
from trapd.vision.voc_writer import write_voc

LabelFormat = Literal["voc", "yolo", "coco"]
# A photo's name in the set, its file, and its count.
Named = Iterator[tuple[str, Path, Result]]


def write_labels(results: Iterable[Result], folder: PathLike, format: LabelFormat = "voc") -> None:
    """Copy each result's photo into a new folder, with its moths' boxes."""
    root = Path(folder)
    if format.lower() not in get_args(LabelFormat):
        raise UsageError(f"labels: there is no format {format}; give voc, yolo or coco")
    check_unused(root)
    writers = {"voc": _voc, "yolo": _yolo, "coco": _coco}
    writers[format.lower()](_named(results), root)


def check_unused(folder: Path) -> None:
    """Labels that are there may hold hours of corrections."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"labels: {folder} is not an empty folder; give a new one")


def _named(results: Iterable[Result]) -> Named:
    """Labels are found by the photo's name, so no two may be alike, or like a list of classes."""
    taken: set[str] = set()
    for result in results:
        if result.photo is None:
            raise UsageError("labels: this photo is not a file; save it, and count the file")
        stem = re.sub(r"[^\w .()-]", "_", result.photo.stem).lstrip(".")
        stem = f"photo-{stem}" if stem.lower().split(".")[0] in ("", *LISTS) else stem
        names = (f"{stem}-{n}" if n > 1 else stem for n in range(1, len(taken) + 2))
        name = next(name for name in names if name.lower() not in taken)
        taken.add(name.lower())
        yield name, result.photo, result


def _voc(photos: Named, root: Path) -> None:
    for name, photo, result in photos:
        rows = [(moth.box, moth.species, False) for moth in result.moths]
        write_voc(root, name, photo, result.size, result.width_mm, rows)


def _yolo(photos: Named, root: Path) -> None:
    classes: list[str] = []
    for name, photo, result in photos:
        _copy(photo, root, name)
        if _add_classes(classes, result):
            described = {"train": "images", "val": "images", "names": dict(enumerate(classes))}
            write_whole(root / "data.yaml", yaml.safe_dump(described, allow_unicode=True).encode())
            write_whole(root / "labels" / "classes.txt", "\n".join([*classes, ""]).encode())
        (width, height), lines = result.size, []
        for moth in result.moths:
            x1, y1, x2, y2 = moth.box
            centre = (x1 + x2) / 2 / width, (y1 + y2) / 2 / height
            shares = (f"{share:.6f}" for share in (*centre, (x2 - x1) / width, (y2 - y1) / height))
            lines.append(f"{classes.index(moth.species)} {' '.join(shares)}\n")
        write_whole(root / "labels" / f"{name}.txt", "".join(lines).encode())


def _coco(photos: Named, root: Path) -> None:
    classes: list[str] = []
    images: list[dict[str, Any]] = []
    boxes: list[dict[str, Any]] = []
    try:
        for number, (name, photo, result) in enumerate(photos, 1):
            _add_classes(classes, result)
            file, (width, height) = _copy(photo, root, name), result.size
            images.append({"id": number, "file_name": file.name, "width": width, "height": height})
            for moth in result.moths:
                x1, y1, x2, y2 = moth.box
                boxes.append(
                    {
                        "id": len(boxes) + 1,
                        "image_id": number,
                        "category_id": classes.index(moth.species) + 1,
                        "bbox": [x1, y1, round(x2 - x1, 1), round(y2 - y1, 1)],
                        "area": round((x2 - x1) * (y2 - y1), 1),
                        "iscrowd": 0,
                    }
                )
    finally:  # a run that is stopped keeps what it has counted
        categories = [{"id": n, "name": name} for n, name in enumerate(classes, 1)]
        document = {"info": {}, "images": images, "annotations": boxes, "categories": categories}
        if images:
            write_whole(root / "annotations.json", json.dumps(document).encode())


def _add_classes(classes: list[str], result: Result) -> bool:
    """Whether any is new. `not_a_moth` is there for the person who corrects."""
    new = [key for key in (*result.counts, NOT_A_MOTH) if key not in classes]
    classes += new
    return bool(new)


def _copy(photo: Path, root: Path, name: str) -> Path:
    return copy_whole(photo, root / "images" / f"{name}{photo.suffix}")
