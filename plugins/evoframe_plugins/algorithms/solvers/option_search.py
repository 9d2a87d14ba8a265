"""A search for tasks with choices, whose genes are flat wherever they do not change the option."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.algorithms.solvers.gaussian_process import Designs, GaussianProcess
from evoframe_plugins.algorithms.solvers.judge import Judge, Scores
from evoframe_plugins.arrays import Reals
from evoframe_plugins.encodings.named import Named

_EARLY_SHARE, _LATE_SHARE = 100.0, 0.3
_EARLY, _MOST_EARLY = 0.7, 1000  # A share of the budget, and the most evaluations that it may be.
_FIRST, _KEPT, _CHILDREN = 30, 130, 300
_EARLY_BATCH, _LATE_BATCH = 4, 20
_BOLDNESS = 1.5  # Deviations, in the lower confidence bound.
_GREED = 4  # The power of a uniform number that picks a parent's rank.
_CROWDING = 3  # The ranks that a design loses for each better one with the same options.
_LEARNING_GAP = 3  # Generations.


class OptionSearch(ef.Solver):
    """For tasks with choices: it breeds many children from its designs, and a Gaussian process picks a few to try."""

    def start(self, context: ef.Context) -> None:
        self.context = context
        self.state: dict[str, Any] = {"points": None, "scores": None, "asked": None, "log_scales": None, "rounds": 0}

    def share(self, briefing: ef.Solver.Briefing) -> float:
        encoding = self.context.encoding.part
        if not isinstance(encoding, Named) or not encoding.layout(briefing.task).choices:
            return 0
        return _EARLY_SHARE if _is_early(briefing) else _LATE_SHARE

    def begin(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> None:
        """It has one attempt, which never ends."""

    def ask(self, briefing: ef.Solver.Briefing, rng: np.random.Generator) -> Reals:
        layout, points = self.context.encoding.part.layout(briefing.task), self.state["points"]
        if points is None or len(points) < min(_FIRST, briefing.budget // 5):
            chosen = layout.designs(briefing.draw(max(briefing.batch, min(_FIRST // 3, briefing.budget // 10), 1), rng))
        else:
            parents = Designs(*layout.designs(points))
            children = Designs(*layout.designs(layout.points(*_bred(parents, layout.sizes, rng))))
            count = max(briefing.batch, _EARLY_BATCH if _is_early(briefing) else _LATE_BATCH)
            chosen = self._most_promising(parents, children, count, briefing)
        self.state["asked"] = layout.points(*chosen)
        return self.state["asked"]  # type: ignore[no-any-return]

    def tell(self, briefing: ef.Solver.Briefing, told: ef.Population, rng: np.random.Generator) -> bool:
        """Keep the designs best first, with the team's best among them."""
        state = self.state
        points, scores = state["asked"], Scores.of(told)
        if state["points"] is not None:
            points, scores = np.concatenate((state["points"], points)), Scores(*state["scores"]).followed_by(scores)
        if not (points == briefing.best).all(axis=1).any():
            points = np.vstack((points, briefing.best))
            scores = scores.followed_by(Scores(np.array([briefing.cost]), np.array([briefing.violation])))
        order = Judge(self.context, briefing.task).order(scores)
        if len(order) > _KEPT:
            order = order[_varied(self.context.encoding.part.layout(briefing.task).designs(points[order])[1])]
        state["points"], state["scores"] = points[order], tuple(scores.take(order))
        return True

    def _most_promising(self, parents: Designs, children: Designs, count: int, briefing: ef.Solver.Briefing) -> Designs:
        state = self.state
        if state["log_scales"] is None:
            state["log_scales"] = np.repeat([0.0, -2.0], [parents.numbers.shape[1], parents.options.shape[1]])
        model = GaussianProcess(parents, _warped(Scores(*state["scores"])), state["log_scales"])
        if state["rounds"] % _LEARNING_GAP == 0:
            model.learn_scales()
        state["log_scales"] = model.log_scales
        state["rounds"] += 1
        mean, deviation = model.predict(children)
        is_open = children.gaps(parents).sum(axis=2).min(axis=1) > 0
        chosen: list[int] = []
        for boldness in np.linspace(0, 2 * _BOLDNESS, count):  # Some refine, and some explore.
            chosen.append(int(np.where(is_open, mean - boldness * deviation, np.inf).argmin()))
            is_open[chosen[-1]] = False
        return children.take(np.array(chosen))


def _is_early(briefing: ef.Solver.Briefing) -> bool:
    return briefing.spent < min(_EARLY * briefing.budget, _MOST_EARLY)


def _bred(parents: Designs, sizes: list[int], rng: np.random.Generator) -> Designs:
    """From parents that are sorted best first: steps of every length, and a new option or two."""
    count, numbers = len(parents.numbers), parents.numbers.shape[1]
    own = parents.take((count * rng.random(_CHILDREN) ** _GREED).astype(np.intp))
    first, second = (parents.take((count * rng.random(_CHILDREN) ** 2).astype(np.intp)) for _ in range(2))
    lengths = 10 ** rng.uniform(-2.5, -0.5, (_CHILDREN, 1))
    jumps = lengths * rng.standard_normal((_CHILDREN, numbers)) * (rng.random((_CHILDREN, numbers)) < 0.6)
    differences = (rng.random((_CHILDREN, 1)) < 0.5) * rng.random((_CHILDREN, 1)) * (first.numbers - second.numbers)
    options = np.where(rng.random(own.options.shape) < 0.15, first.options, own.options)
    options = np.where(rng.random(options.shape) < 0.6 / len(sizes), rng.integers(sizes, size=options.shape), options)
    return Designs(np.clip(own.numbers + jumps + differences, 0, 1), options)


def _varied(options: NDArray[np.intp]) -> NDArray[np.intp]:
    """Of designs that are sorted best first, the rows to keep, so that other options stay in the running."""
    rivals = np.tril((options[:, None] == options).all(axis=2), -1).sum(axis=1)
    return np.sort((np.arange(len(options)) + _CROWDING * rivals).argsort(kind="stable")[:_KEPT])


def _warped(scores: Scores) -> Reals:
    """Values to model, for designs sorted best first. A few terrible costs would hide all other differences."""
    costs = scores.costs
    if scores.violations.any() or not np.isfinite(costs).all():
        return np.sqrt(np.arange(len(costs)))
    excess = costs - costs[0]
    return np.log1p(excess / (np.median(excess) or 1))  # type: ignore[no-any-return]
