"""TensorRT 8.6 to 11 through pycuda, by the named-tensor calls that they all have."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from trapd.errors import TrapError

_WORKSPACE_BYTES = 1 << 30  # by default the builder may take all of a Jetson's shared memory
_OLDEST = (8, 6)  # the first that parses LayerNormalization, which the identifier has
_LONGEST_ERROR = 300


def _logger(trt: Any, errors: list[str]) -> Any:
    """TensorRT tells only its logger why a build has failed."""

    class Logger(trt.ILogger):  # type: ignore[misc]
        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(trt.ILogger.ERROR):
                print(f"TensorRT: {message}", file=sys.stderr)
                errors.append(" ".join(message.split())[:_LONGEST_ERROR])

    return Logger()


class Gpu:
    """The first CUDA device. Its context is current only inside `current`, in any thread."""

    def __init__(self) -> None:
        import pycuda.driver
        import tensorrt

        if tuple(map(int, tensorrt.__version__.split(".")[:2])) < _OLDEST:
            raise TrapError(f"TensorRT {tensorrt.__version__} is older than 8.6; install JetPack 6")
        self.cuda, self.trt = pycuda.driver, tensorrt
        self.cuda.init()
        device = self.cuda.Device(0)
        self.context = device.retain_primary_context()
        self._errors: list[str] = []
        self.logger = _logger(tensorrt, self._errors)
        major, minor = device.compute_capability()
        self.key = re.sub(
            r"[^\w.]+", "-", f"{tensorrt.__version__} {device.name()} {major}.{minor}"
        )

    @property
    def precisions(self) -> tuple[str, ...]:
        """From TensorRT 11, precision follows the ONNX file's own types."""
        return ("fp16", "fp32") if hasattr(self.trt.BuilderFlag, "FP16") else ("fp32",)

    @contextmanager
    def current(self) -> Iterator[None]:
        self.context.push()
        try:
            yield
        finally:
            self.context.pop()  # a context left on the stack aborts the process at exit

    def compile(self, onnx: Path, precision: str, timings: bytes) -> tuple[bytes, bytes]:
        """Returns the engine, and the timing cache with what this build learned."""
        trt = self.trt
        self._errors.clear()
        with self.current():
            builder = trt.Builder(self.logger)
            explicit = getattr(trt.NetworkDefinitionCreationFlag, "EXPLICIT_BATCH", None)
            network = builder.create_network(0 if explicit is None else 1 << int(explicit))
            parser = trt.OnnxParser(network, self.logger)
            if not parser.parse_from_file(str(onnx)):
                errors = "; ".join(str(parser.get_error(n)) for n in range(parser.num_errors))
                raise TrapError(f"TensorRT cannot parse the model: {errors[:_LONGEST_ERROR]}")
            config = builder.create_builder_config()
            config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
            if precision == "fp16":
                config.set_flag(trt.BuilderFlag.FP16)
            cache = config.create_timing_cache(timings)
            if cache is None or not config.set_timing_cache(cache, False):
                cache = config.create_timing_cache(b"")
                config.set_timing_cache(cache, False)
            engine = builder.build_serialized_network(network, config)
            if engine is None:
                cause = self._errors[0] if self._errors else "it may lack memory"
                raise TrapError(f"TensorRT could not build the engine: {cause}")
            return bytes(engine), bytes(cache.serialize())


def open_gpu() -> Gpu:
    try:
        return Gpu()
    except TrapError:
        raise
    except Exception as error:  # pycuda's errors cannot be named without importing it
        raise TrapError(
            f"TensorRT cannot be used ({error}); it needs a GPU, python3-libnvinfer and pycuda"
        ) from error


class Engine:
    """A network with one input and one output, both float32 and of fixed shape."""

    def __init__(self, gpu: Gpu, serialized: bytes) -> None:
        self.gpu = gpu
        self._held: dict[str, Any] = {}
        with gpu.current():
            try:
                self._load(serialized)
            except BaseException:
                self._drop()
                raise

    def _load(self, serialized: bytes) -> None:
        trt, cuda, held = self.gpu.trt, self.gpu.cuda, self._held
        held["runtime"] = trt.Runtime(self.gpu.logger)
        held["engine"] = engine = held["runtime"].deserialize_cuda_engine(serialized)
        held["execution"] = None if engine is None else engine.create_execution_context()
        if held["execution"] is None:
            raise TrapError("TensorRT cannot load the engine")
        held["stream"] = cuda.Stream()
        for n in range(engine.num_io_tensors):
            name = engine.get_tensor_name(n)
            side = "in" if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT else "out"
            if engine.get_tensor_dtype(name) != trt.DataType.FLOAT:
                raise TrapError(f"the engine's tensor {name} is not float32")
            host = cuda.pagelocked_empty(tuple(engine.get_tensor_shape(name)), np.float32)
            held[f"host_{side}"], held[f"device_{side}"] = host, cuda.mem_alloc(host.nbytes)
            if not held["execution"].set_tensor_address(name, int(held[f"device_{side}"])):
                raise TrapError(f"TensorRT refused the address of {name}")

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        cuda, held = self.gpu.cuda, self._held
        with self.gpu.current():
            np.copyto(held["host_in"], batch)
            cuda.memcpy_htod_async(held["device_in"], held["host_in"], held["stream"])
            started = held["execution"].execute_async_v3(held["stream"].handle)
            cuda.memcpy_dtoh_async(held["host_out"], held["device_out"], held["stream"])
            held["stream"].synchronize()
            if not started:
                raise TrapError("TensorRT could not run the engine")
            return np.array(held["host_out"])

    def close(self) -> None:
        with self.gpu.current():
            self._drop()

    def _drop(self) -> None:
        """Last made, first freed: buffers, stream, execution context, engine, runtime."""
        while self._held:
            self._held.popitem()
