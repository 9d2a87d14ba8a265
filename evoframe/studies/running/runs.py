"""A worker makes one run of a study with these functions."""

import gc
import multiprocessing
import platform
import re
import traceback
import zlib
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evoframe.arrays import Reals
from evoframe.errors import EvoframeError
from evoframe.parts.registry import register
from evoframe.search.evaluation.payload import LoadedPayload
from evoframe.search.result import Result
from evoframe.search.resume.record import Recorder, ResumeRecord
from evoframe.search.search import Search
from evoframe.studies.plan.cases import data_digest
from evoframe.tasks.base import BaseTask, TaskTags

CURVE_POINTS = 100
_SAMPLES = 3


class RunSpec(NamedTuple):
    """Says what to run."""

    name: str
    algorithm: Any
    tasks: Sequence[BaseTask]
    options: dict[str, Any]
    seed: int
    plugins: dict[str, object]
    """The plugins that the study's process has registered, and that are not installed."""


class SavedFront(NamedTuple):
    costs: Reals
    solutions: list[dict[str, Any]]


class RunRecord(NamedTuple):
    """Holds what a run found."""

    evaluations: float
    generations: int
    seconds: float
    tasks: list[dict[str, Any]]
    """Each task's name, cost and scores."""
    curve: Reals
    """Rows of evaluations, the mean rmp or NaN, and each task's best cost."""
    solutions: list[dict[str, Any]]
    versions: dict[str, str]
    data: str | None = None
    """A hash of the tasks' data, which a seed may split in its own way."""
    checks: Sequence[Any] = ()
    """The rows of `Outcomes.table` that each task's best gave, or None, for a later command to check."""
    resume: ResumeRecord | None = None
    samples: Sequence[tuple[int, list[dict[str, Any]], Any]] = ()
    """A task's index, some of its first solutions, and their results, for the study's process to compare."""
    fronts: Sequence[tuple[int, SavedFront]] = ()
    """The fronts, each with its task's number, from 1."""


class RunError(NamedTuple):
    cause: str
    traceback: str = ""


def make_packed_run(payload: bytes, ticket: str) -> RunRecord | RunError:
    """Unpack a spec that the study's own process sent, and run it. The ticket keeps Dask from reusing a result."""
    if len(payload) > 10**6:
        gc.collect()  # Earlier runs' copies of a large table lie in reference cycles.
    try:
        loaded = LoadedPayload(payload)
        spec: RunSpec = loaded.contents
        loaded.reseed([spec.seed, zlib.crc32(spec.name.encode())])
        if loaded.is_remote:
            for name, plugin in spec.plugins.items():
                register(plugin, name)
            if {"jobs", "timeout"} & set(spec.options):  # Dask's workers are daemons, which may start no process.
                multiprocessing.current_process().daemon = False
    except EvoframeError as error:
        return RunError(str(error), traceback.format_exc())
    return make_run(spec)


def make_run(spec: RunSpec) -> RunRecord | RunError:
    try:
        recorder = Recorder(len(spec.tasks))
        search = Search(spec.algorithm, spec.tasks, seed=spec.seed, observers=[recorder], **spec.options)
        result = search.finish()
        if result.stopped in ("interrupted", "observer"):
            return RunError(f"It was stopped early ({result.stopped}).")
        return RunRecord(
            result.evaluations,
            result.generations,
            result.seconds,
            result.rows(),
            _sample_curve(result),
            [TaskTags.of(best.task).save_solution(best.solution) for best in result.best],
            _versions(),
            data_digest(spec.tasks),
            _gather_checks(search, result),
            recorder.record,
            _gather_samples(search, recorder.record),
            _save_fronts(result),
        )
    except (Exception, SystemExit) as error:
        return RunError(str(error) if isinstance(error, EvoframeError) else repr(error), traceback.format_exc())


def _gather_samples(search: Search, record: ResumeRecord) -> list[tuple[int, list[dict[str, Any]], Reals]]:
    # These are the first solutions and not the best, which is the luckiest draw if the task is noisy.
    samples = []
    for index, (task_run, kept) in enumerate(zip(search._run.task_runs, record.tasks, strict=True)):
        if len(kept.table):
            solutions = map(TaskTags.of(task_run.task).save_solution, task_run.decode(kept.genomes[:_SAMPLES]))
            samples.append((index, list(solutions), kept.table[:_SAMPLES]))
    return samples


def _gather_checks(search: Search, result: Result) -> list[Any]:
    checks = []
    for incumbent, best in zip(search._run.current_incumbents(), result.best, strict=True):
        found = incumbent.evidence() if best.task._users_code else None
        is_of_the_best = found and len(found[0]) == 1 and np.array_equal(found[0][0], best.genome)  # type: ignore[arg-type]
        checks.append(found[1].tolist() if found and is_of_the_best else None)
    return checks


def _save_fronts(result: Result) -> list[tuple[int, SavedFront]]:
    return [
        (number, SavedFront(front.costs, list(map(TaskTags.of(front.task).save_solution, front.solutions))))
        for number, front in enumerate(result.fronts, 1)
        if front is not None
    ]


def _sample_curve(result: Result) -> Reals:
    kept = np.unique(np.linspace(0, len(result.history) - 1, CURVE_POINTS).round().astype(int))
    entries = [result.history[row] for row in kept.tolist()]
    return np.array([[entry["evaluations"], _mean_rmp(entry.get("rmp", np.nan)), *entry["best"]] for entry in entries])


def _mean_rmp(rates: Any) -> float:
    table = np.asarray(rates, float)
    return float(table[~np.eye(len(table), dtype=bool)].mean() if table.size > 1 else table.mean())


@cache
def _versions() -> dict[str, str]:
    packages = {name: metadata.version(name) for name in ("evoframe", "numpy", "numba", "deap", "scikit-learn")}
    return packages | {"python": platform.python_version(), "cpu": _processor()}


def _processor() -> str:
    """Name the CPU, and the instruction set that the kernels are compiled for, which decides a result's last bits."""
    from llvmlite.binding import get_host_cpu_name

    details = Path("/proc/cpuinfo")  # On Linux, the platform module knows no more than "x86_64".
    model = details.exists() and re.search(r"model name\s*: (.+)", details.read_text("utf-8"))
    return f"{model[1] if model else platform.processor() or platform.machine()} ({get_host_cpu_name()})"
