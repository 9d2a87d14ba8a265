"""`ef.run` runs a search from start to finish."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from os import PathLike
from typing import Any

from evoframe.parts.contracts import Spec
from evoframe.parts.registry import as_plugins
from evoframe.search.result import Result
from evoframe.search.search import Search
from evoframe.tasks.base import BaseTask


def run(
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
    progress: bool = False,
    **settings: Any,
) -> Result:
    """Solve the tasks together, and return the best solution to each.

    Args:
        algorithm: A name such as "mfea-uda", or an object of your own.
        population: Individuals per task.
        evaluations: Per task. The first budget reached stops the run; with none given, this is 30,000.
        generations: After the first population.
        seconds: Checked after each generation.
        target: A value of the objective that every task must reach, or one for each.
        patience: Stop after so many evaluations a task in which no task's best has improved.
        start: For each task, a list of known solutions or None; or an earlier result. They are evaluated first.
        seed: Drawn if None. Either way it is in `result.seed`.
        checkpoint: A file to save to, and to resume from if it exists. A larger budget extends a finished run.
        jobs: For a costly objective: how many processes evaluate it, one solution at a time.
        executor: Or any `concurrent.futures` executor to evaluate it on.
        timeout: The seconds after which an evaluation has failed, and its process is killed.
        on_error: If an evaluation fails, "raise" an error that has `.solution` and `.result`, or "skip" the solution.
        device: Where to evaluate networks on rows, such as "cuda". By default, where their tasks say.
        stats: A `deap.tools.Statistics`, compiled over each generation into the history.
        halloffame: A `deap.tools.HallOfFame`, or one for each task.
        observers: Plugins whose observer hooks watch this run only.
        progress: Show a bar, on standard error or in the notebook.
        settings: The algorithm's, such as `rmp=0.3` or `crossover={"name": "sbx", "eta": 15}`.

    Ctrl-C ends the run within a generation, and keeps the best so far.
    """
    with ExitStack() as stack:
        if progress:
            from evoframe.search.progress import RunProgress

            observers = [*as_plugins(observers), stack.enter_context(closing(RunProgress()))]
        search = Search(
            algorithm,
            tasks,
            population=population,
            evaluations=evaluations,
            generations=generations,
            seconds=seconds,
            target=target,
            patience=patience,
            start=start,
            seed=seed,
            checkpoint=checkpoint,
            jobs=jobs,
            executor=executor,
            timeout=timeout,
            on_error=on_error,
            device=device,
            stats=stats,
            halloffame=halloffame,
            observers=observers,
            **settings,
        )
        return search.finish()
