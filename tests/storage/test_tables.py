import sqlite3
from contextlib import closing
from datetime import datetime, timezone
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import pytest

from trapd.records import Alert, Capture, Correction, Lure, Reading, Record, State, Sweep
from trapd.storage import export, tables
from trapd.storage.changes import Change
from trapd.storage.store import Store
from trapd.tasks.review import correcting
from trapd.tasks.service import lures

WORDS = "UTC"  # text that any field takes, a time zone too


def example(kind, default=None):
    """A value of a type, with something other than its default in every field."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return example(next(one for one in arguments if one is not NoneType), default)
    if origin is Literal:
        return arguments[-1]
    if origin is tuple:
        return tuple(example(one) for one in arguments if one is not ...)
    if origin is dict:
        return {example(arguments[0]): example(arguments[1])}
    if isinstance(kind, type) and issubclass(kind, Record):
        made = kind(**{n: example(f.annotation, f.default) for n, f in kind.model_fields.items()})
        return made.but(species=()) if kind is Reading else made  # only one without counts has it
    return {
        bool: default is not True,
        int: 7,
        float: 0.1 + 0.2,
        str: "Asia/Tokyo" if default == WORDS else WORDS,
        Any: 1.5,
        datetime: datetime(2027, 6, 1, 2, 3, 4, 5, timezone.utc),
    }[kind]


@pytest.mark.parametrize("from_journal", [False, True])
def test_every_field_of_every_record_is_stored(tmp_path, from_journal):
    change = example(Change).but(deleted_photos=(), deleted_lures=(), state=dict(example(State)))
    with closing(Store(tmp_path, simulated=True)) as store:
        store.note_time(change.state["clock"], change.state["system_time"])
        store._commit(change)
    if from_journal:
        store.path.unlink()
    with closing(Store(tmp_path, simulated=True)) as store:
        assert store.captures_where() == [example(Capture)]
        assert list(store.readings()) == [example(Reading)]
        assert store.state == example(State)
        for kind in (Correction, Sweep, Alert, Lure):
            table = getattr(tables, f"{kind.__name__.lower()}s")
            assert store.records(kind, table.select()) == [example(kind)]


def test_the_view_has_the_rows_of_the_export_and_no_old_revision(bench):
    first = bench.catch(4)
    lures.log_change(bench.trap, ["beet_armyworm"])
    bench.catch(3)
    box = bench.trap.store.capture(first.id).count.moths[0].box
    correcting.correct(bench.trap, first.id, [(box, "bollworm")])
    bench.land(2)
    bench.wait(48)
    bench.suffer("camera dead", 40, after_seconds=3)
    bench.tick()
    bench.land(1)
    bench.wait(48)
    bench.tick()
    bench.suffer("model damaged")
    bench.catch(9)
    store = bench.trap.store
    exported = [
        row | {"flags": " ".join(row["flags"])} for row in export.reading_rows(store.readings())
    ]
    with closing(sqlite3.connect(store.path)) as database:
        database.row_factory = sqlite3.Row
        rows = [dict(row) for row in database.execute("SELECT * FROM catches")]
        assert database.execute(f"SELECT {', '.join(rows[0])} FROM catches").fetchall()
    shared = sorted(set(export.COLUMNS) - {"from", "to"})

    def by_key(found):
        return {(row["sequence"], row["species"]): [row[n] for n in shared] for row in found}

    assert len(rows) == len(exported)
    assert by_key(rows) == by_key(exported)
    assert sum(row["count"] for row in rows if row["sequence"] <= 2) == 7
    assert any(row["upper"] for row in rows)
    assert {row["count"] for row in rows if row["sequence"] == 5} == {None}


def test_the_journal_grows_by_what_changed(bench):
    store = bench.trap.store

    def bytes_added(work):
        before = sum(path.stat().st_size for path in store.journal.folder.glob("*"))
        work()
        return sum(path.stat().st_size for path in store.journal.folder.glob("*")) - before

    busy = bench.catch(60)
    usual = bytes_added(lambda: bench.catch(3))
    for number in range(100):
        store.mark_command_run(f"{number:036d}")
    assert bytes_added(lambda: bench.catch(3)) < usual + 200
    word = [(store.capture(busy.id).count.moths[0].box, "bollworm")]
    assert bytes_added(lambda: correcting.correct(bench.trap, busy.id, word)) < 2500
