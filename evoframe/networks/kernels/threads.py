"""All kernels share this pool of threads.

numba's `parallel=True` is no option: its OpenMP layer kills forked children and stalls beside a busy core, and its
fallback layer aborts under two Python threads.

Waking a thread from Python takes longer than a small population's whole evaluation. So a helper thread, once woken,
polls a job slot of a few integers for about a millisecond, without the GIL. A caller posts the address of its
arguments there, starts on the work itself, and at the end waits only for the helpers that did join.
"""

import atexit
import ctypes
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
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numpy.typing import NDArray

from evoframe.jit import inlined, inlined_by_numba
from evoframe.machine import cores
from evoframe.networks.kernels.simd import Pointer, address, primitive

Item = TypeVar("Item")
JobSlot = NDArray[np.int64]

_POSTERS, _JOB, _JOINED, _EPOCH = range(4)
"""The cells of a slot: the callers that want it, the posted address or 0, the helpers at work, and the epoch.
Helpers stop polling when the epoch changes.
"""
_CALLER = -1
_MAX_POLLS = 2000

if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield
binding.add_symbol("evoframe_yield", ctypes.cast(_yield, ctypes.c_void_p).value)

_GAP = 2048  # Floats between threads' memory. Any closer, and one's prefetcher takes lines that the other is writing.
# Work is counted in multiply-adds, of which a core does about 130 a nanosecond.
_WORK_TO_WAKE, _WORK_TO_SHARE = 8_000_000, 300_000
_SOON = 0.0005  # Seconds. If calls follow each other within this, a helper that polls will find more work.


@primitive(types.void)
def _yield_core(builder: Any) -> None:
    """Let any other thread have the core, so that polling costs a busy machine next to nothing."""
    kind = ir.FunctionType(ir.IntType(32), [])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "evoframe_yield"), [])


@primitive(types.int64)
def _fetch_add(builder: Any, cells: Pointer, index: Any, amount: Any) -> Any:
    """Add to a cell atomically, and return its value from before."""
    return builder.atomic_rmw("add", builder.gep(cells, [index]), amount, "seq_cst")


@primitive(types.int64)
def _load_atomic(builder: Any, cells: Pointer, index: Any) -> Any:
    return builder.load_atomic(builder.gep(cells, [index]), "seq_cst", 8)


@primitive(types.int64)
def _copy_to_stack(builder: Any, job: Any) -> Any:
    """Copy the job to the calling kernel's stack, and return its address."""
    return builder.ptrtoint(cgutils.alloca_once_value(builder, job), ir.IntType(64))


@primitive(lambda example, _: types.CPointer(example))
def _job_at(builder: Any, example: Any, place: Any) -> Pointer:
    """Return a pointer, so that numba does the load, and counts the arrays' references if it has to."""
    return builder.inttoptr(place, example.type.as_pointer())


@inlined
def claim(counters: NDArray[np.int64], index: int) -> int:
    """Take the next number, from 0, off a counter that threads share."""
    return _fetch_add(address(counters), index, 1)  # type: ignore[no-any-return]


@inlined_by_numba  # So `work` is a constant, and the kernel can be cached.
def run_or_help(work: Any, slot: JobSlot, epoch: int, job: tuple[Any, ...]) -> None:
    """Run `work(job)` with any helpers if the epoch is _CALLER. Otherwise help with others' jobs of the same type.

    Each `work` takes its items with `claim`, so one that comes late just finds less to do. It is called in one
    place, so that it is compiled once.
    """
    cells = address(slot)
    is_caller = epoch == _CALLER
    place = _copy_to_stack(job)
    is_poster = is_caller and _post(cells, place)
    polls = 0
    while polls < _MAX_POLLS:
        if not is_caller:
            place, polls = _join(cells, epoch, polls)
            if not place:
                return
        was_wanted = work(_job_at(job, place)[0])
        if is_caller:
            _withdraw(cells, place, is_poster)
            return
        _fetch_add(cells, _JOINED, -1)
        polls = 0 if was_wanted else polls + 1
        _yield_core()


@inlined
def _post(cells: Pointer, place: int) -> bool:
    """Post a job. Return False if another caller has the slot, so that this one works alone."""
    is_first: bool = _fetch_add(cells, _POSTERS, 1) == 0
    if is_first:
        _fetch_add(cells, _JOB, place)
    return is_first


@inlined
def _withdraw(cells: Pointer, place: int, is_poster: bool) -> None:
    if is_poster:
        _fetch_add(cells, _JOB, -place)
        while _load_atomic(cells, _JOINED):
            _yield_core()
    _fetch_add(cells, _POSTERS, -1)


@inlined
def _join(cells: Pointer, epoch: int, polls: int) -> tuple[int, int]:
    """Return the address of the next job, or 0 if none comes in time, and the number of polls so far."""
    while polls < _MAX_POLLS and _load_atomic(cells, _EPOCH) == epoch:
        if _load_atomic(cells, _JOB):
            _fetch_add(cells, _JOINED, 1)
            place = _load_atomic(cells, _JOB)  # Only now is it sure to stay: its poster waits for all who have joined.
            if place:
                return place, polls
            _fetch_add(cells, _JOINED, -1)
        polls += 1
        _yield_core()
    return 0, polls


@cache
def thread_count() -> int:
    return int(config.NUMBA_NUM_THREADS if "NUMBA_NUM_THREADS" in os.environ else cores())


class _ThreadPool:
    """Runs calls on daemon threads. Python would join others before `atexit` could end their polling."""

    def __init__(self) -> None:
        self.slot, self.unwatched_slot = np.zeros((2, 16), np.int64)  # A caller that wants no help uses the second.
        self.polling: set[Future[None]] = set()
        self.last_shared = 0.0
        self._calls = SimpleQueue[tuple[Future[None], Callable[[], None]]]()
        self._unfinished: set[Future[None]] = set()
        self._threads = 0

    def start(self, function: Callable[..., None], *arguments: Any) -> Future[None] | None:
        """Queue a call. Return None while Python shuts down, when the caller has to work alone."""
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

    def end_epoch(self) -> None:
        self.slot[_EPOCH] += 1

    def finish(self) -> None:
        """Wait for all calls, since no thread may be in a kernel while Python shuts down."""
        self.end_epoch()
        wait(self._unfinished.copy())

    def _serve(self) -> None:
        while True:
            _run_call(*self._calls.get())


def _run_call(future: Future[None], call: Callable[[], None]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            call()
            future.set_result(None)
        except BaseException as error:
            future.set_exception(error)


_pool = cache(_ThreadPool)
atexit.register(lambda: _pool().finish())
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run_on_threads(job: Callable[..., None], items: int, work: int, scratch_size: int, *arguments: Any) -> None:
    """Run the kernel `job(slot, epoch, counters, scratch, *arguments)`, which calls `run_or_help`.

    If `work` multiply-adds merit it, more threads join. `scratch` has a row of float32 memory for each.
    A helper reads every posted job as the kind that woke it, so a second kernel would need a slot of its own.
    """
    pool, threads = _pool(), min(thread_count(), items, work // _WORK_TO_SHARE) or 1
    arguments = np.zeros(2, np.int64), np.empty((threads, scratch_size + _GAP), np.float32), *arguments
    if threads > len(pool.polling) + 1:
        is_busy = time.perf_counter() - pool.last_shared < _SOON
        for _ in range(len(pool.polling) + 1, threads if is_busy else min(threads, work // _WORK_TO_WAKE)):
            if helper := pool.start(job, pool.slot, pool.slot.item(_EPOCH), *arguments):
                pool.polling.add(helper)
                helper.add_done_callback(pool.polling.discard)
    job(pool.slot if threads > 1 else pool.unwatched_slot, _CALLER, *arguments)
    pool.last_shared = time.perf_counter()


def map_on_threads(function: Callable[[int], Item], items: int, work: float) -> list[Item]:
    """Return `function(item)` for each item number. It should spend its time in kernels, which release the GIL."""
    pending = deque(range(items))  # Unlike an iterator, it is safe to share on free-threaded Python.
    results = {}

    def job() -> None:
        try:
            while (item := _take_next(pending)) is not None:
                results[item] = function(item)
        finally:
            pending.clear()  # After an error or Ctrl-C, the other threads start nothing new.

    pool, threads = _pool(), int(min(thread_count(), items, work // _WORK_TO_WAKE))
    if threads > 1:
        pool.end_epoch()  # The pool's threads are needed here.
    helpers = [pool.start(job) for _ in range(threads - 1)]
    job()
    for helper in helpers:
        if helper and not helper.cancel():  # Never wait for a thread that has not started: it may be this one.
            helper.result()
    return [results[item] for item in range(items)]


def _take_next(pending: deque[int]) -> int | None:
    try:
        return pending.popleft()
    except IndexError:
        return None
