"""`ef.run`: a search from start to finish."""

import signal
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from typing import Any

from evoframe.contracts import Spec
from evoframe.errors import EvoframeWarning
from evoframe.search.loop import Search
from evoframe.search.result import Result
from evoframe.search.tasks import BaseTask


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
        target: A cost that every task must reach, or one for each.
        seed: Drawn if None. Either way it is in `result.seed`.
        checkpoint: A file to save to, and to resume from if it exists. A larger budget extends a finished run.
        observers: Plugins whose observer hooks watch this run only.
        progress: Show a bar, on standard error or in the notebook.
        settings: The algorithm's, such as `rmp=0.3` or `crossover={"name": "sbx", "eta": 15}`.

    Ctrl-C ends the run after the present generation, and a second Ctrl-C at once. Both keep the best so far.
    """
    budget: dict[str, Any] = {
        "evaluations": evaluations,
        "generations": generations,
        "seconds": seconds,
        "target": target,
    }
    with ExitStack() as stack:
        if progress:
            from evoframe.search.progress import ProgressBar

            observers = [*observers, stack.enter_context(ProgressBar())]
        search = Search(
            algorithm,
            tasks,
            population=population,
            seed=seed,
            checkpoint=checkpoint,
            observers=observers,
            **budget,
            **settings,
        )
        interrupted = stack.enter_context(_patient_interrupt())
        try:
            while not search.done and not interrupted.is_set():
                search.step()
        except KeyboardInterrupt:
            if not search.history:
                raise
        except Exception:
            search.save()
            raise
        search.stop()
    if search.stopped == "interrupted":
        message = f"Interrupted after generation {search.spent.generations:,}. The result is the best so far."
        warnings.warn(message, EvoframeWarning, stacklevel=2)
    return search.result()


@contextmanager
def _patient_interrupt() -> Iterator[threading.Event]:
    """Note the first Ctrl-C instead of raising it, so that a generation ends whole and can be saved."""
    noted = threading.Event()

    def note(*_: object) -> None:
        noted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    is_ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if is_ours:
        signal.signal(signal.SIGINT, note)
    try:
        yield noted
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
