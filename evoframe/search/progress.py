"""Shows progress on a bar, in a terminal or a notebook."""

import time
from html import escape
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from evoframe.hookspecs import hookimpl

_SECONDS_BETWEEN_FRAMES = 0.1
_COSTS_SHOWN = 3


class Bar:
    """In a notebook the bar is plain HTML, which needs no widgets and is saved with the cell's output."""

    def __init__(self) -> None:
        console, self._next_frame = Console(stderr=True), 0.0
        self._cell: Any = None
        columns = BarColumn(24), TaskProgressColumn(), TimeRemainingColumn(elapsed_when_finished=True)
        # A user's prints stay on standard output, and no thread competes for the GIL.
        self._terminal = Progress(
            *columns,
            TextColumn("{task.description}"),
            console=console,
            auto_refresh=False,
            redirect_stdout=False,
        )
        self._row = self._terminal.add_task("", total=None)

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next_frame

    def show(self, fraction: float | None, text: str) -> None:
        if not self._terminal.console.is_jupyter:
            self._terminal.update(
                self._row, total=None if fraction is None else 1, completed=fraction, description=text
            )
            self._terminal.start()
            self._terminal.refresh()
        elif self._cell:
            self._cell.update(_as_html(fraction, text), raw=True)
        else:
            from IPython.display import display

            self._cell = display(_as_html(fraction, text), raw=True, display_id=True)
        self._next_frame = time.monotonic() + _SECONDS_BETWEEN_FRAMES

    def close(self) -> None:
        if self._terminal.live.is_started:
            self._terminal.stop()


def _as_html(fraction: float | None, text: str) -> dict[str, str]:
    value = "" if fraction is None else f' value="{fraction:.3f}"'
    return {"text/html": f"<progress{value}></progress> {escape(text)}", "text/plain": text}


class RunProgress(Bar):
    @hookimpl
    def run_started(self, search: Any) -> None:
        self._search = search
        self.show(None, "starting (a first run compiles its kernels)")

    @hookimpl
    def generation_finished(self) -> None:
        if self.is_due:
            self._show_run(finished=False)

    @hookimpl
    def run_finished(self) -> None:
        self._show_run(finished=self._search.stopped != "interrupted")

    def _show_run(self, finished: bool) -> None:
        search, entry = self._search, self._search.history[-1]
        has_fronts = any(task.objectives > 1 for task in search.tasks)
        costs = entry["ideal"] if has_fronts else [[cost] for cost in entry["best"]]
        shown = _abridge([_format_values(task._signs * each) for task, each in zip(search.tasks, costs, strict=True)])
        self.show(1 if finished else search.fraction, f"generation {entry['generation']:,}, best {shown}")


def _format_values(values: Any) -> str:
    """Format a task's best value or, with several objectives, the best of each in brackets."""
    shown = _abridge([f"{value:.4g}" for value in values])
    return f"({shown})" if len(values) > 1 else shown


def _abridge(words: list[str]) -> str:
    return " ".join(words if len(words) <= _COSTS_SHOWN else [*words[:_COSTS_SHOWN], "…"])
