"""The trainer's guard makes training a part of evaluation."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from evoframe.arrays import Genomes, Indices, Mask
from evoframe.errors import EvoframeWarning, check_number
from evoframe.jit import freeze
from evoframe.parts.contracts import Context, TrainerTags
from evoframe.parts.guards.base import Guard, GuardedEncoding
from evoframe.parts.population import Proposal, rows_by_task
from evoframe.tasks.spaces import Solutions

Trainees = tuple[Solutions, list[dict[str, Any]]]
"""Solutions to train, with their memories."""

_RUNAWAY_WEIGHT = 1e12  # Larger weights would overflow float32 when they are crossed or squared.


class Training(NamedTuple):
    """Says how the training of a generation went."""

    charge: float
    diverged: Mask
    """True for each genome whose training diverged, and which therefore stays as it was."""
    memories: list[dict[str, Any]]


class GuardedTrainer(Guard):
    tag_class = TrainerTags

    def start(self, context: Context) -> None:
        super().start(context)
        self.tags = TrainerTags.of(self.part)
        self.allowances = np.array([self._allowance(task) for task in self.tasks])
        self.memories: list[dict[str, Any]] = []
        self._warned = False

    def reserve(self, skills: Indices) -> float:
        """Return the most that training genomes of these tasks can cost."""
        return float(self.allowances[skills].sum())

    def train(
        self, proposal: Proposal, encoding: GuardedEncoding, rng: np.random.Generator
    ) -> tuple[Genomes, Training]:
        """Train the proposed genomes. They are then scored as they are stored, with dropout off."""
        genomes, charge, diverged = proposal.genomes.copy(), 0.0, np.zeros(len(proposal.skills), bool)
        memories = [{} for _ in genomes] if proposal.memories is None else list(map(dict, proposal.memories))
        rows_of = {task: rows for task, rows in enumerate(rows_by_task(proposal.skills, len(self.tasks))) if len(rows)}
        solutions = {task: encoding.decode(genomes[rows], task) for task, rows in rows_of.items()}
        batches = {task: (solutions[task], [memories[row] for row in rows]) for task, rows in rows_of.items()}
        for (task, rows), (trained, charges) in zip(rows_of.items(), self.train_tasks(batches, rng), strict=True):
            charge += charges
            sound = np.array([_is_sound(solution) for solution in trained])
            diverged[rows] = ~sound
            if sound.any():
                kept = [solution for solution, keep in zip(trained, sound, strict=True) if keep]
                batch = np.array(kept) if isinstance(solutions[task], np.ndarray) else kept
                genomes[rows[sound]] = encoding.encode(batch, genomes[rows[sound]], task)
        self.memories = memories
        if diverged.mean() >= 0.5 and not self._warned:
            self._warned = True
            message = f"The {self.entry.label} diverged on half a generation or more, which rank last. Lower its rate."
            warnings.warn(message, EvoframeWarning, stacklevel=1)
        return freeze(genomes), Training(charge, diverged, memories)

    def train_tasks(self, batches: Mapping[int, Trainees], rng: np.random.Generator) -> list[tuple[Solutions, float]]:
        """Train solutions of the tasks with these indices, and return them with what they cost."""
        calls = [(self.tasks[task], *batch) for task, batch in batches.items()]
        if self.tags.train_together:
            outcomes = list(self.call(self.tags.train_together, calls, rng))
        else:
            outcomes = [self.call(self.part, *arguments, rng) for arguments in calls]
        if len(outcomes) != len(calls):
            raise self.fault(f"must give a result for each of {len(calls)} tasks, and gave {len(outcomes)}.")
        return [self._check_trained(task, batches[task][0], each) for task, each in zip(batches, outcomes, strict=True)]

    def _check_trained(self, task: int, solutions: Solutions, returned: Any) -> tuple[Solutions, float]:
        if not isinstance(returned, tuple) or len(returned) != 2 or len(returned[0]) != len(solutions):
            raise self.fault(f"must return {len(solutions)} trained solutions, and what each one cost.")
        charges = self.check_array("charges", returned[1], np.float64, (len(solutions),))
        if not 0 <= charges.min() <= charges.max() <= self.allowances[task]:
            raise self.fault(
                f"charged {charges.min()} to {charges.max()}, outside its allowance of {self.allowances[task]}."
            )
        return returned[0], float(charges.sum())

    def _allowance(self, task: object) -> float:
        allowance = self.call(self.part.allowance, task)
        check_number(f"The allowance of the {self.entry.label}", allowance, 0)
        return float(allowance)


def _is_sound(solution: Any) -> bool:
    numbers = np.asarray(getattr(solution, "weights", solution))
    return bool(np.abs(numbers).max() < (_RUNAWAY_WEIGHT if numbers.dtype == np.float32 else np.inf))
