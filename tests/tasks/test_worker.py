import subprocess
import sys

import pytest

from trapd.errors import PhotoError
from trapd.tasks.worker.calls import Worker
from trapd.tasks.worker.process import ChildProcess
from trapd.tasks.worker.protocol import CountRequest


@pytest.mark.long
def test_a_photo_is_kept_where_no_inference_runtime_can_be_imported(site):
    broken = site.folder / "broken"
    broken.mkdir()
    (broken / "onnxruntime.py").write_text("raise ImportError('no onnxruntime here')")
    site.env["PYTHONPATH"] = f"{broken}:{site.env.get('PYTHONPATH', '')}"
    command = [sys.executable, "-c", "import onnxruntime"]
    assert subprocess.run(command, env=site.env, capture_output=True).returncode
    done = subprocess.run(
        [sys.executable, "-m", "trapd.cli", "--config", site.file, "capture-now"],
        env=site.env,
        capture_output=True,
    )
    assert (done.returncode, site.pulses()) == (1, 1)
    assert "uncounted" in site.readings()[0].flags
    assert len(list(site.storage.glob("photos/*/*-catch-*"))) == 1


def test_a_call_runs_in_the_child_and_its_error_comes_back(site):
    config = site.configure(camera={"kind": "usb"}).config
    worker = Worker(config, ChildProcess(config, lambda: None))
    try:
        with pytest.raises(PhotoError, match="cannot read"):
            worker.count(CountRequest(site.folder / "missing.jpg", 400))
    finally:
        worker.process.stop()
    assert "counter" not in vars(worker)
