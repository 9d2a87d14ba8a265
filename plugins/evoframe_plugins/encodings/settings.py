"""This genome is for tuning. It holds an architecture and how to train it, and then has room for its weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import evoframe as ef

GENES = 5
_DEPTH, _WIDTH, _RATE, _DROPOUT, _DECAY = range(GENES)
_RATES = (0.002, 0.025)
_DECAYS = (0.01, 1.5)
_DROPOUTS = (-0.1, 0.3)  # Below 0 is none.


@dataclass
class Settings:
    """Five genes give the depth, the width, the learning rate, dropout and weight decay. Flat weights follow."""

    deepest: int = 3
    narrowest: int = 12
    widest: int = 96

    revision: ClassVar[int] = 2

    def __post_init__(self) -> None:
        ef.check_number("deepest", self.deepest, 1, 20, whole=True)
        ef.check_number("narrowest", self.narrowest, 1, whole=True)
        ef.check_number("widest", self.widest, self.narrowest + 1, whole=True)

    def start(self, context: ef.Context) -> None:
        self.tasks = context.tasks_of(ef.OpenNetworkTask, "The settings encoding")
        room = max(task.architecture([self.widest] * self.deepest).weight_count for task in self.tasks)
        self.lower = np.concatenate([np.zeros(GENES), np.full(room, -np.inf)], dtype=np.float32)
        self.upper = np.concatenate([np.ones(GENES), np.full(room, np.inf)], dtype=np.float32)

    def sample(self, count: int, rng: np.random.Generator) -> ef.Genomes:
        return np.array([self.new_genome(genes, 0, rng) for genes in rng.random((count, GENES))])

    def new_genome(self, genes: ef.Genomes, task: int, rng: np.random.Generator) -> ef.Genomes:
        """Make a genome with these settings and fresh weights."""
        genome = np.zeros_like(self.lower)
        genome[:GENES] = genes
        limits = self._architecture(genome, task).initial_limits
        genome[GENES : GENES + len(limits)] = (2 * rng.random(len(limits)) - 1) * limits
        return genome

    def decode(self, genomes: ef.Genomes, task: int) -> list[ef.Network]:
        owner = self.tasks[task]
        networks = []
        for genome in genomes:
            shape = self._architecture(genome, task)
            training = {
                "learning_rate": _on_log_scale(genome[_RATE], *_RATES),
                "dropout": max(float(np.interp(genome[_DROPOUT], (0, 1), _DROPOUTS)), 0),
                "weight_decay": _on_log_scale(genome[_DECAY], *_DECAYS),
            }
            weights = genome[GENES : GENES + shape.weight_count]
            networks.append(ef.Network(shape, weights, owner.classes, owner.features, training))
        return networks

    def encode(self, solutions: Sequence[ef.Network], genomes: ef.Genomes, task: int) -> ef.Genomes:
        """Write the weights, and the depth and width if they differ. The other settings stay the genome's."""
        encoded = genomes.copy()
        for genome, network in zip(encoded, solutions, strict=True):
            if network.architecture != self._architecture(genome, task):
                self._write_structure(genome, network.architecture, task)
            genome[GENES : GENES + len(network.weights)] = network.weights
        return encoded

    def _write_structure(self, genome: ef.Genomes, shape: ef.Architecture, task: int) -> None:
        width = max(shape.hidden, default=1)
        places = (
            (len(shape.hidden) - 0.5) / self.deepest,
            math.log(width / self.narrowest, self.widest / self.narrowest),
        )
        genome[[_DEPTH, _WIDTH]] = np.clip(places, 0, 1)
        if shape != self._architecture(genome, task):
            raise ef.EvoframeError(
                f"The settings encoding holds 1 to {self.deepest} hidden layers of one width, "
                f"from {self.narrowest} to {self.widest}, with the task's activation. It cannot hold {shape}."
            )

    def _architecture(self, genome: ef.Genomes, task: int) -> ef.Architecture:
        depth = min(1 + int(genome[_DEPTH] * self.deepest), self.deepest)
        width = round(_on_log_scale(genome[_WIDTH], self.narrowest, self.widest))
        return self.tasks[task].architecture([width] * depth)


def _on_log_scale(gene: float, low: float, high: float) -> float:
    return float(low * (high / low) ** float(gene))
