"""office backup and office restore."""

from pathlib import Path
from typing import Annotated

import typer

from trapd.cli.terminal import Store, plain
from trapd.records import utc_now


def backup(
    file: Path,
    store: Store = "fleet.sqlite",
    with_keys: Annotated[
        bool, typer.Option("--with-keys", help="Write a ZIP file of all that a new machine needs.")
    ] = False,
) -> None:
    """Copy the store to a file, even while the office runs. Keys are left out unless you ask."""
    from trapd.office.backups.backup import back_up

    back_up(store, file, with_keys)
    print(plain(f"The backup is {file}"))


def restore(file: Path, store: Store = "fleet.sqlite") -> None:
    """Put a backup in the store's place. Stop the office first."""
    from trapd.office.backups import backup

    kept, notes = backup.restore(store, file, utc_now().astimezone())
    for note in notes:
        print(plain(note))
    print(plain(f"Restored. The store that it replaced is {kept}" if kept else "Restored."))
