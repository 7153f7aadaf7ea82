"""Stores that releases wrote. The scripts in tests/fixtures say what is in them."""

import json
import tarfile
from pathlib import Path

import psycopg
from sqlalchemy import inspect

FIXTURES = Path(__file__).parents[1] / "fixtures"


def unpack(folder, store_format="0001"):
    """Returns what the release itself read from the stores."""
    with tarfile.open(FIXTURES / f"season-{store_format}.tar.xz") as archive:
        for member in archive:
            if member.isfile():
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(archive.extractfile(member).read())
    return json.loads((folder / "read.json").read_text())


def restore_dump(folder, url):
    lines = (folder / "fleet.sql").read_text("utf-8").splitlines()
    with psycopg.connect(url) as connection:
        connection.execute("\n".join(line for line in lines if not line.startswith("\\")))


def layout(engine):
    """All that a database's tables are made of, in any order."""
    found = inspect(engine)
    return {
        name: (
            {(c["name"], str(c["type"]), c["nullable"]) for c in found.get_columns(name)},
            found.get_pk_constraint(name)["constrained_columns"],
            sorted(one["column_names"] for one in found.get_unique_constraints(name)),
            {one["name"]: one["column_names"] for one in found.get_indexes(name)},
        )
        for name in found.get_table_names()
    } | {name: [c["name"] for c in found.get_columns(name)] for name in found.get_view_names()}


def released_columns(rows, released_rows):
    """Rows of an export, without any columns that have been added since."""
    return [{name: row[name] for name in released_rows[0]} for row in rows]
