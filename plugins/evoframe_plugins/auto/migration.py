"""What the tasks of `auto` give each other: their best points, and the curvature that was learned around them."""

from dataclasses import dataclass, field

import numpy as np

from evoframe_plugins.arrays import Reals
from evoframe_plugins.auto.portfolio import Team
from evoframe_plugins.solvers.cma.cma import Rows

_MOST_RATE, _LEAST_RATE, _FADING = 0.1, 0.003, 1.2  # The least is for each other task, up to a quarter of the most.
_FIRST_TRIES = 4
_HEAD_START = 0.8  # Of the budget.
_SMALL_BUDGET = 300  # Evaluations a gene. With more, tasks gain more from following each other's progress.


@dataclass(kw_only=True)
class Imports:
    """One task's dealings with the others."""

    tried: Reals
    """For each task, the cost there of its best point when that was last tried here."""
    rate: float = _MOST_RATE
    """How many of their points it tries for each evaluation."""
    due: float = _FIRST_TRIES
    helper: int | None = None
    """The last task that helped."""
    sources: list[int] = field(default_factory=list)
    """Of the points that it is trying."""


class Exchange:
    def __init__(self, teams: list[Team], own_genes: list[Rows]) -> None:
        self.teams, self.own_genes = teams, own_genes
        self.imports = [Imports(tried=np.full(len(teams), np.inf)) for _ in teams]

    def pioneers(self, tasks: list[int]) -> list[int]:
        """Tasks set out in waves of 1, 2, 4 and so on, so that later ones start from what earlier ones found."""
        unsettled = [task for task in tasks if _is_setting_out(self.teams[task])]
        return [task for task in unsettled if (task + 1).bit_length() == (unsettled[0] + 1).bit_length()]

    def migrants(self, task: int, rng: np.random.Generator) -> Reals:
        """Points of other tasks, filled up with this one's best where they lack its genes."""
        imports, best = self.imports[task], self.teams[task].briefing.best
        imports.sources = self._sources(task, rng) if imports.due >= 1 else []
        imports.due -= len(imports.sources)
        migrants = np.empty((len(imports.sources), len(best)))
        for migrant, source in zip(migrants, imports.sources, strict=True):
            ours, theirs = self._shared_genes(task, source)
            migrant[:] = best
            migrant[ours] = self._offer(source, imports, rng)[theirs]
        return migrants

    def _shared_genes(self, task: int, source: int) -> tuple[Rows | slice, Rows | slice]:
        """Their places in each task's points."""
        if np.array_equal(self.own_genes[task], self.own_genes[source]):
            return slice(None), slice(None)
        return np.intersect1d(self.own_genes[task], self.own_genes[source], assume_unique=True, return_indices=True)[1:]

    def _sources(self, task: int, rng: np.random.Generator) -> list[int]:
        """Tasks with a new best point come first, and among them those that have settled or that helped last."""
        imports, teams = self.imports[task], self.teams
        others = [each for each in rng.permutation(len(teams)).tolist() if each != task and _has_set_out(teams[each])]
        if rng.random() < 0.5:
            others.sort(key=lambda each: each != imports.helper)
        others.sort(key=lambda each: not teams[each].ledger.is_settled)
        others.sort(key=lambda each: teams[each].briefing.cost == imports.tried[each])
        return others[: int(imports.due)]

    def _offer(self, source: int, imports: Imports, rng: np.random.Generator) -> Reals:
        """The source's best point, or the middle of its last generation, which local minima do not lead astray."""
        team = self.teams[source]
        is_new = team.briefing.cost != imports.tried[source]
        if is_new and (team.ledger.is_settled or rng.random() < 0.5):
            imports.tried[source] = team.briefing.cost
            return team.briefing.best
        own = len(team.ledger.points) - team.ledger.guests
        return np.minimum(team.ledger.points[: max(own, 1)].mean(axis=0), 1)  # type: ignore[no-any-return]

    def hear(self, task: int, evaluations: int, guest: int | None) -> list[tuple[int, int, bool]]:
        """`guest` is the migrant that became the task's best, if any. Return each one's source, target and success."""
        imports, briefing = self.imports[task], self.teams[task].briefing
        helper = imports.sources[guest] if guest is not None and guest < len(imports.sources) else None
        if helper is None:
            least = min(_LEAST_RATE * (len(self.teams) - 1), _MOST_RATE / 4)
            imports.rate = max(imports.rate / _FADING ** len(imports.sources), least)
        else:
            imports.helper, imports.rate = helper, _MOST_RATE
            if briefing.shape is None and np.array_equal(self.own_genes[task], self.own_genes[helper]):
                briefing.shape = self.teams[helper].briefing.shape
        imports.due = min(imports.due + imports.rate * evaluations, max(imports.due, 2))
        return [(source, task, source == helper) for source in imports.sources]


def _has_set_out(team: Team) -> bool:
    """Whether it has more to offer than its first random points."""
    return team.briefing.arrivals > 0 or team.briefing.spent > team.briefing.batch + team.briefing.genes


def _is_setting_out(team: Team) -> bool:
    briefing = team.briefing
    is_short = briefing.budget <= _SMALL_BUDGET * briefing.genes
    return is_short and not team.ledger.is_settled and briefing.spent < _HEAD_START * briefing.budget
