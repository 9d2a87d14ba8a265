"""A case is a study's unit: one algorithm on one problem."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from evoframe.errors import check_choice, check_number
from evoframe.networks.devices import CPU
from evoframe.parts.contracts import Budget
from evoframe.parts.registry import Entry
from evoframe.search.resume.code import CodeWatch
from evoframe.search.state import RunState
from evoframe.storage.identity import Identity, fingerprint
from evoframe.studies.manifest import TaskManifest
from evoframe.studies.plan.settings import of_run
from evoframe.tasks.base import BaseTask, TaskTags, as_tasks, objective_names, task_names


class Problem:
    """Holds tasks as they were given, or a named problem. If the plan leaves its `split` open, that is the seed."""

    def __init__(self, source: Entry | Sequence[BaseTask], settings: dict[str, Any]) -> None:
        self.source = source
        self.settings = settings
        takes_split = isinstance(source, Entry) and any(each.name == "split" for each in source.parameters)
        self.resplits = takes_split and "split" not in settings
        self._latest: dict[int, Sequence[BaseTask]] = {}
        self._digests: dict[int, str] = {}

    def tasks(self, seed: int) -> Sequence[BaseTask]:
        if not isinstance(self.source, Entry):
            return self.source
        split = seed if self.resplits else 0
        if split not in self._latest:
            settings = self.settings | {"split": split} if self.resplits else self.settings
            self._latest = {split: as_tasks(self.source.create(settings))}
        return self._latest[split]

    @cached_property
    def code(self) -> CodeWatch:
        """The hashes of the tasks' code. A `Case` asks for them before any of it has run."""
        return CodeWatch(self.tasks(0))

    def digest(self, seed: int) -> str:
        if seed not in self._digests:
            self._digests[seed] = data_digest(self.tasks(seed))
        return self._digests[seed]


@dataclass(eq=False)
class Case:
    """A case is run for each seed. Making one checks all its settings."""

    problem_label: str
    algorithm_label: str
    problem: Problem
    algorithm: Any
    options: dict[str, Any]
    """Further arguments of `ef.run`: the budget, the device, and what to do about failures."""
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    """The name that its runs are filed under. It becomes a stored case's key if that proves to be the same case."""
    is_outdated: bool = False
    """True if its stored runs are all there, and were made by an earlier revision of a built-in part."""

    def __post_init__(self) -> None:
        check_choice("on_error", self.options.get("on_error", "raise"), ("raise", "skip"))
        check_number("timeout", self.options.get("timeout"), 0.001, optional=True)
        _ = self.problem.code
        run = self.make_run(seed=0)
        run.begin(0)
        tags = list(map(TaskTags.of, run.tasks))
        self.revisions = run.revisions
        self.identity = self._identify(run)
        self.task_names = task_names(run.tasks)
        self.metrics = {name: sign for each in tags for name, sign in each.metrics().items()}
        self.settings = of_run(run, self.options)
        # One front cannot be the true one of every split.
        self.known_fronts = [None if self.problem.resplits else each.front for each in tags]
        self.task_manifests = list(map(_manifest, run.tasks, self.task_names, self.known_fronts))

    @property
    def labels(self) -> tuple[str, str]:
        return self.problem_label, self.algorithm_label

    @property
    def expects_failures(self) -> bool:
        """True if evaluations may fail, so that the study's own process must not risk one."""
        return self.options.get("on_error") == "skip" or self.options.get("timeout") is not None

    def make_run(self, seed: int) -> RunState:
        """Make a run on this seed's split, with its parts started."""
        tasks = as_tasks(self.problem.tasks(seed), self.options.get("device"))
        budget = Budget(**{limit: self.options.get(limit) for limit in ("evaluations", "generations", "patience")})
        return RunState(self.algorithm, tasks, self.options.get("population", 30), budget)

    def _identify(self, run: RunState) -> Identity:
        identity = run.identity()
        identity.add("", {limit: self.options.get(limit) for limit in ("evaluations", "generations", "patience")})
        device = self.options.get("device")  # Another device rounds otherwise, and takes another time.
        identity.add("", {"device": None if device == CPU else device})
        identity.add("", {"split by seed": self.problem.resplits})
        if self.options.get("on_error") == "skip":
            identity.add("", {"timeout": self.options.get("timeout")})
        for number, task in enumerate(run.tasks, 1):
            identity.add(f"task {number}", TaskTags.of(task).held_out(), optional=True)
        return identity


def data_digest(tasks: Sequence[BaseTask]) -> str:
    return fingerprint(
        [
            fingerprint(value)
            for task in tasks
            for value in (task.identity() | TaskTags.of(task).held_out()).values()
            if value is not None
        ]
    )


def _manifest(task: BaseTask, name: str, known_front: object) -> TaskManifest:
    signs = task._signs.tolist()
    if task.objectives == 1:
        return TaskManifest(name, "cost" if signs[0] > 0 else "value", signs)
    return TaskManifest(name, "hypervolume" if known_front is None else "igd", signs, objective_names(task))
