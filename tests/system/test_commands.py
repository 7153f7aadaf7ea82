import json
import os
import subprocess

import pytest

from rigs.site import BIN
from rigs.trays import drawn, encoded, png_claiming, tray_jpeg
from trapd.vision.photo import read_photo


@pytest.mark.long
def test_count_needs_no_config_stores_nothing_and_gets_past_a_bad_file(tmp_path):
    photos = {
        "a/托盘.JPG": tray_jpeg(7),
        "b/托盘.jpg": tray_jpeg(3),
        "bad.jpg": b"junk",
        "._x.jpg": b"",
    }
    for name, body in photos.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(body)
    command = [BIN / "trapctl", "count", "in", "--width-mm", "400", "--annotate", "out", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    first, second, bad = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, sum(first["counts"].values()), len(second["moths"])) == (1, 7, 3)
    assert (bad["counts"], "bad.jpg: this is not a JPEG" in done.stderr) == (None, True)
    assert [read_photo(path).width for path in (tmp_path / "out").iterdir()] == [2000, 2000]
    assert sorted(os.listdir(tmp_path)) == ["in", "out"]


@pytest.mark.long
def test_count_takes_its_lures_from_the_option_or_else_from_the_log(site):
    (site.folder / "tray.jpg").write_bytes(encoded(drawn([], (800, 600))[0]))
    site.configure(camera={"kind": "folder", "directory": "."})
    site.trapctl("service", "start")
    site.trapctl("service", "done", "--lure", "bollworm")
    count = ("count", "tray.jpg", "--width-mm", "160")
    line = site.json(*count)
    assert (line["lures"], line["bounds"], line["total_bounds"]) == (["bollworm"], None, None)
    assert site.json(*count, "--lures", "Corn borer，黏虫")["lures"] == ["armyworm", "corn_borer"]
    assert "no bolworm" in site.trapctl(*count, "--lures", "bolworm", status=2).stderr


@pytest.mark.long
def test_count_and_check_ask_for_a_width(site):
    site.configure(trap={"id": "a"}, camera={"kind": "folder", "directory": "."})
    assert "--width-mm" in site.trapctl("count", "tray.jpg", status=2).stderr
    assert "FAIL width" in site.trapctl("check", status=1).stdout


@pytest.mark.long
def test_an_annotated_picture_never_replaces_its_photo(site):
    photo = tray_jpeg(3)
    (site.folder / "tray.jpg").write_bytes(photo)
    site.trapctl("count", "tray.jpg", "--annotate", ".", "--width-mm", 400)
    site.trapctl("count", "tray.jpg", "--annotate", ".", "--width-mm", 400)
    assert (site.folder / "tray.jpg").read_bytes() == photo


@pytest.mark.long
def test_what_a_simulated_trap_was_taught_names_only_its_own_photos(site):
    own = site.json("capture-now")["photo"]
    (site.folder / "other.jpg").write_bytes(tray_jpeg(3))
    assert "+" in site.json("count", own)["model"]
    assert "+" not in site.json("count", "other.jpg", "--width-mm", 400)["model"]


@pytest.mark.long
def test_a_bad_config_exits_with_2(site):
    site.configure(camrea={})
    for command in ("status", "capture-now", "export"):
        assert "did you mean camera" in site.trapctl(command, status=2).stderr
    assert site.start("trapd").wait(60) == 2


@pytest.mark.parametrize(("user", "advice"), [("li", "use sudo"), ("trapd-office", "such as /tmp")])
def test_a_refused_file_comes_with_advice_for_that_user(user, advice):
    """No real file is refused to root, who may be running this."""
    program = """
from trapd.cli.terminal import run
def command():
    raise PermissionError(13, "Permission denied", "a.csv")
run(command)
"""
    environment = os.environ | {"LOGNAME": user}
    done = subprocess.run([BIN / "python", "-c", program], env=environment, capture_output=True)
    assert (done.returncode, advice in done.stderr.decode()) == (1, True)


def verdicts(site, *options, status):
    lines = site.trapctl("check", "--json", *options, status=status).stdout.splitlines()
    return {line["check"]: line for line in map(json.loads, lines)}


@pytest.mark.long
def test_check_proves_each_part_and_moves_the_cleaner_only_when_asked(site, broker):
    subscriber = broker.subscriber()
    found = verdicts(site.configure(mqtt={"url": broker.url}), status=0)
    assert {"config", "camera", "model", "runtime", "disk", "clock", "rtc", "broker"} <= set(found)
    assert (len(subscriber.wait("check")), site.pulses(), site.readings()) == (1, 0, [])
    verdicts(site, "--sweep", status=0)
    assert (site.pulses(), len(site.readings())) == (1, 1)


def test_check_names_each_broken_part_with_a_remedy(site, broker, camera):
    (broker.folder / "acl").write_text("topic read #\n")
    broker.start(f"allow_anonymous true\nacl_file {broker.folder}/acl")
    camera.photo = lambda: b"<html>"
    site.use(camera).configure(
        mqtt={"url": broker.url},
        model={"directory": "nowhere"},
        battery={"voltage_file": "nowhere", "floor_volts": 11},
        storage={"directory": "data", "min_free_mb": 1e9},
    )
    failed = {
        part: v["text"] for part, v in verdicts(site, status=1).items() if v["verdict"] == "FAIL"
    }
    assert set(failed) == {"camera", "model", "runtime", "disk", "battery", "broker"}
    assert all(";" in text for text in failed.values())


def test_pins_off_drives_the_configured_pin(site):
    site.env["GPIOZERO_PIN_FACTORY"] = "mock"
    site.configure(cleaner={"kind": "gpio", "pin": "BOARD11"}, broken="yes")
    assert "BOARD11 is off" in site.trapctl("pins-off").stdout


@pytest.mark.long
def test_a_service_from_the_command_line_locks_the_cleaner_and_logs_lures(site):
    assert "reading 1" in site.trapctl("service", "start").stdout
    assert "being serviced" in site.trapctl("capture-now", status=1).stderr
    assert "no species" in site.trapctl("service", "done", "--lure", "bolworm", status=2).stderr
    site.trapctl("service", "done", "--lure", "棉铃虫", "--new-season")
    site.trapctl("lure", "Corn Borer", "--days", 3)
    reading = site.json("capture-now", "--no-sweep")
    assert (reading["series"], site.pulses()) == (2, 0)
    assert "bollworm" not in reading["unlured"]
    assert "armyworm" in reading["unlured"]
    assert "corn borer lure lasts until" in site.trapctl("status").stdout


@pytest.mark.long
def test_a_simulated_season_leaves_a_store_that_can_be_read(site):
    report = site.json("simulate", "--days", 12, "--no-faults", "--output", "season")
    assert (report["violations"], report["counter"]) == ([], "the model, on drawn trays")
    site.file = site.folder / "season" / "config.yaml"
    assert site.json("status")["last_sequence"] == report["readings"] > 5


@pytest.mark.long
def test_endless_and_huge_inputs_are_refused_under_a_cap_on_memory(site):
    (site.folder / "bomb.png").write_bytes(png_claiming(60_000))
    for arguments, status in [
        (["--config", "/dev/zero", "status"], 2),
        (["count", "/dev/zero", "--width-mm", "400"], 1),
        (["count", "bomb.png", "--width-mm", "400"], 1),
    ]:
        command = ["prlimit", "--data=1000000000", BIN / "trapctl", *arguments]
        done = subprocess.run(command, cwd=site.folder, capture_output=True, text=True)
        assert (done.returncode, "over the limit" in done.stderr) == (status, True)
