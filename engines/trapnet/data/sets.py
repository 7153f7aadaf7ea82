"""A user's labelled photos in any layout, split by source photo into train, tune and val."""

import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from trapd.errors import PhotoError, TrapError, UsageError
from trapd.files import photos_in
from trapd.species import UNIDENTIFIED, is_moth, mapped_key, parse_class_map, split_names
from trapd.vision.labels import LabelFiles
from trapd.vision.photo import read_photo
from trapnet.data.copies import copies_of, fingerprint

CLOSE_UPS = "CloseUps"
BYCATCH_CLOSE_UPS = "ByCatchCloseUps"
PEST_CLOSE_UPS = "PestCloseUps"
UNSURE_LABEL = "unsure"
_SPLITS = {"train": "train", "tune": "tune", "val": "val", "valid": "val", "test": "val"}


@dataclass(frozen=True)
class Labelled:
    """A photo and its boxes. A `difficult` box is neither a target nor background."""

    path: Path
    size: tuple[int, int]
    width_mm: float
    boxes: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.float32))
    labels: tuple[str, ...] = ()
    difficult: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    trap: str = ""

    @property
    def moths(self) -> np.ndarray:
        """Which boxes are sure moths."""
        return np.array([is_moth(label) for label in self.labels], bool) & ~self.difficult

    def plus(self, boxes: np.ndarray, labels: list[str]) -> "Labelled":
        return replace(
            self,
            boxes=np.vstack([self.boxes, boxes.reshape(-1, 4)]).astype(np.float32),
            labels=(*self.labels, *(UNIDENTIFIED if k == UNSURE_LABEL else k for k in labels)),
            difficult=np.append(self.difficult, [k == UNSURE_LABEL for k in labels]).astype(bool),
        )


@dataclass
class LabelledSet:
    """Networks learn from `train`, thresholds are chosen on `tune`, and `val` is only scored."""

    root: Path
    train: list[Labelled] = field(default_factory=list)
    tune: list[Labelled] = field(default_factory=list)
    val: list[Labelled] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


def read_set(
    root: Path, width_mm: float, pairs: Iterable[str] = (), split: bool = True
) -> LabelledSet:
    """`pairs` are as `--map` takes them. Without `split`, only the set's own lists hold out."""
    found, files, listed = LabelledSet(root), LabelFiles(root), _listed(root)
    mapping = parse_class_map(pairs)
    prints: dict[Path, np.ndarray] = {}
    splits: dict[str | None, list[Labelled]] = {None: [], "train": [], "tune": [], "val": []}
    for path in photos_in(root):
        folders = [part.lower() for part in path.relative_to(root).parts[:-1]]
        if any(folder.endswith(CLOSE_UPS.lower()) for folder in folders):
            continue
        if not files.has(path):
            found.faults.append(f"{path}: no label file, so it is left out")
            continue
        try:
            photo = read_photo(path, 100)
            boxes = files.boxes(path, photo.width, photo.height)
        except TrapError as error:
            where = f"{path}: " * isinstance(error, PhotoError)
            found.faults.append(f"{where}{error}; it is left out")
            continue
        found.faults += [f"{path}: {fault}" for fault in boxes.faults]
        found.names |= {name: mapped_key(name, mapping) or UNSURE_LABEL for name in boxes.names}
        keys = [
            UNSURE_LABEL if hard else found.names[n]
            for n, hard in zip(boxes.names, boxes.difficult, strict=True)
        ]
        labelled = Labelled(path, (photo.width, photo.height), boxes.width_mm or width_mm)
        by_folder = next((_SPLITS[f] for f in folders if f in _SPLITS), None)
        splits[listed.get(path.stem.lower(), by_folder)].append(labelled.plus(boxes.boxes, keys))
        prints[path] = fingerprint(photo.pixels)
    if not prints:
        cause = found.faults[0] if found.faults else "there are no photos"
        raise TrapError(f"{root}: no photo with VOC, YOLO or COCO labels ({cause})")
    if not mapping and (number := next((k for k in found.names.values() if k.isdecimal()), None)):
        raise TrapError(
            f"{root}: the classes are numbered past the paper's 1 to 4 (such as {number}); "
            "say what each is with --map, such as --map 5=armyworm"
        )
    found.val, found.tune, found.train = (
        splits["val"],
        splits["tune"],
        splits["train"] + splits[None],
    )
    if split:
        found.val = found.val or _carved(found.train, 0, min(10, len(found.train) // 5))
        found.tune = found.tune or _carved(found.train, 1, min(5, len(found.train) // 8))
        _drop_copies(found, prints)
    return found


def read_traps(root: Path, width_mm: float, pairs: Sequence[str] = ()) -> dict[str, LabelledSet]:
    """Each folder is a kind of trap. In it, photos that show the same moths share a folder."""
    folders = sorted(p for p in root.iterdir() if p.is_dir() and not p.name.endswith(CLOSE_UPS))
    if len(folders) < 2:
        raise TrapError(f"{root}: give a folder with a labelled set for each of two or more traps")
    traps = {folder.name: read_set(folder, width_mm, pairs, split=False) for folder in folders}
    for name, own in traps.items():
        for photos in (own.train, own.tune, own.val):
            photos[:] = [replace(photo, trap=name) for photo in photos]
    return traps


def _check_names(traps: Collection[str], names: Iterable[str]) -> None:
    for name in names:
        if name not in traps:
            raise UsageError(f"no trap {name}; give one of {', '.join(traps)}")


def traps_named(traps: Collection[str], text: str) -> list[str]:
    """From names with commas between them."""
    names = [name.strip() for name in split_names(text)]
    _check_names(traps, names)
    return names


def folds_of(traps: Collection[str], together: Iterable[str]) -> list[list[str]]:
    """A trap that is in none of the groups is left out alone."""
    folds = [names for text in together if (names := traps_named(traps, text))]
    grouped = [name for fold in folds for name in fold]
    folds += [[name] for name in traps if name not in grouped]
    if len(grouped) > len(set(grouped)) or len(folds) < 2:
        raise UsageError("--together: name each trap at most once, and leave two groups or more")
    return folds


def leaving_out(traps: Mapping[str, LabelledSet], names: Sequence[str]) -> LabelledSet:
    """One set, in which those traps are only scored, and the others teach and tune."""
    _check_names(traps, names)
    train = [p for name, one in traps.items() if name not in names for p in one.train + one.tune]
    scored = [p for name in names for p in traps[name].val or traps[name].train + traps[name].tune]
    tune, faults = _carved(train, 1), [fault for one in traps.values() for fault in one.faults]
    return LabelledSet(traps[names[0]].root.parent, train, tune, scored, {}, faults)


def source_of(path: Path) -> str:
    """Roboflow names each augmented copy `<source>_jpg.rf.<hash>`."""
    return re.sub(r"(_\w{3,4})?\.rf\.\w+$", "", path.stem)


def _listed(root: Path) -> dict[str, str]:
    """VOC's ImageSets/Main."""
    splits: dict[str, str] = {}
    lists = [path for path in root.rglob("*") if path.parent.name.lower() == "main"]
    for name, split in _SPLITS.items():
        for path in lists:
            if path.name.lower() == f"{name}.txt":
                lines = path.read_text("utf-8-sig", "replace").lower().splitlines()
                splits |= {re.sub(r"\.(jpe?g|png)$", "", line.strip()): split for line in lines}
    return splits


def _carved(pool: list[Labelled], tenth: int, least: int = 0) -> list[Labelled]:
    """Take a fixed tenth of the source photos out of the pool, and one at least of three.

    A tenth of a small set is too few to score on, so more are taken, up to `least` photos.
    """
    photos = Counter(source_of(photo.path) for photo in pool)
    sources = sorted(photos)
    chosen = {source for source in sources if zlib.crc32(source.encode()) % 10 == tenth}
    room = least - sum(photos[source] for source in chosen)
    for source in sorted(set(sources) - chosen, key=lambda name: (zlib.crc32(name.encode()), name)):
        if photos[source] <= room:
            chosen.add(source)
            room -= photos[source]
    if len(chosen) in (0, len(sources)):
        chosen = set(sources[-1:] if len(sources) > 2 - tenth else ())
    taken = [photo for photo in pool if source_of(photo.path) in chosen]
    pool[:] = [photo for photo in pool if source_of(photo.path) not in chosen]
    return taken


def _drop_copies(found: LabelledSet, prints: Mapping[Path, np.ndarray]) -> None:
    """A copy of a held-out photo would make the score a test of memory."""
    for photos, held_out in ((found.tune, found.val), (found.train, found.val + found.tune)):
        twins = copies_of([prints[p.path] for p in photos], [prints[p.path] for p in held_out])
        sources = {source_of(p.path): p for p in held_out if source_of(p.path) != p.path.stem}
        kept = []
        for photo, twin in zip(photos, twins, strict=True):
            original = sources.get(source_of(photo.path)) if twin is None else held_out[twin]
            if original:
                found.faults.append(
                    f"{photo.path}: a copy of held-out {original.path.name}, so it is left out"
                )
            else:
                kept.append(photo)
        photos[:] = kept
