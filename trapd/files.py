"""Writes that survive a power cut."""

import os
from pathlib import Path


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync(folder.parent)


def move_into_place(finished: Path, path: Path) -> None:
    sync(finished)
    finished.replace(path)
    sync(path.parent)


def write_whole(path: Path, data: bytes) -> None:
    """The file is then on disk in full. After a failure it is as it was."""
    make_folder(path.parent)
    part = path.with_name(f".{path.name}.part")
    try:
        part.write_bytes(data)
        move_into_place(part, path)
    finally:
        part.unlink(missing_ok=True)
