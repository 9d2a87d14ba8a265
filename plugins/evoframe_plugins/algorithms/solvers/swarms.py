"""MGADNN's rivals: particle swarms, whales and ants. Each task has a swarm of its own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import evoframe as ef

Swarm = dict[str, Any]
Costs = NDArray[np.float64]


@dataclass(kw_only=True)
class _Swarms(ABC):
    encoding: ef.Spec | None = None

    @abstractmethod
    def move(self, swarm: Swarm, rng: np.random.Generator) -> ef.Genomes:
        """The next positions, which may be out of bounds."""

    @abstractmethod
    def remember(self, swarm: Swarm, positions: ef.Genomes, costs: Costs) -> None:
        """The swarm is empty the first time."""

    def start(self, context: ef.Context) -> None:
        if context.encoding.lower.dtype.kind != "f":
            raise ef.EvoframeError("A swarm needs real genes. Try mfea or ea, with operators that suit the encoding.")
        self.context = context
        self.state: dict[str, Any] = {"swarms": [{} for _ in context.tasks]}

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        encoding, size, swarms = self.context.encoding, self.context.population, self.state["swarms"]
        positions = np.concatenate([self.move(swarm, rng) if swarm else encoding.sample(size, rng) for swarm in swarms])
        return ef.Proposal(positions.clip(encoding.lower, encoding.upper), np.arange(len(swarms)).repeat(size))

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        for swarm, members in zip(self.state["swarms"], evaluated.split(len(self.context.tasks)), strict=True):
            if swarm or members.costs.min() < np.inf:  # Until a cost is finite, nothing says where to look.
                self.remember(swarm, members.genomes, members.costs)


@dataclass(kw_only=True)
class PSO(_Swarms):
    """Particle swarm optimisation with a global best, and Clerc and Kennedy's constriction values."""

    inertia: float = 0.7298
    attraction: float = 1.49618

    def __post_init__(self) -> None:
        ef.check_number("inertia", self.inertia, 0, 1)
        ef.check_number("attraction", self.attraction, 0, 4)

    def move(self, swarm: Swarm, rng: np.random.Generator) -> ef.Genomes:
        x, own_best = swarm["positions"], swarm["own_best"]
        r1, r2 = rng.random((2, *x.shape), x.dtype)
        pull = r1 * (own_best - x) + r2 * (own_best[swarm["own_costs"].argmin()] - x)
        return x + self.inertia * swarm["velocities"] + self.attraction * pull  # type: ignore[no-any-return]

    def remember(self, swarm: Swarm, positions: ef.Genomes, costs: Costs) -> None:
        if not swarm:
            swarm |= {"positions": positions, "own_best": positions.copy(), "own_costs": costs.copy()}
        # The move actually made, so that a wall takes the speed off a particle.
        swarm |= {"velocities": positions - swarm["positions"], "positions": positions}
        better = costs < swarm["own_costs"]
        swarm["own_best"][better], swarm["own_costs"][better] = positions[better], costs[better]


@dataclass(kw_only=True)
class WOA(_Swarms):
    """The whale optimisation algorithm (Mirjalili and Lewis, 2016). It needs evaluations or generations."""

    def start(self, context: ef.Context) -> None:
        super().start(context)
        if (horizon := context.horizon()) is None:
            raise ef.EvoframeError("woa follows a schedule, so it needs a budget of evaluations or generations.")
        self.state["horizon"] = max(horizon, 1)

    def move(self, swarm: Swarm, rng: np.random.Generator) -> ef.Genomes:
        # WOA scales positions about the origin, which for a network must be the weight 0 and not the gene 0.
        centre = (self.context.encoding.lower + self.context.encoding.upper) / 2
        x, best = swarm["positions"] - centre, swarm["best"] - centre
        a = 2 * max(1 - swarm["step"] / self.state["horizon"], 0)
        r1, r2, p, turn = rng.random((4, len(x), 1), x.dtype)
        A, C, turn = a * (2 * r1 - 1), 2 * r2, 2 * turn - 1
        leader = np.where(np.abs(A) < 1, best, x[rng.integers(len(x), size=len(x))])
        spiral = best + np.abs(best - x) * (np.exp(turn) * np.cos(2 * np.pi * turn))
        return centre + np.where(p >= 0.5, spiral, leader - A * np.abs(C * leader - x))  # type: ignore[no-any-return]

    def remember(self, swarm: Swarm, positions: ef.Genomes, costs: Costs) -> None:
        if not swarm or costs.min() < swarm["cost"]:
            swarm |= {"best": positions[costs.argmin()], "cost": costs.min()}
        swarm |= {"positions": positions, "step": swarm.get("step", -1) + 1}


@dataclass(kw_only=True)
class ACO(_Swarms):
    """Continuous ant colony optimisation, ACO_R (Socha and Dorigo, 2008), with an archive of one population."""

    locality: float = 0.1
    """q: the smaller, the more the ants follow the very best."""
    spread: float = 0.85
    """ξ: a step's deviation, as a share of the mean distance to the rest of the archive."""

    def __post_init__(self) -> None:
        ef.check_number("locality", self.locality, 1e-6)
        ef.check_number("spread", self.spread, 0, 100)

    def move(self, swarm: Swarm, rng: np.random.Generator) -> ef.Genomes:
        archive, size = swarm["archive"], len(swarm["archive"])
        weights = np.exp(-((np.arange(size) / (self.locality * size)) ** 2) / 2)
        guides, chosen = np.unique(rng.choice(size, size, p=weights / weights.sum()), return_inverse=True)
        distances = np.array([np.abs(archive - archive[guide]).sum(axis=0) / (size - 1) for guide in guides])
        ants: ef.Genomes = archive[guides[chosen]]
        return ants + self.spread * distances[chosen] * rng.standard_normal(archive.shape, archive.dtype)  # type: ignore[no-any-return]

    def remember(self, swarm: Swarm, positions: ef.Genomes, costs: Costs) -> None:
        size = len(costs)
        if swarm:
            positions, costs = np.concatenate([swarm["archive"], positions]), np.concatenate([swarm["costs"], costs])
        best = costs.argsort(kind="stable")[:size]
        swarm |= {"archive": positions[best], "costs": costs[best]}
