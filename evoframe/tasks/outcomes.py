"""Turns what a task returns into what a search compares. Only this module handles signs, NaN and infinities."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.arrays import Indices, Reals
from evoframe.errors import EvoframeError
from evoframe.jit import kernel

Values = Reals
"""What a task returned for a batch, with its own signs. A failed evaluation has NaN.

It is flat for one objective without constraints. Otherwise it has a column for each objective, and then one for
each constraint g ≤ 0.
"""


@dataclass(eq=False)
class Outcomes:
    """Holds the results of some solutions, a row each. Lower is better, and whatever was not finite is +inf."""

    objectives: Reals
    """A cost for each objective. If one is not finite, all are +inf."""
    violations: Reals
    """The sum of the constraints' excesses: 0 if feasible, and +inf if the evaluation tells nothing."""
    constraints: Reals
    """Each g, which must be at most 0. An equality h is two of them: h - tolerance, and -h - tolerance."""

    @staticmethod
    def of(costs: Reals, violations: Reals | None = None) -> "Outcomes":
        """Make outcomes of one objective. Without `violations`, every finite cost is feasible."""
        if violations is None:
            if (row := _find_lowest_if_finite(costs)) >= 0:
                return _FiniteCosts(costs, row)
            finite = np.isfinite(costs)
            costs, violations = np.where(finite, costs, np.inf), np.where(finite, 0, np.inf)
        return Outcomes(costs[:, None], violations, np.empty((len(costs), 0)))

    def __iter__(self) -> Iterator[Reals]:
        return iter((self.objectives, self.violations, self.constraints))

    @property
    def costs(self) -> Reals:
        """The costs of the first objective."""
        return self.objectives[:, 0]

    @property
    def has_failures(self) -> bool:
        """True if any evaluation tells nothing."""
        return bool(self.violations.max(initial=0) == np.inf)

    @property
    def table(self) -> Reals:
        """The columns on which two evaluations must agree: the objectives, the violation, and each constraint."""
        return np.column_stack([*self])

    def order(self) -> Indices:
        """Return the rows from best to worst: the smaller violation comes first, and then the lower cost."""
        return np.lexsort((self.objectives[:, 0], self.violations))

    def best(self) -> tuple[int, tuple[float, float]]:
        """Return the first row of `order`, and its violation and cost, which compare in the same way."""
        row = int(self.objectives[:, 0].argmin())
        if self.violations.item(row):
            row = self.order().item(0)
        return row, (self.violations.item(row), self.objectives.item(row, 0))

    def take(self, rows: Indices | slice) -> "Outcomes":
        """Return the outcomes of these rows."""
        objectives, violations, constraints = self
        if isinstance(rows, slice):
            return Outcomes(objectives[rows], violations[rows], constraints[rows])
        return Outcomes(objectives.take(rows, 0), violations[rows], constraints.take(rows, 0))

    @staticmethod
    def join(*groups: "Outcomes") -> "Outcomes":
        """Put groups one after another. A group with fewer constraints than another gets NaN for the rest."""
        objectives, violations, constraints = zip(*groups, strict=True)
        if width := max([table.shape[1] for table in constraints]):
            constraints = tuple(_pad(table, width) for table in constraints)
        return Outcomes(np.concatenate(objectives), np.concatenate(violations), np.concatenate(constraints))


class _FiniteCosts(Outcomes):
    """Stands for the usual case, of finite costs and no constraints. The other tables are made when they are read."""

    costs: Reals = np.empty(0)
    has_failures = False

    def __init__(self, costs: Reals, lowest: int) -> None:
        self.costs = costs
        self._lowest = lowest

    objectives = property(lambda self: self.costs[:, None])
    violations = property(lambda self: np.zeros(len(self.costs)))
    constraints = property(lambda self: np.empty((len(self.costs), 0)))

    def best(self) -> tuple[int, tuple[float, float]]:
        return self._lowest, (0.0, self.costs.item(self._lowest))


def as_outcomes(values: Values, signs: NDArray[np.int64]) -> Outcomes:
    """Turn values into costs and violations.

    An infeasible solution needs no finite cost, since its violation still shows the way to the feasible ones.
    """
    if values.ndim == 1 and len(signs) == 1:
        return Outcomes.of(values if signs.item(0) > 0 else -values)
    if values.ndim == 1:  # Every evaluation failed, so the number of columns is not known.
        values = np.full((len(values), len(signs)), np.nan)
    objectives = np.multiply(values[:, : len(signs)], signs, order="C")
    constraints = values[:, len(signs) :]
    if not constraints.size and np.count_nonzero(np.isfinite(objectives)) == objectives.size:
        return Outcomes(objectives, np.zeros(len(values)), constraints)
    constraints = np.where(np.isnan(constraints), np.inf, constraints)
    with np.errstate(over="ignore"):
        violations = np.maximum(constraints, 0).sum(axis=1)
    finite = np.isfinite(objectives).all(axis=1)
    objectives[~finite] = np.inf
    violations[~finite & (violations == 0)] = np.inf
    return Outcomes(objectives, violations, constraints)


def as_values(returned: Any, count: int, task: str, hint: str = "", objectives: int = 1) -> Values:
    """Return a checked copy, as an objective may fill the same array again. `hint` follows a complaint of its shape."""
    if type(returned) is np.ndarray and returned.shape == (count,) and returned.dtype == np.float64 and objectives == 1:
        return returned.copy()
    values = as_reals(returned, f"The costs of task {task!r}")
    if objectives == 1 and values.shape in ((count,), (count, 1)):
        return values.reshape(count)
    if values.shape == (count, objectives) or values.size == count == 0:
        return values.reshape(count, objectives)
    wanted = "one cost" if objectives == 1 else f"a row of {objectives} costs"
    if values.ndim == 2 and len(values) == count:
        hint += f" If those are {values.shape[1]} objectives, say ef.Task(..., objectives={values.shape[1]})."
    raise EvoframeError(
        f"Task {task!r} needs {wanted} for each of {count} solutions, and got shape {values.shape}.{hint}"
    )


def as_reals(returned: Any, what: str) -> Reals:
    """Return a copy in float64, with NaN for whatever is masked."""
    try:
        if np.ma.isMaskedArray(returned):
            return np.ma.filled(returned.astype(np.float64), np.nan)
        return np.asarray(returned).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise EvoframeError(f"{what} must be real numbers, not {returned!r:.80}.") from error


@kernel
def _find_lowest_if_finite(costs: Reals) -> int:
    """Return the first row with the lowest cost, or -1 if any cost is not finite or there is none."""
    lowest = -1
    for row in range(len(costs)):
        if not np.isfinite(costs[row]):
            return -1
        if lowest < 0 or costs[row] < costs[lowest]:
            lowest = row
    return lowest


def _pad(table: Reals, width: int) -> Reals:
    missing = width - table.shape[1]
    return np.column_stack((table, np.full((len(table), missing), np.nan))) if missing else table
