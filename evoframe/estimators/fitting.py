"""The search behind the estimators: from features to a committee."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvoframeError
from evoframe.estimators.tuning import Aim, tuned
from evoframe.networks.building import Hidden, network_tasks
from evoframe.networks.network import Network
from evoframe.parts.contracts import Spec, get_tags
from evoframe.parts.resolution import resolve
from evoframe.search.result import Result
from evoframe.search.run import run
from evoframe.tables.splitting import Indices, deal_folds

_USUAL_NETWORKS = ((4,), (8,), (8, 4))
_USUAL_FOLDS = 5


def search_networks(
    views: Iterable[NDArray[np.float32]],
    y: NDArray[Any],
    weights: NDArray[np.float64],
    bundles: Indices,
    algorithm: Spec,
    hidden: Hidden | None,
    activation: str | None,
    seed: int,
    aim: Aim | None = None,
    **budget: Any,
) -> tuple[list[Network], Result]:
    """An algorithm with a `plan` and a `committee` gets every view's folds. Any other gets one split of the first.

    Floats in `y` are amounts. The rows of a bundle lie in one fold. With an `aim`, the networks are then tuned.
    """
    _, part = resolve("algorithm", copy.copy(algorithm))
    wanted = get_tags(part)
    votes = wanted.wants_folds
    is_open = wanted.wants_open_architecture
    if is_open and hidden is not None:
        raise EvoframeError(
            "This algorithm finds its own architecture. Leave out hidden, or pass algorithm='memetic' or 'mfea-uda'."
        )
    given = {name: value for name, value in budget.items() if value is not None}
    count = _USUAL_FOLDS
    defaults: dict[str, Any] = {}
    if votes and wanted.plan:
        count, defaults = wanted.plan(int(np.count_nonzero(weights)), given)
    folds = _folds(y, weights, bundles, count, seed)

    regression = y.dtype.kind == "f"
    options: dict[str, Any] = {
        "hidden": None if is_open else hidden or _USUAL_NETWORKS,
        "activation": activation or ("relu" if votes else "sigmoid"),
        "loss": "cross-entropy" if votes and not regression else "mse",
        "regression": regression,
    }
    if votes:
        tasks = [
            replace(_holding_out(task, weights, folds == fold), name=f"{task.name}, fold {fold + 1}")
            for X in views
            for task in network_tasks(X, y, **options)
            for fold in range(folds.max() + 1)
        ]
        result = run(part, tasks, seed=seed, **defaults | given)
        networks = result.parts["algorithm"].committee()
    else:
        folds = np.where(folds == 0, 0, -1)
        tasks = [_holding_out(task, weights, folds == 0) for task in network_tasks(next(iter(views)), y, **options)]
        result = run(part, tasks, seed=seed, **given)
        winner = int(np.argmin(result.history[-1]["validation"]))
        networks = [result.best[winner].network]
    if aim is not None:
        inputs = {task.train.X.shape[1]: task.train.X for task in tasks}
        networks = tuned(networks, inputs, y, folds, aim, seed)
    return networks, result


def _folds(y: NDArray[Any], weights: NDArray[np.float64], bundles: Indices, count: int, seed: int) -> Indices:
    """Each row's fold, or -1 if it has no weight."""
    rows = np.flatnonzero(weights)
    if len(np.unique(bundles[rows])) < 2:
        raise EvoframeError("All rows that have weight are in one group, so none can be held out.")
    folds = np.full(len(y), -1)
    folds[rows] = deal_folds(y[rows], bundles[rows], count, np.random.default_rng(seed))
    return folds


def _holding_out(task: Any, weights: NDArray[np.float64], is_held_out: NDArray[np.bool_]) -> Any:
    train = replace(task.train, weights=weights * ~is_held_out)
    validation = replace(task.train, weights=weights * is_held_out)
    return replace(task, train=train, validation=validation)
