"""The networks and tables that fitness and generations are timed on."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

import evoframe as ef


class Case(NamedTuple):
    sizes: tuple[int, ...]
    rows: int
    population: int = 100
    activation: str = "sigmoid"
    loss: str = "mse"

    def task(self):
        rng = np.random.default_rng(0)
        X, y = rng.random((self.rows, self.sizes[0]), np.float32), np.arange(self.rows) % max(self.sizes[-1], 2)
        return ef.network_tasks(X, y, [self.sizes[1:-1]], activation=self.activation, loss=self.loss)[0]

    def weights(self):
        shape = ef.Architecture(self.sizes, self.activation)
        limits = shape.initial_limits
        return np.random.default_rng(1).uniform(-limits, limits, (self.population, len(limits))).astype(np.float32)

    @property
    def flops(self):
        return 2 * self.population * self.rows * sum(inputs * units for inputs, units in pairwise(self.sizes))

    def __str__(self):
        extras = [each for each in (self.activation, self.loss) if each not in ("sigmoid", "mse")]
        return ", ".join([f"{self.population:,} of {'-'.join(map(str, self.sizes))}", f"{self.rows:,} rows", *extras])


USUAL = [Case((8, 8, 1), 256), Case((46, 24, 12, 1), 455), Case((20, 31, 31, 1), 4884)]
PEAK = Case((54, 64, 32, 1), 50_000, 20)
EXTREMES = [
    Case((30, 1, 1), 2000),
    Case((12, 2, 2, 1), 700),
    Case((16, 257, 1), 1000),
    Case((10, 9, 9, 9, 9, 9, 9, 1), 600),
    Case((2, 3, 1), 4),
    Case((24, 40, 1), 4),
    Case((10, 6, 1), 1_000_000, 10),
    Case((1000, 5, 1), 3000),
    Case((15, 20, 1), 900, population=4),
    Case((6, 7, 1), 150, population=5000),
    Case((64, 33, 10), 1800, loss="cross-entropy"),
]
# Nothing was tuned on these.
AWKWARD = [
    Case((7, 13, 1), 333, population=37),
    Case((41, 3, 3, 1), 5100, population=60),
    Case((3, 97, 1), 2500, population=45),
    Case((130, 130, 4), 640, population=24),
    Case((500, 17, 7), 1100, population=33, loss="cross-entropy"),
    Case((19, 5, 23, 5, 1), 77, population=700, activation="tanh"),
    Case((90, 300, 45, 1), 450, population=12, activation="relu"),
    Case((5, 11, 1), 19, population=150),
    Case((28, 14, 3), 120_000, population=7),
]
FUNCTIONS = [
    *(Case((25, 18, 11, 1), 1300, activation=name) for name in ("tanh", "relu", "step", "identity")),
    Case((25, 18, 11, 1), 1300, loss="cross-entropy"),
]
