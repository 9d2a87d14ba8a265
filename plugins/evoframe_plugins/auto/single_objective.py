"""What we recommend for a user's own functions."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import ClassVar

import numpy as np

import evoframe as ef
from evoframe_plugins.algorithms.per_task import InCube
from evoframe_plugins.arrays import Reals
from evoframe_plugins.auto import briefings, revision_1
from evoframe_plugins.auto.migration import Exchange, Imports
from evoframe_plugins.auto.portfolio import Ledger, Team
from evoframe_plugins.solvers.stateful import State

_MOST_LEAD = 1.01  # A task's evaluations over those of the one that has had fewest.


@dataclass(kw_only=True)
class Auto(InCube):
    """A team of solvers shares each task's budget by their results, and tasks try each other's best while that pays."""

    transfer: bool = True
    solvers: Sequence[ef.Spec] = ("coordinate-search", "quasi-newton", "cma-es", "shade", "option-search", "l-bfgs")
    batch: int = 1
    """The fewest solutions in a task's generation, for an objective that is parallel in itself."""
    revision: ClassVar[int] = 2
    supports: ClassVar[frozenset[str]] = ef.Generational.supports  # Through its stand-ins.

    def __post_init__(self) -> None:
        ef.check_choice("transfer", self.transfer, (True, False))
        ef.check_number("batch", self.batch, 1, 10_000, whole=True)
        if not isinstance(self.solvers, list | tuple) or not self.solvers:
            raise ef.EvoframeError(f"solvers must be a list, such as ['cma-es', 'shade'], not {self.solvers!r:.80}.")

    def stand_in(self, tasks: Sequence[ef.BaseTask]) -> ef.Spec | None:
        """Its solvers need one objective, and real genes."""
        if any(task.objectives > 1 for task in tasks):
            settings = self._settings()
            if tuple(self.solvers) == Auto.solvers:
                del settings["solvers"]  # A front has a default team of its own.
            return {"name": "mo-auto", **settings}
        if any(task.needs & {"bits", "orders"} for task in tasks):
            return {"name": "mfea" if self.transfer else "ea", "constraint_rule": self.constraint_rule}
        return None

    def control(self) -> ef.Spec:
        return {"name": "auto", **self._settings(), "transfer": False}

    def _settings(self) -> dict[str, object]:
        return {each.name: getattr(self, each.name) for each in fields(Auto)}

    def start(self, context: ef.Context) -> None:
        super().start(context)
        self.own_genes = list(map(np.flatnonzero, context.encoding.reads))
        self.teams = [self._team(task) for task in range(len(context.tasks))]
        self.exchange = Exchange(self.teams, self.own_genes)
        self._exchanges = self.transfer and len(self.teams) > 1
        self._has_waves = self._exchanges and briefings.counts_evaluations(context)
        self._least_batch = max(briefings.least_batch(context), self.batch)

    def _team(self, task: int) -> Team:
        solvers = [self.context.part("solver", spec) for spec in self.solvers]
        briefing = briefings.brief(self.context, task)
        if not any(solver.share(briefing) > 0 for solver in solvers):
            raise ef.EvoframeError(f"None of these solvers suits task {self.context.tasks[task].name!r}. Add 'cma-es'.")
        return Team(solvers, briefing, Ledger(is_running=[False] * len(solvers), owed=[0.0] * len(solvers)))

    def ask(self, rng: np.random.Generator) -> ef.Proposal:
        charge = sum(team.settle_charge() for team in self.teams)
        proposal = super().ask(rng)
        return proposal._replace(charge=charge) if charge else proposal

    def propose(self, rng: np.random.Generator) -> list[Reals]:
        batches, tasks = [np.empty((0, self.genes))] * len(self.teams), self._whose_turn()
        for task in tasks:
            team = self.teams[task]
            team.briefing.batch = max(math.ceil(self.context.workers / len(tasks)), self._least_batch)
            if not team.briefing.spent:
                team.briefing.width = briefings.starting_width(self.context, task, rng)
            batches[task] = self._padded(team.ask(self._guests(task, rng), rng), task)
        return batches

    def _whose_turn(self) -> list[int]:
        """A task whose generations are larger lets the others catch up."""
        teams = self.teams
        tasks = [task for task, is_solved in enumerate(self.context.solved) if not is_solved] or [0]
        least = min(teams[task].briefing.spent for task in tasks)
        if self._has_waves and least and (pioneers := self.exchange.pioneers(tasks)):
            return pioneers
        return [
            task for task in tasks if teams[task].briefing.spent <= _MOST_LEAD * least + len(teams[task].ledger.points)
        ]

    def _guests(self, task: int, rng: np.random.Generator) -> Reals:
        """Known starts in the first generation, and then other tasks' points."""
        briefing = self.teams[task].briefing
        if not briefing.spent:
            return self.as_points(self.context.starts[task]).take(self.own_genes[task], 1)
        return self.exchange.migrants(task, rng) if self._exchanges else np.empty((0, briefing.genes))

    def _padded(self, points: Reals, task: int) -> Reals:
        if points.shape[1] == self.genes:
            return points
        padded = np.full((len(points), self.genes), 0.5)
        padded[:, self.own_genes[task]] = points
        return padded

    def learn(self, told: list[ef.Population], rng: np.random.Generator) -> None:
        transfers = []
        for task, (team, outcomes) in enumerate(zip(self.teams, told, strict=True)):
            if len(outcomes):
                transfers += self.exchange.hear(task, len(outcomes), team.tell(outcomes, rng))
        if transfers:
            self.context.credit(*zip(*transfers, strict=True))

    def saved(self) -> State:
        teams = [{"briefing": asdict(team.briefing), "ledger": asdict(team.ledger)} for team in self.teams]
        return {"teams": teams, "imports": list(map(asdict, self.exchange.imports))}

    def restore(self, state: State) -> None:
        self.exchange.imports = [Imports(**each) for each in state["imports"]]
        for team, saved in zip(self.teams, state["teams"], strict=True):
            team.briefing = ef.Solver.Briefing(**saved["briefing"])
            team.ledger = Ledger(**saved["ledger"])

    def upgrade(self, state: State, revision: int) -> State:
        for task, (team, imports) in enumerate(zip(self.teams, self.exchange.imports, strict=True)):
            revision_1.take_over(team, imports, state["solvers"][task], state["shared"], task)
        return self.saved()
