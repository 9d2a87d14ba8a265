"""A quasi-Newton solver on finite differences. With constraints it is sequential quadratic programming."""

import math
from dataclasses import asdict, dataclass, field

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.solvers.lagrangian import own_constraints
from evoframe_plugins.solvers.quasi_newton.gradients import (
    EPSILON,
    along_axes,
    along_columns,
    explaining,
    from_user,
    suits_limited_memory,
)
from evoframe_plugins.solvers.quasi_newton.line_search import LineSearch
from evoframe_plugins.solvers.quasi_newton.quadratic_program import constrained_step
from evoframe_plugins.solvers.stateful import State, Stateful, nothing

_OPENING_SHARE, _LATER_SHARE = 100, 0.25
_SHARE_FOR_DESIGNS = 2  # Constraints tie real variables to whole ones, and no other solver moves both in step.
_MOST_OPENING = 0.4  # Of the budget.
_FIRST_STEP = 0.1  # In each gene.
_BOLDNESS = 20  # BFGS soon mends steps that are too long, and only slowly those that are too short.
_OUT_OF_REACH = 30  # Times the gain of its last three steps.
_MOST_GENES = 1000
_LEAST_SEARCH = 2  # Evaluations after a gradient's, without which it would be of no use.
_AMPLE_BUDGET = 1000  # Evaluations a gene. Past them its share fades, since its small generations are slow to run.
_MARGIN = 4e-15  # How far inside a constraint, in genes, a step aims, so that rounding leaves it feasible.


@dataclass(kw_only=True)
class _Descent:
    """One attempt. Only the real genes move: vectors and matrices but `x` and `points` leave the others out."""

    x: Reals
    first_step: float
    is_polish: bool
    """Whether it began at the team's best point."""
    shape: Reals | None
    """What the team knew of J, up to a factor."""
    f: float = math.inf
    c: Reals = field(default_factory=nothing)
    """The constraints at x."""
    J: Reals = field(default_factory=nothing)
    """J Jᵀ estimates the inverse Hessian of the Lagrangian."""
    slopes: Reals = field(default_factory=nothing)
    """A column for the gradient of f, and one for that of each constraint."""
    multipliers: Reals = field(default_factory=nothing)
    penalties: Reals = field(default_factory=nothing)
    u: Reals = field(default_factory=nothing)
    """The last step was J u."""
    points: Reals = field(default_factory=nothing)
    """Those last asked for."""
    tried: list[tuple[Reals, float, Reals]] = field(default_factory=list)
    """x, f and c at each step of the line search."""
    trail: list[float] = field(default_factory=list)
    """f after each line search."""


class QuasiNewton(Stateful, ef.Solver):
    """BFGS on finite differences, with a linear model of each constraint, from the best point or a random one."""

    def start(self, context: ef.Context) -> None:
        self.tasks = context.tasks
        self.descent: _Descent | None = None
        self.line: LineSearch | None = None
        self.is_first = True
        self.polished = (math.inf, math.inf)
        """The violation and cost of the team's best point when it last began there."""

    def share(self, briefing: ef.Solver.Briefing) -> float:
        suits = briefing.is_precise and not briefing.is_noisy and briefing.genes <= _MOST_GENES
        if not suits or not briefing.has_reals or suits_limited_memory(briefing):
            return 0
        if not (self.line or briefing.has_gradient or briefing.affords(briefing.genes + _LEAST_SEARCH)):
            return 0
        if self.is_first and briefing.spent < _MOST_OPENING * briefing.budget:
            return _OPENING_SHARE
        share = _SHARE_FOR_DESIGNS if briefing.is_constrained and briefing.has_integers else _LATER_SHARE
        return share / max(briefing.spent / (_AMPLE_BUDGET * briefing.genes), 1) ** 2

    def begin(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> None:
        """From the team's best point if that is new. Otherwise from near it, or from anywhere."""
        step = _FIRST_STEP * briefing.width
        is_polish = (briefing.violation, briefing.cost + 1e-12 * abs(briefing.cost)) < self.polished
        if is_polish:
            x = briefing.best
            self.polished = briefing.violation, briefing.cost
        elif briefing.has_integers and rng.random() < 0.5:
            x = _neighbour(briefing.best, briefing.grid, rng)
        elif rng.random() < 0.5:
            step *= 10 ** rng.uniform(-1.5, 0)
            x = np.clip(briefing.best + 2 * step * rng.standard_normal(briefing.genes), 0, 1)
        else:
            x = briefing.draw(1, rng)[0]
        shape = briefing.shape if is_polish and not briefing.has_integers else None
        self.descent = _Descent(x=x, first_step=step, is_polish=is_polish, shape=shape)
        self.line = None

    def ask(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> Reals:
        assert self.descent
        descent, is_real = self.descent, briefing.is_real
        x = descent.x[is_real]
        if self.line:
            moves = np.outer(self.line.trials, descent.J @ descent.u)
        elif not descent.J.size:  # x itself has no cost yet.
            moves = np.zeros((1, len(x))) if briefing.has_gradient else np.vstack((np.zeros(len(x)), along_axes(x)))
        elif descent.multipliers.any():
            moves = along_axes(x)
        else:
            moves = along_columns(x, descent.J, descent.f)
        descent.points = moved = (x + moves).clip(0, 1)
        if briefing.has_integers:
            descent.points = np.tile(descent.x, (len(moves), 1))
            descent.points[:, is_real] = moved
        return descent.points

    def tell(self, briefing: ef.Solver.Briefing, told: ef.Population, rng: np.random.Generator) -> bool:
        assert self.descent
        f, c = told.objectives[:, 0], own_constraints(told)
        if self.descent.J.size and c.shape[1] != len(self.descent.c):  # Every evaluation failed.
            c = np.full((len(f), len(self.descent.c)), np.inf)
        with np.errstate(all="ignore"):  # Huge costs overflow. The step is then not finite, which ends the attempt.
            if self.line:
                goes_on = self._search(self.descent, self.line, f, c, briefing)
            else:
                goes_on = self._plan(self.descent, self._slopes(self.descent, f, c, briefing), briefing)
        if not goes_on and not self.descent.trail and self.descent.is_polish:  # Any gain was a finite difference's.
            self.polished = briefing.violation, briefing.cost
        self.is_first &= goes_on
        return goes_on

    def _slopes(self, descent: _Descent, f: Reals, c: Reals, briefing: ef.Solver.Briefing) -> Reals:
        points = descent.points
        if not descent.J.size:
            descent.f, descent.c = f.item(0), c[0]
            points, f, c = points[1:], f[1:], c[1:]
        if briefing.has_gradient:
            return self._users_slopes(descent, briefing)
        moves = (points - descent.x)[:, briefing.is_real]
        return explaining(moves, np.column_stack((f - descent.f, c - descent.c)))

    def _users_slopes(self, descent: _Descent, briefing: ef.Solver.Briefing) -> Reals:
        task = self.tasks[briefing.task]
        return from_user(task, descent.x, briefing) if descent.f < np.inf else np.full((briefing.genes, 1), np.nan)

    def _plan(self, descent: _Descent, slopes: Reals, briefing: ef.Solver.Briefing) -> bool:
        """Learn from the gradients at x, and choose a direction."""
        if not np.isfinite(slopes).all():
            return False
        if descent.J.size:
            descent.J = _updated(descent, slopes)
        else:
            descent.J = _first_guess(descent, slopes[:, 0])
            descent.penalties = np.zeros(len(descent.c))
        descent.slopes = slopes

        self.line = _direction(descent, descent.x[briefing.is_real])
        if self.line:
            self.line.aim(1, _trials(briefing))
            descent.tried = [(descent.x, descent.f, descent.c)]
        return self.line is not None

    def _search(self, descent: _Descent, line: LineSearch, f: Reals, c: Reals, briefing: ef.Solver.Briefing) -> bool:
        descent.tried += zip(descent.points, f.tolist(), c, strict=True)
        merits = f + np.maximum(c, 0) @ descent.penalties
        if line.tell(np.where(np.isfinite(merits), merits, np.inf).tolist(), _trials(briefing)):
            return True
        self.line = None
        if not line.has_gained:
            return False
        descent.x, descent.f, descent.c = descent.tried[line.lowest]
        descent.u = line.steps[line.lowest] * descent.u
        descent.trail.append(line.merits[line.lowest])
        if _has_learned(descent, briefing):
            briefing.shape = descent.J
        if _is_outrun(descent, briefing):
            return False
        return not briefing.has_gradient or self._plan(descent, self._users_slopes(descent, briefing), briefing)

    def saved(self) -> State:
        descent, line = self.descent and asdict(self.descent), self.line and asdict(self.line)
        return {"descent": descent, "line": line, "is_first": self.is_first, "polished": self.polished}

    def restore(self, state: State) -> None:
        self.descent = state["descent"] and _Descent(**state["descent"])
        self.line = state["line"] and LineSearch(**state["line"])
        self.is_first = state["is_first"]
        self.polished = state["polished"]


def _neighbour(x: Reals, grid: Reals, rng: np.random.Generator) -> Reals:
    """With one or two whole numbers changed by 1. Such a move often pays only once the real genes have followed."""
    moves = np.zeros(len(x))
    moves[rng.choice(np.flatnonzero(grid), 2)] = rng.choice([-1, 1], 2)
    return np.clip(x + moves * grid, 0, 1)


def _trials(briefing: ef.Solver.Briefing) -> int:
    """Steps to try at once. Beside the finite differences of many genes, a few more cost little."""
    return briefing.batch if briefing.has_gradient else max(briefing.batch, briefing.genes // 15)


def _has_learned(descent: _Descent, briefing: ef.Solver.Briefing) -> bool:
    """Whether J is worth passing on. The last steps of a descent gain so little that rounding spoils it."""
    trail = descent.trail
    if len(trail) < max(briefing.genes / 3, 2) or briefing.has_integers or descent.multipliers.any():
        return False
    return descent.f <= briefing.cost and trail[-2] - trail[-1] > 1e-7 * (trail[0] - trail[-1])


def _is_outrun(descent: _Descent, briefing: ef.Solver.Briefing) -> bool:
    """Whether its recent gains are nothing beside the way to the team's best."""
    trail = descent.trail
    if len(trail) < 4 or briefing.violation > 0:
        return False
    return trail[-1] - briefing.cost > _OUT_OF_REACH * abs(trail[-4] - trail[-1])


def _first_guess(descent: _Descent, gradient: Reals) -> Reals:
    """A J whose step has the length asked for."""
    J = np.eye(len(gradient)) if descent.shape is None else descent.shape / np.abs(descent.shape).max()
    length = np.linalg.norm(J @ (gradient @ J)) or 1.0
    return J * np.sqrt(descent.first_step * math.sqrt(len(gradient)) / length)  # type: ignore[no-any-return]


def _updated(descent: _Descent, slopes: Reals) -> Reals:
    """The BFGS update of J Jᵀ. The step s and the gradient's change y are in coordinates where J is the identity."""
    J, s = descent.J, descent.u
    y = (slopes - descent.slopes) @ np.append(1, descent.multipliers) @ J
    if s @ y < 1e-3 * (s @ s):  # Powell's damping keeps the curvature positive.
        theta = 0.8 * (s @ s) / (s @ s - s @ y)
        y = theta * y + (1 - theta) * s
    s_s, s_y = s @ s, s @ y
    tau = max(np.sqrt(s_s / s_y), 1)  # Where the curvature was overrated along the step, it probably is elsewhere too.
    if len(descent.trail) == 1:
        tau = tau * _BOLDNESS if descent.shape is None else np.sqrt(s_s / s_y)
    return tau * J + np.outer(J @ s, s / np.sqrt(s_s * s_y) - tau * y / s_y)  # type: ignore[no-any-return]


def _direction(descent: _Descent, x: Reals) -> LineSearch | None:
    """Set u to the model's best step within the cube and the constraints. None if there is nothing to gain."""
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
