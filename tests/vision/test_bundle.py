import json
import shutil

import pytest

from rigs.site import REPOSITORY
from trapd.errors import TrapError
from trapd.vision.bundle import SHIPPED, open_bundle
from trapd.vision.counter import Counter


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "bundle")


def test_the_shipped_bundle_is_small_and_credits_its_data():
    sizes = [path.stat().st_size for path in SHIPPED.iterdir()]
    assert sum(sizes) < 80_000_000
    assert max(sizes) < 50_000_000
    assert any("Korsch" in source for source in open_bundle().manifest.learned_from)


@pytest.mark.parametrize("name", ["detector_cpu.onnx", "weights_cpu.bin"])
def test_a_damaged_file_is_refused(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-1] + b"!")
    with pytest.raises(TrapError, match=f"{name} is damaged"):
        Counter(open_bundle(copy))


@pytest.mark.long
@pytest.mark.parametrize(("folder", "digest"), [("bundle-1", "0dbc68ba"), ("bundle-2", "1a5689b5")])
def test_a_released_bundle_keeps_its_id_and_runs_on_the_cpu_and_on_tensorrt(site, folder, digest):
    site.env["PYTHONPATH"] = f"{REPOSITORY / 'tests/rigs/gpu'}:{REPOSITORY}"
    site.trapctl("model", "install", REPOSITORY / "tests/fixtures" / folder)
    on_the_cpu = site.json("capture-now")
    site.trapctl("engine", "build")
    assert (on_the_cpu["model"], on_the_cpu["runtime"]) == (f"untrained@{digest}", "onnxruntime")
    assert site.json("capture-now")["runtime"] == "tensorrt-fp16"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 4}, "upgrade trapd"),
        ({"detector": 1}, "detector"),
        ({"sha256": {"../x": ""}}, "sha256"),
    ],
)
def test_a_wrong_manifest_is_refused(copy, change, words):
    manifest = copy / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(TrapError, match=words):
        open_bundle(copy)


@pytest.mark.long
def test_a_model_is_installed_counts_and_can_be_taken_off_again(site, copy):
    manifest = copy / "model.json"
    manifest.write_text(manifest.read_text().replace('"corn-resnet"', '"mine"'))
    site.trapctl("model", "install", copy)
    (copy / "identifier.onnx").write_bytes(b"junk")
    assert "damaged" in site.trapctl("model", "install", copy, status=1).stderr
    assert site.json("capture-now", "--no-sweep")["model"].startswith("mine@")
    assert "corn-resnet@" in site.trapctl("model", "back").stdout
    site.trapctl("model", "back", status=1)
