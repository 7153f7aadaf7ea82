"""What goes wrong with a disk."""

import resource
import sqlite3
import subprocess
from contextlib import closing

from rigs.site import BIN


def zero_a_page(database, table):
    with closing(sqlite3.connect(database)) as connection:
        query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        (page,) = connection.execute(query, [table]).fetchone()
        (size,) = connection.execute("PRAGMA page_size").fetchone()
    with open(database, "r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))


def trapctl_without_room(room_bytes, *arguments):
    """No file can grow past that size. The command must fail, and say why in one line."""
    done = subprocess.run(
        [BIN / "trapctl", *map(str, arguments)],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, room_bytes)),
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    return done.stderr
