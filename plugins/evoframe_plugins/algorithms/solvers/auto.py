"""What we recommend for a user's own functions."""

from dataclasses import dataclass

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.solvers.separate import Separate
from evoframe_plugins.algorithms.solvers.team import Team
from evoframe_plugins.arrays import Reals

_OPEN_BUDGET = 50_000  # Evaluations to plan for when only time or a target limits the run.
_USUAL_GENERATION = 20  # Its evaluations, to plan for a budget of generations.
_FADING, _LEAST_RATE = 1.2, 0.1


@dataclass(kw_only=True)
class Auto(Separate[Team]):
    """SHADE and CMA-ES share each task's budget by their results, and tasks try each other's best while that pays."""

    transfer: bool = True

    def __post_init__(self) -> None:
        ef.check_choice("transfer", self.transfer, (True, False))

    def solver(self, task: int) -> Team:
        horizon, genes = self.context.horizon(_USUAL_GENERATION), int(self.context.encoding.reads[task].sum())
        return Team(genes, _OPEN_BUDGET if horizon is None else max(horizon + 1, 1) * _USUAL_GENERATION)

    def start(self, context: ef.Context) -> None:
        super().start(context)
        tasks = len(self.solvers)
        self.own_genes = list(map(np.flatnonzero, context.encoding.reads))
        self.shared |= {
            "rates": [float(self.transfer and tasks > 1)] * tasks,
            "helpers": list(range(tasks)),
            "sources": list(range(tasks)),
        }

    def propose(self, rng: np.random.Generator) -> list[Reals]:
        batches, least = [], min(team.spent for team in self.solvers)
        for task, team in enumerate(self.solvers):
            if team.spent > least + len(team.points):  # Its generations are larger, so it lets the others catch up.
                batches.append(np.empty((0, self.genes)))
                continue
            points = team.ask(rng, self._migrants(task, rng))
            if points.shape[1] < self.genes:
                points, own = np.full((len(points), self.genes), 0.5), points
                points[:, self.own_genes[task]] = own
            batches.append(points)
        return batches

    def learn(self, costs: list[Reals], rng: np.random.Generator) -> None:
        rates, sources, transfers = self.shared["rates"], self.shared["sources"], []
        least_rate = min(_LEAST_RATE * (len(rates) - 1), 1)  # For each possible source.
        for task, team in enumerate(self.solvers):
            if len(costs[task]):
                team.tell(costs[task], rng)
                if team.migrant_count:
                    transfers.append((sources[task], task, team.helped))
                    rates[task] = 1.0 if team.helped else max(rates[task] / _FADING, least_rate)
                    if team.helped:
                        self.shared["helpers"][task] = sources[task]
        if transfers:
            self.context.credit(*zip(*transfers, strict=True))

    def _migrants(self, task: int, rng: np.random.Generator) -> Reals:
        """None, or another task's best: half the time that of the last one that helped."""
        team, helper = self.solvers[task], self.shared["helpers"][task]
        if not team.spent or rng.random() >= self.shared["rates"][task]:
            return team.points[:0]
        source = helper if helper != task and rng.random() < 0.5 else self.other_task(task, rng)
        self.shared["sources"][task], genome = source, np.empty(self.genes)
        genome[self.own_genes[task]] = team.best
        genome[self.own_genes[source]] = self.solvers[source].best
        return genome[None, self.own_genes[task]]
