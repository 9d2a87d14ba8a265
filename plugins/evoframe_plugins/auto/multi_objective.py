"""With several objectives, `auto` gives each task a scalarised search and a population, which take turns.

The search solves for the distance variables, which lead to the front. They are injected into some of the population's
children, whose position variables then spread along it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.per_task import UnitCube
from evoframe_plugins.arrays import Mask, Reals, empty
from evoframe_plugins.auto.front_population import FrontPopulation
from evoframe_plugins.auto.scalarised import ScalarisedSearch, SearchState, half_ranges
from evoframe_plugins.auto.settings import AutoSettings, is_combinatorial

# The search's evaluations for each of the population's.
_WHILE_GAINING = 3
_WHILE_STALLED = 0.7
_WITHOUT_INJECTION = 0.25
_FOR_ONE_OBJECTIVE = 9

_LAST_STRETCH = 0.1  # This share of the budget is the population's, to fill the front.
_LEAST_INJECTION, _USEFUL_INJECTION, _MOST_INJECTION = 0.05, 0.35, 0.8
_MEMORY = 0.8  # What is left of the survival rates after a generation.
_NUDGE, _REDRAW_RATE = 0.03, 0.3  # For the position variables of an injected child.
_LEAST_MEMBERS, _MOST_MEMBERS = 6, 100  # Between them, a population has half the root of its budget.
_MOST_SPEA2_OBJECTIVES = 3


@dataclass(kw_only=True)
class _BudgetSplit:
    """Holds how one task's search and population stand with each other."""

    owed: float = 0
    """The evaluations that the search may make before the population breeds again."""
    survival: Reals = field(default_factory=lambda: np.full(2, 0.5))
    """The recent shares of ordinary children, and of injected ones, that survived."""
    is_injected: Mask = field(default_factory=lambda: np.empty(0, np.bool_))
    delivered: Reals = field(default_factory=empty)
    """The search's best point, when the population last got it."""
    has_news: bool = False
    """True if the population has bred since the search last tried its members."""

    @property
    def injection_rate(self) -> float:
        ordinary, injected = self.survival + 0.01
        return float(min(max(injected / (ordinary + injected), _LEAST_INJECTION), _MOST_INJECTION))


@dataclass
class _State:
    population: int
    """Each task's members. An extended run keeps the number, though it has another budget."""
    front: dict[str, Any]
    searches: list[SearchState]
    splits: list[_BudgetSplit]
    breeding: list[int]
    """The tasks whose populations make this generation. In any other, the search does."""


@dataclass(kw_only=True)
class MoAuto(AutoSettings):
    """This is `auto` for several objectives: solvers reach the front at a point, and a population spreads along it."""

    solvers: Sequence[ef.Spec] = ("loose-coordinate-search", "quasi-newton", "cma-es", "shade")

    def stand_in(self, tasks: Sequence[ef.BaseTask]) -> ef.Spec | None:
        """Name another algorithm unless the tasks have real genes for the solvers, and exact costs."""
        if not any(task.noisy or is_combinatorial(task) for task in tasks):
            return None
        cause = "fronts beside noise, or of bits and orders"
        if self.transfer and len(tasks) > 1:
            return self.delegate("mo-mfea", cause, rmp="success-history")
        return self.delegate("nsga2", cause)

    def control(self) -> ef.Spec:
        return {"name": "mo-auto", **self.settings(), "transfer": False}

    def start(self, context: ef.Context) -> None:
        tasks = len(context.tasks)
        self.cube = UnitCube(context, "The solvers of auto")
        self.searches = [ScalarisedSearch(context, task, self.solvers) for task in range(tasks)]
        self.splits = [_BudgetSplit() for _ in range(tasks)]
        self.breeding: list[int] = []
        size = min(round(math.sqrt(self.searches[0].state.briefing.budget) / 2), _MOST_MEMBERS)
        self.context = context.with_population(
            max(size, _LEAST_MEMBERS, self.batch, math.ceil(context.workers / tasks))
        )
        has_many = max(task.objectives for task in context.tasks) > _MOST_SPEA2_OBJECTIVES
        self.front = FrontPopulation(selection="nsga3" if has_many else "spea2", rmp=None if self.transfer else 0)
        self.front.start(self.context)

    @property
    def state(self) -> _State:
        searches = [search.state for search in self.searches]
        return _State(self.context.population, self.front.state, searches, self.splits, self.breeding)

    @state.setter
    def state(self, state: _State) -> None:
        self.context.population, self.front.state = state.population, state.front
        self.splits, self.breeding = state.splits, state.breeding
        for search, saved in zip(self.searches, state.searches, strict=True):
            search.state = saved

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        if "parents" not in self.front.state:
            self.breeding = list(range(len(self.splits)))
            return self.front.ask(rng)
        spent = [search.state.briefing.spent for search in self.searches]
        # A task whose generations are larger lets the others catch up.
        tasks = [task for task, each in enumerate(spent) if each <= min(spent) + self.context.population]
        self.breeding = [task for task in tasks if self.splits[task].owed <= 0]
        if self.breeding:
            children = np.split(self.front.ask(rng).genomes, len(self.splits))
            self.front.restrict(self.breeding)
        batch = max(math.ceil(self.context.workers / len(tasks)), self.batch)
        batches = [
            self._inject(task, children[task], rng) if task in self.breeding else self._ask_search(task, batch, rng)
            for task in tasks
        ]
        return ef.Proposal(np.concatenate(batches), np.repeat(tasks, list(map(len, batches))))

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        for task, told in enumerate(evaluated.split(len(self.splits))):
            self.searches[task].state.briefing.spent += len(told)
            if len(told) and task not in self.breeding:
                self.searches[task].tell(told, rng)
                self.splits[task].owed -= len(told)
        if self.breeding:
            self.front.tell(evaluated.take(np.flatnonzero(np.isin(evaluated.skills, self.breeding))), rng)
        for task in self.breeding:
            self._count_survivors(task)
            self._allot(task, rng)

    def _allot(self, task: int, rng: np.random.Generator) -> None:
        """After the population has bred, give the search its share, and a new subproblem if it has no more to give."""
        search, split = self.searches[task], self.splits[task]
        points, objectives = self._best_members(task)
        injection_works = search.holds_genes and split.injection_rate > _USEFUL_INJECTION
        is_spent = search.has_stalled and not (injection_works or search.objectives == 1)
        if search.state.subproblem is None or (is_spent and self._has_delivered(task)):
            search.begin(points[rng.integers(len(points))], half_ranges(objectives), rng)
        search.subproblem.extents = half_ranges(objectives)

        if search.objectives == 1:
            ratio: float = _FOR_ONE_OBJECTIVE
        elif 1 - _LAST_STRETCH < search.state.briefing.spent / search.state.briefing.budget < 1:
            ratio = 0
        elif injection_works or search.state.subproblems == 1:
            ratio = _WHILE_STALLED if search.has_stalled else _WHILE_GAINING
        else:
            ratio = _WITHOUT_INJECTION
        split.owed += ratio * self.context.population
        split.has_news = True

    def _has_delivered(self, task: int) -> bool:
        best = self.searches[task].best
        return best is None or np.array_equal(best, self.splits[task].delivered)

    def _best_members(self, task: int) -> tuple[Reals, Reals]:
        """Return the points and the objectives of the population's first front."""
        size = self.context.population
        members = self.front.parents.take(np.arange(task * size, (task + 1) * size))
        objectives = self.context.tasks[task].objectives
        ranks = members.costs if objectives == 1 else np.floor(members.costs)
        best = members.take(np.flatnonzero(ranks == ranks.min()))
        return self.cube.to_own_points(task, best.genomes), best.objectives[:, :objectives]

    def _ask_search(self, task: int, batch: int, rng: np.random.Generator) -> ef.Genomes:
        briefing, split = self.searches[task].state.briefing, self.splits[task]
        migrants = self._draw_migrants(task, rng) if split.has_news else np.empty((0, briefing.genes))
        split.has_news = False
        return self.cube.own_to_genomes(task, self.searches[task].ask(migrants, max(batch, briefing.batch), rng))

    def _draw_migrants(self, task: int, rng: np.random.Generator) -> Reals:
        """Return a good member of the task's population, and one of another's, with missing genes from the first."""
        parents, size, tasks = self.front.parents, self.context.population, len(self.splits)
        sources = [task, (task + int(rng.integers(1, tasks))) % tasks] if self.transfer and tasks > 1 else [task]
        genomes = parents.genomes[size * np.array(sources)]
        return self.cube.to_own_points(task, np.where(self.context.encoding.reads[sources], genomes, genomes[0]))

    def _inject(self, task: int, children: ef.Genomes, rng: np.random.Generator) -> ef.Genomes:
        """Give some children the search's distance variables. The first child may be the search's best itself."""
        search, split = self.searches[task], self.splits[task]
        best = search.best
        split.is_injected = np.zeros(len(children), np.bool_)
        if best is None:
            return children
        points = self.cube.to_own_points(task, children)
        if search.holds_genes:
            split.is_injected = rng.random(len(children)) < split.injection_rate
            moved = points[split.is_injected]
            moved = np.clip(moved + _NUDGE * rng.standard_normal(moved.shape), 0, 1)
            is_redrawn = rng.random(len(moved)) < _REDRAW_RATE
            moved[is_redrawn] = rng.random(moved[is_redrawn].shape)
            points[split.is_injected] = np.where(search.state.is_position, moved, best)
        if not self._has_delivered(task):
            points[0] = split.delivered = best
        return self.cube.own_to_genomes(task, points, children)

    def _count_survivors(self, task: int) -> None:
        split, size = self.splits[task], self.context.population
        if split.is_injected.any() and not split.is_injected.all():
            has_survived = np.bincount(self.front.survivors[task], minlength=2 * size)[size:] > 0
            shares = [has_survived[split.is_injected == kind].mean() for kind in (False, True)]
            split.survival = _MEMORY * split.survival + (1 - _MEMORY) * np.array(shares)
