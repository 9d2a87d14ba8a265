"""Ctrl-C and SIGTERM, heard at a moment when the run can be saved."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Interruption:
    def __init__(self) -> None:
        self.signal: int | None = None

    def check(self) -> None:
        """Also after an evaluation: if the objective caught the interrupt, its values may be spoilt."""
        if self.signal:
            raise KeyboardInterrupt

    @contextmanager
    def listening(self, may_abandon: Callable[[], bool], *, to_sigterm: bool) -> Iterator[None]:
        """An evaluation is abandoned at once, and any other step ends whole. A second signal never waits.

        A user's own handlers are left alone. After SIGTERM and the block, the process ends as it was asked to.
        """

        def hear(number: int, _: object) -> None:
            is_urgent = self.signal is not None or may_abandon()
            self.signal = max(number, self.signal or 0)
            if is_urgent:
                raise KeyboardInterrupt

        defaults = {signal.SIGINT: signal.default_int_handler} | (
            {signal.SIGTERM: signal.SIG_DFL} if to_sigterm else {}
        )
        in_main_thread = threading.current_thread() is threading.main_thread()
        heard = [number for number in defaults if in_main_thread and signal.getsignal(number) == defaults[number]]
        for number in heard:
            signal.signal(number, hear)
        try:
            yield
        finally:
            for number in heard:
                signal.signal(number, defaults[number])
            if self.signal == signal.SIGTERM:
                signal.raise_signal(signal.SIGTERM)
