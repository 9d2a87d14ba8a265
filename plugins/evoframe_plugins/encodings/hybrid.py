"""MGADNN's genome (Li and Mo, 2021) has bits for the structure, and real genes for the learning rate and weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.encodings.uda import Blocks, room_for

_UNTRAINED_LIMIT = 5.0  # The bound on each weight, where there is no trainer.


@dataclass
class Hybrid:
    """Bits give the number of layers, output included, and each one's width. Weights lie in UDA blocks."""

    depth_bits: int = 3
    width_bits: int = 5
    least_rate: float = 0.01
    most_rate: float = 3.0

    def __post_init__(self) -> None:
        ef.check_number("depth_bits", self.depth_bits, 1, 4, whole=True)
        ef.check_number("width_bits", self.width_bits, 1, 10, whole=True)
        ef.check_number("least_rate", self.least_rate, 1e-12)
        ef.check_number("most_rate", self.most_rate, self.least_rate)

    def start(self, context: ef.Context) -> None:
        self.tasks = context.tasks_of(ef.OpenNetworkTask, "The hybrid encoding")
        self._deepest = 2**self.depth_bits - 1
        self._widest = 2**self.width_bits - 1
        extremes = [
            task.architecture([self._widest] * depth).sizes for task in self.tasks for depth in range(self._deepest)
        ]
        blocks = Blocks(extremes)
        self.bits = self.depth_bits + self._deepest * self.width_bits
        head = self.bits + 1  # The bits, and the learning rate.
        self._genes = lru_cache(maxsize=256)(lambda sizes: head + blocks.genes(sizes))

        limits = ef.Architecture(blocks.widths, self.tasks[0].activation).initial_limits
        bound = np.full(len(blocks), np.inf if context.trainer else _UNTRAINED_LIMIT)
        for network in chain.from_iterable(context.known):
            self._check_fit(network.architecture)
            genes = blocks.genes(network.architecture.sizes)
            bound[genes] = np.maximum(bound[genes], room_for(network.weights[None], _UNTRAINED_LIMIT))
        self.lower = np.concatenate([np.zeros(head), -bound], dtype=np.float32)
        self.upper = np.concatenate([np.ones(head), bound], dtype=np.float32)
        self.span = np.concatenate([np.ones(head), 2 * limits], dtype=np.float32)

    def sample(self, count: int, rng: np.random.Generator) -> ef.Genomes:
        genomes = rng.random((count, len(self.span)), np.float32)
        genomes[:, : self.bits] = genomes[:, : self.bits].round()
        genomes[:, self.bits + 1 :] -= 0.5
        return genomes * self.span

    def hidden(self, genomes: ef.Genomes) -> list[list[int]]:
        """Return each genome's hidden widths. A field of zeros reads as 1, and the data fix the output's width."""
        bits = genomes[:, : self.bits] >= 0.5
        depths = np.maximum(bits[:, : self.depth_bits] @ _powers(self.depth_bits), 1)
        fields = bits[:, self.depth_bits :].reshape(len(bits), self._deepest, self.width_bits)
        widths = np.maximum(fields @ _powers(self.width_bits), 1)
        return [row[: depth - 1] for row, depth in zip(widths.tolist(), depths, strict=True)]

    def decode(self, genomes: ef.Genomes, task: int) -> list[ef.Network]:
        owner = self.tasks[task]
        networks = []
        for genome, hidden in zip(genomes, self.hidden(genomes), strict=True):
            shape = owner.architecture(hidden)
            rate = self.least_rate * (self.most_rate / self.least_rate) ** float(genome[self.bits])
            weights = genome[self._genes(shape.sizes)]
            networks.append(ef.Network(shape, weights, owner.classes, owner.features, {"learning_rate": rate}))
        return networks

    def encode(self, solutions: Sequence[ef.Network], genomes: ef.Genomes, task: int) -> ef.Genomes:
        encoded = genomes.copy()
        for genome, held, network in zip(encoded, self.hidden(genomes), solutions, strict=True):
            shape = network.architecture
            if list(shape.hidden) != held:
                self._write_structure(genome, shape)
            if "learning_rate" in network.training and self.most_rate > self.least_rate:
                place = math.log(network.training["learning_rate"] / self.least_rate, self.most_rate / self.least_rate)
                genome[self.bits] = min(max(place, 0), 1)
            genome[self._genes(shape.sizes)] = network.weights
        return encoded

    def _check_fit(self, shape: ef.Architecture) -> None:
        if len(shape.hidden) >= self._deepest or max(shape.hidden, default=1) > self._widest:
            raise ef.EvoframeError(
                f"The hybrid encoding holds {self._deepest - 1} hidden layers of {self._widest} units, not {shape}. "
                "Raise depth_bits or width_bits."
            )

    def _write_structure(self, genome: ef.Genomes, shape: ef.Architecture) -> None:
        self._check_fit(shape)
        fields = [
            (len(shape.hidden) + 1) & _powers(self.depth_bits),
            *(width & _powers(self.width_bits) for width in shape.hidden),
        ]
        bits = np.concatenate(fields) > 0
        genome[: len(bits)] = bits


def _powers(bits: int) -> NDArray[np.int64]:
    return 2 ** np.arange(bits)[::-1]
