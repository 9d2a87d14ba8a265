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
from evoframe.studies.running.runs import RunError, RunRecord, RunSpec, make_packed_run, make_run
from evoframe.studies.running.store import Store
from evoframe.tasks.base import TaskTags


class Job(NamedTuple):
    case: Case
    seed: int
    is_isolated: bool = False
    """True if its evaluations get a process of their own, which they may kill."""


class Failure(NamedTuple):
    problem: str
    algorithm: str
    seed: int
    cause: str
    traceback: str = ""


def missing_jobs(plan: Plan, store: Store) -> list[Job]:
    """List the runs to make by problem and then by seed, so that each split of a table is made once."""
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
        self._done = 0

    def run(self, jobs: list[Job]) -> list[Failure]:
        waiting = deque(jobs)
        try:
            with closing(self._pool.results(waiting, self._call, self._store_ended)) as results:
                for job, result in results:
                    if not isinstance(result, WorkerFailure):
                        self._ended.append((job, result))
                    elif job.case.options.get("on_error") == "skip" and not job.is_isolated:
                        waiting.append(job._replace(is_isolated=True))
                    else:
                        self._ended.append((job, RunError(f"The run failed: {result.cause}.")))
        finally:
            self._store_ended()
        return sorted(self._failures)

    def _call(self, job: Job) -> Call:
        case = job.case
        name = f"{case.algorithm_label!r} on {case.problem_label!r}"
        options = case.options | {"jobs": 1} if job.is_isolated else case.options
        plugins = {name: plugin for name, plugin in registry().plugins.items() if name not in registry().installed}
        tasks = case.problem.tasks(job.seed)
        spec = RunSpec(name, case.algorithm, tasks, options, job.seed, plugins)
        if self._pool.shares_memory:
            return make_run, spec
        return make_packed_run, pack(spec, name), uuid.uuid4().hex

    def _store_ended(self) -> None:
        if not self._ended:
            return
        runs = []
        for job, result in self._ended:
            checked = self._check(job, result) if isinstance(result, RunRecord) else result
            if isinstance(checked, RunError):
                self._failures.append(Failure(*job.case.labels, job.seed, *checked))
            else:
                runs.append((job.case, job.seed, checked))
        self._store.add_runs(runs)
        self._done += len(self._ended)
        self._ended.clear()
        self._advance(self._done)

    def _check(self, job: Job, run: RunRecord) -> RunRecord | RunError:
        """Return the run if this process gets the same results for its samples, and else an error."""
        if self._pool.shares_memory or not run.samples:
            return run
        tasks = job.case.problem.tasks(job.seed)
        seconds = run.seconds / max(run.evaluations, 1)
        try:
            for index, solutions, table in run.samples:
                batch = TaskTags.of(tasks[index]).load_batch(solutions)
                check_worker(tasks[index], batch, table, seconds=seconds, may_crash=job.case.expects_failures)
        except EvoframeError as error:
            return RunError(str(error))
        return run
