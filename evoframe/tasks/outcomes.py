"""From what a task returns to what a search compares. Signs and numbers that are not finite are handled only here."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvoframeError

Values = NDArray[np.float64]
"""What a task returned for a batch, with its own signs. A failed evaluation has NaN.

It is flat for one objective without constraints. Otherwise it has a column for each objective, and then one for
each constraint g ≤ 0.
"""
Costs = NDArray[np.float64]


class Details(NamedTuple):
    """What one cost cannot say, with a row for each solution."""

    objectives: Costs
    """A cost for each objective. If one is not finite, all are +inf."""
    violations: Costs
    """The sum of the constraints' excesses: 0 if feasible, and +inf if the evaluation tells nothing."""
    constraints: Costs
    """Each g, which must be at most 0. An equality h is two of them: h - tolerance, and -h - tolerance."""

    def take(self, rows: Any) -> "Details":
        objectives, violations, constraints = self
        if isinstance(rows, slice):
            return Details(objectives[rows], violations[rows], constraints[rows])
        return Details(objectives.take(rows, 0), violations[rows], constraints.take(rows, 0))


class Outcomes(NamedTuple):
    """For each solution of one task's batch. Lower is better, and whatever was not finite is +inf."""

    costs: Costs
    """Of the first objective."""
    are_finite: bool
    validation: Costs | None = None
    details: Details | None = None
    """Only with constraints or several objectives."""

    @property
    def table(self) -> Costs:
        """All that two evaluations of a solution must agree on."""
        if self.details is None:
            return self.costs
        return np.column_stack((self.details.objectives, self.details.violations))


def as_values(returned: Any, count: int, task: str, hint: str = "", objectives: int = 1) -> Values:
    """A checked copy, since an objective may fill the same array again. `hint` follows a complaint about its shape."""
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


def as_reals(returned: Any, what: str) -> Values:
    """A copy. What is masked becomes NaN."""
    try:
        if np.ma.isMaskedArray(returned):
            return np.ma.filled(returned.astype(np.float64), np.nan)
        return np.asarray(returned).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise EvoframeError(f"{what} must be real numbers, not {returned!r:.80}.") from error


def as_outcomes(values: Values, sign: int, validation: Values | None = None) -> Outcomes:
    """For one objective without constraints."""
    costs = values if sign > 0 else -values
    finite = np.isfinite(costs)
    are_finite = not len(costs) or finite.item(finite.argmin())  # Several times as quick as all().
    if not are_finite:
        costs = np.where(finite, costs, np.inf)
    if validation is not None:
        validation = np.where(finite & np.isfinite(validation), sign * validation, np.inf)
    return Outcomes(costs, are_finite, validation)


def as_detailed_outcomes(values: Values, signs: NDArray[np.int64]) -> Outcomes:
    """An infeasible solution needs no finite cost: its violation still shows the way to the feasible ones."""
    if values.ndim == 1:  # Every evaluation failed, so the number of columns is not known.
        values = np.full((len(values), len(signs)), np.nan)
    objectives = np.multiply(values[:, : len(signs)], signs, order="C")
    constraints = values[:, len(signs) :]
    if not constraints.size and np.count_nonzero(np.isfinite(objectives)) == objectives.size:
        return Outcomes(objectives[:, 0].copy(), True, None, Details(objectives, np.zeros(len(values)), constraints))
    constraints = np.where(np.isnan(constraints), np.inf, constraints)
    with np.errstate(over="ignore"):
        violations = np.maximum(constraints, 0).sum(axis=1)
    finite = np.isfinite(objectives).all(axis=1)
    objectives[~finite] = np.inf
    violations[~finite & (violations == 0)] = np.inf
    are_finite = bool(np.isfinite(violations).all())
    return Outcomes(objectives[:, 0].copy(), are_finite, None, Details(objectives, violations, constraints))
