"""A progress bar, as an observer."""

import time

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from evoframe.hookspecs import hookimpl
from evoframe.search.loop import Search

_SECONDS_BETWEEN_FRAMES = 0.1
_COSTS_SHOWN = 3


class ProgressBar(Progress):
    def __init__(self) -> None:
        columns = (
            BarColumn(24),
            TaskProgressColumn(),
            TimeRemainingColumn(elapsed_when_finished=True),
            TextColumn("{task.description}"),
        )
        # A user's prints stay on standard output, and no thread competes for the GIL.
        super().__init__(*columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=False)
        self._next_frame = 0.0

    @hookimpl
    def run_started(self, search: Search) -> None:
        self._search, self._bar = search, self.add_task("starting (a first run compiles its kernels)", total=None)

    @hookimpl
    def generation_finished(self) -> None:
        if time.monotonic() >= self._next_frame:
            self._draw(self._search.budget.fraction(self._search.spent))

    @hookimpl
    def run_finished(self) -> None:
        search = self._search
        self._draw(search.budget.fraction(search.spent) if search.stopped == "interrupted" else 1)

    def _draw(self, fraction: float | None) -> None:
        entry = self._search.history[-1]
        costs = " ".join(f"{cost:.4g}" for cost in entry["best"][:_COSTS_SHOWN]) + " …" * (
            len(entry["best"]) > _COSTS_SHOWN
        )
        text = f"generation {entry['generation']:,}, best {costs}"
        self.update(
            self._bar, total=None if fraction is None else 1, completed=fraction, description=text, refresh=True
        )
        self._next_frame = time.monotonic() + _SECONDS_BETWEEN_FRAMES
