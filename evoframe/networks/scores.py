"""What a population scores on rows: a loss for trainers, a score with no gradient, or a user's function."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvaluationError, EvoframeError, check_choice, name_of
from evoframe.networks.architecture import Architecture
from evoframe.networks.kernels import scores as kernels
from evoframe.networks.kernels.fitness import population_losses
from evoframe.networks.kernels.layers import LOSSES
from evoframe.networks.kernels.outputs import tiled_outputs
from evoframe.networks.kernels.plans import Kind
from evoframe.networks.kernels.threads import map_on_threads
from evoframe.networks.kernels.tiles import TiledRows, as_tiles
from evoframe.networks.rows import Rows
from evoframe.tasks.outcomes import as_values

Floats = NDArray[np.float32]
Values = NDArray[np.float64]
Loss = str | Callable[..., float]
Scorer = Callable[[Architecture, Floats], Values]
"""From an architecture and rows of flat weights to a value for each, which is NaN where a weight is not finite."""

CLASS_SCORES = (*kernels.TALLIED, "auc")
SCORES = (*CLASS_SCORES, "mae")

_SORTING_WORK = 1000  # For a row, in multiply-adds.
_prepared: WeakKeyDictionary[Rows, dict[tuple[str, int], Scorer]] = WeakKeyDictionary()


def is_maximised(loss: Loss) -> bool:
    return loss in CLASS_SCORES


def positive_class(classes: NDArray[Any] | None, labels: NDArray[Any]) -> int:
    """Of two classes, the index of the one whose F1 counts: 1 or True if that is the second, and else the rarer."""
    if classes is None or len(classes) != 2 or classes[1] in (1, "1"):
        return 1
    return int(np.mean(labels == classes[1]) <= 0.5)


def check_loss(loss: Loss, classes: NDArray[Any] | None, rows_by_role: Mapping[str, Rows | None]) -> None:
    if not callable(loss):
        check_choice("loss", loss, (*LOSSES, *SCORES))
    if loss in CLASS_SCORES and classes is None:
        raise EvoframeError(f"The score {loss!r} needs classes, and y holds amounts. Use 'mse' or 'mae'.")
    for role, rows in rows_by_role.items():
        if rows is not None and loss == "auc" and np.count_nonzero(_supports(rows.targets, rows.weights)) < 2:
            raise EvoframeError(f"AUC needs rows of two classes or more, and the {role} rows are all of one.")
        if rows is not None and callable(loss):
            _weighted(loss, rows)


def scorer(loss: Loss, rows: Rows, positive: int = 1) -> Scorer:
    if callable(loss):
        return partial(_by_function, _weighted(loss, rows), _squeezed(rows.targets[rows.counted]), rows.tiled)
    if loss not in CLASS_SCORES:
        return partial(_mean_loss, loss, rows.tiled)
    known = _prepared.get(rows) or _prepared.setdefault(rows, {})
    if (loss, positive) not in known:
        known[loss, positive] = _AreaUnderCurve(rows) if loss == "auc" else _Tallied(loss, rows, positive)
    return known[loss, positive]


def _mean_loss(loss: str, tiled: TiledRows, shape: Architecture, population: Floats) -> Values:
    return population_losses([kind_of(shape, loss, tiled)], [np.ascontiguousarray(population, np.float32)], [tiled])


def kind_of(shape: Architecture, loss: str, tiled: TiledRows) -> Kind:
    return shape.sizes, shape.activation, shape.output, loss, tiled.rows


class _Tallied:
    def __init__(self, score: str, rows: Rows, positive: int) -> None:
        # Equal weights become ones, so that the tallies are exact and equal scores tie.
        weights = (rows.weights[rows.counted] / rows.weights.max()).astype(np.float32)
        self._tiled = rows.tiled._replace(shares=as_tiles(weights[:, None], pad=0))
        self._supports = _supports(rows.targets[rows.counted], weights)
        self._score = kernels.TALLIED.index(score)
        self._only = positive if len(self._supports) == 2 else -1

    def __call__(self, shape: Architecture, population: Floats) -> Values:
        tallies, scores = _mean_loss("mistakes", self._tiled, shape, population), np.empty(len(population))
        kernels.from_tallies(self._score, tallies, self._supports, self._only, scores)
        return scores


class _AreaUnderCurve:
    """With more than two classes, the mean over those that the rows have, each against the rest."""

    def __init__(self, rows: Rows) -> None:
        weights, targets = rows.weights[rows.counted], rows.targets[rows.counted]
        self._tiled = rows.tiled
        self._curves = {
            unit: (weights * column, weights * (1 - column)) for unit, column in enumerate(targets.T) if column.any()
        }

    def __call__(self, shape: Architecture, population: Floats) -> Values:
        work = len(population) * self._tiled.rows * (shape.weight_count + _SORTING_WORK * len(self._curves))
        return np.array(map_on_threads(lambda member: self._area(shape, population[member]), len(population), work))

    def _area(self, shape: Architecture, weights: Floats) -> float:
        if not np.isfinite(weights).all():
            return np.nan
        outputs, packed, total = _outputs(shape, weights, self._tiled), np.empty(self._tiled.rows, np.int64), 0.0
        for unit, (positives, negatives) in self._curves.items():
            kernels.pack_for_sorting(np.ascontiguousarray(outputs[:, unit]), packed)
            packed.sort()
            total += kernels.area_under_curve(packed, positives, negatives)
        return total / len(self._curves)


def _by_function(
    loss: Callable[..., float], targets: Floats, tiled: TiledRows, shape: Architecture, population: Floats
) -> Values:
    def cost(weights: Floats) -> float:
        outputs = _squeezed(_outputs(shape, weights, tiled))
        try:
            returned = loss(targets.copy(), outputs)
        except Exception as error:
            raise EvaluationError(
                f"The loss {name_of(loss)}, given targets and outputs shaped {outputs.shape}, raised {error!r}."
            ) from error
        return as_values([returned], 1, str(shape), " A loss gives one number for all the rows.").item()

    return np.array([cost(weights) if np.isfinite(weights).all() else np.nan for weights in population])


def _weighted(loss: Callable[..., float], rows: Rows) -> Callable[..., float]:
    weights = rows.weights[rows.counted]
    if (weights == weights[0]).all():
        return loss
    if "sample_weight" not in inspect.signature(loss).parameters:
        raise EvoframeError(f"The rows have weights, so the loss {name_of(loss)} needs a parameter sample_weight.")
    weights.setflags(write=False)
    return partial(loss, sample_weight=weights)


def _outputs(shape: Architecture, weights: Floats, tiled: TiledRows) -> Floats:
    return tiled_outputs(weights, shape.sizes, shape.activation, shape.output, tiled.inputs)[: tiled.rows]


def _squeezed(columns: Floats) -> Floats:
    return columns[:, 0] if columns.shape[1] == 1 else columns


def _supports(targets: Floats, weights: NDArray[np.floating]) -> Values:
    """The weight of each class's rows."""
    one_hot = np.hstack([1 - targets, targets]) if targets.shape[1] == 1 else targets
    return weights.astype(np.float64) @ one_hot
