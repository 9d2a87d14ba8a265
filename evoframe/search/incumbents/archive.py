"""The archive keeps the non-dominated solutions among all that a task has evaluated, in bounded memory.

Members are pruned when there are too many. A pruned point may dominate a later solution, so its costs are kept. When
there are too many of those, neighbours merge into the corner that dominates them all. A solution that a pruned point
dominates is admitted only if it dominates a member, which proves that nothing evaluated dominates it.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from evoframe.arrays import Genomes, Indices, Reals
from evoframe.search.fronts import Front
from evoframe.search.incumbents.lowest import Decode, Incumbent
from evoframe.search.incumbents.non_dominated import admit, drop_dominated
from evoframe.search.incumbents.subset_selection import choose_representatives, find_clusters, scale_to_unit_box
from evoframe.search.result import Best
from evoframe.tasks.base import BaseTask, TaskTags
from evoframe.tasks.outcomes import Outcomes
from evoframe.tasks.spaces import Solutions

_KEPT, _MOST = 8, 16  # Members after and before pruning, for each one that is reported.
_LEAST_SIZE = 50
_MOST_PRUNED = 4000


@dataclass(init=False, eq=False, kw_only=True)
class Archive(Incumbent):
    """Keeps a front. `genome` is the member with the lowest first cost, or else with the least violation."""

    point: Reals
    """The costs of `genome`."""
    ideal: Reals
    """The lowest feasible cost in each objective."""
    count: int
    costs: Reals
    """A column for each member, sorted by the first objective, and then room for more."""
    slots: Indices
    """The row of each member in `genomes`, and then the free rows."""
    genomes: Genomes
    pruned: Reals

    history_entry = "ideal"

    def __init__(self, task: BaseTask) -> None:
        super().__init__(task)
        self.point, self.ideal = np.full((2, task.objectives), np.inf)
        self.count = 0
        self.costs, self.pruned = np.empty((2, task.objectives, 0))
        self.slots = np.arange(0)
        self.genomes = np.empty((0, 0))
        self._size = TaskTags.of(task).front_size or (120 if task.objectives == 3 else 100)
        self._capacity = _MOST * max(self._size, _LEAST_SIZE)
        self._reported: Indices | None = None

    def update(self, genomes: Genomes, solutions: Solutions, outcomes: Outcomes) -> bool:
        costs, violations, _ = outcomes
        if not self.count and violations.all():
            row = int(violations.argmin())
            if has_gained := self.genome is None or violations.item(row) < self.violation:
                self._lead_with(genomes[row], costs[row], violations.item(row))
            return has_gained
        taken, done = np.full(len(genomes), -1), 0
        while done < len(genomes):
            if self.count == self._capacity:
                self._prune()
            elif self.count == len(self.slots):
                self._grow(genomes)
            self.count, done = admit(
                costs, violations, done, self.costs, self.slots, self.count, self.pruned, self.ideal, taken
            )
        rows = (taken >= 0).nonzero()[0]
        if len(rows):
            self.genomes[taken[rows]] = genomes.take(rows, 0)  # Of rows with one slot, NumPy keeps the last.
            self._reported = None
            self._lead_with(self.genomes[self.slots[0]], self.costs[:, 0], 0.0)
            self.lowest = self.cost
        return len(rows) > 0

    def history_value(self, name: str) -> Any:
        return self.ideal.tolist() if name == "ideal" else super().history_value(name)

    def members(self) -> tuple[Genomes, Reals]:
        """Return copies of the genomes and the costs of the members to report."""
        assert self.genome is not None
        if self._reported is None:
            self._reported = choose_representatives(self.costs.T[: self.count], self._size)
        genomes = self.genomes[self.slots[self._reported]] if self.count else self.genome[None][:0]
        return genomes, self.costs.T.take(self._reported, 0)

    def report(self, decode: Decode, solved_at: int | None) -> tuple[Best, Front | None]:
        """Report the front, and as the best the member whose worst objective, over its range, is least bad."""
        if self.genome is None:
            return super().report(decode, solved_at)
        genomes, costs = self.members()
        row = scale_to_unit_box(costs).max(axis=1).argmin() if self.count else None
        genome, point = (self.genome.copy(), self.point.copy()) if row is None else (genomes[row], costs[row].copy())
        best = Best(self.task, point.item(0), decode(genome[None])[0], genome, self.violation, None, solved_at, point)
        return best, Front(self.task, costs, decode(genomes))

    def evidence(self) -> tuple[Genomes, Reals] | None:
        if self.genome is None or self.violation == math.inf:
            return None
        genomes, costs = self.members() if self.count else (self.genome[None], self.point[None])
        return genomes, np.column_stack((costs, np.full(len(costs), self.violation)))

    def _lead_with(self, genome: Genomes, point: Reals, violation: float) -> None:
        self.genome = genome.copy()
        self.point = point.copy()
        self.cost = point.item(0)
        self.violation = violation

    def _grow(self, like: Genomes) -> None:
        more = min(max(self.count, _LEAST_SIZE), self._capacity - self.count)
        self.costs = np.ascontiguousarray(np.hstack((self.costs, np.zeros((len(self.costs), more)))))
        self.slots = np.append(self.slots, self.count + np.arange(more))
        room = np.zeros((more, like.shape[1]), like.dtype)
        self.genomes = np.concatenate((self.genomes, room)) if self.count else room

    def _prune(self) -> None:
        kept, _ = find_clusters(self.costs.T, self._capacity * _KEPT // _MOST)
        is_dropped = np.ones(self._capacity, np.bool_)
        is_dropped[kept] = False
        order = np.append(kept, np.flatnonzero(is_dropped))
        self.costs = self.costs.take(order, 1)
        self.slots = self.slots[order]
        self._reported = None
        self.count = len(kept)

        pruned = self._keep_needed(np.hstack((self.pruned, self.costs[:, self.count :])))
        if pruned.shape[1] > _MOST_PRUNED:
            _, nearest = find_clusters(pruned.T, _MOST_PRUNED // 2)
            order = nearest.argsort(kind="stable")
            starts = np.flatnonzero(np.diff(nearest[order], prepend=-1))
            pruned = self._keep_needed(np.minimum.reduceat(pruned.take(order, 1), starts, axis=1))
        self.pruned = pruned

    def _keep_needed(self, pruned: Reals) -> Reals:
        """Sort pruned points, and drop any that a member or an earlier one weakly dominates."""
        pruned = pruned.take(pruned[0].argsort(kind="stable"), 1)
        return pruned[:, : drop_dominated(pruned, self.costs, self.count)].copy()  # type: ignore[no-any-return]
