"""Runs the search behind the estimators, which leads from features to a committee."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.arrays import Indices, Mask, Reals
from evoframe.errors import EvoframeError
from evoframe.estimators.tuning import Metric, tune_networks
from evoframe.networks.building import Hidden, network_tasks
from evoframe.networks.network import Network
from evoframe.parts.contracts import Spec, get_tags
from evoframe.parts.resolution import resolve
from evoframe.search.result import Result
from evoframe.search.run import run
from evoframe.tables.preparation import TrainingData
from evoframe.tables.splitting import assign_folds

_USUAL_NETWORKS = ((4,), (8,), (8, 4))
_USUAL_FOLDS = 5


def search_networks(
    training: TrainingData,
    group_ids: Indices,
    algorithm: Spec,
    hidden: Hidden | None,
    activation: str | None,
    seed: int,
    metric: Metric | None,
    **budget: Any,
) -> tuple[list[Network], Result]:
    """Return the committee's networks, tuned for the `metric` if there is one, and the search's result.

    An algorithm with a `plan` and a `committee` gets every view's folds. Any other gets one split of the first view.
    """
    y, weights = training.targets, training.weights
    views = map(training.inputs, training.features.views())
    _, part = resolve("algorithm", copy.copy(algorithm))
    wanted = get_tags(part)
    votes = wanted.wants_folds
    is_open = wanted.wants_open_architecture
    if is_open and hidden is not None:
        raise EvoframeError(
            "This algorithm finds its own architecture. Leave out hidden, or pass algorithm='memetic' or 'mfea-uda'."
        )
    given = {name: value for name, value in budget.items() if value is not None}
    plan = wanted.plan if votes else None
    count, defaults = plan(int(np.count_nonzero(weights)), given) if plan else (_USUAL_FOLDS, {})
    folds = _assign_weighted_rows(y, weights, group_ids, count, seed)

    regression = y.dtype.kind == "f"
    options: dict[str, Any] = {
        "hidden": None if is_open else hidden or _USUAL_NETWORKS,
        "activation": activation or ("relu" if votes else "sigmoid"),
        "loss": "cross-entropy" if votes and not regression else "mse",
        "regression": regression,
    }
    if votes:
        tasks = [
            replace(_hold_out(task, weights, folds == fold), name=f"{task.name}, fold {fold + 1}")
            for X in views
            for task in network_tasks(X, y, **options)
            for fold in range(folds.max() + 1)
        ]
        result = run(part, tasks, seed=seed, **defaults | given)
        networks = result.parts["algorithm"].committee()
    else:
        folds = np.where(folds == 0, 0, -1)
        tasks = [_hold_out(task, weights, folds == 0) for task in network_tasks(next(views), y, **options)]
        result = run(part, tasks, seed=seed, **given)
        winner = int(np.argmin(result.history[-1]["validation"]))
        networks = [result.best[winner].network]
    if metric is not None:
        inputs = {task.train.X.shape[1]: task.train.X for task in tasks}
        networks = tune_networks(networks, inputs, y, folds, metric, seed)
    return networks, result


def _assign_weighted_rows(y: NDArray[Any], weights: Reals, group_ids: Indices, count: int, seed: int) -> Indices:
    """Return each row's fold, or -1 if it has no weight."""
    rows = np.flatnonzero(weights)
    if len(np.unique(group_ids[rows])) < 2:
        raise EvoframeError("All rows that have weight are in one group, so none can be held out.")
    folds = np.full(len(y), -1)
    folds[rows] = assign_folds(y[rows], group_ids[rows], count, np.random.default_rng(seed))
    return folds


def _hold_out(task: Any, weights: Reals, is_held_out: Mask) -> Any:
    train = replace(task.train, weights=weights * ~is_held_out)
    validation = replace(task.train, weights=weights * is_held_out)
    return replace(task, train=train, validation=validation)
