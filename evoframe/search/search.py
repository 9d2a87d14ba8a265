"""`ef.Search`: a loop with its evaluator, observers and checkpoint, a generation at a time."""

import time
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from enum import Enum, auto
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoframe.errors import EvoframeError, EvoframeWarning, PartError, check_number
from evoframe.parts.contracts import Spec
from evoframe.parts.registry import observer_hooks
from evoframe.search.blas import one_blas_thread
from evoframe.search.budget import LIMITS, Budget, Spent
from evoframe.search.deap_watch import DeapWatch
from evoframe.search.evaluation.evaluators import Evaluator, Inline, Told
from evoframe.search.loop import Loop, Setup
from evoframe.search.result import Result
from evoframe.search.resume.checkpoint import Checkpoint
from evoframe.search.resume.record import Evidence, Opening
from evoframe.tasks.base import BaseTask, Solutions, as_tasks

_EXECUTOR_WORKERS = 16  # An executor does not say how many it has.


class _Phase(Enum):
    PROPOSED = auto()
    ASKED = auto()
    """The solutions were handed out, so `tell` may follow."""
    EVALUATING = auto()
    """An interrupt may abandon this at once."""
    CHANGING = auto()
    """Parts are at work. Only in this phase is the run not fit to save, and an error leaves it here."""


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
        patience: float | None = None,
        start: Any = None,
        seed: int | None = None,
        checkpoint: str | PathLike[str] | None = None,
        jobs: int | None = None,
        executor: Executor | None = None,
        timeout: float | None = None,
        on_error: str = "raise",
        device: str | None = None,
        stats: Any = None,
        halloffame: Any = None,
        observers: Iterable[object] = (),
        **settings: Any,
    ) -> None:
        check_number("seed", seed, 0, whole=True, optional=True)
        self.tasks = tuple(task if device is None else task.on_device(device) for task in as_tasks(tasks))
        self.stopped: str | None = None
        """Why the run ended: a budget's name, "solved", "exhausted", "observer" or "interrupted"."""
        budget = Budget(self.tasks, evaluations, generations, seconds, target, patience)
        self._evaluator = evaluator_for(self.tasks, on_error, jobs, executor, timeout)
        workers = (jobs or 1) if executor is None else _EXECUTOR_WORKERS
        self._loop = Loop(Setup(algorithm, self.tasks, population, budget, settings, workers, start))
        if stats is not None or halloffame is not None:
            self._loop.watch = DeapWatch(self._loop.lanes, self._loop.context, stats, halloffame)
        self.context = self._loop.context
        if (
            self.context.trainer
            and (on_error == "skip" or timeout)
            and any(task.runs_users_code for task in self.tasks)
        ):
            raise EvoframeError("A trainer calls the objective itself, which timeout and on_error='skip' cannot cover.")
        self.history = self._loop.history
        self._limit_blas = one_blas_thread if self._loop.assembly.uses_blas else nullcontext()
        self._hooks = observer_hooks(observers)
        self._is_observed = bool(self._hooks.generation_finished.get_hookimpls())
        self._phase = _Phase.CHANGING
        self._checkpoint = None if checkpoint is None else Checkpoint(checkpoint, self._loop)
        try:
            self._open(seed)
        except BaseException:
            self._evaluator.close()
            raise
        self.seed = self._loop.seed
        self._hooks.run_started(search=self)
        self._clock = time.perf_counter() - self.spent.seconds
        self._stop_if(self._loop.limit_reached())

    @property
    def done(self) -> bool:
        return self.stopped is not None

    @property
    def spent(self) -> Spent:
        return self._loop.spent

    @property
    def fraction(self) -> float | None:
        """How much of the nearest limit is used, or None if there is only a target."""
        return self._loop.setup.budget.fraction(self.spent)

    def ask(self) -> list[Solutions]:
        """For each task, the solutions to evaluate next, which may be none. It repeats itself until `tell`."""
        self._check_askable()
        solutions = self._loop.solutions()
        if self._phase is not _Phase.ASKED:
            self._phase = _Phase.ASKED
            self.save()  # Another process may do the telling.
        return solutions

    def tell(self, costs: Sequence[ArrayLike]) -> None:
        """Give, for each task, the costs of the solutions from `ask`. If they are refused, tell again."""
        self._check_askable()
        if self._phase is not _Phase.ASKED:
            raise EvoframeError(
                f"Generation {self.spent.generations + 1} was not asked for, so these costs belong to other solutions. "
                "Call ask() before each tell(), and check the checkpoint's path if it asked in another process."
            )
        solutions = self._evaluate(Told(self.tasks, costs))
        self._evidence.is_told = True
        self._advance(solutions)
        self.save()  # These costs may have taken days, and the process may end here.

    def step(self) -> None:
        """Run one generation with the tasks' own objectives. After an error, another step does what was unfinished."""
        self._check_running()
        try:
            if self._loop.needs_training:
                self._train()
            self._advance(self._evaluate(self._evaluator))
        except BaseException as error:
            self._try_saving()
            self._evaluator.close()
            if isinstance(error, EvoframeError) and error.result is None:
                error.result = self._result_so_far()
            raise

    def finish(self) -> Result:
        """Step until the run stops, as `ef.run` does. Ctrl-C ends it early, and keeps the best so far."""
        interruption = self._evaluator.interruption
        has_work_to_save = self._checkpoint is not None or not isinstance(self._evaluator, Inline)
        with interruption.listening(lambda: self._phase is _Phase.EVALUATING, to_sigterm=has_work_to_save):
            try:
                while not self.done and not interruption.signals:
                    self.step()
            except KeyboardInterrupt:
                if self._result_so_far() is None:
                    raise
            self.stop()
        if self.stopped == "interrupted":
            message = f"Interrupted after generation {self.spent.generations:,}. The result is the best so far."
            warnings.warn(message, EvoframeWarning, stacklevel=3)
        return self.result()

    def stop(self, reason: str = "interrupted") -> None:
        """End the run now, keeping the best so far."""
        self._stop_if(reason)

    def save(self) -> None:
        """Write the checkpoint now, if there is one. The run also does so by itself."""
        if self._checkpoint and self._phase is _Phase.CHANGING:
            self._checkpoint.make_due()  # An observer asks for it, and the generation ends first.
        elif self._checkpoint:
            self._checkpoint.save(self._evidence, is_asked=self._phase is _Phase.ASKED)

    def result(self) -> Result:
        """The best so far. It is an error if the budget is spent and a task has had no finite cost."""
        result = self._result_so_far()
        if result is None:
            raise EvoframeError("There is no result before the first generation has its costs.")
        if barren := self._barren_task():
            failure = self._evaluator.last_failure
            error = EvoframeError(
                f"All costs of task {barren.name!r} were NaN or infinite, or failed, and the budget is spent. "
                + (f"The last failure: {failure}" if failure else "Check the objective, its bounds and its data.")
            )
            error.result = result
            raise error from failure
        return result

    def _open(self, seed: int | None) -> None:
        is_asked = False
        if self._checkpoint and self._checkpoint.path.exists():
            self._evidence, is_asked = self._checkpoint.resume(seed, self._evaluator)
        else:
            with one_blas_thread:  # A drawn seed has 53 bits, so that it survives JSON.
                self._loop.begin(int(np.random.default_rng().integers(2**53) if seed is None else seed))
            self._evidence = Evidence(opening=Opening.of(self._loop))
        self._phase = _Phase.ASKED if is_asked else _Phase.PROPOSED
        self.save()

    def _train(self) -> None:
        self._phase = _Phase.CHANGING
        generator = self._loop.rng.bit_generator
        before = generator.state
        try:
            with one_blas_thread:
                self._loop.train()
        except Exception:
            if self.context.trainer and not self.context.trainer.saved():  # Without a state, it has changed nothing.
                generator.state = before
                self._phase = _Phase.PROPOSED
            raise
        self._phase = _Phase.PROPOSED

    def _evaluate(self, evaluator: Evaluator) -> list[Solutions]:
        solutions = self._loop.solutions()
        before = self._phase
        self._phase = _Phase.EVALUATING
        try:
            evaluator.interruption.check()
            evaluator.evaluate(solutions, self._loop.ledger, self._save_if_due)
        finally:
            self._phase = before
        return solutions

    def _advance(self, solutions: list[Solutions]) -> None:
        loop = self._loop
        self._phase = _Phase.CHANGING
        self._evidence.note(loop)
        with self._limit_blas:
            is_generation = loop.advance(solutions)
            loop.spent.clock(time.perf_counter() - self._clock)
            is_vetoed = is_generation and self._is_observed and any(self._hooks.generation_finished(search=self))
            loop.prepare()
        self._phase = _Phase.PROPOSED
        self._stop_if("observer" if is_vetoed else loop.limit_reached())
        self._save_if_due()

    def _stop_if(self, reason: str | None) -> None:
        if reason and not self.done:
            self.stopped = reason
            self._try_saving()
            self._evaluator.close()
            if self.history and self._hooks.run_finished.get_hookimpls() and not self._barren_task():
                self._hooks.run_finished(result=self.result())

    def _save_if_due(self) -> None:
        if self._checkpoint and self._checkpoint.is_due():
            self._try_saving()

    def _try_saving(self) -> None:
        """A full disk only warns: ending the run would lose more."""
        try:
            self.save()
        except PartError:
            raise
        except EvoframeError as error:
            warnings.warn(f"{error} The run goes on, and the checkpoint is as it was.", EvoframeWarning, stacklevel=1)

    def _result_so_far(self) -> Result | None:
        ledger = self._loop.ledger
        has_finished_some = any(len(ledger.succeeded(task)) for task in range(len(self.tasks)))
        with_ledger = has_finished_some and self._phase is not _Phase.CHANGING
        return self._loop.result(self.stopped, with_ledger=with_ledger) if self.history or with_ledger else None

    def _barren_task(self) -> BaseTask | None:
        """One that the whole budget has found no finite cost for."""
        barren = [lane.task for lane in self._loop.lanes if lane.leader.has_found_nothing]
        return barren[0] if barren and self.stopped in (*LIMITS, "exhausted") else None

    def _check_askable(self) -> None:
        if self.context.trainer:
            raise EvoframeError(
                "Training is part of evaluation, so ask and tell cannot serve a trainer. Use ef.run or step()."
            )
        self._check_running()

    def _check_running(self) -> None:
        if self.done:
            raise EvoframeError(
                f"The search has stopped ({self.stopped}). Check search.done, then take search.result()."
            )
        if self._phase is _Phase.CHANGING:
            raise EvoframeError(
                "An error cut the last generation short, so this search cannot go on. Its result() stands."
            )


def evaluator_for(
    tasks: Sequence[BaseTask],
    on_error: str = "raise",
    jobs: int | None = None,
    executor: Executor | None = None,
    timeout: float | None = None,
) -> Evaluator:
    if jobs is None and executor is None and timeout is None:
        return Inline(tasks, on_error)
    from evoframe.search.evaluation.workers import OnWorkers

    return OnWorkers(tasks, on_error, jobs, executor, timeout)


def loop_of(search: Search) -> Loop:
    """For evoframe's studies and conformance checks. Users' code has no need of it."""
    return search._loop


def evidence_of(search: Search) -> Evidence:
    """As `loop_of`."""
    return search._evidence
