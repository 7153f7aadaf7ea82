"""How a process keeps its memory: small if it runs for months, and at hand if it trains."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from <malloc.h>


def share_one_heap() -> None:
    """By default each thread keeps as much as it has ever used."""
    ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def give_back_large_blocks() -> None:
    """Such as those of a long download. It makes them slower to get."""
    ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 65_536)


def keep_large_blocks() -> None:
    """A training step on a CPU otherwise spends a third of its time getting them again."""
    for setting in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
        ctypes.CDLL(None).mallopt(setting, 2**30)
