import os
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from rigs import released
from rigs.disks import trapctl_without_room, zero_a_page
from rigs.fleet import FIRST, catch
from rigs.killing import killed_at
from rigs.postgres import postgres
from rigs.waiting import until
from trapd.errors import TrapError, UsageError
from trapd.files import write_whole
from trapd.office.backups.backup import back_up, restore
from trapd.office.requests.keys import OfficeKeys
from trapd.office.store.database import Fleet, fleet_engine
from trapd.office.store.files import beside_store


def sequences(store):
    with closing(sqlite3.connect(store)) as database:
        return [row[0] for row in database.execute("SELECT sequence FROM readings ORDER BY 1")]


@pytest.mark.long
def test_a_running_office_is_backed_up_and_later_restored(site, broker, serve, store, tmp_path):
    office, trap, backup = serve(), broker.subscriber(), tmp_path / "backup.sqlite"
    trap.publish("traps/north/catch", catch("north", 1))
    until(lambda: sequences(store))
    site.trapctl("office", "backup", backup, "--store", store)
    assert backup.stat().st_mode & 0o077 == 0
    trap.publish("traps/north/catch", catch("north", 2))
    until(lambda: sequences(store) == [1, 2])
    with pytest.raises(UsageError, match="stop the office first"):
        restore(store, backup, FIRST)

    office.kill()  # its last commits stay in the write-ahead log
    office.wait()
    kept = site.trapctl("office", "restore", backup, "--store", store).stdout.split()[-1]
    assert (sequences(store), sequences(kept)) == ([1], [1, 2])


def test_a_damaged_store_is_replaced_but_nothing_else_is(dashboard, store, tmp_path):
    dashboard.hear("catch", catch("north", 1))
    backup, notes, damaged = (tmp_path / name for name in ("backup", "notes", "damaged"))
    back_up(store, backup)
    notes.write_text("not a store")
    damaged.write_bytes(backup.read_bytes()[:20_000])
    for wrong in (notes, damaged, Path(store)):
        with pytest.raises(UsageError):
            back_up(store, wrong)
        with pytest.raises(UsageError):
            restore(store, wrong, FIRST)
    assert (notes.read_text(), sequences(store)) == ("not a store", [1])
    restore(str(damaged), backup, FIRST)
    assert sequences(damaged) == [1]


@pytest.fixture
def office(tmp_path):
    """A released office with five readings of a trap, a key and a recipient."""
    released.unpack(tmp_path / "office", "0002")
    write_whole(tmp_path / "office/fleet.sqlite.files/abc", b"a lesson")
    return str(tmp_path / "office/fleet.sqlite")


def damage(store):
    zero_a_page(store, "counts")


def empty(store):
    Path(store).write_bytes(b"")


def start_again(store):
    os.remove(store)
    with fleet_engine(store, must_exist=False) as engine:
        Fleet(engine)


@pytest.mark.parametrize("with_keys", [False, True])
@pytest.mark.parametrize(
    ("mishap", "said"), [(damage, "damaged"), (empty, "empty"), (start_again, "store lacks")]
)
def test_a_bad_store_never_replaces_a_good_backup(office, tmp_path, mishap, said, with_keys):
    backup = tmp_path / "backups/last"
    for _ in range(2):
        back_up(office, backup, with_keys)
    before = backup.read_bytes()
    mishap(office)
    with pytest.raises(TrapError, match=said):
        back_up(office, backup, with_keys)
    assert (backup.read_bytes(), os.listdir(backup.parent)) == (before, ["last"])


def test_a_backup_or_restore_without_room_changes_nothing(office, tmp_path):
    backup = tmp_path / "office/backup.sqlite"
    before = {file: file.read_bytes() for file in (backup, Path(office))}
    for command in ("backup", "restore"):
        said = trapctl_without_room(100_000, "office", command, backup, "--store", office)
        assert "nothing was replaced" in said
        assert {file: file.read_bytes() for file in before} == before
    assert list(backup.parent.glob(".*")) == []


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_restore_that_is_killed_leaves_the_store(office, tmp_path):
    backup, before, step = tmp_path / "office/backup.sqlite", Path(office).read_bytes(), 0
    while killed_at(step, lambda: restore(office, backup, FIRST)):
        assert Path(office).read_bytes() == before
        step = 2 * step + 5
    assert step > 35
    assert (sequences(office), list(backup.parent.glob(".*"))) == (sequences(backup), [])


def test_keys_are_left_out_unless_asked_for_and_then_a_new_machine_has_all(site, office, tmp_path):
    plain, whole, new = tmp_path / "plain", tmp_path / "whole.zip", tmp_path / "new/fleet.sqlite"
    back_up(office, plain)
    assert b"PRIVATE KEY" not in plain.read_bytes()
    site.trapctl("office", "backup", whole, "--with-keys", "--store", office)
    with pytest.raises(UsageError, match="not overwritten"):
        back_up(office, whole)
    said = site.trapctl("office", "restore", whole, "--store", new).stdout
    assert "Messages go to scouts" in said
    assert sequences(new) == sequences(office)
    for suffix in ("key", "recipients", "files/abc"):
        assert Path(f"{new}.{suffix}").read_bytes() == Path(f"{office}.{suffix}").read_bytes()
    files = [file for file in (whole, *new.parent.rglob("*")) if file.is_file()]
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}


def test_a_restore_loses_no_key(office, tmp_path):
    whole, keys = tmp_path / "whole.zip", OfficeKeys.of_store(office)
    back_up(office, whole, with_keys=True)
    first, second = keys.public(), keys.replace()
    restore(office, whole, FIRST)
    assert keys.all_public() == [second, first]

    keys.file.unlink()
    made_by_mistake = keys.public()
    restore(office, whole, FIRST)
    assert keys.all_public() == [first, made_by_mistake]

    keys.file.write_text("damaged")
    with pytest.raises(TrapError, match="damaged"):
        back_up(office, tmp_path / "other.zip", with_keys=True)
    restore(office, whole, FIRST)
    assert keys.all_public() == [first]


def test_a_damaged_zip_file_restores_nothing(office, tmp_path):
    whole, before = tmp_path / "whole.zip", Path(office).read_bytes()
    back_up(office, whole, with_keys=True)
    data = whole.read_bytes()
    for spoiled in (data[:2000], data[:2000] + bytes(100) + data[2100:]):
        whole.write_bytes(spoiled)
        with pytest.raises(TrapError, match="damaged"):
            restore(office, whole, FIRST)
    assert Path(office).read_bytes() == before


def test_a_store_of_the_first_release_serves_as_a_backup(tmp_path, store):
    released.unpack(tmp_path / "old")
    restore(store, tmp_path / "old/fleet.sqlite", FIRST)
    assert max(sequences(store)) == max(sequences(tmp_path / "old/fleet.sqlite"))


def test_with_postgresql_a_backup_has_the_other_files_only(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    whole = tmp_path / "whole.zip"
    with postgres() as url:
        key = OfficeKeys.of_store(url).public()
        with pytest.raises(UsageError, match="pg_dump"):
            back_up(url, whole)
        back_up(url, whole, with_keys=True)
        assert zipfile.ZipFile(whole).namelist() == ["backup.json", "key"]
        shutil.rmtree(beside_store(url, "key").parent)
        assert "pg_restore" in restore(url, whole, FIRST).notes[-1]
        assert OfficeKeys.of_store(url).all_public() == [key]
    with pytest.raises(UsageError, match="nothing was restored"):
        restore(str(tmp_path / "fleet.sqlite"), whole, FIRST)
