"""What each kind of part must do. Parts need not inherit from these protocols.

For every kind:

- The constructor takes settings and only checks and stores them. A run works on its own copy of a part.
- Parts take and return whole batches. Their inputs are read-only.
- All randomness comes from the `rng` argument.

What a part may have beyond its protocol is declared by the `Abilities` classes, and read by `Abilities.of` alone.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.errors import unwrap
from evoframe.parts.population import Genomes as Genomes
from evoframe.parts.population import Indices, Offspring, Population, Proposal
from evoframe.tasks.base import BaseTask, Solutions

Context: TypeAlias = Any
"""An `ef.Context`. That class is built on these contracts, so they cannot name it."""

Spec: TypeAlias = str | Mapping[str, Any] | object
"""A part as users give it: a name, a dict of "name" and settings, or an object of their own."""


class Encoding(Protocol):
    """Holds a solution to any of the run's tasks in one genome."""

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
    """Makes children: two from each pair of parents, unless it declares more `parents`."""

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
    """Sets the probability that two parents of different tasks cross."""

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


class ConstraintRule(Protocol):
    """Says how much each violation counts. Solutions are ranked by that, and then by their costs."""

    def __call__(self, violations: NDArray[np.float64], task: int, progress: float) -> ArrayLike:
        """For members of one task. `progress` is the share of the budget that is spent, from 0 to 1."""


class Algorithm(Protocol):
    """Proposes genomes and hears their costs. The search loop does the rest."""

    def start(self, context: Context) -> None:
        """Get any parts from the context."""

    def ask(self, rng: np.random.Generator) -> Proposal:
        """The next generation: any number of genomes, each with a task. The first must cover every task."""

    def tell(self, evaluated: Population, rng: np.random.Generator) -> None:
        """Hear the last proposal's costs, in its order. A cost that was not finite arrives as +inf."""


@dataclass(frozen=True)
class Abilities:
    """What any part may have. Each default stands for a part that does not."""

    start: Callable[[Context], None] | None = None
    """Called once before the first generation, also on resuming. A trainer starts before the encoding does."""
    state: dict[str, Any] | None = None
    """All that changes during a run, as arrays and JSON values. Checkpoints save it, and assign it on resuming."""
    revision: int = 1
    """Raise it when the part's behaviour or state changes. A study never mixes runs of two revisions."""
    upgrade: Callable[[dict[str, Any], int], dict[str, Any]] | None = None
    """From the `state` of an earlier revision, and that revision, to today's. It is called after `start`."""
    uses_blas: bool = True
    """BLAS is held to one thread while parts work. Built-in ones that do not use it say so, to save that time."""

    @classmethod
    def of(cls, part: object) -> Self:
        return cls(**{each.name: getattr(part, each.name) for each in fields(cls) if hasattr(part, each.name)})


@dataclass(frozen=True)
class EncodingAbilities(Abilities):
    is_valid: Callable[[Genomes], ArrayLike] | None = None
    """A boolean for each genome, where bounds do not say it all. Every part's genomes must pass."""
    genes: Sequence[ArrayLike] | None = None
    """For each task, the indices of the genes that it reads. Otherwise every task reads them all."""
    span: Genomes | None = None
    """For each gene, the width of the range that it starts in. It scales mutation where bounds are infinite."""
    bits: int = 0
    """How many of the first genes are binary."""
    is_order: bool = False
    """Whether a genome holds each whole number from 0 once."""
    crossover: Spec | None = None
    """One that suits it. A recipe whose crossover was left at its default takes this one instead."""
    mutation: Spec | None = None
    """Likewise."""


@dataclass(frozen=True)
class CrossoverAbilities(Abilities):
    parents: int = 2
    """With more than two, a mating makes one child. The first parent is then the one to be replaced, the second is
    another member of its task, and the rest are members of its mate's task. All are different."""


@dataclass(frozen=True)
class RmpAbilities(Abilities):
    draw: Callable[[Indices, Indices, np.random.Generator], ArrayLike] | None = None
    """A rate for each mixed pair, from the two arrays of their tasks."""
    learn: Callable[[Offspring], None] | None = None
    """Hears each child's origin and outcome."""


@dataclass(frozen=True)
class TrainerAbilities(Abilities):
    dropout: float | None = 0
    """None lets an algorithm such as `mgadnn` set it."""
    train_together: Callable[[Sequence[Any], np.random.Generator], Sequence[tuple[Solutions, ArrayLike]]] | None = None
    """From a (task, solutions, memories) for each task, what a call for each would give. It may use threads."""


@dataclass(frozen=True)
class AlgorithmAbilities(Abilities):
    encoding: Spec | None = None
    """It replaces the encoding that the tasks ask for."""
    trainer: Spec | None = None
    """It trains the proposed genomes, and `tell` then gets them as trained."""
    supports: Collection[str] = ()
    """Of "constraints", "objectives", "noise", "bits" and "orders". A task that needs another is refused."""
    constraint_rule: Spec = "feasibility-first"
    stand_in: Callable[[Sequence[BaseTask]], Spec | None] | None = None
    """Another algorithm to run in its place on these tasks, or None."""
    control: Callable[[], Spec] | None = None
    """Its single-task control: the same operators and settings, with transfer off."""
    problem_settings: Mapping[str, Any] = field(default_factory=dict)
    """What it asks of a named problem, such as `hidden=None` for an open architecture."""
    plan: Callable[[int, dict[str, Any]], tuple[int, dict[str, Any]]] | None = None
    """From a table's number of rows and the budget given, the number of folds and the default budget."""
    committee: Callable[[], list[Any]] | None = None
    """The networks that vote, after a run."""
    pick: Callable[[int], tuple[Genomes, float] | None] | None = None
    """For a task's index, the genome to report and its cost, or None to leave that to the task's own rule."""

    @property
    def wants_open_architecture(self) -> bool:
        return "hidden" in self.problem_settings

    @property
    def wants_folds(self) -> bool:
        return self.plan is not None and self.committee is not None


def wishes(algorithm: object) -> AlgorithmAbilities:
    """What an algorithm, or its class, wants of its tasks."""
    return AlgorithmAbilities.of(unwrap(algorithm))
