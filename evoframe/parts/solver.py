"""The contract of a solver: an optimiser of one task, which a team can run beside others."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from evoframe.parts.population import Population


class Solver(Protocol):
    """Searches the unit cube of one task's genes, in one attempt after another.

    `auto` has a copy for each task. As in any part, all that changes is in `state`.
    """

    @dataclass(kw_only=True)
    class Briefing:
        """What the team knows of its task. A solver may set `shape` and add to `charge`, and only reads the rest."""

        task: int
        """Its index in `context.tasks`."""
        grid: NDArray[np.float64]
        """For each gene, the width of the cell that one whole number has, or 0 if the variable is real."""
        is_noisy: bool
        is_constrained: bool
        is_precise: bool
        """Whether the genes are float64, so that a tiny step is not lost to rounding."""
        has_gradient: bool
        """Whether the task's `descent` has one, and nothing but its bounds limits the variables."""
        batch: int
        """How many points can be evaluated at once."""
        budget: int
        """The evaluations to plan for. A run may be extended past them."""
        spent: int = 0
        charge: int = 0
        """Evaluations that solvers have made by themselves since the last generation, as for a gradient."""
        width: float = 1
        """Of the box, in the middle of the cube, that a search should start in."""
        best: NDArray[np.float64]
        """The best point so far or, if the task is noisy, that of the last generation."""
        cost: float = np.inf
        violation: float = np.inf
        arrivals: int = 0
        """How often the best point has come from outside the team: from another task, or as a known start."""
        shape: NDArray[np.float64] | None = None
        """A matrix J for which J Jᵀ is proportional to the inverse of the cost's curvature near a good point."""

        @property
        def genes(self) -> int:
            return len(self.grid)

        @cached_property
        def is_real(self) -> NDArray[np.bool_]:
            """For each gene, whether its variable is real."""
            return self.grid == 0  # type: ignore[no-any-return]

        @cached_property
        def has_integers(self) -> bool:
            return not self.is_real.all()

        @cached_property
        def has_reals(self) -> bool:
            return bool(self.is_real.any())

        def affords(self, count: int) -> bool:
            """Whether a generation of this size fits. One that does not would end the run, with the rest unspent."""
            return count <= self.budget - self.spent or self.spent >= self.budget

        def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
            """Random points to start from."""
            return 0.5 + self.width * (rng.random((count, self.genes)) - 0.5)

    def share(self, briefing: Briefing) -> float:
        """Its claim on the budget, where 1 is that of CMA-ES. With 0 it is not called on."""

    def begin(self, briefing: Briefing, rng: np.random.Generator) -> None:
        """Start an attempt. By then, the team has a point whose cost is finite."""

    def ask(self, briefing: Briefing, rng: np.random.Generator) -> NDArray[np.float64]:
        """One or more points of the cube, a row each."""

    def tell(self, briefing: Briefing, told: Population, rng: np.random.Generator) -> bool:
        """Hear those points' outcomes, and say whether the attempt goes on."""
