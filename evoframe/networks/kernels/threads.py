"""One pool of threads for all kernels.

numba's `parallel=True` is no option: its OpenMP layer kills forked children and stalls beside a busy
core, and its fallback layer aborts under two Python threads.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numba import config
from numpy.typing import NDArray

from evoframe.jit import inlined
from evoframe.networks.kernels.board import CALLER, SHIFT
from evoframe.networks.kernels.simd import Pointer, address, advance

Item = TypeVar("Item")

_CACHE_LINE = 64
_GAP = 2048  # Floats between threads' memory. Any closer, and one's prefetcher takes lines that the other is writing.
# In multiply-adds, of which a core does about 130 a nanosecond.
_WORK_TO_WAKE, _WORK_TO_SHARE = 8_000_000, 300_000
_SOON = 0.0005  # Seconds. If calls follow each other within this, a helper that stands by will find more work.


class _Crew:
    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(max(config.NUMBA_NUM_THREADS - 1, 1), "evoframe")
        self.board, self.blank = np.zeros((2, 16), np.int64)
        """Helpers watch the first, and nobody the second."""
        self.standing_by: set[Future[None]] = set()
        self.last_shared = 0.0

    def start(self, function: Callable[..., None], *arguments: Any) -> Future[None] | None:
        """None while Python shuts down, when the caller has to work alone."""
        try:
            return self.pool.submit(function, *arguments)
        except RuntimeError:
            return None

    def dismiss(self) -> None:
        self.board[SHIFT] += 1


_crew = cache(_Crew)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_crew.cache_clear)
# Python joins the pool's threads before `atexit` runs, and on a busy core their polling could take seconds.
with suppress(RuntimeError):  # It is shutting down already.
    threading._register_atexit(lambda: _crew().dismiss())  # type: ignore[attr-defined]


def share(job: Callable[..., None], items: int, work: int, scratch_size: int, *arguments: Any) -> None:
    """Run the kernel `job(board, shift, counters, scratch, *arguments)`, which calls `attend`.

    If `work` multiply-adds merit it, more threads join. `scratch` has a row of float32 memory for each.
    A helper reads every posted job as the kind that woke it, so a second kernel would need a board of its own.
    """
    crew, threads = _crew(), min(config.NUMBA_NUM_THREADS, items, work // _WORK_TO_SHARE) or 1
    arguments = np.zeros(2, np.int64), np.empty((threads, scratch_size + _GAP), np.float32), *arguments
    if threads > len(crew.standing_by) + 1:
        is_busy = time.perf_counter() - crew.last_shared < _SOON
        for _ in range(len(crew.standing_by) + 1, threads if is_busy else min(threads, work // _WORK_TO_WAKE)):
            if helper := crew.start(job, crew.board, crew.board.item(SHIFT), *arguments):
                crew.standing_by.add(helper)
                helper.add_done_callback(crew.standing_by.discard)
    job(crew.board if threads > 1 else crew.blank, CALLER, *arguments)
    crew.last_shared = time.perf_counter()


def map_on_threads(function: Callable[[int], Item], items: int, work: float) -> list[Item]:
    """`function(item)` for each item number. It should spend its time in kernels, which release the GIL."""
    tickets, results = iter(range(items)), {}

    def job() -> None:
        try:
            for item in tickets:
                results[item] = function(item)
        finally:
            deque(tickets, maxlen=0)  # After an error or Ctrl-C, the other threads start nothing new.

    crew, threads = _crew(), int(min(config.NUMBA_NUM_THREADS, items, work // _WORK_TO_WAKE))
    if threads > 1:
        crew.dismiss()  # The pool's threads are needed here.
    helpers = [crew.start(job) for _ in range(threads - 1)]
    job()
    for helper in helpers:
        if helper and not helper.cancel():  # Never wait for a thread that has not started: it may be this one.
            helper.result()
    return [results[item] for item in range(items)]


def new_scratch(size: int) -> NDArray[np.float32]:
    return np.empty(size + _CACHE_LINE // 4, np.float32)


@inlined
def aligned(scratch: NDArray[np.float32]) -> Pointer:
    return advance(address(scratch), -np.int64(scratch.ctypes.data) % _CACHE_LINE // 4)
