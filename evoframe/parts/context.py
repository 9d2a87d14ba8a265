"""What parts know of their run."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, TypeVar, cast

from numpy.typing import ArrayLike

from evoframe.errors import EvoframeError
from evoframe.parts import guards
from evoframe.parts.assembly import Assembly
from evoframe.parts.contracts import Genomes, Spec
from evoframe.parts.population import Indices, rows_by_task
from evoframe.parts.ranking import joint_ranks
from evoframe.parts.trainer_guard import GuardedTrainer
from evoframe.parts.transfer_guards import GuardedMapping, GuardedSource
from evoframe.tasks.base import BaseTask, Solutions
from evoframe.tasks.outcomes import Costs, Details

AnyTask = TypeVar("AnyTask", bound=BaseTask)


class Context:
    """Given to each part's `start`. An algorithm gets its own parts here, so that checkpoints cover them."""

    def __init__(
        self,
        assembly: Assembly,
        population: int,
        horizon: Callable[[int], int | None] = lambda size: None,
        workers: int = 1,
    ) -> None:
        self.tasks = assembly.shared.tasks
        self.population = population
        """Individuals per task."""
        self.workers = workers
        """The run's `jobs`, or 16 with an executor. A generation of fewer solutions leaves some of them idle."""
        self._assembly = assembly
        self._horizon = horizon

    @property
    def encoding(self) -> guards.GuardedEncoding:
        return self._assembly.shared.encoding

    @property
    def trainer(self) -> GuardedTrainer | None:
        """It is set before the encoding starts."""
        return self._assembly.trainer

    @property
    def known(self) -> list[Solutions]:
        """For each task, the solutions given as `start`, which may be none. An encoding should make room for them."""
        return self._assembly.known

    @property
    def starts(self) -> list[Genomes]:
        """For each task, the genomes of its known solutions, which may be none. Propose them in the first generation.

        The run evaluates them first whether or not they are proposed, and never twice.
        """
        return self._assembly.starts

    @property
    def solved(self) -> list[bool]:
        """For each task, whether it has reached its goal. Its genomes are then not evaluated, and cost +inf."""
        return self._assembly.solved

    @property
    def progress(self) -> float:
        """The share of the budget that is spent, from 0 to 1. The clock has no part in it."""
        return self._assembly.progress()

    def counted(self, violations: Costs, task: int) -> Costs:
        """How much these violations of one task count now, by the algorithm's `constraint_rule`."""
        rule = self._assembly.constraint_rule
        return rule(violations, task, self.progress) if rule and self.tasks[task].is_constrained else violations

    def ranks(self, details: Details, skills: Indices) -> Costs:
        """A cost for each member: its joint rank within its task, or the real one if its task needs no rank."""
        if len(self.tasks) == 1:
            return joint_ranks(details.objectives, self.counted(details.violations, 0))
        costs = details.objectives[:, 0].copy()
        for index, rows in enumerate(rows_by_task(skills, len(self.tasks))):
            task = self.tasks[index]
            if len(rows) and (task.is_constrained or task.objectives > 1):
                violations = self.counted(details.violations[rows], index)
                costs[rows] = joint_ranks(details.objectives.take(rows, 0)[:, : task.objectives], violations)
        return costs

    def tasks_of(self, kind: type[AnyTask], who: str) -> list[AnyTask]:
        """The tasks, which `who` needs to be all of this class."""
        for task in self.tasks:
            if not isinstance(task, kind):
                raise EvoframeError(
                    f"{who} is for {kind.description}, and task {task.name!r} is {task.description}. "
                    "Algorithms with no encoding of their own, such as mfea and ea, take any kind."
                )
        return cast(list[AnyTask], list(self.tasks))

    def horizon(self, population: int | None = None) -> int | None:
        """How many generations of this size a task, by default the run's, the budget allows, if it limits them.

        For a schedule, keep it in `state`: an extended run then keeps its first horizon.
        """
        return self._horizon((population or self.population) * len(self.tasks))

    @property
    def memories(self) -> list[dict[str, Any]]:
        """What the trainer left for each genome of the generation just evaluated."""
        return self.trainer.memories if self.trainer else []

    def record(self, **values: Any) -> None:
        """Put numbers, text or arrays in this generation's history. `result.plot(name)` draws them."""
        for name, value in values.items():
            self._assembly.shared.records.add(name, value)

    def credit(self, sources: ArrayLike, targets: ArrayLike, helped: ArrayLike) -> None:
        """Tell, for each child, which task gave it genes, which task it was for, and whether it succeeded.

        Children whose source is their own task are ignored. `result.plot_transfers()` draws the rest.
        """
        self._assembly.shared.records.credit(sources, targets, helped)

    def crossover(self, spec: Spec) -> guards.GuardedCrossover:
        """A function of (parents, matings, rng) that gives the children's genomes."""
        return self._assembly.start(guards.GuardedCrossover, "crossover", spec, self)

    def mutation(self, spec: Spec) -> guards.GuardedMutation:
        """A function of (genomes, rng) that gives the mutated genomes."""
        return self._assembly.start(guards.GuardedMutation, "mutation", spec, self)

    def selection(self, spec: Spec) -> guards.GuardedSelection:
        """A function of (candidates, count, rng) that gives the surviving population."""
        return self._assembly.start(guards.GuardedSelection, "selection", spec, self)

    def rmp(self, spec: Spec) -> guards.GuardedRmp:
        """A function of (parents, first tasks, second tasks, rng) that gives each pair's probability of crossing."""
        if isinstance(spec, Real):
            spec = {"name": "fixed", "rate": spec}
        return self._assembly.start(guards.GuardedRmp, "rmp", spec, self)

    def source(self, spec: Spec) -> GuardedSource:
        """A function of (targets, parents, rng) that gives, from each child's task, the task that it may learn from."""
        return self._assembly.start(GuardedSource, "source", spec, self)

    def mapping(self, spec: Spec) -> GuardedMapping:
        """A function of (donors, targets, parents, rng) that gives those parents' genomes, mapped to those tasks."""
        return self._assembly.start(GuardedMapping, "mapping", spec, self)

    def part(self, kind: str, spec: Spec) -> Any:
        """The run's own, started copy of a part of any other kind, such as a "solver"."""
        return self._assembly.start(guards.Guard, kind, spec, self).part

    def restart(self, part: object) -> None:
        """Call `start` again on what `part` gave, so that it forgets what it has learned."""
        next(guard for guard in self._assembly.roles.values() if guard.part is part).start(self)


def context_without_a_run(tasks: Sequence[BaseTask], encoding: Spec | None = None) -> Context:
    """For code that needs an encoding, and perhaps operators, but runs no search."""
    assembly = Assembly(tasks)
    context = Context(assembly, population=2)
    assembly.start_encoding(encoding, context)
    return context
