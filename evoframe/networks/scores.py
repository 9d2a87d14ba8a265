"""This scores populations on rows, by a differentiable loss, a score with no gradient, or a user's function."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from evoframe.arrays import Floats, Reals
from evoframe.errors import EvaluationError, EvoframeError, check_choice, name_of
from evoframe.jit import kernel
from evoframe.networks.architecture import Architecture
from evoframe.networks.kernels.fitness import Workload, network_outputs, population_losses
from evoframe.networks.kernels.layers import LOSSES
from evoframe.networks.kernels.threads import map_on_threads
from evoframe.networks.kernels.tiles import TiledRows, as_tiles
from evoframe.networks.rows import Rows
from evoframe.tasks.outcomes import as_values

Loss = str | Callable[..., float]
Scorer = Callable[[Architecture, Floats], Reals]
"""A function from an architecture and rows of flat weights to their values, or NaN where a weight is not finite."""

_CONFUSION_SCORES = ("accuracy", "balanced-accuracy", "f1")
_ACCURACY, _BALANCED_ACCURACY, _F1 = range(len(_CONFUSION_SCORES))
CLASS_SCORES = (*_CONFUSION_SCORES, "auc")
SCORES = (*CLASS_SCORES, "mae")

_SORTING_WORK = 1000  # Sorting costs about this many multiply-adds a row.
_prepared: WeakKeyDictionary[Rows, dict[tuple[str, int], Scorer]] = WeakKeyDictionary()


def is_maximised(loss: Loss) -> bool:
    return loss in CLASS_SCORES


def positive_class(classes: NDArray[Any] | None, labels: NDArray[Any]) -> int:
    """Return which of two classes F1 counts as positive: the second if it is 1 or True, and else the rarer."""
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
            _bind_sample_weight(loss, rows)


def scorer(loss: Loss, rows: Rows, positive: int = 1) -> Scorer:
    if callable(loss):
        return partial(_custom_loss, _bind_sample_weight(loss, rows), _squeeze(rows.targets[rows.counted]), rows.tiled)
    if loss not in CLASS_SCORES:
        return partial(_mean_loss, loss, rows.tiled)
    known = _prepared.get(rows) or _prepared.setdefault(rows, {})
    if (loss, positive) not in known:
        known[loss, positive] = _AreaUnderCurve(rows) if loss == "auc" else _ConfusionScore(loss, rows, positive)
    return known[loss, positive]


def _mean_loss(loss: str, tiled: TiledRows, shape: Architecture, population: Floats) -> Reals:
    return population_losses([workload_of(shape, loss, tiled)], [np.ascontiguousarray(population, np.float32)], [tiled])


def workload_of(shape: Architecture, loss: str, tiled: TiledRows) -> Workload:
    return shape.sizes, shape.activation, shape.output, loss, tiled.rows


class _ConfusionScore:
    """Computes accuracy, balanced accuracy or F1, from each class's false negatives and false positives."""

    def __init__(self, score: str, rows: Rows, positive: int) -> None:
        # Equal weights become ones, so that the tallies are exact and equal scores tie.
        weights = (rows.weights[rows.counted] / rows.weights.max()).astype(np.float32)
        self._tiled = rows.tiled._replace(shares=as_tiles(weights[:, None], pad=0))
        self._supports = _supports(rows.targets[rows.counted], weights)
        self._score = _CONFUSION_SCORES.index(score)
        self._only = positive if len(self._supports) == 2 else -1

    def __call__(self, shape: Architecture, population: Floats) -> Reals:
        tallies, scores = _mean_loss("mistakes", self._tiled, shape, population), np.empty(len(population))
        _score_tallies(self._score, tallies, self._supports, self._only, scores)
        return scores


class _AreaUnderCurve:
    """Computes the ROC AUC. With more than two classes, it averages one against the rest over those in the rows."""

    def __init__(self, rows: Rows) -> None:
        weights, targets = rows.weights[rows.counted], rows.targets[rows.counted]
        self._tiled = rows.tiled
        self._curves = {
            unit: (weights * column, weights * (1 - column)) for unit, column in enumerate(targets.T) if column.any()
        }

    def __call__(self, shape: Architecture, population: Floats) -> Reals:
        work = len(population) * self._tiled.rows * (shape.weight_count + _SORTING_WORK * len(self._curves))
        return np.array(map_on_threads(lambda member: self._area(shape, population[member]), len(population), work))

    def _area(self, shape: Architecture, weights: Floats) -> float:
        if not np.isfinite(weights).all():
            return np.nan
        outputs, packed, total = _outputs(shape, weights, self._tiled), np.empty(self._tiled.rows, np.int64), 0.0
        for unit, (positives, negatives) in self._curves.items():
            _pack_for_sorting(np.ascontiguousarray(outputs[:, unit]), packed)
            packed.sort()
            total += _area_under_curve(packed, positives, negatives)
        return total / len(self._curves)


def _custom_loss(
    loss: Callable[..., float], targets: Floats, tiled: TiledRows, shape: Architecture, population: Floats
) -> Reals:
    def cost(weights: Floats) -> float:
        outputs = _squeeze(_outputs(shape, weights, tiled))
        try:
            returned = loss(targets.copy(), outputs)
        except Exception as error:
            raise EvaluationError(
                f"The loss {name_of(loss)}, given targets and outputs shaped {outputs.shape}, raised {error!r}."
            ) from error
        return as_values([returned], 1, str(shape), " A loss gives one number for all the rows.").item()

    return np.array([cost(weights) if np.isfinite(weights).all() else np.nan for weights in population])


def _bind_sample_weight(loss: Callable[..., float], rows: Rows) -> Callable[..., float]:
    weights = rows.weights[rows.counted]
    if (weights == weights[0]).all():
        return loss
    if "sample_weight" not in inspect.signature(loss).parameters:
        raise EvoframeError(f"The rows have weights, so the loss {name_of(loss)} needs a parameter sample_weight.")
    weights.setflags(write=False)
    return partial(loss, sample_weight=weights)


def _outputs(shape: Architecture, weights: Floats, tiled: TiledRows) -> Floats:
    return network_outputs(weights, shape.sizes, shape.activation, shape.output, tiled.inputs, tiled.rows)


def _squeeze(columns: Floats) -> Floats:
    return columns[:, 0] if columns.shape[1] == 1 else columns


def _supports(targets: Floats, weights: NDArray[np.floating]) -> Reals:
    """Return the total weight of each class's rows."""
    one_hot = np.hstack([1 - targets, targets]) if targets.shape[1] == 1 else targets
    return weights.astype(np.float64) @ one_hot


@kernel
def _score_tallies(score: int, tallies: Reals, supports: Reals, only: int, scores: Reals) -> None:
    """Fill in each network's score, from the `tallies` of `strip_mistakes` and the weight of each class's rows.

    A score is the mean over the classes for which it is defined, or that of the class `only` if this is not negative.
    """
    width = len(tallies) // max(len(scores), 1)
    for member in range(len(scores)):
        own, gained, possible = tallies[member * width : (member + 1) * width], 0.0, 0.0
        for kind, support in enumerate(supports):
            if width == 2:  # One output: what it misses of one class is a false alarm of the other.
                misses, alarms = own[1 - kind], own[kind]
            else:
                misses, alarms = own[2 * kind], own[2 * kind + 1]
            hits = max(support - misses, 0.0)
            if score == _ACCURACY:
                gained += hits
                possible += support
            elif score == _BALANCED_ACCURACY and support:
                gained += hits / support
                possible += 1
            elif score == _F1 and support + alarms and (only < 0 or kind == only):
                gained += 2 * hits / (hits + support + alarms)
                possible += 1
        scores[member] = np.nan if np.isnan(own[0]) else gained / possible if possible else 0


@kernel
def _pack_for_sorting(outputs: Floats, packed: NDArray[np.int64]) -> None:
    """Write integers that sort as the outputs do, with the row in the low bits. That is faster than argsort."""
    for row in range(len(packed)):
        bits = np.int64(np.float32(outputs[row] + np.float32(0)).view(np.int32))  # The sum turns -0 into 0.
        packed[row] = (bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | row


@kernel
def _area_under_curve(packed: NDArray[np.int64], positives: Reals, negatives: Reals) -> float:
    """Return the AUC, from the sorted rows and their weights as positives and as negatives. A tie counts half."""
    area = all_positives = below = tied_positives = tied_negatives = 0.0
    for place in range(len(packed)):
        row = packed[place] & 0xFFFFFFFF
        tied_positives += positives[row]
        tied_negatives += negatives[row]
        if place + 1 == len(packed) or packed[place + 1] >> 32 != packed[place] >> 32:
            area += tied_positives * (below + tied_negatives / 2)
            all_positives += tied_positives
            below += tied_negatives
            tied_positives = tied_negatives = 0.0
    return area / (all_positives * below)
