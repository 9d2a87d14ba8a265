"""Spreads the evaluations of a costly objective over workers."""

import time
import traceback
import uuid
from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing
from itertools import count
from typing import NamedTuple

from evoframe.errors import EvaluationError, EvoframeError, check_number
from evoframe.machine import cores
from evoframe.search.batch import PENDING, Batch, TaskBatch
from evoframe.search.evaluation.inline import Evaluator, Inline
from evoframe.search.evaluation.payload import LoadedPayload, pack, this_process
from evoframe.search.evaluation.pools import Call, ExecutorPool, Pool, ProcessPool, WorkerFailure
from evoframe.search.evaluation.worker_check import check_worker
from evoframe.tasks.base import BaseTask, Keys, TaskTags
from evoframe.tasks.outcomes import Values, as_outcomes
from evoframe.tasks.spaces import Solutions

_WINDOW = 4096
_SMALL_PAYLOAD = 20_000  # Bytes. Sending it every time is quicker than finding out who needs it.
_MOST_MISSES = 4  # Some executors start a new process for every call.
_PAYLOADS_KEPT = 8

_loaded: dict[str, LoadedPayload] = {}
"""The tasks of the latest runs, in a worker."""


class _Evaluation(NamedTuple):
    task: int
    first: int
    end: int


class _Delivery(NamedTuple):
    """Sends the payload, because this worker lacked it. An executor may give it to another."""

    worker: tuple[str, int]


class _Answer(NamedTuple):
    worker: tuple[str, int]
    values: Values | None = None
    error: EvoframeError | None = None
    seconds: float = 0


class _Miss(NamedTuple):
    """A worker answers with this if it lacks the payload."""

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
            self._payload = pack(tasks, "A task")
            threads = max(cores() // (jobs or 1), 1)
            self._pool = ProcessPool(jobs or 1, (_load, self._token, self._payload), threads=threads, timeout=timeout)
        else:
            self._pool = ExecutorPool(executor, _WINDOW)
            self._payload = b"" if self._pool.shares_memory else pack(tasks, "A task")
        self._chunks = [TaskTags.of(task).chunk for task in tasks]
        self._may_crash = self.skips or timeout is not None
        self._misses = Counter[_Evaluation]()
        self._compared: set[tuple[str, int]] = set()

    def close(self) -> None:
        self._pool.close()

    def fill(self, batch: Batch) -> None:
        """Fill the batch. After an error, wait for the evaluations that have started, so that none is repeated."""
        waiting = deque[_Evaluation | _Delivery](
            job for task, part in enumerate(batch.tasks) for job in self._list_jobs(task, part)
        )
        missed: dict[tuple[str, int], list[_Evaluation]] = {}
        self._misses.clear()
        errors: list[EvoframeError] = []
        pause = self.pause or (lambda: None)
        with closing(self._pool.results(waiting, lambda job: self._call(job, batch), pause)) as results:
            for job, answer in results:
                self.interruption.check()
                try:
                    if isinstance(job, _Delivery):
                        _check_delivery(answer)
                        waiting.extend(missed.pop(job.worker))
                    elif isinstance(answer, _Miss):
                        self._misses[job] += 1
                        if answer.worker not in missed:
                            waiting.appendleft(_Delivery(answer.worker))
                        missed.setdefault(answer.worker, []).append(job)
                    elif self.skips and job.end - job.first > 1 and (isinstance(answer, WorkerFailure) or answer.error):
                        waiting.extend(_Evaluation(job.task, row, row + 1) for row in range(job.first, job.end))
                    else:
                        self._keep(job, answer, batch.tasks[job.task])
                except EvoframeError as error:
                    errors.append(error)
                    self._pool.is_winding_down = True
        if errors:
            raise errors[0]

    def _list_jobs(self, task: int, part: TaskBatch) -> list[_Evaluation]:
        missing, size = part.rows(PENDING).tolist(), len(part.genomes)
        chunk = self._chunks[task] if len(missing) == size else 1
        return [_Evaluation(task, row, min(row + chunk, size)) for row in missing[::chunk]]

    def _call(self, job: _Evaluation | _Delivery, batch: Batch) -> Call:
        ticket = next(self._tickets)  # Dask takes two calls with equal arguments for one.
        if isinstance(job, _Delivery):
            return _deliver, self._token, self._payload, ticket
        part, rows = batch.tasks[job.task], slice(job.first, job.end)
        work = part.solutions[rows], None if part.keys is None else part.keys[rows]
        if self._pool.shares_memory:
            return _measure, self.tasks[job.task], *work
        is_enclosed = len(self._payload) < _SMALL_PAYLOAD or self._misses[job] >= _MOST_MISSES
        payload = self._payload if is_enclosed else None
        return _measure_remotely, self._token, payload, job.task, work, (batch.seed, batch.number, *job), ticket

    def _keep(self, job: _Evaluation, answer: _Answer | WorkerFailure, part: TaskBatch) -> None:
        task, solutions = self.tasks[job.task], part.solutions[job.first : job.end]
        if isinstance(answer, WorkerFailure):
            error = EvaluationError(f"An evaluation of task {task.name!r} failed: {answer.cause}.")
            answer = _Answer(this_process(), error=error)
        if isinstance(answer.error, EvaluationError):
            self._fail(answer.error, solutions[0] if len(solutions) == 1 else solutions)
        elif answer.error:
            raise answer.error
        elif answer.values is not None and not self._pool.shares_memory:
            self._compare_once(job.task, answer.worker[0], solutions[:1], answer.values[:1], answer.seconds)
        part.seconds += answer.seconds
        for at, row in enumerate(range(job.first, job.end)):
            part.keep(row, None if answer.values is None else answer.values[at : at + 1])

    def _compare_once(self, index: int, machine: str, solution: Solutions, values: Values, seconds: float) -> None:
        if (machine, index) not in self._compared:
            table = as_outcomes(values, self.tasks[index]._signs).table
            check_worker(self.tasks[index], solution, table, seconds=seconds, may_crash=self._may_crash)
            self._compared.add((machine, index))


def make_evaluator(
    tasks: Sequence[BaseTask], on_error: str, jobs: int | None, executor: Executor | None, timeout: float | None
) -> Evaluator:
    """Choose between evaluating in this process and on workers."""
    is_inline = jobs is None and executor is None and timeout is None
    return Inline(tasks, on_error) if is_inline else OnWorkers(tasks, on_error, jobs, executor, timeout)


def _check_delivery(answer: _Answer | WorkerFailure) -> None:
    if isinstance(answer, WorkerFailure):
        raise EvoframeError(f"The tasks could not be sent: {answer.cause}.")
    if answer.error:
        raise answer.error


def _load(token: str, payload: bytes) -> None:
    if token not in _loaded:
        _loaded[token] = LoadedPayload(payload)
        for stale in list(_loaded)[:-_PAYLOADS_KEPT]:
            _loaded.pop(stale, None)


def _deliver(token: str, payload: bytes, ticket: int) -> _Answer:
    try:
        _load(token, payload)
    except EvoframeError as error:
        return _Answer(this_process(), error=error)
    return _Answer(this_process())


def _measure_remotely(
    token: str, payload: bytes | None, task: int, work: tuple[Solutions, Keys | None], key: Sequence[int], ticket: int
) -> _Answer | _Miss:
    if payload and (delivered := _deliver(token, payload, ticket)).error:
        return delivered
    loaded = _loaded.get(token)
    if loaded is None:
        return _Miss(this_process())
    loaded.reseed(key)
    answer = _measure(loaded.contents[task], *work)
    if answer.error:  # Its cause does not survive the way back.
        answer.error.add_note("In the worker:\n" + "".join(traceback.format_exception(answer.error)))
    return answer


def _measure(task: BaseTask, solutions: Solutions, keys: Keys | None) -> _Answer:
    started = time.monotonic()
    try:
        return _Answer(this_process(), task._measure(solutions, keys), seconds=time.monotonic() - started)
    except EvoframeError as error:
        return _Answer(this_process(), error=error)
    except SystemExit as error:
        return _Answer(this_process(), error=EvaluationError(f"Evaluating task {task.name!r} raised {error!r}."))
