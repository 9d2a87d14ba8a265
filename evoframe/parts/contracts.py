"""These protocols say what each kind of part must do. Parts need not inherit from them.

For every kind:

- The constructor takes settings and only checks and stores them. A run works on its own copy of a part.
- Parts take and return whole batches. Their inputs are read-only.
- All randomness comes from the `rng` argument.

What a part may have beyond its protocol is declared by the tag classes at the end.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from evoframe.arrays import Genomes, Indices, Reals
from evoframe.errors import unwrap
from evoframe.parts.population import Offspring, Population, Proposal
from evoframe.tasks.base import BaseTask
from evoframe.tasks.spaces import Solutions
from evoframe.tasks.tags import Tags

Context: TypeAlias = Any
"""An `ef.Context`. That class is built on these contracts, so they cannot name it."""

Spec: TypeAlias = str | Mapping[str, Any] | object
"""A part as users give it: a name, a dict of "name" and settings, or an object of their own."""


class Budget(NamedTuple):
    """Holds the limits that a run was given. The first one to be reached stops it."""

    evaluations: float | None = None
    """The number for each task. The tasks share the total."""
    generations: int | None = None
    seconds: float | None = None
    target: list[float] | None = None
    """A value for each task."""
    patience: float | None = None


class Encoding(Protocol):
    """Holds a solution to any of the run's tasks in one genome."""

    lower: Genomes
    """Each gene's least value. Its length and dtype are the genome's."""
    upper: Genomes

    def start(self, context: Context) -> None:
        """Lay the genome out for `context.tasks`, and set `lower` and `upper`."""

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        """Draw genomes to start from."""

    def decode(self, genomes: Genomes, task: int) -> Solutions:
        """Return the solutions that the genomes stand for in the task with this index."""


class Crossover(Protocol):
    """Makes children: two from each pair of parents, unless it declares more `parents`."""

    def __call__(self, parents: Genomes, encoding: Encoding, rng: np.random.Generator) -> ArrayLike:
        """Turn parents shaped (parents, matings, genes) into children shaped (children, matings, genes), in bounds."""


class Mutation(Protocol):
    """Varies genomes one by one."""

    def __call__(self, genomes: Genomes, encoding: Encoding, rng: np.random.Generator) -> ArrayLike:
        """Return new genomes of the same shape, in bounds."""


class Selection(Protocol):
    """Chooses the survivors of one task."""

    def __call__(self, candidates: Population, count: int, rng: np.random.Generator) -> ArrayLike:
        """Return `count` indices into the candidates, which are the `count` parents and then their children."""


class RmpStrategy(Protocol):
    """Sets the probability that two parents of different tasks cross."""

    def __call__(self, population: Population, rng: np.random.Generator) -> ArrayLike:
        """Return one rate, or a (tasks, tasks) array indexed by the two parents' tasks. It goes in the history."""


class Source(Protocol):
    """Chooses the task that each child may learn from."""

    def __call__(self, targets: Indices, parents: Population, rng: np.random.Generator) -> ArrayLike:
        """Return, from each child's task, the index of its source task. Its own task means no transfer."""


class GeneMapping(Protocol):
    """Carries genes from one task over to another."""

    def __call__(
        self, donors: Indices, targets: Indices, parents: Population, encoding: Encoding, rng: np.random.Generator
    ) -> ArrayLike:
        """Return the genomes of these rows of the parents as their target tasks should get them, in bounds."""


class Trainer(Protocol):
    """Improves solutions locally, as part of their evaluation."""

    def allowance(self, task: BaseTask) -> float:
        """Return the most evaluations that training one solution takes. The loop reserves them in advance."""

    def __call__(
        self, task: BaseTask, solutions: Solutions, memories: list[dict[str, Any]], rng: np.random.Generator
    ) -> tuple[Solutions, ArrayLike]:
        """Return the trained solutions, and the evaluations that each one took. One that diverged may be NaN.

        Each solution has a dict for plain data such as momentum. It is empty unless the algorithm resumes a training,
        or asks for a changed objective under "aim": a trainer that can passes that on to `task.descent`.
        """


class ConstraintRule(Protocol):
    """Says how much each violation counts. Solutions are ranked by that, and then by their costs."""

    def __call__(self, violations: Reals, task: int, progress: float) -> ArrayLike:
        """Weigh the violations of one task's members. `progress` is the share of the budget that is spent."""


class Algorithm(Protocol):
    """Proposes genomes and hears their costs. The search loop does the rest."""

    def start(self, context: Context) -> None:
        """Get any parts from the context."""

    def ask(self, rng: np.random.Generator) -> Proposal:
        """Propose a generation: any number of genomes, each with a task. The first must cover every task."""

    def tell(self, evaluated: Population, rng: np.random.Generator) -> None:
        """Hear the last proposal's costs, in its order. A cost that was not finite arrives as +inf."""


@dataclass(frozen=True)
class PartTags(Tags):
    """Lists what any part may have. Each default stands for a part that does not."""

    start: Callable[[Context], None] | None = None
    """It is called once before the first generation, also on resuming. A trainer starts before the encoding does."""
    state: Any = None
    """All that changes during a run: a dict or a dataclass of arrays and JSON values. Checkpoints save it."""
    revision: int = 1
    """Raise it when the part's behaviour or state changes. A study never mixes runs of two revisions."""
    upgrade: Callable[[dict[str, Any], int], dict[str, Any]] | None = None
    """Turns the saved `state` of an earlier revision, with that revision, into today's. It is called after `start`."""
    uses_blas: bool = True
    """BLAS is held to one thread while parts work. Built-in ones that do not use it say so, to save that time."""


@dataclass(frozen=True)
class EncodingTags(PartTags):
    encode: Callable[[Solutions, Genomes, int], Genomes] | None = None
    """Takes solutions, genomes and a task's index, and returns copies of the genomes that decode to the solutions.
    Genes that the task ignores stay unchanged. Known starts and trainers need it."""
    is_valid: Callable[[Genomes], ArrayLike] | None = None
    """Returns a boolean for each genome, where bounds do not say it all. Every part's genomes must pass."""
    genes: Sequence[ArrayLike] | None = None
    """The indices of the genes that each task reads. Otherwise every task reads them all."""
    span: Genomes | None = None
    """The width of the range that each gene starts in. It scales mutation where bounds are infinite."""
    bits: int = 0
    """The number of binary genes at the genome's start."""
    is_order: bool = False
    """True if a genome holds each whole number from 0 once."""
    layout: Callable[[int], Any] | None = None
    """Returns where a task's integers and choices lie among its genes, as the `named` encoding does for `auto`."""
    crossover: Spec | None = None
    """A crossover that suits it. A recipe whose crossover was left at its default takes this one instead."""
    mutation: Spec | None = None
    """A mutation that suits it, which replaces a recipe's default in the same way."""


@dataclass(frozen=True)
class CrossoverTags(PartTags):
    parents: int = 2
    """With more than two, a mating makes one child. The first parent is then the one to be replaced, the second is
    another member of its task, and the rest are members of its mate's task. All are different."""


@dataclass(frozen=True)
class RmpTags(PartTags):
    draw: Callable[[Indices, Indices, np.random.Generator], ArrayLike] | None = None
    """Returns a rate for each mixed pair, from the two arrays of their tasks."""
    learn: Callable[[Offspring], None] | None = None
    """Hears each child's origin and outcome."""


@dataclass(frozen=True)
class SourceTags(PartTags):
    learn: Callable[[Offspring], None] | None = None
    """Hears the outcome of each child that was a transfer."""


@dataclass(frozen=True)
class TrainerTags(PartTags):
    dropout: float | None = 0
    """None lets an algorithm such as `mgadnn` set it."""
    train_together: Callable[[Sequence[Any], np.random.Generator], Sequence[tuple[Solutions, ArrayLike]]] | None = None
    """Takes (task, solutions, memories) for each task, and returns what a call for each would. It may use threads."""


@dataclass(frozen=True)
class AlgorithmTags(PartTags):
    encoding: Spec | None = None
    """It replaces the encoding that the tasks ask for."""
    trainer: Spec | None = None
    """It trains the proposed genomes, and `tell` then gets them as trained."""
    supports: Collection[str] = ()
    """Any of "constraints", "objectives", "noise", "bits" and "orders". A task that needs another is refused."""
    constraint_rule: Spec = "feasibility-first"
    recipe: Callable[..., None] | None = None
    """Registers the steps of an `ef.Generational`."""
    accepts_replacements: bool = False
    """True if `tell` may get unseen genomes in place of proposed ones that were all evaluated before."""
    stand_in: Callable[[Sequence[BaseTask]], Spec | None] | None = None
    """Returns another algorithm to run in its place on these tasks, or None. A dict may name the least "population"."""
    control: Callable[[], Spec] | None = None
    """Returns its single-task control: the same operators and settings, with transfer off."""
    problem_settings: Mapping[str, Any] = field(default_factory=dict)
    """The settings that it asks of a named problem, such as `hidden=None` for an open architecture."""
    plan: Callable[[int, dict[str, Any]], tuple[int, dict[str, Any]]] | None = None
    """Takes a table's number of rows and the budget given, and returns the number of folds and the default budget."""
    committee: Callable[[], list[Any]] | None = None
    """Returns the networks that vote, after a run."""
    pick: Callable[[int], tuple[Genomes, float] | None] | None = None
    """Returns, for a task's index, the genome to report and its cost, or None to leave that to the run."""

    @property
    def wants_open_architecture(self) -> bool:
        return "hidden" in self.problem_settings

    @property
    def wants_folds(self) -> bool:
        return self.plan is not None and self.committee is not None


def get_tags(algorithm: object) -> AlgorithmTags:
    """Return the tags of an algorithm, or of its class."""
    return AlgorithmTags.of(unwrap(algorithm))
