"""The check that a worker computes what this process would."""

import os
import signal
import sys
import warnings
from collections.abc import Callable

import psutil

from evoframe.errors import EvoframeError
from evoframe.search.evaluation.evaluators import Inline
from evoframe.tasks.base import BaseTask, Solutions
from evoframe.tasks.outcomes import Costs

_DIFFERS = 87  # An exit status that no crash gives.
_LEAST_SECONDS, _EVALUATIONS = 10, 20


def check_worker(task: BaseTask, solutions: Solutions, costs: Costs, *, seconds: float, may_crash: bool) -> None:
    """Evaluate here what took a worker so many seconds. If only workers can run the objective, nothing differs."""

    def differs() -> bool:
        try:
            return not Inline([task]).confirms(0, solutions, costs)
        except EvoframeError:
            return False

    if not task.runs_users_code or task.version is not None:
        return
    if _in_a_copy(differs, _LEAST_SECONDS + _EVALUATIONS * seconds) if may_crash else differs():
        raise EvoframeError(
            f"A worker and this process give different costs for task {task.name!r}. A worker imports a module afresh "
            "if the objective imports it, or if it holds a lock or an open file, so pass such values to the objective. "
            "It also reads its own files, and reseeds random generators, so fix a deliberate stream by a whole number."
        )


def _in_a_copy(question: Callable[[], bool], seconds: float) -> bool:
    """A forked copy has this process's state, and may crash or hang in its place. Either of those answers False."""
    if sys.platform == "win32":
        return False
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # A deadlock meets the time limit.
        child = os.fork()
    if not child:
        try:
            os._exit(_DIFFERS if question() else 0)
        finally:
            os._exit(1)
    try:
        return psutil.Process(child).wait(seconds) == _DIFFERS
    except (psutil.TimeoutExpired, KeyboardInterrupt) as error:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        if isinstance(error, KeyboardInterrupt):
            raise
        return False
