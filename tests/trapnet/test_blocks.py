"""Each block and loss, against values worked out another way."""

import math

import numpy as np
import pytest
import torch
from torch import nn
from torchvision.ops import deform_conv2d

from trapd.vision.runtimes import as_input
from trapd.vision.synthetic.tray import trial_tray
from trapnet.data.anchors import kmeans_anchors
from trapnet.networks import assignment, attention, blocks, loss
from trapnet.networks.deformable import DeformableConv
from trapnet.networks.detector import build_detector
from trapnet.networks.neck import Asff
from trapnet.recipe import Network, load_recipe

X = torch.randn(1, 32, 9, 7, generator=torch.Generator().manual_seed(0))
x = X[0].numpy()


def sigmoid(values):
    return 1 / (1 + np.exp(-values))


def matrix(layer):
    return layer.weight.detach().numpy()[:, :, 0, 0]


def correlate(planes, layer):
    kernel = layer.weight.detach().numpy()
    reach = kernel.shape[2] // 2
    padded = np.pad(planes, [(0, 0), (reach, reach), (reach, reach)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape[2:], (1, 2))
    bias = 0 if layer.bias is None else layer.bias.detach().numpy()[:, None, None]
    return np.einsum("chwij,ocij->ohw", windows, kernel) + bias


def same(block, wanted):
    with torch.no_grad():
        return np.allclose(block.eval()(X)[0].numpy(), wanted, atol=1e-4)


def test_squeeze_and_excitation():
    block = attention.SqueezeExcite(32)
    weights = sigmoid(
        matrix(block.weigh[3]) @ np.maximum(matrix(block.weigh[1]) @ x.mean((1, 2)), 0)
    )
    assert same(block, x * weights[:, None, None])


def test_cbam():
    block = attention.Cbam(32)
    for layer in (block.channels[2], block.places):
        layer.reset_parameters()
    first, second = matrix(block.channels[0]), matrix(block.channels[2])
    logits = sum(
        second @ np.maximum(first @ pooled, 0) for pooled in (x.mean((1, 2)), x.max((1, 2)))
    )
    y = x * sigmoid(logits)[:, None, None]
    assert same(block, y * sigmoid(correlate(np.stack([y.mean(0), y.max(0)]), block.places)))


def test_cbam_s_gates_start_half_open_however_large_the_features_are():
    block = attention.Cbam(32)
    normalised = nn.functional.batch_norm(X, None, None, training=True)
    assert torch.allclose(block(40 * X), normalised / 4, atol=1e-4)


def test_eca():
    block = attention.Eca(32)
    mixed = np.correlate(x.mean((1, 2)), block.mix.weight.detach().numpy().ravel(), "same")
    assert same(block, x * sigmoid(mixed)[:, None, None])
    assert [attention.Eca(n).mix.kernel_size[0] for n in (64, 256, 1024)] == [3, 5, 5]


def test_gam():
    block = attention.Gam(32)
    y = x * sigmoid(correlate(np.maximum(correlate(x, block.channels[0]), 0), block.channels[2]))
    assert same(
        block, y * sigmoid(correlate(np.maximum(correlate(y, block.places[0]), 0), block.places[3]))
    )


def test_the_pyramid_pools_by_13_9_5_and_1():
    wanted = [nn.functional.max_pool2d(X, side, 1, side // 2)[0] for side in (13, 9, 5, 1)]
    assert same(blocks.PyramidPool(), torch.cat(wanted).numpy())


@pytest.mark.parametrize("kernel", [1, 3])
def test_deformable_convolution_agrees_with_torchvision(kernel):
    block, taps = DeformableConv(32, 5, kernel), kernel**2
    nn.init.normal_(block.steer.weight, std=2)
    with torch.no_grad():
        steering, weight = block.steering(X), block.mix.weight.view(5, 32, kernel, kernel)
        mask = steering[:, 2 * taps :].sigmoid()
        wanted = deform_conv2d(X, steering[:, : 2 * taps], weight, padding=kernel // 2, mask=mask)
    assert same(block, wanted[0].numpy())


def test_asff_blends_its_levels_by_weights_that_sum_to_one():
    blend = Asff([8, 8, 8]).levels[1].eval()
    blend.smooth = nn.Identity()
    nn.init.zeros_(blend.weigh.weight)
    blend.weigh.bias.data = torch.tensor([1.0, 2, 5]).log()
    levels = [torch.randn(1, 8, side, side) for side in (8, 4, 2)]
    sized = [resize(level) for resize, level in zip(blend.resize, levels, strict=True)]
    assert torch.allclose(blend(levels), (sized[0] + 2 * levels[1] + 5 * sized[2]) / 8, atol=1e-6)


def test_box_losses():
    box, truth = torch.tensor([[0.0, 0, 4, 2]]), torch.tensor([[2.0, 0, 4, 4]])
    # They share 4 of 12, their centres lie (1, 1) apart, and their hull is 4 by 4.
    eiou = 1 - 1 / 3 + 2 / 32 + 4 / 16 + 4 / 16
    shape = 4 / math.pi**2 * (math.atan(2) - math.atan(0.5)) ** 2
    ciou = 1 - 1 / 3 + 2 / 32 + shape**2 / (2 / 3 + shape)
    got = {name: function(box, truth).item() for name, function in loss.BOX_LOSSES.items()}
    assert got == pytest.approx({"ciou": ciou, "eiou": eiou, "focal-eiou": eiou / 3**0.5}, abs=1e-5)


def test_score_losses():
    logits, quality = torch.tensor([0.8, 0.8]).logit(), torch.tensor([0.5, 0.0])
    positive, negative = -(math.log(0.8) + math.log(0.2)) / 2, -math.log(0.2)
    assert loss.varifocal(logits, quality) == pytest.approx(
        [0.5 * positive, 0.75 * 0.64 * negative], abs=1e-5
    )
    assert loss.quality_focal(logits, quality) == pytest.approx(
        [0.09 * positive, 0.64 * negative], abs=1e-5
    )


def test_simota_takes_as_many_rows_as_the_best_overlaps_sum_to():
    priors = torch.tensor([[x, 4.0, 8, 8, 8] for x in (4, 12, 20, 28, 200)])
    overlap = torch.tensor([[0.3], [0.9], [0.8], [0.4], [0.99]])
    rows, _ = assignment.simota(
        priors, torch.tensor([[0.0, 0, 32, 8]]), overlap, torch.full((5, 1), 0.5)
    )
    assert rows.tolist() == [1, 2]


def test_a_box_goes_to_near_cells_with_an_anchor_of_its_shape():
    priors = torch.tensor([[x, 4.0, side, side, 8] for x in (4, 12, 20) for side in (10, 60)])
    assert assignment.by_shape(priors, torch.tensor([[0.0, -2, 12, 10]]))[0].tolist() == [0, 2]


@pytest.mark.parametrize("plus_plus", [False, True])
def test_kmeans_finds_three_plain_clusters(plus_plus):
    centres = np.array([[10, 12], [40, 20], [60, 90]])
    sizes = centres.repeat(50, 0) * np.random.default_rng(0).normal(1, 0.03, (150, 2))
    assert kmeans_anchors(sizes, 3, plus_plus) == pytest.approx(centres, rel=0.03)


def parameters(module):
    return sum(parameter.numel() for parameter in module.parameters())


def test_the_full_networks_have_the_parameters_of_the_originals():
    """With COCO's 80 classes. The five papers give no counts of their own."""
    with torch.device("meta"):
        yolov4 = parameters(build_detector(Network(backbone="cspdarknet53"), 80))
        corn = parameters(build_detector(load_recipe("yolov4-corn").network, 80))
        yolov7 = parameters(build_detector(Network(backbone="elan", neck="yolov7", head="rep"), 80))
    assert (yolov4, yolov7) == (64_363_101, 37_620_125)
    assert corn - yolov4 == sum(2 * channels**2 // 16 for channels in (256, 512, 1024, 256))


@pytest.mark.parametrize(("layers", "stride"), [(10, 4), (22, 8), (34, 16)])
def test_the_resnet_is_cut_at_the_chosen_depth(layers, stride):
    network = Network(backbone="resnet50", layers=layers, neck="none", head="yolov2", narrow=0.25)
    detector = build_detector(network, 2)
    named = detector.backbone.named_modules()
    assert sum(isinstance(m, nn.Conv2d) and "downsample" not in name for name, m in named) == layers
    assert (detector.head.strides, detector.head.anchors.shape) == ([stride], (1, 5, 2))


@pytest.mark.parametrize(("name", "levels"), [("dcnse-yolov7", 1), ("yolov4-corn", 0.1)])
def test_a_new_network_s_gradient_is_not_noise(name, levels):
    """A change too small to see must not turn the first layer's gradient another way."""
    detector = build_detector(load_recipe(name).but(network={"narrow": 0.125}).network, 1)
    trays = [trial_tray((192, 192))[0][y : y + 96, x : x + 96] for y in (0, 96) for x in (0, 96)]
    pixels, gradients = torch.from_numpy(as_input(trays)), []
    for noise in (0, levels):
        found = detector.predict(pixels + noise * torch.randn(pixels.shape))
        score = found.object_logits.sigmoid().square().sum()
        gradients += torch.autograd.grad(score, next(detector.parameters()))
    assert torch.cosine_similarity(*(g.flatten() for g in gradients), 0) > 0.5
