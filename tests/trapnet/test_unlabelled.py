import pytest
from typer.testing import CliRunner

from rigs.trays import drawn, encoded, insects
from trapd.errors import TrapError, UsageError
from trapd.vision.bundle import EXAMPLES, open_bundle
from trapnet.cli import app
from trapnet.recipe import load_recipe
from trapnet.unlabelled import checked_counts, model_labelled

MOTHS = (8, 12, 20, 16, 16)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for n, moths in enumerate(MOTHS):
        (folder / f"Tray{n}.JPG").write_bytes(encoded(drawn(insects(moths, n), (1600, 1200))[0]))
    return folder


@pytest.mark.long
def test_unlabelled_photos_and_three_counts_give_a_bundle_that_fits_the_counts(photos, tmp_path):
    stage = {"frozen": "nothing", "epochs": 1, "batch": 4, "learning_rate": 1e-5, "side": 224}
    recipe = load_recipe("own-tray").but(pictures={"per_epoch": 8}, stages=[stage])
    (tmp_path / "short.yaml").write_text(recipe.model_dump_json())
    checked = [f"--checked=tray{n}={MOTHS[n]}" for n in range(3)]
    options = ["--recipe", str(tmp_path / "short.yaml"), "--out", str(tmp_path / "run")]
    done = CliRunner().invoke(
        app, ["train", str(photos), *checked, *options], catch_exceptions=False
    )
    assert "Count error on the checked photos" in done.output
    bundle, shipped = open_bundle(tmp_path / "run" / "bundle"), open_bundle()
    assert bundle.manifest.accuracy["count_error_on_checked_photos"]["after"] < 0.1
    assert bundle.manifest.learned_from[0].startswith("2 model-labelled photos")
    assert bundle.manifest.identifier.name_threshold == shipped.manifest.identifier.name_threshold
    assert EXAMPLES in bundle.manifest.sha256


@pytest.mark.parametrize("pairs", [["Tray0=1", "Tray1=2"], ["Tray9=1"], ["Tray0=many"], ["Tray0"]])
def test_too_few_or_wrong_counts_are_refused(photos, pairs):
    with pytest.raises(UsageError, match="--checked"):
        checked_counts(photos, pairs)


def test_photos_without_enough_lone_moths_are_refused(photos):
    with pytest.raises(TrapError, match="light catches"):
        model_labelled(open_bundle(), [photos / "Tray0.JPG"], 400)
