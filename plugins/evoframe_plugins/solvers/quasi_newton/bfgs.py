"""This quasi-Newton solver works on finite differences. With constraints it is sequential quadratic programming."""

import math
from dataclasses import dataclass, field

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals, empty
from evoframe_plugins.solvers.lagrangian import own_constraints
from evoframe_plugins.solvers.quasi_newton.gradients import (
    EPSILON,
    call_users_gradient,
    move_along_axes,
    move_along_columns,
    solve_gradient,
    suits_limited_memory,
)
from evoframe_plugins.solvers.quasi_newton.line_search import LineSearch
from evoframe_plugins.solvers.quasi_newton.quadratic_program import constrained_step

_OPENING_SHARE, _LATER_SHARE = 100, 0.25
_SHARE_FOR_DESIGNS = 2  # Constraints tie real variables to whole ones, and no other solver moves both in step.
_MOST_OPENING = 0.4  # A share of the budget.
_FIRST_STEP = 0.1  # In each gene.
_FIRST_GROWTH = 20  # BFGS soon mends steps that are too long, and only slowly those that are too short.
_OUT_OF_REACH = 30  # Times the gain of its last three steps.
_MOST_GENES = 1000
_LEAST_SEARCH = 2  # Evaluations after a gradient's, without which it would be of no use.
_AMPLE_BUDGET = 1000  # Evaluations a gene. Past them its share fades, since its small generations are slow to run.
_MARGIN = 4e-15  # How far inside a constraint, in genes, a step aims, so that rounding leaves it feasible.


@dataclass(kw_only=True)
class _Descent:
    """Holds one descent. Only the real genes move: vectors and matrices but `x` and `points` leave the others out."""

    x: Reals
    first_step: float
    is_polish: bool
    """True if it began at the portfolio's best point."""
    shape: Reals | None
    """The J that the portfolio knew, up to a factor."""
    f: float = math.inf
    c: Reals = field(default_factory=empty)
    """The constraints at x."""
    J: Reals = field(default_factory=empty)
    """J Jᵀ estimates the inverse Hessian of the Lagrangian."""
    slopes: Reals = field(default_factory=empty)
    """A column for the gradient of f, and one for that of each constraint."""
    multipliers: Reals = field(default_factory=empty)
    penalties: Reals = field(default_factory=empty)
    u: Reals = field(default_factory=empty)
    """The last step was J u."""
    points: Reals = field(default_factory=empty)
    """The points that were last asked for."""
    tried: list[tuple[Reals, float, Reals]] = field(default_factory=list)
    """The x, f and c at each step of the line search."""
    merits: list[float] = field(default_factory=list)
    """The merit after each line search."""


@dataclass
class _State:
    descent: _Descent | None = None
    line: LineSearch | None = None
    is_first: bool = True
    polished: tuple[float, float] = (math.inf, math.inf)
    """The violation and cost of the portfolio's best point when a descent last began there."""


class QuasiNewton(ef.Solver):
    """Runs BFGS on finite differences, with a linear model of each constraint, from the best point or a random one."""

    def start(self, context: ef.Context) -> None:
        self.tasks = context.tasks
        self.state = _State()

    def share(self, briefing: ef.Solver.Briefing) -> float:
        suits = briefing.is_precise and not briefing.is_noisy and briefing.genes <= _MOST_GENES
        if not suits or not briefing.has_reals or suits_limited_memory(briefing):
            return 0
        if not (self.state.line or briefing.has_gradient or briefing.affords(briefing.genes + _LEAST_SEARCH)):
            return 0
        if self.state.is_first and briefing.spent < _MOST_OPENING * briefing.budget:
            return _OPENING_SHARE
        share = _SHARE_FOR_DESIGNS if briefing.is_constrained and briefing.has_integers else _LATER_SHARE
        return share / max(briefing.spent / (_AMPLE_BUDGET * briefing.genes), 1) ** 2

    def begin(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> None:
        """Start from the portfolio's best point if that is new, and otherwise from near it, or from anywhere."""
        step = _FIRST_STEP * briefing.width
        is_polish = (briefing.violation, briefing.cost + 1e-12 * abs(briefing.cost)) < self.state.polished
        if is_polish:
            x = briefing.best
            self.state.polished = briefing.violation, briefing.cost
        elif briefing.has_integers and rng.random() < 0.5:
            x = _neighbour(briefing.best, briefing.grid, rng)
        elif rng.random() < 0.5:
            step *= 10 ** rng.uniform(-1.5, 0)
            x = np.clip(briefing.best + 2 * step * rng.standard_normal(briefing.genes), 0, 1)
        else:
            x = briefing.draw(1, rng)[0]
        shape = briefing.shape if is_polish and not briefing.has_integers else None
        self.state.descent = _Descent(x=x, first_step=step, is_polish=is_polish, shape=shape)
        self.state.line = None

    def ask(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> Reals:
        descent, line, is_real = self.state.descent, self.state.line, briefing.is_real
        assert descent
        x = descent.x[is_real]
        if line:
            moves = np.outer(line.trials, descent.J @ descent.u)
        elif not descent.J.size:  # x itself has no cost yet.
            moves = (
                np.zeros((1, len(x))) if briefing.has_gradient else np.vstack((np.zeros(len(x)), move_along_axes(x)))
            )
        elif descent.multipliers.any():
            moves = move_along_axes(x)
        else:
            moves = move_along_columns(x, descent.J, descent.f)
        descent.points = moved = (x + moves).clip(0, 1)
        if briefing.has_integers:
            descent.points = np.tile(descent.x, (len(moves), 1))
            descent.points[:, is_real] = moved
        return descent.points

    def tell(self, briefing: ef.Solver.Briefing, told: ef.Population, rng: np.random.Generator) -> bool:
        descent, line = self.state.descent, self.state.line
        assert descent
        f, c = told.objectives[:, 0], own_constraints(told)
        if descent.J.size and c.shape[1] != len(descent.c):  # Every evaluation failed.
            c = np.full((len(f), len(descent.c)), np.inf)
        with np.errstate(all="ignore"):  # Huge costs overflow. The step is then not finite, which ends the descent.
            if line:
                goes_on = self._search(descent, line, f, c, briefing)
            else:
                goes_on = self._plan(descent, self._slopes(descent, f, c, briefing), briefing)
        if not goes_on and not descent.merits and descent.is_polish:  # Any gain was a finite difference's.
            self.state.polished = briefing.violation, briefing.cost
        self.state.is_first &= goes_on
        return goes_on

    def _slopes(self, descent: _Descent, f: Reals, c: Reals, briefing: ef.Solver.Briefing) -> Reals:
        points = descent.points
        if not descent.J.size:
            descent.f, descent.c = f.item(0), c[0]
            points, f, c = points[1:], f[1:], c[1:]
        if briefing.has_gradient:
            return self._users_slopes(descent, briefing)
        moves = (points - descent.x)[:, briefing.is_real]
        return solve_gradient(moves, np.column_stack((f - descent.f, c - descent.c)))

    def _users_slopes(self, descent: _Descent, briefing: ef.Solver.Briefing) -> Reals:
        task = self.tasks[briefing.task]
        return (
            call_users_gradient(task, descent.x, briefing)
            if descent.f < np.inf
            else np.full((briefing.genes, 1), np.nan)
        )

    def _plan(self, descent: _Descent, slopes: Reals, briefing: ef.Solver.Briefing) -> bool:
        """Learn from the gradients at x, and choose a direction."""
        if not np.isfinite(slopes).all():
            return False
        if descent.J.size:
            descent.J = _update_bfgs(descent, slopes)
        else:
            descent.J = _first_guess(descent, slopes[:, 0])
            descent.penalties = np.zeros(len(descent.c))
        descent.slopes = slopes

        self.state.line = _choose_direction(descent, descent.x[briefing.is_real])
        if self.state.line:
            self.state.line.aim(1, _count_trials(briefing))
            descent.tried = [(descent.x, descent.f, descent.c)]
        return self.state.line is not None

    def _search(self, descent: _Descent, line: LineSearch, f: Reals, c: Reals, briefing: ef.Solver.Briefing) -> bool:
        descent.tried += zip(descent.points, f.tolist(), c, strict=True)
        merits = f + np.maximum(c, 0) @ descent.penalties
        if line.tell(np.where(np.isfinite(merits), merits, np.inf).tolist(), _count_trials(briefing)):
            return True
        self.state.line = None
        if not line.has_gained:
            return False
        descent.x, descent.f, descent.c = descent.tried[line.lowest]
        descent.u = line.steps[line.lowest] * descent.u
        descent.merits.append(line.merits[line.lowest])
        if _has_learned(descent, briefing):
            briefing.shape = descent.J
        if _is_outrun(descent, briefing):
            return False
        return not briefing.has_gradient or self._plan(descent, self._users_slopes(descent, briefing), briefing)


def _neighbour(x: Reals, grid: Reals, rng: np.random.Generator) -> Reals:
    """Change one or two whole numbers by 1. Such a move often pays only once the real genes have followed."""
    moves = np.zeros(len(x))
    moves[rng.choice(np.flatnonzero(grid), 2)] = rng.choice([-1, 1], 2)
    return np.clip(x + moves * grid, 0, 1)


def _count_trials(briefing: ef.Solver.Briefing) -> int:
    """Return how many steps to try at once. Beside the finite differences of many genes, a few more cost little."""
    return briefing.batch if briefing.has_gradient else max(briefing.batch, briefing.genes // 15)


def _has_learned(descent: _Descent, briefing: ef.Solver.Briefing) -> bool:
    """Say whether J is worth passing on. The last steps of a descent gain so little that rounding spoils it."""
    merits = descent.merits
    if len(merits) < max(briefing.genes / 3, 2) or briefing.has_integers or descent.multipliers.any():
        return False
    return descent.f <= briefing.cost and merits[-2] - merits[-1] > 1e-7 * (merits[0] - merits[-1])


def _is_outrun(descent: _Descent, briefing: ef.Solver.Briefing) -> bool:
    """Say whether its recent gains are nothing beside the way to the portfolio's best."""
    merits = descent.merits
    if len(merits) < 4 or briefing.violation > 0:
        return False
    return merits[-1] - briefing.cost > _OUT_OF_REACH * abs(merits[-4] - merits[-1])


def _first_guess(descent: _Descent, gradient: Reals) -> Reals:
    """Return a J whose step has the length asked for."""
    J = np.eye(len(gradient)) if descent.shape is None else descent.shape / np.abs(descent.shape).max()
    length = np.linalg.norm(J @ (gradient @ J)) or 1.0
    return J * np.sqrt(descent.first_step * math.sqrt(len(gradient)) / length)  # type: ignore[no-any-return]


def _update_bfgs(descent: _Descent, slopes: Reals) -> Reals:
    """Return the updated J. The step s and the gradient's change y are in coordinates where J is the identity."""
    J, s = descent.J, descent.u
    y = (slopes - descent.slopes) @ np.append(1, descent.multipliers) @ J
    if s @ y < 1e-3 * (s @ s):  # Powell's damping keeps the curvature positive.
        theta = 0.8 * (s @ s) / (s @ s - s @ y)
        y = theta * y + (1 - theta) * s
    s_s, s_y = s @ s, s @ y
    tau = max(np.sqrt(s_s / s_y), 1)  # Where the curvature was overrated along the step, it probably is elsewhere too.
    if len(descent.merits) == 1:
        tau = tau * _FIRST_GROWTH if descent.shape is None else np.sqrt(s_s / s_y)
    return tau * J + np.outer(J @ s, s / np.sqrt(s_s * s_y) - tau * y / s_y)  # type: ignore[no-any-return]


def _choose_direction(descent: _Descent, x: Reals) -> LineSearch | None:
    """Set u to the model's best step within the cube and the constraints, or return None if none would gain."""
    J, c, A = descent.J, descent.c, descent.slopes[:, 1:].T
    gradient, excess = J.T @ descent.slopes[:, 0], np.maximum(c, 0)
    G = np.vstack((A @ J, J, -J))
    room = -c - _MARGIN * np.linalg.norm(A, axis=1)
    if not (np.isfinite(G).all() and np.isfinite(gradient).all()):
        return None
    for mended in 1, 0.5, 0.1, 0.01:  # The share of the violation to remove, where the models allow no more.
        if found := constrained_step(gradient, G, np.concatenate((room + (1 - mended) * excess, 1 - x, x))):
            break
    else:
        return None
    descent.u, multipliers = found
    descent.multipliers = multipliers[: len(c)]
    descent.penalties = np.maximum(1.5 * descent.multipliers, (descent.penalties + 1.5 * descent.multipliers) / 2)
    penalty = float(descent.penalties @ excess)
    slope = float(gradient @ descent.u) - mended * penalty
    if not slope < -(0 if excess.any() else 4 * EPSILON * abs(descent.f)):
        return None
    return LineSearch(slope=slope, is_exact=not descent.multipliers.any(), steps=[0.0], merits=[descent.f + penalty])
