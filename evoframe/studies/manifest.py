"""Describes a study as plain data. With the stored runs, that is all that the report needs."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Self

from evoframe.errors import EvoframeError, check_choice

SINGLE_TASK = "single-task"
"""The value of a plan's `control` that tests each algorithm against its own single-task control."""

MEASURES = {"cost": 1, "value": -1, "igd": 1, "hypervolume": -1}
"""The measures that a task may be judged by, each with its sign: 1 if lower is better, and -1 if higher is."""


@dataclass
class Variant:
    """A `Variant` is a problem or an algorithm of the plan, at one point of its sweep if it has one."""

    label: str
    family: str
    """The label that all points of its sweep share."""
    swept: dict[str, Any] = field(default_factory=dict)
    """The value of each swept setting, as a number, a boolean or text."""
    settings: str = ""
    """A problem's settings, in words. An algorithm's may depend on the problem, so each case has them."""
    own_control: str | None = None


@dataclass
class TaskManifest:
    name: str
    measure: str
    signs: list[int]
    """The sign that turns a cost into a value, for each objective."""
    objectives: list[str] = field(default_factory=list)
    """The objectives' names, if there are several."""

    def __post_init__(self) -> None:
        self.name, self.objectives = str(self.name), list(map(str, self.objectives))  # A user's may be numbers.


@dataclass
class CaseManifest:
    """A `CaseManifest` describes one algorithm on one problem, whose runs are stored under `key`."""

    key: str
    problem: str
    algorithm: str
    tasks: list[TaskManifest]
    settings: dict[str, str]
    is_outdated: bool = False


class Pair(NamedTuple):
    """A `Pair` names two algorithms that are tested against each other. A win is the first one's."""

    algorithm: str
    against: str


@dataclass
class Manifest:
    title: str
    seeds: Sequence[int]
    problems: list[Variant]
    algorithms: list[Variant]
    cases: list[CaseManifest]
    scores: dict[str, int]
    """The tasks' further metrics, each with its sign."""
    control: str | None = None
    ours: str | None = None
    known_fronts: dict[str, list[list[list[float]] | None]] = field(default_factory=dict)
    """The values of each true front's points, by problem and then by task."""

    def __post_init__(self) -> None:
        self.title, self.control, self.ours = str(self.title), as_label(self.control), as_label(self.ours)

    @property
    def labels(self) -> list[str]:
        return [each.label for each in self.algorithms]

    @property
    def task_count(self) -> int:
        return len({(case.problem, index) for case in self.cases for index in range(len(case.tasks))})

    @property
    def pairs(self) -> list[Pair]:
        return compared_pairs(self.algorithms, self.control, self.ours)

    def task(self, problem: str, number: int) -> TaskManifest:
        """Return a problem's task by its number, from 1."""
        return next(
            case.tasks[number - 1] for case in self.cases if case.problem == problem and len(case.tasks) >= number
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"seeds": len(self.seeds) if isinstance(self.seeds, range) else self.seeds}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        members: dict[str, Any] = {
            "seeds": range(saved["seeds"]) if isinstance(saved["seeds"], int) else saved["seeds"],
            "problems": [Variant(**each) for each in saved["problems"]],
            "algorithms": [Variant(**each) for each in saved["algorithms"]],
            "cases": [
                CaseManifest(**case | {"tasks": [TaskManifest(**task) for task in case["tasks"]]})
                for case in saved["cases"]
            ],
        }
        return cls(**saved | members)


def as_label(given: object) -> str | None:
    """Return a label as text, since a plan may give a number. None stays None."""
    return None if given is None else str(given)


def compared_pairs(algorithms: Sequence[Variant], control: str | None, ours: str | None) -> list[Pair]:
    """Pair the user's method with every other or, if none is marked, each algorithm with its control."""
    controls = _controls(algorithms, control)
    if ours is None:
        return [Pair(*each) for each in controls.items()]
    return [Pair(own, rival) for rival, own in _counterparts(algorithms, "ours", ours).items()]


def _controls(algorithms: Sequence[Variant], control: str | None) -> Mapping[str, str]:
    first = algorithms[0]
    if control is None:
        return _match_by_sweep(algorithms, first.family) or _counterparts(algorithms, "control", first.label)
    if control != SINGLE_TASK or any(each.label == SINGLE_TASK for each in algorithms):
        return _counterparts(algorithms, "control", control)
    if controls := {each.label: each.own_control for each in algorithms if each.own_control}:
        return controls
    raise EvoframeError(
        f"No algorithm of the study has a {SINGLE_TASK} control in it. Give one of them as the control, "
        "or run a plan in which an algorithm has a control() method."
    )


def _counterparts(algorithms: Sequence[Variant], key: str, name: str) -> Mapping[str, str]:
    """Map each other algorithm to the one that `name`, a label or a swept family, stands for."""
    labels = [each.label for each in algorithms]
    if name not in labels and (matched := _match_by_sweep(algorithms, name)):
        return matched
    check_choice(key, name, labels)
    return {label: name for label in labels if label != name}


def _match_by_sweep(algorithms: Sequence[Variant], family: str) -> Mapping[str, str] | None:
    """Map each algorithm outside the family to the one member with its swept values, or return None if any has none."""
    members = [each for each in algorithms if each.family == family]
    matched = {}
    for other in algorithms:
        if other.family != family:
            alike = [member.label for member in members if member.swept.items() <= other.swept.items()]
            if len(alike) != 1:
                return None
            matched[other.label] = alike[0]
    return matched
