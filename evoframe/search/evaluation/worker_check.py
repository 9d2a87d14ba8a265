"""Checks that a worker computes what this process would."""

import os
import signal
import sys
import warnings
from collections.abc import Callable
from functools import partial

import psutil

from evoframe.arrays import Reals
from evoframe.errors import EvoframeError
from evoframe.search.evaluation.inline import Inline
from evoframe.search.evaluation.tolerance import Verdict, are_close, has_moved, judge_mismatch
from evoframe.tasks.base import BaseTask
from evoframe.tasks.spaces import Solutions

_DIFFERS = 87  # An exit status that no crash gives.
_LEAST_SECONDS, _EVALUATIONS = 10, 40


def check_worker(task: BaseTask, solutions: Solutions, table: Reals, *, seconds: float, may_crash: bool) -> None:
    """Evaluate here what took a worker so many seconds. If only workers can run the objective, nothing differs."""
    if not task._users_code or task.version is not None:
        return
    question = partial(_differs, task, solutions, table)
    if _ask_a_fork(question, _LEAST_SECONDS + _EVALUATIONS * seconds) if may_crash else question():
        raise EvoframeError(
            f"A worker and this process give different costs for task {task.name!r}. A worker imports a module afresh "
            "if the objective imports it, or if it holds a lock or an open file, so pass such values to the objective. "
            "It also reads its own files, and reseeds random generators, so fix a deliberate stream by a whole number. "
            "If the values vary by chance, say noisy=True."
        )


def _differs(task: BaseTask, solutions: Solutions, expected: Reals) -> bool:
    inline = Inline([task])
    try:
        found = inline.measure(0, solutions)
        if found.shape != expected.shape:
            return True
        is_wrong = ~are_close(found, expected).all(axis=1)
        if not is_wrong.any():
            return False
        row = int(is_wrong.argmax())
        repeats = [partial(inline.repeat, 0, solutions[at : at + 1]) for at in range(len(solutions))]
        if not task.noisy and judge_mismatch(repeats[row], found[row], expected[row]) is Verdict.DIFFERENT:
            return True
        return all(has_moved(repeat, stored[None]) for repeat, stored in zip(repeats, expected, strict=True))
    except EvoframeError:
        return False


def _ask_a_fork(question: Callable[[], bool], seconds: float) -> bool:
    """Ask in a forked copy, which has this process's state and may crash or hang in its place. Those answer False."""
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
