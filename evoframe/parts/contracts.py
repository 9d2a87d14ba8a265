"""What each kind of part must do. Parts need not inherit from these protocols.

For every kind:

- The constructor takes settings and only checks and stores them. A run works on its own copy of a part.
- `start(context)`, if present, is called once before the first generation, also on resuming. A trainer starts
  before the encoding does.
- All that changes during a run lives in `state`, a dict of arrays and JSON values, which checkpoints save.
- Parts take and return whole batches. Their inputs are read-only.
- All randomness comes from the `rng` argument.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from evoframe.parts.context import Context
    from evoframe.parts.population import Population, Proposal
    from evoframe.tasks.base import BaseTask, Solutions

Genomes: TypeAlias = NDArray[Any]
"""An array whose last axis is the genes."""

Spec: TypeAlias = str | Mapping[str, Any] | object
"""A part as users give it: a name, a dict of "name" and settings, or an object of their own."""


class Encoding(Protocol):
    """Holds a solution to any of the run's tasks in one genome. These are optional:

    - `span`: for each gene, the width of the range that it starts in. It scales mutation where bounds are infinite.
    - `bits`: how many of the first genes are binary.
    - `is_valid(genomes)`: a boolean for each, where bounds do not say it all. Every part's genomes must pass.
    - `genes`: for each task, the indices of the genes that it reads. Otherwise every task reads them all.
    """

    lower: Genomes
    """Each gene's least value. Its length and dtype are the genome's."""
    upper: Genomes

    def start(self, context: Context) -> None:
        """Lay the genome out for `context.tasks`, and set `lower` and `upper`."""

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        """Random genomes to start from."""

    def decode(self, genomes: Genomes, task: int) -> Solutions:
        """What the genomes mean to the task with this index."""

    def encode(self, solutions: Solutions, genomes: Genomes, task: int) -> Genomes:
        """Copies of the genomes that decode to these solutions, with the genes that the task ignores unchanged."""


class Crossover(Protocol):
    """Makes children. It has two parents and two children to a mating, unless it sets `parents` higher.

    With more, it makes one child. The first parent is then the one to be replaced, the second is another
    member of its task, and the rest are members of its mate's task. All are different.
    """

    def __call__(self, parents: Genomes, encoding: Encoding, rng: np.random.Generator) -> ArrayLike:
        """From parents shaped (parents, matings, genes), children shaped (children, matings, genes), in bounds."""


class Mutation(Protocol):
    """Varies genomes one by one."""

    def __call__(self, genomes: Genomes, encoding: Encoding, rng: np.random.Generator) -> ArrayLike:
        """New genomes of the same shape, in bounds."""


class Selection(Protocol):
    """Chooses the survivors of one task."""

    def __call__(self, candidates: Population, count: int, rng: np.random.Generator) -> ArrayLike:
        """`count` indices into the candidates, which are the `count` parents and then their children."""


class RmpStrategy(Protocol):
    """Sets the probability that two parents of different tasks cross. Two more methods are optional:

    - `draw(first, second, rng)` gives each mixed pair a rate of its own, from the two arrays of their tasks.
    - `learn(offspring)` hears each child's origin and outcome.
    """

    def __call__(self, population: Population, rng: np.random.Generator) -> ArrayLike:
        """One rate, or a (tasks, tasks) array indexed by the two parents' tasks. It goes in the history."""


class Trainer(Protocol):
    """Improves solutions locally, as part of their evaluation."""

    def allowance(self, task: BaseTask) -> float:
        """The most evaluations that training one solution takes. The loop reserves them before each generation."""

    def __call__(
        self, task: BaseTask, solutions: Solutions, memories: list[dict[str, Any]], rng: np.random.Generator
    ) -> tuple[Solutions, ArrayLike]:
        """The trained solutions, and the evaluations that each one took. One that diverged may be NaN.

        Each solution has a dict for plain data such as momentum. It is empty unless the algorithm resumes a training,
        or asks for a changed objective under "aim": a trainer that can passes that on to `task.descent`.
        """


class Algorithm(Protocol):
    """Proposes genomes and hears their costs. The search loop does the rest.

    An `encoding` attribute, if present and not None, replaces the encoding that the tasks ask for. Likewise a
    `trainer` attribute has the proposed genomes trained, and `tell` then gets them as trained.
    """

    def start(self, context: Context) -> None:
        """Get any parts from the context."""

    def ask(self, rng: np.random.Generator) -> Proposal:
        """The next generation: any number of genomes, each with a task. The first must cover every task."""

    def tell(self, evaluated: Population, rng: np.random.Generator) -> None:
        """Hear the last proposal's costs, in its order. A cost that was not finite arrives as +inf."""
