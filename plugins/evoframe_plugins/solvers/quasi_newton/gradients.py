"""A quasi-Newton step needs gradients: the user's, or else finite differences."""

import math

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals

EPSILON = float(np.finfo(np.float64).eps)
_AXIS_STEP = 1e-8
_MOST_CONJUGATE_GENES = 100
_MOST_DENSE_GENES = 100


def move_along_axes(x: Reals) -> Reals:
    """Return a tiny move of each gene, away from the nearer bound."""
    return np.diag(np.where(x < 0.5, _AXIS_STEP, -_AXIS_STEP))


def move_along_columns(x: Reals, J: Reals, cost: float) -> Reals:
    """Return tiny moves along the columns of J, if the cube has room for them.

    The curvature is about 1 along each, so one length balances rounding and truncation in all directions.
    """
    if len(x) > _MOST_CONJUGATE_GENES:
        return move_along_axes(x)
    moves = J.T * (2 * math.sqrt(EPSILON * abs(cost)))
    lengths = np.abs(moves).max(axis=1, keepdims=True)
    if not lengths.all():
        return move_along_axes(x)
    moves *= np.clip(lengths, 1e-12, 1e-5) / lengths
    return moves if (np.abs(x + moves - 0.5) <= 0.5).all() else move_along_axes(x)


def solve_gradient(moves: Reals, rises: Reals) -> Reals:
    """Return the slopes that give these rises, a column for each function."""
    if np.count_nonzero(moves) == np.count_nonzero(moves.diagonal()):
        return rises / moves.diagonal()[:, None]
    try:
        return np.asarray(np.linalg.solve(moves, rises), np.float64)
    except np.linalg.LinAlgError:
        return np.full_like(rises, np.nan)


def call_users_gradient(task: ef.BaseTask, x: Reals, briefing: ef.Solver.Briefing) -> Reals:
    """Return the task's own gradient, as one column. It is charged as a trainer's is."""
    assert isinstance(task, ef.Task)
    widths, slopes = task.upper - task.lower, np.empty(len(x))
    objective, solution, _ = task.descent(task.lower + x * widths, math.inf)
    objective.gradient(solution, slopes)
    briefing.charge += round(objective.spent())
    return (slopes * widths)[:, None]


def suits_limited_memory(briefing: ef.Solver.Briefing) -> bool:
    # With the user's gradient a step takes few evaluations, and a large matrix would take nearly all its time.
    return briefing.has_gradient and not briefing.is_noisy and briefing.genes > _MOST_DENSE_GENES
