"""One pool of threads for all kernels.

numba's `parallel=True` is no option: its OpenMP layer kills forked children and stalls beside a busy
core, and its fallback layer aborts under two Python threads.
"""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numba import config
from numpy.typing import NDArray

from evoframe.jit import inlined
from evoframe.networks.kernels.simd import Pointer, address, advance

Item = TypeVar("Item")

_CACHE_LINE = 64
_WORK_PER_THREAD = 8_000_000  # Multiply-adds, about 60 µs: less is not worth waking a thread for.


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(config.NUMBA_NUM_THREADS - 1, "evoframe")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def share(job: Callable[..., None], items: int, work: float, scratch_size: int, *arguments: Any) -> None:
    """Run the kernel `job(tickets, scratch, *arguments)` here and, if `work` multiply-adds merit it, on more threads.

    Each call takes item numbers with `claim(tickets)` until none is left. So a thread that starts late just does
    less, and no result depends on the number of threads. `aligned(scratch)` is a thread's own float32 memory.
    """
    tickets = np.zeros(1, np.int64)
    _on_threads(lambda: job(tickets, new_scratch(scratch_size), *arguments), items, work)


def map_on_threads(function: Callable[[int], Item], items: int, work: float) -> list[Item]:
    """`function(item)` for each item number. It should spend its time in kernels, which release the GIL."""
    tickets, results = iter(range(items)), {}

    def job() -> None:
        try:
            for item in tickets:
                results[item] = function(item)
        finally:
            deque(tickets, maxlen=0)  # After an error or Ctrl-C, the other threads start nothing new.

    _on_threads(job, items, work)
    return [results[item] for item in range(items)]


def _on_threads(job: Callable[[], None], items: int, work: float) -> None:
    threads = min(config.NUMBA_NUM_THREADS, items, work // _WORK_PER_THREAD)
    helpers: list[Future[None]] = []
    while len(helpers) < threads - 1:
        helpers.append(_pool().submit(job))
    job()
    for helper in helpers:
        if not helper.cancel():  # Never wait for a thread that has not started: it may be this one.
            helper.result()


def new_scratch(size: int) -> NDArray[np.float32]:
    return np.empty(size + _CACHE_LINE // 4, np.float32)


@inlined
def aligned(scratch: NDArray[np.float32]) -> Pointer:
    return advance(address(scratch), -np.int64(scratch.ctypes.data) % _CACHE_LINE // 4)
