"""MTDE-ADKT is multitask differential evolution with adaptive dual knowledge transfer.

The equations A1 to A4 are in the manual's page on algorithms.
"""

from dataclasses import dataclass, fields

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.controls import SHADE, ShadeState
from evoframe_plugins.arrays import Indices, Mask, Reals
from evoframe_plugins.solvers.shade import LEAST_POPULATION
from evoframe_plugins.transfer.mappings import align_steps

MAPPED, DIRECT, PLAIN = range(3)  # How a child's base point came about.
_LOWEST_RATES, _HIGHEST_RATE = (0.01, 0.02), 0.45
_BETA = 0.9
_STEP_A_GENERATION = 1 / 500


@dataclass(kw_only=True)
class _Transfer:
    """Holds the state of the transfer. The arrays have a row for each task."""

    generation: int
    halving: int
    """The generation in which the populations are halved."""
    rates: Reals
    """The rates of mapped and of direct transfer."""
    m: Reals
    """A moving average of the population's mean."""
    success: Reals
    """The share of each kind of child that beat its parent, summed over this period's generations."""
    kinds: Indices
    """The kinds of the last children."""
    origins: Indices
    """The tasks that their base points came from."""


@dataclass
class _State(ShadeState):
    transfer: _Transfer


@dataclass(kw_only=True)
class MTDEADKT(SHADE):
    """MTDE-ADKT is SHADE that steps from other tasks' members, mapped or as they are, as often as that succeeds."""

    rate: float = 0.15
    """The value at which both transfer rates start."""
    period: int = 50
    """The generations between changes to the rates."""
    halving: float = 0.25
    """The share of the budget after which each population is halved."""
    transfer: bool = True

    def __post_init__(self) -> None:
        ef.check_choice("transfer", self.transfer, (True, False))
        ef.check_number("rate", self.rate, 0, 1)
        ef.check_number("period", self.period, 1, whole=True)
        ef.check_number("halving", self.halving, 0, 1)

    def control(self) -> ef.Spec:
        # Plain `shade` would also lack the halving.
        settings = {each.name: getattr(self, each.name) for each in fields(self)}
        return {"name": "mtde-adkt", **settings, "transfer": False}

    def start(self, context: ef.Context) -> None:
        super().start(context)
        if (horizon := context.horizon()) is None:
            raise ef.EvoframeError("mtde-adkt follows a schedule, so it needs a budget of evaluations or generations.")
        tasks = len(self.state.solvers)
        self._transfers = self.transfer and tasks > 1
        transfer = _Transfer(
            generation=0,
            halving=max(round(self.halving * horizon), 1),
            rates=np.full((tasks, 2), self.rate if self._transfers else 0.0),
            m=np.zeros((tasks, self.cube.genes)),
            success=np.zeros((tasks, 3)),
            kinds=np.empty((tasks, 0), np.intp),
            origins=np.empty((tasks, 0), np.intp),
        )
        self.state: _State = _State(self.state.solvers, transfer)

    def propose(self, rng: np.random.Generator) -> list[ef.Genomes]:
        transfer, solvers = self.state.transfer, self.state.solvers
        if transfer.generation == 0:
            return super().propose(rng)
        if transfer.generation == transfer.halving:
            for solver, comparator in zip(solvers, self.comparators, strict=True):
                solver.shrink(comparator, max(len(solver.costs) // 2, LEAST_POPULATION))

        members = np.array([solver.members for solver in solvers])
        tasks, size, _ = members.shape
        sources = np.array([self.draw_other_task(task, rng) for task in range(tasks)])
        transfer.kinds, transfer.origins, donors = _draw(transfer.rates, sources, rng.random((tasks, size, 3)))

        steps, mu = align_steps(members, sources, donors, transfer.kinds == MAPPED)
        beta = _BETA if transfer.generation > 1 else 1
        transfer.m = (1 - beta) * transfer.m + beta * mu  # (A1)
        bases = _bases(members, transfer.kinds, sources, donors, steps, transfer.m)
        children = [solver.ask(each, rng, x) for solver, each, x in zip(solvers, self.comparators, bases, strict=True)]
        return list(map(self.cube.to_genomes, children))

    def learn(self, told: list[ef.Population], rng: np.random.Generator) -> None:
        super().learn(told, rng)
        transfer = self.state.transfer
        if transfer.generation and self._transfers:
            won = np.array([solver.won for solver in self.state.solvers])
            self.context.credit(transfer.origins.ravel(), np.arange(len(won)).repeat(won.shape[1]), won.ravel())
            transfer.success += _shares(transfer.kinds, won)  # (A3)
            if transfer.generation % self.period == 0:
                self._adapt()
        transfer.generation += 1

    def _adapt(self) -> None:
        transfer, delta = self.state.transfer, _STEP_A_GENERATION * self.period
        pays = transfer.success[:, [MAPPED, DIRECT]] >= transfer.success[:, [PLAIN]]
        transfer.rates = np.clip(transfer.rates + np.where(pays, delta, -delta), _LOWEST_RATES, _HIGHEST_RATE)  # (A4)
        transfer.success[:] = 0
        self.context.record(mapped_rate=transfer.rates[:, MAPPED], direct_rate=transfer.rates[:, DIRECT])


@ef.kernel(allocates=True)
def _draw(rates: Reals, sources: Indices, uniforms: Reals) -> tuple[Indices, Indices, Indices]:
    """Draw each child's kind, the task of its base point, and the row of z among the source's members."""
    tasks, size, _ = uniforms.shape
    kinds, origins, donors = np.empty((3, tasks, size), np.intp)
    for t in range(tasks):
        for i in range(size):
            first, second, third = uniforms[t, i]
            kinds[t, i] = MAPPED if first < rates[t, MAPPED] else DIRECT if second < rates[t, DIRECT] else PLAIN
            origins[t, i] = t if kinds[t, i] == PLAIN else sources[t]
            donors[t, i] = int(third * size)
    return kinds, origins, donors


@ef.kernel(allocates=True)
def _bases(members: Reals, kinds: Indices, sources: Indices, donors: Indices, steps: Reals, m: Reals) -> Reals:
    """Return the points that stand for x in SHADE's step."""
    tasks, size, genes = members.shape
    bases = members.copy()
    for t in range(tasks):
        for i in range(size):
            if kinds[t, i] == MAPPED:
                for j in range(genes):
                    bases[t, i, j] = min(max(steps[t, i, j] + m[t, j], 0), 1)  # (A2)
            elif kinds[t, i] == DIRECT:
                for j in range(genes):
                    bases[t, i, j] = members[sources[t], donors[t, i], j]  # z itself
    return bases


@ef.kernel(allocates=True)
def _shares(kinds: Indices, won: Mask) -> Reals:
    """Return, for each task and kind, the share of its children that won, or 0 if it had none."""
    tried, wins = np.zeros((2, len(kinds), 3))
    for t in range(len(kinds)):
        for i in range(kinds.shape[1]):
            tried[t, kinds[t, i]] += 1
            wins[t, kinds[t, i]] += won[t, i]
    return wins / np.maximum(tried, 1)
