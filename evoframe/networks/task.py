"""The task of finding a network's weights."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.errors import EvoframeError, check_choice
from evoframe.networks.architecture import Architecture
from evoframe.networks.kernels.fitness import population_loss
from evoframe.networks.kernels.layers import LOSSES
from evoframe.networks.network import Network
from evoframe.networks.rows import Rows, as_rows, find_classes
from evoframe.search.tasks import BaseTask

Hidden = Iterable[int | Sequence[int]]


@dataclass(eq=False, repr=False)
class NetworkTask(BaseTask):
    """Minimise a network's loss on the training rows. A solution is its flat weights. `network_tasks` makes these."""

    name: str
    architecture: Architecture
    loss: str
    classes: NDArray[Any] | None
    train: Rows
    validation: Rows | None = None
    test: Rows | None = None

    default_encoding = "uda"

    @property
    def dimension(self) -> int:
        return self.architecture.weight_count

    def evaluate(self, solutions: ArrayLike) -> NDArray[np.float64]:
        return self._loss(solutions, self.train)

    def validate(self, solutions: ArrayLike) -> NDArray[np.float64] | None:
        return None if self.validation is None else self._loss(solutions, self.validation)

    def network(self, solution: ArrayLike) -> Network:
        return Network(self.architecture, solution, self.classes)

    def scores(self, solution: ArrayLike) -> dict[str, float]:
        """Accuracy, or R² for regression, on each set of rows."""
        network, metric = self.network(solution), "r2" if self.classes is None else "accuracy"
        parts = {"train": self.train, "validation": self.validation, "test": self.test}
        return {f"{role}_{metric}": _score(network, rows) for role, rows in parts.items() if rows is not None}

    def identity(self) -> dict[str, Any]:
        shape = self.architecture
        parts = {"training": self.train, "validation": self.validation}
        data = {f"{role} rows": [rows.X, rows.targets, rows.weights] for role, rows in parts.items() if rows}
        return {"sizes": str(shape), "activation": shape.activation, "output": shape.output, "loss": self.loss, **data}

    def _loss(self, solutions: ArrayLike, rows: Rows) -> NDArray[np.float64]:
        shape, weights = self.architecture, self._as_batch(solutions, self.dimension, np.float32)
        return population_loss(weights, shape.sizes, shape.activation, shape.output, self.loss, rows.tiled)


def network_tasks(
    X: ArrayLike,
    y: ArrayLike,
    hidden: Hidden,
    *,
    activation: str = "sigmoid",
    loss: str = "mse",
    output: str | None = None,
    regression: bool | None = None,
    weights: ArrayLike | None = None,
    validation: tuple[ArrayLike, ...] | None = None,
    test: tuple[ArrayLike, ...] | None = None,
) -> list[NetworkTask]:
    """One task for each entry of `hidden`, such as `[(6, 2), (6, 3)]`, all on the same rows, used as given.

    `validation` and `test` are `(X, y)` or `(X, y, weights)`. The best network is picked on the validation
    rows, if any. Test rows are only scored. Unless `regression` says otherwise, text, two values or
    up to 20 whole numbers in `y` are classes.
    """
    check_choice("loss", loss, LOSSES)
    classes = find_classes(y, regression)
    train = as_rows("", X, y, weights, classes=classes)
    held_out = {
        role: _held_out(role, arrays, train, classes) for role, arrays in [("validation", validation), ("test", test)]
    }
    inputs, outputs = train.X.shape[1], train.targets.shape[1]
    natural = "identity" if classes is None else "softmax" if loss == "cross-entropy" and outputs > 1 else "sigmoid"
    if loss == "cross-entropy" and (classes is None or output not in (None, natural)):
        raise EvoframeError(
            "Cross-entropy needs classes, and a sigmoid output for two or a softmax for more. Use loss='mse'."
        )
    shapes = [Architecture((inputs, *widths, outputs), activation, output or natural) for widths in _widths(hidden)]
    return [NetworkTask(str(shape), shape, loss, classes, train, **held_out) for shape in shapes]


def _widths(hidden: Hidden) -> list[tuple[int, ...]]:
    entries = [] if isinstance(hidden, str) or not isinstance(hidden, Iterable) else list(hidden)
    nested = [entry for entry in entries if isinstance(entry, Iterable)]
    if not entries or (len(entries) > 1 and len(nested) < len(entries)):
        raise EvoframeError(
            f"hidden must list each task's hidden widths, not {hidden!r}. "
            "[(6, 2)] is one network of two hidden layers; [(6,), (2,)] is two networks."
        )
    return [tuple(entry) if isinstance(entry, Iterable) else (entry,) for entry in entries]


def _held_out(
    role: str, arrays: tuple[ArrayLike, ...] | None, train: Rows, classes: NDArray[Any] | None
) -> Rows | None:
    if arrays is None:
        return None
    if not isinstance(arrays, tuple | list) or len(arrays) not in (2, 3):
        raise EvoframeError(f"{role} must be (X, y) or (X, y, weights).")
    rows = as_rows(f"{role} ", *arrays, classes=classes)
    for name, found, wanted in ("X", rows.X, train.X), ("y", rows.targets, train.targets):
        if found.shape[1] != wanted.shape[1]:
            raise EvoframeError(f"{role} {name} has {found.shape[1]} columns, and {name} has {wanted.shape[1]}.")
    return rows


def _score(network: Network, rows: Rows) -> float:
    predicted = network.predict(rows.X)
    if network.classes is not None:
        return float(np.average(predicted == rows.y, weights=rows.weights))
    from sklearn.metrics import r2_score

    return float(r2_score(rows.y, predicted, sample_weight=rows.weights))
