"""This solver serves tasks with choices, whose genes are flat wherever they do not change the option."""

from dataclasses import dataclass, field

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Indices, Reals, empty
from evoframe_plugins.solvers.bayesian.gaussian_process import Designs, GaussianProcess
from evoframe_plugins.solvers.comparator import Comparator

_EARLY_SHARE, _LATE_SHARE = 100.0, 0.3
_EARLY, _MOST_EARLY = 0.7, 1000  # A share of the budget, and the most evaluations that it may be.
_FIRST, _KEPT, _CHILDREN = 30, 130, 300
_FAILURES_KEPT = 40
_EARLY_BATCH, _LATE_BATCH = 4, 20
_KAPPA = 1.5  # The mean κ of the lower confidence bound, in standard deviations.
_CAUTION = 0.5  # Deviations by which the child with κ = 0 must be expected to be feasible.
_GREED = 4  # The power of a uniform number that picks a parent's rank.
_CROWDING = 3  # The ranks that a design loses for each better one with the same options.
_LEARNING_GAP = 3  # Generations.
_COST, _VIOLATION, _MARGIN = range(3)  # The margin is the largest g: -inf if there is none, and +inf after a failure.


@dataclass
class _State:
    points: Reals | None = None
    """The designs that it keeps, best first."""
    outcomes: Reals = field(default_factory=empty)
    asked: Reals = field(default_factory=empty)
    log_scales: dict[str, Reals] = field(default_factory=dict)
    rounds: int = 0


class OptionSearch(ef.Solver):
    """Breeds many designs with choices, and lets a Gaussian process pick the few that are evaluated."""

    def start(self, context: ef.Context) -> None:
        self.context = context
        self.state = _State()

    def share(self, briefing: ef.Solver.Briefing) -> float:
        layout = self.context.encoding.tags.layout
        if not (layout and layout(briefing.task).choices):
            return 0
        return _EARLY_SHARE if _is_early(briefing) else _LATE_SHARE

    def begin(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> None:
        """Do nothing, since it never restarts."""

    def ask(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> Reals:
        layout, points = self.context.encoding.part.layout(briefing.task), self.state.points
        if points is None or len(points) < min(_FIRST, briefing.budget // 5):
            chosen = layout.designs(briefing.draw(max(briefing.batch, min(_FIRST // 3, briefing.budget // 10), 1), rng))
        else:
            parents = Designs(*layout.designs(points))
            children = Designs(*layout.designs(layout.points(*_breed(parents, layout.sizes, rng))))
            count = max(briefing.batch, _EARLY_BATCH if _is_early(briefing) else _LATE_BATCH)
            chosen = self._choose_children(parents, children, count)
        self.state.asked = np.asarray(layout.points(*chosen))
        return self.state.asked

    def tell(self, briefing: ef.Solver.Briefing, told: ef.Population, rng: np.random.Generator) -> bool:
        """Keep the designs best first, with the portfolio's best among them."""
        state = self.state
        margins = np.where(told.violations < np.inf, np.fmax.reduce(told.constraints, axis=1, initial=-np.inf), np.inf)
        points, outcomes = state.asked, np.column_stack((told.outcomes.costs, told.violations, margins))
        if state.points is not None:
            points, outcomes = np.vstack((state.points, points)), np.vstack((state.outcomes, outcomes))
        if not (points == briefing.best).all(axis=1).any():
            margin = briefing.violation if briefing.is_constrained else -np.inf
            points = np.vstack((points, briefing.best))
            outcomes = np.vstack((outcomes, [briefing.cost, briefing.violation, margin]))
        order = Comparator(self.context, briefing.task).order(
            ef.Outcomes.of(outcomes[:, _COST], outcomes[:, _VIOLATION])
        )
        if len(order) > _KEPT:
            failed = order[outcomes[order, _MARGIN] == np.inf][-_FAILURES_KEPT:]  # Or it would try there again.
            others = order[: len(order) - len(failed)]
            _, options = self.context.encoding.part.layout(briefing.task).designs(points[others])
            order = np.append(others[_keep_varied(options, _KEPT - len(failed))], failed)
        state.points, state.outcomes = points[order], outcomes[order]
        return True

    def _choose_children(self, parents: Designs, children: Designs, count: int) -> Designs:
        """Choose children whose cost may be lowest, of those that may be feasible. Those with a large κ explore."""
        costs, margins = self.state.outcomes[:, _COST], self.state.outcomes[:, _MARGIN]
        known = np.flatnonzero(costs < np.inf)
        cost, cost_deviation = self._predict("cost", parents.take(known), _warp_costs(costs[known]), children)
        margin = margin_deviation = np.zeros(len(cost))
        if margins.max() > 0:
            margin, margin_deviation = self._predict("margin", parents, _warp_margins(margins), children)
        self.state.rounds += 1
        is_taken = children.gaps(parents).sum(axis=2).min(axis=1) == 0
        chosen: list[int] = []
        for kappa in np.linspace(0, 2 * _KAPPA, count):
            excess = np.maximum(margin - (kappa / 2 - _CAUTION) * margin_deviation, 0)
            chosen.append(int(np.lexsort((cost - kappa * cost_deviation, excess, is_taken))[0]))
            is_taken[chosen[-1]] = True
        return children.take(np.array(chosen))

    def _predict(self, name: str, designs: Designs, values: Reals, children: Designs) -> tuple[Reals, Reals]:
        if not len(values):
            return np.zeros(len(children.numbers)), np.ones(len(children.numbers))
        first_scales = np.repeat([0.0, -2.0], [designs.numbers.shape[1], designs.options.shape[1]])
        model = GaussianProcess(designs, values, self.state.log_scales.get(name, first_scales))
        if self.state.rounds % _LEARNING_GAP == 0:
            model.learn_scales()
        self.state.log_scales[name] = model.log_scales
        return model.predict(children)


def _is_early(briefing: ef.Solver.Briefing) -> bool:
    return briefing.spent < min(_EARLY * briefing.budget, _MOST_EARLY)


def _breed(parents: Designs, sizes: list[int], rng: np.random.Generator) -> Designs:
    """Breed from parents that are sorted best first, with steps of every length, and a new option or two."""
    count, numbers = len(parents.numbers), parents.numbers.shape[1]
    own = parents.take((count * rng.random(_CHILDREN) ** _GREED).astype(np.intp))
    first, second = (parents.take((count * rng.random(_CHILDREN) ** 2).astype(np.intp)) for _ in range(2))
    lengths = 10 ** rng.uniform(-2.5, -0.5, (_CHILDREN, 1))
    jumps = lengths * rng.standard_normal((_CHILDREN, numbers)) * (rng.random((_CHILDREN, numbers)) < 0.6)
    differences = (rng.random((_CHILDREN, 1)) < 0.5) * rng.random((_CHILDREN, 1)) * (first.numbers - second.numbers)
    options = np.where(rng.random(own.options.shape) < 0.15, first.options, own.options)
    options = np.where(rng.random(options.shape) < 0.6 / len(sizes), rng.integers(sizes, size=options.shape), options)
    return Designs(np.clip(own.numbers + jumps + differences, 0, 1), options)


def _keep_varied(options: Indices, count: int) -> Indices:
    """Choose rows to keep of designs that are sorted best first, so that other options stay in the running."""
    rivals = np.tril((options[:, None] == options).all(axis=2), -1).sum(axis=1)
    return np.sort((np.arange(len(options)) + _CROWDING * rivals).argsort(kind="stable")[:count])


def _warp_costs(costs: Reals) -> Reals:
    """Compress high costs, since a few terrible ones would hide all other differences."""
    excess = costs / 2 - costs.min(initial=np.inf) / 2  # Halves cannot overflow.
    return np.log1p(np.minimum(excess / (np.median(excess) or 1), 1e300)) if len(costs) else costs


def _warp_margins(margins: Reals) -> Reals:
    """Compress margins, and keep their signs. A failure counts as a usual violation."""
    sizes = np.abs(margins[np.isfinite(margins)])
    usual = (np.median(sizes) if len(sizes) else 0) or 1
    margins = np.nan_to_num(margins, posinf=usual, neginf=-usual)
    return np.sign(margins) * np.log1p(np.abs(margins) / usual)
