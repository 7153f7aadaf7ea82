import json
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from torch import nn
from typer.testing import CliRunner

from rigs.site import BIN
from rigs.trays import drawn, insects
from rigs.waiting import free_port
from trapd.errors import TrapError, UsageError
from trapd.vision.boxes import intersections
from trapd.vision.bundle import DETECTOR, IDENTIFIER, open_bundle
from trapd.vision.runtimes import as_input
from trapd.vision.runtimes.onnx import folded, onnx_network
from trapnet import bundling
from trapnet.claims import CLAIMS
from trapnet.cli import app
from trapnet.data.samples import Samples
from trapnet.data.sets import read_set
from trapnet.export import to_onnx
from trapnet.networks.attention import ATTENTION, Cbam
from trapnet.networks.backbones import timm_model
from trapnet.networks.detector import Detector
from trapnet.recipe import RECIPES, load_recipe
from trapnet.runs import CHECKPOINT, detector_of, load_checkpoint, load_detector
from trapnet.stopping import StoppedError
from trapnet.training import Training

NAMES = sorted(path.stem for path in RECIPES.glob("*.yaml"))
# Operators that TensorRT's ONNX parser supports.
TENSORRT = set(
    "Add BatchNormalization Clip Concat Conv Div Exp Gather Gemm GlobalAveragePool GridSample "
    "HardSigmoid HardSwish LeakyRelu Log MaxPool Mul ReduceMax ReduceMean Relu Reshape Resize "
    "Sigmoid Slice Softmax Softplus Split Sub Tanh Transpose Unsqueeze "
    "AveragePool DepthToSpace Erf Flatten LayerNormalization MatMul Pow ReduceSum".split()
)
TINY = {"frozen": "backbone", "epochs": 1, "batch": 2, "learning_rate": 0.001, "side": 64}


def tiny(name="yolov7-mobilenetv3-gam", narrow=0.25, **changes):
    pictures = {"per_epoch": 4, "composed": 0}
    stages = [TINY, TINY | {"frozen": "nothing", "epochs": 2}]
    own = {
        "network": {"narrow": narrow},
        "input_size": (256, 256),
        "pictures": pictures,
        "stages": stages,
    }
    return load_recipe(name).but(**own | changes)


def check_for_tensorrt(path):
    with folded(path) as plain:
        assert {
            node.op_type for node in onnx.load(plain, load_external_data=False).graph.node
        } <= TENSORRT
    model = onnx.load(path)
    assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 17)]
    stored = {tensor.name for tensor in model.graph.initializer}
    stored |= {n.output[0] for n in model.graph.node if n.op_type == "Identity"}
    assert {node.input[1] for node in model.graph.node if node.op_type == "Conv"} <= stored


def samples(voc, recipe):
    return Samples(read_set(voc, 400).train, recipe, voc)


@pytest.mark.long
@pytest.mark.parametrize("name", NAMES)
def test_every_recipe_trains_exports_for_tensorrt_and_counts_in_trapctl(name, voc, tmp_path, site):
    said = []
    list(Training(samples(voc, tiny(name, 0.125)), tmp_path, say=said.append).epochs())
    assert "random weights and nothing is frozen" in said[0]
    bundle = bundling.export_bundle(tmp_path, tmp_path / "bundle")
    check_for_tensorrt(bundle.network(DETECTOR))
    counted = site.json(
        "count", voc / "JPEGImages/托盘0.jpg", "--model", bundle.folder, "--width-mm", 400
    )
    assert counted["model"] == bundle.id


@pytest.mark.long
def test_a_bundle_whose_cbam_has_no_norm_is_trained_further(voc, tmp_path, monkeypatch):
    def without_norm(channels):
        block = Cbam(channels)
        block.input_norm = nn.Identity()
        return block

    pictures = samples(voc, tiny("ad-asff-yolox", 0.125))
    with monkeypatch.context() as earlier:
        earlier.setitem(ATTENTION, "cbam", without_norm)
        list(Training(pictures, tmp_path, False).epochs())
        bundle = bundling.export_bundle(tmp_path, tmp_path / "bundle")
        trained = load_detector(tmp_path)[0].neck.attend[0].places.weight
    again = detector_of(bundle, pictures.recipe, pictures.classes).neck.attend[0].places.weight
    assert trained.any() and torch.allclose(again, trained, atol=1e-5)


def test_an_export_that_disagrees_with_pytorch_is_refused():
    class Fickle(nn.Module):
        def forward(self, pixels):
            return pixels.mean((2, 3)) + 5 * torch.onnx.is_in_onnx_export()

    with pytest.raises(TrapError, match="differs from PyTorch"):
        to_onnx(Fickle(), 1, (64, 64))


@pytest.mark.long
def test_the_shipped_onnx_agrees_with_the_network_that_is_read_back_from_it(counter):
    detector = detector_of(open_bundle(), load_recipe("fine-tune"), ["unidentified"]).eval()
    tile = as_input([drawn(insects(9), (1440, 1088))[0]])
    rows = onnx_network(counter.bundle.network(DETECTOR))(tile)
    with torch.no_grad():
        assert np.abs(detector(torch.from_numpy(tile)).numpy() - rows).max() < 0.05
    for name in (DETECTOR, IDENTIFIER):
        check_for_tensorrt(counter.bundle.network(name))


@pytest.mark.long
def test_false_finds_are_shown_again_and_a_resumed_run_keeps_them(voc, tmp_path):
    stage = TINY | {"frozen": "nothing", "epochs": 2, "false_finds": True}
    recipe = tiny("corn-resnet", 0.125, px_per_mm=0.5, stages=[stage])
    first = Training(samples(voc, recipe), tmp_path, False)
    for network in (first.detector, first.averaged.module):
        network.head.out.bias.data[2:5] = torch.tensor([-2, -2, 2])  # small moths everywhere
    list(first.epochs())
    resumed = Training(samples(voc, recipe), tmp_path, resume=True)
    scene, again = (one.samples.scene(0) for one in (first, resumed))
    assert len(scene.others) > 0 and not intersections(scene.others, scene.boxes).any()
    assert np.array_equal(scene.others, again.others)


@pytest.mark.long
def test_the_teacher_s_loss_reaches_the_backbone_only_where_it_is_asked_for(voc, tmp_path):
    learned = []
    for teacher in (False, True):
        recipe = tiny("corn-resnet", 1, stages=[TINY | {"frozen": "nothing", "teacher": teacher}])
        run = Training(samples(voc, recipe), tmp_path / str(teacher))
        list(run.epochs())
        learned.append(run.detector.backbone.stem[0].weight)
        assert (run.detector.for_teacher.weight.grad is not None) == teacher
    assert not torch.equal(*learned)


def test_ctrl_c_saves_within_an_epoch_and_the_run_goes_on_from_that_step(voc, tmp_path):
    class Interrupted(Training):
        def _step(self, *arguments):
            if self.steps == 2:
                signal.raise_signal(signal.SIGINT)
            return super()._step(*arguments)

    stream, usual = samples(voc, tiny("yolov2-resnet50", 0.125)), signal.getsignal(signal.SIGINT)
    whole = Training(stream, tmp_path / "whole", False)
    assert whole.measure_seconds_left() > 0
    list(whole.epochs(save_seconds=3600))
    run = tmp_path / "resumed"
    with pytest.raises(StoppedError, match="saved"):
        list(Interrupted(stream, run, False).epochs(save_seconds=3600))
    assert signal.getsignal(signal.SIGINT) == usual
    assert load_checkpoint(run / CHECKPOINT)["step"] == 3
    with pytest.raises(UsageError, match="--resume"):
        Training(stream, run)
    resumed = Training(stream, run, resume=True)
    list(resumed.epochs())
    assert resumed.losses == pytest.approx(whole.losses)
    first, second = (load_detector(one.run)[0].state_dict() for one in (whole, resumed))
    assert all(torch.allclose(first[key], second[key], atol=1e-6) for key in first)


@pytest.mark.parametrize(
    ("name", "photos", "pictures"),
    [("fine-tune", 24, 960), ("fine-tune", 5000, 3000), ("yolov2-resnet50", 24, 24)],
)
def test_an_epoch_is_sized_to_the_photos(name, photos, pictures):
    assert load_recipe(name).pictures.in_an_epoch(photos) == pictures


@pytest.mark.long
def test_a_backbone_from_a_file_is_frozen_then_unfrozen_and_a_random_one_never(voc, tmp_path):
    weights = timm_model("mobilenetv3", False).state_dict()
    torch.save(weights, tmp_path / "backbone.pth")
    stream = samples(voc, tiny(network={"narrow": 0.125, "whole_backbone": True}))

    def first_layer(run):
        return load_checkpoint(run / CHECKPOINT)["weights"]["backbone.stem.0.weight"]

    epochs = Training(stream, tmp_path / "a", tmp_path / "backbone.pth").epochs()
    still = [torch.equal(first_layer(tmp_path / "a"), weights["conv_stem.weight"]) for _ in epochs]
    assert still == [True, False, False]
    random = Training(stream, tmp_path / "b", False)
    before = random.detector.backbone.stem[0].weight.clone()
    next(random.epochs())
    assert not torch.equal(first_layer(tmp_path / "b"), before)


@pytest.mark.long
def test_two_processes_under_torchrun_stay_in_step(voc, tmp_path):
    (tmp_path / "recipe.yaml").write_text(tiny().model_dump_json())
    script = tmp_path / "script.py"
    script.write_text(f"""
from pathlib import Path
from trapnet.data.samples import Samples
from trapnet.data.sets import read_set
from trapnet.recipe import load_recipe
from trapnet.training import Training
root = Path({str(voc)!r})
samples = Samples(read_set(root, 400).train, load_recipe("recipe.yaml"), root)
run = Training(samples, Path("run"), False)
losses = list(run.epochs())
print(f"<{{losses[-1]}} {{sum(p.double().sum().item() for p in run.detector.parameters())}}>")
""")
    place = ["--master-addr", "127.0.0.1", "--master-port", str(free_port())]
    command = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node",
        "2",
        *place,
        script,
    ]
    said = subprocess.check_output(command, cwd=tmp_path, text=True)
    (loss_a, weights_a), (loss_b, weights_b) = re.findall(r"<(\S+) (\S+)>", said)
    assert (loss_a != loss_b, weights_a) == (True, weights_b)
    assert isinstance(load_detector(tmp_path / "run")[0], Detector)


def trapnet(*arguments, cwd):
    done = subprocess.run(
        [BIN / "trapnet", *map(str, arguments)], cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.long
def test_a_fine_tune_ends_with_a_bundle_its_card_and_its_curves(voc, tmp_path, site):
    short = load_recipe("fine-tune").but(pictures={"per_epoch": 4}).lasting(1)
    (tmp_path / "short.yaml").write_text(short.model_dump_json())
    assert "armyworm" in trapnet("inspect", voc, cwd=tmp_path)
    said = trapnet("train", voc, "--recipe", "short.yaml", cwd=tmp_path)
    assert re.search(r"Training will take .*Epoch 1 of 1.*\nbefore .*\nafter ", said, re.S)
    run = tmp_path / "runs" / "fine-tune"
    assert {"loss.png", "precision-recall.png", "confusion.png"} <= {p.name for p in run.iterdir()}
    assert "| any moth |" in (run / "bundle/README.md").read_text("utf-8")
    report = json.loads(trapnet("evaluate", voc, "--model", run / "bundle", "--json", cwd=tmp_path))
    assert report["species"]["armyworm"]["recall"]["value"] > 0.8
    assert "fine-tune@" in site.trapctl("model", "install", run / "bundle").stdout


@pytest.mark.long
def test_a_threshold_does_not_sink_below_its_floor(voc, tmp_path):
    bundle = open_bundle(shutil.copytree(open_bundle().folder, tmp_path / "bundle"))
    photos = read_set(voc, 400).tune
    free, held = (bundling.tuned(bundle, photos, least).manifest for least in (0, 0.9))
    assert free.identifier.moth_threshold < held.identifier.moth_threshold == 0.9


@pytest.mark.long
def test_compare_puts_a_paper_s_claim_beside_ours_and_trains_nothing_twice(voc, tmp_path):
    budget = ["--pictures", 16, "--side", 64, "--narrow", 0.1, "--px-per-mm", 1]
    system = ["--recipe", "yolov2-resnet50", "--ablation", "--out", tmp_path]
    command = list(map(str, ["compare", voc, *system, *budget]))
    saves = []
    for _ in range(2):
        assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
        saves.append({path: path.stat().st_mtime_ns for path in tmp_path.glob("*/*.*")})
    assert saves[0] == saves[1] and len(list(tmp_path.glob(f"*/{CHECKPOINT}"))) == 2
    table = (tmp_path / "comparison.md").read_text("utf-8")
    assert re.search(r"\| held out \| yolov2-resnet50 \| random \| [\d.]+ %.* [\d.]+ s \|", table)
    assert re.search(r"\| layers 11 to 22 \| more than 0 \| [-+][\d.]+ \|", table)
    assert (tmp_path / "comparison.png").exists()


def test_compare_refuses_widths_for_only_some_systems(voc):
    command = ["compare", str(voc), "--narrow", "0.5", "--narrow", "1"]
    with pytest.raises(UsageError, match="once for each of the 6 systems"):
        CliRunner().invoke(app, command, catch_exceptions=False)


@pytest.mark.parametrize("name", CLAIMS)
def test_each_part_that_a_paper_claims_is_in_its_recipe(name):
    for claim in CLAIMS[name]:
        for part in claim.parts:
            having, lacking = claim._replace(parts=(part,)).recipes(load_recipe(name))
            assert having != lacking, part
