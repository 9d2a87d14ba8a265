"""Memetic multitasking: children are made by moving hidden units, and a trainer finishes each one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.training.surgery import Patient
from evoframe_plugins.algorithms.training.trainings import has_stalled, random_start, record_progress

Child = dict[str, Any]

_PENALTY, _FADING = 1e-5, 0.7  # On a new child's weights, and what is left of that after each generation.
_EMPHASIS, _EMPHASIS_AGE = 0.5, 4  # The extra weight on wrong rows, and the generations that it lasts.
_WINDOW, _ROUGH, _FINE = 2, 0.05, 0.005  # A stall is less gain than this in so many generations; _FINE if finishing.
_ACCEPTED, _PROMISING = 2.0, 1.5  # Times the parent's cost, and times the record.
_FAR_AHEAD, _TURN = 0.01, 10  # A task with this share of the worst one's error gets one turn in so many.


@dataclass(kw_only=True)
class Memetic:
    """Our recommendation for given architectures. Each task keeps one parent and trains one child at a time.

    A generation is one call of the trainer. The population is not used.
    """

    trainer: ef.Spec = "auto"
    encoding: ef.Spec | None = "uda"
    rmp: float = 0.5
    """The probability that a child comes from another task's best network."""
    restart: float = 0.1
    """The probability that a child starts from random weights instead."""

    def __post_init__(self) -> None:
        ef.check_number("rmp", self.rmp, 0, 1)
        ef.check_number("restart", self.restart, 0, 1)
        if self.trainer is None:
            raise ef.EvoframeError("It needs a trainer.")

    def start(self, context: ef.Context) -> None:
        self.context, self.tasks = context, context.tasks_of(ef.NetworkTask, "memetic")
        self._scales = np.array([task.train.targets.var(axis=0).sum() or 1 for task in self.tasks])
        count = len(self.tasks)
        self.state: dict[str, Any] = {
            "parents": [None] * count,
            "children": [None] * count,
            "champions": [None] * count,
            "records": np.full(count, np.inf),
            "turn": 0,
        }

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        children, charge = self.state["children"], 0
        tasks = self._active_tasks()
        for task in tasks:
            if children[task] is None:
                children[task], passes = self._breed(task, rng)
                charge += passes
        genomes = np.array([children[task]["genome"] for task in tasks])
        memories = [children[task]["memory"] | {"aim": self._aim(task, children[task])} for task in tasks]
        return ef.Proposal(genomes, tasks, memories=memories, charge=charge)

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        for row, task in enumerate(evaluated.skills):
            child, cost = self.state["children"][task], evaluated.costs.item(row)
            record_progress(child, evaluated.genomes[row], cost, self.context.memories[row])
            if cost < self.state["records"][task]:
                self.state["records"][task], self.state["champions"][task] = cost, child["genome"]
            if not self._trains_on(child, cost, self.state["records"][task]):
                self._judge(task, child, cost)

    def _trains_on(self, child: Child, cost: float, record: float) -> bool:
        """A child trains with emphasis, then without, and then, if it is promising, on the task's own loss."""
        child["age"] += 1
        if child["emphasis"] is not None and child["age"] == _EMPHASIS_AGE:
            child |= {"emphasis": None, "curve": []}
        elif has_stalled(child["curve"], _WINDOW, _FINE if child["finishing"] else _ROUGH):
            if child["finishing"] or not cost < _PROMISING * record:
                return False
            child |= {"finishing": True, "emphasis": None, "curve": [cost]}
        return True

    def _judge(self, task: int, child: Child, cost: float) -> None:
        """A somewhat worse child may take over too, which walks the search off a local minimum."""
        parents = self.state["parents"]
        if cost < (_ACCEPTED * parents[task]["cost"] if parents[task] else np.inf):
            parents[task] = {"genome": child["genome"], "cost": cost}
        self.state["children"][task] = None

    def _active_tasks(self) -> np.ndarray[Any, Any]:
        """A task that is far ahead of the worst leaves most of its turns to the others."""
        self.state["turn"] += 1
        errors = self.state["records"] / self._scales
        return np.flatnonzero((errors >= _FAR_AHEAD * errors.max()) | (self.state["turn"] % _TURN == 0))

    def _aim(self, task: int, child: Child) -> dict[str, Any]:
        """What a child descends until it stalls. Only a promising one then finishes on the task's own loss.

        Cross-entropy and a fading penalty keep units out of saturation, where a wrong row has no gradient.
        """
        if child["finishing"]:
            return {}
        shape = self.tasks[task].architecture
        aim = {"penalty": _PENALTY * _FADING ** child["age"], "emphasis": child["emphasis"]}
        is_probability = shape.output == ("sigmoid" if shape.sizes[-1] == 1 else "softmax")
        return aim | {"loss": "cross-entropy"} if is_probability and self.tasks[task].classes is not None else aim

    def _breed(self, task: int, rng: np.random.Generator) -> tuple[Child, int]:
        """A new child, and the forward passes that making it took."""
        child: Child = {"memory": {}, "curve": [], "age": 0, "finishing": False, "emphasis": None}
        if self.state["parents"][task] is None or rng.random() < self.restart:
            return child | {"genome": random_start(self.context, task, rng)}, 0
        parent = self.state["parents"][task]["genome"]
        sources = rng.permutation(self._relatives(task))[:2].tolist() if rng.random() < self.rmp else []
        donors = {source: self.state["champions"][source] for source in sources} or {task: parent}
        donor, errors = self._choose_donor(task, donors, rng)

        patient = Patient(self.tasks[task], donor, rng)
        patient.fit_to_task()
        if not sources or rng.random() < 0.5:
            patient.replace_unit()
        (genome,) = self.context.encoding.encode(patient.loosened()[None], parent[None], task)
        # The child first attends to the rows that its donor got wrong.
        emphasis = 1 + _EMPHASIS * rng.lognormal(0, 0.5) * errors / (errors @ self.tasks[task].train.shares + 1e-30)
        return child | {"genome": genome, "emphasis": emphasis}, len(donors) + patient.passes

    def _choose_donor(
        self, task: int, donors: dict[int, ef.Genomes], rng: np.random.Generator
    ) -> tuple[ef.Network, Any]:
        """Most often the better one on this task's rows, with its error on each."""
        networks, rows = [self._network(source, genome) for source, genome in donors.items()], self.tasks[task].train
        errors = np.array([((network.outputs(rows.X) - rows.targets) ** 2).sum(axis=1) for network in networks], float)
        chosen = (errors @ rows.shares * rng.random(len(errors))).argmin()
        return networks[chosen], errors[chosen]

    def _relatives(self, task: int) -> list[int]:
        """The other tasks whose units would make sense here."""
        kinds = [
            (each.sizes[0], each.sizes[-1], each.activation, each.output)
            for each in (other.architecture for other in self.tasks)
        ]
        return [
            other
            for other, kind in enumerate(kinds)
            if other != task and kind == kinds[task] and self.state["champions"][other] is not None
        ]

    def _network(self, task: int, genome: ef.Genomes) -> ef.Network:
        return self.tasks[task].network(self.context.encoding.decode(genome[None], task)[0])
