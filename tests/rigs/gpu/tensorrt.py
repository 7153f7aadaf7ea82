"""A double of TensorRT that really runs networks, through ONNX Runtime.

$TRT_VERSION picks the release whose names it has, and $TRT_FAULT makes it misbehave.
"""

import enum
import os
import pathlib
import signal

import numpy as np
import onnxruntime
from pycuda import driver

__version__ = os.environ.get("TRT_VERSION", "10.3.0")
_MAJOR = int(__version__.split(".")[0])
_FLAGS = ["EXPLICIT_BATCH"] * (_MAJOR < 11) + ["STRONGLY_TYPED"] * (_MAJOR > 8)
NetworkDefinitionCreationFlag = enum.IntEnum("NetworkDefinitionCreationFlag", _FLAGS, start=0)
BuilderFlag = enum.IntEnum("BuilderFlag", ["FP16"] * (_MAJOR < 11) + ["DEBUG"])
MemoryPoolType = enum.IntEnum("MemoryPoolType", ["WORKSPACE"])
TensorIOMode = enum.IntEnum("TensorIOMode", ["INPUT", "OUTPUT"])
DataType = enum.IntEnum("DataType", ["FLOAT"])


def _fault(name):
    return os.environ.get("TRT_FAULT") == name


class ILogger:
    ERROR = 1


class INetworkDefinition:
    _onnx = None


class OnnxParser:
    def __init__(self, network, logger):
        self._network = network

    @property
    def num_errors(self):
        return int(_fault("unparsable"))

    def parse_from_file(self, model):
        self._network._onnx = (
            bytes(pathlib.Path(model).parent) + b"|" + pathlib.Path(model).read_bytes()
        )
        return not self.num_errors

    def get_error(self, index):
        return "UNSUPPORTED_NODE"


class ITimingCache:
    def __init__(self, saved):
        self._saved = saved

    def serialize(self):
        return memoryview(self._saved)


class IBuilderConfig:
    _half, _cache, _capped = False, None, False

    def set_memory_pool_limit(self, pool, pool_size):
        self._capped = True

    def set_flag(self, flag):
        self._half = flag == BuilderFlag.FP16

    def create_timing_cache(self, serialized_timing_cache):
        return ITimingCache(serialized_timing_cache)

    def set_timing_cache(self, cache, ignore_mismatch):
        self._cache = cache
        return set(cache._saved) <= set(b"t")


class Builder:
    def __init__(self, logger):
        driver.need_context()
        self._logger = logger

    def create_network(self, flags):
        assert flags == (_MAJOR < 11), "explicit batch, and on 11 no flag"
        return INetworkDefinition()

    def create_builder_config(self):
        return IBuilderConfig()

    def build_serialized_network(self, network, config):
        driver.need_context()
        assert config._capped
        config._cache._saved += b"t"
        if config._half and _fault("killed in fp16"):
            os.kill(os.getpid(), signal.SIGKILL)
        if _fault("out of memory") or (config._half and _fault("no fp16 kernel")):
            self._logger.log(ILogger.ERROR + 1, "only a warning")
            self._logger.log(ILogger.ERROR, f"Error Code 2: {os.environ['TRT_FAULT']}")
            return None
        return memoryview(f"{__version__}|{int(config._half)}|".encode() + network._onnx)


class Runtime:
    def __init__(self, logger):
        pass

    def deserialize_cuda_engine(self, serialized_engine):
        driver.need_context()
        version, half, onnx = serialized_engine.split(b"|", 2)
        if version.decode() != __version__ or _fault("unloadable"):
            return None
        return ICudaEngine(onnx, half == b"1")


class ICudaEngine:
    def __init__(self, onnx, half):
        folder, graph = onnx.split(b"|", 1)
        options = onnxruntime.SessionOptions()
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, folder.decode())
        self._session, self._half = onnxruntime.InferenceSession(graph, options), half
        # The output comes first: nothing promises an order.
        tensors = self._session.get_outputs() + self._session.get_inputs()
        self._shapes = {tensor.name: tensor.shape for tensor in tensors}

    @property
    def num_io_tensors(self):
        return len(self._shapes)

    def get_tensor_name(self, index):
        return list(self._shapes)[index]

    def get_tensor_mode(self, name):
        return TensorIOMode.OUTPUT if name == self.get_tensor_name(0) else TensorIOMode.INPUT

    def get_tensor_shape(self, name):
        return self._shapes[name]

    def get_tensor_dtype(self, name):
        return DataType.FLOAT

    def create_execution_context(self):
        driver.need_context()
        return IExecutionContext(self)


class IExecutionContext:
    def __init__(self, engine):
        self._engine, self._addresses = engine, {}

    def set_tensor_address(self, name, memory):
        assert type(memory) is int
        self._addresses[name] = memory
        return memory in driver.memory

    def execute_async_v3(self, stream_handle):
        driver.need_context()
        if _fault("crash"):
            os.abort()
        if set(self._addresses) != set(self._engine._shapes) or _fault("refuses to run"):
            return False
        driver.memory[stream_handle].append(self._run)
        return True

    def _run(self):
        engine = self._engine
        (output, _), (name, shape) = engine._shapes.items()
        batch = driver.memory[self._addresses[name]].view(np.float32).reshape(shape)
        rows = engine._session.run(None, {name: batch})[0]
        if engine._half:
            rows = rows.astype(np.float16) * (np.nan if _fault("fp16 overflows") else 1)
        rows = rows.astype(np.float32) * (0.5 if _fault("wrong") else 1)
        driver.memory[self._addresses[output]][:] = rows.reshape(-1).view(np.uint8)
