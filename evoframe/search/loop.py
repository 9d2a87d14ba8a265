"""The search loop: it owns the budget, the best so far, the history, the hooks and the checkpoints."""

import time
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np
import psutil
from deap.tools import Logbook
from numpy.typing import ArrayLike

from evoframe.errors import EvoframeError, EvoframeWarning, PartError, check_number
from evoframe.parts.context import Context
from evoframe.parts.contracts import Genomes, Spec
from evoframe.parts.guards import GuardedAlgorithm
from evoframe.parts.population import Indices, Population, Proposal, spans_by_task
from evoframe.parts.registry import OBSERVER_HOOKS, as_plugins, hooks_of, registry
from evoframe.parts.resolution import resolve
from evoframe.parts.trainer_guard import Training
from evoframe.search.budget import Budget, Spent
from evoframe.search.checkpoint import Checkpoint
from evoframe.search.leaders import Leaders
from evoframe.search.result import Best, Result, Transfers
from evoframe.search.spreading import Spreader
from evoframe.tasks.base import BaseTask, Solutions, as_costs, as_tasks

_POPULATION_COPIES = 8  # Parents, children, and the copies that variation, decoding and selection make.
_BYTES_PER_INDIVIDUAL = 200  # Costs and indices.


class Search:
    """A run, a generation at a time. It takes the arguments of `ef.run`, but for `progress`.

    >>> while not search.done:
    ...     search.tell([task.evaluate(batch) for task, batch in zip(search.tasks, search.ask())])
    >>> search.result()
    """

    def __init__(
        self,
        algorithm: Spec,
        tasks: BaseTask | Iterable[BaseTask],
        *,
        population: int = 30,
        evaluations: float | None = None,
        generations: int | None = None,
        seconds: float | None = None,
        target: float | Sequence[float] | None = None,
        seed: int | None = None,
        checkpoint: str | PathLike[str] | None = None,
        executor: Executor | None = None,
        observers: Iterable[object] = (),
        **settings: Any,
    ) -> None:
        check_number("population", population, 2, whole=True)
        check_number("seed", seed, 0, whole=True, optional=True)
        self.tasks = as_tasks(tasks)
        self.budget, self.spent = Budget(self.tasks, evaluations, generations, seconds, target), Spent()
        self._spreader = None if executor is None else Spreader(executor, self.tasks)
        self.history = Logbook()
        self.stopped: str | None = None
        """Why the run ended: a budget's name, "observer" or "interrupted"."""
        self.interrupted = self._is_evaluating = self._is_asked = False
        self._leaders = Leaders(self.tasks, patience=population)
        self._assemble(algorithm, settings, int(population))
        installed = [
            each for each in registry().plugins.values() if any(hasattr(each, hook) for hook in OBSERVER_HOOKS)
        ]
        self._hooks = hooks_of([*installed, *as_plugins(observers)])
        self._is_observed = bool(self._hooks.generation_finished.get_hookimpls())

        self._checkpoint = None if checkpoint is None else Checkpoint(checkpoint, self.identity)
        saved = self._checkpoint.load(seed) if self._checkpoint else None
        # 53 bits, so that a drawn seed survives JSON.
        self.seed = int(saved["seed"] if saved else np.random.default_rng().integers(2**53) if seed is None else seed)
        self._rng = np.random.default_rng(self.seed)
        if self._checkpoint and saved:
            with self._checkpoint.reading():
                self._restore(saved)
        else:
            self._propose(self._algorithm.ask(self._rng))
            self._check_first_generation()
        self.save()
        self._hooks.run_started(search=self)
        self._clock = time.perf_counter() - self.spent.seconds
        self._stop_if(self.budget.reached(self.spent, self._charge, self._leaders.lowest))

    @property
    def done(self) -> bool:
        return self.stopped is not None

    def ask(self) -> list[Solutions]:
        """For each task, the solutions to evaluate next, which may be none. It repeats itself until `tell`."""
        if self.context.trainer:
            raise EvoframeError(
                "Training is part of evaluation, so ask and tell cannot serve a trainer. Use ef.run or step()."
            )
        solutions, was_asked, self._is_asked = self._decode(), self._is_asked, True
        if not was_asked:
            self.save()  # Another process may do the telling.
        return solutions

    def tell(self, costs: Sequence[ArrayLike]) -> None:
        """Give, for each task, the costs of the solutions from `ask`. If they are refused, tell again."""
        if not (self._is_asked or self.done or self.context.trainer):
            raise EvoframeError(
                f"Generation {self.spent.generations + 1} was not asked for, so these costs belong to other solutions. "
                "Call ask() before each tell(), and check the checkpoint's path if it asked in another process."
            )
        solutions = self.ask()
        if not hasattr(costs, "__len__") or len(costs) != len(self.tasks):
            raise EvoframeError(f"tell takes a list with an array of costs for each of the {len(self.tasks)} tasks.")
        self._advance(solutions, list(map(as_costs, costs, map(len, solutions), self.tasks)))
        self.save()  # These costs may have taken days, and the process may end here.

    def step(self) -> None:
        """Run one generation with the tasks' own objectives."""
        solutions, training = self._decode(), None
        if self.context.trainer and self.proposal.train:
            self._is_whole = False
            training = self.context.trainer.train(self.proposal, solutions, self._rng)
            self._propose(self.proposal._replace(genomes=training.genomes))
            solutions = self._decode()  # Score what is stored, after rounding and with dropout off.
            self._is_whole = False
        self._advance(solutions, self._evaluate(solutions), training)

    def interrupt(self) -> None:
        """What Ctrl-C does: abandon an evaluation at once, but let any other step end whole, fit to be saved."""
        is_urgent, self.interrupted = self.interrupted or self._is_evaluating, True
        if is_urgent:
            raise KeyboardInterrupt

    def stop(self, reason: str = "interrupted") -> None:
        """End the run now, keeping the best so far."""
        if not self.done:
            self._stop_if(reason)

    def save(self) -> None:
        """Write the checkpoint now, if there is one. The run also does so by itself."""
        if self._checkpoint and self._is_whole:
            self._checkpoint.save(self._snapshot())

    def try_saving(self) -> None:
        """As `save`, but a full disk only warns: ending the run would lose more."""
        try:
            self.save()
        except PartError:
            raise
        except EvoframeError as error:
            warnings.warn(f"{error} The run goes on, and the checkpoint is as it was.", EvoframeWarning, stacklevel=1)

    def result(self) -> Result:
        """The best so far."""
        if not self.history:
            raise EvoframeError("There is no result before the first generation has its costs.")
        best = []
        for index, (task, leader) in enumerate(zip(self.tasks, self._leaders.leaders, strict=True)):
            solution = self.context.encoding.decode(leader["genome"][None], index)[0]
            best.append(Best(task, leader["cost"], solution, leader["genome"].copy()))
        parts = {role: guard.part for role, guard in self.context.roles().items()}
        history = Logbook()
        history.extend(self.history)
        name, transfers = self._algorithm.entry.name, Transfers(*self.context.transfers.copy())
        return Result(name, best, history, self.seed, self.spent.seconds, self.stopped, parts, transfers)

    def identity(self) -> dict[str, Any]:
        """All that makes this run the one it is, by name, except its seed and budget."""
        identity: dict[str, Any] = {"population": self.context.population, "number of tasks": len(self.tasks)}
        for number, task in enumerate(self.tasks, 1):
            identity |= {f"task {number}'s {key}": value for key, value in task.identity().items()}
        for role, guard in self.context.roles().items():
            identity |= {f"{role}'s {key}": value for key, value in guard.identity().items()}
        return identity

    def _decode(self) -> list[Solutions]:
        self._check_running()
        return [self.context.encoding.decode(genomes, task) for task, (_, genomes) in enumerate(self._batches)]

    def _evaluate(self, solutions: list[Solutions]) -> list[Any]:
        costs, self._is_evaluating = [], self._is_whole
        try:
            if self._spreader:
                costs = self._spreader(solutions)
            else:
                for task, batch in zip(self.tasks, solutions, strict=True):
                    evaluate = task.evaluate if self.history else task.evaluate_first
                    costs.append(as_costs(evaluate(batch) if len(batch) else [], len(batch), task))
        finally:
            self._is_evaluating = False
        if self.interrupted and self._is_whole:  # The objective caught the interrupt, so its costs may be spoilt.
            raise KeyboardInterrupt
        return costs

    def _advance(self, solutions: list[Solutions], costs: list[Any], training: Training | None = None) -> None:
        """Finish the proposed generation and propose the next, so that the budget knows its size."""
        leaders, spent, (genomes, skills, *_) = self._leaders, self.spent, self.proposal
        merged = np.empty(len(skills))
        for task, (rows, _), values in zip(self.tasks, self._batches, costs, strict=True):
            merged[rows] = -values if task.sign < 0 else values
        leaders.screen(merged, skills)
        self._is_whole = False
        for index, (rows, batch) in enumerate(self._batches):
            if len(batch):
                leaders.consider(index, batch, merged[rows], self.tasks[index].validate(solutions[index]))
        if training:
            merged[training.diverged] = np.inf
            spent.evaluations += training.charge
        self._algorithm.tell(Population(genomes, merged, skills), self._rng)

        spent.generations += 1
        spent.evaluations += len(skills) + self.proposal.charge
        spent.seconds = time.perf_counter() - self._clock
        self.history.append(
            {
                "generation": spent.generations,
                "evaluations": spent.evaluations / len(costs),
                **leaders.record(),
                **self.context.records,
            }
        )
        self.context.records.clear()
        vetoed = self._is_observed and any(self._hooks.generation_finished(search=self))

        self._propose(self._algorithm.ask(self._rng))
        self._stop_if("observer" if vetoed else self.budget.reached(spent, self._charge, leaders.lowest))
        if self._checkpoint and self._checkpoint.is_due():
            self.try_saving()

    def _propose(self, proposal: Proposal) -> None:
        self.proposal, genomes, skills = proposal, proposal.genomes, proposal.skills
        trainer = self.context.trainer
        self._charge = len(skills) + proposal.charge + (trainer.reserve(skills) if trainer and proposal.train else 0)
        self._batches: list[tuple[Indices | slice, Genomes]] = [(slice(None), genomes)]
        if len(self.tasks) > 1:
            self._batches = [
                (rows, genomes[rows] if isinstance(rows, slice) else genomes.take(rows, 0))  # Quicker than indexing.
                for rows in spans_by_task(skills, len(self.tasks))
            ]
        self._is_asked = False
        self._is_whole = True  # From here to the next costs, the state is fit to save and to go on from.

    def _stop_if(self, reason: str | None) -> None:
        if reason:
            self.stopped = reason
            self.try_saving()
            if self.history and self._hooks.run_finished.get_hookimpls():
                self._hooks.run_finished(result=self.result())

    def _assemble(self, algorithm: Spec, settings: dict[str, Any], population: int) -> None:
        self.context = context = Context(self.tasks, population, self.budget.horizon)
        self._algorithm = GuardedAlgorithm(*resolve("algorithm", algorithm, settings), context)
        context.parts.append(self._algorithm)
        context.use_trainer(getattr(self._algorithm.part, "trainer", None))
        context.use_encoding(getattr(self._algorithm.part, "encoding", None))
        genome = context.encoding.lower
        needed = len(self.tasks) * population * (_POPULATION_COPIES * genome.nbytes + _BYTES_PER_INDIVIDUAL)
        if needed > (free := psutil.virtual_memory().available):
            raise EvoframeError(
                f"A population of {population:,} with {len(genome):,} genes for each of the tasks {list(self.tasks)} "
                f"needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. Lower the population."
            )
        self._algorithm.start()

    def _check_first_generation(self) -> None:
        for task, (_, genomes) in zip(self.tasks, self._batches, strict=True):
            if not len(genomes):
                raise self._algorithm.fault(f"proposed nothing for task {task.name!r} in its first generation.")
        if self.budget.reached(self.spent, self._charge, self._leaders.lowest):
            needed = self._charge / len(self.tasks)
            remedy = "train fewer children or epochs" if self.context.trainer else "lower the population"
            raise EvoframeError(f"The first generation needs {needed:,g} evaluations a task. Allow more, or {remedy}.")

    def _check_running(self) -> None:
        if self.done:
            raise EvoframeError(
                f"The search has stopped ({self.stopped}). Check search.done, then take search.result()."
            )
        if not self._is_whole:
            raise EvoframeError(
                "An error cut the last generation short, so this search cannot go on. Its result() stands."
            )

    def _snapshot(self) -> dict[str, Any]:
        return {
            "seed": self.seed,
            "generator": self._rng.bit_generator.state,
            "spent": asdict(self.spent),
            **{name: getattr(self._leaders, name) for name in Leaders.SAVED},
            "proposal": self.proposal,
            "asked": self._is_asked,
            "records": self.context.records,
            "transfers": self.context.transfers,
            "parts": {role: guard.saved() for role, guard in self.context.roles().items()},
            "history": self.history,
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        self._rng.bit_generator.state = saved["generator"]
        self.spent = Spent(**saved["spent"])
        vars(self._leaders).update({name: saved[name] for name in Leaders.SAVED})
        genomes, skills, *training = saved["proposal"]
        self._propose(self._algorithm.checked(Proposal(genomes, skills, *training)))
        self._is_asked = saved["asked"]
        self.context.records, self.context.transfers = saved["records"], saved["transfers"]
        for role, guard in self.context.roles().items():
            for name, value in saved["parts"][role].items():
                setattr(guard.part, name, value)
        self.history.extend(saved["history"])
