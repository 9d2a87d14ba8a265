"""What `auto` does with several objectives.

Each task has a vanguard, which is a team of single-objective solvers, and a colony, which is a population. They take
turns. A graft is a child of the colony that takes the genes which the vanguard has solved for.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.auto.front_population import Colony
from evoframe_plugins.auto.scalarised import Vanguard, spans
from evoframe_plugins.solvers.stateful import State, Stateful, nothing

# The vanguard's evaluations for each of the colony's.
_WHILE_GAINING = 3
_WHILE_STALLED = 0.7
_WITHOUT_GRAFTS = 0.25
_FOR_ONE_OBJECTIVE = 9

_LAST_STRETCH = 0.1  # Of the budget. It is the colony's, to fill the front.
_LEAST_GRAFTING, _USEFUL_GRAFTING, _MOST_GRAFTING = 0.05, 0.35, 0.8
_MEMORY = 0.8  # What is left of the survival rates after a generation.
_NUDGE, _REDRAW_RATE = 0.03, 0.3  # Of a graft's held genes.
_LEAST_MEMBERS, _MOST_MEMBERS = 6, 100  # Between them, a colony has half the root of its budget.
_MOST_SPEA2_OBJECTIVES = 3


@dataclass(kw_only=True)
class _Account:
    """How one task's vanguard and colony stand with each other."""

    owed: float = 0
    """Evaluations that the vanguard may make before the colony breeds again."""
    survival: Reals = field(default_factory=lambda: np.full(2, 0.5))
    """The recent shares of ordinary children, and of grafts, that survived."""
    is_graft: NDArray[np.bool_] = field(default_factory=lambda: np.empty(0, np.bool_))
    delivered: Reals = field(default_factory=nothing)
    """The vanguard's best point, when the colony last got it."""
    has_news: bool = False
    """Whether the colony has bred since the vanguard last tried its members."""

    @property
    def grafting(self) -> float:
        """The share of children to graft."""
        ordinary, grafts = self.survival + 0.01
        return float(min(max(grafts / (ordinary + grafts), _LEAST_GRAFTING), _MOST_GRAFTING))


@dataclass(kw_only=True)
class MoAuto(Stateful):
    """`auto` for several objectives: its solvers reach the front at a point, and a population spreads along it."""

    transfer: bool = True
    solvers: Sequence[ef.Spec] = ("loose-coordinate-search", "quasi-newton", "cma-es", "shade")
    batch: int = 1
    """The fewest solutions in a task's generation, for an objective that is parallel in itself."""
    encoding: ef.Spec | None = None
    constraint_rule: ef.Spec = "feasibility-first"

    supports: ClassVar[frozenset[str]] = ef.Generational.supports

    def __post_init__(self) -> None:
        ef.check_choice("transfer", self.transfer, (True, False))
        ef.check_number("batch", self.batch, 1, 10_000, whole=True)
        if not isinstance(self.solvers, list | tuple) or not self.solvers:
            raise ef.EvoframeError(f"solvers must be a list, such as ['cma-es', 'shade'], not {self.solvers!r:.80}.")

    def stand_in(self, tasks: Sequence[ef.BaseTask]) -> ef.Spec | None:
        """Its solvers need real genes, and its population exact costs."""
        if not any(task.needs & {"bits", "orders", "noise"} for task in tasks):
            return None
        settings = {"encoding": self.encoding, "constraint_rule": self.constraint_rule}
        if self.transfer and len(tasks) > 1:
            return {"name": "mo-mfea", "rmp": "success-history", **settings}
        return {"name": "nsga2", **settings}

    def control(self) -> ef.Spec:
        return {"name": "mo-auto", **{each.name: getattr(self, each.name) for each in fields(self)}, "transfer": False}

    def start(self, context: ef.Context) -> None:
        self.lower, self.upper = context.encoding.lower, context.encoding.upper
        if self.lower.dtype.kind != "f" or not np.isfinite(self.upper - self.lower).all():
            raise ef.EvoframeError("The solvers of auto need real genes between finite bounds. Try mo-mfea or nsga2.")
        self.context = copy.copy(context)
        self.own_genes = list(map(np.flatnonzero, context.encoding.reads))
        self.vanguards = [Vanguard(context, task, self.solvers) for task in range(len(context.tasks))]
        self.accounts = [_Account() for _ in context.tasks]
        size = min(round(math.sqrt(self.vanguards[0].briefing.budget) / 2), _MOST_MEMBERS)
        self.context.population = max(size, _LEAST_MEMBERS, self.batch, math.ceil(context.workers / len(context.tasks)))
        has_many = max(task.objectives for task in context.tasks) > _MOST_SPEA2_OBJECTIVES
        self.colony = Colony(selection="nsga3" if has_many else "spea2", rmp=None if self.transfer else 0)
        self.colony.start(self.context)
        self.breeding: list[int] = []
        """The tasks whose colonies make this generation. In any other, it is the vanguard's."""

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        if "parents" not in self.colony.state:
            self.breeding = list(range(len(self.accounts)))
            return self.colony.ask(rng)
        tasks = self._whose_turn()
        self.breeding = [task for task in tasks if self.accounts[task].owed <= 0]
        if self.breeding:
            broods = np.split(self.colony.ask(rng).genomes, len(self.accounts))
            self.colony.restrict(self.breeding)
        batch = max(math.ceil(self.context.workers / len(tasks)), self.batch)
        batches = [
            self._grafted(task, broods[task], rng) if task in self.breeding else self._advance(task, batch, rng)
            for task in tasks
        ]
        return ef.Proposal(np.concatenate(batches), np.repeat(tasks, list(map(len, batches))))

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        for task, told in enumerate(evaluated.split(len(self.accounts))):
            self.vanguards[task].briefing.spent += len(told)
            if len(told) and task not in self.breeding:
                self.vanguards[task].tell(told, rng)
                self.accounts[task].owed -= len(told)
        if self.breeding:
            self.colony.tell(evaluated.take(np.flatnonzero(np.isin(evaluated.skills, self.breeding))), rng)
        for task in self.breeding:
            self._count_survivors(task)
            self._review(task, rng)

    def _whose_turn(self) -> list[int]:
        """A task whose generations are larger lets the others catch up."""
        spent = [vanguard.briefing.spent for vanguard in self.vanguards]
        return [task for task, each in enumerate(spent) if each <= min(spent) + self.context.population]

    def _review(self, task: int, rng: np.random.Generator) -> None:
        """After the colony has bred: send the vanguard out anew if it has no more to give, and allot its share."""
        vanguard, account = self.vanguards[task], self.accounts[task]
        points, objectives = self._front(task)
        grafts_work = vanguard.holds_genes and account.grafting > _USEFUL_GRAFTING
        is_alone = vanguard.objectives == 1
        is_spent = vanguard.has_stalled and not (grafts_work or is_alone)
        if vanguard.sortie is None or (is_spent and self._has_delivered(task)):
            vanguard.set_out(points[rng.integers(len(points))], spans(objectives), rng)
        assert vanguard.sortie
        vanguard.sortie.extents = spans(objectives)

        if is_alone:
            ratio: float = _FOR_ONE_OBJECTIVE
        elif 1 - _LAST_STRETCH < vanguard.briefing.spent / vanguard.briefing.budget < 1:
            ratio = 0
        elif grafts_work or vanguard.sorties == 1:
            ratio = _WHILE_STALLED if vanguard.has_stalled else _WHILE_GAINING
        else:
            ratio = _WITHOUT_GRAFTS
        account.owed += ratio * self.context.population
        account.has_news = True

    def _has_delivered(self, task: int) -> bool:
        best = self.vanguards[task].best
        return best is None or np.array_equal(best, self.accounts[task].delivered)

    def _front(self, task: int) -> tuple[Reals, Reals]:
        """The points and the objectives of the colony's best members."""
        size = self.context.population
        members = self.colony.parents.take(np.arange(task * size, (task + 1) * size))
        objectives = self.context.tasks[task].objectives
        ranks = members.costs if objectives == 1 else np.floor(members.costs)
        best = members.take(np.flatnonzero(ranks == ranks.min()))
        return self._as_points(task, best.genomes), best.objectives[:, :objectives]

    def _advance(self, task: int, batch: int, rng: np.random.Generator) -> ef.Genomes:
        vanguard, account = self.vanguards[task], self.accounts[task]
        guests = self._guests(task, rng) if account.has_news else np.empty((0, vanguard.briefing.genes))
        account.has_news = False
        points = vanguard.ask(guests, max(batch, vanguard.briefing.batch), rng)
        return self._as_genomes(task, points, np.tile((self.lower + self.upper) / 2, (len(points), 1)))

    def _guests(self, task: int, rng: np.random.Generator) -> Reals:
        """A good member of its own colony, and one of another task's, with any missing genes from the first."""
        parents, size, tasks = self.colony.parents, self.context.population, len(self.accounts)
        sources = [task, (task + int(rng.integers(1, tasks))) % tasks] if self.transfer and tasks > 1 else [task]
        genomes = parents.genomes[size * np.array(sources)]
        return self._as_points(task, np.where(self.context.encoding.reads[sources], genomes, genomes[0]))

    def _grafted(self, task: int, children: ef.Genomes, rng: np.random.Generator) -> ef.Genomes:
        """Some children take the vanguard's free genes, and move along the front. The first may be its best itself."""
        vanguard, account = self.vanguards[task], self.accounts[task]
        best = vanguard.best
        account.is_graft = np.zeros(len(children), np.bool_)
        if best is None:
            return children
        points = self._as_points(task, children)
        if vanguard.holds_genes:
            account.is_graft = rng.random(len(children)) < account.grafting
            held = points[account.is_graft]
            held = np.clip(held + _NUDGE * rng.standard_normal(held.shape), 0, 1)
            is_redrawn = rng.random(len(held)) < _REDRAW_RATE
            held[is_redrawn] = rng.random(held[is_redrawn].shape)
            points[account.is_graft] = np.where(vanguard.trades, held, best)
        if not self._has_delivered(task):
            points[0] = account.delivered = best
        return self._as_genomes(task, points, children.copy())

    def _count_survivors(self, task: int) -> None:
        account, size = self.accounts[task], self.context.population
        if account.is_graft.any() and not account.is_graft.all():
            has_survived = np.bincount(self.colony.survivors[task], minlength=2 * size)[size:] > 0
            shares = [has_survived[account.is_graft == kind].mean() for kind in (False, True)]
            account.survival = _MEMORY * account.survival + (1 - _MEMORY) * np.array(shares)

    def _as_points(self, task: int, genomes: ef.Genomes) -> Reals:
        widths = np.where(self.upper > self.lower, self.upper - self.lower, 1)
        return ((genomes - self.lower) / widths).take(self.own_genes[task], 1).astype(np.float64)  # type: ignore[no-any-return]

    def _as_genomes(self, task: int, points: Reals, hosts: ef.Genomes) -> ef.Genomes:
        """Write the task's genes into the hosts."""
        own = self.own_genes[task]
        hosts[:, own] = np.minimum(self.lower[own] + points * (self.upper - self.lower)[own], self.upper[own])
        return hosts

    def saved(self) -> State:
        return {
            "members": self.context.population,
            "colony": self.colony.state,
            "vanguards": [vanguard.saved() for vanguard in self.vanguards],
            "accounts": list(map(asdict, self.accounts)),
            "breeding": self.breeding,
        }

    def restore(self, state: State) -> None:
        self.context.population = state["members"]  # An extended run has another budget.
        self.colony.state = state["colony"]
        for vanguard, saved in zip(self.vanguards, state["vanguards"], strict=True):
            vanguard.restore(saved)
        self.accounts = [_Account(**each) for each in state["accounts"]]
        self.breeding = state["breeding"]
