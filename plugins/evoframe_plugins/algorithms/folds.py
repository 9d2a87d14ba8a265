"""The estimators' default algorithm treats cross-validation as multitasking."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.encodings.settings import GENES, Settings

Candidate = dict[str, Any]

_FIRST_GUESS = (0.5, 0.55, 0.5, 0.4, 0.55)  # The genes for depth, width, learning rate, dropout and weight decay.
_MUTATION = 0.2  # The deviation of each gene's step.
_VIEW_SWITCH = 0.2  # The probability that a child draws its view, and does not inherit it.
_PARENTS = 3  # This many of the best candidates breed.
_SHORTLIST = 16  # The voters are chosen from this many of the best candidates.
_FAR_BEHIND = 1.5  # A voter's loss is at most this many times the best.
_LEAST_CHANCE = 1e-7
_ELITE, _PENDING_VIEWS = "leaders", "born"  # Checkpoints store the state under these keys.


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
    _Plan(2_000, 10, 6, 1, 32, 200, 15),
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
    """The number of candidates that vote, each with a network from every fold."""

    problem_settings: ClassVar[dict[str, Any]] = {"hidden": None}
    revision: ClassVar[int] = 2

    def __post_init__(self) -> None:
        ef.check_number("voters", self.voters, 1, whole=True)

    def plan(self, rows: int, given: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        """Suit the trainer to a table's size, and give the estimators its number of folds and its default budget."""
        plan = next(plan for plan in _PLANS if rows <= plan.most_rows)
        # The clock is read between generations, so under a time limit they are small.
        population = given.get("population", 2 if "seconds" in given else plan.population)
        ef.check_number("population", population, 2, whole=True)
        defaults: dict[str, Any] = {"population": population}
        if "evaluations" not in given:
            candidates = plan.population * (plan.generations + 1)
            defaults["generations"] = max(candidates // population - 1, 0)
        if self.trainer == "early-stopping":
            sizes = {"batch_size": plan.batch_size, "epochs": plan.epochs, "patience": plan.patience}
            self.trainer = {"name": self.trainer, **sizes}
        return plan.folds, defaults

    def start(self, context: ef.Context) -> None:
        self.context = context
        self.tasks = context.tasks_of(ef.OpenNetworkTask, "folds")
        if any(task.validation is None for task in self.tasks) or not isinstance(context.encoding.part, Settings):
            raise ef.EvoframeError("folds needs tasks with validation rows, and the settings encoding.")
        inputs = np.array([task.train.X.shape[1] for task in self.tasks])
        self.views = [np.flatnonzero(inputs == count) for count in np.unique(inputs)]
        self.state: dict[str, Any] = {_ELITE: [], _PENDING_VIEWS: []}

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        candidates = self._breed(rng) if self.state[_ELITE] else self._first_candidates(rng)
        self.state[_PENDING_VIEWS] = [view for view, _ in candidates]
        members = [(genes, task) for view, genes in candidates for task in self.views[view]]
        # Fresh weights: any that were trained on another fold have seen this one's validation rows.
        genomes = np.array([self.context.encoding.part.new_genome(genes, task, rng) for genes, task in members])
        return ef.Proposal(genomes, np.array([task for _, task in members]))

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        elite, views = self.state[_ELITE], self.state[_PENDING_VIEWS]
        ends = np.cumsum([len(self.views[view]) for view in views])
        for view, rows in zip(views, np.split(np.arange(ends[-1]), ends[:-1]), strict=True):
            candidate: Candidate = {"view": view, "genomes": evaluated.genomes[rows]}
            losses = [task.validate([network]) for task, network in self._folds(candidate)]
            loss = float(np.mean(losses, dtype=float))
            has_diverged = not np.isfinite(evaluated.costs[rows].sum() + loss)
            elite.append(candidate | {"loss": np.inf if has_diverged else loss})
        elite.sort(key=lambda candidate: candidate["loss"])
        del elite[max(self.voters, _SHORTLIST) :]
        self.context.record(cross_validation=elite[0]["loss"])

    def committee(self) -> list[ef.Network]:
        """Choose the networks that vote: the best candidate's, then in turn those that lower the joint loss most."""
        best, *others = self.state[_ELITE]
        targets, weights = self._validation_rows(best)
        # A candidate far behind would only dilute the vote, and one that was scored on other rows cannot be compared.
        others = [each for each in others if each["loss"] <= _FAR_BEHIND * best["loss"] < np.inf]
        others = [each for each in others if np.array_equal(self._validation_rows(each)[0], targets)]
        outputs = [self._validation_outputs(each) for each in others]
        chosen = [best]
        total = self._validation_outputs(best)
        while others and len(chosen) < self.voters:
            means = [(total + each) / (len(chosen) + 1) for each in outputs]
            place = int(np.argmin([weights @ _row_losses(self.tasks[0].loss, mean, targets) for mean in means]))
            chosen.append(others.pop(place))
            total = total + outputs.pop(place)
        return [network for each in chosen for _, network in self._folds(each)]

    def _folds(self, candidate: Candidate) -> list[tuple[Any, ef.Network]]:
        """Return each fold's task, with the candidate's network for it."""
        members = zip(self.views[candidate["view"]].tolist(), candidate["genomes"], strict=True)
        return [(self.tasks[task], self.context.encoding.decode(genome[None], task)[0]) for task, genome in members]

    def _validation_rows(self, candidate: Candidate) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the targets and weights of all the candidate's folds, one after another."""
        parts: list[Any] = [self.tasks[task].validation for task in self.views[candidate["view"]]]
        targets = np.concatenate([rows.targets[rows.counted] for rows in parts])
        return targets, np.concatenate([rows.weights[rows.counted] for rows in parts])

    def _validation_outputs(self, candidate: Candidate) -> NDArray[Any]:
        folds = self._folds(candidate)
        return np.concatenate([network.outputs(task.validation.X[task.validation.counted]) for task, network in folds])

    def _first_candidates(self, rng: np.random.Generator) -> list[tuple[int, Any]]:
        """Return a sound guess for each view, and then a Latin hypercube."""
        views = len(self.views)
        others = max(self.context.population - views, 0)
        cells = rng.random((others, GENES)).argsort(axis=0)
        spread = (cells + rng.random((others, GENES))) / max(others, 1)
        return [(index % views, genes) for index, genes in enumerate([_FIRST_GUESS] * views + list(spread))]

    def _breed(self, rng: np.random.Generator) -> list[tuple[int, Any]]:
        """Make children by uniform crossover of two of the best candidates, and Gaussian mutation."""
        parents = self.state[_ELITE][:_PARENTS]
        parent_genes = [parent["genomes"][0, :GENES] for parent in parents]
        children = []
        for first, second in rng.integers(len(parents), size=(self.context.population, 2)):
            genes = np.where(rng.random(GENES) < 0.5, parent_genes[first], parent_genes[second])
            view = int(rng.integers(len(self.views))) if rng.random() < _VIEW_SWITCH else parents[first]["view"]
            children.append((view, rng.normal(genes, _MUTATION).clip(0, 1)))
        return children


def _row_losses(loss: str, outputs: NDArray[Any], targets: NDArray[Any]) -> Any:
    if loss == "mse":
        return ((outputs - targets) ** 2).sum(axis=1)
    right = (outputs * targets).sum(axis=1) if outputs.shape[1] > 1 else 1 - np.abs(outputs - targets)[:, 0]
    return -np.log(right + _LEAST_CHANCE)
