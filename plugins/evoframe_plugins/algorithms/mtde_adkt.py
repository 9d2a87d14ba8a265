"""Multitask differential evolution with adaptive dual knowledge transfer.

The equations A1 to A4 are in the manual's page on algorithms.
"""

from dataclasses import asdict, dataclass, fields

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.algorithms.controls import SHADE
from evoframe_plugins.arrays import Reals
from evoframe_plugins.solvers.shade import LEAST_POPULATION
from evoframe_plugins.solvers.stateful import State
from evoframe_plugins.transfer.mappings import align_steps

MAPPED, DIRECT, PLAIN = range(3)  # How a child's base point came about.
_LOWEST_RATES, _HIGHEST_RATE = (0.01, 0.02), 0.45
_BETA = 0.9
_STEP_A_GENERATION = 1 / 500


@dataclass(kw_only=True)
class _Exchange:
    """The arrays have a row for each task."""

    generation: int
    halving: int
    """The generation in which the populations are halved."""
    rates: Reals
    """Of mapped and of direct transfer."""
    m: Reals
    """A moving average of the population's mean."""
    success: Reals
    """For each kind of child, the sum over this period's generations of the share that beat their parents."""
    kinds: NDArray[np.intp]
    """Of the last children."""
    origins: NDArray[np.intp]
    """The tasks that their base points came from."""


@dataclass(kw_only=True)
class MTDEADKT(SHADE):
    """MTDE-ADKT: SHADE that steps from other tasks' members, mapped or as they are, as often as that succeeds."""

    rate: float = 0.15
    """Where both transfer rates start."""
    period: int = 50
    """Generations between changes to the rates."""
    halving: float = 0.25
    """The share of the budget after which each population is halved."""
    transfer: bool = True

    def __post_init__(self) -> None:
        ef.check_choice("transfer", self.transfer, (True, False))
        ef.check_number("rate", self.rate, 0, 1)
        ef.check_number("period", self.period, 1, whole=True)
        ef.check_number("halving", self.halving, 0, 1)

    def control(self) -> ef.Spec:
        """Plain `shade` would also lack the halving."""
        settings = {each.name: getattr(self, each.name) for each in fields(self)}
        return {"name": "mtde-adkt", **settings, "transfer": False}

    def start(self, context: ef.Context) -> None:
        super().start(context)
        if (horizon := context.horizon()) is None:
            raise ef.EvoframeError("mtde-adkt follows a schedule, so it needs a budget of evaluations or generations.")
        tasks = len(self.solvers)
        self._exchanges = self.transfer and tasks > 1
        self.exchange = _Exchange(
            generation=0,
            halving=max(round(self.halving * horizon), 1),
            rates=np.full((tasks, 2), self.rate if self._exchanges else 0.0),
            m=np.zeros((tasks, self.genes)),
            success=np.zeros((tasks, 3)),
            kinds=np.empty((tasks, 0), np.intp),
            origins=np.empty((tasks, 0), np.intp),
        )

    def propose(self, rng: np.random.Generator) -> list[Reals]:
        exchange, solvers = self.exchange, self.solvers
        if exchange.generation == 0:
            return super().propose(rng)
        if exchange.generation == exchange.halving:
            for solver, judge in zip(solvers, self.judges, strict=True):
                solver.shrink(judge, max(len(solver.costs) // 2, LEAST_POPULATION))

        members = np.array([solver.members for solver in solvers])
        tasks, size, _ = members.shape
        sources = np.array([self.other_task(task, rng) for task in range(tasks)])
        exchange.kinds, exchange.origins, donors = _draw(exchange.rates, sources, rng.random((tasks, size, 3)))

        steps, mu = align_steps(members, sources, donors, exchange.kinds == MAPPED)
        beta = _BETA if exchange.generation > 1 else 1
        exchange.m = (1 - beta) * exchange.m + beta * mu  # (A1)
        bases = _bases(members, exchange.kinds, sources, donors, steps, exchange.m)
        return [solver.ask(judge, rng, x) for solver, judge, x in zip(solvers, self.judges, bases, strict=True)]

    def learn(self, told: list[ef.Population], rng: np.random.Generator) -> None:
        super().learn(told, rng)
        exchange = self.exchange
        if exchange.generation and self._exchanges:
            won = np.array([solver.won for solver in self.solvers])
            self.context.credit(exchange.origins.ravel(), np.arange(len(won)).repeat(won.shape[1]), won.ravel())
            exchange.success += _shares(exchange.kinds, won)  # (A3)
            if exchange.generation % self.period == 0:
                self._adapt()
        exchange.generation += 1

    def _adapt(self) -> None:
        exchange, delta = self.exchange, _STEP_A_GENERATION * self.period
        pays = exchange.success[:, [MAPPED, DIRECT]] >= exchange.success[:, [PLAIN]]
        exchange.rates = np.clip(exchange.rates + np.where(pays, delta, -delta), _LOWEST_RATES, _HIGHEST_RATE)  # (A4)
        exchange.success[:] = 0
        self.context.record(mapped_rate=exchange.rates[:, MAPPED], direct_rate=exchange.rates[:, DIRECT])

    def saved(self) -> State:
        return super().saved() | {"transfer": asdict(self.exchange)}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.exchange = _Exchange(**state["transfer"])

    def upgrade(self, state: State, revision: int) -> State:
        """Revision 1 pooled a period's children, so each generation so far is given the pooled share."""
        old = state["shared"]
        exchange = _Exchange(
            generation=old["generation"],
            halving=old["halving"],
            rates=old["rates"],
            m=old["centres"],
            success=old["won"] / np.maximum(old["tried"], 1) * ((old["generation"] - 1) % self.period),
            kinds=old.get("kinds", self.exchange.kinds),
            origins=old.get("origins", self.exchange.origins),
        )
        return super().upgrade(state, revision) | {"transfer": asdict(exchange)}


@ef.kernel(allocates=True)
def _draw(
    rates: Reals, sources: NDArray[np.intp], uniforms: Reals
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """For each child: its kind, the task of its base point, and the row of z among the source's members."""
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
def _bases(
    members: Reals, kinds: NDArray[np.intp], sources: NDArray[np.intp], donors: NDArray[np.intp], steps: Reals, m: Reals
) -> Reals:
    """What stands for x in SHADE's step."""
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
def _shares(kinds: NDArray[np.intp], won: NDArray[np.bool_]) -> Reals:
    """For each task and kind, the share of its children that won, or 0 if it had none."""
    tried, wins = np.zeros((2, len(kinds), 3))
    for t in range(len(kinds)):
        for i in range(kinds.shape[1]):
            tried[t, kinds[t, i]] += 1
            wins[t, kinds[t, i]] += won[t, i]
    return wins / np.maximum(tried, 1)
