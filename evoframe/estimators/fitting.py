"""The search behind the estimators: from features to a committee."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvoframeError
from evoframe.networks.building import Hidden, network_tasks
from evoframe.networks.network import Network
from evoframe.parts.contracts import Spec
from evoframe.parts.resolution import resolve
from evoframe.search.result import Result
from evoframe.search.run import run
from evoframe.tables.dataset import stratified_order

_USUAL_NETWORKS = ((4,), (8,), (8, 4))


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
    """An algorithm with a `plan` and a `committee` gets every view's folds. Any other gets one split of the first."""
    entry, part = resolve("algorithm", copy.copy(algorithm))
    votes, is_open = hasattr(part, "committee"), "hidden" in entry.problem_settings
    if is_open and hidden is not None:
        raise EvoframeError(
            "This algorithm finds its own architecture. Leave out hidden, or pass algorithm='memetic' or 'mfea-uda'."
        )
    rows = np.flatnonzero(weights)
    given = {name: value for name, value in budget.items() if value is not None}
    count, defaults = part.plan(len(rows), given) if votes else (5, {})
    count = min(count, len(rows))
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
    result = run(part, tasks, seed=seed, **defaults | given)
    if votes:
        return result.parts["algorithm"].committee(), result
    return [result.best[int(np.argmin(result.history[-1]["validation"]))].network], result
