"""Fits target encodings: each level's effect on the target, with the other columns held fixed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.arrays import Floats, Indices, Reals

_BACKFITTING_ROUNDS = 3
_MOST_CLASSES = 16
_RIDGE = 3.0


def fit_target_encoding(
    levels: list[Indices], counts: list[int], others: Floats, y: NDArray[Any], weights: Reals, folds: Indices
) -> tuple[list[Reals], Reals]:
    """Return a table of encodings for each column, and each row's out-of-fold encodings.

    A row is trained on the latter, so its own target never reaches its inputs. A column with `count` levels has one
    more for an unknown or missing cell, which is encoded as 0. `others` are the inputs from the other columns.
    """
    targets = _standardise_targets(y, weights)
    weights = weights / weights.mean()
    tables = _backfit(levels, counts, others, targets, weights)
    out_of_fold = np.zeros((len(y), len(levels) * targets.shape[1]))
    for fold in range(folds.max() + 1):
        rows = folds == fold
        without = _backfit(levels, counts, others, targets, weights * ~rows)
        out_of_fold[rows] = np.hstack([table[column[rows]] for table, column in zip(without, levels, strict=True)])
    return tables, out_of_fold


def _standardise_targets(y: NDArray[Any], weights: Reals) -> Reals:
    """Standardise a numeric target, or indicators of the commonest classes. One column is enough for two classes."""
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


def _backfit(levels: list[Indices], counts: list[int], others: Floats, targets: Reals, weights: Reals) -> list[Reals]:
    """Fit an additive model: in turn, a ridge regression on `others` and each column's mean residual by level."""
    design = np.column_stack([others, np.ones(len(others), np.float32)])
    weighted = design.T * weights.astype(np.float32)
    inverse = np.linalg.pinv(weighted @ design + _RIDGE * np.eye(design.shape[1]), hermitian=True)
    tables = [np.zeros((count + 1, targets.shape[1])) for count in counts]
    for _ in range(_BACKFITTING_ROUNDS):
        residuals = targets - sum(table[column] for table, column in zip(tables, levels, strict=True))
        coefficients = inverse @ (weighted @ residuals.astype(np.float32))
        residuals -= design @ coefficients.astype(np.float32)
        for table, column in zip(tables, levels, strict=True):
            residuals += table[column]
            known = weights * (column < len(table) - 1)
            table[:] = np.transpose([_shrink_means(column, len(table), values, known) for values in residuals.T])
            residuals -= table[column]
    return tables


def _shrink_means(column: Indices, count: int, values: Reals, weights: Reals) -> Reals:
    """Return each level's mean, shrunk towards 0 as far as its noise warrants (a one-way random-effects model)."""
    sizes = np.bincount(column, weights, count)
    seen = np.count_nonzero(sizes)
    total = sizes.sum()
    if seen < 2 or total <= seen:
        return np.zeros(count)
    means = np.bincount(column, weights * values, count) / np.where(sizes > 0, sizes, 1)
    within = weights @ (values - means[column]) ** 2 / (total - seen)
    between = max(sizes @ means**2 - seen * within, 0) / total
    return np.asarray(means * sizes * between / (sizes * between + within + 1e-12))
