"""The real daemon, a real broker, and a camera on loopback."""

import base64
import json
import os
import signal
import socket
import sqlite3
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from rigs.trays import check_schema, encoded, tray_jpeg
from rigs.waiting import until
from trapd.control.runtime import open_runtime
from trapd.control.unix_socket import ask_daemon
from trapd.daemon import STUCK_SECONDS, Daemon
from trapd.vision.photo import decode


def emptied(jpeg):
    """The same tray with nothing on it."""
    pixels = decode(jpeg, 2000).pixels
    bare = cv2.morphologyEx(
        cv2.resize(pixels, (500, 375)), cv2.MORPH_CLOSE, np.ones((35, 35), "u1")
    )
    inside = cv2.circle(np.zeros(pixels.shape[:2], "u1"), (1010, 750), 640, 1, -1)[..., None] > 0
    return encoded(np.where(inside, cv2.resize(cv2.blur(bare, (15, 15)), (2000, 1500)), pixels))


def test_a_real_photo_becomes_a_row_a_message_and_a_pulse(data, site, broker, camera):
    photo = (data / "tray-4000x3000.jpg").read_bytes()
    empty = emptied(photo)
    camera.photo, camera.login = lambda: empty if site.pulses() else photo, ("Digest", "admin", "x")
    subscriber = broker.subscriber()
    site.use(camera, username="admin", password="x").configure(
        trap=site.sections["trap"] | {"photo_width_mm": 500},
        cleaner={"kind": "simulated", "pulse_seconds": 1},
        mqtt={"url": broker.url, "pictures": True},
        model={},
    )
    daemon = site.daemon()
    (catch,), (picture,) = subscriber.wait("catch"), subscriber.wait("picture")
    daemon.terminate()
    assert daemon.wait(60) == 0

    lower, upper = catch["total_bounds"]  # nine moths, among hoppers that look much like them
    assert 0 < lower <= 9 <= upper <= 18
    assert max(6, lower) <= sum(catch["counts"].values()) <= min(12, upper)
    assert (catch["trap"], catch["simulated"], catch["per_night"]) == ("field-7", False, None)
    with closing(sqlite3.connect(site.storage / "trap.sqlite")) as database:
        counts = dict(database.execute("SELECT species, count FROM catches"))
    assert counts == catch["counts"]
    (stored,) = site.storage.glob("photos/*/*-catch-*")
    assert stored.read_bytes() == photo
    (_, at_start), (rose, high), (fell, low) = site.timeline()
    assert (at_start, high, low) == (0, 1, 0)
    assert stored.stat().st_mtime < rose <= fell - 1
    assert site.captures()[1].count.moths == ()

    assert subscriber.on("latest") == [catch]
    until(lambda: subscriber.on("status")[-1]["state"] == "offline")
    assert len(json.dumps(picture)) < 300_000
    assert decode(base64.b64decode(picture["jpeg"])).width > 600
    for name in ("catch", "status", "picture"):
        for payload in subscriber.on(name):
            check_schema(name, payload)


@pytest.mark.long
def test_readings_wait_for_a_broker_that_is_down_and_then_arrive_in_order(site, broker):
    subscriber = broker.subscriber("traps/+/catch")
    broker.stop()
    site.configure(mqtt={"url": broker.url}, schedule={"every_hours": 2 / 3600}).daemon()
    until(lambda: len(site.readings()) >= 3)
    broker.start()
    site.trapctl("capture-now")
    taken = site.readings()
    until(lambda: {c["id"] for c in subscriber.on("catch")} >= {r.id for r in taken})
    sequences = list(dict.fromkeys(catch["sequence"] for catch in subscriber.on("catch")))
    assert sequences == list(range(1, len(sequences) + 1))


@pytest.mark.long
def test_the_daemon_keeps_its_place_over_a_restart_and_owns_the_trap_alone(site):
    first = site.daemon()
    until(lambda: len(site.captures()) == 2)
    due = site.json("status")["next_reading"]
    second = site.start("trapd")
    assert second.wait(60) == 1
    assert "running already" in second.log.read_text()
    first.kill()
    first.wait()
    site.daemon()
    assert site.json("capture-now")["sequence"] == 2
    status = site.json("status")
    assert (status["next_reading"], status["daemon"]) == (due, True)


@pytest.mark.long
def test_the_simulated_trap_names_what_it_drew_and_the_sweep_clears_it(site):
    reading = site.configure(model={}).json("capture-now", "--no-sweep")
    drawn = [row[0] for row in json.loads((site.storage / "simulated-tray.json").read_text())]
    assert reading["counts"] == {key: drawn.count(key) for key in reading["counts"]}
    assert (reading["simulated"], reading["provisional"], site.pulses()) == (True, [], 0)
    site.trapctl("capture-now")
    assert (site.pulses(), site.captures()[-1].count.moths) == (1, ())


@pytest.mark.long
@pytest.mark.parametrize("program", [["trapd"], ["trapctl", "capture-now"]])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_cleaner_is_off_after_a_stop_in_the_middle_of_a_sweep(site, program, number):
    process = site.configure(cleaner={"kind": "simulated", "pulse_seconds": 60}).start(*program)
    until(site.pulses)
    process.send_signal(number)
    process.wait(50)
    if number == signal.SIGKILL:
        assert site.timeline()[-1][1] == 1
        site.daemon()
    assert (site.timeline()[-1][1], site.pulses(), len(site.readings())) == (0, 1, 1)


@pytest.mark.long
def test_a_bad_snapshot_is_a_recorded_failure_with_no_sweep_and_no_zero(site, broker, camera):
    subscriber = broker.subscriber()
    site.use(camera).configure(mqtt={"url": broker.url})
    good = tray_jpeg(8)
    dark = encoded(decode(good).pixels // 12)
    for body, cause in [
        (good[:50_000], "truncated"),
        (b"", "empty"),
        (b"<html>", "login page"),
        (dark, "dark"),
    ]:
        camera.photo = lambda body=body: body
        result = site.json("capture-now", status=1)
        assert (result["counts"], cause in result["problem"]) == (None, True)
        assert cause in site.captures()[-1].problem
        until(lambda cause=cause: any(cause in alert["text"] for alert in subscriber.on("alert")))
    assert (site.pulses(), site.readings(), subscriber.on("catch")) == (0, [], [])


@pytest.mark.long
def test_a_frozen_camera_is_no_empty_catch(site, camera):
    frame = tray_jpeg(8)
    camera.photo = lambda: frame
    site.use(camera).trapctl("capture-now", "--no-sweep")
    assert "frozen" in site.trapctl("capture-now", status=1).stderr
    assert (len(site.readings()), site.pulses()) == (1, 0)


@pytest.mark.long
def test_a_camera_that_hangs_in_its_headers_costs_one_try(site, camera):
    def trickle_headers(request):
        request.wfile.write(b"HTTP/1.0 200 OK\r\nX: ")
        while not camera.closing.wait(0.1):
            request.wfile.write(b"x")

    camera.behave = trickle_headers
    assert (
        "camera: no answer"
        in site.use(camera, timeout_seconds=1).trapctl("capture-now", status=1).stderr
    )


@pytest.mark.long
def test_a_folder_camera_takes_each_photo_as_a_fresh_tray_and_gets_past_a_bad_one(site):
    folder = site.folder / "photos"
    folder.mkdir()
    for name, body in {"1.JPG": tray_jpeg(6), "2.jpg": b"junk", "3.jpg": tray_jpeg(6)}.items():
        (folder / name).write_bytes(body)
    site.configure(camera={"kind": "folder", "directory": "photos"})
    results = [site.json("capture-now", status=status) for status in (0, 1, 0, 1)]
    assert [sum((result["counts"] or {}).values()) for result in results[::2]] == [6, 6]
    assert "2.jpg" in results[1]["problem"]
    assert "no new photo" in results[3]["problem"]


def test_systemd_hears_ready_and_the_watchdog(site):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0trapd-test-{os.getpid()}")
        systemd.settimeout(90)
        site.env |= {"NOTIFY_SOCKET": f"@trapd-test-{os.getpid()}", "WATCHDOG_USEC": "300000"}
        site.daemon()
        assert [systemd.recv(99) for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]


def test_a_stuck_cycle_starves_the_watchdog(site):
    with open_runtime(site.config) as runtime:
        daemon = Daemon(runtime, site.file)
        with runtime.job():
            assert not daemon.is_stuck()
            runtime.progress_at = time.monotonic() - STUCK_SECONDS - 1
            assert daemon.is_stuck()
        assert not daemon.is_stuck()


@pytest.mark.long
def test_the_idle_daemon_has_loaded_no_image_library(site):
    daemon = site.daemon()
    site.trapctl("capture-now")
    assert ask_daemon(site.storage, "status", {})["result"]["last_sequence"] == 2
    with open(f"/proc/{daemon.pid}/maps") as maps:
        assert not [
            line for line in maps if any(n in line for n in ("cv2", "onnxruntime", "numpy"))
        ]
