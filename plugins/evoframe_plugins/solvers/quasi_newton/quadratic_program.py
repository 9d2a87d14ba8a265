"""This finds the step that a quadratic model takes under linear constraints."""

import numpy as np

from evoframe_plugins.arrays import Reals


def constrained_step(gradient: Reals, G: Reals, b: Reals) -> tuple[Reals, Reals] | None:
    """Return the u that minimises ½ uᵀu + gradientᵀu where G u ≤ b, and the multipliers, or None if there is none.

    Rows join the problem only once a step has broken them, since most constraints are far from active.
    """
    u, multipliers = -gradient, np.zeros(len(b))
    is_watched = np.zeros(len(b), np.bool_)
    while (is_broken := (G @ u > b) & ~is_watched).any():
        is_watched |= is_broken
        nearest = _least_distance(G[is_watched], b[is_watched] + G[is_watched] @ gradient)
        if nearest is None:
            return None
        u, multipliers[is_watched] = nearest[0] - gradient, nearest[1]
    if (is_active := multipliers > 0).any():
        # u is a difference of large vectors, so rounding has moved it off the constraints that it should lie on.
        norms = np.linalg.norm(G[is_active], axis=1)
        u = u + np.linalg.lstsq(G[is_active] / norms[:, None], (b - G @ u)[is_active] / norms)[0]
    return u, multipliers


def _least_distance(G: Reals, d: Reals) -> tuple[Reals, Reals] | None:
    """Find the shortest v with G v ≤ d, and its multipliers, by Lawson and Hanson's non-negative least squares."""
    from scipy.optimize import nnls

    norms = np.linalg.norm(G, axis=1)
    if not norms.all():
        return None
    scale = np.abs(d / norms).max() or 1.0
    E = -np.vstack((G.T, d / scale)) / norms
    target = np.append(np.zeros(G.shape[1]), 1)
    if not np.isfinite(E).all():
        return None
    try:
        weights = nnls(E, target, maxiter=10 * len(d))[0]
    except RuntimeError:  # It went round in circles, on rows that are nearly parallel.
        return None
    residual = E @ weights - target
    if residual[-1] > -1e-12:
        return None
    return -scale * residual[:-1] / residual[-1], -scale * weights / residual[-1] / norms
