"""Training as part of evaluation: the trainer's guard."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvoframeWarning, check_number
from evoframe.parts.contracts import Context, Genomes, TrainerAbilities
from evoframe.parts.guards import Guard
from evoframe.parts.population import Indices, Proposal, rows_by_task
from evoframe.tasks.base import Solutions

Batch = tuple[Solutions, list[dict[str, Any]]]
"""Solutions to train, with their memories."""

_RUNAWAY_WEIGHT = 1e12  # Larger weights would overflow float32 when they are crossed or squared.


class Training(NamedTuple):
    genomes: Genomes
    charge: float
    diverged: NDArray[np.bool_]
    """These keep the genomes that they came with."""


class GuardedTrainer(Guard):
    def start(self, context: Context) -> None:
        super().start(context)
        self.abilities = TrainerAbilities.of(self.part)
        self.allowances = np.array([self._allowance(task) for task in self.shared.tasks])
        self.memories: list[dict[str, Any]] = []
        self._warned = False

    def reserve(self, skills: Indices) -> float:
        """The most that training these can cost."""
        return float(self.allowances[skills].sum())

    def train(self, proposal: Proposal, solutions: list[Solutions], rng: np.random.Generator) -> Training:
        genomes, charge, diverged = proposal.genomes.copy(), 0.0, np.zeros(len(proposal.skills), bool)
        memories = [{} for _ in genomes] if proposal.memories is None else list(map(dict, proposal.memories))
        rows_of = {task: rows for task, rows in enumerate(rows_by_task(proposal.skills, len(solutions))) if len(rows)}
        batches = {task: (solutions[task], [memories[row] for row in rows]) for task, rows in rows_of.items()}
        for (task, rows), (trained, charges) in zip(rows_of.items(), self.train_tasks(batches, rng), strict=True):
            charge += charges
            sound = np.array([_is_sound(self.shared.tasks[task].parameters(solution)) for solution in trained])
            diverged[rows] = ~sound
            if sound.any():
                kept = [solution for solution, keep in zip(trained, sound, strict=True) if keep]
                batch = np.array(kept) if isinstance(solutions[task], np.ndarray) else kept
                genomes[rows[sound]] = self.shared.encoding.encode(batch, genomes[rows[sound]], task)
        self.memories = memories
        if diverged.mean() >= 0.5 and not self._warned:
            self._warned = True
            message = f"The {self.entry.label} diverged on half a generation or more, which rank last. Lower its rate."
            warnings.warn(message, EvoframeWarning, stacklevel=1)
        return Training(genomes, charge, diverged)

    def train_tasks(self, batches: Mapping[int, Batch], rng: np.random.Generator) -> list[tuple[Solutions, float]]:
        """For the tasks of these indices, the trained solutions and what they cost."""
        calls = [(self.shared.tasks[task], *batch) for task, batch in batches.items()]
        if self.abilities.train_together:
            outcomes = list(self.call(self.abilities.train_together, calls, rng))
        else:
            outcomes = [self.call(self.part, *arguments, rng) for arguments in calls]
        if len(outcomes) != len(calls):
            raise self.fault(f"must give a result for each of {len(calls)} tasks, and gave {len(outcomes)}.")
        return [self._checked(task, batches[task][0], each) for task, each in zip(batches, outcomes, strict=True)]

    def _checked(self, task: int, solutions: Solutions, returned: Any) -> tuple[Solutions, float]:
        if not isinstance(returned, tuple) or len(returned) != 2 or len(returned[0]) != len(solutions):
            raise self.fault(f"must return {len(solutions)} trained solutions, and what each one cost.")
        charges = self.as_array("charges", returned[1], np.float64, (len(solutions),))
        if not 0 <= charges.min() <= charges.max() <= self.allowances[task]:
            raise self.fault(
                f"charged {charges.min()} to {charges.max()}, outside its allowance of {self.allowances[task]}."
            )
        return returned[0], float(charges.sum())

    def _allowance(self, task: object) -> float:
        allowance = self.call(self.part.allowance, task)
        check_number(f"The allowance of the {self.entry.label}", allowance, 0)
        return float(allowance)


def _is_sound(numbers: NDArray[Any]) -> bool:
    return bool(np.abs(numbers).max() < (_RUNAWAY_WEIGHT if numbers.dtype == np.float32 else np.inf))
