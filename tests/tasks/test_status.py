import json

from rigs.trays import check_schema
from trapd.files import write_whole
from trapd.mqtt.payloads import status_message
from trapd.tasks.publishing.status import VERSION, status_of
from trapd.tasks.service import lures
from trapd.vision.bundle import open_bundle


def published(bench):
    trap = bench.trap
    status = status_of(trap.config, trap.store, trap.state, trap.now())
    payload = json.loads(status_message(status, "online").payload)
    check_schema("status", payload)
    return payload


def test_the_office_hears_of_the_battery_the_disk_the_lures_and_the_versions(bench, tmp_path):
    (tmp_path / "millivolts").write_text("12649\n")
    bench.restart(battery={"voltage_file": tmp_path / "millivolts", "floor_volts": 11.5})
    lures.log_change(bench.trap, ["bollworm"], life_days=30)
    bench.catch(1)
    status = published(bench)
    assert (status["battery_volts"], status["version"]) == (12.6, VERSION)
    assert (status["model"], status["lessons"]) == (open_bundle().id, [])
    assert (status["settings"]["schedule.every_hours"], status["office_settings"]) == ("48", {})
    assert status["free_mb"] > 0
    assert status["lures"] == [
        {
            "species": "bollworm",
            "changed": "2026-06-20T10:30:00+08:00",
            "expires": "2026-07-20T10:30:00+08:00",
        }
    ]


def test_a_model_and_lessons_that_cannot_be_read_are_unknown_and_stop_no_status(bench):
    for name in ("models/installed.json", "teaching/lessons.json"):
        write_whole(bench.trap.config.storage.directory / name, b"{")
    assert (published(bench)["model"], published(bench)["lessons"]) == (None, None)


def test_a_battery_that_cannot_be_read_has_no_volts(bench):
    assert published(bench)["battery_volts"] is None
