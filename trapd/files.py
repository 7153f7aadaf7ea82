"""Writes that survive a power cut, and the photos in a folder."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".heic")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """An error from an open file has no path, and without one it cannot be told from a device's."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with naming(path):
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


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """Yields an empty file beside `path`, which takes its place if the block ends well.

    After a failure or a kill, `path` is as it was. The new file is open to no more users than the
    old one, and a `private` one only to its owner.
    """
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout
        yield path
        return
    target = path.resolve() if path.is_symlink() else path
    part = target.with_name(f".{target.name}.{os.urandom(4).hex()}.part")
    try:
        _remove_parts(target)
        _create_like(target, part, private)
        yield part
        move_into_place(part, target)
    except BaseException as error:
        _remove_parts(target, only=part)
        if isinstance(error, OSError) and str(error.filename or part) == str(part):
            error.filename = str(path)
        raise


def write_whole(path: Path, data: bytes, private: bool = False) -> None:
    """As `replacing`, and it makes the folder."""
    make_folder(path.parent)
    with replacing(path, private) as part:
        part.write_bytes(data)


def copy_whole(source: Path, path: Path) -> Path:
    write_whole(path, source.read_bytes())
    return path


def _create_like(old: Path, new: Path, private: bool) -> None:
    before = old.stat() if old.exists() else None
    mode = before.st_mode & 0o777 if before else 0o666
    new.touch(0o600 if private else mode | 0o600, exist_ok=False)
    if before:
        with suppress(OSError):  # only root can, and only root would shut the owner out
            os.chown(new, before.st_uid, before.st_gid)


def _remove_parts(target: Path, only: Path | None = None) -> None:
    """What a write that failed has left, with any side files such as SQLite's journal."""
    any_part = rf"\.{re.escape(target.name)}\.[0-9a-f]{{8}}\.part"
    start = f".{target.name}."
    with suppress(OSError):
        for name in os.listdir(target.parent):
            if name.startswith(only.name if only else start) and re.match(any_part, name):
                (target.parent / name).unlink()


def photos_in(folder: Path) -> list[Path]:
    """The photos in and below a folder by name, less hidden files such as macOS's `._` ones."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PHOTO_SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
