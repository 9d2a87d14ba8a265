"""`RunState` holds a run's parts, its tasks' progress and its next batch. `Search` drives it; `Context` reads it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evoframe.arrays import Genomes
from evoframe.errors import EvoframeError, check_number
from evoframe.jit import freeze
from evoframe.machine import free_memory
from evoframe.parts.context import Context
from evoframe.parts.contracts import Budget, PartTags, Spec, get_tags
from evoframe.parts.guards.trainer import Training
from evoframe.parts.population import Population, Proposal, index_by_task
from evoframe.parts.records import Records
from evoframe.parts.startup import check_support, choose_algorithm, start_parts
from evoframe.search.batch import PENDING, Batch, TaskBatch, draw_keys
from evoframe.search.incumbents.lowest import Incumbent
from evoframe.search.starts import read_starts
from evoframe.search.stopping import Spent, StoppingRules, check_budget
from evoframe.search.task_run import TaskRun
from evoframe.storage.identity import Identity
from evoframe.tasks.base import BaseTask
from evoframe.tasks.outcomes import Outcomes

_KINDS_WITH_BLAS = ("algorithm", "solver", "trainer", "source", "mapping")
_POPULATION_COPIES = 8  # Parents, children, and the copies that variation, decoding and selection make.
_BYTES_PER_INDIVIDUAL = 200  # Costs and indices.
_ALL_ROWS = (slice(None),)
_UNSEEN_STREAM = 1  # It keeps that generator apart from the keys of noisy draws.


@dataclass(eq=False)
class RunState:
    """Holds a run. Its fields are all that it is made from, so `dataclasses.replace` makes one that has not begun.

    Once it has begun it always holds the algorithm's next proposal. So a generation's size is known before any of it
    is spent, and stopping draws no random number that an unbroken run would not.
    """

    spec: Spec
    tasks: Sequence[BaseTask]
    population: int
    budget: Budget
    settings: dict[str, Any] = field(default_factory=dict)
    workers: int = 1
    start: Any = None

    def __post_init__(self) -> None:
        self.budget = check_budget(self.budget, self.tasks)
        check_number("population", self.population, 2, whole=True)
        self.population = int(self.population)
        self.rules = StoppingRules(self.budget, self.tasks)
        self.spent = Spent()
        self.known = read_starts(self.start, self.tasks)
        self.task_runs: list[TaskRun] = []
        self.records = Records.empty(len(self.tasks))
        self.has_noise = any(task.noisy for task in self.tasks)
        self.unchecked = [at for at, task in enumerate(self.tasks) if task.noisy is None and task._users_code]
        """The tasks that may be noisy without saying so."""
        self._is_ranked = any(task.is_constrained or task.objectives > 1 for task in self.tasks)
        self._has_cache = any(task._discrete_space for task in self.tasks)
        self.start_algorithm()
        names = [run.incumbent.history_entry for run in self.task_runs]
        names += ["violation" for task in self.tasks if task.is_constrained]
        self.history_entries = list(dict.fromkeys(filter(None, names)))

    def start_algorithm(self) -> None:
        """Start the algorithm and its parts. They start again, once, if a task proves to be noisy."""
        tasks = [run.task for run in self.task_runs] or self.tasks
        self.context = Context(self, tasks)
        self.name, self.algorithm = choose_algorithm(self.spec, self.settings, self.context)
        tags = get_tags(self.algorithm.part)
        check_support(self.algorithm.entry.label, tags, tasks)
        start_parts(tags, self.context)
        self._check_memory()
        targets, warned = self.rules.targets or [-math.inf] * len(tasks), set[str]()
        self.task_runs = self.task_runs or [
            TaskRun(task, at, self.context.encoding, self.known[at], targets[at], warned)
            for at, task in enumerate(tasks)
        ]
        self.algorithm.start(self.context)

    @property
    def uses_blas(self) -> bool:
        """True if any part may call BLAS: a user's part, or a built-in one that does not say otherwise."""
        return any(
            not guard.is_built_in or (guard.entry.kind in _KINDS_WITH_BLAS and PartTags.of(guard.part).uses_blas)
            for guard in self.context._roles.values()
        )

    @property
    def starts(self) -> list[Genomes]:
        return [run.starts for run in self.task_runs]

    @property
    def solved(self) -> list[bool]:
        return [run.solved_at is not None for run in self.task_runs] or [False] * len(self.tasks)

    @property
    def progress(self) -> float:
        return self.rules.progress(self.spent)

    @property
    def revisions(self) -> dict[str, int]:
        """The revisions of the built-in parts, and of the loop on these tasks, that have changed their behaviour."""
        guards = self.context._roles.items()
        revisions = {role: guard.revision for role, guard in guards if guard.is_built_in and guard.revision > 1}
        is_loop_revised = any(task.noisy or task._discrete_space for task in self.tasks)
        return revisions | {"loop": 2} if is_loop_revised else revisions

    def begin(self, seed: int) -> None:
        """Ask for the first generation, and check that it covers every task and fits the budget."""
        self.seed = seed
        self.rng = np.random.default_rng(seed)
        self.make_next_batch(self.algorithm.ask(self.rng))
        for task, batch in zip(self.tasks, self.batch.tasks, strict=True):
            if not batch.proposed:
                raise self.algorithm.fault(f"proposed nothing for task {task.name!r} in its first generation.")
        if self.stop_reason():
            needed = self.batch.charge / len(self.tasks)
            remedy = "train fewer children or epochs" if self.context.trainer else "lower the population"
            raise EvoframeError(f"The first generation needs {needed:,g} evaluations a task. Allow more, or {remedy}.")

    def make_next_batch(self, proposal: Proposal, training: Training | None = None) -> None:
        """Make the next batch: this generation, unless an incumbent must first be evaluated again."""
        self.proposal = proposal
        if self._has_cache:
            proposal = self._add_unseen(proposal)
        genomes, skills = proposal.genomes, proposal.skills
        rows = index_by_task(skills, len(self.tasks)) if len(self.tasks) > 1 else _ALL_ROWS
        parts, size = [], 0
        for index, own in enumerate(rows):
            proposed = genomes[own] if isinstance(own, slice) else freeze(genomes.take(own, 0))
            parts.append(self.task_runs[index].plan(proposed))
            size += len(parts[-1].genomes)
        charge = size + proposal.charge
        if self.context.trainer and proposal.train:
            charge += self.context.trainer.reserve(skills)
            if self.spent.generations < 0:  # Training moves the known starts, which are then evaluated besides.
                charge += sum(map(len, self.starts))
        self.batch = Batch(parts, self.seed, self.spent.rounds, size, proposal, rows, charge, training)
        if self.has_noise:
            self._plan_draws()
        elif not self.context.trainer and 0 < (short := charge - self.rules.left(self.spent)) <= self.spent.checks:
            self.batch.cut = math.ceil(short)

    def record(self, batch: Batch) -> Population | None:
        """Count a full batch and update the incumbents. If it is a generation, return what the algorithm is to hear."""
        spent, found = self.spent, []
        spent.rounds += 1
        spent.evaluations += batch.size
        for index, part in enumerate(batch.tasks):
            run = self.task_runs[index]
            if batch.proposal:
                found.append(run.record(part))
            else:
                run.record_reevaluation(part)
            if run.has_gained:
                spent.last_gain = spent.evaluations
        if batch.proposal is None:
            return None
        spent.evaluations += batch.proposal.charge + (batch.training.charge if batch.training else 0)
        evaluated, proposed = self._as_population(batch, batch.proposal, found), len(self.proposal.skills)
        return evaluated if len(evaluated.costs) == proposed else evaluated.take(slice(proposed))

    def schedule_reevaluation(self) -> None:
        """Put a round of re-evaluation before the generation that is held, if one is due and fits the budget."""
        reason = self.stop_reason()
        if reason in ("solved", "target"):
            return
        incumbents = [run.incumbent for run in self.task_runs if run.solved_at is None]
        sizes = [incumbent.reevaluation_size(is_last=reason is not None) for incumbent in incumbents]
        if any(sizes) and sum(sizes) + (0 if reason else self.batch.charge) <= self.rules.left(self.spent):
            for incumbent, size in zip(incumbents, sizes, strict=True):
                if size:
                    incumbent.begin_reevaluation(size)
            self.make_next_batch(self.proposal)

    def stop_reason(self) -> str | None:
        """Name the stopping rule that forbids the next batch, if one does. A re-evaluation always goes ahead."""
        batch = self.batch
        if batch.cut and batch.count(PENDING) <= batch.cut:
            if self.rules.targets and self.rules.are_targets_met(self.current_incumbents()):
                return "target"
            return self.rules.reason(self.spent, batch.charge, self.task_runs)
        return batch.proposal and self.rules.reason(self.spent, batch.charge - batch.cut, self.task_runs)

    def current_incumbents(self) -> list[Incumbent]:
        """Return the incumbents as they would be with what has finished of the generation under way."""
        pairs = zip(self.task_runs, self.batch.tasks, strict=True)
        return [run.incumbent_with(part) if self.batch.proposal else run.incumbent for run, part in pairs]

    def _as_population(self, batch: Batch, proposal: Proposal, found: list[Any]) -> Population:
        """Put each task's outcomes, or None, in the order of the proposal, as the algorithm is to hear them."""
        genomes, skills = proposal.genomes, proposal.skills
        if self._is_ranked:
            outcomes = found[0] if len(found) == 1 else self._merge(found, len(skills))
            return Population(genomes, self.context.ranks(outcomes, skills), skills, outcomes)
        if len(found) == 1 and not batch.training:
            return Population(genomes, found[0].costs, skills)
        costs = np.empty(len(skills))
        for index, outcomes in enumerate(found):
            if outcomes:
                costs[batch.rows[index]] = outcomes.costs
        if batch.training:
            costs[batch.training.diverged] = np.inf
        return Population(genomes, costs, skills)

    def identity(self) -> Identity:
        """Return all the plain data that makes this run the one it is, except its seed and budget."""
        identity = Identity()
        identity.add("", {"population": self.context.population, "number of tasks": len(self.tasks)})
        for number, run in enumerate(self.task_runs, 1):
            task = run.task
            traits = {"version": task.version, "goal": task.goal, "start": run.start and run.start.genomes}
            traits |= {"kind": " and ".join(sorted(task._needs)) or None}
            traits |= {"number of objectives": task.objectives if task.objectives > 1 else None}
            identity.add(f"task {number}", traits | task.identity())
        for role, guard in self.context._roles.items():
            guard.identify(identity, role)
        return identity

    def _add_unseen(self, proposal: Proposal) -> Proposal:
        """Give unseen genomes to the tasks that repeat themselves: in place of repeats, or else after the proposal."""
        for index, run in enumerate(self.task_runs):
            if run.needs_unseen and len(rows := np.flatnonzero(proposal.skills == index)):
                # The run's own generator is the algorithm's, and a checkpoint holds it as it was after the proposal.
                rng = np.random.default_rng([self.seed, self.spent.rounds, index, _UNSEEN_STREAM])
                repeated, unseen = run.find_unseen(proposal.genomes[rows], rng)
                genomes, skills = proposal.genomes.copy(), proposal.skills
                if get_tags(self.algorithm.part).accepts_replacements:
                    genomes[rows[repeated]] = unseen
                else:
                    genomes, skills = np.concatenate((genomes, unseen)), np.append(skills, skills[rows[repeated]])
                proposal = proposal._replace(genomes=freeze(genomes), skills=freeze(skills))
        return proposal

    def _plan_draws(self) -> None:
        """Give noisy tasks their keys, and keep back enough of the budget for their last re-evaluation."""
        batch, runs = self.batch, self.task_runs
        requests = [run.incumbent.reevaluation() for run in runs]
        if any(requests):
            chosen = [each[0] if each else part.genomes[:0] for each, part in zip(requests, batch.tasks, strict=True)]
            parts = [TaskBatch(genomes, run.decode(genomes)) for genomes, run in zip(chosen, runs, strict=True)]
            batch = self.batch = Batch(parts, batch.seed, batch.number, sum(map(len, chosen)))
        for index, (run, part, request) in enumerate(zip(runs, batch.tasks, requests, strict=True)):
            if run.task.noisy:
                size = len(part.genomes)
                shared = request[1] if request else np.zeros(size, np.intp)
                part.keys = draw_keys(
                    self.seed, batch.number, index, shared if run.task.shares_noise else np.arange(size)
                )
                if run.solved_at is None:
                    batch.charge += run.incumbent.reevaluation_size(is_last=True, more=size)

    def _merge(self, found: list[Outcomes | None], count: int) -> Outcomes:
        objectives = max(task.objectives for task in self.tasks)
        width = max(outcomes.constraints.shape[1] for outcomes in found if outcomes)
        merged = Outcomes(np.zeros((count, objectives)), np.empty(count), np.full((count, width), np.nan))
        for rows, outcomes in zip(self.batch.rows, found, strict=True):
            if outcomes:
                merged.objectives[rows, : outcomes.objectives.shape[1]] = outcomes.objectives
                merged.violations[rows] = outcomes.violations
                merged.constraints[rows, : outcomes.constraints.shape[1]] = outcomes.constraints
        return merged

    def _check_memory(self) -> None:
        genome, population = self.context.encoding.lower, self.context.population
        needed = len(self.tasks) * population * (_POPULATION_COPIES * genome.nbytes + _BYTES_PER_INDIVIDUAL)
        if needed > (free := free_memory()):
            raise EvoframeError(
                f"A population of {population:,} with {len(genome):,} genes for each of the tasks "
                f"{list(self.tasks)} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
                "Lower the population."
            )


class _NoAlgorithm:
    """Stands in for the algorithm where only an encoding and operators are needed."""

    supports = ("constraints", "objectives", "noise", "bits", "orders")

    def __init__(self, encoding: Spec | None) -> None:
        self.encoding = encoding

    def start(self, context: Context) -> None: ...
    def ask(self, rng: np.random.Generator) -> None: ...
    def tell(self, evaluated: Population, rng: np.random.Generator) -> None: ...


def context_without_a_run(tasks: Sequence[BaseTask], encoding: Spec | None = None) -> Context:
    """Make a context for code that needs an encoding, and perhaps operators, but runs no search."""
    return RunState(_NoAlgorithm(encoding), tasks, 2, Budget()).context
