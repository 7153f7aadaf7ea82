"""A restore brings back nothing that was removed since, or says what it brings back."""

import io
import os
from datetime import datetime, timezone

import pytest
from sqlalchemy import select
from typer.testing import CliRunner

from rigs import released
from rigs.disks import zero_a_page
from trapd.cli.app import app_for
from trapd.cli.office.stores import opened
from trapd.mqtt.rollout import LESSON_FILE
from trapd.office.rollout.library import Library, Rollout
from trapd.office.store import tables
from trapd.office.store.accounts import all_accounts, log_in, logged_in

PASSWORD, NOW = "a long password", datetime.now(timezone.utc)


@pytest.fixture
def trapctl(tmp_path, store):
    """On a released office, which has the account ana, import 1 and the pending request 1."""
    released.unpack(tmp_path, "0002")
    with opened(store) as fleet, fleet.writing() as connection:
        connection.execute(tables.changes.update().values(at=NOW))  # whatever today's date is

    def run(*words, typed=PASSWORD):
        done = CliRunner().invoke(app_for(words), [*map(str, words), "--store", store], typed)
        assert done.exit_code == 0, done.exception
        return done.stdout

    run("office", "account", "add", "bo")
    return run


def column(store, wanted):
    with opened(store) as fleet:
        return [row[0] for row in fleet.rows(select(wanted))]


def test_what_was_removed_since_the_backup_stays_removed(trapctl, store, tmp_path):
    trapctl("weather", "follow", "garden/air", "--name", "garden")
    with opened(store) as fleet:
        token, library = log_in(fleet, "bo", PASSWORD, NOW), Library(fleet, store)
        file = library.keep_file(io.BytesIO(b"pictures"), 100)
        library.add(Rollout(file.sha256, "lesson", "June", {LESSON_FILE: file}, {}, NOW, "bo"))
    trapctl("office", "backup", tmp_path / "b.zip", "--with-keys")
    trapctl("office", "account", "remove", "ana")
    trapctl("office", "account", "role", "bo", "reader")
    trapctl("office", "account", "password", "bo", typed="another password")
    trapctl("office", "cancel", "1")
    trapctl("import", "--undo", "1")
    trapctl("weather", "remove", "garden")
    trapctl("office", "lesson", "remove", "June")
    trapctl("office", "notify", "remove", "scouts")
    trapctl("office", "set", "alerts.per_night.armyworm", "7", "--trap", "bench")

    said = trapctl("office", "restore", tmp_path / "b.zip").splitlines()
    assert sum(line.startswith("Carried over") for line in said) == 6
    (lost,) = [line for line in said if line.startswith("Lost")]
    assert lost.endswith("Sent a setting: bench alerts.per_night.armyworm 7")
    with opened(store) as fleet:
        assert all_accounts(fleet) == [("bo", "reader")]
        assert (logged_in(fleet, token, NOW), log_in(fleet, "bo", PASSWORD, NOW)) == (None, None)
        assert log_in(fleet, "bo", "another password", NOW)
    assert column(store, tables.requests.c.state) == ["cancelled"]
    assert set(column(store, tables.traps.c.trap)) == {"bench"}
    assert column(store, tables.weather_stations) == column(store, tables.rollouts) == []
    assert trapctl("office", "notify", "list") == "No recipients.\n"


def test_a_removal_outlasts_a_restore_of_the_wrong_backup(trapctl, store, tmp_path):
    trapctl("office", "backup", tmp_path / "monday")
    trapctl("office", "account", "add", "cy")
    trapctl("office", "set", "alerts.per_night.armyworm", "7", "--trap", "bench")
    trapctl("office", "backup", tmp_path / "tuesday")
    trapctl("office", "account", "remove", "cy")
    trapctl("office", "cancel", "2")
    for day in ("monday", "tuesday"):
        trapctl("office", "restore", tmp_path / day)
    assert sorted(column(store, tables.accounts.c.name)) == ["ana", "bo"]
    assert column(store, tables.requests.c.state).count("cancelled") == 1


@pytest.mark.parametrize("mishap", ["lost", "damaged", "blank"])
def test_without_a_readable_store_what_comes_back_is_listed(trapctl, store, tmp_path, mishap):
    trapctl("office", "backup", tmp_path / "backup")
    trapctl("office", "account", "remove", "ana")
    if mishap == "damaged":
        zero_a_page(store, "changes")
    else:
        os.remove(store)
    if mishap == "blank":
        with opened(store, must_exist=False):
            pass
    said = trapctl("office", "restore", tmp_path / "backup")
    for line in ("Account ana (writer)", "Pending request 1 to bench", "Import 1: counts.csv"):
        assert line in said
    assert sorted(column(store, tables.accounts.c.name)) == ["ana", "bo"]
