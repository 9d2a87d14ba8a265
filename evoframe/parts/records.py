"""Holds what parts report for a run's history."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.arrays import Indices, Mask
from evoframe.errors import EvoframeError
from evoframe.jit import kernel

_LONGEST_LIST = 4096  # As Python floats, the rmp of 200 tasks would take over a megabyte a generation.


@dataclass
class Records:
    pending: dict[str, Any]
    """The records of the generation under way."""
    transfers: NDArray[np.int64]
    """The numbers of transfers that were tried, and that helped, each by [source, target]."""

    @classmethod
    def empty(cls, tasks: int) -> Self:
        return cls({}, np.zeros((2, tasks, tasks), np.int64))

    def add(self, name: str, value: ArrayLike) -> None:
        array = np.asarray(value)
        if array.dtype.kind not in "biufU":
            raise EvoframeError(f"Cannot record {name}={value!r:.80}. Record numbers, text or arrays.")
        if array.size <= _LONGEST_LIST:
            self.pending[name] = array.tolist()
        else:
            self.pending[name] = array.astype(np.float16) if name == "rmp" else array.copy()

    def credit(self, sources: ArrayLike, targets: ArrayLike, helped: ArrayLike) -> None:
        totals = np.zeros(self.transfers.shape[1], np.int64)
        sources, targets = np.ascontiguousarray(sources, np.intp), np.ascontiguousarray(targets, np.intp)
        helped = np.ascontiguousarray(helped, np.bool_)
        are_flat = sources.ndim == targets.ndim == helped.ndim == 1
        if not (are_flat and _count_transfers(sources, targets, helped, self.transfers, totals)):
            raise EvoframeError("credit takes three arrays of one length: two of tasks' indices, and one of booleans.")
        self.pending["helped"] = totals.tolist()


@kernel
def _count_transfers(
    sources: Indices, targets: Indices, helped: Mask, counts: NDArray[np.int64], totals: NDArray[np.int64]
) -> bool:
    """Add to `counts`, and sum each task's help so far. False means that the arguments do not fit."""
    tasks = len(totals)
    if not len(sources) == len(targets) == len(helped):
        return False
    for child in range(len(sources)):
        source, target = sources[child], targets[child]
        if not 0 <= min(source, target) <= max(source, target) < tasks:
            return False
        counts[0, source, target] += source != target
        counts[1, source, target] += source != target and helped[child]
    for source in range(tasks):
        for target in range(tasks):
            totals[target] += counts[1, source, target]
    return True
