"""Holds back Ctrl-C and SIGTERM until a moment when the run can be saved."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_USUAL_HANDLERS: dict[int, Any] = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
_taken_over: list[int] = []


class Interruption:
    def __init__(self) -> None:
        self.signals: set[int] = set()

    def check(self) -> None:
        """Raise if a signal has come. Call it after evaluating too: an objective that caught it may give nonsense."""
        if self.signals:
            raise KeyboardInterrupt

    @contextmanager
    def listen(self, may_abandon: Callable[[], bool], *, to_sigterm: bool) -> Iterator[None]:
        """Take the signals: an evaluation is abandoned at once, and any other step ends whole. A second never waits.

        A user's own handlers are left alone. After SIGTERM and the block, the process ends as it was asked to.
        """

        def hear(number: int, _: object) -> None:
            is_urgent = bool(self.signals) or may_abandon()
            self.signals.add(number)
            if is_urgent:
                raise KeyboardInterrupt

        wanted = [signal.SIGINT, signal.SIGTERM] if to_sigterm else [signal.SIGINT]
        in_main_thread = threading.current_thread() is threading.main_thread()
        heard = [number for number in wanted if in_main_thread and signal.getsignal(number) == _USUAL_HANDLERS[number]]
        for number in heard:
            signal.signal(number, hear)
            _taken_over.append(number)
        try:
            yield
        finally:
            _restore_handlers(list(heard))
            if signal.SIGTERM in self.signals:
                signal.raise_signal(signal.SIGTERM)


def _restore_handlers(numbers: list[int]) -> None:
    for number in set(numbers) & set(_taken_over):
        signal.signal(number, _USUAL_HANDLERS[number])
        _taken_over.remove(number)


if sys.platform != "win32":  # A child that an objective forks must die when it is told to.
    os.register_at_fork(after_in_child=lambda: _restore_handlers(_taken_over))
