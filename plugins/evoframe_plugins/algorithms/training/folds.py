"""Cross-validation as multitasking: the estimators' default algorithm."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

import evoframe as ef
from evoframe_plugins.encodings.settings import GENES

_FIRST_GUESS = (0.5, 0.7, 0.5, 0.4, 0.5)
_MUTATION, _VIEW_SWITCH = 0.2, 0.2


class _Plan(NamedTuple):
    most_rows: float
    folds: int
    population: int
    generations: int
    batch_size: int
    epochs: int
    patience: int


# A larger table needs fewer candidates to tell good settings from bad, and fewer passes to learn from.
_PLANS = (
    _Plan(2_000, 5, 8, 2, 32, 200, 15),
    _Plan(10_000, 5, 6, 1, 64, 120, 8),
    _Plan(50_000, 4, 4, 1, 128, 60, 5),
    _Plan(np.inf, 3, 4, 1, 256, 40, 4),
)


@dataclass(kw_only=True)
class Folds:
    """Each task is a fold. Settings move between folds, weights never do, and the best settings' networks vote.

    Tasks with the same number of inputs are the folds of one view of the table. A candidate is settings and a view.
    """

    trainer: ef.Spec = "early-stopping"
    encoding: ef.Spec | None = "settings"
    voters: int = 3
    """How many of the best candidates vote, each with a network from every fold."""

    problem_settings: ClassVar[dict[str, Any]] = {"hidden": None}

    def __post_init__(self) -> None:
        ef.check_number("voters", self.voters, 1, whole=True)

    def plan(self, rows: int, given: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        """For the estimators: suit the trainer to a table, and give its number of folds and its default budget."""
        plan = next(plan for plan in _PLANS if rows <= plan.most_rows)
        # The clock is read between generations, so under a time limit they are small.
        population = given.get("population", 2 if "seconds" in given else plan.population)
        ef.check_number("population", population, 2, whole=True)
        defaults: dict[str, Any] = {"population": population}
        if "evaluations" not in given:
            defaults["generations"] = max(plan.population * (plan.generations + 1) // population - 1, 0)
        if self.trainer == "early-stopping":
            sizes = {"batch_size": plan.batch_size, "epochs": plan.epochs, "patience": plan.patience}
            self.trainer = {"name": self.trainer, **sizes}
        return plan.folds, defaults

    def start(self, context: ef.Context) -> None:
        self.context, self.tasks = context, context.tasks_of(ef.OpenNetworkTask, "folds")
        if any(task.validation is None for task in self.tasks) or not hasattr(context.encoding.part, "newborn"):
            raise ef.EvoframeError("folds needs tasks with validation rows, and the settings encoding.")
        inputs = np.array([task.train.X.shape[1] for task in self.tasks])
        self.views = [np.flatnonzero(inputs == count) for count in np.unique(inputs)]
        self.state: dict[str, Any] = {"leaders": [], "born": []}

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        candidates = self._breed(rng) if self.state["leaders"] else self._first_candidates(rng)
        self.state["born"] = [view for view, _ in candidates]
        births = [(genes, task) for view, genes in candidates for task in self.views[view]]
        # Fresh weights: any that were trained on another fold have seen this one's validation rows.
        genomes = np.array([self.context.encoding.part.newborn(genes, task, rng) for genes, task in births])
        return ef.Proposal(genomes, np.array([task for _, task in births]))

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        leaders, start = self.state["leaders"], 0
        for view in self.state["born"]:
            rows = slice(start, start := start + len(self.views[view]))
            candidate: dict[str, Any] = {"view": view, "genomes": evaluated.genomes[rows].copy()}
            losses = [
                self.tasks[task].validate([network])
                for task, network in zip(self.views[view], self._networks(candidate), strict=True)
            ]
            loss = float(np.mean(losses, dtype=float))
            leaders.append(candidate | {"loss": loss if np.isfinite(evaluated.costs[rows].sum() + loss) else np.inf})
        leaders.sort(key=lambda candidate: candidate["loss"])
        del leaders[max(self.voters, 3) :]
        self.context.record(cross_validation=leaders[0]["loss"])

    def committee(self) -> list[ef.Network]:
        """The networks that vote. A candidate far behind the best would only dilute it."""
        leaders = self.state["leaders"][: self.voters]
        return [
            network for each in leaders if each["loss"] <= 1.5 * leaders[0]["loss"] for network in self._networks(each)
        ]

    def _networks(self, candidate: dict[str, Any]) -> list[ef.Network]:
        members = zip(candidate["genomes"], self.views[candidate["view"]], strict=True)
        return [self.context.encoding.decode(genome[None], task)[0] for genome, task in members]

    def _first_candidates(self, rng: np.random.Generator) -> list[tuple[int, Any]]:
        """A sound guess for each view, and then a Latin hypercube."""
        views, others = len(self.views), max(self.context.population - len(self.views), 0)
        spread = (rng.random((others, GENES)).argsort(axis=0) + rng.random((others, GENES))) / max(others, 1)
        return [(index % views, genes) for index, genes in enumerate([_FIRST_GUESS] * views + list(spread))]

    def _breed(self, rng: np.random.Generator) -> list[tuple[int, Any]]:
        """Uniform crossover of two leaders, and Gaussian mutation."""
        leaders, children = self.state["leaders"], []
        for first, second in rng.integers(len(leaders), size=(self.context.population, 2)):
            genes = np.where(
                rng.random(GENES) < 0.5, *(leaders[parent]["genomes"][0, :GENES] for parent in (first, second))
            )
            view = int(rng.integers(len(self.views))) if rng.random() < _VIEW_SWITCH else leaders[first]["view"]
            children.append((view, rng.normal(genes, _MUTATION).clip(0, 1)))
        return children
