import json
import random
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timezone

import pytest

from rigs import released
from rigs.bench import Bench
from rigs.killing import killed_at
from trapd.analysis.catch.corrections import corrected
from trapd.storage import export
from trapd.storage.store import Store
from trapd.storage.tables import TRAP, outbox
from trapd.tasks.review import correcting
from trapd.vision.teaching.lessons import Lessons


@pytest.fixture
def read(tmp_path):
    return released.unpack(tmp_path)["trap"]


@pytest.fixture
def folder(tmp_path, read):
    return tmp_path / "trap"


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def assert_whole(folder, read):
    """Returns the unsent messages."""
    with closing(Store(folder, simulated=True)) as store:
        rows = export.reading_rows(store.readings())
        assert released.released_columns(rows, read["rows"]) == read["rows"]
        assert read["moths"] == [
            [
                [list(m.box), m.species, m.score, m.new]
                for m in corrected(c, store.corrections(c.id))
            ]
            for c in store.captures_where()
        ]
        assert (store.state.series, store.state.measured_width_mm) == (2, (410, 400))
        assert [store.has_run_command(one) for one in ("first", "third")] == [True, False]
        assert len(store.lures_since(datetime(2026, 1, 1, tzinfo=timezone.utc))) == 8
        assert {alert.kind for alert in store.raised_alerts(["counting", "camera"])} == {"counting"}
        assert sql(store.path, "SELECT count(*) FROM readings WHERE sequence = 7") == [(5,)]
        assert sql(store.path, "PRAGMA foreign_key_check") == []
        return [[r.topic, r.payload, r.retain] for r in store.rows(outbox.select())]


def test_a_released_store_opens_whole_and_a_copy_of_it_is_kept(folder, read):
    before = {
        name: sql(folder / "trap.sqlite", f"SELECT count(*) FROM {name}")
        for name in ("sweeps", "corrections", "readings", "alerts", "lures")
    }
    assert assert_whole(folder, read) == read["outbox"]
    for file in ("trap.sqlite", "backups/format-0001.sqlite"):
        assert before == {n: sql(folder / file, f"SELECT count(*) FROM {n}") for n in before}
    assert sql(folder / "backups/format-0001.sqlite", "SELECT * FROM alembic_version") == [
        ("0001",)
    ]
    tables = sql(folder / "trap.sqlite", "SELECT name FROM sqlite_master WHERE type = 'table'")
    others = {"readings", "counts", "alerts", "alembic_version", "sqlite_sequence"}
    assert {name for (name,) in tables} == {*TRAP.tables, *others}


def cut_short(path):
    path.write_bytes(path.read_bytes()[:9000])


def spoil_a_record(path):
    sql(path, "UPDATE looks SET record = replace(record, 'stamp', 'stump') WHERE sequence = 3")


@pytest.mark.parametrize("damage", [cut_short, spoil_a_record])
@pytest.mark.parametrize("backup_too", [False, True])
def test_a_damaged_released_database_is_rebuilt_from_its_backup_and_journal(
    folder, read, damage, backup_too
):
    for name in ["trap.sqlite"] + ["backups/trap.sqlite"] * backup_too:
        damage(folder / name)
    unsent = assert_whole(folder, read)
    assert unsent[-len(read["outbox"]) :] == read["outbox"]  # older ones may go out again
    assert (folder / "damaged/1.sqlite").exists()


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("damaged", [False, True])
def test_a_migration_that_is_killed_at_any_point_loses_nothing(tmp_path, folder, read, damaged):
    if damaged:
        cut_short(folder / "trap.sqlite")
    rng, step, kills = random.Random(0), 0, 0
    while True:
        copy = shutil.copytree(folder, tmp_path / f"killed-at-{step}")
        if not killed_at(step, lambda copy=copy: Store(copy, simulated=True)):
            break
        assert assert_whole(copy, read)[-len(read["outbox"]) :] == read["outbox"]
        step, kills = step + rng.randint(1, 15), kills + 1
    assert kills >= 8


def test_an_upgraded_trap_carries_on_and_is_rebuilt_from_a_journal_of_both_formats(folder, read):
    bench = Bench(folder, trap={"id": "玉米地", "timezone": "Asia/Shanghai"})
    store = bench.trap.store
    bench.world.now = store.state.clock.at
    bench.world.reboot(False)
    bench.wait(5)
    bench.tick()
    assert store.last_reading().counts["armyworm"] == 3  # its photo had awaited a count
    assert bench.catch(4).sequence == 15
    busy = store.last_readings(1, before=8)[0]
    moth = store.capture(busy.id).count.moths[2]
    revised = correcting.correct(bench.trap, busy.id, [(moth.box, "not_a_moth")])
    assert (revised.revision, revised.counts["armyworm"]) == (6, 27)
    before = list(store.readings()), store.captures_where(), store.corrections(busy.id), store.state
    store.close()
    store.path.unlink()
    store.backup.unlink()
    with closing(Store(folder, simulated=True)) as new:
        after = list(new.readings()), new.captures_where(), new.corrections(busy.id), new.state
    assert after == before


def test_a_released_store_is_read_without_being_changed(site, folder, read):
    site.configure(storage={"directory": str(folder)})
    file = folder / "trap.sqlite"
    before = file.read_bytes()
    for options in ([], ["--store", file]):
        rows = json.loads(site.trapctl("export", "--format", "json", *options).stdout)
        assert released.released_columns(rows, read["rows"]) == read["rows"]
    assert site.json("status")["outbox"] == len(read["outbox"])
    site.trapctl("export", "--output", file, status=2)
    assert file.read_bytes() == before


def test_a_released_export_can_take_the_place_of_the_database(folder, read):
    sql(folder / "trap.sqlite", "CREATE TABLE catches (count)")
    assert_whole(folder, read)
    assert sql(folder / "trap.sqlite", "SELECT count(*) FROM catches") == [(len(read["rows"]),)]


@pytest.mark.parametrize("from_journal", [False, True])
def test_a_released_store_with_real_photos_and_a_lesson_opens_whole(tmp_path, from_journal):
    folder = shutil.copytree(released.FIXTURES / "store-0001", tmp_path / "s")
    if from_journal:
        (folder / "trap.sqlite").unlink()
    with closing(Store(folder, simulated=True)) as store:
        readings = list(store.readings())
        assert [(r.sequence, r.revision, r.nights) for r in readings] == [(1, 1, None), (2, 2, 2)]
        assert [sum(r.counts.values()) for r in readings] == [3, 4]
        photos = {path.name for path in folder.glob("photos/000/*")}
        assert {capture.photo.file for capture in store.captures_where()} == photos
        (correction,) = store.corrections(readings[1].id)
    lessons = Lessons(folder)
    ((picture, label),) = lessons.labels().items()
    assert (label, lessons.picture(picture).exists()) == (correction.species, True)
