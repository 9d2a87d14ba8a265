"""A portfolio runs several solvers on one task, and shares the task's budget among them."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals, empty

_FAVOURED_SHARE = 8  # More, for each unit of its own claim up to 1.
_LOOKAHEAD = 20  # Evaluations. A solver whose share is tiny waits until it is owed about this many.
_LEAST_BLIND_BATCH = 10
_FIRST_SPREAD = 0.2
_OPEN_BUDGET = 50_000  # Evaluations to plan for when only time or a target limits the run.
_USUAL_GENERATION = 20  # Its evaluations, when the budget counts generations.


@dataclass(kw_only=True)
class Portfolio:
    """Holds the state of the schedule. The solvers are parts of the run, and each saves its own."""

    briefing: ef.Solver.Briefing
    is_running: list[bool]
    """False for each solver that must begin, or restart, before it is asked."""
    owed: list[float]
    """The evaluations by which each solver is behind its share."""
    favoured: int | None = None
    """The solver that made the latest gain, until it restarts."""
    is_settled: bool = False
    """True once a favoured solver has searched until it gave up."""
    points: Reals = field(default_factory=empty)
    """The last generation."""
    turns: list[tuple[int, int]] = field(default_factory=list)
    """The solvers whose points it starts with, each with their number."""
    migrants: int = 0
    """The number of points from outside the portfolio that it ends with."""

    @classmethod
    def of(cls, solvers: Sequence[ef.Solver], briefing: ef.Solver.Briefing) -> "Portfolio":
        return cls(briefing=briefing, is_running=[False] * len(solvers), owed=[0.0] * len(solvers))

    def ask(self, solvers: Sequence[ef.Solver], migrants: Reals, rng: np.random.Generator) -> Reals:
        self.turns, self.migrants = [], len(migrants)
        batches = self._take_turns(solvers, rng) if self.briefing.violation < np.inf else [self._draw_blindly(rng)]
        self.points = np.concatenate((*batches, migrants))
        return self.points

    def tell(self, solvers: Sequence[ef.Solver], told: ef.Population, rng: np.random.Generator) -> int | None:
        """Hear the generation. If a migrant is the new best point, return its place among the migrants."""
        briefing, size = self.briefing, len(told.costs)
        briefing.spent += size
        row = self._take_best(told.outcomes)
        first_migrant = size - self.migrants
        migrant = None if row is None or row < first_migrant else row - first_migrant
        briefing.accepted_migrants += migrant is not None

        start = 0
        for at, count in self.turns:
            if row is not None and start <= row < start + count:
                self.favoured = at
            own = told if count == size else told.take(np.arange(start, start + count))
            start += count
            self.is_running[at] = bool(solvers[at].tell(briefing, own, rng))
            if self.favoured == at and not self.is_running[at]:
                self.favoured = None
                self.is_settled |= briefing.spent > 2 * briefing.genes + 10
        return migrant

    def _take_turns(self, solvers: Sequence[ef.Solver], rng: np.random.Generator) -> list[Reals]:
        """Ask whichever solver is owed most, and then others until there are points for all the workers.

        Each solver has the share that it claims, and the favoured one has more.
        """
        briefing = self.briefing
        claims = [solver.share(briefing) for solver in solvers]
        if self.favoured is not None and claims[self.favoured]:
            claims[self.favoured] += _FAVOURED_SHARE * min(claims[self.favoured], 1)
        if not any(claims):
            return [briefing.draw(briefing.batch, rng)]
        total = sum(claims)
        shares = [claim / total for claim in claims]
        queue = [at for at, share in enumerate(shares) if share]
        queue.sort(key=lambda at: self.owed[at] + _LOOKAHEAD * shares[at], reverse=True)

        batches: list[Reals] = []
        for at in queue:
            if not self.is_running[at]:
                solvers[at].begin(briefing, rng)
                self.is_running[at] = True
            points = solvers[at].ask(briefing, rng)
            batches.append(points)
            self.turns.append((at, len(points)))
            self.owed = [owed + share * len(points) for owed, share in zip(self.owed, shares, strict=True)]
            self.owed[at] -= len(points)
            if sum(map(len, batches)) >= briefing.batch:
                break
        return batches

    def _draw_blindly(self, rng: np.random.Generator) -> Reals:
        """Draw random points, since nothing says where to look until one has an outcome that is finite."""
        briefing = self.briefing
        if briefing.spent:
            return rng.random((max(briefing.batch, _LEAST_BLIND_BATCH), briefing.genes))
        if self.migrants:
            return briefing.draw(max(briefing.batch - self.migrants, 0), rng)
        points = briefing.draw(briefing.batch, rng)
        # The first is near the middle and not on it, where many test functions would give their optimum away.
        points[0] = 0.5 + _FIRST_SPREAD * (points[0] - 0.5)
        return points

    def _take_best(self, outcomes: ef.Outcomes) -> int | None:
        """Keep the generation's best point if it is the best so far. Return its row, unless it gains only rounding."""
        briefing = self.briefing
        row, (violation, cost) = outcomes.best()
        record = (np.inf, np.inf) if briefing.is_noisy else (briefing.violation, briefing.cost)
        if violation == np.inf or (violation, cost) >= record:
            return None
        briefing.best, briefing.violation, briefing.cost = self.points[row], violation, cost
        return row if (violation, cost + 1e-11 * abs(cost)) < record else None


def start_solvers(
    context: ef.Context, index: int, specs: Sequence[ef.Spec]
) -> tuple[list[ef.Solver], ef.Solver.Briefing]:
    """Start a task's solvers, and write the briefing that they start with."""
    solvers = [context.part("solver", spec) for spec in specs]
    task, genes = context.tasks[index], int(context.encoding.reads[index].sum())
    batch = least_batch(context)
    horizon = context.horizon(batch)
    grid, has_gradient = np.zeros(genes), False
    if isinstance(task, ef.Task) and task.default_encoding == "box" and task.dimension == genes:
        grid = task.integers / (task.upper - task.lower + 1)
        has_gradient = bool(task.gradient and task.objective) and not grid.any() and not task.is_constrained
    elif layout := context.encoding.tags.layout:
        grid = layout(index).grid
    briefing = ef.Solver.Briefing(
        task=index,
        grid=grid,
        has_gradient=has_gradient,
        is_noisy=bool(task.noisy),
        is_constrained=task.is_constrained,
        is_precise=context.encoding.lower.dtype == np.float64,
        batch=batch,
        budget=_OPEN_BUDGET if horizon is None else max(horizon + 1, 1) * batch,
        best=np.full(genes, 0.5),
    )
    if not any(solver.share(briefing) > 0 for solver in solvers):
        raise ef.EvoframeError(f"None of these solvers suits task {task.name!r}. Add 'cma-es'.")
    return solvers, briefing


def counts_evaluations(context: ef.Context) -> bool:
    """Say whether the budget of evaluations would end a run of tiny generations, and not that of generations."""
    evaluations, generations, *_ = context.budget
    return evaluations is not None and (generations is None or evaluations // 2 <= generations)


def least_batch(context: ef.Context) -> int:
    """Return the smallest generation. A budget of generations would be wasted on generations of one point."""
    return 1 if counts_evaluations(context) or context.budget.generations is None else _USUAL_GENERATION


def starting_width(context: ef.Context, index: int, rng: np.random.Generator) -> float:
    """Return the width to start in. A network starts narrower than the cube, as large weights saturate its units."""
    encoding, solutions = context.encoding, context.tasks[index].start_from(10, rng)
    if solutions is not None:
        with suppress(ef.EvoframeError):  # They do not fit between the bounds, so the cube is not too wide.
            genomes = encoding.encode(solutions, encoding.sample(10, rng), index)
            deviations = (genomes.std(axis=0) / (encoding.upper - encoding.lower))[encoding.reads[index]]
            return min(math.sqrt(12) * float(np.median(deviations)), 1) or 1
    return 1
