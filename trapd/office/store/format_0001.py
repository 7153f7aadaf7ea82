"""Fills an office's tables from format 0001, which kept statuses and bad messages as settings."""

import ast
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection

from trapd.office.store.batch import Batch
from trapd.office.store.payloads import Status, checked
from trapd.records import Alert, Reading
from trapd.storage.format_0001 import OldTables

_OUT_OF_RANGE = "it was stored in format 0001, and has a value that no column can hold"


def convert_office(old: OldTables, connection: Connection) -> None:
    for batch in _batches(old):
        batch.write(connection)


def _batches(old: OldTables) -> Iterator[Batch]:
    for page in old.pages("readings", "trap, record"):
        yield _records(Reading, "catch", page)
    for page in old.pages("alerts", "trap, record"):
        yield _records(Alert, "alert", page)
    for page in old.pages("settings", "name, record"):
        yield _settings(page)


def _records(kind: type[Reading | Alert], topic: str, rows: list[Any]) -> Batch:
    batch = Batch()
    for trap, text in rows:
        try:
            batch.add(trap, checked(kind.model_validate_json(text)))
        except ValueError:
            batch.set_aside(f"traps/{trap}/{topic}", text.encode(), _OUT_OF_RANGE)
    return batch


def _settings(rows: list[Any]) -> Batch:
    batch = Batch()
    for name, text in rows:
        kind, _, trap = name.partition("/")
        if kind == "refused":
            topic, payload = ast.literal_eval(text)
            batch.set_aside(topic, payload, None)
            continue
        try:
            batch.add(trap, Status.model_validate_json(text))
        except ValueError:
            batch.set_aside(f"traps/{trap}/status", text.encode(), _OUT_OF_RANGE)
    return batch
