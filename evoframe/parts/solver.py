"""A solver optimises one task, as a member of a portfolio."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from evoframe.arrays import Mask, Reals
from evoframe.parts.population import Population


class Solver(Protocol):
    """Searches the unit cube of one task's genes, and is restarted whenever it gives up.

    `auto` has a copy for each task. As in any part, all that changes is in `state`.
    """

    @dataclass(kw_only=True)
    class Briefing:
        """Holds what the portfolio knows of its task. A solver may change only `shape` and `charge`."""

        task: int
        """The task's index in `context.tasks`."""
        grid: Reals
        """The width of the cell that one whole number has in each gene, or 0 if the variable is real."""
        is_noisy: bool
        is_constrained: bool
        is_precise: bool
        """True if the genes are float64, so that a tiny step is not lost to rounding."""
        has_gradient: bool
        """True if the task has a gradient, and nothing but its bounds limits the variables."""
        batch: int
        """The number of points that can be evaluated at once."""
        budget: int
        """The evaluations to plan for. A run may be extended past them."""
        spent: int = 0
        charge: int = 0
        """Evaluations that solvers have made by themselves since the last generation, as for a gradient."""
        width: float = 1
        """The width of the box, in the middle of the cube, that a search should start in."""
        best: Reals
        """The best point so far or, if the task is noisy, that of the last generation."""
        cost: float = np.inf
        violation: float = np.inf
        accepted_migrants: int = 0
        """The number of times that the best point has come from another task, or was a known start."""
        shape: Reals | None = None
        """A matrix J for which J Jᵀ is proportional to the inverse of the cost's curvature near a good point."""

        @property
        def genes(self) -> int:
            return len(self.grid)

        @cached_property
        def is_real(self) -> Mask:
            """True for each gene whose variable is real."""
            return self.grid == 0  # type: ignore[no-any-return]

        @cached_property
        def has_integers(self) -> bool:
            return not self.is_real.all()

        @cached_property
        def has_reals(self) -> bool:
            return bool(self.is_real.any())

        def affords(self, count: int) -> bool:
            """Say whether a generation of this size fits. One that does not would end the run early."""
            return count <= self.budget - self.spent or self.spent >= self.budget

        def draw(self, count: int, rng: np.random.Generator) -> Reals:
            """Draw random points to start from."""
            return 0.5 + self.width * (rng.random((count, self.genes)) - 0.5)

    def share(self, briefing: Briefing) -> float:
        """Return its claim on the budget, where 1 is that of CMA-ES. With 0 it is not called on."""

    def begin(self, briefing: Briefing, rng: np.random.Generator) -> None:
        """Start or restart the search. By then, the portfolio has a point whose cost is finite."""

    def ask(self, briefing: Briefing, rng: np.random.Generator) -> Reals:
        """Return one or more points of the cube, a row each."""

    def tell(self, briefing: Briefing, told: Population, rng: np.random.Generator) -> bool:
        """Hear those points' outcomes, and say whether the search goes on. After False it is restarted."""
