"""An augmented Lagrangian lets CMA-ES sit on a constraint with samples on both sides of it."""

from dataclasses import dataclass

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals

_STIFFNESS = 1.5
_PACE = 0.2  # The learning rate of γ.
_MOST_PUSH = 3  # Spreads of g that γ answers to in one generation.


@dataclass(kw_only=True)
class Lagrangian:
    """The merit is L = f + Σ (γ h + ω h² / 2), where h = max(g, -γ / ω) for each constraint g ≤ 0.

    Ours: ω is set from each generation's spreads, so that it needs no scale of its own.
    """

    gamma: Reals | None = None

    def merits(self, f: Reals, g: Reals) -> Reals:
        """Return L for each point of a generation, which γ then learns from. A point that failed gets +inf."""
        is_usable = (np.abs(f) < 1e100) & (np.abs(g) < 1e100).all(axis=1)
        merits = np.full(len(f), np.inf)
        if is_usable.any():
            f, g = f[is_usable], g[is_usable]
            gamma = np.zeros(g.shape[1]) if self.gamma is None else self.gamma
            spreads = g.std(axis=0) + 1e-15 * np.abs(g).max(axis=0) + 1e-50
            omega = _STIFFNESS * (np.std(f + g @ gamma) + 1e-15 * np.abs(f).max() + 1e-50) / spreads**2
            h = np.maximum(g, -gamma / omega)
            merits[is_usable] = f + h @ gamma + (h * h) @ omega / 2
            push = np.clip(g.mean(axis=0), -_MOST_PUSH * spreads, _MOST_PUSH * spreads)
            self.gamma = np.clip(gamma + _PACE * omega * push, 0, 1e100)
        return merits


def own_constraints(told: ef.Population) -> Reals:
    """Return the constraints without the columns that only other tasks have."""
    g = told.constraints
    return g.compress(~np.isnan(g[0]), axis=1) if g.size else g
