"""Exports a network to ONNX, and refuses a file that disagrees with PyTorch."""

import copy
import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnx.external_data_helper import set_external_data
from torch import nn

from trapd.errors import TrapError
from trapd.files import write_whole
from trapd.vision.bundle import COMMON_WEIGHTS, WEIGHTS, for_cpu
from trapd.vision.runtimes import Network, as_input
from trapd.vision.runtimes.onnx import onnx_network
from trapd.vision.synthetic.tray import trial_tray
from trapnet.eight_bits import with_8_bit_convolutions, with_8_bit_products

OPSET = 17  # the highest that TensorRT 8.6 parses
_LARGE = 100_000  # a matrix of more values is stored in fewer bits
_TURNED, _HALF = ".turned", ".half"


def to_onnx(network: nn.Module, batch: int, size: tuple[int, int]) -> onnx.ModelProto:
    example = as_input([trial_tray(size)[0]] * batch)
    network = copy.deepcopy(network).cpu().eval()
    file = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        # The newer exporter starts at opset 18.
        torch.onnx.export(
            network,
            (torch.from_numpy(example),),
            file,  # type: ignore[arg-type]
            input_names=["pixels"],
            output_names=["rows"],
            opset_version=OPSET,
            dynamo=False,
            do_constant_folding=False,  # weights keep their names, so they can be trained on
        )
        expected = network(torch.from_numpy(example)).numpy()
    model = _with_plain_weights(onnx.load_from_string(file.getvalue()))
    onnx.checker.check_model(model)
    error = np.abs(onnx_network(model.SerializeToString())(example) - expected)
    if not (error <= 0.1 + 0.01 * np.ptp(expected.reshape(-1, expected.shape[-1]), axis=0)).all():
        raise TrapError(f"the ONNX file differs from PyTorch by up to {error.max():.3g}")
    return model


def in_8_bits(transformer: onnx.ModelProto) -> onnx.ModelProto:
    return with_8_bit_products(transformer, {t.name for t in _large_matrices(transformer)})


def fast_network(network: nn.Module, batch: int, size: tuple[int, int]) -> Network:
    """The network as a trap's CPU will run it."""
    return onnx_network(in_8_bits(to_onnx(network, batch, size)).SerializeToString())


def write_networks(
    folder: Path, models: Mapping[str, onnx.ModelProto], tiles: Sequence[np.ndarray] = ()
) -> None:
    """Each is written for TensorRT, and in 8 bits for the CPU.

    A convolutional one needs `tiles` for that. Without them, the CPU runs it in 32 bits.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for stale in [*folder.glob("*.onnx"), *folder.glob("*.bin")]:
        stale.unlink()
    files: dict[str, dict[bytes, int]] = {}
    for name, model in models.items():
        twins = {name: model}
        if _large_matrices(model):
            twins = {name: _in_16_bits(model), for_cpu(name): in_8_bits(model)}
            for twin, own in zip(twins.values(), (WEIGHTS, for_cpu(WEIGHTS)), strict=True):
                for tensor in twin.graph.initializer:
                    if np.prod(tensor.dims) > _LARGE / 10:
                        _move_out(tensor, own if _TURNED in tensor.name else COMMON_WEIGHTS, files)
        elif tiles:
            twins[for_cpu(name)] = with_8_bit_convolutions(model, tiles)
        for file, twin in twins.items():
            write_whole(folder / file, twin.SerializeToString())
    for name, parts in files.items():
        write_whole(folder / name, b"".join(parts))


def read_network(path: Path) -> onnx.ModelProto:
    """What `to_onnx` gave, from a file that `write_networks` wrote."""
    model = onnx.load(path)
    for cast in [n for n in model.graph.node if n.op_type == "Cast" and _HALF in n.input[0]]:
        tensor = next(t for t in model.graph.initializer if t.name == cast.input[0])
        values = numpy_helper.to_array(tensor).astype(np.float32)
        tensor.CopyFrom(numpy_helper.from_array(values, cast.output[0]))
        model.graph.node.remove(cast)
    return model


def weights_of(model: onnx.ModelProto) -> dict[str, torch.Tensor]:
    """A state dict, from what `to_onnx` gave."""
    weights = {}
    for tensor in model.graph.initializer:
        values = torch.from_numpy(numpy_helper.to_array(tensor).copy())
        weights[tensor.name.removesuffix(_TURNED)] = values.T if _TURNED in tensor.name else values
    for node in model.graph.node:  # equal tensors are stored once
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    return weights


def _with_plain_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store each linear layer's matrix as the product uses it, rounded to 16 bits."""
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in list(model.graph.node):
        if node.op_type == "Gemm":  # the 8-bit twin turns it this way, so the two can share it
            matrix = tensors[node.input[1]]
            matrix.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(matrix).T, matrix.name))
            next(one for one in node.attribute if one.name == "transB").i = 0
        if node.op_type == "Transpose" and (tensor := tensors.get(node.input[0])):
            values = numpy_helper.to_array(tensor).T.astype(np.float16).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name + _TURNED))
            model.graph.node.remove(node)
            for user in model.graph.node:
                user.input[:] = [tensor.name if i == node.output[0] else i for i in user.input]
    return model


def _large_matrices(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    turned = (tensor for tensor in model.graph.initializer if tensor.name.endswith(_TURNED))
    return [tensor for tensor in turned if np.prod(tensor.dims) > _LARGE]


def _in_16_bits(model: onnx.ModelProto) -> onnx.ModelProto:
    """Convolutions stay as they are, since TensorRT wants their weights without a cast."""
    model = copy.deepcopy(model)
    for tensor in _large_matrices(model):
        name, values = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
        tensor.CopyFrom(numpy_helper.from_array(values, name + _HALF))
        cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
        model.graph.node.insert(0, cast)
    return model


def _move_out(tensor: onnx.TensorProto, file: str, files: dict[str, dict[bytes, int]]) -> None:
    """What the twins share is stored once. `files` has their offsets."""
    tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name))
    parts = files.setdefault(file, {})
    offset = parts.setdefault(tensor.raw_data, sum(map(len, parts)))
    set_external_data(tensor, file, offset, len(tensor.raw_data))
    tensor.ClearField("raw_data")
