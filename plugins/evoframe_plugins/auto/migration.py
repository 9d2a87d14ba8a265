"""The tasks of `auto` give each other their best points, and the curvature that was learned around them."""

from dataclasses import dataclass, field

import numpy as np

from evoframe_plugins.algorithms.per_task import UnitCube
from evoframe_plugins.arrays import Reals
from evoframe_plugins.auto.portfolio import Portfolio

_MOST_RATE, _LEAST_RATE, _FADING = 0.1, 0.003, 1.2  # The least is for each other task, up to a quarter of the most.
_FIRST_TRIES = 4
_HEAD_START = 0.8  # A share of the budget.
_SMALL_BUDGET = 300  # Evaluations a gene. With more, tasks gain more from following each other's progress.


@dataclass(kw_only=True)
class _Immigration:
    """Holds what one task has taken from the others."""

    tried: Reals
    """The cost that each task's best point had there, when it was last tried here."""
    rate: float = _MOST_RATE
    """The number of migrants that it tries for each evaluation."""
    due: float = _FIRST_TRIES
    helper: int | None = None
    """The last task that helped."""
    sources: list[int] = field(default_factory=list)
    """The tasks that its present migrants come from."""


@dataclass
class Migration:
    tasks: list[_Immigration]

    @classmethod
    def among(cls, tasks: int) -> "Migration":
        return cls([_Immigration(tried=np.full(tasks, np.inf)) for _ in range(tasks)])

    @staticmethod
    def stagger(portfolios: list[Portfolio], tasks: list[int]) -> list[int]:
        """Start tasks in groups of 1, 2, 4 and so on, so that later ones start from what earlier ones found."""
        starting = [task for task in tasks if _has_head_start(portfolios[task])]
        return [task for task in starting if (task + 1).bit_length() == (starting[0] + 1).bit_length()]

    def draw(self, portfolios: list[Portfolio], cube: UnitCube, task: int, rng: np.random.Generator) -> Reals:
        """Return points of other tasks, filled up with this one's best where they lack its genes."""
        own, best = self.tasks[task], portfolios[task].briefing.best
        own.sources = self._choose_sources(portfolios, task, rng) if own.due >= 1 else []
        own.due -= len(own.sources)
        migrants = np.empty((len(own.sources), len(best)))
        for migrant, source in zip(migrants, own.sources, strict=True):
            ours, theirs = cube.shared_genes(task, source)
            migrant[:] = best
            migrant[ours] = _choose_point(portfolios[source], source, own, rng)[theirs]
        return migrants

    def hear(
        self, portfolios: list[Portfolio], cube: UnitCube, task: int, evaluations: int, accepted: int | None
    ) -> list[tuple[int, int, bool]]:
        """Hear which migrant, if any, became the task's best. Return each one's source, target and success."""
        own, briefing = self.tasks[task], portfolios[task].briefing
        helper = own.sources[accepted] if accepted is not None and accepted < len(own.sources) else None
        if helper is None:
            least = min(_LEAST_RATE * (len(portfolios) - 1), _MOST_RATE / 4)
            own.rate = max(own.rate / _FADING ** len(own.sources), least)
        else:
            own.helper, own.rate = helper, _MOST_RATE
            if briefing.shape is None and np.array_equal(cube.own_genes[task], cube.own_genes[helper]):
                briefing.shape = portfolios[helper].briefing.shape
        own.due = min(own.due + own.rate * evaluations, max(own.due, 2))
        return [(source, task, source == helper) for source in own.sources]

    def _choose_sources(self, portfolios: list[Portfolio], task: int, rng: np.random.Generator) -> list[int]:
        """Prefer tasks with a new best point, and among them those that have settled or that helped last."""
        own, shuffled = self.tasks[task], rng.permutation(len(portfolios)).tolist()
        others = [each for each in shuffled if each != task and _has_searched(portfolios[each])]
        if rng.random() < 0.5:
            others.sort(key=lambda each: each != own.helper)
        others.sort(key=lambda each: not portfolios[each].is_settled)
        others.sort(key=lambda each: portfolios[each].briefing.cost == own.tried[each])
        return others[: int(own.due)]


def _choose_point(portfolio: Portfolio, source: int, target: _Immigration, rng: np.random.Generator) -> Reals:
    """Return the source's best point, or the middle of its last generation, which local minima do not lead astray."""
    is_new = portfolio.briefing.cost != target.tried[source]
    if is_new and (portfolio.is_settled or rng.random() < 0.5):
        target.tried[source] = portfolio.briefing.cost
        return portfolio.briefing.best
    own = len(portfolio.points) - portfolio.migrants
    return np.minimum(portfolio.points[: max(own, 1)].mean(axis=0), 1)  # type: ignore[no-any-return]


def _has_searched(portfolio: Portfolio) -> bool:
    """Say whether it has more to offer than its first random points."""
    briefing = portfolio.briefing
    return briefing.accepted_migrants > 0 or briefing.spent > briefing.batch + briefing.genes


def _has_head_start(portfolio: Portfolio) -> bool:
    briefing = portfolio.briefing
    is_short = briefing.budget <= _SMALL_BUDGET * briefing.genes
    return is_short and not portfolio.is_settled and briefing.spent < _HEAD_START * briefing.budget
