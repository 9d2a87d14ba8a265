"""Training as part of evaluation: the trainer's guard."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvoframeWarning, check_number
from evoframe.parts.contracts import Context, Genomes, TrainerAbilities
from evoframe.parts.guards import Guard
from evoframe.parts.population import Indices, Proposal, rows_by_task
from evoframe.tasks.base import Solutions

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
        for task, rows in enumerate(rows_by_task(proposal.skills, len(solutions))):
            if not len(rows):
                continue
            trained, charges = self.train_task(task, solutions[task], [memories[row] for row in rows], rng)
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

    def train_task(
        self, task: int, solutions: Solutions, memories: list[dict[str, Any]], rng: np.random.Generator
    ) -> tuple[Solutions, float]:
        returned = self.call(self.part, self.shared.tasks[task], solutions, memories, rng)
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
