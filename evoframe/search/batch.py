"""The finished evaluations of one generation, kept one by one so that a failure repeats none of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evoframe.errors import EvoframeError
from evoframe.parts.population import Indices
from evoframe.tasks.base import Keys
from evoframe.tasks.outcomes import Values

_NOTHING = np.empty(0)


class Ledger:
    """`sizes` has each task's number of solutions. `seed` and `number` tell this generation from every other."""

    def __init__(self, sizes: Sequence[int], seed: int, number: int) -> None:
        self.sizes = sizes
        self.seed = seed
        self.number = number
        self.draws: dict[int, Indices] = {}
        """For each noisy task, which draw each solution gets."""
        self.batches: list[Values | None] = [None if size else _NOTHING for size in sizes]
        """For each task, the values of all its solutions, if one call gave them."""
        self.singles: dict[int, dict[int, Values | None]] = {}
        """Otherwise, by task and row, the values of each. None stands for an evaluation that failed."""

    def keys(self, task: int, rows: slice = slice(None)) -> Keys | None:
        draws = self.draws.get(task)
        if draws is None:
            return None
        seeds = np.random.SeedSequence([self.seed, self.number, task])
        return seeds.generate_state(int(draws[rows].max(initial=0)) + 1, np.uint64)[draws[rows]]  # type: ignore[return-value]

    def is_blank(self, task: int) -> bool:
        return self.batches[task] is None and task not in self.singles

    def keep(self, task: int, row: int, values: Values | None) -> None:
        self.singles.setdefault(task, {})[row] = values

    def missing(self, task: int) -> list[int]:
        if self.batches[task] is not None:
            return []
        finished = self.singles.get(task, {})
        return [row for row in range(self.sizes[task]) if row not in finished]

    def failed(self, task: int) -> list[int]:
        return [row for row, values in self.singles[task].items() if values is None] if task in self.singles else []

    def succeeded(self, task: int) -> Indices:
        if self.batches[task] is not None:
            return np.arange(self.sizes[task])
        return np.sort([row for row, values in self.singles.get(task, {}).items() if values is not None]).astype(
            np.intp
        )

    def values(self, task: int) -> Values:
        """With NaN for whatever has failed or is not finished."""
        batch = self.batches[task]
        if batch is not None:
            return batch
        finished = {row: values for row, values in self.singles.get(task, {}).items() if values is not None}
        if not finished:
            return np.full(self.sizes[task], np.nan)
        try:
            stacked = np.concatenate(list(finished.values()))
        except ValueError:
            raise EvoframeError(f"Task {task + 1} must give the same number of constraints each time.") from None
        values = np.full((self.sizes[task], *stacked.shape[1:]), np.nan)
        values[list(finished)] = stacked
        return values

    def saved(self) -> list[dict[str, Any]]:
        return [
            {
                "task": task,
                "rows": self.succeeded(task).tolist(),
                "values": self.values(task),
                "failed": self.failed(task),
            }
            for task, size in enumerate(self.sizes)
            if size and not self.is_blank(task)
        ]

    def restore(self, saved: list[dict[str, Any]]) -> None:
        for each in saved:
            finished = {row: each["values"][row : row + 1] for row in each["rows"]}
            self.singles[each["task"]] = finished | dict.fromkeys(each["failed"])
