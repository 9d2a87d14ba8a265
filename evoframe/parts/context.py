"""`Context` is what parts know of their run. It also starts the parts, and knows each by its role."""

import copy
from collections import Counter
from collections.abc import Sequence
from numbers import Real
from typing import Any, Protocol, Self, TypeVar, cast

from numpy.typing import ArrayLike

from evoframe.arrays import Genomes, Indices, Reals
from evoframe.errors import EvoframeError
from evoframe.parts.contracts import Budget, Spec
from evoframe.parts.deap.operators import adapt_if_deap
from evoframe.parts.guards import operators
from evoframe.parts.guards.base import Guard, GuardedEncoding, GuardedSolver
from evoframe.parts.guards.trainer import GuardedTrainer
from evoframe.parts.population import rows_by_task
from evoframe.parts.ranking import joint_ranks
from evoframe.parts.records import Records
from evoframe.parts.resolution import choose_default, resolve
from evoframe.tasks.base import BaseTask, TaskTags
from evoframe.tasks.outcomes import Outcomes
from evoframe.tasks.spaces import Solutions

AnyTask = TypeVar("AnyTask", bound=BaseTask)
AnyGuard = TypeVar("AnyGuard", bound=Guard)


class Run(Protocol):
    """A context reads these members of `evoframe.search.state.RunState`."""

    population: int
    workers: int
    budget: Budget
    known: list[Solutions]
    records: Records

    @property
    def starts(self) -> list[Genomes]: ...
    @property
    def solved(self) -> list[bool]: ...
    @property
    def progress(self) -> float: ...


class Context:
    """Each part's `start` is given this. An algorithm gets its own parts here, so that checkpoints cover them."""

    encoding: GuardedEncoding

    def __init__(self, run: Run, tasks: Sequence[BaseTask]) -> None:
        self.tasks = tasks
        self.population = run.population
        """The number of individuals for each task."""
        self.workers = run.workers
        """The run's `jobs`, or 16 with an executor. A generation of fewer solutions leaves some of them idle."""
        self.budget = run.budget
        """The run's limits, such as `budget.evaluations` for each task. One that was not given is None."""
        self.trainer: GuardedTrainer | None = None
        """The run's trainer, if it has one. It starts before the encoding."""
        self._run = run
        self._records = run.records
        self._constraint_rule: operators.GuardedConstraintRule | None = None
        self._roles: dict[str, Guard] = {}
        """The parts by kind. A second of one kind is numbered, as in "crossover 2"."""
        self._counts = Counter[str]()

    @property
    def known(self) -> list[Solutions]:
        """Each task's solutions from `start=`, which may be none. An encoding should make room for them."""
        return self._run.known

    @property
    def starts(self) -> list[Genomes]:
        """The genomes of each task's `known` solutions. Propose them in the first generation.

        The run evaluates them first whether or not they are proposed, and never twice.
        """
        return self._run.starts

    @property
    def solved(self) -> list[bool]:
        """True for each task that has reached its goal. Its genomes are then not evaluated, and cost +inf."""
        return self._run.solved

    @property
    def progress(self) -> float:
        """The share of the budget that is spent, from 0 to 1. The clock has no part in it."""
        return self._run.progress

    @property
    def memories(self) -> list[dict[str, Any]]:
        """The dicts that the trainer left, one for each genome of the generation just evaluated."""
        return self.trainer.memories if self.trainer else []

    def counted(self, violations: Reals, task: int) -> Reals:
        """Return how much these violations of one task count now, by the algorithm's `constraint_rule`."""
        rule = self._constraint_rule
        return rule(violations, task, self.progress) if rule and self.tasks[task].is_constrained else violations

    def ranks(self, outcomes: Outcomes, skills: Indices) -> Reals:
        """Return a cost for each member: its joint rank within its task, or the real one if its task needs no rank."""
        if len(self.tasks) == 1:
            return joint_ranks(outcomes.objectives, self.counted(outcomes.violations, 0))
        costs = outcomes.costs.copy()
        for index, rows in enumerate(rows_by_task(skills, len(self.tasks))):
            task = self.tasks[index]
            if len(rows) and (task.is_constrained or task.objectives > 1):
                violations = self.counted(outcomes.violations[rows], index)
                costs[rows] = joint_ranks(outcomes.objectives.take(rows, 0)[:, : task.objectives], violations)
        return costs

    def tasks_of(self, kind: type[AnyTask], who: str) -> list[AnyTask]:
        """Return the tasks, or refuse them in the name of `who` unless all are of this class."""
        for task in self.tasks:
            if not isinstance(task, kind):
                wanted, found = TaskTags.of(kind).description, TaskTags.of(task).description
                raise EvoframeError(
                    f"{who} is for {wanted}, and task {task.name!r} is {found}. "
                    "Algorithms with no encoding of their own, such as mfea and ea, take any kind."
                )
        return cast(list[AnyTask], list(self.tasks))

    def horizon(self, population: int | None = None) -> int | None:
        """Return how many generations of this size a task the budget allows, or None if it does not limit them.

        The size is by default the run's. For a schedule, keep the horizon in `state`, so that an extended run keeps it.
        """
        evaluations, size = self.budget.evaluations, population or self.population
        affordable = None if evaluations is None else int(evaluations // size) - 1
        return min((limit for limit in (affordable, self.budget.generations) if limit is not None), default=None)

    def with_population(self, population: int) -> Self:
        """Return the same context with another population, for an algorithm that runs another inside itself."""
        twin = copy.copy(self)
        twin.population = population
        return twin

    def record(self, **values: Any) -> None:
        """Put numbers, text or arrays in this generation's history. `result.plot(name)` draws them."""
        for name, value in values.items():
            if name == "helped" or (name == "rmp" and "rmp" in self._roles):
                raise EvoframeError(f"Cannot record {name!r}, since the history has such an entry already.")
            self._records.add(name, value)

    def credit(self, sources: ArrayLike, targets: ArrayLike, helped: ArrayLike) -> None:
        """Tell, for each child, which task gave it genes, which task it was for, and whether it succeeded.

        Children whose source is their own task are ignored. `result.plot_transfers()` draws the rest.
        """
        self._records.credit(sources, targets, helped)

    def crossover(self, spec: Spec) -> operators.GuardedCrossover:
        """Start a crossover, as a function of (parents, matings, rng) that returns the children's genomes."""
        return self._start(operators.GuardedCrossover, "crossover", choose_default(spec, self.encoding.tags.crossover))

    def mutation(self, spec: Spec) -> operators.GuardedMutation:
        """Start a mutation, as a function of (genomes, rng) that returns the mutated genomes."""
        return self._start(operators.GuardedMutation, "mutation", choose_default(spec, self.encoding.tags.mutation))

    def selection(self, spec: Spec) -> operators.GuardedSelection:
        """Start a selection, as a function of (candidates, count, rng) that returns the surviving population."""
        return self._start(operators.GuardedSelection, "selection", spec)

    def rmp(self, spec: Spec) -> operators.GuardedRmp:
        """Start an RMP strategy, as a function of (parents, first tasks, second tasks, rng) that returns the rates."""
        return self._start(
            operators.GuardedRmp, "rmp", {"name": "fixed", "rate": spec} if isinstance(spec, Real) else spec
        )

    def source(self, spec: Spec) -> operators.GuardedSource:
        """Start a source, as a function of (targets, parents, rng) that returns the task each child learns from."""
        return self._start(operators.GuardedSource, "source", spec)

    def mapping(self, spec: Spec) -> operators.GuardedMapping:
        """Start a mapping, as a function of (donors, targets, parents, rng) that returns the donors' mapped genomes."""
        return self._start(operators.GuardedMapping, "mapping", spec)

    def part(self, kind: str, spec: Spec) -> Any:
        """Start the run's own copy of a part of any other kind, such as a "solver"."""
        guard = self._start(GuardedSolver if kind == "solver" else Guard, kind, spec)
        return guard if kind == "solver" and not guard.is_built_in else guard.part

    def restart(self, part: object) -> None:
        """Call `start` again on what `part` returned, so that it forgets what it has learned."""
        next(guard for guard in self._roles.values() if guard is part or guard.part is part).start(self)

    def _start(self, guard_class: type[AnyGuard], kind: str, spec: Spec) -> AnyGuard:
        guard = guard_class(*resolve(kind, adapt_if_deap(kind, spec)), self.tasks)
        self._counts[kind] += 1
        self._roles[kind if self._counts[kind] == 1 else f"{kind} {self._counts[kind]}"] = guard
        guard.start(self)
        return guard
