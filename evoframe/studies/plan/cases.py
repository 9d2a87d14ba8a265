"""A study's unit: one algorithm on one problem."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from evoframe.errors import check_choice, check_number
from evoframe.networks.devices import CPU
from evoframe.parts.registry import Entry
from evoframe.search.budget import Budget
from evoframe.search.loop import Loop, Setup
from evoframe.storage.identity import Identity, fingerprint
from evoframe.studies.manifest import TaskManifest
from evoframe.studies.plan.settings import of_run
from evoframe.tasks.base import BaseTask, as_tasks, task_names


class Problem:
    """Tasks as they were given, or a named problem. If the plan leaves its `split` open, that is the seed."""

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

    def digest(self, seed: int) -> str:
        if seed not in self._digests:
            self._digests[seed] = data_digest(self.tasks(seed))
        return self._digests[seed]


@dataclass(eq=False)
class Case:
    """It is run for each seed. Making one checks all its settings."""

    problem_label: str
    algorithm_label: str
    problem: Problem
    algorithm: Any
    options: dict[str, Any]
    """Further arguments of `ef.run`: the budget, the device, and what to do about failures."""
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    """What its runs are filed under. It becomes a stored case's key if that proves to be the same case."""
    is_outdated: bool = False
    """Its stored runs are all there, and were made by an earlier revision of a built-in part."""

    def __post_init__(self) -> None:
        check_choice("on_error", self.options.get("on_error", "raise"), ("raise", "skip"))
        check_number("timeout", self.options.get("timeout"), 0.001, optional=True)
        loop = Loop(self.setup(seed=0))
        loop.begin(0)
        self.revisions = loop.assembly.revisions
        self.identity = self._identify(loop)
        self.task_names = task_names(loop.tasks)
        self.metrics = {name: sign for task in loop.tasks for name, sign in task.metrics().items()}
        self.settings = of_run(loop, self.options)
        # One front cannot be the true one of every split.
        self.known_fronts = [None if self.problem.resplits else task.front for task in loop.tasks]
        self.task_manifests = list(map(_manifest, loop.tasks, self.task_names, self.known_fronts))

    @property
    def labels(self) -> tuple[str, str]:
        return self.problem_label, self.algorithm_label

    @property
    def expects_failures(self) -> bool:
        """If so, the study's own process must not risk an evaluation."""
        return self.options.get("on_error") == "skip" or self.options.get("timeout") is not None

    def setup(self, seed: int) -> Setup:
        tasks = self.problem.tasks(seed)
        if (device := self.options.get("device")) is not None:
            tasks = [task.on_device(device) for task in tasks]
        evaluations, generations, patience = map(self.options.get, ("evaluations", "generations", "patience"))
        budget = Budget(tasks, evaluations, generations, None, None, patience)
        return Setup(self.algorithm, tasks, self.options.get("population", 30), budget)

    def _identify(self, loop: Loop) -> Identity:
        identity = loop.identity()
        identity.add("", {limit: self.options.get(limit) for limit in ("evaluations", "generations")})
        identity.add("", {"patience": self.options.get("patience")})
        device = self.options.get("device")  # Another device rounds otherwise, and takes another time.
        identity.add("", {"device": None if device == CPU else device})
        identity.add("", {"split by seed": self.problem.resplits})
        if self.options.get("on_error") == "skip":
            identity.add("", {"timeout": self.options.get("timeout")})
        for number, task in enumerate(loop.tasks, 1):
            identity.add(f"task {number}", task.held_out(), optional=True)
        return identity


def data_digest(tasks: Sequence[BaseTask]) -> str:
    return fingerprint(
        [
            fingerprint(value)
            for task in tasks
            for value in (task.identity() | task.held_out()).values()
            if value is not None
        ]
    )


def _manifest(task: BaseTask, name: str, known_front: object) -> TaskManifest:
    signs = task.signs.tolist()
    if task.objectives == 1:
        return TaskManifest(name, "cost" if signs[0] > 0 else "value", signs)
    return TaskManifest(name, "hypervolume" if known_front is None else "igd", signs, list(task.objective_names))
