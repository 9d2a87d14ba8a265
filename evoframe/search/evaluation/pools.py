"""A pool makes calls on many workers. A call that kills its worker or hangs takes no other call with it."""

import gc
import os
import signal
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

import psutil

from evoframe.errors import EvoframeError, check_number

Job = TypeVar("Job")
Call = tuple[Any, ...]
"""A function, and then its arguments."""

_TICK = 0.2  # Seconds. No wait is longer, so that Ctrl-C, time limits and checkpoints get their turn.
_THREAD_LIMITS = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class WorkerFailure(NamedTuple):
    """Stands in place of the result of a call that never returned."""

    cause: str


class Pool(ABC):
    shares_memory = False
    """True if the workers are threads, so that nothing need be packed."""
    is_winding_down = False
    """Set it to start no more calls. Those that have started still end."""

    @abstractmethod
    def results(
        self, waiting: deque[Job], call: Callable[[Job], Call], meanwhile: Callable[[], None]
    ) -> Generator[tuple[Job, Any], None, None]:
        """Yield each job with what its call returned, or a `WorkerFailure`. The caller may add to `waiting`.

        `meanwhile` is called often, whenever the workers have their work. Closing the generator abandons the rest.
        """

    def close(self) -> None:  # noqa: B027
        """End any processes of our own. They start again when they are needed."""


class _Worker:
    """Each worker is a pool of one process, so that it is plain which call ended it, and it can be killed alone."""

    def __init__(self, threads: int, preparation: Call) -> None:
        import loky

        # loky would replace a worker that has grown by 300 MB, and with it a model that the objective has loaded.
        limits = dict.fromkeys(_THREAD_LIMITS, str(threads)) | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
        self._executor = loky.ProcessPoolExecutor(1, env=limits, initializer=_set_up_worker, initargs=(os.getpid(),))
        self.future: Future[Any] | None = self._executor.submit(*preparation)
        self.job: Any = None
        self.started = 0.0

    def take(self, job: Any, call: Call) -> None:
        try:
            self.future = self._executor.submit(*call)
        except BrokenExecutor as error:  # It died while it was idle.
            self.future = Future()
            self.future.set_exception(error)
        self.job = job
        self.started = time.monotonic()

    def kill(self) -> None:
        self._executor.shutdown(kill_workers=True)


class ProcessPool(Pool):
    """Holds local processes, each of which makes the call `preparation` first. A call may take `timeout` seconds."""

    def __init__(self, count: int, preparation: Call, *, threads: int = 1, timeout: float | None = None) -> None:
        check_number("jobs", count, 1, 1024, whole=True)
        self._count = count
        self._preparation = preparation
        self._threads = threads
        self._timeout = timeout
        self._workers: list[_Worker] = []

    @property
    def is_started(self) -> bool:
        return bool(self._workers)

    def start(self, count: int | None = None) -> None:
        while len(self._workers) < min(count or self._count, self._count):
            self._workers.append(_Worker(self._threads, self._preparation))

    def results(
        self, waiting: deque[Job], call: Callable[[Job], Call], meanwhile: Callable[[], None]
    ) -> Generator[tuple[Job, Any], None, None]:
        self.is_winding_down = False
        try:
            while self._busy() or (waiting and not self.is_winding_down):
                if waiting and not self.is_winding_down:
                    self._hand_out(waiting, call)
                meanwhile()
                wait([worker.future for worker in self._workers if worker.future], _TICK, FIRST_COMPLETED)
                for worker in self._workers.copy():
                    yield from self._collect(worker)
        finally:
            for worker in self._busy():
                self._kill(worker)

    def close(self) -> None:
        for worker in self._workers.copy():
            self._kill(worker)

    def _busy(self) -> list[_Worker]:
        return [worker for worker in self._workers if worker.job is not None]

    def _hand_out(self, waiting: deque[Job], call: Callable[[Job], Call]) -> None:
        self.start(len(waiting) + len(self._busy()))
        for worker in self._workers:
            if waiting and worker.future is None:
                worker.take(waiting[0], call(waiting[0]))
                waiting.popleft()

    def _collect(self, worker: _Worker) -> list[tuple[Any, Any]]:
        job, future = worker.job, worker.future
        if future is None:
            return []
        if not future.done():
            if job is None or self._timeout is None or time.monotonic() - worker.started < self._timeout:
                return []
            self._kill(worker)
            return [(job, WorkerFailure(f"it took longer than the timeout of {self._timeout:g} s"))]
        worker.job = worker.future = None
        error = future.exception()
        if error is None:
            return [] if job is None else [(job, future.result())]
        self._kill(worker)
        if job is None:
            raise EvoframeError(f"A worker could not start: {error}") from error
        return [(job, WorkerFailure(_cause(error)))]

    def _kill(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        worker.kill()


class ExecutorPool(Pool):
    """Wraps a user's executor, or Dask's. `check` is called while it waits, and raises if waiting is pointless."""

    def __init__(self, executor: Executor, window: int, check: Callable[[], None] = lambda: None) -> None:
        if not hasattr(executor, "submit"):
            raise EvoframeError(f"executor must be a concurrent.futures executor, not {executor!r}.")
        self.shares_memory = isinstance(executor, ThreadPoolExecutor)
        self._executor = executor
        self._window = window
        self._check = check

    def results(
        self, waiting: deque[Job], call: Callable[[Job], Call], meanwhile: Callable[[], None]
    ) -> Generator[tuple[Job, Any], None, None]:
        # Dask blames every call that was on a worker when it died, so the suspects are tried again alone.
        self.is_winding_down = False
        while waiting and not self.is_winding_down:
            suspects = deque[Job]()
            for job, result in self._round(waiting, call, meanwhile, self._window):
                if isinstance(result, WorkerFailure):
                    suspects.append(job)
                else:
                    yield job, result
            yield from self._round(suspects, call, meanwhile, window=1)

    def _round(
        self, waiting: deque[Job], call: Callable[[Job], Call], meanwhile: Callable[[], None], window: int
    ) -> Generator[tuple[Job, Any], None, None]:
        running: dict[Future[Any], Job] = {}
        ended = SimpleQueue[Future[Any]]()
        try:
            while running or (waiting and not self.is_winding_down):
                while waiting and len(running) < window and not self.is_winding_down:
                    future = self._submit(call(waiting[0]))
                    running[future] = waiting.popleft()
                    future.add_done_callback(ended.put)
                if self.is_winding_down:
                    running = {future: job for future, job in running.items() if not future.cancel()}
                if ended.empty():
                    meanwhile()
                    self._check()
                with suppress(Empty):
                    future = ended.get(timeout=_TICK)
                    if future in running:
                        yield running.pop(future), _result(future)
        finally:
            for future in running:
                future.cancel()

    def _submit(self, call: Call) -> Future[Any]:
        try:
            return self._executor.submit(*call)
        except Exception as error:
            raise _describe_unusable(error) from error


def _result(future: Future[Any]) -> Any:
    if future.cancelled():
        raise EvoframeError("The executor cancelled its work, as Dask does when it has lost its scheduler.")
    error = future.exception()
    if isinstance(error, BrokenExecutor):
        raise _describe_unusable(error) from error
    return future.result() if error is None else WorkerFailure(_cause(error))


def _describe_unusable(error: Exception) -> EvoframeError:
    if isinstance(error, BrokenExecutor):
        return EvoframeError("A worker was lost, and that broke the executor. With jobs= instead, it is replaced.")
    return EvoframeError(f"The executor takes no more work, perhaps because it has lost its scheduler: {error!r:.200}")


def _cause(error: BaseException) -> str:
    if isinstance(error, BrokenExecutor):
        return "its worker was lost, as when code crashes, exits or runs out of memory"
    return f"its worker was lost: {error!r:.200}"


def _set_up_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The terminal signals every worker too, and the parent ends them.
    gc.set_threshold(20_000)  # Runs make many small objects and few cycles.
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """End this worker and its simulators when the parent ends, since after kill -9 nobody else would."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:  # `wait` would wait for its reaping.
            time.sleep(_TICK)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            child.kill()
    os._exit(1)
