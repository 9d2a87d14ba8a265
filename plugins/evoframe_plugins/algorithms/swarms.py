"""MGADNN's rivals: particle swarms, whales and ants. Each task has a swarm of its own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import evoframe as ef
from evoframe_plugins.solvers.comparator import SUPPORTS, Judge, Scores, some_starts

Swarm = dict[str, Any]
"""Each has "kept", the best positions that it remembers, and their "scores". It is empty until a cost is finite."""


@dataclass(kw_only=True)
class _Swarms(ABC):
    encoding: ef.Spec | None = None
    constraint_rule: ef.Spec = "feasibility-first"
    supports: ClassVar[frozenset[str]] = SUPPORTS
    revision: ClassVar[int] = 2

    @abstractmethod
    def move(self, swarm: Swarm, judge: Judge, rng: np.random.Generator) -> ef.Genomes:
        """The next positions, which may be out of bounds."""

    @abstractmethod
    def remember(self, swarm: Swarm, judge: Judge, positions: ef.Genomes, scores: Scores) -> None:
        """The swarm is empty the first time."""

    def start(self, context: ef.Context) -> None:
        if context.encoding.lower.dtype.kind != "f":
            raise ef.EvoframeError("A swarm needs real genes. Try mfea or ea, with operators that suit the encoding.")
        self.context = context
        self.judges = [Judge(context, task) for task in range(len(context.tasks))]
        self.state: dict[str, Any] = {"swarms": [{} for _ in context.tasks]}

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        encoding = self.context.encoding
        batches = [self._positions(swarm, judge, rng) for swarm, judge in self._swarms()]
        skills = np.arange(len(batches)).repeat(list(map(len, batches)))
        return ef.Proposal(np.concatenate(batches).clip(encoding.lower, encoding.upper), skills)

    def _positions(self, swarm: Swarm, judge: Judge, rng: np.random.Generator) -> ef.Genomes:
        if not swarm:
            starts = some_starts(self.context, judge.task)
            return np.concatenate((starts, self.context.encoding.sample(self.context.population, rng)[len(starts) :]))
        positions = self.move(swarm, judge, rng)
        return np.concatenate((positions, swarm["kept"])) if judge.is_noisy else positions

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        size = self.context.population
        for (swarm, judge), members in zip(self._swarms(), evaluated.split(len(self.judges)), strict=True):
            scores = Scores.of(members)
            if len(members) > size:
                swarm["scores"] = scores.take(slice(size, None))
            if swarm or scores.violations.min() < np.inf:  # Until then, nothing says where to look.
                self.remember(swarm, judge, members.genomes[:size], scores.take(slice(size)))

    def _swarms(self) -> list[tuple[Swarm, Judge]]:
        return list(zip(self.state["swarms"], self.judges, strict=True))

    def upgrade(self, state: dict[str, Any], revision: int) -> dict[str, Any]:
        """In revision 1, each kind of swarm had its own names for what it kept."""
        for swarm in state["swarms"]:
            for kept, costs in ("own_best", "own_costs"), ("best", "cost"), ("archive", "costs"):
                if kept in swarm:
                    swarm["kept"], values = np.atleast_2d(swarm.pop(kept)), np.atleast_1d(swarm.pop(costs))
                    swarm["scores"] = values, np.where(values < np.inf, 0.0, np.inf)
        return state


def _keep_best(swarm: Swarm, judge: Judge, positions: ef.Genomes, scores: Scores, count: int) -> None:
    if swarm:
        positions, scores = np.concatenate((swarm["kept"], positions)), Scores(*swarm["scores"]).followed_by(scores)
    best = judge.order(scores)[:count]
    swarm |= {"kept": positions[best], "scores": scores.take(best)}


@dataclass(kw_only=True)
class PSO(_Swarms):
    """Particle swarm optimisation with a global best, and Clerc and Kennedy's constriction values."""

    inertia: float = 0.7298
    attraction: float = 1.49618

    def __post_init__(self) -> None:
        ef.check_number("inertia", self.inertia, 0, 1)
        ef.check_number("attraction", self.attraction, 0, 4)

    def move(self, swarm: Swarm, judge: Judge, rng: np.random.Generator) -> ef.Genomes:
        x, own_best = swarm["positions"], swarm["kept"]
        leader = own_best[judge.order(Scores(*swarm["scores"]))[0]]
        r1, r2 = rng.random((2, *x.shape), x.dtype)
        pull = r1 * (own_best - x) + r2 * (leader - x)
        return x + self.inertia * swarm["velocities"] + self.attraction * pull  # type: ignore[no-any-return]

    def remember(self, swarm: Swarm, judge: Judge, positions: ef.Genomes, scores: Scores) -> None:
        if not swarm:
            swarm |= {"positions": positions, "kept": positions, "scores": scores}
        # The move actually made, so that a wall takes the speed off a particle.
        swarm |= {"velocities": positions - swarm["positions"], "positions": positions}
        old, new = judge.duel(Scores(*swarm["scores"]), scores)
        is_better = new < old
        swarm["kept"] = np.where(is_better[:, None], positions, swarm["kept"])
        swarm["scores"] = tuple(np.where(is_better, scores, swarm["scores"]))


@dataclass(kw_only=True)
class WOA(_Swarms):
    """The whale optimisation algorithm (Mirjalili and Lewis, 2016). It needs evaluations or generations."""

    def start(self, context: ef.Context) -> None:
        super().start(context)
        if (horizon := context.horizon()) is None:
            raise ef.EvoframeError("woa follows a schedule, so it needs a budget of evaluations or generations.")
        self.state["horizon"] = max(horizon, 1)

    def move(self, swarm: Swarm, judge: Judge, rng: np.random.Generator) -> ef.Genomes:
        # WOA scales positions about the origin, which for a network must be the weight 0 and not the gene 0.
        centre = (self.context.encoding.lower + self.context.encoding.upper) / 2
        x, best = swarm["positions"] - centre, swarm["kept"][0] - centre
        a = 2 * max(1 - swarm["step"] / self.state["horizon"], 0)
        r1, r2, p, turn = rng.random((4, len(x), 1), x.dtype)
        A, C, turn = a * (2 * r1 - 1), 2 * r2, 2 * turn - 1
        leader = np.where(np.abs(A) < 1, best, x[rng.integers(len(x), size=len(x))])
        spiral = best + np.abs(best - x) * (np.exp(turn) * np.cos(2 * np.pi * turn))
        return centre + np.where(p >= 0.5, spiral, leader - A * np.abs(C * leader - x))  # type: ignore[no-any-return]

    def remember(self, swarm: Swarm, judge: Judge, positions: ef.Genomes, scores: Scores) -> None:
        _keep_best(swarm, judge, positions, scores, 1)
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

    def move(self, swarm: Swarm, judge: Judge, rng: np.random.Generator) -> ef.Genomes:
        archive, size = swarm["kept"], len(swarm["kept"])
        weights = np.exp(-((np.arange(size) / (self.locality * size)) ** 2) / 2)
        guides, chosen = np.unique(rng.choice(size, size, p=weights / weights.sum()), return_inverse=True)
        distances = np.array([np.abs(archive - archive[guide]).sum(axis=0) / (size - 1) for guide in guides])
        ants: ef.Genomes = archive[guides[chosen]]
        return ants + self.spread * distances[chosen] * rng.standard_normal(archive.shape, archive.dtype)  # type: ignore[no-any-return]

    def remember(self, swarm: Swarm, judge: Judge, positions: ef.Genomes, scores: Scores) -> None:
        _keep_best(swarm, judge, positions, scores, len(positions))
