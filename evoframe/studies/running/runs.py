"""One run of a study, as a worker does it."""

import gc
import io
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
from numpy.typing import NDArray

from evoframe.errors import EvoframeError
from evoframe.parts.registry import register
from evoframe.search.evaluation.payload import LoadedPayload
from evoframe.search.result import Result
from evoframe.search.search import Search, evidence_of, loop_of
from evoframe.storage.archives import dump
from evoframe.studies.plan.cases import data_digest
from evoframe.tasks.base import BaseTask

CURVE_POINTS = 100
_SAMPLES = 3
EVIDENCE_FORMAT = "evoframe evidence", 1


class RunSpec(NamedTuple):
    """What to run."""

    name: str
    algorithm: Any
    tasks: Sequence[BaseTask]
    options: dict[str, Any]
    seed: int
    wants_evidence: bool
    plugins: dict[str, object]
    """Those that the study's process has registered, and that are not installed."""


class SavedFront(NamedTuple):
    costs: NDArray[np.float64]
    solutions: list[dict[str, Any]]


class RunRecord(NamedTuple):
    """What a run found."""

    evaluations: float
    generations: int
    seconds: float
    tasks: list[dict[str, Any]]
    """Each task's name, cost and scores."""
    curve: NDArray[np.float64]
    """Rows of evaluations, the mean rmp or NaN, and each task's best cost."""
    solutions: list[dict[str, Any]]
    versions: dict[str, str]
    data: str | None = None
    """A hash of the tasks' data, which a seed may split in its own way."""
    evidence: bytes | None = None
    samples: Sequence[tuple[int, list[dict[str, Any]], Any]] = ()
    """For the study's process to compare: a task's index, some of its first solutions, and their costs."""
    fronts: Sequence[tuple[int, SavedFront]] = ()
    """Each with its task's number, from 1."""


class RunError(NamedTuple):
    cause: str
    traceback: str = ""


def run_packed(parcel: bytes, ticket: str) -> RunRecord | RunError:
    """The parcel comes from the study's own process, never from a file. The ticket keeps Dask from reusing a result."""
    if len(parcel) > 10**6:
        gc.collect()  # Earlier runs' copies of a large table lie in reference cycles.
    try:
        opened = LoadedPayload(parcel)
        order: RunSpec = opened.contents
        opened.reseed([order.seed, zlib.crc32(order.name.encode())])
        if opened.is_abroad:
            for name, plugin in order.plugins.items():
                register(plugin, name)
            if {"jobs", "timeout"} & set(order.options):  # Dask's workers are daemons, which may start no process.
                multiprocessing.current_process().daemon = False
    except EvoframeError as error:
        return RunError(str(error), traceback.format_exc())
    return run_order(order)


def run_order(order: RunSpec) -> RunRecord | RunError:
    try:
        search = Search(order.algorithm, order.tasks, seed=order.seed, **order.options)
        result = search.finish()
        if result.stopped in ("interrupted", "observer"):
            return RunError(f"It was stopped early ({result.stopped}).")
        return RunRecord(
            result.evaluations,
            result.generations,
            result.seconds,
            result.rows(),
            _curve(result),
            [best.task.save_solution(best.solution) for best in result.best],
            _versions(),
            data_digest(order.tasks),
            samples=_samples(search),
            evidence=_evidence(search) if order.wants_evidence else None,
            fronts=_fronts(result),
        )
    except (Exception, SystemExit) as error:
        return RunError(str(error) if isinstance(error, EvoframeError) else repr(error), traceback.format_exc())


def _samples(search: Search) -> list[tuple[int, list[dict[str, Any]], Any]]:
    """Not its best, which is the luckiest draw if the task is noisy."""
    loop, probes = loop_of(search), evidence_of(search).probes
    samples = []
    for index, lane in enumerate(loop.lanes):
        if probes and probes.costs[index]:
            genomes = np.array(probes.genomes[index][:_SAMPLES], loop.context.encoding.lower.dtype)
            solutions = [lane.task.save_solution(solution) for solution in lane.decode(genomes)]
            samples.append((index, solutions, np.array(probes.costs[index][:_SAMPLES])))
    return samples


def _evidence(search: Search) -> bytes:
    evidence, file = evidence_of(search), io.BytesIO()
    evidence.probes = evidence.all_probes(loop_of(search))
    dump(file, *EVIDENCE_FORMAT, {"seed": search.seed}, evidence=evidence.saved())
    return file.getvalue()


def _fronts(result: Result) -> list[tuple[int, SavedFront]]:
    return [
        (number, SavedFront(front.costs, list(map(front.task.save_solution, front.solutions))))
        for number, front in enumerate(result.fronts, 1)
        if front is not None
    ]


def _curve(result: Result) -> NDArray[np.float64]:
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
    """Its model, and the instruction set that the kernels are compiled for, which decides a result's last bits."""
    from llvmlite.binding import get_host_cpu_name

    details = Path("/proc/cpuinfo")  # On Linux, the platform module knows no more than "x86_64".
    model = details.exists() and re.search(r"model name\s*: (.+)", details.read_text("utf-8"))
    return f"{model[1] if model else platform.processor() or platform.machine()} ({get_host_cpu_name()})"
