"""What parts know of their run."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.errors import EvoframeError
from evoframe.jit import frozen, kernel
from evoframe.parts import guards
from evoframe.parts.contracts import Spec
from evoframe.parts.deap_operators import adapt_if_deap
from evoframe.parts.population import Indices
from evoframe.parts.resolution import resolve
from evoframe.parts.trainer_guard import GuardedTrainer
from evoframe.tasks.base import BaseTask

AnyGuard = TypeVar("AnyGuard", bound=guards.Guard)
AnyTask = TypeVar("AnyTask", bound=BaseTask)

_LOOP_RECORDS = frozenset({"generation", "evaluations", "best", "validation"})


class Context:
    """Given to each part's `start`. An algorithm gets its own parts here, so that checkpoints cover them."""

    encoding: guards.GuardedEncoding

    def __init__(
        self, tasks: Sequence[BaseTask], population: int, horizon: Callable[[int], int | None] = lambda size: None
    ) -> None:
        self.tasks = tasks
        self.population = population
        """Individuals per task."""
        self.trainer: GuardedTrainer | None = None
        """Set before the encoding starts."""
        self._horizon = horizon
        self.parts: list[guards.Guard] = []
        self.records: dict[str, Any] = {}
        self.transfers = np.zeros((2, len(tasks), len(tasks)), np.int64)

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
            array = np.asarray(value)
            if name in _LOOP_RECORDS or array.dtype.kind not in "biufU":
                raise EvoframeError(
                    f"Cannot record {name}={value!r:.80}. Record numbers, text or arrays, "
                    f"under a name other than {', '.join(sorted(_LOOP_RECORDS))}."
                )
            self.records[name] = array.tolist()

    def credit(self, sources: ArrayLike, targets: ArrayLike, helped: ArrayLike) -> None:
        """Tell, for each child, which task gave it genes, which task it was for, and whether it succeeded.

        Children whose source is their own task are ignored. `result.plot_transfers()` draws the rest.
        """
        totals = np.zeros(len(self.tasks), np.int64)
        children = frozen(sources, np.intp), frozen(targets, np.intp), frozen(helped, np.bool_)
        are_flat = children[0].ndim == children[1].ndim == children[2].ndim == 1
        if not (are_flat and _count_transfers(*children, self.transfers, totals)):
            raise EvoframeError("credit takes three arrays of one length: two of tasks' indices, and one of booleans.")
        self.records["helped"] = totals.tolist()

    def crossover(self, spec: Spec) -> guards.GuardedCrossover:
        """A function of (parents, matings, rng) that gives the children's genomes."""
        return self._start(guards.GuardedCrossover, "crossover", spec)

    def mutation(self, spec: Spec) -> guards.GuardedMutation:
        """A function of (genomes, rng) that gives the mutated genomes."""
        return self._start(guards.GuardedMutation, "mutation", spec)

    def selection(self, spec: Spec) -> guards.GuardedSelection:
        """A function of (candidates, count, rng) that gives the surviving population."""
        return self._start(guards.GuardedSelection, "selection", spec)

    def rmp(self, spec: Spec) -> guards.GuardedRmp:
        """A function of (parents, first tasks, second tasks, rng) that gives each pair's probability of crossing."""
        return self._start(
            guards.GuardedRmp, "rmp", {"name": "fixed", "rate": spec} if isinstance(spec, Real) else spec
        )

    def part(self, kind: str, spec: Spec) -> Any:
        """The run's own, started copy of a part of any other kind, such as a "solver"."""
        return self._start(guards.Guard, kind, spec).part

    def roles(self) -> dict[str, guards.Guard]:
        """The parts by kind. A second of one kind is numbered, as in "crossover 2"."""
        kinds = [guard.entry.kind for guard in self.parts]
        names = [f"{kind} {kinds[: at + 1].count(kind)}".removesuffix(" 1") for at, kind in enumerate(kinds)]
        return dict(zip(names, self.parts, strict=True))

    def use_trainer(self, spec: Spec | None) -> None:
        self.trainer = None if spec is None else self._start(GuardedTrainer, "trainer", spec)

    def use_encoding(self, spec: Spec | None) -> None:
        """Set `encoding`, to the one that the tasks ask for if `spec` is None."""
        if spec is None:
            spec = self.tasks[0].default_encoding
            if any(task.default_encoding != spec for task in self.tasks):
                raise EvoframeError(
                    f"The tasks {list(self.tasks)} are of different kinds, and no built-in encoding holds both."
                )
            if spec is None:
                raise EvoframeError(
                    f"Task {self.tasks[0].name!r} has no default_encoding, so give encoding= to the run."
                )
        self.encoding = self._start(guards.GuardedEncoding, "encoding", spec)

    def _start(self, guard_type: type[AnyGuard], kind: str, spec: Spec) -> AnyGuard:
        guard = guard_type(*resolve(kind, adapt_if_deap(kind, spec)), self)
        self.parts.append(guard)
        guard.start()
        return guard


@kernel
def _count_transfers(
    sources: Indices, targets: Indices, helped: NDArray[np.bool_], counts: NDArray[np.int64], totals: NDArray[np.int64]
) -> bool:
    """Add to `counts`, and sum each task's help so far. False means that the arguments do not fit."""
    tasks = len(totals)
    if not len(sources) == len(targets) == len(helped):
        return False
    for child in range(len(sources)):
        source, target = sources[child], targets[child]
        if not 0 <= min(source, target) <= max(source, target) < tasks:
            return False
        counts[0, source, target] += source != target
        counts[1, source, target] += source != target and helped[child]
    for source in range(tasks):
        for target in range(tasks):
            totals[target] += counts[1, source, target]
    return True
