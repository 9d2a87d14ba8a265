"""`auto` is the algorithm that we recommend for a user's own functions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.per_task import UnitCube
from evoframe_plugins.arrays import Reals
from evoframe_plugins.auto.migration import Migration
from evoframe_plugins.auto.portfolio import Portfolio, counts_evaluations, least_batch, start_solvers, starting_width
from evoframe_plugins.auto.settings import AutoSettings, is_combinatorial

_MOST_LEAD = 1.01  # A task's evaluations over those of the one that has had fewest.


@dataclass
class _State:
    portfolios: list[Portfolio]
    migration: Migration


@dataclass(kw_only=True)
class Auto(AutoSettings):
    """A portfolio of solvers shares each task's budget by results, and tasks try each other's best while that pays."""

    solvers: Sequence[ef.Spec] = ("coordinate-search", "quasi-newton", "cma-es", "shade", "option-search", "l-bfgs")
    revision = 2

    def stand_in(self, tasks: Sequence[ef.BaseTask]) -> ef.Spec | None:
        """Name another algorithm unless the tasks have one objective and real genes, which the solvers need."""
        if any(task.objectives > 1 for task in tasks):
            settings = self.settings()
            if self.has_default_solvers():
                del settings["solvers"]  # A front has a default portfolio of its own.
            return {"name": "mo-auto", **settings}
        if any(map(is_combinatorial, tasks)):
            return self.delegate("mfea" if self.transfer else "ea", "bits and orders")
        return None

    def control(self) -> ef.Spec:
        return {"name": "auto", **self.settings(), "transfer": False}

    def start(self, context: ef.Context) -> None:
        self.context = context
        self.cube = UnitCube(context, "The solvers of auto")
        started = [start_solvers(context, task, self.solvers) for task in range(len(context.tasks))]
        self.members = [solvers for solvers, _ in started]
        self.state = _State([Portfolio.of(*each) for each in started], Migration.among(len(started)))
        self._migrates = self.transfer and len(started) > 1
        self._is_staggered = self._migrates and counts_evaluations(context)
        self._least_batch = max(least_batch(context), self.batch)

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        portfolios, charge = self.state.portfolios, 0
        for portfolio in portfolios:
            briefing = portfolio.briefing
            charge, briefing.spent, briefing.charge = charge + briefing.charge, briefing.spent + briefing.charge, 0
        tasks, batches = self._choose_tasks() if len(portfolios) > 1 else [0], []
        for task in tasks:
            briefing = portfolios[task].briefing
            briefing.batch = max(math.ceil(self.context.workers / len(tasks)), self._least_batch)
            if not briefing.spent:
                briefing.width = starting_width(self.context, task, rng)
            points = portfolios[task].ask(self.members[task], self._draw_migrants(task, rng), rng)
            batches.append(self.cube.own_to_genomes(task, points))
        return ef.Proposal(np.concatenate(batches), np.repeat(tasks, list(map(len, batches))), charge=charge)

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        portfolios, migration, transfers = self.state.portfolios, self.state.migration, []
        for task, told in enumerate(evaluated.split(len(portfolios))):
            if size := len(told.costs):
                accepted = portfolios[task].tell(self.members[task], told, rng)
                if self._migrates:
                    transfers += migration.hear(portfolios, self.cube, task, size, accepted)
        if transfers:
            self.context.credit(*zip(*transfers, strict=True))

    def _choose_tasks(self) -> list[int]:
        """Choose whose turn it is. A task whose generations are larger lets the others catch up."""
        portfolios = self.state.portfolios
        tasks = [task for task, is_solved in enumerate(self.context.solved) if not is_solved] or [0]
        least = min(portfolios[task].briefing.spent for task in tasks)
        if self._is_staggered and least and (starting := Migration.stagger(portfolios, tasks)):
            return starting
        most = _MOST_LEAD * least
        return [task for task in tasks if portfolios[task].briefing.spent <= most + len(portfolios[task].points)]

    def _draw_migrants(self, task: int, rng: np.random.Generator) -> Reals:
        """Return the known starts in the first generation, and after that other tasks' points."""
        portfolios = self.state.portfolios
        if not portfolios[task].briefing.spent:
            return self.cube.to_own_points(task, self.context.starts[task])
        if self._migrates:
            return self.state.migration.draw(portfolios, self.cube, task, rng)
        return portfolios[task].points[:0]
