"""One run of a study, as a worker does it."""

import gc
import os
import pickle
import platform
from functools import cache
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvoframeError
from evoframe.parts.registry import register
from evoframe.search.result import Best, Result
from evoframe.search.run import run

CURVE_POINTS = 100


class Outcome(NamedTuple):
    evaluations: float
    generations: int
    seconds: float
    tasks: list[dict[str, Any]]
    """Each task's name, cost and scores."""
    curve: NDArray[np.float64]
    """Rows of evaluations, the mean rmp or NaN, and each task's best cost."""
    solutions: list[dict[str, Any]]
    versions: dict[str, str]


def work(job: bytes) -> Outcome | str:
    """The outcome, or why the run failed. The job comes from the study's own process, never from a file."""
    if len(job) > 10**6:
        gc.collect()  # Earlier runs' copies of a large table lie in reference cycles.
    try:
        sender, plugins, algorithm, tasks, budget, seed = pickle.loads(job)
        if sender != (platform.node(), os.getpid()):
            for name, plugin in plugins.items():
                register(plugin, name)
        result = run(algorithm, tasks, seed=seed, **budget)
        if result.stopped in ("interrupted", "observer"):
            return f"It was stopped early ({result.stopped})."
        solutions = [_solution(best) for best in result.best]
        return Outcome(
            result.evaluations,
            result.generations,
            result.seconds,
            result.rows(),
            _curve(result),
            solutions,
            _versions(),
        )
    except Exception as error:
        return str(error) if isinstance(error, EvoframeError) else repr(error)


def _curve(result: Result) -> NDArray[np.float64]:
    kept = np.unique(np.linspace(0, len(result.history) - 1, CURVE_POINTS).round().astype(int))
    entries = [result.history[row] for row in kept.tolist()]
    return np.array([[entry["evaluations"], _mean_rmp(entry.get("rmp", np.nan)), *entry["best"]] for entry in entries])


def _mean_rmp(rates: Any) -> float:
    table = np.asarray(rates, float)
    return float(table[~np.eye(len(table), dtype=bool)].mean() if table.size > 1 else table.mean())


def _solution(best: Best) -> dict[str, Any]:
    if not hasattr(best.task, "network"):
        return {"values": np.asarray(best.solution).tolist()}
    shape, classes = best.network.architecture, best.network.classes
    return {
        "classes": None if classes is None else classes.tolist(),
        "values": best.network.weights.tolist(),
        "sizes": shape.sizes,
        "activation": shape.activation,
        "output": shape.output,
    }


@cache
def _versions() -> dict[str, str]:
    packages = {name: metadata.version(name) for name in ("evoframe", "numpy", "numba", "deap", "scikit-learn")}
    return packages | {"python": platform.python_version()}
