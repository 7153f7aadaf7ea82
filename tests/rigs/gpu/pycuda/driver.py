"""A double of pycuda's driver. It keeps CUDA's rules on contexts, pinned memory and streams."""

import atexit
import itertools
import os
import threading

import numpy as np

_thread = threading.local()
_addresses = itertools.count(0x10000, 0x10000)
_pinned = set()
memory = {}
initialised = False


class LogicError(Exception):
    pass


def stack():
    return _thread.__dict__.setdefault("stack", [])


def need_context():
    if not stack():
        raise LogicError("no currently active context")


@atexit.register
def _abort_if_a_context_is_left():
    if stack():
        os.abort()


def init():
    global initialised
    initialised = True


class Context:
    def push(self):
        stack().append(self)

    @staticmethod
    def pop():
        need_context()
        stack().pop()


class Device:
    def __init__(self, number):
        if not initialised or number:
            raise LogicError("cuDeviceGet failed")

    def name(self):
        return os.environ.get("GPU_NAME", "Orin")

    def compute_capability(self):
        return 8, 7

    def retain_primary_context(self):
        return Context()


class Stream:
    """Work only happens at `synchronize`, so reading a result too early reads rubbish."""

    def __init__(self):
        need_context()
        self.handle, self.work = next(_addresses), []
        memory[self.handle] = self.work

    def synchronize(self):
        need_context()
        while self.work:
            self.work.pop(0)()


class DeviceAllocation:
    def __init__(self, size):
        self.address = next(_addresses)
        memory[self.address] = np.full(size, 255, np.uint8)

    def __int__(self):
        return self.address

    def __del__(self):
        memory.pop(self.address)


def mem_alloc(size):
    need_context()
    return DeviceAllocation(size)


def pagelocked_empty(shape, dtype):
    need_context()
    array = np.full(shape, np.nan, dtype)
    _pinned.add(array.ctypes.data)
    return array


def _bytes_of(host):
    need_context()
    if host.ctypes.data not in _pinned:
        raise LogicError("an asynchronous copy needs page-locked memory")
    return host.reshape(-1).view(np.uint8)


def memcpy_htod_async(dest, src, stream=None):
    host = _bytes_of(src)
    stream.work.append(lambda: np.copyto(memory[int(dest)], host))


def memcpy_dtoh_async(dest, src, stream=None):
    host = _bytes_of(dest)
    stream.work.append(lambda: np.copyto(host, memory[int(src)]))
