import json
import shutil
from contextlib import closing

import pytest

from rigs import released
from rigs.bench import Bench
from rigs.killing import killed_at
from trapd.storage import export
from trapd.storage.database import sqlite_engine
from trapd.storage.migration import FORMAT, format_of
from trapd.storage.reader import reading_trap
from trapd.storage.store import Store
from trapd.storage.tables import outbox
from trapd.tasks.catch.readings import moths_of
from trapd.vision.teaching.lessons import Lessons


@pytest.fixture
def read(tmp_path):
    return released.unpack(tmp_path, "0002")["trap"]


@pytest.fixture
def folder(tmp_path, read):
    return tmp_path / "trap"


def assert_whole(store, read):
    rows = export.reading_rows(store.readings())
    assert released.released_columns(rows, read["rows"]) == read["rows"]
    moths = [
        [[m.id, m.box, m.species, m.score, m.new] for m in moths_of(store, capture)]
        for capture in store.captures_where()
    ]
    assert json.loads(json.dumps(moths)) == read["moths"]
    unsent = [[r.topic, r.payload, r.retain] for r in store.rows(outbox.select())]
    assert unsent[-len(read["outbox"]) :] == read["outbox"]


@pytest.mark.parametrize("lost", [(), ("trap.sqlite",), ("trap.sqlite", "backups/trap.sqlite")])
def test_a_released_store_opens_whole_with_the_tables_of_a_new_one(tmp_path, folder, read, lost):
    for name in lost:
        (folder / name).unlink()
    with (
        closing(Store(folder, simulated=True)) as store,
        closing(Store(tmp_path / "new", simulated=True)) as new,
    ):
        assert_whole(store, read)
        assert released.layout(store.engine) == released.layout(new.engine)
        assert format_of(store.engine) == FORMAT
    lessons = Lessons(folder)
    assert lessons.labels() == read["lesson"]
    assert [lessons.picture(name).exists() for name in read["lesson"]] == [True, True]


def test_an_upgraded_trap_keeps_its_old_database_and_carries_on(folder):
    bench = Bench(folder)
    with closing(bench.trap.store) as store:
        bench.world.now = store.state.clock.at
        bench.world.reboot(False)
        reading = bench.catch(4)
        assert (reading.sequence, reading.counts["armyworm"]) == (6, 4)
    kept = sqlite_engine(folder / "backups/format-0002.sqlite")
    assert format_of(kept) == "0002"
    kept.dispose()


def test_a_released_store_is_read_without_being_changed(folder, read):
    before = (folder / "trap.sqlite").read_bytes()
    with reading_trap(folder) as store:
        assert_whole(store, read)
    assert (folder / "trap.sqlite").read_bytes() == before


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_migration_that_is_killed_at_any_point_loses_nothing(tmp_path, folder, read):
    step = 0
    while True:
        copy = shutil.copytree(folder, tmp_path / f"killed-at-{step}")
        if not killed_at(step, lambda copy=copy: Store(copy, simulated=True)):
            break
        with closing(Store(copy, simulated=True)) as store:
            assert_whole(store, read)
        step += 9
    assert step >= 36
