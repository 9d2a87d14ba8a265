"""A costly objective, spread over workers."""

import time
import traceback
import uuid
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from itertools import count
from typing import NamedTuple

from evoframe.errors import EvaluationError, EvoframeError, check_number
from evoframe.machine import cores
from evoframe.search.batch import Ledger
from evoframe.search.evaluation.evaluators import Evaluator
from evoframe.search.evaluation.payload import LoadedPayload, pack, this_process
from evoframe.search.evaluation.pools import Call, ExecutorPool, Pool, ProcessPool, WorkerFailure
from evoframe.search.evaluation.worker_check import check_worker
from evoframe.tasks.base import BaseTask, Keys, Solutions
from evoframe.tasks.outcomes import Values

_WINDOW = 4096
_SMALL_PARCEL = 20_000  # Bytes. Sending it every time is quicker than finding out who needs it.
_MOST_BOUNCES = 4  # Some executors start a new process for every call.
_PARCELS_KEPT = 8

_opened: dict[str, LoadedPayload] = {}
"""In a worker, the tasks of the latest runs."""


class _Evaluation(NamedTuple):
    task: int
    first: int
    end: int


class _Delivery(NamedTuple):
    """The parcel, sent because this worker lacked it. An executor may give it to another."""

    worker: tuple[str, int]


class _Answer(NamedTuple):
    worker: tuple[str, int]
    values: Values | None = None
    error: EvoframeError | None = None
    seconds: float = 0


class _Bounce(NamedTuple):
    """The answer of a worker that lacks the parcel."""

    worker: tuple[str, int]


class OnWorkers(Evaluator):
    """Each solution, or each of a task's chunks, is a call of its own, so values do not depend on the workers."""

    def __init__(
        self,
        tasks: Sequence[BaseTask],
        on_error: str,
        jobs: int | None,
        executor: Executor | None,
        timeout: float | None,
    ) -> None:
        super().__init__(tasks, on_error)
        check_number("timeout", timeout, 0.001, optional=True)
        check_number("jobs", jobs, 1, 1024, whole=True, optional=True)
        if executor is not None and (jobs or timeout):
            raise EvoframeError("An executor has its own workers, which we cannot end at a timeout. Give jobs= alone.")
        self._token = uuid.uuid4().hex
        self._tickets = count()
        self._pool: Pool
        if executor is None:
            self._parcel = pack(tasks, "A task")
            threads = max(cores() // (jobs or 1), 1)
            self._pool = ProcessPool(jobs or 1, (_open, self._token, self._parcel), threads=threads, timeout=timeout)
        else:
            self._pool = ExecutorPool(executor, _WINDOW)
            self._parcel = b"" if self._pool.shares_memory else pack(tasks, "A task")
        self._may_crash = self.skips or timeout is not None
        self._bounces = Counter[_Evaluation]()
        self._compared: set[tuple[str, int]] = set()

    def close(self) -> None:
        self._pool.close()

    def evaluate(self, solutions: list[Solutions], ledger: Ledger, pause: Callable[[], None]) -> None:
        """After an error it waits for the evaluations that have started, so that they need not be repeated."""
        waiting = deque[_Evaluation | _Delivery](
            job for task in range(len(self.tasks)) for job in self._jobs(task, ledger)
        )
        bounced: dict[tuple[str, int], list[_Evaluation]] = {}
        self._bounces.clear()
        errors: list[EvoframeError] = []
        with closing(self._pool.results(waiting, lambda job: self._call(job, solutions, ledger), pause)) as results:
            for job, answer in results:
                self.interruption.check()
                try:
                    if isinstance(job, _Delivery):
                        _check_delivery(answer)
                        waiting.extend(bounced.pop(job.worker))
                    elif isinstance(answer, _Bounce):
                        self._bounces[job] += 1
                        if answer.worker not in bounced:
                            waiting.appendleft(_Delivery(answer.worker))
                        bounced.setdefault(answer.worker, []).append(job)
                    elif self.skips and job.end - job.first > 1 and (isinstance(answer, WorkerFailure) or answer.error):
                        waiting.extend(_Evaluation(job.task, row, row + 1) for row in range(job.first, job.end))
                    else:
                        self._keep(job, answer, solutions[job.task], ledger)
                except EvoframeError as error:
                    errors.append(error)
                    self._pool.is_winding_down = True
        if errors:
            raise errors[0]

    def _jobs(self, task: int, ledger: Ledger) -> list[_Evaluation]:
        missing, size = ledger.missing(task), ledger.sizes[task]
        chunk = self.tasks[task].chunk if len(missing) == size else 1
        return [_Evaluation(task, row, min(row + chunk, size)) for row in missing[::chunk]]

    def _call(self, job: _Evaluation | _Delivery, solutions: list[Solutions], ledger: Ledger) -> Call:
        ticket = next(self._tickets)  # Dask takes two calls with equal arguments for one.
        if isinstance(job, _Delivery):
            return _deliver, self._token, self._parcel, ticket
        rows = slice(job.first, job.end)
        work = solutions[job.task][rows], ledger.keys(job.task, rows)
        if self._pool.shares_memory:
            return _measure, self.tasks[job.task], *work
        is_enclosed = len(self._parcel) < _SMALL_PARCEL or self._bounces[job] >= _MOST_BOUNCES
        parcel = self._parcel if is_enclosed else None
        return _measure_abroad, self._token, parcel, job.task, work, (ledger.seed, ledger.number, *job), ticket

    def _keep(self, job: _Evaluation, answer: _Answer | WorkerFailure, batch: Solutions, ledger: Ledger) -> None:
        task = self.tasks[job.task]
        if isinstance(answer, WorkerFailure):
            error = EvaluationError(f"An evaluation of task {task.name!r} failed: {answer.cause}.")
            answer = _Answer(this_process(), error=error)
        if isinstance(answer.error, EvaluationError):
            self._fail(answer.error, batch[job.first] if job.end - job.first == 1 else batch[job.first : job.end])
        elif answer.error:
            raise answer.error
        elif answer.values is not None and not self._pool.shares_memory:
            self._compare_once(job, answer.worker[0], batch, answer.values, answer.seconds)
        for at, row in enumerate(range(job.first, job.end)):
            ledger.keep(job.task, row, None if answer.values is None else answer.values[at : at + 1])

    def _compare_once(self, job: _Evaluation, machine: str, batch: Solutions, values: Values, seconds: float) -> None:
        if (machine, job.task) not in self._compared:
            task = self.tasks[job.task]
            solution, costs = batch[job.first : job.first + 1], task.outcomes(values[:1]).table
            check_worker(task, solution, costs, seconds=seconds, may_crash=self._may_crash)
            self._compared.add((machine, job.task))


def _check_delivery(answer: _Answer | WorkerFailure) -> None:
    if isinstance(answer, WorkerFailure):
        raise EvoframeError(f"The tasks could not be sent: {answer.cause}.")
    if answer.error:
        raise answer.error


def _open(token: str, parcel: bytes) -> None:
    if token not in _opened:
        _opened[token] = LoadedPayload(parcel)
        for stale in list(_opened)[:-_PARCELS_KEPT]:
            _opened.pop(stale, None)


def _deliver(token: str, parcel: bytes, ticket: int) -> _Answer:
    try:
        _open(token, parcel)
    except EvoframeError as error:
        return _Answer(this_process(), error=error)
    return _Answer(this_process())


def _measure_abroad(
    token: str, parcel: bytes | None, task: int, work: tuple[Solutions, Keys | None], key: Sequence[int], ticket: int
) -> _Answer | _Bounce:
    if parcel and (delivered := _deliver(token, parcel, ticket)).error:
        return delivered
    opened = _opened.get(token)
    if opened is None:
        return _Bounce(this_process())
    opened.reseed(key)
    answer = _measure(opened.contents[task], *work)
    if answer.error:  # Its cause does not survive the way back.
        answer.error.add_note("In the worker:\n" + "".join(traceback.format_exception(answer.error)))
    return answer


def _measure(task: BaseTask, solutions: Solutions, keys: Keys | None) -> _Answer:
    started = time.monotonic()
    try:
        return _Answer(this_process(), task.measure(solutions, keys), seconds=time.monotonic() - started)
    except EvoframeError as error:
        return _Answer(this_process(), error=error)
    except SystemExit as error:
        return _Answer(this_process(), error=EvaluationError(f"Evaluating task {task.name!r} raised {error!r}."))
