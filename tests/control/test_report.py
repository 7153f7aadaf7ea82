import io
import os
import zipfile

import pytest
import yaml

from rigs.waiting import free_port
from trapd.control import report

SECRETS = ["cam p@ss", "cam%20p%40ss", "in-the-query", "in-the-url", "a-token", "page-word"]


def unpacked(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def secretive(site):
    return site.configure(
        camera={
            "kind": "http",
            "url": f"http://127.0.0.1:{free_port()}/snap?pwd=in-the-query",
            "password": "cam p@ss",
        },
        mqtt={"url": f"mqtt://me:in-the-url@127.0.0.1:{free_port()}", "username": "a-token"},
        page={"password": "page-word"},
        model={"directory": "nowhere"},
    )


@pytest.mark.long
def test_a_report_has_the_failures_the_log_and_the_last_photos_but_no_secret(secretive, tmp_path):
    site, journalctl = secretive, tmp_path / "journalctl"
    logged = " ".join(secret for secret in SECRETS if secret != "a-token")
    journalctl.write_text(f'#!/bin/sh\necho "a library logged {logged}"\n')
    journalctl.chmod(0o755)
    site.env["PATH"] = f"{tmp_path}:{site.env['PATH']}"
    (site.storage / "photos/000").mkdir(parents=True)
    for number in range(1, 7):
        (site.storage / f"photos/000/00000{number}-catch.jpg").write_text(f"photo {number}")
        os.utime(site.storage / f"photos/000/00000{number}-catch.jpg", (0, 0))
    site.trapctl("report")
    files = unpacked(site.folder / "trapd-report-field-7.zip")
    assert b"FAIL camera" in files["check.txt"]
    assert b"a library logged (hidden)" in files["log.txt"]
    assert b"\nonnxruntime 1." in files["versions.txt"]
    assert b"cpu/online:0" in files["board.txt"]
    assert [files[name][-1:] for name in files if "photos/" in name] == [b"3", b"4", b"5", b"6"]
    config = yaml.safe_load(files["config.yaml"])
    assert config["trap"]["id"] == "field-7"
    assert config["mqtt"]["url"].startswith("mqtt://127.0.0.1:")
    assert [secret for secret in SECRETS if secret.encode() in b"".join(files.values())] == []


def test_a_config_that_does_not_load_is_reported_by_its_error_alone(secretive):
    site = secretive
    site.file.write_text(site.file.read_text().replace("password: cam", "pasword: cam"))
    site.trapctl("report", "--output", "broken.zip")
    files = unpacked(site.folder / "broken.zip")
    assert b"did you mean password" in files["check.txt"]
    assert [secret for secret in SECRETS if secret.encode() in b"".join(files.values())] == []


def test_a_check_that_hangs_still_leaves_a_report(site, monkeypatch):
    monkeypatch.setattr(report, "_LONGEST_SECONDS", 0.01)
    files = unpacked(io.BytesIO(report.report_archive(site.file, site.config)))
    assert b"stopped after" in files["check.txt"]
