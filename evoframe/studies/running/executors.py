"""Opens the pool that a study's runs happen on."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from evoframe.errors import EvoframeError
from evoframe.machine import cores
from evoframe.search.evaluation.pools import ExecutorPool, Pool, ProcessPool, WorkerFailure

Item = TypeVar("Item")

_WINDOW = 256
_WORTH_A_START = 16  # Figures. Fewer are drawn in the time that a worker takes to load.
_SECONDS_BETWEEN_CHECKS, _SECONDS_TO_ANSWER, _SECONDS_WITHOUT_WORKERS = 5, 60, 600


@contextmanager
def open_pool(jobs: int | None, scheduler: str | None, executor: Executor | None) -> Iterator[Pool]:
    if sum(choice is not None for choice in (jobs, scheduler, executor)) > 1:
        raise EvoframeError("Give one of jobs, scheduler and executor: a cluster or an executor has its own workers.")
    if executor is not None:
        yield ExecutorPool(executor, _WINDOW)
    elif scheduler is not None:
        with _cluster(scheduler) as pool:
            yield pool
    else:
        with closing(ProcessPool(cores() if jobs is None else jobs, (_load,))) as pool:
            yield pool


def map_locally(
    pool: Pool, function: Callable[[Any], Item], items: Sequence[Any], meanwhile: Callable[[], Any]
) -> list[Item]:
    """Map on the workers if they are ours and have started or are worth starting, or else in this process."""
    if not (isinstance(pool, ProcessPool) and (pool.is_started or len(items) >= _WORTH_A_START)):
        return list(map(function, items))
    results = dict(pool.results(deque(range(len(items))), lambda index: (function, items[index]), meanwhile))
    return [
        function(item) if isinstance(results[index], WorkerFailure) else results[index]
        for index, item in enumerate(items)
    ]


def _load() -> None:
    from evoframe.search.search import Search
    from evoframe.tasks.function import Task

    Search("ea", Task(None, [0], [1]))  # It loads the plugins and numba.


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError as error:
        raise EvoframeError("A cluster needs the dask extra: pip install '.[dask]' in evoframe's folder.") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EvoframeError(f"No Dask scheduler answers at {address}: {error}") from error
    try:
        window = max(3 * sum(client.nthreads().values()), 64)
        yield ExecutorPool(client.get_executor(pure=False), window, _Watch(client, address))
    finally:
        client.close()


class _Watch:
    """Dask itself would wait for ever on a frozen scheduler, or on a cluster with no workers."""

    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address
        self._last_check = self._last_worker = time.monotonic()

    def __call__(self) -> None:
        if time.monotonic() - self._last_check < _SECONDS_BETWEEN_CHECKS:
            return
        try:
            workers = self._client.nthreads(callback_timeout=_SECONDS_TO_ANSWER)
        except Exception as error:
            raise EvoframeError(f"The Dask scheduler at {self._address} was lost. Finished runs are saved.") from error
        self._last_check = time.monotonic()
        if workers:
            self._last_worker = self._last_check
        elif self._last_check - self._last_worker > _SECONDS_WITHOUT_WORKERS:
            raise EvoframeError(
                f"The Dask scheduler at {self._address} has had no workers for {_SECONDS_WITHOUT_WORKERS} s. "
                "Finished runs are saved."
            )
