"""UDA holds networks of different width and depth in one genome."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import evoframe as ef

_LEAST_SPAN = 0.02  # With none, a difference of two genomes could never move a bias.
_MEASURED_STARTS = 20
_HEADROOM = 2  # Times a known weight that lies beyond the limit, so that the search can move it either way.


class Blocks:
    """Holds the unified network as a block of gene numbers for each layer: W row by row, then a row of biases."""

    def __init__(self, shapes: Sequence[Sequence[int]]) -> None:
        depth = max(map(len, shapes)) - 1
        inner = [max(sizes[layer] for sizes in shapes if layer < len(sizes) - 1) for layer in range(depth - 1)]
        self.widths = (*inner, max(sizes[-2] for sizes in shapes), max(sizes[-1] for sizes in shapes))
        self.starts = np.cumsum([0, *((inputs + 1) * units for inputs, units in pairwise(self.widths))])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def genes(self, sizes: Sequence[int]) -> NDArray[np.intp]:
        """Return the gene behind each of a network's flat weights.

        A layer reads its block's top-left corner and first biases. Every output layer reads the last block.
        """
        blocks = [*range(len(sizes) - 2), len(self.widths) - 2]
        parts = []
        for block, (inputs, units) in zip(blocks, pairwise(sizes), strict=True):
            rows = np.append(np.arange(inputs), self.widths[block])
            parts.append((self.starts[block] + rows[:, None] * self.widths[block + 1] + np.arange(units)).ravel())
        return np.concatenate(parts)


@dataclass
class UDA:
    """Networks share the corners of one unified network. A gene in [0, 1] is a weight within ±limit.

    With a trainer, genes are unbounded and start small. For tasks that are not on rows, they start where the tasks do.
    Where a known start has a weight beyond the limit, that gene's bounds are widened.
    """

    limit: float = 5.0

    def __post_init__(self) -> None:
        ef.check_number("limit", self.limit, 1e-6, 1e6)

    def start(self, context: ef.Context) -> None:
        architectures = list(map(_architecture, context.tasks))
        self.blocks = Blocks([shape.sizes for shape in architectures])
        unified = ef.Architecture(self.blocks.widths, architectures[0].activation)
        is_kept = ~unified.is_bias | any(shape.biases for shape in architectures)
        renumbered = is_kept.cumsum() - 1
        self._places = [np.flatnonzero(~shape.is_bias | shape.biases) for shape in architectures]
        """For each task, the flat weights that have a gene."""
        self.genes = [
            renumbered[self.blocks.genes(shape.sizes)[places]]
            for shape, places in zip(architectures, self._places, strict=True)
        ]
        self._runs = list(map(_as_runs, self._places, self.genes))
        self._weight_counts = [shape.weight_count for shape in architectures]

        count = int(is_kept.sum())
        self.lower, self.upper = np.zeros(count, np.float32), np.ones(count, np.float32)
        self.span: NDArray[np.float32] = self.upper - self.lower
        if context.trainer:
            self.lower[:], self.upper[:] = -np.inf, np.inf
            self.span[:] = unified.initial_limits[is_kept] / self.limit
        elif not any(isinstance(task, ef.NetworkTask) for task in context.tasks):
            self.span = self._span_of_starts(context.tasks)
        for known, places, genes in zip(context.known, self._places, self.genes, strict=True):
            if len(known):
                reach = room_for(np.asarray(known)[:, places], self.limit) / (2 * self.limit)
                self.lower[genes] = np.minimum(self.lower[genes], 0.5 - reach)
                self.upper[genes] = np.maximum(self.upper[genes], 0.5 + reach)

    def _span_of_starts(self, tasks: Sequence[ef.BaseTask]) -> NDArray[np.float32]:
        """Return the widest range in which any task starts each gene. It is measured on draws with a fixed seed."""
        span = np.full_like(self.lower, _LEAST_SPAN)
        for task, places, genes in zip(tasks, self._places, self.genes, strict=True):
            starts = task.start_from(_MEASURED_STARTS, np.random.default_rng(0))
            reach = 1 if starts is None else np.abs(starts).max(axis=0)[places] / self.limit
            span[genes] = np.clip(reach, span[genes], 1)
        return span

    def sample(self, count: int, rng: np.random.Generator) -> ef.Genomes:
        return 0.5 + (rng.random((count, len(self.lower)), np.float32) - 0.5) * self.span

    def decode(self, genomes: ef.Genomes, task: int) -> NDArray[np.float32]:
        if genomes.shape[1:] != self.lower.shape:
            raise ef.EvoframeError(f"Genomes must be shaped (n, {len(self.lower)}), not {genomes.shape}.")
        count = self._weight_counts[task]
        weights = np.empty((len(genomes), count), np.float32)
        if count > len(self.genes[task]):
            weights.fill(0)
        _gather(ef.frozen(genomes, np.float32), self._runs[task], float(self.limit), weights)
        return weights

    def encode(self, solutions: ArrayLike, genomes: ef.Genomes, task: int) -> ef.Genomes:
        genes = np.asarray(solutions)[..., self._places[task]] / (2 * self.limit) + 0.5
        if (genes < self.lower[self.genes[task]]).any() or (genes > self.upper[self.genes[task]]).any():
            raise ef.EvoframeError(f"The UDA encoding holds weights within ±{self.limit}. Raise its limit.")
        encoded = genomes.copy()
        encoded[:, self.genes[task]] = genes
        return encoded


def room_for(weights: NDArray[np.floating], limit: float) -> NDArray[np.float64]:
    """Return a bound on each column of known weights: the limit, unless one of them lies beyond it."""
    largest = np.abs(weights).max(axis=0).astype(np.float64)
    return np.where(largest > limit, _HEADROOM * largest, limit)


def _architecture(task: Any) -> ef.Architecture:
    with suppress(AttributeError):
        if isinstance(task.architecture, ef.Architecture):
            return task.architecture
    kind = getattr(task, "description", "a task of its own kind")
    raise ef.EvoframeError(
        f"The UDA encoding is for a network of a given architecture, and task {task.name!r} is {kind}. "
        "The algorithms mfea-uda and memetic use that encoding. Others, such as auto, mfea and ea, take any kind."
    )


def _as_runs(places: NDArray[np.intp], genes: NDArray[np.intp]) -> NDArray[np.uintp]:
    """Return (first weight, first gene, length) for each stretch of adjacent genes, which vectors can copy."""
    starts = np.flatnonzero((np.diff(genes, prepend=-2) != 1) | (np.diff(places, prepend=-2) != 1))
    return np.column_stack([places[starts], genes[starts], np.diff(starts, append=len(genes))]).astype(np.uintp)


@ef.kernel
def _gather(genomes: ef.Genomes, runs: NDArray[np.uintp], limit: float, weights: NDArray[np.float32]) -> None:
    middle, scale = np.float32(0.5), np.float32(2 * limit)
    for row in range(len(genomes)):
        for run in range(len(runs)):
            weight, gene = runs[run, 0], runs[run, 1]
            for step in range(runs[run, 2]):
                weights[row, weight + step] = (genomes[row, gene + step] - middle) * scale
