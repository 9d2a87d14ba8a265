"""The non-dominated solutions among all that a task has evaluated, in bounded memory.

Members are thinned when there are too many. A dropped one may dominate a later solution, so its costs stay behind as a
shadow. When there are too many shadows, neighbours merge into the corner that dominates them all. A solution in a
shadow is admitted only if it dominates a member, which proves that nothing evaluated dominates it.
"""

import copy
import math
from typing import Any, Self

import numpy as np

from evoframe.parts.contracts import Genomes
from evoframe.parts.population import Indices
from evoframe.search.incumbents.lowest import Leader
from evoframe.search.incumbents.non_dominated import admit, drop_covered
from evoframe.search.incumbents.subset_selection import clusters, in_unit_box, representatives
from evoframe.tasks.outcomes import Costs, Outcomes

_KEPT, _MOST = 8, 16  # Members after and before thinning, for each one that is reported.
_LEAST_SIZE = 50
_MOST_SHADOWS = 4000
_PROBES = 20


class Archive(Leader):
    """Its `genome` is the member with the lowest first cost or, while none is feasible, the least violation."""

    def __init__(self, objectives: int, size: int) -> None:
        super().__init__()
        self.size = size
        """The most members to report."""
        self.count = 0
        self.point: Costs = np.full(objectives, np.inf)
        """The costs of `genome`."""
        self.ideal: Costs = np.full(objectives, np.inf)
        """The lowest feasible cost in each objective."""
        self._capacity = _MOST * max(size, _LEAST_SIZE)
        self._costs = np.empty((objectives, self._capacity))  # A staircase, like the shadows.
        self._slots = np.arange(self._capacity)  # Where their genomes lie, and then the free places.
        self._genomes: Genomes = np.empty((0, 0))
        self._shadows = np.empty((objectives, 0))
        self._reported: Indices | None = None

    def __copy__(self) -> Self:
        twin = type(self)(len(self.ideal), self.size)
        twin.restore(copy.deepcopy(self.saved()))
        return twin

    @property
    def lowests(self) -> list[float]:
        return self.ideal.tolist()  # type: ignore[no-any-return]

    def consider(self, genomes: Genomes, outcomes: Outcomes) -> bool:
        assert outcomes.details is not None
        costs, violations, _ = outcomes.details
        if not self.count and violations.all():
            return self._consider_infeasible(genomes, costs, violations)
        if not len(self._genomes):
            self._genomes = np.empty((self._capacity, genomes.shape[1]), genomes.dtype)
        slots = np.full(len(genomes), -1)
        done = 0
        while done < len(genomes):
            if self.count == self._capacity:
                self._thin()
            self.count, done = admit(
                costs, violations, done, self._costs, self._slots, self.count, self._shadows, self.ideal, slots
            )
        rows = (slots >= 0).nonzero()[0]
        if is_gain := len(rows) > 0:
            self._genomes[slots[rows]] = genomes.take(rows, 0)  # Of rows with one slot, NumPy keeps the last.
            self._reported = None
            self._lead_with(self._genomes[self._slots[0]], self._costs[:, 0], 0.0)
            self.merit = self.lowest = self.cost
        return is_gain

    def members(self) -> tuple[Genomes, Costs]:
        """Copies of those to report."""
        assert self.genome is not None
        if self._reported is None:
            self._reported = representatives(self._costs.T[: self.count], self.size)
        genomes = self._genomes[self._slots[self._reported]] if self.count else self.genome[None][:0]
        return genomes, self._costs.T.take(self._reported, 0)

    def compromise(self) -> tuple[Genomes, Costs]:
        """The reported member that falls least short in its worst objective, each over its range."""
        assert self.genome is not None
        if not self.count:
            return self.genome, self.point.copy()
        genomes, costs = self.members()
        row = in_unit_box(costs).max(axis=1).argmin()
        return genomes[row], costs[row]

    def probe(self) -> Costs | None:
        return np.append(self.point, self.violation) if self.violation < math.inf else None

    def further_probes(self) -> list[tuple[Genomes, Costs]]:
        """Members from all along the front, since an edit may change only a stretch of it."""
        places = np.linspace(0, self.count - 1, min(self.count, _PROBES)).astype(int)[1:]
        return [(self._genomes[self._slots[place]], np.append(self._costs[:, place], 0)) for place in places]

    def saved(self) -> dict[str, Any]:
        members = {"genomes": self._genomes[self._slots[: self.count]], "costs": self._costs.T[: self.count].copy()}
        return super().saved() | members | {"point": self.point, "ideal": self.ideal.copy(), "shadows": self._shadows}

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self.point = saved["point"]
        self.ideal = saved["ideal"].copy()
        self._shadows = saved["shadows"].copy()
        self.count = len(saved["costs"])
        self._costs.T[: self.count] = saved["costs"]
        self._slots = np.arange(self._capacity)
        self._reported = None
        if self.count:
            self._genomes = np.empty((self._capacity, saved["genomes"].shape[1]), saved["genomes"].dtype)
            self._genomes[: self.count] = saved["genomes"]

    def _consider_infeasible(self, genomes: Genomes, costs: Costs, violations: Costs) -> bool:
        row = violations.argmin()
        is_gain = self.genome is None or violations.item(row) < self.violation
        if is_gain:
            self._lead_with(genomes[row], costs[row], violations.item(row))
        return is_gain

    def _lead_with(self, genome: Genomes, point: Costs, violation: float) -> None:
        self.genome = genome.copy()
        self.point = point.copy()
        self.cost = point.item(0)
        self.violation = violation

    def _thin(self) -> None:
        kept, _ = clusters(self._costs.T, self._capacity * _KEPT // _MOST)
        is_dropped = np.ones(self._capacity, np.bool_)
        is_dropped[kept] = False
        order = np.append(kept, np.flatnonzero(is_dropped))
        self._costs = self._costs.take(order, 1)
        self._slots = self._slots[order]
        self._reported = None
        self.count = len(kept)

        shadows = _needed(np.hstack((self._shadows, self._costs[:, self.count :])), self._costs, self.count)
        if shadows.shape[1] > _MOST_SHADOWS:
            _, nearest = clusters(shadows.T, _MOST_SHADOWS // 2)
            order = nearest.argsort(kind="stable")
            starts = np.flatnonzero(np.diff(nearest[order], prepend=-1))
            shadows = _needed(np.minimum.reduceat(shadows.take(order, 1), starts, axis=1), self._costs, self.count)
        self._shadows = shadows


def _needed(shadows: Costs, members: Costs, count: int) -> Costs:
    """In order, the shadows that neither a member nor an earlier shadow covers."""
    shadows = shadows.take(shadows[0].argsort(kind="stable"), 1)
    return shadows[:, : drop_covered(shadows, members, count)].copy()  # type: ignore[no-any-return]
