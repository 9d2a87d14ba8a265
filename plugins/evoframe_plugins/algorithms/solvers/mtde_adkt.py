"""Multitask differential evolution with adaptive dual knowledge transfer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe.networks.kernels import draw_key, uniform
from evoframe_plugins.algorithms.solvers.alignment import align, centre
from evoframe_plugins.algorithms.solvers.separate import SHADE
from evoframe_plugins.algorithms.solvers.shade import LEAST_POPULATION
from evoframe_plugins.arrays import Reals

MAPPED, DIRECT, PLAIN = range(3)  # How a child's base point came about.
_LOWEST_RATES, _HIGHEST_RATE, _RATE_STEP = (0.01, 0.02), 0.45, 0.1


@dataclass(kw_only=True)
class MTDEADKT(SHADE):
    """MTDE-ADKT: SHADE that steps from other tasks' members, mapped or as they are, as often as that succeeds."""

    rate: float = 0.15
    """Where both transfer rates start."""
    period: int = 50
    """Generations between changes to the rates."""
    halving: float = 0.25
    """The share of the budget after which each population is halved."""

    def __post_init__(self) -> None:
        ef.check_number("rate", self.rate, 0, 1)
        ef.check_number("period", self.period, 1, whole=True)
        ef.check_number("halving", self.halving, 0, 1)

    def start(self, context: ef.Context) -> None:
        super().start(context)
        if (horizon := context.horizon()) is None:
            raise ef.EvoframeError("mtde-adkt follows a schedule, so it needs a budget of evaluations or generations.")
        tasks = len(self.solvers)
        self.shared |= {
            "generation": 0,
            "halving": max(round(self.halving * horizon), 1),
            "rates": np.full((tasks, 2), self.rate if tasks > 1 else 0.0),
            "centres": np.zeros((tasks, self.genes)),
            "tried": np.zeros((tasks, 3)),
            "won": np.zeros((tasks, 3)),
        }

    def propose(self, rng: np.random.Generator) -> list[Reals]:
        shared, solvers = self.shared, self.solvers
        if not shared["generation"]:
            return super().propose(rng)
        if shared["generation"] == shared["halving"]:
            for solver in solvers:
                solver.shrink(max(len(solver.costs) // 2, LEAST_POPULATION))
        members = np.array([solver.members for solver in solvers])
        bases = members.copy()
        kinds, origins = shared["kinds"], shared["origins"] = tuple(np.empty((2, *members.shape[:2]), np.intp))
        memory = 0.1 * (shared["generation"] > 1)
        _transfer(members, shared["rates"], shared["centres"], memory, draw_key(rng), bases, kinds, origins)
        return [solver.ask(rng, bases[task]) for task, solver in enumerate(solvers)]

    def learn(self, costs: list[Reals], rng: np.random.Generator) -> None:
        super().learn(costs, rng)
        shared = self.shared
        if shared["generation"] and len(self.solvers) > 1:
            won = np.concatenate([solver.won for solver in self.solvers])
            tasks = np.arange(len(costs)).repeat(len(costs[0]))
            self.context.credit(shared["origins"].ravel(), tasks, won)
            np.add.at(shared["tried"], (tasks, shared["kinds"].ravel()), 1.0)
            np.add.at(shared["won"], (tasks, shared["kinds"].ravel()), 1.0 * won)
            if shared["generation"] % self.period == 0:
                success = shared["won"] / np.maximum(shared["tried"], 1)
                steps = np.where(success[:, :PLAIN] >= success[:, PLAIN:], _RATE_STEP, -_RATE_STEP)
                shared["rates"] = np.clip(shared["rates"] + steps, _LOWEST_RATES, _HIGHEST_RATE)
                shared["tried"][:] = shared["won"][:] = 0
                self.context.record(mapped_rate=shared["rates"][:, MAPPED], direct_rate=shared["rates"][:, DIRECT])
        shared["generation"] += 1


@ef.kernel(allocates=True)
def _transfer(
    members: Reals,
    rates: Reals,
    centres: Reals,
    memory: float,
    key: int,
    bases: Reals,
    kinds: NDArray[np.intp],
    origins: NDArray[np.intp],
) -> None:
    """Replace some of the bases by members of a random other task. `centres` follow the tasks' means."""
    tasks, size, genes = members.shape
    deviations, means, traces = np.empty_like(members), np.zeros((tasks, genes)), np.empty(tasks)
    for task in range(tasks):
        traces[task] = centre(members[task], means[task], deviations[task])
        for gene in range(genes):
            centres[task, gene] = memory * centres[task, gene] + (1 - memory) * means[task, gene]
    for task in range(tasks):
        source = (task + 1 + int(uniform(key, -1 - task) * (tasks - 1))) % tasks
        for i in range(size):
            draw = 3 * (task * size + i)
            is_mapped, is_direct = (
                uniform(key, draw) < rates[task, MAPPED],
                uniform(key, draw + 1) < rates[task, DIRECT],
            )
            kinds[task, i] = MAPPED if is_mapped else DIRECT if is_direct else PLAIN
            origins[task, i] = source if is_mapped or is_direct else task
            z, base = int(uniform(key, draw + 2) * size), bases[task, i]
            if is_mapped:
                moved = align(deviations[source, z], deviations[source], traces[source], deviations[task], traces[task])
                for gene in range(genes):
                    base[gene] = min(max(moved[gene] + centres[task, gene], 0), 1)
            elif is_direct:
                for gene in range(genes):
                    base[gene] = members[source, z, gene]
