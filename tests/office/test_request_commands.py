"""office key, set, unset, requests and cancel, with no `office serve`."""

import json

import pytest
from typer.testing import CliRunner

from rigs.fleet import status
from trapd.cli.office.commands import office
from trapd.errors import TrapError, UsageError
from trapd.office.receiving.subscriber import Incoming, Subscriber
from trapd.office.requests.keys import OfficeKeys
from trapd.office.store.database import Fleet, fleet_engine
from trapd.records import utc_now


@pytest.fixture
def store(tmp_path):
    with fleet_engine(str(tmp_path / "fleet.sqlite"), must_exist=False) as engine:
        heard = [Incoming(f"traps/{t}/status", json.dumps(status(t)).encode()) for t in "ab"]
        Subscriber(Fleet(engine)).take(heard, utc_now())
    return tmp_path / "fleet.sqlite"


@pytest.fixture
def run(store):
    def invoke(*arguments):
        arguments = [*arguments, "--store", str(store)]
        done = CliRunner().invoke(office, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done

    return invoke


def listed(run, *options):
    return [json.loads(line) for line in run("requests", "--json", *options).stdout.splitlines()]


def test_the_key_is_made_once_in_a_private_file_outside_the_store(run, store):
    (key,) = run("key").stdout.splitlines()
    assert run("key").stdout == f"{key}\n"
    file = store.with_name("fleet.sqlite.key")
    assert file.stat().st_mode & 0o777 == 0o600
    assert file.read_bytes().split(b"\n")[1] not in store.read_bytes()
    new = run("key", "--replace").stdout.strip()
    assert OfficeKeys(file).all_public() == [new, key]


def test_a_postgres_store_s_key_is_in_the_user_s_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    file = OfficeKeys.of_store("postgresql://ana:hunter2@db.example/fleet").file
    assert file == tmp_path / "trapd/fleet.db.example.5432.key"


def test_settings_are_queued_listed_and_cancelled(run):
    run("set", "alerts.per_night.bollworm", "5", "--all")
    run("set", "trap.longitude", "-76.5", "--trap", "a")
    assert "Check the id" in run("unset", "schedule.at", "--trap", "c").output
    assert [(r["trap"], r["body"]["value"], r["state"]) for r in listed(run)] == [
        ("a", "5", "pending"),
        ("b", "5", "pending"),
        ("a", "-76.5", "pending"),
        ("c", None, "pending"),
    ]
    run("cancel", "2", "--all")
    assert [r["number"] for r in listed(run, "--state", "cancelled")] == [1, 2]
    assert "Longitude: -76.5" in run("requests", "--trap", "a").stdout
    with pytest.raises(TrapError, match="no longer pending"):
        run("cancel", "1")


@pytest.mark.parametrize(
    "arguments",
    [
        "cleaner.pulse_seconds 60 --all",
        "schedule.every_hours 0.1 --all",
        "alerts.per_night.bollworm -5 --all",
        "alerts.per_night.yeti 5 --all",
        "alerts.lure_days 21",
        "alerts.lure_days 21 --all --trap a",
        "alerts.lure_days 21 --trap a --trap #",
    ],
)
def test_a_wrong_setting_is_a_usage_error_and_queues_nothing(run, arguments):
    with pytest.raises(UsageError):
        run("set", *arguments.split())
    assert listed(run) == []
