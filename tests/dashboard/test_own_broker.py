"""An office with no broker, and with its own: real processes, TLS and Mosquitto, on loopback."""

import json
import os
import re
import shutil
import signal
import socket
import stat
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
import requests
import yaml
from playwright.sync_api import expect
from typer.testing import CliRunner

from rigs.fleet import catch
from rigs.trays import tray_jpeg
from rigs.waiting import free_port, listens, until
from trapd.cli.app import app_for
from trapd.cli.office.stores import opened
from trapd.config import Mqtt
from trapd.errors import TrapError, UsageError
from trapd.mqtt.connection import NOT_AUTHORISED, Connection, LoginError
from trapd.mqtt.home_assistant import discovery
from trapd.office.broker import logins
from trapd.office.broker.authority import new_authority, public_certificate
from trapd.office.broker.mosquitto import Mosquitto
from trapd.office.settings import Settings, broker_address
from trapd.records import Message, utc_now


@pytest.fixture
def address():
    return f"127.0.0.1:{free_port()}"


@pytest.fixture
def office(site):
    """Starts `office serve`. The process has `address` and `log`."""

    def start(*options):
        port = free_port()
        process = site.start("trapctl", "office", "serve", "--port", port, *options)
        ready = "Connected" if "--broker" in options else "The dashboard is at"
        until(lambda: process.poll() is not None or ready in process.log.read_text())
        assert process.poll() is None, process.log.read_text()
        process.address = f"http://127.0.0.1:{port}"
        return process

    return start


@pytest.fixture
def running(fleet, store, address):
    """The broker alone, in this process. Its clock is `ahead` by so much."""
    ahead = [timedelta(0)]
    broker = Mosquitto(fleet, store, address, lambda: utc_now() + ahead[0])
    broker.ahead = ahead
    with broker.running():
        yield broker


def trapctl(store, *words):
    done = CliRunner().invoke(app_for(words), [*map(str, words), "--store", str(store)])
    if done.exception:
        raise done.exception
    return done.output


def add(store, name, command=("trap", "add")):
    file = Path(store).with_name("login.yaml")
    trapctl(store, "office", *command, name, "--output", file)
    return Mqtt.model_validate(yaml.safe_load(file.read_text("utf-8"))["mqtt"])


def publish(mqtt, topic, payload=""):
    """Returns the broker's refusal, if any."""
    connection = Connection(mqtt, "")
    connection.publish(Message(topic=topic, payload=json.dumps(payload)))
    assert connection.run_until(lambda: bool(connection.answers), 30)
    connection.disconnect()
    refusal = connection.answers[0][1]
    return refusal and refusal.code


def page(process, path="/"):
    return requests.get(process.address + path, timeout=60).text


def mosquitto_of(process):
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    return next((int(pid) for file in lists for pid in file.read_text().split()), None)


@pytest.mark.long
def test_three_commands_lead_from_an_empty_folder_to_a_reading_on_the_dashboard(
    office, site, camera, address
):
    camera.photo = lambda: tray_jpeg(5)
    site.use(camera).configure(trap={"timezone": "Asia/Shanghai", "photo_width_mm": 400})
    site.file.rename(site.folder / "site.yaml")  # it has the camera and the cleaner

    served = office("--broker", address)
    said = site.trapctl("office", "trap", "add", "东田.7", "--output", "trap-file.yaml")
    # What `install.sh --site site.yaml --site trap-file.yaml` does once it has built its venv:
    provision = [sys.executable, "-m", "trapd.cli.provision", site.file, ""]
    subprocess.run([*provision, "site.yaml", "trap-file.yaml"], cwd=site.folder, check=True)
    daemon = site.daemon()

    (reading,) = until(site.readings)
    assert sum(reading.counts.values()) == 5
    until(lambda: reading.id in page(served, "/traps/东田.7"))
    assert site.config.mqtt.address.scheme == "mqtts"
    site.trapctl("office", "set", "alerts.per_night.bollworm", 5, "--trap", "东田.7")
    until(lambda: "applied" in trapctl(site.folder / "fleet.sqlite", "office", "requests"))

    password = site.config.mqtt.address.password
    assert password not in said.stdout + said.stderr
    files = [file for file in site.folder.rglob("*") if file.is_file()]
    holders = {file.name for file in files if password.encode() in file.read_bytes()}
    assert holders == {"trap-file.yaml", site.file.name}
    for name in ("trap-file.yaml", "fleet.sqlite.broker", "fleet.sqlite.mosquitto"):
        assert not (site.folder / name).stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    daemon.kill()
    served.terminate()
    assert served.wait(60) == 0
    assert not listens(broker_address(address).port)


def test_with_no_options_it_serves_a_first_page_and_misses_no_broker(office, site):
    served = office()
    first = page(served)
    assert (
        'class="button" href="/imports"' in first
        and 'class="button plain" href="/connect"' in first
    )
    assert "does not hear its traps" not in first
    assert "--broker" in page(served, "/connect")
    assert mosquitto_of(served) is None
    with pytest.raises(UsageError, match="office serve --broker"):
        add(site.folder / "fleet.sqlite", "a")
    assert not (site.folder / "login.yaml").exists()
    served.terminate()
    assert served.wait(60) == 0


@pytest.mark.long
def test_the_office_outlasts_its_broker_and_leaves_none_behind(office, store, address):
    served = office("--store", store, "--broker", address)
    trap, first = add(store, "east-1"), mosquitto_of(served)
    Path(f"{store}.mosquitto/mosquitto.db").write_text("what a power cut has left")
    os.kill(first, signal.SIGKILL)
    until(lambda: served.log.read_text().count("Connected") == 2)
    assert publish(trap, "traps/east-1/catch", catch("east-1", 1)) is None
    until(lambda: "east-1" in page(served, "/traps"))

    assert mosquitto_of(served) not in (None, first)
    served.kill()
    until(lambda: not listens(broker_address(address).port), 20)


def test_a_restored_backup_on_a_new_machine_takes_the_same_traps(office, fleet, store, address):
    logins.set_address(fleet, store, address)
    kept, stolen = add(store, "kept"), add(store, "stolen")
    trapctl(store, "office", "trap", "remove", "stolen")
    backup, new = Path(store).with_name("backup.zip"), Path(store).parent / "new/fleet.sqlite"
    trapctl(store, "office", "backup", backup, "--with-keys")
    new.parent.mkdir()
    with opened(str(new), must_exist=False) as blank:  # the installer has started an office there
        logins.set_address(blank, str(new), address)

    said = trapctl(new, "office", "restore", backup)
    assert re.findall(r"Login of the trap (\w+)", said) == ["kept"]
    served = office("--store", new, "--broker", address)
    assert publish(kept, "traps/kept/catch", catch("kept", 1)) is None
    until(lambda: "kept" in page(served, "/traps"))
    assert kept.office_key == trapctl(new, "office", "key").strip()
    with pytest.raises(LoginError):
        Connection(stolen, "")


@pytest.mark.parametrize("file_is_lost", [False, True])
def test_a_restore_revives_no_removed_trap(fleet, store, address, tmp_path, file_is_lost):
    logins.set_address(fleet, store, address)
    for trap in ("kept", "stolen", "renewed"):
        add(store, trap)
    trapctl(store, "office", "backup", tmp_path / "b.zip", "--with-keys")
    for trap in ("stolen", "renewed"):
        trapctl(store, "office", "trap", "remove", trap)
    add(store, "renewed")
    before = logins.read_broker(store).logins
    if file_is_lost:
        logins.broker_file(store).unlink()
        del before["renewed"]  # only its ended login is in the backup
    fleet.engine.dispose()
    assert "Removed a trap: stolen" in trapctl(store, "office", "restore", tmp_path / "b.zip")
    assert logins.read_broker(store).logins == before


def test_a_removed_trap_is_dropped_at_once_and_keeps_its_readings(running, dashboard, store):
    stolen, other = add(store, "stolen"), add(store, "other")
    dashboard.hear("catch", catch("stolen", 1))
    connections = Connection(stolen, "stolen"), Connection(other, "other")
    trapctl(store, "office", "trap", "remove", "stolen")
    with pytest.raises(LoginError):
        Connection(stolen, "again")
    with pytest.raises(TrapError):
        until(lambda: connections[0].run(0.1), 10)
    connections[1].publish(Message(topic="traps/other/check", payload="{}"))
    assert connections[1].run_until(lambda: bool(connections[1].answers), 30)
    assert len(dashboard.fleet.entries("stolen")) == 1
    assert dashboard.fleet.traps(retired=True) == {"stolen"}

    assert publish(add(store, "stolen"), "traps/stolen/check") is None
    assert dashboard.fleet.traps(retired=True) == set()
    with pytest.raises(LoginError):
        Connection(stolen, "with the old file")


@pytest.mark.long
def test_a_login_speaks_only_for_itself(running, store):
    traps = {trap: add(store, trap) for trap in ("a", "玉米.7", "小麦.7")}
    for sender, mqtt in traps.items():
        for trap in traps:
            for topic in (f"traps/{trap}/catch", discovery(trap, [])[0].topic):
                assert publish(mqtt, topic) == (None if trap == sender else NOT_AUTHORISED)
    station = add(store, "weather", ["login"])
    assert publish(station, "weather/yard") is None
    assert publish(station, "traps/a/catch") == NOT_AUTHORISED
    for change in ({"username": "office"}, {"username": None, "password": None}):
        with pytest.raises(LoginError):
            Connection(traps["a"].model_copy(update=change), "")


@pytest.mark.parametrize(
    ("trap", "words"),
    [
        *((name, "another kind") for name in ("office", "Office", "weather", "homeassistant")),
        *((name, "up to 64") for name in ("a/b", "#", "a:b", "a\nuser office", "", "x" * 65)),
        ("a", "has a login already"),
    ],
)
def test_an_id_that_is_not_a_new_trap_s_is_refused(fleet, store, address, trap, words):
    logins.set_address(fleet, store, address)
    add(store, "a")
    before = [Path(store).with_name(n).read_bytes() for n in ("login.yaml", "fleet.sqlite.broker")]
    with pytest.raises(UsageError, match=words):
        add(store, trap)
    with pytest.raises(UsageError, match="office's own files"):
        trapctl(store, "office", "trap", "add", "b", "--output", f"{store}.broker")
    assert [
        Path(store).with_name(n).read_bytes() for n in ("login.yaml", "fleet.sqlite.broker")
    ] == before


def test_every_user_that_the_acl_names_is_kept_from_traps():
    acl = (Path(logins.__file__).parent / "trapd.acl").read_text()
    assert set(re.findall(r"^user (\w+)", acl, re.M)) == {logins.OFFICE, *logins.OTHER_USERS}


@pytest.mark.parametrize(
    "given", ["", "0.0.0.0:8883", "mqtts://h:1", "u@h:1", "h:0", "h:x", "a b:1"]
)
def test_an_address_that_no_trap_could_reach_is_refused(given):
    with pytest.raises(UsageError, match=r"such as office\.example:8883"):
        Settings("fleet.sqlite", broker=given)


@pytest.mark.long
def test_a_port_that_is_taken_is_named(fleet, store):
    with socket.create_server(("127.0.0.1", 0)) as other:
        broker = Mosquitto(fleet, store, f"127.0.0.1:{other.getsockname()[1]}")
        with pytest.raises(TrapError, match="another port"), broker.running():
            pass


def is_trusted(mqtt, folder, at, name=("-verify_ip", "127.0.0.1")):
    """By OpenSSL, as on a trap whose clock says `at`."""
    (folder / "ca.pem").write_text(mqtt.ca_certificate)
    checks = ["-CAfile", folder / "ca.pem", "-attime", str(int(at)), "-x509_strict", *name]
    command = ["openssl", "s_client", "-connect", mqtt.address.place, "-verify_return_error"]
    return subprocess.run([*command, *checks], input=b"", capture_output=True).returncode == 0


def test_the_certificate_holds_from_1970_is_renewed_and_is_still_checked(running, store, tmp_path):
    trap, later = add(store, "a"), (utc_now() + timedelta(1000)).timestamp()
    assert is_trusted(trap, tmp_path, 0)
    assert not is_trusted(trap, tmp_path, 0, ("-verify_hostname", "another.example"))
    with pytest.raises(TrapError, match="certificate is refused"):
        Connection(
            trap.model_copy(update={"ca_certificate": public_certificate(new_authority())}), ""
        )

    assert not is_trusted(trap, tmp_path, later)
    running.ahead[0] = timedelta(700)
    until(lambda: is_trusted(trap, tmp_path, later), 20)
    assert publish(trap, "traps/a/check") is None


def test_a_trap_with_the_earlier_address_still_trusts_the_broker(fleet, store, address):
    logins.set_address(fleet, store, address.replace("127.0.0.1", "localhost"))
    trap = add(store, "a")
    with Mosquitto(fleet, store, address).running():
        assert publish(trap, "traps/a/check") is None


def test_a_trap_is_connected_with_two_pages_on_a_phone_in_chinese(
    office, site, store, address, window, tmp_path
):
    served = office("--store", store, "--broker", address, "--simulated")
    site.configure(page={"port": site.port, "password": "correct horse"})
    daemon = site.daemon("trapctl", "serve")
    desk = window(served.address, "zh", phone=True)
    desk.goto("/")
    desk.locator("main").get_by_role("link", name="添加设备").click()
    desk.fill("[name=trap]", "东田-7")
    desk.get_by_role("button", name="生成设备文件").click()
    with desk.expect_download() as download:
        desk.get_by_role("link", name="保存为文件").click()
    file = shutil.copy(download.value.path(), tmp_path / download.value.suggested_filename)
    expect(desk.locator("#first-word")).to_contain_text("正在等待")

    phone = window(f"http://127.0.0.1:{site.port}", "zh", phone=True)
    phone.goto("/setup/office")
    phone.fill("[name=password]", "correct horse")
    phone.keyboard.press("Enter")
    phone.set_input_files("[name=file]", file)
    phone.get_by_role("button", name="使用该文件").click()
    phone.get_by_label("把本设备的编号改为 东田-7").check()
    assert site.config.trap.id == "field-7"
    phone.set_input_files("[name=file]", file)
    phone.get_by_role("button", name="使用该文件").click()
    expect(phone.locator("#link")).to_have_text(f"东田-7 已连接到 {address}。")
    expect(desk.locator("#first-word")).to_contain_text("东田-7 已连接。")
    assert (daemon.poll(), site.config.trap.id) == (None, "东田-7")
    assert site.config.mqtt.address.password not in daemon.log.read_text() + served.log.read_text()

    desk.goto("/connect")
    desk.get_by_text("移除这台设备").click()
    desk.get_by_role("button", name="终止其登录").click()
    expect(desk.get_by_role("status")).to_contain_text("已无法登录")
    phone.goto("/setup/office")
    expect(phone.locator("#link")).to_contain_text("拒绝登录")
