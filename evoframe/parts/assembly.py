"""The parts of one run: it starts them, and knows each by its role."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from evoframe.errors import EvoframeError
from evoframe.parts.contracts import Context, Spec
from evoframe.parts.deap_operators import adapt_if_deap
from evoframe.parts.guards import Guard, GuardedEncoding, Shared
from evoframe.parts.records import Records
from evoframe.parts.resolution import resolve
from evoframe.parts.trainer_guard import GuardedTrainer
from evoframe.tasks.base import BaseTask

AnyGuard = TypeVar("AnyGuard", bound=Guard)


class Assembly:
    def __init__(self, tasks: Sequence[BaseTask]) -> None:
        self.shared = Shared(tasks, Records(len(tasks)))
        self.trainer: GuardedTrainer | None = None
        self.roles: dict[str, Guard] = {}
        """The parts by kind. A second of one kind is numbered, as in "crossover 2"."""
        self._counts = Counter[str]()

    @property
    def revisions(self) -> dict[str, int]:
        """Of the built-in parts that have changed since the first release."""
        return {role: guard.revision for role, guard in self.roles.items() if guard.is_built_in and guard.revision > 1}

    def add(
        self, guard_type: type[AnyGuard], kind: str, spec: Spec, settings: Mapping[str, Any] | None = None
    ) -> AnyGuard:
        guard = guard_type(*resolve(kind, adapt_if_deap(kind, spec), settings), self.shared)
        self._counts[kind] += 1
        self.roles[kind if self._counts[kind] == 1 else f"{kind} {self._counts[kind]}"] = guard
        return guard

    def start(self, guard_type: type[AnyGuard], kind: str, spec: Spec, context: Context) -> AnyGuard:
        guard = self.add(guard_type, kind, spec)
        guard.start(context)
        return guard

    def start_trainer(self, spec: Spec | None, context: Context) -> None:
        if spec is not None:
            self.trainer = self.start(GuardedTrainer, "trainer", spec, context)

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
