"""In this memetic algorithm, children are made by pruning and growing hidden units, and a trainer finishes each."""

from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.gradient import first_start, has_stalled, random_start, record_progress
from evoframe_plugins.algorithms.network_editor import NetworkEditor
from evoframe_plugins.arrays import Indices

Child = dict[str, Any]

_PENALTY = 1e-5  # A new child trains with this L2 penalty on its weights.
_PENALTY_DECAY = 0.7  # What is left of that penalty after each generation.
_LASTING_PENALTIES = (1e-5, 1e-2)  # Where validation rows pick, each child keeps one from this range.
_EMPHASIS = 0.5  # The extra weight on wrong rows.
_EMPHASIS_AGE = 4  # The generations that it lasts.
_WINDOW = 2  # The generations over which a stall is judged.
_TOLERANCE = 0.05  # A stall is less gain than this share of the cost.
_FINE_TOLERANCE = 0.005  # The same for a child that is finishing.
_ACCEPTANCE_RATIO = 2.0  # A child replaces its parent if the ratio of their costs is below this.
_PROMISING = 1.5  # A child is finished if it costs less than this many times its task's best.
_FAR_AHEAD = 0.01  # A task is far ahead if it has less than this share of the worst one's error.
_TURN = 10  # It then gets one turn in so many.
_DONORS = 2  # The other tasks that offer a network for one child.
_BEST_GENOMES, _BEST_COSTS = "champions", "records"  # Checkpoints store each task's best under these keys.


@dataclass(kw_only=True)
class Memetic:
    """Each task keeps one parent and trains one child at a time. We recommend it for given architectures.

    A generation is one call of the trainer. The population is not used. Where a table offers spare rows, it does not
    train on them, and picks the network that is best on them.
    """

    trainer: ef.Spec = "auto"
    encoding: ef.Spec | None = "uda"
    rmp: float = 0.5
    """The probability that a child comes from another task's best network."""
    restart: float = 0.1
    """The probability that a child starts from random weights instead."""

    revision: ClassVar[int] = 2

    def __post_init__(self) -> None:
        ef.check_number("rmp", self.rmp, 0, 1)
        ef.check_number("restart", self.restart, 0, 1)
        if self.trainer is None:
            raise ef.EvoframeError("It needs a trainer.")

    def control(self) -> ef.Spec:
        settings = {each.name: getattr(self, each.name) for each in fields(Memetic)}
        return {"name": "memetic", **settings, "rmp": 0}

    def start(self, context: ef.Context) -> None:
        self.context = context
        self.tasks = context.tasks_of(ef.NetworkTask, "memetic")
        self._splits = [_hold_out_spare_rows(task) for task in self.tasks]
        self._scales = np.array([task.train.targets.var(axis=0).sum() or 1 for task in self.tasks])
        count = len(self.tasks)
        self.state: dict[str, Any] = {
            "parents": [None] * count,
            "children": [None] * count,
            _BEST_GENOMES: [None] * count,
            _BEST_COSTS: np.full(count, np.inf),
            "turn": 0,
            "picks": [None if split is None else {"genome": None, "loss": np.inf} for split in self._splits],
        }
        for task, known in enumerate(context.starts):
            if not self._splits[task]:
                continue
            for genome in known:
                solutions = context.encoding.decode(genome[None], task)
                self._validate(task, genome, self.tasks[task].evaluate(solutions).item())

    def pick(self, task: int) -> tuple[ef.Genomes, float] | None:
        """Return the genome that was best on the task's spare rows, if any, and its cost on all training rows."""
        pick = self.state["picks"][task]
        return None if pick is None or pick["genome"] is None else (pick["genome"], pick["cost"])

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        children = self.state["children"]
        tasks = self._active_tasks()
        charge = 0
        for task in tasks:
            if children[task] is None:
                children[task], passes = self._breed(task, rng)
                charge += passes
        genomes = np.array([children[task]["genome"] for task in tasks])
        memories = [children[task]["memory"] | {"aim": self._choose_aim(task, children[task])} for task in tasks]
        return ef.Proposal(genomes, tasks, memories=memories, charge=charge)

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        for row, task in enumerate(evaluated.skills):
            child = self.state["children"][task]
            cost = evaluated.costs.item(row)
            if self.state["picks"][task] is not None and np.isfinite(cost):
                cost = self._validate(task, evaluated.genomes[row], cost)
            record_progress(child, evaluated.genomes[row], cost, self.context.memories[row])
            if cost < self.state[_BEST_COSTS][task]:
                self.state[_BEST_COSTS][task] = cost
                self.state[_BEST_GENOMES][task] = child["genome"]
            if not self._advance_phase(child, cost, self.state[_BEST_COSTS][task]):
                self._retire_child(task, child, cost)

    def _validate(self, task: int, genome: ef.Genomes, cost: float) -> float:
        """Keep the genome if it is the best yet on the spare rows. Return its cost on the other rows."""
        split = self._working_task(task)
        solutions = self.context.encoding.decode(genome[None], task)
        loss = split.validate(solutions).item()
        if loss < self.state["picks"][task]["loss"]:
            self.state["picks"][task] = {"genome": genome.copy(), "loss": loss, "cost": cost}
        return float(split.evaluate(solutions).item())

    def _working_task(self, task: int) -> Any:
        return self.tasks[task] if self.state["picks"][task] is None else self._splits[task]

    def _advance_phase(self, child: Child, cost: float, best_cost: float) -> bool:
        """Move a child through its phases, and return False once its training is over.

        It trains with emphasis on some rows, then without, and then, if it is promising, on the task's own loss.
        """
        child["age"] += 1
        if child["emphasis"] is not None and child["age"] == _EMPHASIS_AGE:
            child |= {"emphasis": None, "curve": []}
        elif has_stalled(child["curve"], _WINDOW, _FINE_TOLERANCE if child["finishing"] else _TOLERANCE):
            if child["finishing"] or not cost < _PROMISING * best_cost:
                return False
            child |= {"finishing": True, "emphasis": None, "curve": [cost]}
        return True

    def _retire_child(self, task: int, child: Child, cost: float) -> None:
        """Let a trained child replace its parent even if it is somewhat worse, so as to leave a local minimum."""
        parents = self.state["parents"]
        limit = _ACCEPTANCE_RATIO * parents[task]["cost"] if parents[task] else np.inf
        if cost < limit:
            parents[task] = {"genome": child["genome"], "cost": cost}
        self.state["children"][task] = None

    def _active_tasks(self) -> Indices:
        """Choose the tasks that train now. One that is far ahead of the worst leaves most turns to the others."""
        self.state["turn"] += 1
        if self.state["turn"] % _TURN == 0:
            return np.arange(len(self.tasks))
        errors = self.state[_BEST_COSTS] / self._scales
        return np.flatnonzero(errors >= _FAR_AHEAD * errors.max())

    def _choose_aim(self, task: int, child: Child) -> dict[str, Any]:
        """Return what a child descends until it stalls. Only a promising one then finishes on the task's own loss.

        Cross-entropy and a fading penalty keep units out of saturation, where a wrong row has no gradient.
        """
        aim: dict[str, Any] = {}
        if not child["finishing"]:
            aim = {"penalty": _PENALTY * _PENALTY_DECAY ** child["age"], "emphasis": child["emphasis"]}
            shape = self.tasks[task].architecture
            is_probability = shape.output == ("sigmoid" if shape.sizes[-1] == 1 else "softmax")
            if is_probability and self.tasks[task].classes is not None:
                aim["loss"] = "cross-entropy"
        if "penalty" in child:
            aim["penalty"] = child["penalty"]
        if self.state["picks"][task] is not None:
            is_trained_on = self._working_task(task).train.weights > 0
            aim["emphasis"] = is_trained_on * (1.0 if child["emphasis"] is None else child["emphasis"])
        return aim

    def _breed(self, task: int, rng: np.random.Generator) -> tuple[Child, int]:
        """Return a new child, and the forward passes that making it took."""
        child: Child = {"memory": {}, "curve": [], "age": 0, "finishing": False, "emphasis": None}
        if self._working_task(task).validation is not None:
            child["penalty"] = float(np.exp(rng.uniform(*np.log(_LASTING_PENALTIES))))
        if self.state[_BEST_GENOMES][task] is None and len(self.context.starts[task]):
            return child | {"genome": first_start(self.context, task, rng)}, 0
        if self.state["parents"][task] is None or rng.random() < self.restart:
            return child | {"genome": random_start(self.context, task, rng)}, 0
        parent = self.state["parents"][task]["genome"]
        sources = []
        if rng.random() < self.rmp:
            sources = rng.permutation(self._compatible_tasks(task))[:_DONORS].tolist()
        donors = {source: self.state[_BEST_GENOMES][source] for source in sources} or {task: parent}
        donor, errors = self._choose_donor(task, donors, rng)

        editor = NetworkEditor(self._working_task(task), donor, rng)
        editor.fit_to_task()
        if not sources or rng.random() < 0.5:
            editor.replace_unit()
        (genome,) = self.context.encoding.encode(editor.desaturate()[None], parent[None], task)
        # The child first attends to the rows that its donor got wrong.
        mean_error = errors @ self._working_task(task).train.shares + 1e-30
        emphasis = 1 + _EMPHASIS * rng.lognormal(0, 0.5) * errors / mean_error
        return child | {"genome": genome, "emphasis": emphasis}, len(donors) + editor.passes

    def _choose_donor(
        self, task: int, donors: dict[int, ef.Genomes], rng: np.random.Generator
    ) -> tuple[ef.Network, Any]:
        """Choose a donor, most often the better one on this task's rows. Return it with its error on each row."""
        networks = [self._network(source, genome) for source, genome in donors.items()]
        rows = self._working_task(task).train
        errors = np.array([((network.outputs(rows.X) - rows.targets) ** 2).sum(axis=1) for network in networks], float)
        chosen = (errors @ rows.shares * rng.random(len(errors))).argmin()
        return networks[chosen], errors[chosen]

    def _compatible_tasks(self, task: int) -> list[int]:
        """Return the other tasks whose units would make sense here."""
        shapes = [each.architecture for each in self.tasks]
        kinds = [(shape.sizes[0], shape.sizes[-1], shape.activation, shape.output) for shape in shapes]
        return [
            other
            for other, kind in enumerate(kinds)
            if other != task and kind == kinds[task] and self.state[_BEST_GENOMES][other] is not None
        ]

    def _network(self, task: int, genome: ef.Genomes) -> ef.Network:
        return self.tasks[task].network(self.context.encoding.decode(genome[None], task)[0])


def _hold_out_spare_rows(task: ef.NetworkTask) -> ef.NetworkTask | None:
    rows = task.train
    if rows.spare is None or task.validation is not None:
        return None
    kept, held_out = rows.weights * ~rows.spare, rows.weights * rows.spare
    if not (kept.any() and held_out.any()):
        return None
    return replace(task, train=replace(rows, weights=kept), validation=replace(rows, weights=held_out))
