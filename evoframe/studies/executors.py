"""Where a study's runs happen."""

import gc
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any, TypeVar

from evoframe.errors import EvoframeError, check_number

Item = TypeVar("Item")

_ONE_THREAD = dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_IDLE_SECONDS = 10  # After kill -9 of the study, its workers leave by themselves.


class Workers:
    """`start` makes the executor, at first and again after a worker is lost. `window` runs are kept submitted."""

    def __init__(self, start: Callable[[], Executor], window: int, local: int = 0) -> None:
        self._start, self.window, self._local = start, window, local
        self.executor = start()

    def restart(self) -> None:
        self.executor = self._start()

    def warm_up(self) -> None:
        """Let local workers load while the plan is checked."""
        for _ in range(self._local):
            self.executor.submit(_load)

    def map_locally(self, function: Callable[[Any], Item], items: Iterable[Any]) -> Iterator[Item]:
        """On the workers if they are ours, and else in this process."""
        return self.executor.map(function, items) if self._local else map(function, items)


@contextmanager
def workers(jobs: int | None, scheduler: str | None, executor: Executor | None) -> Iterator[Workers]:
    if sum(choice is not None for choice in (jobs, scheduler, executor)) > 1:
        raise EvoframeError("Give one of jobs, scheduler and executor: a cluster or an executor has its own workers.")
    if executor is not None:
        yield Workers(lambda: executor, 256)
    else:
        with _local(jobs) if scheduler is None else _cluster(scheduler) as started:
            yield started


@contextmanager
def _local(jobs: int | None) -> Iterator[Workers]:
    import loky

    count = loky.cpu_count() if jobs is None else jobs
    check_number("jobs", count, 1, 1024, whole=True)
    pools: list[Executor] = []

    def start() -> Executor:
        pools.append(loky.ProcessPoolExecutor(count, timeout=_IDLE_SECONDS, env=_ONE_THREAD, initializer=_start_worker))
        return pools[-1]

    try:
        yield Workers(start, 3 * count, local=count)
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)  # type: ignore[call-arg]


def _load() -> None:
    from evoframe.search.loop import Search
    from evoframe.tasks.base import Task

    Search("ea", Task(None, [0], [1]))  # It loads the plugins and numba.


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The terminal signals every worker too, and the study ends them.
    gc.set_threshold(20_000)  # Runs make many small objects and few cycles.


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError as error:
        raise EvoframeError("A cluster needs the dask extra: pip install '.[dask]' in evoframe's folder.") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EvoframeError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        yield Workers(lambda: client.get_executor(pure=False), max(3 * sum(client.nthreads().values()), 64))
