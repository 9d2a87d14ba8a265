"""`ef.Search` is the loop: it evaluates a batch, records it, tells the algorithm, and asks for the next."""

import time
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import replace
from enum import Enum, auto
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoframe.errors import EvoframeError, EvoframeWarning, check_number
from evoframe.parts.context import Context
from evoframe.parts.contracts import Budget, Spec
from evoframe.parts.registry import as_plugins, observer_hooks
from evoframe.search import noise_check
from evoframe.search.blas import one_blas_thread
from evoframe.search.deap_statistics import DeapStatistics
from evoframe.search.evaluation.inline import Evaluator, Inline, Told, was_edited
from evoframe.search.evaluation.workers import make_evaluator
from evoframe.search.listeners import History, Listener, Observers
from evoframe.search.reporting import check_costs, find_task_without_a_cost, make_result
from evoframe.search.result import Result
from evoframe.search.resume.checkpoint import Checkpoint
from evoframe.search.resume.replay import Divergence, ReplayEvaluator, ReplayLog
from evoframe.search.state import RunState
from evoframe.search.stopping import Spent
from evoframe.tasks.base import BaseTask, as_tasks
from evoframe.tasks.spaces import Solutions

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
    """Runs a generation at a time. It takes the arguments of `ef.run`, but for `progress`.

    >>> while not search.done:
    ...     search.tell([task.evaluate(batch) for task, batch in zip(search.tasks, search.ask())])
    >>> search.result()
    """

    _phase: _Phase
    _checkpoint: Checkpoint | None
    _asked: list[Solutions]

    def __init__(
        self,
        algorithm: Spec,
        tasks: BaseTask | Iterable[BaseTask],
        *,
        population: int = 30,
        evaluations: float | None = None,
        generations: int | None = None,
        seconds: float | None = None,
        target: Any = None,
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
        tasks = as_tasks(tasks, device)
        evaluator = make_evaluator(tasks, on_error, jobs, executor, timeout)
        budget = Budget(evaluations, generations, seconds, target, patience)
        workers = (jobs or 1) if executor is None else _EXECUTOR_WORKERS
        run = RunState(algorithm, tasks, population, budget, settings, workers, start)
        if run.context.trainer and (on_error == "skip" or timeout) and any(task._users_code for task in tasks):
            raise EvoframeError("A trainer calls the objective itself, which timeout and on_error='skip' cannot cover.")
        self._attach(run, evaluator)

        observers = as_plugins(observers)
        self._listeners += [each for each in observers if isinstance(each, Listener)]
        if stats is not None or halloffame is not None:
            self._listeners.append(DeapStatistics(run, self._history, stats, halloffame))
        self._hooks = observer_hooks([each for each in observers if not isinstance(each, Listener)])
        if self._hooks.generation_finished.get_hookimpls():
            self._listeners.append(Observers(self._hooks, self))
        if checkpoint is not None:
            self._checkpoint = Checkpoint(checkpoint, run, self.history)
            self._listeners.append(self._checkpoint.recorder)
        try:
            self._open(seed)
        except BaseException:
            evaluator.close()
            raise
        self._hooks.run_started(search=self)
        self._clock = time.perf_counter() - self.spent.seconds
        self._stop_if(run.stop_reason())

    @property
    def done(self) -> bool:
        return self.stopped is not None

    @property
    def context(self) -> Context:
        return self._run.context

    @property
    def seed(self) -> int:
        return self._run.seed

    @property
    def spent(self) -> Spent:
        return self._run.spent

    @property
    def fraction(self) -> float | None:
        """The share of the nearest limit that is used, or None if there is only a target."""
        return self._run.rules.fraction(self.spent)

    def ask(self) -> list[Solutions]:
        """Return each task's solutions to evaluate next, which may be none. It repeats itself until `tell`."""
        self._check_running(is_asked=True)
        run = self._run
        parts = (noise_check.choose_affordable(run)[0] if run.batch.cut else run.batch).tasks
        # A repeated ask gives the same objects, so that `tell` sees an edit to any that were handed out.
        if not self._asked or any(map(was_edited, self._asked, [part.solutions for part in parts])):
            self._asked = [task_run.decode(part.genomes) for task_run, part in zip(run.task_runs, parts, strict=True)]
        if self._phase is not _Phase.ASKED:
            self._phase = _Phase.ASKED
            self.save()  # Another process may do the telling.
        return list(self._asked)

    def tell(self, costs: Sequence[ArrayLike]) -> None:
        """Give, for each task, the costs of the solutions from `ask`. If they are refused, tell again."""
        self._check_running(is_asked=True)
        if self._phase is not _Phase.ASKED:
            raise EvoframeError(
                f"Generation {self.spent.generations + 1} was not asked for, so these costs belong to other solutions. "
                "Call ask() before each tell(), and check the checkpoint's path if it asked in another process."
            )
        run, told = self._run, Told(self.tasks, costs, self._asked)
        if run.batch.cut:
            reason = noise_check.fill_all_but_cut(run, told)
            self._phase = _Phase.PROPOSED
        else:
            told.fill(run.batch)
            run.unchecked = []
            reason = self._advance()
        self._stop_if(reason)
        self.save()  # These costs may have taken days, and the process may end here.

    def step(self) -> None:
        """Run one generation with the tasks' own objectives. After an error, another step does what was unfinished."""
        self._check_running()
        run, evaluator = self._run, self._evaluator
        try:
            if run.context.trainer and run.batch.proposal and run.proposal.train and not run.batch.training:
                self._train()
            self._phase = _Phase.EVALUATING
            if evaluator.interruption.signals:
                raise KeyboardInterrupt
            if run.batch.cut:
                reason, self._phase = noise_check.fill_all_but_cut(run, evaluator), _Phase.PROPOSED
            else:
                evaluator.fill(run.batch)
                reason = self._advance(noise_check.repeat_best(run, evaluator) if run.unchecked else None)
            if reason:
                self._stop_if(reason)
            if evaluator.pause:
                evaluator.pause()
        except BaseException as error:
            self._phase = _Phase.PROPOSED if self._phase is _Phase.EVALUATING else self._phase
            self._wind_down()
            if isinstance(error, EvoframeError) and error.result is None:
                error.result = self._result_so_far()
            raise

    def finish(self) -> Result:
        """Step until the run stops, as `ef.run` does. Ctrl-C ends it early, and keeps the best so far."""
        interruption = self._evaluator.interruption
        has_work_to_save = self._checkpoint is not None or not isinstance(self._evaluator, Inline)
        with interruption.listen(lambda: self._phase is _Phase.EVALUATING, to_sigterm=has_work_to_save):
            try:
                while self.stopped is None and not interruption.signals:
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
            self._checkpoint.save(is_asked=self._phase is _Phase.ASKED)

    def result(self) -> Result:
        """Return the best so far. It is an error if the budget is spent and a task has had no finite cost."""
        result = self._result_so_far()
        if result is None:
            raise EvoframeError("There is no result before the first generation has its costs.")
        check_costs(self._run, result, self._evaluator.last_failure)
        return result

    def _advance(self, repeated: dict[int, bool] | None = None) -> str | None:
        """Finish the round, whose batch is full, and hold the next. Return the reason to stop, if there is one."""
        run, batch, spent = self._run, self._run.batch, self._run.spent
        self._phase, self._asked = _Phase.CHANGING, []
        for listener in self._listeners:
            listener.batch_filled(run)
        with self._limit_blas:
            evaluated = run.record(batch)
            must_restart = noise_check.conclude(run, repeated) if repeated else False
            if evaluated is not None:
                run.algorithm.tell(evaluated, run.rng)
                spent.generations += 1
            spent.seconds_before_last, spent.seconds = spent.seconds, time.perf_counter() - self._clock
            reason = None
            for listener in self._listeners:
                reason = listener.batch_recorded(run, evaluated) or reason

            if must_restart:
                run.start_algorithm()
            run.make_next_batch(run.proposal if evaluated is None else run.algorithm.ask(run.rng))
            if run.has_noise and run.batch.proposal:
                run.schedule_reevaluation()
        self._phase = _Phase.PROPOSED
        return reason or run.stop_reason()

    def _train(self) -> None:
        run, trainer = self._run, self._run.context.trainer
        assert trainer
        self._phase = _Phase.CHANGING
        before = run.rng.bit_generator.state
        try:
            with one_blas_thread:
                genomes, training = trainer.train(run.proposal, run.context.encoding, run.rng)
                run.make_next_batch(run.proposal._replace(genomes=genomes), training)
        except Exception:
            if not trainer.save():  # Without a state, it has changed nothing.
                run.rng.bit_generator.state = before
                self._phase = _Phase.PROPOSED
            raise

    def _attach(self, run: RunState, evaluator: Evaluator) -> None:
        self.tasks = tuple(run.tasks)
        self.stopped: str | None = None
        """Why the run ended: a limit's name, "solved", "exhausted", "stalled", "observer" or "interrupted"."""
        self._run, self._evaluator = run, evaluator
        self._history = History()
        self.history = self._history.logbook
        self._listeners: list[Listener] = [self._history]
        self._checkpoint, self._asked = None, []
        self._limit_blas = one_blas_thread if run.uses_blas else nullcontext()
        self._phase = _Phase.CHANGING

    def _open(self, seed: int | None) -> None:
        if self._checkpoint and self._checkpoint.path.exists():
            is_asked = self._checkpoint.resume(seed, self._evaluator, replay)
            self._phase = _Phase.ASKED if is_asked else _Phase.PROPOSED
        else:
            with one_blas_thread:  # A drawn seed has 53 bits, so that it survives JSON.
                self._run.begin(int(np.random.default_rng().integers(2**53) if seed is None else seed))
            self._phase = _Phase.PROPOSED
        if self._checkpoint:
            self._checkpoint.save_news(is_asked=self._phase is _Phase.ASKED)
            self._evaluator.pause = self._checkpoint.save_if_due

    def _stop_if(self, reason: str | None) -> None:
        if reason and not self.done:
            self.stopped = reason
            self._wind_down()
            for listener in self._listeners:
                listener.run_stopped(self._run)
            result = self._result_so_far() if self.history and self._hooks.run_finished.get_hookimpls() else None
            if result and not find_task_without_a_cost(self._run, result):
                self._hooks.run_finished(result=result)

    def _wind_down(self) -> None:
        self._evaluator.close()
        if self._phase is _Phase.CHANGING:
            self.save()
        elif self._checkpoint:
            self._checkpoint.save_last(is_asked=self._phase is _Phase.ASKED)

    def _result_so_far(self) -> Result | None:
        return make_result(self._run, self.history, self.stopped, with_batch=self._phase is not _Phase.CHANGING)

    def _check_running(self, *, is_asked: bool = False) -> None:
        if is_asked and self.context.trainer:
            raise EvoframeError(
                "Training is part of evaluation, so ask and tell cannot serve a trainer. Use ef.run or step()."
            )
        if self.stopped is not None:
            raise EvoframeError(
                f"The search has stopped ({self.stopped}). Check search.done, then take search.result()."
            )
        if self._phase is _Phase.CHANGING:
            raise EvoframeError(
                "An error cut the last generation short, so this search cannot go on. Its result() stands."
            )


class _Replay(Search):
    """Runs the first generations of a stored run again, on the stored values."""

    def __init__(self, run: RunState, log: ReplayLog) -> None:
        self._attach(run, ReplayEvaluator(run, log))
        run.unchecked = []
        with one_blas_thread:
            run.begin(log.seed)
        self._clock, self._phase = time.perf_counter(), _Phase.PROPOSED

    def _stop_if(self, reason: str | None) -> None:
        """Go on for as long as the log does."""


def replay(run: RunState, log: ReplayLog) -> int | None:
    """Return the first round that this run's parts make otherwise than the log has it. Nothing is evaluated."""
    with warnings.catch_warnings(action="ignore", category=EvoframeWarning):
        search = _Replay(replace(run, budget=Budget(**log.budget), workers=log.workers), log)
        try:
            for _ in log.checksums:
                search.step()
        except Divergence:
            return search.spent.rounds
    return None
