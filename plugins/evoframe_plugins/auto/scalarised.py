"""The single-objective solvers of `auto`, sent ahead of a population to reach the front at one point."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.auto import briefings
from evoframe_plugins.auto.portfolio import Ledger, Team
from evoframe_plugins.solvers.stateful import State, nothing

_SAMPLES = 3  # Of each gene, in a survey.
_MOST_SURVEY = 0.1  # Of the budget.
_TEAM_BUDGET = 0.6  # The share of what is left that a team plans for.
_SIGNIFICANT_GAIN = 1e-4  # Of the front's extent in an objective.
_LEAST_PATIENCE, _PATIENCE_A_GENE = 30, 10  # Evaluations without such a gain, after which a sortie has stalled.
_MINOR_WEIGHT = 1e-3


@dataclass(kw_only=True)
class Sortie:
    """One attempt on one point of the front. All points are in the unit cube of the task's own genes."""

    anchor: Reals
    """Where it starts. Genes that are not `free` stay there."""
    extents: Reals
    """Of the population's front, in each objective."""
    free: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))
    weights: Reals = field(default_factory=nothing)
    """Of the objectives, in the sum that it minimises. It has none until its survey is over."""
    mark: Reals = field(default_factory=nothing)
    """The objectives and the violation at its last significant gain."""
    idle: int = 0
    """Evaluations since then."""


class Vanguard:
    """Each sortie surveys which genes trade one objective for another, holds those still, and solves for the rest."""

    def __init__(self, context: ef.Context, task: int, solvers: Sequence[ef.Spec]) -> None:
        self.objectives = context.tasks[task].objectives
        self.solvers = [context.part("solver", spec) for spec in solvers]
        self.briefing = briefings.brief(context, task)
        """For the whole task. Its `spent` counts the population's evaluations too."""
        if not any(solver.share(self.briefing) > 0 for solver in self.solvers):
            raise ef.EvoframeError(f"None of these solvers suits task {context.tasks[task].name!r}. Add 'cma-es'.")
        self.trades = np.full(self.briefing.genes, context.tasks[task].default_encoding == "named")
        """For each gene, whether it was ever seen to improve one objective and worsen another.

        A survey would say little of named variables, as a choice has several genes. They all count as trading.
        """
        self.sorties = 0
        self.sortie: Sortie | None = None
        self.team: Team | None = None
        self._context = context

    @property
    def best(self) -> Reals | None:
        if not (self.sortie and self.team and self.sortie.mark.size):
            return None
        return self._whole(self.team.briefing.best[None])[0]  # type: ignore[no-any-return]

    @property
    def holds_genes(self) -> bool:
        return bool(self.trades.any() and not self.trades.all())

    @property
    def has_stalled(self) -> bool:
        return self.sortie is not None and self.sortie.idle > _LEAST_PATIENCE + _PATIENCE_A_GENE * len(self.sortie.free)

    def set_out(self, anchor: Reals, extents: Reals, rng: np.random.Generator) -> None:
        self.sortie = Sortie(anchor=anchor, extents=extents)
        self.team = None
        self.sorties += 1
        affords_survey = _SAMPLES * self.briefing.genes <= _MOST_SURVEY * self.briefing.budget
        if self.objectives == 1 or self.trades.all() or not affords_survey:
            self._form_team(None, rng)

    def ask(self, guests: Reals, batch: int, rng: np.random.Generator) -> Reals:
        """The team tries the guests' free genes too."""
        assert self.sortie
        if self.team is None:
            return _survey(self.sortie.anchor, rng)
        self.team.briefing.batch = batch
        if not self.team.briefing.spent:
            guests = self.sortie.anchor[None] if self.sorties > 1 or self.objectives == 1 else guests[:0]
        return self._whole(self.team.ask(guests.take(self.sortie.free, 1), rng))

    def tell(self, told: ef.Population, rng: np.random.Generator) -> None:
        assert self.sortie
        objectives = told.objectives[:, : self.objectives]
        if self.team is None:
            self._hear_survey(objectives, rng)
            return
        with np.errstate(all="ignore"):
            costs = objectives @ self.sortie.weights
        costs[~np.isfinite(costs)] = np.inf
        self.team.tell(self._with_one_cost(told, costs), rng)
        row = np.lexsort((costs, told.violations))[0]
        is_best = (told.violations[row], costs[row]) <= (self.team.briefing.violation, self.team.briefing.cost)
        self.sortie.idle += len(told)
        if is_best and costs[row] < np.inf:
            self._note_gain(np.append(objectives[row], told.violations[row]))

    def _note_gain(self, outcome: Reals) -> None:
        assert self.sortie
        mark, extents = self.sortie.mark, self.sortie.extents
        if not mark.size or (outcome < mark - _SIGNIFICANT_GAIN * np.append(extents, 100 * mark[-1])).any():
            self.sortie.mark = outcome
            self.sortie.idle = 0

    def _with_one_cost(self, told: ef.Population, costs: Reals) -> ef.Population:
        if not (told.details and self._context.tasks[self.briefing.task].is_constrained):
            return ef.Population(told.genomes, costs, told.skills)
        details = told.details._replace(objectives=costs[:, None])
        return ef.Population(told.genomes, self._context.ranks(details, told.skills), told.skills, details)

    def _hear_survey(self, objectives: Reals, rng: np.random.Generator) -> None:
        """From the anchor's costs, and then each gene's samples."""
        lines = np.insert(objectives[1:].reshape(-1, _SAMPLES, self.objectives), 0, objectives[0], axis=1)
        is_better = np.asarray((lines[:, :, None] < lines[:, None]).any(axis=3))
        self.trades |= (is_better & is_better.mT).any(axis=(1, 2))
        moves = lines[~self.trades].reshape(-1, self.objectives)
        self._form_team(spans(moves) if self.holds_genes else None, rng)

    def _form_team(self, free_spans: Reals | None, rng: np.random.Generator) -> None:
        """With genes held, each objective is scaled by how far the free ones move it. Otherwise, by the front."""
        assert self.sortie
        sortie = self.sortie
        if free_spans is None:
            sortie.free = np.arange(self.briefing.genes)
            sortie.weights = self._direction(rng) / np.where(sortie.extents > 0, sortie.extents, 1)
        else:
            sortie.free = np.flatnonzero(~self.trades)
            sortie.weights = (free_spans > 0) / np.where(free_spans > 0, free_spans, 1)
        for solver in self.solvers:
            self._context.restart(solver)
        left = max(self.briefing.budget - self.briefing.spent, self.briefing.budget // 4)
        briefing = replace(
            self.briefing,
            grid=self.briefing.grid[sortie.free],
            best=sortie.anchor[sortie.free],
            has_gradient=False,
            budget=max(round(_TEAM_BUDGET * left), 1),
            spent=0,
        )
        count = len(self.solvers)
        self.team = Team(self.solvers, briefing, Ledger(is_running=[False] * count, owed=[0.0] * count))

    def _direction(self, rng: np.random.Generator) -> Reals:
        """The middle first, then each end, and then anywhere."""
        if self.sorties == 1:
            return np.ones(self.objectives)
        if self.sorties <= 1 + self.objectives:
            return np.where(np.arange(self.objectives) == self.sorties - 2, 1, _MINOR_WEIGHT)
        return rng.dirichlet(np.ones(self.objectives))

    def _whole(self, points: Reals) -> Reals:
        assert self.sortie
        whole = np.tile(self.sortie.anchor, (len(points), 1))
        whole[:, self.sortie.free] = points
        return whole

    def saved(self) -> State:
        team = self.team and {"briefing": asdict(self.team.briefing), "ledger": asdict(self.team.ledger)}
        plan = {"briefing": asdict(self.briefing), "trades": self.trades.copy(), "sorties": self.sorties}
        return plan | {"sortie": self.sortie and asdict(self.sortie), "team": team}

    def restore(self, state: State) -> None:
        self.briefing = ef.Solver.Briefing(**state["briefing"])
        self.trades = state["trades"].copy()
        self.sorties = state["sorties"]
        self.sortie = state["sortie"] and Sortie(**state["sortie"])
        team = state["team"]
        self.team = team and Team(self.solvers, ef.Solver.Briefing(**team["briefing"]), Ledger(**team["ledger"]))


def spans(objectives: Reals) -> Reals:
    """Half of each objective's range, which cannot overflow, over the rows that are finite."""
    finite = objectives[np.isfinite(objectives[:, 0])]
    return np.ptp(finite / 2, axis=0) if len(finite) else np.zeros(objectives.shape[1])


def _survey(anchor: Reals, rng: np.random.Generator) -> Reals:
    """The anchor, and then for each gene a few points that differ from it only there."""
    genes = np.arange(len(anchor)).repeat(_SAMPLES)
    points = np.tile(anchor, (1 + len(genes), 1))
    points[1 + np.arange(len(genes)), genes] = (np.arange(len(genes)) % _SAMPLES + rng.random(len(genes))) / _SAMPLES
    return points
