"""A network's twin in 8 bits, which a CPU works out about three times as fast."""

import copy
import logging
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import QuantType, quantize_dynamic, quantize_static

from trapd.vision.runtimes import as_input
from trapd.vision.runtimes.onnx import folded

# With the full range of weights, sums overflow on processors that lack VNNI.
_WEIGHTS = {"per_channel": True, "reduce_range": True}


@contextmanager
def _quiet_scratch_file() -> Iterator[Path]:
    logging.disable(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch) / "model.onnx"
    finally:
        logging.disable(logging.NOTSET)


def with_8_bit_products(model: onnx.ModelProto, matrices: Collection[str]) -> onnx.ModelProto:
    """For a transformer. The range of each product's input is measured as it runs."""
    products = [
        n.name for n in model.graph.node if n.op_type == "MatMul" and n.input[1] in matrices
    ]
    with _quiet_scratch_file() as path:
        quantize_dynamic(
            copy.deepcopy(model), path, ["MatMul"], nodes_to_quantize=products, **_WEIGHTS
        )
        return onnx.load(path)


class _Tiles:
    """ONNX Runtime's reader of calibration data."""

    def __init__(self, tiles: Sequence[np.ndarray]) -> None:
        self.inputs = ({"pixels": as_input([tile])} for tile in tiles)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.inputs, None)


def with_8_bit_convolutions(model: onnx.ModelProto, tiles: Sequence[np.ndarray]) -> onnx.ModelProto:
    """Each layer's range is fixed on the tiles. From the last convolution on, it is exact."""
    with _quiet_scratch_file() as path:
        onnx.save(model, path)
        with folded(path) as plain:
            nodes = onnx.load(plain).graph.node
            convolutions = [n for n, node in enumerate(nodes) if node.op_type == "Conv"]
            inner = [node.name for node in nodes[convolutions[0] : convolutions[-1]]]
            quantize_static(
                *(plain, path, _Tiles(tiles)),
                nodes_to_quantize=inner,
                activation_type=QuantType.QUInt8,
                **_WEIGHTS,
            )
        return onnx.load(path)
