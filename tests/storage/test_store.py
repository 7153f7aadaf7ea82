import errno
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from rigs.disks import zero_a_page
from trapd.control import commands
from trapd.control.runtime import open_runtime
from trapd.errors import TrapError, UsageError
from trapd.storage.outbox import waiting
from trapd.storage.store import STORAGE_ERRORS, Store
from trapd.tasks.review import correcting

DAMAGE = {
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:9000]),
    "overwritten": lambda path: path.write_bytes(b"x" * 50_000),
    "holed": lambda path: path.write_bytes(
        (b := path.read_bytes())[:8192] + bytes(30_000) + b[38_192:]
    ),
    "emptied": lambda path: path.write_bytes(b""),
    "deleted": Path.unlink,
}


@pytest.mark.parametrize("backup_too", [False, True])
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_database_is_rebuilt_and_reuses_no_number(bench, damage, backup_too):
    first, _ = bench.catch(2), bench.catch(3)
    correcting.correct(bench.trap, first.id, [((0, 0, 5, 5), "bollworm")])
    store = bench.trap.store
    before = list(store.readings()), store.captures_where(), store.corrections(first.id)
    store.close()
    for path in [store.path] + [store.backup] * backup_too:
        damage(path)
    bench.restart()
    store = bench.trap.store
    assert (list(store.readings()), store.captures_where(), store.corrections(first.id)) == before
    assert bench.tick() is None
    assert bench.catch(1).sequence == 3
    assert [(c["sequence"], c["revision"]) for c in bench.published("catch")] == [
        (1, 1), (2, 1), (1, 2), (3, 1)
    ]  # fmt: skip


def test_a_database_from_a_newer_release_is_refused_untouched(bench):
    bench.catch(1)
    path = bench.trap.store.path
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = path.read_bytes()
    with pytest.raises(TrapError, match="newer trapd"):
        bench.restart()
    assert path.read_bytes() == before


def test_a_simulated_store_refuses_a_real_trap(bench):
    bench.catch(1)
    with pytest.raises(UsageError, match="holds simulated readings"):
        Store(bench.trap.store.directory, simulated=False)


def test_a_reading_and_its_messages_are_stored_together_or_not_at_all(bench):
    store = bench.trap.store
    with closing(sqlite3.connect(store.path)) as connection:
        connection.execute(
            "CREATE TRIGGER no BEFORE INSERT ON outbox BEGIN SELECT RAISE(FAIL, ''); END"
        )
        with pytest.raises(Exception, match="outbox"):
            bench.catch(4)
        assert (store.last_reading(), waiting(store), bench.sweeps) == (None, 0, 0)
        connection.execute("DROP TRIGGER no")
    bench.tick()
    assert [catch["counts"]["armyworm"] for catch in bench.published("catch")] == [4]


def test_the_quota_deletes_the_oldest_photos_but_no_count_and_no_photo_that_awaits_one(bench):
    bench.restart(storage=bench.sections["storage"] | {"photo_quota_mb": 0.001})
    for _ in range(3):
        bench.catch(20)
    bench.suffer("model damaged")
    for _ in range(3):
        bench.land(20)
        bench.wait(48)
        bench.tick()
    captures = bench.trap.store.captures_where()
    assert [capture.sequence for capture in captures if capture.photo_deleted] == [1, 2, 3, 4, 5]
    assert len(list(bench.trap.store.directory.glob("photos/000/*"))) == len(captures) - 5
    bench.mend()
    bench.wait(5)
    bench.tick()
    assert [r.counts["armyworm"] for r in bench.trap.store.readings()] == [20] * 6


def test_a_disk_below_its_floor_alerts(bench):
    bench.restart(storage=bench.sections["storage"] | {"min_free_mb": 1e9})
    assert bench.catch(2).counts["armyworm"] == 2
    assert bench.alerts("disk")[0]["state"] == "raised"


@pytest.mark.long
def test_a_full_disk_is_reported_and_relieved_of_old_photos(site, monkeypatch):
    with open_runtime(site.config) as runtime:
        for _ in range(3):
            commands.capture_now(runtime)
        oldest = min(site.storage.glob("photos/000/*"))
        apply = runtime.trap.store._apply

        def apply_if_there_is_room(*arguments):
            if oldest.exists():
                raise OSError(errno.ENOSPC, "No space left on device")
            apply(*arguments)

        monkeypatch.setattr(runtime.trap.store, "_apply", apply_if_there_is_room)
        with pytest.raises(TrapError, match="No space left"):
            commands.capture_now(runtime)
        assert (site.pulses(), runtime.status()["health"][-1]["kind"]) == (3, "disk")
        monkeypatch.setattr("trapd.storage.photos.free_mb", lambda _: -0.001 * oldest.exists())
        assert commands.capture_now(runtime)["swept"]


def test_a_damaged_database_does_not_replace_its_backup(bench):
    bench.catch(3)
    store = bench.trap.store
    before = store.backup.read_bytes()
    zero_a_page(store.path, "counts")
    with pytest.raises(STORAGE_ERRORS):
        store.back_up()
    assert store.backup.read_bytes() == before
    store.mend()
    assert store.last_reading().counts["armyworm"] == 3
