"""`ef.run`: a search from start to finish."""

import signal
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from typing import Any

from evoframe.errors import EvoframeWarning
from evoframe.parts.contracts import Spec
from evoframe.parts.registry import as_plugins
from evoframe.search.loop import Search
from evoframe.search.result import Result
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
    seed: int | None = None,
    checkpoint: str | PathLike[str] | None = None,
    executor: Executor | None = None,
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
        seed: Drawn if None. Either way it is in `result.seed`.
        checkpoint: A file to save to, and to resume from if it exists. A larger budget extends a finished run.
        executor: For a costly objective: each solution is evaluated by one call on it.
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
            seed=seed,
            checkpoint=checkpoint,
            executor=executor,
            observers=observers,
            **settings,
        )
        stack.enter_context(_on_ctrl_c(search.interrupt))
        try:
            while not search.done and not search.interrupted:
                search.step()
        except (Exception, KeyboardInterrupt) as error:
            search.try_saving()
            # Ctrl-C also reaches the objective's subprocesses, and then shows as their failure.
            if not search.history or not (search.interrupted or isinstance(error, KeyboardInterrupt)):
                raise
        search.stop()
    if search.stopped == "interrupted":
        message = f"Interrupted after generation {search.spent.generations:,}. The result is the best so far."
        warnings.warn(message, EvoframeWarning, stacklevel=2)
    return search.result()


@contextmanager
def _on_ctrl_c(action: Callable[[], None]) -> Iterator[None]:
    """Unless the user has a handler of their own."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
