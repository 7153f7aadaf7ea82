"""Builds a VOC set for each kind of trap: `prepare.py DATA OUT [TRAP...]`."""

import csv
import shutil
import sys
from pathlib import Path

import numpy as np

from trapd.files import photos_in
from trapd.species import species_key
from trapd.vision.photo import read_photo
from trapd.vision.voc_writer import write_voc
from trapnet.data.cutouts import with_unboxed_unsure
from trapnet.data.sets import BYCATCH_CLOSE_UPS, CLOSE_UPS, PEST_CLOSE_UPS, Labelled, read_set

LABELS = Path(__file__).with_name("model-labelled")
# The widths are estimates, from the moths and the liners' grids.
WIDTHS_MM = {
    "belt": 200,
    "orchard-liners": 330,
    "delta-traps": 230,
    "light-screens": 330,
    "light-table": 330,
    "round-tray": 500,
    "yellow-cards": 135,
    "grey-dish": 430,
    "empty-liners": 250,
}
_HEAP_MM = 45  # the moths in larger heaps have labels, so the rest of a heap is background


def _rows(name: str) -> list[dict[str, str]]:
    with (LABELS / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def with_model_labels(photos: list[Labelled], trap: str) -> list[Labelled]:
    rows, labelled = _rows(trap), []
    for photo in photos:
        own = [row for row in rows if row["photo"] == photo.path.stem]
        boxes = np.array([[float(row[key]) for key in ("x1", "y1", "x2", "y2")] for row in own])
        names = {"moth": "unidentified", "other": "not_a_moth"}
        labelled.append(photo.plus(boxes, [names.get(row["label"], row["label"]) for row in own]))
    return labelled


def _unlabelled(folder: Path, width_mm: float) -> list[Labelled]:
    photos = ((path, read_photo(path, 100)) for path in photos_in(folder))
    return [Labelled(path, (photo.width, photo.height), width_mm) for path, photo in photos]


def _belt(data: Path) -> dict[str, list[Labelled]]:
    """The contest's boxes and ours. Only val's are complete, so the rest is never scored."""
    contest = read_set(data / "belt", WIDTHS_MM["belt"], split=False)
    train = contest.train + _unlabelled(data / "belt-unlabelled", WIDTHS_MM["belt"])
    return {
        "train": [with_unboxed_unsure(p, _HEAP_MM) for p in with_model_labels(train, "belt")],
        "val": with_model_labels(contest.val, "belt"),
    }


def _grouped(data: Path, trap: str) -> dict[str, list[Labelled]]:
    """Photos that show the same moths share a folder. One that is not listed is a copy."""
    groups = {row["photo"]: row["group"] for row in _rows("groups") if row["trap"] == trap}
    folder = data / trap if trap == "round-tray" else data / "traps" / trap
    photos = [p for p in _unlabelled(folder, WIDTHS_MM[trap]) if p.path.stem in groups]
    grouped: dict[str, list[Labelled]] = {}
    for photo in with_model_labels(photos, trap):
        grouped.setdefault(groups[photo.path.stem], []).append(photo)
    return grouped


def prepare(data: Path, out: Path, traps: list[str]) -> None:
    for trap in traps:
        for folder, photos in (_belt(data) if trap == "belt" else _grouped(data, trap)).items():
            for n, photo in enumerate(photos):
                rows = zip(photo.boxes, photo.labels, photo.difficult, strict=True)
                name = f"{folder}-{n:03d}-{photo.path.stem}"
                write_voc(out / trap / folder, name, photo.path, photo.size, photo.width_mm, rows)
    # A quarter of the species, and of the by-catch, is kept out of training to test on.
    for source, name, parts in (
        ("moths", CLOSE_UPS, sorted((data / "moths").iterdir())),
        ("by-catch", BYCATCH_CLOSE_UPS, photos_in(data / "by-catch")),
    ):
        for n, part in enumerate(parts):
            for path in photos_in(part) if part.is_dir() else [part]:
                copy = out / ("Unseen" * (n % 4 == 0) + name) / path.relative_to(data / source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
    for row in _rows("pest-moths"):  # one photo of each moth, since many repeat
        folder = out / PEST_CLOSE_UPS / species_key(row["folder"])
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(data / "pest-moths" / row["folder"] / row["photo"], folder / row["photo"])


if __name__ == "__main__":
    prepare(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or list(WIDTHS_MM))
