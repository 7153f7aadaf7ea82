import json
import shutil

import pytest

from trapd.errors import TrapError
from trapd.vision.bundle import SHIPPED, open_bundle
from trapd.vision.counter import Counter


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "bundle")


def test_the_shipped_bundle_is_small_and_credits_its_data():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 25_000_000
    assert any("Korsch" in source for source in open_bundle().manifest.learned_from)


def test_a_damaged_file_is_refused(copy):
    (copy / "detector.onnx").write_bytes((copy / "detector.onnx").read_bytes()[:-1] + b"!")
    with pytest.raises(TrapError, match=r"detector\.onnx is damaged"):
        Counter(open_bundle(copy))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 2}, "upgrade trapd"),
        ({"detector": 1}, "detector"),
        ({"sha256": {"../x": ""}}, "sha256"),
    ],
)
def test_a_wrong_manifest_is_refused(copy, change, words):
    manifest = copy / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(TrapError, match=words):
        open_bundle(copy)


def test_a_model_is_installed_counts_and_can_be_taken_off_again(site, copy):
    manifest = copy / "model.json"
    manifest.write_text(manifest.read_text().replace('"corn-lite"', '"mine"'))
    site.trapctl("model", "install", copy)
    (copy / "identifier.onnx").write_bytes(b"junk")
    assert "damaged" in site.trapctl("model", "install", copy, status=1).stderr
    assert site.json("capture-now", "--no-sweep")["model"].startswith("mine@")
    assert "corn-lite@" in site.trapctl("model", "back").stdout
    site.trapctl("model", "back", status=1)
