"""One pool of threads for all kernels.

numba's `parallel=True` is no option: its OpenMP layer kills forked children and stalls beside a busy
core, and its fallback layer aborts under two Python threads.
"""

import atexit
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np
from numba import config
from numpy.typing import NDArray

from evoframe.jit import inlined
from evoframe.machine import cores
from evoframe.networks.kernels.board import CALLER, SHIFT
from evoframe.networks.kernels.simd import Pointer, address, advance

Item = TypeVar("Item")

_CACHE_LINE = 64
_GAP = 2048  # Floats between threads' memory. Any closer, and one's prefetcher takes lines that the other is writing.
# In multiply-adds, of which a core does about 130 a nanosecond.
_WORK_TO_WAKE, _WORK_TO_SHARE = 8_000_000, 300_000
_SOON = 0.0005  # Seconds. If calls follow each other within this, a helper that stands by will find more work.


@cache
def thread_count() -> int:
    return int(config.NUMBA_NUM_THREADS if "NUMBA_NUM_THREADS" in os.environ else cores())


class _Crew:
    """Its threads are daemons: Python would join others before `atexit` could call them off their polling."""

    def __init__(self) -> None:
        self.board, self.blank = np.zeros((2, 16), np.int64)
        """Helpers watch the first, and nobody the second."""
        self.standing_by: set[Future[None]] = set()
        self.last_shared = 0.0
        self._calls = SimpleQueue[tuple[Future[None], Callable[[], None]]]()
        self._unfinished: set[Future[None]] = set()
        self._threads = 0

    def start(self, function: Callable[..., None], *arguments: Any) -> Future[None] | None:
        """None while Python shuts down, when the caller has to work alone."""
        if not threading.main_thread().is_alive():
            return None
        if self._threads < thread_count() - 1 and self._threads <= len(self._unfinished):
            self._threads += 1
            threading.Thread(target=self._serve, name="evoframe", daemon=True).start()
        future = Future[None]()
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        self._calls.put((future, partial(function, *arguments)))
        return future

    def dismiss(self) -> None:
        self.board[SHIFT] += 1

    def finish(self) -> None:
        """No thread may be in a kernel while Python takes itself apart."""
        self.dismiss()
        wait(self._unfinished.copy())

    def _serve(self) -> None:
        while True:
            _fulfil(*self._calls.get())


def _fulfil(future: Future[None], call: Callable[[], None]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            call()
            future.set_result(None)
        except BaseException as error:
            future.set_exception(error)


_crew = cache(_Crew)
atexit.register(lambda: _crew().finish())
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_crew.cache_clear)


def share(job: Callable[..., None], items: int, work: int, scratch_size: int, *arguments: Any) -> None:
    """Run the kernel `job(board, shift, counters, scratch, *arguments)`, which calls `attend`.

    If `work` multiply-adds merit it, more threads join. `scratch` has a row of float32 memory for each.
    A helper reads every posted job as the kind that woke it, so a second kernel would need a board of its own.
    """
    crew, threads = _crew(), min(thread_count(), items, work // _WORK_TO_SHARE) or 1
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
    tickets = deque(range(items))  # Unlike an iterator, it is safe to share on free-threaded Python.
    results = {}

    def job() -> None:
        try:
            while (item := _next(tickets)) is not None:
                results[item] = function(item)
        finally:
            tickets.clear()  # After an error or Ctrl-C, the other threads start nothing new.

    crew, threads = _crew(), int(min(thread_count(), items, work // _WORK_TO_WAKE))
    if threads > 1:
        crew.dismiss()  # The pool's threads are needed here.
    helpers = [crew.start(job) for _ in range(threads - 1)]
    job()
    for helper in helpers:
        if helper and not helper.cancel():  # Never wait for a thread that has not started: it may be this one.
            helper.result()
    return [results[item] for item in range(items)]


def _next(tickets: deque[int]) -> int | None:
    try:
        return tickets.popleft()
    except IndexError:
        return None


def new_scratch(size: int) -> NDArray[np.float32]:
    return np.empty(size + _CACHE_LINE // 4, np.float32)


@inlined
def aligned(scratch: NDArray[np.float32]) -> Pointer:
    return advance(address(scratch), -np.int64(scratch.ctypes.data) % _CACHE_LINE // 4)
