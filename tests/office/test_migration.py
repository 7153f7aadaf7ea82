import random
from contextlib import nullcontext

import pytest
from sqlalchemy import text

from rigs import released
from rigs.killing import killed_at
from rigs.postgres import postgres
from trapd.errors import UsageError
from trapd.office.store.database import Fleet, fleet_engine, reading_fleet
from trapd.storage import export
from trapd.storage.migration import FORMAT, format_of


def upgrade(location):
    with fleet_engine(location, must_exist=True) as engine:
        Fleet(engine)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_released_fleet_store_is_read_as_it_is_and_upgraded_through_kills(tmp_path, kind):
    # North's readings 4 and 5 have a NUL in a flag, and a series of 2**70.
    wanted = [
        row
        for row in released.unpack(tmp_path)["fleet"]["rows"]
        if not (row["trap"] == "north" and row["sequence"] > 3)
    ]

    def assert_reads_whole(expected_format):
        with reading_fleet(location) as store:
            rows = export.reading_rows(store.readings())
            assert released.released_columns(rows, wanted) == wanted
        with fleet_engine(location, must_exist=True) as engine:
            assert format_of(engine) == expected_format

    server = postgres() if kind == "postgresql" else nullcontext(str(tmp_path / "fleet.sqlite"))
    with server as location:
        if kind == "postgresql":
            released.restore_dump(tmp_path, location)
        rng, step, kills = random.Random(0), 0, 0
        while killed_at(step, lambda: upgrade(location)):
            assert_reads_whole("0001")
            step, kills = step + rng.randint(1, 12), kills + 1
        assert kills >= 5
        assert_reads_whole(FORMAT)
        with fleet_engine(location, must_exist=True) as engine:
            fleet = Fleet(engine)
            (status,) = fleet.statuses().values()
            assert (status.state, status.every_hours, len(status.health)) == ("asleep", 24, 1)
            assert {"surge", "lure", "counting"} <= {alert.kind for alert in fleet.alerts()}
            unreadable = [
                row[0] for row in fleet.rows(text("SELECT payload FROM unreadable_messages"))
            ]
            assert (len(unreadable), "坏 {".encode() in unreadable) == (3, True)
            columns = "trap, sequence, species, count, per_night, lower, upper, provisional"
            viewed = fleet.rows(text(f"SELECT {columns}, flags FROM catches"))
            assert sorted(map(tuple, viewed)) == sorted(
                (*(row[name] for name in columns.split(", ")), " ".join(row["flags"]))
                for row in wanted
            )
    assert (tmp_path / "fleet.sqlite.format-0001").exists() == (kind == "sqlite")


def test_a_traps_released_database_is_not_taken_for_a_fleets(tmp_path):
    released.unpack(tmp_path)
    file = tmp_path / "trap/trap.sqlite"
    before = file.read_bytes()
    with pytest.raises(UsageError, match="trap's own"):
        upgrade(str(file))
    assert file.read_bytes() == before
