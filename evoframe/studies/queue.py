"""Runs what a plan still lacks, on any executor, and saves each run as it ends."""

import os
import pickle
import platform
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from itertools import groupby
from typing import NamedTuple

import cloudpickle

from evoframe.errors import EvoframeError
from evoframe.parts.registry import registry
from evoframe.studies.executors import Workers
from evoframe.studies.plan import Case, Plan
from evoframe.studies.store import Store
from evoframe.studies.trial import Outcome, work


class Job(NamedTuple):
    case: Case
    key: str
    seed: int


class Failure(NamedTuple):
    problem: str
    algorithm: str
    seed: int
    cause: str


def missing_jobs(plan: Plan, store: Store) -> list[Job]:
    """By problem and then by seed, so that each split of a table is made once. Twins under two labels run once."""
    jobs: dict[tuple[str, int], Job] = {}
    for _, group in groupby(plan.cases, lambda case: case.problem_label):
        cases = [(case, case.key, store.seeds(case.key)) for case in group]
        for case, key, _ in cases:
            store.add_case(key, case.problem_label, case.algorithm_label, case.settings)
        jobs |= {
            (key, seed): Job(case, key, seed) for seed in plan.seeds for case, key, done in cases if seed not in done
        }
    return list(jobs.values())


def run_jobs(jobs: list[Job], workers: Workers, store: Store, advance: Callable[[int], None]) -> list[Failure]:
    failures: list[Failure] = []
    done = 0
    for ended in _outcomes(jobs, workers):
        store.add_runs((job.key, job.seed, outcome) for job, outcome in ended if isinstance(outcome, Outcome))
        failures += [Failure(*job.case[:2], job.seed, cause) for job, cause in ended if isinstance(cause, str)]
        advance(done := done + len(ended))
    return sorted(failures)


def _outcomes(jobs: list[Job], workers: Workers) -> Iterator[list[tuple[Job, Outcome | str]]]:
    """A dying worker breaks a whole pool. The runs that were in it are then retried alone, to find the culprit."""
    waiting, suspects = deque(jobs), deque[Job]()
    running: dict[Future[Outcome | str], Job] = {}
    is_broken = False
    try:
        while waiting or suspects or running:
            alone = bool(suspects) and not running
            queue, room = (suspects, int(alone)) if suspects else (waiting, workers.window - len(running))
            for _ in range(0 if is_broken else min(room, len(queue))):
                running[_submit(workers.executor, queue[0])] = queue[0]
                queue.popleft()
            ended: list[tuple[Job, Outcome | str]] = []
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, error = running.pop(future), future.exception()
                is_broken |= isinstance(error, BrokenExecutor)
                if isinstance(error, BrokenExecutor) and not alone:
                    suspects.append(job)
                else:
                    ended.append((job, future.result() if error is None else f"Its worker was lost: {error!r:.200}"))
            if is_broken and not running:
                workers.restart()
                is_broken = False
            yield ended
    finally:
        for future in running:
            future.cancel()


def _submit(executor: Executor, job: Job) -> Future[Outcome | str]:
    """cloudpickle carries parts, objectives and plugins that were defined in a notebook."""
    case, sender = job.case, (platform.node(), os.getpid())
    plugins = {name: plugin for name, plugin in registry().plugins.items() if name not in registry().installed}
    try:
        packed = cloudpickle.dumps(
            (sender, plugins, case.algorithm, case.problem.tasks(job.seed), case.budget, job.seed)
        )
    except (TypeError, pickle.PicklingError) as error:
        raise EvoframeError(
            f"{case.algorithm_label!r} on {case.problem_label!r} cannot be sent to a worker: {error}"
        ) from error
    try:
        return executor.submit(work, packed)
    except BrokenExecutor as error:
        failed: Future[Outcome | str] = Future()
        failed.set_exception(error)
        return failed
