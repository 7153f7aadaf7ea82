from contextlib import nullcontext
from datetime import datetime, timezone

import pytest
from sqlalchemy import Column, Integer, MetaData, Table, Text, select, text

from rigs import released
from rigs.killing import killed_at
from rigs.postgres import postgres
from trapd.office.backups.backup import restore
from trapd.office.requests.keys import OfficeKeys
from trapd.office.requests.queue import find_requests
from trapd.office.store.accounts import log_in
from trapd.office.store.database import OFFICE_SCHEMA, Fleet, fleet_engine, reading_fleet
from trapd.office.store.tables import OFFICE, imports, unreadable_messages
from trapd.storage import export
from trapd.storage.columns import required
from trapd.storage.inserts import insert_many
from trapd.storage.migration import FORMAT, format_of, migrate

NOW = datetime(2027, 1, 3, tzinfo=timezone.utc)


@pytest.fixture
def read(tmp_path):
    return released.unpack(tmp_path, "0002")


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path, read):
    is_file = request.param == "sqlite"
    with nullcontext(str(tmp_path / "fleet.sqlite")) if is_file else postgres() as found:
        if not is_file:
            released.restore_dump(tmp_path, found)
        yield found


def upgrade(location):
    with fleet_engine(location, must_exist=True) as engine:
        Fleet(engine)


def assert_whole(store, read):
    wanted = read["fleet"]["rows"]
    assert {row["trap"] for row in wanted} == {"bench", "North"}
    assert released.released_columns(export.reading_rows(store.readings()), wanted) == wanted
    assert store.rows(text("SELECT count(*) FROM catches")) == [(len(wanted),)]
    assert store.rows(select(*imports.c["file", "readings"])) == [("counts.csv", 2)]
    assert store.rows(select(unreadable_messages.c.payload)) == [(b"{",)]
    with store.engine.connect() as connection:
        (request,) = find_requests(connection)
    assert (request.trap, request.state, request.body["value"]) == ("bench", "pending", "9")


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_released_store_is_read_as_it_is_and_upgraded_through_kills(tmp_path, location, read):
    step = 0
    while killed_at(step, lambda: upgrade(location)):
        with reading_fleet(location) as store:
            assert_whole(store, read)
        with fleet_engine(location, must_exist=True) as engine:
            assert format_of(engine) == "0002"
        step = 2 * step + 5
    assert step > 15
    with fleet_engine(location, must_exist=True) as engine:
        assert format_of(engine) == FORMAT
        fleet = Fleet(engine)
        assert_whole(fleet, read)
        assert log_in(fleet, "ana", "a long password", NOW)
        upgraded = released.layout(engine)
        if not fleet.file:
            with engine.begin() as connection:
                connection.execute(text("DROP SCHEMA public CASCADE; CREATE SCHEMA public"))
    assert (tmp_path / "fleet.sqlite.format-0002").exists() == bool(fleet.file)
    with fleet_engine(str(tmp_path / "new") if fleet.file else location, False) as engine:
        assert upgraded == released.layout(Fleet(engine).engine)


def test_new_tables_columns_and_indexes_are_added_under_a_users_own_view(location, read):
    later = MetaData(naming_convention=OFFICE.naming_convention)
    accounts = Table(
        "accounts",
        later,
        required("name", Text, primary_key=True),
        Column("team", Text, index=True),
        required("role", Text),
        required("tries", Integer, server_default="0"),
        required("password_hash", Text),
    )
    teams = Table("teams", later, required("name", Text, primary_key=True))
    with fleet_engine(location, must_exist=True) as engine, engine.connect() as connection:
        connection.execute(text("CREATE VIEW own AS SELECT trap FROM catches"))
        connection.commit()
        migrate(engine, OFFICE_SCHEMA._replace(tables=later))
        insert_many(connection, accounts, [("bo", "west", "reader", 2, "")])
        assert connection.execute(select(*accounts.c["name", "team", "role", "tries"])).all() == [
            ("ana", None, "writer", 0),
            ("bo", "west", "reader", 2),
        ]
        assert connection.execute(select(teams)).all() == []
        assert connection.scalar(text("SELECT count(*) FROM own")) == len(read["fleet"]["rows"])
        connection.commit()
        assert released.layout(engine)["accounts"][3] == {"ix_accounts_team": ["team"]}


def test_a_released_backup_is_restored_whole_beside_the_released_key(tmp_path, read):
    location = str(tmp_path / "fleet.sqlite")
    (tmp_path / "fleet.sqlite").unlink()
    restore(location, tmp_path / "backup.sqlite", NOW)
    with fleet_engine(location, must_exist=True) as engine:
        assert_whole(Fleet(engine), read)
    assert OfficeKeys.of_store(location).public() == read["key"]
