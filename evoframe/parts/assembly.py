"""The parts of one run: it starts them, and knows each by its role."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from evoframe.errors import EvoframeError
from evoframe.parts.contracts import Abilities, AlgorithmAbilities, Context, Genomes, Spec, wishes
from evoframe.parts.deap.operators import adapt_if_deap
from evoframe.parts.guards import Guard, GuardedAlgorithm, GuardedConstraintRule, GuardedEncoding, Shared
from evoframe.parts.records import Records
from evoframe.parts.registry import registry
from evoframe.parts.resolution import resolve
from evoframe.parts.trainer_guard import GuardedTrainer
from evoframe.tasks.base import BaseTask, Solutions

AnyGuard = TypeVar("AnyGuard", bound=Guard)

_KINDS_WITHOUT_BLAS = ("encoding", "crossover", "mutation", "selection", "rmp", "constraint rule")
_NEEDS = {
    "constraints": "constraints",
    "objectives": "several objectives",
    "noise": "noise",
    "bits": "bits",
    "orders": "orders",
}


class Assembly:
    def __init__(self, tasks: Sequence[BaseTask]) -> None:
        self.shared = Shared(tasks, Records(len(tasks)))
        self.trainer: GuardedTrainer | None = None
        self.constraint_rule: GuardedConstraintRule | None = None
        self.known: list[Solutions] = [[] for _ in tasks]
        self.starts: list[Genomes] = []
        self.solved = [False] * len(tasks)
        self.progress: Callable[[], float] = lambda: 0.0
        self.roles: dict[str, Guard] = {}
        """The parts by kind. A second of one kind is numbered, as in "crossover 2"."""
        self._counts = Counter[str]()

    @property
    def revisions(self) -> dict[str, int]:
        """Of the built-in parts that have changed since the first release."""
        return {role: guard.revision for role, guard in self.roles.items() if guard.is_built_in and guard.revision > 1}

    @property
    def uses_blas(self) -> bool:
        """Any user's part may. Built-in operators do not, and a recipe is only as its parts are."""
        return any(
            not guard.is_built_in
            or (guard.entry.kind not in _KINDS_WITHOUT_BLAS and Abilities.of(guard.part).uses_blas)
            for guard in self.roles.values()
        )

    def start(self, guard_type: type[AnyGuard], kind: str, spec: Spec, context: Context) -> AnyGuard:
        guard = guard_type(*resolve(kind, adapt_if_deap(kind, spec)), self.shared)
        self._counts[kind] += 1
        self.roles[kind if self._counts[kind] == 1 else f"{kind} {self._counts[kind]}"] = guard
        guard.start(context)
        return guard

    def start_all_but_algorithm(
        self, spec: Spec, settings: Mapping[str, Any], context: Context
    ) -> tuple[str, GuardedAlgorithm]:
        """Start what the algorithm asks for. Give the name that it was called by, and the one that will run."""
        entry, part = resolve("algorithm", spec, settings)
        name, asked = entry.name, set()
        while entry.name not in asked and (choose := wishes(part).stand_in):  # A stand-in may have its own.
            asked.add(entry.name)
            if (stand_in := choose(self.shared.tasks)) is None:
                break
            entry, part = resolve("algorithm", stand_in)
        algorithm = self.roles["algorithm"] = GuardedAlgorithm(entry, part, self.shared)
        self.shared.has_built_in_algorithm = algorithm.is_built_in
        wanted = wishes(algorithm.part)
        check_support(entry.label, wanted, self.shared.tasks)
        if wanted.trainer is not None:
            self.trainer = self.start(GuardedTrainer, "trainer", wanted.trainer, context)
        self.start_encoding(wanted.encoding, context)
        if any(task.is_constrained for task in self.shared.tasks):
            self.constraint_rule = self.start(GuardedConstraintRule, "constraint rule", wanted.constraint_rule, context)
        return name, algorithm

    def start_encoding(self, spec: Spec | None, context: Context) -> None:
        """None stands for the encoding that the tasks ask for."""
        spec = self._default_encoding() if spec is None else spec
        self.shared.encoding = self.start(GuardedEncoding, "encoding", spec, context)

    def _default_encoding(self) -> Spec:
        first, *others = tasks = list(self.shared.tasks)
        if any(task.default_encoding != first.default_encoding for task in others):
            raise EvoframeError(f"The tasks {tasks} are of different kinds, and no built-in encoding holds both.")
        if first.default_encoding is None:
            raise EvoframeError(f"Task {first.name!r} has no default_encoding, so give encoding= to the run.")
        return first.default_encoding


def check_support(label: str, wanted: AlgorithmAbilities, tasks: Sequence[BaseTask]) -> None:
    for task in tasks:
        if {"noise", "objectives"} <= task.needs:
            raise EvoframeError(
                f"Task {task.name!r} has noise and several objectives, which no rule for its best covers."
            )
        for need in sorted(task.needs):
            if wanted.trainer is not None and not task.suits_a_trainer:
                raise EvoframeError(f"Task {task.name!r} has {_NEEDS[need]}, which a trainer cannot handle.")
            if need not in wanted.supports:
                entries = registry().entries("algorithm").items()
                able = [name for name, entry in entries if _can_take(wishes(entry.factory), task)]
                raise EvoframeError(
                    f"Task {task.name!r} has {_NEEDS[need]}, which the {label} does not declare that it supports. "
                    f"Choose from: {', '.join(able)}."
                )


def _can_take(abilities: AlgorithmAbilities, task: BaseTask) -> bool:
    return abilities.trainer is None and not abilities.problem_settings and task.needs <= set(abilities.supports)
