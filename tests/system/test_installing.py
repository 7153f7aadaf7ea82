import json
import os
import re
import shutil
import sqlite3
import stat
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest

from rigs.site import BIN, REPOSITORY, Site
from rigs.trays import tray_jpeg
from trapd.config import load_config

SITE = """\
trap: {timezone: Asia/Shanghai}
camera: {kind: simulated}
cleaner: {kind: simulated, pulse_seconds: 0.1}
mqtt: {url: "mqtt://127.0.0.1:1", username: "{id}"}
"""


def run(*command, status=0, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, stdin=subprocess.DEVNULL, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree as a repository of its own."""
    folder = tmp_path_factory.mktemp("clone")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=REPOSITORY).splitlines():
        if (REPOSITORY / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-m", "t"],
    ):
        run("git", *step, cwd=folder)
    return folder


def count_a_real_photo(tools, folder, data, broker, camera):
    """From an HTTP camera to SQLite and a subscriber, with only the 8-bit networks at hand."""
    (model,) = tools.parent.glob("lib/*/site-packages/trapd/models/corn-resnet")
    for name in ("detector.onnx", "identifier.onnx", "weights.bin"):
        (model / name).unlink()
    camera.photo, subscriber = (data / "tray-4000x3000.jpg").read_bytes, broker.subscriber()
    site = Site(folder).use(camera)
    site.configure(
        trap=site.sections["trap"] | {"photo_width_mm": 500}, mqtt={"url": broker.url}, model={}
    )
    run(tools / "trapctl", "--config", site.file, "capture-now", "--no-sweep", cwd=folder)
    (catch,) = subscriber.wait("catch")
    assert catch["model"].startswith("corn-resnet@")
    assert 6 <= sum(catch["counts"].values()) <= 12  # nine moths
    with closing(sqlite3.connect(site.storage / "trap.sqlite")) as database:
        assert dict(database.execute("SELECT species, count FROM catches")) == catch["counts"]


@pytest.mark.long
def test_a_wheel_and_a_git_url_both_work_outside_the_checkout_without_torch(
    clone, tmp_path, site, data, broker, camera
):
    tracked = run("git", "ls-files", "trapd", "engines/trapnet", cwd=clone).replace("engines/", "")
    run(sys.executable, "-m", "build", "--outdir", tmp_path, clone)
    (wheel,) = tmp_path.glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == set(tracked.splitlines())
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    tools = tmp_path / "venv" / "bin"
    (tmp_path / "tray.jpg").write_bytes(tray_jpeg(5))
    for source in (wheel, f"git+file://{clone}"):
        run(tools / "pip", "uninstall", "-y", "trapd")
        run(tools / "pip", "install", "--no-compile", source)
        line = run(
            tools / "trapctl", "count", "tray.jpg", "--width-mm", 400, "--json", cwd=tmp_path
        )
        assert len(json.loads(line)["moths"]) == 5
        assert "Swept" in run(tools / "trapctl", "--config", site.file, "capture-now", cwd=tmp_path)
        if source == wheel:
            count_a_real_photo(tools, tmp_path / "real", data, broker, camera)
    run(tools / "python", "-c", "import torch", status=1)
    assert "[train]" in run(tools / "trapnet", "train", tmp_path, status=1)


@pytest.mark.long
def test_the_installer_waits_for_a_finished_config_runs_again_and_keeps_the_data(clone, tmp_path):
    root, site = tmp_path / "root", tmp_path / "site.yaml"
    config, data = root / "etc/trapd/config.yaml", root / "var/lib/trapd/trap.sqlite"
    enabled = root / "etc/systemd/system/multi-user.target.wants/trapd.service"
    install = [
        clone / "deploy/install.sh",
        "--root",
        root,
        "--python",
        os.path.realpath(sys.executable),
    ]
    env = os.environ | {"TRAPD_PAGE_PASSWORD": "a: b #'\"$x 12", "PIP_NO_COMPILE": "0"}
    assert "needs --id" in run(*install, status=2)
    site.write_text(SITE.replace("Asia/Shanghai", "CHANGE-ME"))
    said = run(*install, "--id", "007", "--site", site, status=2, env=env)
    assert "timezone still says CHANGE-ME" in said
    assert not enabled.is_symlink()
    assert not config.stat().st_mode & stat.S_IRWXO

    config.write_text(config.read_text().replace("CHANGE-ME", "Asia/Shanghai"))
    data.write_text("readings")
    run(*install, "--id", "other", env=env)
    assert enabled.is_symlink()
    written = load_config(config)
    assert (written.trap.id, written.mqtt.username, written.page.host) == ("007", "007", "0.0.0.0")
    assert written.page.password.get_secret_value() == env["TRAPD_PAGE_PASSWORD"]
    assert "trap 007" in run(
        root / "usr/local/bin/trapctl", "--config", config, "check", "--config-only"
    )
    (release,) = (root / "opt/trapd/releases").iterdir()
    assert "include-system-site-packages = true" in (release / "pyvenv.cfg").read_text()

    run(*install, "--remove")
    assert {path for path in root.rglob("*") if not path.is_dir()} == {config, data}
    assert data.read_text() == "readings"


@pytest.mark.parametrize(
    ("options", "words"),
    [(["--name", "https://office.example/"], "only a host name"), (["--nmae", "x"], "usage:")],
)
def test_the_office_s_installer_refuses_a_wrong_option_before_it_does_anything(options, words):
    assert words in run(REPOSITORY / "deploy/install-office.sh", *options, status=2)


def test_the_installer_says_what_a_jetson_lacks_before_it_builds_anything(tmp_path):
    root = tmp_path / "root"
    (root / "etc").mkdir(parents=True)
    (root / "etc/nv_tegra_release").touch()
    (tmp_path / "tensorrt.py").write_text("raise ImportError('libnvdla_compiler.so: no such file')")
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\n[ "$2" = venv ] && exit 9\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    install = [REPOSITORY / "deploy/install.sh", "--root", root, "--python", python, "--id", "7"]
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    said = run(*install, status=9, env=env)
    assert "libnvdla_compiler.so: no such file). Run: sudo apt install nvidia-l4t-dla-comp" in said
    assert "curand.h, which pycuda is built with. Run: sudo apt install nvidia-jetpack" in said
    assert "sudo apt install nvidia-l4t-gstreamer" in said

    (tmp_path / "tensorrt.py").write_text("")
    for name in (
        *("local/cuda/bin/nvcc", "lib/aarch64-linux-gnu/gstreamer-1.0/libgstnvarguscamerasrc.so"),
        *(f"local/cuda/include/{header}.h" for header in ("cuda", "cudaProfiler", "curand")),
    ):
        (root / "usr" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "usr" / name).touch()
    assert run(*install, status=9, env=env) == ""


@pytest.mark.parametrize("name", ["trapd.service", "trapd-office.service"])
def test_systemd_accepts_the_unit(tmp_path, name):
    unit = re.sub(r"/opt/\S+/bin", str(BIN), (REPOSITORY / "systemd" / name).read_text())
    verify = ["systemd-analyze", "verify", "--recursive-errors=no", tmp_path / name]
    for text, status in [(unit, 0), (unit.replace("RestartSec", "ReStartSec"), 1)]:
        (tmp_path / name).write_text(text)
        run(*verify, status=status)
