"""L-BFGS follows the user's gradient, for tasks with too many variables for `quasi-newton`'s matrix."""

import math
from dataclasses import dataclass, field

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals, empty
from evoframe_plugins.solvers.quasi_newton.gradients import call_users_gradient, suits_limited_memory
from evoframe_plugins.solvers.quasi_newton.line_search import LineSearch

_OPENING_SHARE, _LATER_SHARE = 100, 1
_MEMORY = 10  # Steps.
_FIRST_STEP = 0.1  # In the gene that moves most.


@dataclass(kw_only=True)
class _Descent:
    x: Reals
    gradient: Reals = field(default_factory=empty)
    direction: Reals = field(default_factory=empty)
    memory: list[tuple[Reals, Reals]] = field(default_factory=list)
    """The latest steps s, oldest first, each with the gradient's change y."""

    def point_at(self, step: float) -> Reals:
        return np.clip(self.x + step * self.direction, 0, 1)


@dataclass
class _State:
    descent: _Descent | None = None
    line: LineSearch | None = None
    polished: float = math.inf
    """The portfolio's best cost when the last descent ended."""


class LimitedMemory(ef.Solver):
    """Runs L-BFGS within the bounds, for over 100 variables and a task that has a gradient."""

    def start(self, context: ef.Context) -> None:
        self.tasks = context.tasks
        self.state = _State()

    def share(self, briefing: ef.Solver.Briefing) -> float:
        if not suits_limited_memory(briefing):
            return 0
        return _OPENING_SHARE if self.state.polished == math.inf else _LATER_SHARE

    def begin(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> None:
        """Start from the portfolio's best point if another solver has found that, and else from anywhere."""
        self.state.descent = _Descent(
            x=briefing.best if briefing.cost < self.state.polished else briefing.draw(1, rng)[0]
        )
        self.state.line = None

    def ask(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> Reals:
        descent, line = self.state.descent, self.state.line
        assert descent
        return np.array(list(map(descent.point_at, line.trials)) if line else [descent.x])

    def tell(self, briefing: ef.Solver.Briefing, told: ef.Population, rng: np.random.Generator) -> bool:
        descent, line, costs = self.state.descent, self.state.line, told.outcomes.costs.tolist()
        assert descent
        if line and line.tell(costs, briefing.batch):
            return True
        self.state.line = None
        if line is None and costs[0] < math.inf:
            self._start_line(descent, descent.x, costs[0], briefing)
        elif line and line.has_gained:
            self._start_line(descent, descent.point_at(line.steps[line.lowest]), line.merits[line.lowest], briefing)
        if self.state.line is None:
            self.state.polished = briefing.cost
        return self.state.line is not None

    def _start_line(self, descent: _Descent, x: Reals, cost: float, briefing: ef.Solver.Briefing) -> None:
        """Learn from the gradient at x, and begin a line search if there is a way downhill."""
        gradient = call_users_gradient(self.tasks[briefing.task], x, briefing)[:, 0]
        is_free = (gradient != 0) | ((x > 0) & (x < 1))  # A task gives 0 where a bound holds its variable.
        with np.errstate(all="ignore"):  # Huge costs overflow. The slope is then not finite, which ends the descent.
            if descent.gradient.size:
                descent.memory = [*descent.memory, (x - descent.x, gradient - descent.gradient)][-_MEMORY:]
            memory = [(s[is_free], y[is_free]) for s, y in descent.memory]
            descent.direction = np.zeros(len(x))
            descent.direction[is_free] = -_newton_step(gradient[is_free], [(s, y) for s, y in memory if s @ y > 0])
            slope = float(gradient @ descent.direction)
        descent.x, descent.gradient = x, gradient
        if -math.inf < slope < 0:
            self.state.line = LineSearch(slope=slope, is_exact=True, steps=[0.0], merits=[cost])
            self.state.line.aim(1, briefing.batch)


def _newton_step(gradient: Reals, memory: list[tuple[Reals, Reals]]) -> Reals:
    """Multiply the gradient by the estimate of the inverse Hessian, with the two-loop recursion."""
    if not memory:
        return gradient * (_FIRST_STEP / np.abs(gradient).max(initial=0))  # type: ignore[no-any-return]
    step, alphas = gradient, []
    for s, y in reversed(memory):
        alphas.append(s @ step / (s @ y))
        step = step - alphas[-1] * y
    s, y = memory[-1]
    step = step * (s @ y / (y @ y))
    for (s, y), alpha in zip(memory, reversed(alphas), strict=True):
        step = step + (alpha - y @ step / (s @ y)) * s
    return step
