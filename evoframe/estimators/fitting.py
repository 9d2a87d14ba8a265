"""The search behind the estimators: from features to a committee."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoframe.contracts import Spec
from evoframe.errors import EvoframeError, check_number
from evoframe.networks.building import Hidden, network_tasks
from evoframe.networks.network import Network
from evoframe.registry import resolve
from evoframe.search.result import Result
from evoframe.search.running import run
from evoframe.tables.dataset import stratified_order

_USUAL_NETWORKS = ((4,), (8,), (8, 4))


class _Plan(NamedTuple):
    most_rows: float
    folds: int
    population: int
    generations: int
    batch_size: int
    epochs: int
    patience: int


# A larger table needs fewer candidates to tell good settings from bad, and fewer passes to learn from.
_PLANS = (
    _Plan(2_000, 5, 8, 2, 32, 200, 15),
    _Plan(10_000, 5, 6, 1, 64, 120, 8),
    _Plan(50_000, 4, 4, 1, 128, 60, 5),
    _Plan(np.inf, 3, 4, 1, 256, 40, 4),
)


def search_networks(
    views: Iterable[NDArray[np.float32]],
    y: NDArray[Any],
    weights: NDArray[np.float64],
    regression: bool,
    algorithm: Spec,
    hidden: Hidden | None,
    activation: str | None,
    seed: int,
    **budget: Any,
) -> tuple[list[Network], Result]:
    """An algorithm with a `committee` method gets every view's folds. Any other gets one split of the first view."""
    entry, part = resolve("algorithm", algorithm)
    votes, is_open = hasattr(part, "committee"), "hidden" in entry.problem_settings
    if is_open and hidden is not None:
        raise EvoframeError(
            "This algorithm finds its own architecture. Leave out hidden, or pass algorithm='memetic' or 'mfea-uda'."
        )
    rows = np.flatnonzero(weights)
    plan = next(plan for plan in _PLANS if len(rows) <= plan.most_rows)
    count = min(plan.folds if votes else 5, len(rows))
    fold_of = np.full(len(y), -1)
    fold_of[rows[stratified_order(y[rows], np.random.default_rng(seed))]] = np.arange(len(rows)) % count

    options: dict[str, Any] = {"activation": activation or ("relu" if votes else "sigmoid"), "regression": regression}
    options["loss"] = "cross-entropy" if votes and not regression else "mse"
    tasks = [
        replace(
            task,
            name=f"{task.name}, fold {fold + 1}" if votes else task.name,
            train=replace(task.train, weights=weights * (fold_of != fold)),
            validation=replace(task.train, weights=weights * (fold_of == fold)),
        )
        for X in islice(views, None if votes else 1)
        for task in network_tasks(X, y, None if is_open else hidden or _USUAL_NETWORKS, **options)
        for fold in range(count if votes else 1)
    ]
    given = {name: value for name, value in budget.items() if value is not None}
    if entry.name == "folds":
        chosen = algorithm if isinstance(algorithm, Mapping) else {}
        given = {name: value for name, value in _defaults(plan, given).items() if name not in chosen} | given
    result = run(algorithm, tasks, seed=seed, **given)
    if votes:
        return result.parts["algorithm"].committee(), result
    return [result.best[int(np.argmin(result.history[-1]["validation"]))].network], result


def _defaults(plan: _Plan, given: dict[str, Any]) -> dict[str, Any]:
    # The clock is read between generations, so under a time limit they are small.
    population = given.get("population", 2 if "seconds" in given else plan.population)
    check_number("population", population, 2, whole=True)
    trainer = {
        "name": "early-stopping",
        "batch_size": plan.batch_size,
        "epochs": plan.epochs,
        "patience": plan.patience,
    }
    generations = max(plan.population * (plan.generations + 1) // population - 1, 0)
    return {"population": population, "trainer": trainer} | (
        {} if "evaluations" in given else {"generations": generations}
    )
