"""Evaluates a generation of CMA-ES only until a model can be trusted to rank the rest, as lq-CMA-ES does."""

import math
from dataclasses import dataclass, field

import numpy as np

from evoframe_plugins.arrays import Indices, Reals, empty
from evoframe_plugins.solvers.cma.cma import Cma
from evoframe_plugins.solvers.cma.quadratic_model import Quadratic, agreement, full_size

_TRUSTED = 0.85  # Kendall's τ between the model and the latest evaluations.
_LATEST = 15
_MEMORY = 2  # Evaluations for each term of a full quadratic.


@dataclass(kw_only=True)
class SurrogatePrescreening:
    points: Reals = field(default_factory=empty)
    """The generation."""
    costs: Reals = field(default_factory=empty)
    waiting: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    """The rows that have no cost yet, most promising first."""
    known: Reals | None = None
    """The latest evaluations, oldest first: a point and then its cost. None if no model is wanted."""
    model: Quadratic | None = None

    def open(self, points: Reals, is_modelled: bool) -> None:
        if not is_modelled:
            self.known = self.model = None
        elif self.known is None:
            self.known = np.empty((0, points.shape[1] + 1))
        self.points = points
        self.costs = np.full(len(points), np.inf)
        self.waiting = self.model(points).argsort(kind="stable") if self.model else np.arange(len(points))

    def ask(self, batch: int) -> Reals:
        """Return the next points: with a model, as many as have been evaluated already, in whole batches."""
        done = len(self.points) - len(self.waiting)
        count = math.ceil(max(done, 1) / batch) * batch if self.model else len(self.waiting)
        return self.points.take(self.waiting[:count], 0)

    def tell(self, costs: Reals, cma: Cma) -> None:
        """Hear their costs. Once none is waiting, `costs` has those of the whole generation, real or modelled."""
        rows, self.waiting = self.waiting[: len(costs)], self.waiting[len(costs) :]
        self.costs[rows] = costs
        if self.known is None:
            return
        is_usable = np.abs(costs) < 1e100
        memory = max(_MEMORY * full_size(len(cma.m)), len(self.points))
        self.known = np.concatenate((self.known, np.column_stack((self.points[rows], costs))[is_usable]))[-memory:]
        whitening = (cma.B / (cma.sigma * cma.D)) @ cma.B.T
        fitted = Quadratic.fit(self.known[:, :-1], self.known[:, -1], self.points.mean(axis=0), whitening)
        self.model = fitted if is_usable.all() else None
        if not (self.model and len(self.waiting)):
            return
        predicted = self.model(self.points)
        latest = self.known[-max(_LATEST, len(self.points) - len(self.waiting)) :]
        if agreement(self.model(latest[:, :-1]), latest[:, -1].copy()) >= _TRUSTED:
            self.costs = predicted - predicted.min() + self.costs.min()
            self.waiting = self.waiting[:0]
        else:
            self.waiting = self.waiting[predicted[self.waiting].argsort(kind="stable")]
