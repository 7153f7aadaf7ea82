"""With a stand-in that aborts. tests/boards has the real ONNX Runtime for ARM."""

import json

import pytest

from trapd.errors import TrapError
from trapd.vision.runtimes import cores


@pytest.fixture
def aborting(tmp_path):
    """A folder for PYTHONPATH."""
    (tmp_path / "onnxruntime.py").write_text("import os; os.abort()")
    (tmp_path / "sitecustomize.py").write_text(
        "import platform; platform.machine = 'aarch64'.strip"
    )
    return tmp_path


@pytest.fixture
def cores_off(tmp_path, monkeypatch):
    (tmp_path / "online").write_text("0-3\n")
    (tmp_path / "present").write_text("0-5\n")
    monkeypatch.setattr(cores, "CPUS", tmp_path)
    monkeypatch.setattr(cores, "why_it_aborts", cores.why_it_aborts.__wrapped__)


def test_with_cores_off_only_a_release_that_aborts_is_refused(cores_off, aborting, monkeypatch):
    cores.refuse_where_it_aborts()
    monkeypatch.setenv("PYTHONPATH", str(aborting))
    with pytest.raises(TrapError, match=r"of 0-5, only 0-3 are on.*nvpmodel"):
        cores.refuse_where_it_aborts()


@pytest.mark.long
def test_the_photo_is_kept_and_the_alert_and_check_name_the_cause(site, aborting):
    site.env["PYTHONPATH"] = f"{aborting}:{site.env.get('PYTHONPATH', '')}"
    site.trapctl("capture-now", status=1)
    assert "uncounted" in site.readings()[0].flags
    assert len(list(site.storage.glob("photos/*/*-catch-*"))) == 1
    assert "ONNX Runtime" in site.trapctl("status").stdout
    said = site.trapctl("check", "--only", "model", "--only", "runtime", "--json", status=1).stdout
    _, model, runtime = map(json.loads, said.splitlines())
    assert (model["verdict"], runtime["verdict"]) == ("note", "FAIL")
    assert "ONNX Runtime" in runtime["text"]
