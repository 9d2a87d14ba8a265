"""Target encoding: what each level of a wide category adds to the target, with the other columns held fixed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.tables.splitting import Indices, deal_folds

Floats = NDArray[np.float64]

_FOLDS = 10
_ROUNDS = 3  # Of backfitting.
_MOST_CLASSES = 16
_RIDGE = 3.0


def fit_effects(
    levels: list[Indices],
    counts: list[int],
    others: NDArray[np.float32],
    y: NDArray[Any],
    weights: Floats,
    bundles: Indices,
    rng: np.random.Generator,
) -> tuple[list[Floats], Floats]:
    """For each column a table of effects, and for each row the effects that the rows of other folds show.

    A row is trained on the latter, so its own target never reaches its inputs. A column with `count` levels has one
    more for an unknown or missing cell, whose effect is 0. `others` are the inputs from the other columns.
    """
    targets = _standard_targets(y, weights)
    weights = weights / weights.mean()
    tables = _backfit(levels, counts, others, targets, weights)
    crossed = np.zeros((len(y), len(levels) * targets.shape[1]))
    folds = deal_folds(y, bundles, _FOLDS, rng)
    for fold in range(folds.max() + 1):
        rows = folds == fold
        without = _backfit(levels, counts, others, targets, weights * ~rows)
        crossed[rows] = np.hstack([table[column[rows]] for table, column in zip(without, levels, strict=True)])
    return tables, crossed


def _standard_targets(y: NDArray[Any], weights: Floats) -> Floats:
    """The amount, or for the commonest classes whether the row is of it. One column is enough for two classes."""
    if y.dtype.kind == "f":
        targets = y[:, None]
    else:
        classes, sizes = np.unique(y, return_counts=True)
        kept = 1 if len(classes) == 2 else _MOST_CLASSES
        commonest = classes[np.argsort(-sizes, kind="stable")[:kept]]
        targets = (y[:, None] == commonest).astype(float)
    centred = targets - np.average(targets, axis=0, weights=weights)
    deviations = np.sqrt(np.average(centred**2, axis=0, weights=weights))
    return np.asarray(centred / np.where(deviations > 0, deviations, 1))


def _backfit(
    levels: list[Indices], counts: list[int], others: NDArray[np.float32], targets: Floats, weights: Floats
) -> list[Floats]:
    """An additive model: in turn, a ridge regression on the other inputs and each column's means of what is left."""
    design = np.column_stack([others, np.ones(len(others), np.float32)])
    weighted = design.T * weights.astype(np.float32)
    inverse = np.linalg.pinv(weighted @ design + _RIDGE * np.eye(design.shape[1]), hermitian=True)
    tables = [np.zeros((count + 1, targets.shape[1])) for count in counts]
    for _ in range(_ROUNDS):
        left = targets - sum(table[column] for table, column in zip(tables, levels, strict=True))
        coefficients = inverse @ (weighted @ left.astype(np.float32))
        left -= design @ coefficients.astype(np.float32)
        for table, column in zip(tables, levels, strict=True):
            left += table[column]
            known = weights * (column < len(table) - 1)
            table[:] = np.transpose([_shrunk_means(column, len(table), values, known) for values in left.T])
            left -= table[column]
    return tables


def _shrunk_means(column: Indices, count: int, values: Floats, weights: Floats) -> Floats:
    """Each level's mean, pulled towards 0 as far as its noise warrants (a one-way random-effects model)."""
    sizes = np.bincount(column, weights, count)
    seen = np.count_nonzero(sizes)
    total = sizes.sum()
    if seen < 2 or total <= seen:
        return np.zeros(count)
    means = np.bincount(column, weights * values, count) / np.where(sizes > 0, sizes, 1)
    within = weights @ (values - means[column]) ** 2 / (total - seen)
    between = max(sizes @ means**2 - seen * within, 0) / total
    return np.asarray(means * sizes * between / (sizes * between + within + 1e-12))
