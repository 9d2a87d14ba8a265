"""Runs what a plan still lacks, on any pool of workers, and saves each run as it ends."""

import uuid
from collections import deque
from collections.abc import Callable
from contextlib import closing
from itertools import groupby
from typing import NamedTuple

from evoframe.errors import EvoframeError
from evoframe.parts.registry import registry
from evoframe.search.evaluation.payload import pack
from evoframe.search.evaluation.pools import Call, Pool, WorkerFailure
from evoframe.search.evaluation.worker_check import check_worker
from evoframe.studies.plan.cases import Case
from evoframe.studies.plan.reading import Plan
from evoframe.studies.running.runs import RunError, RunRecord, RunSpec, run_order, run_packed
from evoframe.studies.running.store import Store


class Job(NamedTuple):
    case: Case
    seed: int
    is_isolated: bool = False
    """Whether its evaluations get a process of their own, which they may kill."""


class Failure(NamedTuple):
    problem: str
    algorithm: str
    seed: int
    cause: str
    traceback: str = ""


def missing_jobs(plan: Plan, store: Store) -> list[Job]:
    """By problem and then by seed, so that each split of a table is made once."""
    jobs = []
    for _, group in groupby(plan.cases, lambda case: case.problem_label):
        stored = {case: store.digests(case.key) for case in group}
        jobs += [Job(case, seed) for seed in plan.seeds for case, done in stored.items() if seed not in done]
    return jobs


class Queue:
    def __init__(self, pool: Pool, store: Store, advance: Callable[[int], None]) -> None:
        self._pool = pool
        self._store = store
        self._advance = advance
        self._ended: deque[tuple[Job, RunRecord | RunError]] = deque()
        self._failures: list[Failure] = []
        self._with_evidence: set[Case] = set()
        self._done = 0

    def run(self, jobs: list[Job]) -> list[Failure]:
        waiting = deque(jobs)
        try:
            with closing(self._pool.results(waiting, self._call, self._file_ended)) as results:
                for job, result in results:
                    if not isinstance(result, WorkerFailure):
                        self._ended.append((job, result))
                    elif job.case.options.get("on_error") == "skip" and not job.is_isolated:
                        waiting.append(job._replace(is_isolated=True))
                    else:
                        self._ended.append((job, RunError(f"The run failed: {result.cause}.")))
        finally:
            self._file_ended()
        return sorted(self._failures)

    def _call(self, job: Job) -> Call:
        case = job.case
        name = f"{case.algorithm_label!r} on {case.problem_label!r}"
        options = case.options | {"jobs": 1} if job.is_isolated else case.options
        plugins = {name: plugin for name, plugin in registry().plugins.items() if name not in registry().installed}
        tasks = case.problem.tasks(job.seed)
        order = RunSpec(name, case.algorithm, tasks, options, job.seed, case not in self._with_evidence, plugins)
        if self._pool.shares_memory:
            return run_order, order
        return run_packed, pack(order, name), uuid.uuid4().hex

    def _file_ended(self) -> None:
        if not self._ended:
            return
        trials = []
        for job, result in self._ended:
            checked = self._checked(job, result) if isinstance(result, RunRecord) else result
            if isinstance(checked, RunError):
                self._failures.append(Failure(*job.case.labels, job.seed, *checked))
            else:
                trials.append((job.case, job.seed, checked))
                self._with_evidence.add(job.case)
        self._store.add_runs(trials)
        self._done += len(self._ended)
        self._ended.clear()
        self._advance(self._done)

    def _checked(self, job: Job, trial: RunRecord) -> RunRecord | RunError:
        """A run is stored only if this process gets the same costs for its samples."""
        if self._pool.shares_memory or not trial.samples:
            return trial
        tasks = job.case.problem.tasks(job.seed)
        seconds = trial.seconds / max(trial.evaluations, 1)
        try:
            for index, solutions, costs in trial.samples:
                batch = tasks[index].load_batch(solutions)
                check_worker(tasks[index], batch, costs, seconds=seconds, may_crash=job.case.expects_failures)
        except EvoframeError as error:
            return RunError(str(error))
        return trial
