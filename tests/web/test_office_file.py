"""The file from an office, given to the installer or to the field page."""

import io
import subprocess
import sys

import pytest
import yaml

from rigs.waiting import free_port
from trapd.office.broker.authority import new_authority, public_certificate


def office_file(trap="field-7", **changes):
    mqtt = {
        "url": f"mqtts://127.0.0.1:{free_port()}",
        "username": trap,
        "password": "s3cr3t",
        "ca_certificate": public_certificate(new_authority()),
        "office_key": "ab" * 32,
    }
    return yaml.safe_dump({"trap": {"id": trap}, "mqtt": mqtt | changes})


def upload(client, text, **form):
    return client.send("/setup/office", {"file": (io.BytesIO(text.encode()), "x.yaml"), **form})


def test_an_uploaded_file_holds_until_the_config_gives_another_login(site, visit):
    old = {"url": "mqtts://127.0.0.1:1", "ca_file": "old.crt", "monthly_mb": 7}
    site.configure(mqtt=old)
    for password in ("first", "second"):
        assert upload(visit(), office_file(password=password)).status_code == 200
        mqtt = site.config.mqtt
        assert (mqtt.address.password, mqtt.ca_file, mqtt.monthly_mb) == (password, None, 7)
    assert site.configure(mqtt=old | {"monthly_mb": 9}).config.mqtt.address.password == "second"
    assert site.configure(mqtt=old | {"password": "typed"}).config.mqtt.address.password == "typed"


def test_the_page_takes_only_this_trap_s_whole_file_and_only_after_a_login(site, visit):
    client, good = visit(password="correct horse"), office_file()
    assert upload(client, good).location == "/login"
    client.send("/login", {"password": "correct horse"})
    for text in (
        *("", "[", "\xff\x00", good[: len(good) // 2], site.file.read_text()),
        good + "cleaner: {kind: none}\n",
        office_file(commands="true"),
        office_file(ca_certificate="cut short"),
        office_file(url="mqtt://127.0.0.1:1"),
        office_file("field-8"),
    ):
        refused = upload(client, text)
        assert (refused.status_code, "s3cr3t" in refused.text) == (422, False), text
    assert (site.config.mqtt, client.runtime.restarting) == (None, False)


def test_a_damaged_saved_file_does_not_stop_the_trap(site, caplog):
    site.storage.mkdir()
    (site.storage / "office.yaml").write_text("mqtt: [")
    assert site.config.trap.id == "field-7"
    assert "office's file again" in caplog.text


@pytest.mark.parametrize(
    ("file_of", "asked_id", "taken"),
    [("field-7", "", True), ("field-8", "", False), ("field-8", "field-8", True)],
)
def test_the_installer_connects_an_installed_trap_with_its_own_file(site, file_of, asked_id, taken):
    site.configure(mqtt={"url": "mqtts://127.0.0.1:1", "ca_file": "old.crt", "pictures": True})
    before, file = site.config, site.folder / "from-office.yaml"
    file.write_text(office_file(file_of))
    command = [sys.executable, "-m", "trapd.cli.provision", site.file, asked_id, file]
    done = subprocess.run(command, capture_output=True, text=True)
    after = site.config
    if taken:
        assert (after.trap.id, after.mqtt.username) == (file_of, file_of)
        assert (after.mqtt.ca_file, after.mqtt.pictures) == (None, True)
        assert (after.camera, after.cleaner) == (before.camera, before.cleaner)
    else:
        assert (done.returncode, "--id field-8" in done.stderr, after) == (2, True, before)
