"""One pool of threads for all kernels.

numba's `parallel=True` is no option: its OpenMP layer kills forked children and stalls beside a busy
core, and its fallback layer aborts under two Python threads.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numba import config
from numpy.typing import NDArray

from evoframe.jit import inlined
from evoframe.networks.kernels.simd import Pointer, address, advance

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
    tickets, size = np.zeros(1, np.int64), scratch_size + _CACHE_LINE // 4
    threads = min(config.NUMBA_NUM_THREADS, items, int(work // _WORK_PER_THREAD))
    helpers: list[Future[None]] = []
    while len(helpers) < threads - 1:
        helpers.append(_pool().submit(job, tickets, np.empty(size, np.float32), *arguments))
    job(tickets, np.empty(size, np.float32), *arguments)
    for helper in helpers:
        if not helper.cancel():
            helper.result()


@inlined
def aligned(scratch: NDArray[np.float32]) -> Pointer:
    return advance(address(scratch), -np.int64(scratch.ctypes.data) % _CACHE_LINE // 4)
