"""The search loop: propose, train, hear the values, and note the best and the history."""

import copy
import math
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import psutil
from deap.tools import Logbook

from evoframe.errors import EvoframeError, EvoframeWarning, check_number
from evoframe.parts.assembly import Assembly
from evoframe.parts.context import Context
from evoframe.parts.contracts import Genomes, Spec, wishes
from evoframe.parts.guards import GuardedAlgorithm
from evoframe.parts.population import Indices, Population, Proposal, spans_by_task
from evoframe.parts.trainer_guard import Training
from evoframe.search.budget import Budget, Spent
from evoframe.search.leaders import Leader, leader_for
from evoframe.search.ledger import Ledger
from evoframe.search.result import Best, Result, Transfers
from evoframe.storage.identity import Identity
from evoframe.tasks.base import BaseTask, Solutions
from evoframe.tasks.outcomes import Outcomes, as_outcomes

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


class Loop:
    """It always holds the next generation's proposal, so its size is known before any of it is spent."""

    def __init__(self, setup: Setup) -> None:
        check_number("population", setup.population, 2, whole=True)
        self.setup = setup
        self.tasks = setup.tasks
        self.spent = Spent()
        self.history = Logbook()
        self.leaders = [leader_for(task) for task in self.tasks]
        self.failures = [0] * len(self.tasks)
        self._is_validated = [task.rule == "validated" for task in self.tasks]
        self._has_warned = False

        self.assembly = Assembly(self.tasks)
        self.context = Context(self.assembly, int(setup.population), setup.budget.horizon, setup.workers)
        self._algorithm = self.assembly.add(GuardedAlgorithm, "algorithm", setup.algorithm, setup.settings)
        wanted = wishes(self._algorithm.part)
        self.assembly.start_trainer(wanted.trainer, self.context)
        self.assembly.start_encoding(wanted.encoding, self.context)
        self._check_memory()
        self._algorithm.start(self.context)

    def begin(self, seed: int) -> None:
        self.seed = seed
        self.rng = np.random.default_rng(seed)
        self.propose()
        for task, genomes in zip(self.tasks, self.genomes, strict=True):
            if not len(genomes):
                raise self._algorithm.fault(f"proposed nothing for task {task.name!r} in its first generation.")
        if self.limit_reached():
            needed = self._charge / len(self.tasks)
            remedy = "train fewer children or epochs" if self.context.trainer else "lower the population"
            raise EvoframeError(f"The first generation needs {needed:,g} evaluations a task. Allow more, or {remedy}.")

    def propose(self) -> None:
        self._hold(self._algorithm.ask(self.rng))

    @property
    def needs_training(self) -> bool:
        return self.assembly.trainer is not None and self.proposal.train and self._training is None

    def train(self) -> None:
        """Replace the proposed genomes by trained ones. They are then scored as stored, with dropout off."""
        assert self.assembly.trainer
        training = self.assembly.trainer.train(self.proposal, self.solutions(), self.rng)
        self._hold(self.proposal._replace(genomes=training.genomes), training)

    def solutions(self) -> list[Solutions]:
        decode = self.assembly.shared.encoding.decode
        return [decode(genomes, task) for task, genomes in enumerate(self.genomes)]

    def outcomes(self, task: int, solutions: Solutions) -> Outcomes:
        """From the ledger's values."""
        validation = self.tasks[task].validate(solutions) if self._is_validated[task] else None
        return as_outcomes(self.ledger.values(task), self.tasks[task].sign, validation)

    def advance(self, solutions: list[Solutions]) -> None:
        """Finish the generation, whose ledger is full."""
        proposal = self.proposal
        costs = np.empty(len(proposal.skills))
        for task, genomes in enumerate(self.genomes):
            if len(genomes):
                outcomes = self.outcomes(task, solutions[task])
                self.leaders[task].consider(genomes, outcomes)
                costs[self._rows[task]] = outcomes.costs
                if not outcomes.are_finite:
                    self._note_failures(task, outcomes)
        if self._training:
            costs[self._training.diverged] = np.inf
            self.spent.evaluations += self._training.charge
        self._algorithm.tell(Population(proposal.genomes, costs, proposal.skills), self.rng)
        self.spent.generations += 1
        self.spent.evaluations += len(costs) + proposal.charge
        self._write_history()

    def limit_reached(self) -> str | None:
        return self.setup.budget.reached(self.spent, self._charge, [leader.lowest for leader in self.leaders])

    def result(self, stopped: str | None, *, with_ledger: bool = False) -> Result:
        """`with_ledger` also looks at what has finished of the generation under way."""
        leaders = self._leaders_with_ledger() if with_ledger else self.leaders
        history = Logbook()
        history.extend(self.history)
        return Result(
            algorithm=self._algorithm.entry.name,
            best=[self._best(task, leader) for task, leader in enumerate(leaders)],
            history=history,
            seed=self.seed,
            seconds=self.spent.seconds,
            stopped=stopped,
            parts={role: guard.part for role, guard in self.assembly.roles.items()},
            transfers=Transfers(*self.assembly.shared.records.transfers.copy()),
            failures=self.failures.copy(),
        )

    def identity(self) -> Identity:
        """All the plain data that makes this run the one it is, except its seed and budget."""
        identity = Identity()
        identity.add("", {"population": self.context.population, "number of tasks": len(self.tasks)})
        for number, task in enumerate(self.tasks, 1):
            identity.add(f"task {number}", {"version": task.version} | task.identity())
        for role, guard in self.assembly.roles.items():
            guard.identify(identity, role)
        return identity

    def saved(self) -> dict[str, Any]:
        """All but the history."""
        records, trainer = self.assembly.shared.records, self.assembly.trainer
        return {
            "seed": self.seed,
            "generator": self.rng.bit_generator.state,
            "spent": asdict(self.spent),
            "leaders": [leader.saved() for leader in self.leaders],
            "failures": self.failures,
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
        self.spent = Spent(**saved["spent"])
        self.failures = saved["failures"]
        self.history.extend(saved["history"])
        for leader, kept in zip(self.leaders, saved["leaders"], strict=True):
            leader.restore(kept)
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

    def _hold(self, proposal: Proposal, training: Training | None = None) -> None:
        self.proposal = proposal
        self._training = training
        genomes, skills = proposal.genomes, proposal.skills
        self._charge = len(skills) + proposal.charge
        if self.assembly.trainer and proposal.train:
            self._charge += self.assembly.trainer.reserve(skills)
        self._rows: Sequence[Indices | slice] = [slice(None)]
        self.genomes: list[Genomes] = [genomes]
        if len(self.tasks) > 1:
            self._rows = spans_by_task(skills, len(self.tasks))
            self.genomes = [genomes[rows] if isinstance(rows, slice) else genomes.take(rows, 0) for rows in self._rows]
        self.ledger = Ledger([len(each) for each in self.genomes], self.seed, self.spent.generations + 1)

    def _note_failures(self, task: int, outcomes: Outcomes) -> None:
        failed = len(self.ledger.failed(task))
        self.failures[task] += failed
        if not self._has_warned and np.count_nonzero(outcomes.costs == np.inf) > failed:
            self._has_warned = True
            name = self.tasks[task].name
            message = f"Task {name!r} gave a NaN or infinite cost. Such solutions rank last. This is said once a run."
            warnings.warn(message, EvoframeWarning, stacklevel=1)

    def _write_history(self) -> None:
        records = self.assembly.shared.records
        entry = {
            "generation": self.spent.generations,
            "evaluations": self.spent.evaluations / len(self.tasks),
            "best": [leader.lowest for leader in self.leaders],
        }
        if any(self._is_validated):
            entry["validation"] = [leader.merit for leader in self.leaders]
        self.history.append(entry | records.pending)
        records.pending = {}

    def _leaders_with_ledger(self) -> list[Leader]:
        leaders = copy.deepcopy(self.leaders)
        for task, solutions in enumerate(self.solutions()):
            if len(self.ledger.succeeded(task)):
                leaders[task].consider(self.genomes[task], self.outcomes(task, solutions))
        return leaders

    def _best(self, task: int, leader: Leader) -> Best:
        if leader.genome is None:
            return Best(self.tasks[task], math.inf, None, None)
        solution = self.context.encoding.decode(leader.genome[None], task)[0]
        return Best(self.tasks[task], leader.cost, solution, leader.genome.copy())

    def _check_memory(self) -> None:
        genome, population = self.context.encoding.lower, self.context.population
        needed = len(self.tasks) * population * (_POPULATION_COPIES * genome.nbytes + _BYTES_PER_INDIVIDUAL)
        if needed > (free := psutil.virtual_memory().available):
            raise EvoframeError(
                f"A population of {population:,} with {len(genome):,} genes for each of the tasks {list(self.tasks)} "
                f"needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. Lower the population."
            )
