"""The search loop: propose, train, hear the values, and note the best and the history."""

import copy
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np
from deap.tools import Logbook

from evoframe.errors import EvoframeError, EvoframeWarning, check_number
from evoframe.jit import freeze
from evoframe.machine import free_memory
from evoframe.parts.assembly import Assembly
from evoframe.parts.context import Context
from evoframe.parts.contracts import Genomes, Spec, wishes
from evoframe.parts.population import Indices, Population, Proposal, merged_details, sorted_by_task
from evoframe.parts.trainer_guard import Training
from evoframe.search.batch import Ledger
from evoframe.search.budget import Budget, Spent
from evoframe.search.incumbents.noisy import Retried
from evoframe.search.result import Result, Transfers
from evoframe.search.starts import as_starts, known_solutions
from evoframe.search.task_run import Lane
from evoframe.storage.identity import Identity
from evoframe.tasks.base import BaseTask, Solutions

_POPULATION_COPIES = 8  # Parents, children, and the copies that variation, decoding and selection make.
_BYTES_PER_INDIVIDUAL = 200  # Costs and indices.


@dataclass(frozen=True)
class Setup:
    """All that a loop is made from."""

    algorithm: Spec
    tasks: Sequence[BaseTask]
    population: int
    budget: Budget
    settings: dict[str, Any] = field(default_factory=dict)
    workers: int = 1
    start: Any = None


class Loop:
    """It always holds the next round's genomes, so their number is known before any of it is spent.

    A round is a generation, or else evaluates noisy leaders again while the algorithm's proposal waits.
    """

    def __init__(self, setup: Setup) -> None:
        check_number("population", setup.population, 2, whole=True)
        self.setup = setup
        self.tasks = setup.tasks
        self.spent = Spent()
        self.history = Logbook()
        self.watch: Callable[[Population], None] | None = None
        """Shown each generation before the history is written."""
        self._has_warned = False
        self._assemble()
        targets = setup.budget.targets or [-math.inf] * len(self.tasks)
        encoding = self.context.encoding
        starts = as_starts(self.assembly.known, self.tasks, encoding)
        self.assembly.starts = [start.genomes if start else encoding.lower[None][:0] for start in starts]
        self.lanes = [Lane(task, at, encoding, starts[at], targets[at]) for at, task in enumerate(self.tasks)]
        self._retried = {at: lane.leader for at, lane in enumerate(self.lanes) if isinstance(lane.leader, Retried)}
        self._is_validated = any(task.rule == "validated" for task in self.tasks)
        self._has_fronts = any(task.objectives > 1 for task in self.tasks)
        self._is_ranked = self._has_fronts or any(task.is_constrained for task in self.tasks)
        self._can_finish = all(lane.task.goal is not None or lane.seen for lane in self.lanes)
        self._algorithm.start(self.context)

    def begin(self, seed: int) -> None:
        self.seed = seed
        self.rng = np.random.default_rng(seed)
        self._hold(self._algorithm.ask(self.rng))
        for task, proposed in zip(self.tasks, self._proposed, strict=True):
            if not len(proposed):
                raise self._algorithm.fault(f"proposed nothing for task {task.name!r} in its first generation.")
        if self.limit_reached():
            needed = self._charge / len(self.tasks)
            remedy = "train fewer children or epochs" if self.context.trainer else "lower the population"
            raise EvoframeError(f"The first generation needs {needed:,g} evaluations a task. Allow more, or {remedy}.")

    def prepare(self) -> None:
        """Hold the next round. Call it after `advance`."""
        self._hold(self.proposal if self._is_retrial else self._algorithm.ask(self.rng))
        if self._retried and not self._is_retrial:
            self._begin_retrials()

    @property
    def needs_training(self) -> bool:
        return self.assembly.trainer is not None and self.proposal.train and self._training is None

    def train(self) -> None:
        """Replace the proposed genomes by trained ones. They are then scored as stored, with dropout off."""
        assert self.assembly.trainer
        solutions = [self.context.encoding.decode(genomes, task) for task, genomes in enumerate(self._proposed)]
        training = self.assembly.trainer.train(self.proposal, solutions, self.rng)
        self._hold(self.proposal._replace(genomes=training.genomes), training)

    def solutions(self) -> list[Solutions]:
        return [lane.solutions(genomes) for lane, genomes in zip(self.lanes, self.genomes, strict=True)]

    def advance(self, solutions: list[Solutions]) -> bool:
        """Finish the round, whose ledger is full, and say whether it was a generation."""
        self.spent.rounds += 1
        self.spent.evaluations += sum(self.ledger.sizes)
        for task in self.ledger.singles:
            self.lanes[task].failures += len(self.ledger.failed(task))
        if self._is_retrial:
            self._finish_retrial()
        else:
            self._finish_generation(solutions)
        return not self._is_retrial

    def limit_reached(self) -> str | None:
        if self._is_retrial:
            return None
        if self._can_finish and all(lane.solved_at is not None or lane.is_exhausted for lane in self.lanes):
            return "solved" if all(self.assembly.solved) else "exhausted"
        return self.setup.budget.reached(self.spent, self._charge, [lane.leader.lowest for lane in self.lanes])

    def result(self, stopped: str | None, *, with_ledger: bool = False) -> Result:
        """`with_ledger` also looks at what has finished of the generation under way."""
        leaders = [lane.leader for lane in self.lanes]
        if with_ledger and not self._is_retrial:
            for task, solutions in enumerate(self.solutions()):
                if len(self.ledger.succeeded(task)):
                    leaders[task] = copy.copy(leaders[task])
                    outcomes = self.lanes[task].outcomes(solutions, self.ledger.values(task))
                    leaders[task].consider(self.genomes[task], outcomes)
        pick = wishes(self._algorithm.part).pick
        for task in range(len(leaders)):
            if pick and (picked := pick(task)):
                leaders[task] = copy.copy(leaders[task])
                leaders[task].genome, leaders[task].cost = picked
        history = Logbook()
        history.extend(self.history)
        return Result(
            algorithm=self._name,
            best=[lane.best(leader) for lane, leader in zip(self.lanes, leaders, strict=True)],
            history=history,
            seed=self.seed,
            seconds=self.spent.seconds,
            stopped=stopped,
            parts={role: guard.part for role, guard in self.assembly.roles.items()},
            transfers=Transfers(*self.assembly.shared.records.transfers.copy()),
            failures=[lane.failures for lane in self.lanes],
            fronts=[lane.front(leader) for lane, leader in zip(self.lanes, leaders, strict=True)],
        )

    def identity(self) -> Identity:
        """All the plain data that makes this run the one it is, except its seed and budget."""
        identity = Identity()
        identity.add("", {"population": self.context.population, "number of tasks": len(self.tasks)})
        for number, lane in enumerate(self.lanes, 1):
            task = lane.task
            traits = {"version": task.version, "goal": task.goal, "start": lane.start and lane.start.genomes}
            traits |= {"kind": " and ".join(sorted(task.needs)) or None}
            traits |= {"number of objectives": task.objectives if task.objectives > 1 else None}
            identity.add(f"task {number}", traits | task.identity())
        for role, guard in self.assembly.roles.items():
            guard.identify(identity, role)
        return identity

    def saved(self) -> dict[str, Any]:
        """All but the history, and the solutions that discrete tasks have seen."""
        records, trainer = self.assembly.shared.records, self.assembly.trainer
        return {
            "seed": self.seed,
            "generator": self.rng.bit_generator.state,
            "spent": asdict(self.spent),
            "lanes": [lane.saved() for lane in self.lanes],
            "proposal": self.proposal._asdict(),
            "training": (self._training[1:], trainer.memories) if self._training and trainer else None,
            "ledger": self.ledger.saved(),
            "records": records.pending,
            "transfers": records.transfers,
            "parts": {role: guard.saved() for role, guard in self.assembly.roles.items()},
            "revisions": {role: guard.revision for role, guard in self.assembly.roles.items()},
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.seed = int(saved["seed"])
        self.rng = np.random.default_rng(self.seed)
        self.rng.bit_generator.state = saved["generator"]
        vars(self.spent).update(vars(Spent(**saved["spent"])))  # In place, as `assembly.progress` reads it.
        self.history.extend(saved["history"])
        for task, (lane, kept) in enumerate(zip(self.lanes, saved["lanes"], strict=True)):
            lane.restore(kept)
            self.assembly.solved[task] = lane.solved_at is not None
            for seen in saved["seen"] if lane.seen else ():
                lane.seen.add(**seen[task])  # type: ignore[union-attr]
        proposal = self._algorithm.checked(Proposal(**saved["proposal"]))
        training = None
        if saved["training"] and self.assembly.trainer:
            outcome, self.assembly.trainer.memories = saved["training"]
            training = Training(proposal.genomes, *outcome)
        self._hold(proposal, training)
        self.ledger.restore(saved["ledger"])
        self.assembly.shared.records.pending = saved["records"]
        self.assembly.shared.records.transfers = saved["transfers"]
        for role, guard in self.assembly.roles.items():
            if role in saved["parts"]:  # Otherwise it is new in this release, and keeps the state that it started in.
                guard.restore(saved["parts"][role], saved["revisions"][role])

    def _assemble(self) -> None:
        setup = self.setup
        self.assembly = Assembly(self.tasks)
        self.assembly.known = known_solutions(setup.start, self.tasks)
        # Parts refer to each other, so a reference to the loop would keep its history until garbage is collected.
        self.assembly.progress = partial(setup.budget.progress, self.spent)
        self.context = Context(self.assembly, int(setup.population), setup.budget.horizon, setup.workers)
        self._name, self._algorithm = self.assembly.start_all_but_algorithm(
            setup.algorithm, setup.settings, self.context
        )
        self._check_memory()

    def _hold(self, proposal: Proposal, training: Training | None = None) -> None:
        self.proposal = proposal
        self._training = training
        genomes, skills = proposal.genomes, proposal.skills
        self._rows: Sequence[Indices | slice] = [slice(None)]
        self._proposed: list[Genomes] = [genomes]
        if len(self.tasks) > 1:
            order, spans = sorted_by_task(skills, len(self.tasks))
            in_order = genomes if order is None else freeze(genomes.take(order, 0))
            self._rows = spans if order is None else [order[span] for span in spans]
            self._proposed = [in_order[span] for span in spans]
        self.genomes = [lane.request(proposed) for lane, proposed in zip(self.lanes, self._proposed, strict=True)]
        self.ledger = Ledger([len(each) for each in self.genomes], self.seed, self.spent.rounds)
        self._charge = sum(self.ledger.sizes) + proposal.charge
        if self.assembly.trainer and proposal.train:
            self._charge += self.assembly.trainer.reserve(skills)
            if not self.history:  # Training moves the known starts, which are then evaluated besides.
                self._charge += sum(map(len, self.assembly.starts))
        self._is_retrial = False
        if self._retried:
            self._hold_noise()

    def _hold_noise(self) -> None:
        """Give noisy tasks their draws, and keep back enough of the budget for their last retrials."""
        requests = {task: leader.request() for task, leader in self._retried.items() if leader.round}
        self._is_retrial = bool(requests)
        if requests:
            self.genomes = [requests[at][0] if at in requests else each[:0] for at, each in enumerate(self.genomes)]
            self.ledger = Ledger([len(each) for each in self.genomes], self.seed, self.spent.rounds)
        for task, leader in self._retried.items():
            size = self.ledger.sizes[task]
            shared = requests[task][1] if task in requests else np.zeros(size, np.intp)
            self.ledger.draws[task] = shared if self.tasks[task].shares_noise else np.arange(size)
            if not self.assembly.solved[task]:
                self._charge += leader.due_size(is_last=True, more=size)

    def _begin_retrials(self) -> None:
        reason = self.limit_reached()
        if reason in ("solved", "target"):
            return
        leaders = [leader for task, leader in self._retried.items() if not self.assembly.solved[task]]
        sizes = [leader.due_size(is_last=reason is not None) for leader in leaders]
        if any(sizes) and self.setup.budget.affords(self.spent, sum(sizes) + (0 if reason else self._charge)):
            for leader, size in zip(leaders, sizes, strict=True):
                if size:
                    leader.begin(size)
            self._hold(self.proposal)

    def _finish_generation(self, solutions: list[Solutions]) -> None:
        proposal = self.proposal
        costs = np.empty(len(proposal.skills))
        found = {}
        for task, lane in enumerate(self.lanes):
            if len(self._proposed[task]):
                values, failed = self.ledger.values(task), self.ledger.failed(task)
                found[task], is_gain = lane.settle(self.genomes[task], solutions[task], values, failed)
                costs[self._rows[task]] = found[task].costs
                if is_gain:
                    self._note_gain(task)
                if not (found[task].are_finite or self._has_warned):
                    self._warn_unless_failed(task)
        if self._training:
            costs[self._training.diverged] = np.inf
            self.spent.evaluations += self._training.charge
        details = None
        if self._is_ranked:
            details = merged_details(found, self._rows, len(costs), max(task.objectives for task in self.tasks))
            costs = self.context.ranks(details, proposal.skills)
        evaluated = Population(proposal.genomes, costs, proposal.skills, details)
        self._algorithm.tell(evaluated, self.rng)
        if self.watch:
            self.watch(evaluated)
        self.spent.generations += 1
        self.spent.evaluations += proposal.charge
        records = self.assembly.shared.records
        self.history.append(self._standing() | records.pending)
        records.pending = {}

    def _finish_retrial(self) -> None:
        for task in self._retried:
            if self.ledger.sizes[task] and self.lanes[task].settle_retrial(self.ledger.values(task)):
                self._note_gain(task)
        self.history[-1] = self.history[-1] | self._standing()

    def _note_gain(self, task: int) -> None:
        self.spent.last_gain = self.spent.evaluations
        self.assembly.solved[task] = self.lanes[task].solved_at is not None

    def _warn_unless_failed(self, task: int) -> None:
        """A failed evaluation has had its own warning."""
        if not self.tasks[task].outcomes(self.ledger.values(task)[self.ledger.succeeded(task)]).are_finite:
            self._has_warned = True
            name = self.tasks[task].name
            message = f"Task {name!r} gave a NaN or infinite cost. Such solutions rank last. This is said once a run."
            warnings.warn(message, EvoframeWarning, stacklevel=1)

    def _standing(self) -> dict[str, Any]:
        """The loop's own entries in the history."""
        entry = {
            "generation": self.spent.generations,
            "evaluations": self.spent.evaluations / len(self.tasks),
            "best": [lane.leader.lowest for lane in self.lanes],
        }
        if self._is_validated:
            entry["validation"] = [lane.leader.merit for lane in self.lanes]
        if self._has_fronts:
            entry["ideal"] = [lane.leader.lowests for lane in self.lanes]
        if self.assembly.constraint_rule:
            entry["violation"] = [lane.leader.violation for lane in self.lanes]
        return entry

    def _check_memory(self) -> None:
        genome, population = self.context.encoding.lower, self.context.population
        needed = len(self.tasks) * population * (_POPULATION_COPIES * genome.nbytes + _BYTES_PER_INDIVIDUAL)
        if needed > (free := free_memory()):
            raise EvoframeError(
                f"A population of {population:,} with {len(genome):,} genes for each of the tasks {list(self.tasks)} "
                f"needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. Lower the population."
            )
