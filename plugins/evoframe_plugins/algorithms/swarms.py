"""Particle swarms, whales and ants are MGADNN's rivals. Each task has a swarm of its own."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.per_task import PerTask
from evoframe_plugins.solvers.comparator import Comparator

Swarm = dict[str, Any]
"""Its "kept" are the best positions that it remembers, and "scores" their costs and violations.

It is empty until a cost is finite.
"""


@dataclass(kw_only=True)
class _Swarms(PerTask):
    @abstractmethod
    def move(self, swarm: Swarm, comparator: Comparator, rng: np.random.Generator) -> ef.Genomes:
        """Return the next positions, which may be out of bounds."""

    @abstractmethod
    def remember(self, swarm: Swarm, comparator: Comparator, positions: ef.Genomes, outcomes: ef.Outcomes) -> None:
        """Take in the evaluated positions. The swarm is empty the first time."""

    def start(self, context: ef.Context) -> None:
        if context.encoding.lower.dtype.kind != "f":
            raise ef.EvoframeError("A swarm needs real genes. Try mfea or ea, with operators that suit the encoding.")
        super().start(context)
        self.state: dict[str, Any] = {"swarms": [{} for _ in context.tasks]}

    def propose(self, rng: np.random.Generator) -> list[ef.Genomes]:
        encoding, batches = self.context.encoding, []
        for swarm, comparator in zip(self.state["swarms"], self.comparators, strict=True):
            if not swarm:
                starts = self.starts_of(comparator.task)
                positions = np.concatenate((starts, encoding.sample(self.context.population, rng)[len(starts) :]))
            elif comparator.is_noisy:
                positions = np.concatenate((self.move(swarm, comparator, rng), swarm["kept"]))
            else:
                positions = self.move(swarm, comparator, rng)
            batches.append(positions.clip(encoding.lower, encoding.upper))
        return batches

    def learn(self, told: list[ef.Population], rng: np.random.Generator) -> None:
        size = self.context.population
        for swarm, comparator, members in zip(self.state["swarms"], self.comparators, told, strict=True):
            costs, violations = members.outcomes.costs, members.violations
            if len(members) > size:
                swarm["scores"] = costs[size:], violations[size:]
            if swarm or violations.min() < np.inf:  # Until then, nothing says where to look.
                self.remember(
                    swarm, comparator, members.genomes[:size], ef.Outcomes.of(costs[:size], violations[:size])
                )


def _keep_best(swarm: Swarm, comparator: Comparator, positions: ef.Genomes, outcomes: ef.Outcomes, count: int) -> None:
    if swarm:
        positions = np.concatenate((swarm["kept"], positions))
        outcomes = ef.Outcomes.join(ef.Outcomes.of(*swarm["scores"]), outcomes)
    best = comparator.order(outcomes)[:count]
    swarm |= {"kept": positions[best], "scores": (outcomes.costs[best], outcomes.violations[best])}


@dataclass(kw_only=True)
class PSO(_Swarms):
    """Runs particle swarm optimisation with a global best, and Clerc and Kennedy's constriction values."""

    inertia: float = 0.7298
    attraction: float = 1.49618

    def __post_init__(self) -> None:
        ef.check_number("inertia", self.inertia, 0, 1)
        ef.check_number("attraction", self.attraction, 0, 4)

    def move(self, swarm: Swarm, comparator: Comparator, rng: np.random.Generator) -> ef.Genomes:
        x, own_best = swarm["positions"], swarm["kept"]
        leader = own_best[comparator.order(ef.Outcomes.of(*swarm["scores"]))[0]]
        r1, r2 = rng.random((2, *x.shape), x.dtype)
        pull = r1 * (own_best - x) + r2 * (leader - x)
        return x + self.inertia * swarm["velocities"] + self.attraction * pull  # type: ignore[no-any-return]

    def remember(self, swarm: Swarm, comparator: Comparator, positions: ef.Genomes, outcomes: ef.Outcomes) -> None:
        scores = outcomes.costs, outcomes.violations
        if not swarm:
            swarm |= {"positions": positions, "kept": positions, "scores": scores}
        # The move actually made, so that a bound takes the speed off a particle.
        swarm |= {"velocities": positions - swarm["positions"], "positions": positions}
        old, new = comparator.compare_pairs(ef.Outcomes.of(*swarm["scores"]), outcomes)
        is_better = new < old
        swarm["kept"] = np.where(is_better[:, None], positions, swarm["kept"])
        swarm["scores"] = tuple(np.where(is_better, scores, swarm["scores"]))


@dataclass(kw_only=True)
class WOA(_Swarms):
    """Runs the whale optimisation algorithm (Mirjalili and Lewis, 2016). It needs evaluations or generations."""

    def start(self, context: ef.Context) -> None:
        super().start(context)
        if (horizon := context.horizon()) is None:
            raise ef.EvoframeError("woa follows a schedule, so it needs a budget of evaluations or generations.")
        self.state["horizon"] = max(horizon, 1)

    def move(self, swarm: Swarm, comparator: Comparator, rng: np.random.Generator) -> ef.Genomes:
        # WOA scales positions about the origin, which for a network must be the weight 0 and not the gene 0.
        centre = (self.context.encoding.lower + self.context.encoding.upper) / 2
        x, best = swarm["positions"] - centre, swarm["kept"][0] - centre
        a = 2 * max(1 - swarm["step"] / self.state["horizon"], 0)
        r1, r2, p, turn = rng.random((4, len(x), 1), x.dtype)
        A, C, turn = a * (2 * r1 - 1), 2 * r2, 2 * turn - 1
        leader = np.where(np.abs(A) < 1, best, x[rng.integers(len(x), size=len(x))])
        spiral = best + np.abs(best - x) * (np.exp(turn) * np.cos(2 * np.pi * turn))
        return centre + np.where(p >= 0.5, spiral, leader - A * np.abs(C * leader - x))  # type: ignore[no-any-return]

    def remember(self, swarm: Swarm, comparator: Comparator, positions: ef.Genomes, outcomes: ef.Outcomes) -> None:
        _keep_best(swarm, comparator, positions, outcomes, 1)
        swarm |= {"positions": positions, "step": swarm.get("step", -1) + 1}


@dataclass(kw_only=True)
class ACO(_Swarms):
    """Runs continuous ant colony optimisation, ACO_R (Socha and Dorigo, 2008), with an archive of one population."""

    locality: float = 0.1
    """The paper's q. The smaller it is, the more the ants follow the very best."""
    spread: float = 0.85
    """The paper's ξ: a step's deviation, as a share of the mean distance to the rest of the archive."""

    def __post_init__(self) -> None:
        ef.check_number("locality", self.locality, 1e-6)
        ef.check_number("spread", self.spread, 0, 100)

    def move(self, swarm: Swarm, comparator: Comparator, rng: np.random.Generator) -> ef.Genomes:
        archive, size = swarm["kept"], len(swarm["kept"])
        weights = np.exp(-((np.arange(size) / (self.locality * size)) ** 2) / 2)
        guides, chosen = np.unique(rng.choice(size, size, p=weights / weights.sum()), return_inverse=True)
        distances = np.array([np.abs(archive - archive[guide]).sum(axis=0) / (size - 1) for guide in guides])
        ants: ef.Genomes = archive[guides[chosen]]
        return ants + self.spread * distances[chosen] * rng.standard_normal(archive.shape, archive.dtype)  # type: ignore[no-any-return]

    def remember(self, swarm: Swarm, comparator: Comparator, positions: ef.Genomes, outcomes: ef.Outcomes) -> None:
        _keep_best(swarm, comparator, positions, outcomes, len(positions))
