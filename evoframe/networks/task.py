"""These tasks fit a network to rows: they find its weights, or its architecture too."""

import copy
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.arrays import Floats, Reals
from evoframe.errors import EvoframeError, name_of
from evoframe.networks.architecture import Architecture
from evoframe.networks.devices import CPU, check_device, losses_on
from evoframe.networks.kernels.fitness import population_losses
from evoframe.networks.kernels.layers import LOSSES
from evoframe.networks.kernels.threads import map_on_threads
from evoframe.networks.network import Network
from evoframe.networks.rows import Rows
from evoframe.networks.scores import CLASS_SCORES, is_maximised, scorer, workload_of
from evoframe.networks.training import network_objective
from evoframe.networks.weights_task import WeightsTask
from evoframe.tasks.base import BaseTask
from evoframe.tasks.descent import Descent
from evoframe.tasks.spaces import Solutions


@dataclass(eq=False, repr=False, kw_only=True)
class _FittingTask(BaseTask):
    """Minimise a network's loss on the training rows, or maximise its score. `network_tasks` makes these."""

    name: str
    loss: Any
    """The name of a loss or a score, or a user's function."""
    classes: NDArray[Any] | None
    features: list[Any] | None
    train: Rows
    validation: Rows | None = None
    test: Rows | None = None
    positive: int = 1
    """The index of the class whose F1 counts, if there are two."""
    device: str = CPU

    def __post_init__(self) -> None:
        self.maximise = is_maximised(self.loss)

    @abstractmethod
    def network(self, solution: Any) -> Network: ...

    @abstractmethod
    def _as_solution(self, start: Network, weights: Floats) -> Any: ...

    @abstractmethod
    def _losses(self, solutions: Solutions, rows: Rows) -> Reals: ...

    @property
    def _is_validated(self) -> bool:
        return self.validation is not None

    @property
    def _users_code(self) -> list[object]:
        if not type(self).__module__.startswith("evoframe.") or "evaluate" in vars(self):
            return [self]
        return [self.loss] if callable(self.loss) else []

    def evaluate(self, solutions: Solutions) -> Reals:
        return self._losses(solutions, self.train)

    def validate(self, solutions: Solutions) -> Reals | None:
        return None if self.validation is None else self._losses(solutions, self.validation)

    def descent(
        self,
        solution: Any,
        allowance: float,
        key: int,
        *,
        standardise: bool = False,
        loss: str | None = None,
        emphasis: NDArray[np.floating] | None = None,
        held_out: bool = False,
        **settings: Any,
    ) -> Descent:
        """Return the task as a trainer sees it. Further settings are `batch_size`, `dropout` and `penalty`.

        With `standardise`, the trainer works on the same network as it would be for inputs of mean 0 and deviation 1.
        `loss` replaces the task's, and `emphasis` multiplies the rows' weights. `held_out` takes the validation rows.
        """
        followed = loss or self.loss
        if not isinstance(followed, str) or followed not in LOSSES:
            raise EvoframeError(
                f"A trainer needs a gradient, and has none for the loss {self._loss_name!r} of task {self.name!r}. "
                f"Use an algorithm without a trainer, such as auto, or the loss {' or '.join(LOSSES)}."
            )
        if self.device != CPU:
            raise EvoframeError(
                f"Trainers run on the CPU alone, and task {self.name!r} is on the {self.device} device."
            )
        start, rows = self.network(solution), self.train.standardised if standardise else self.train
        if held_out and self.validation:
            rows = self.validation.standardise_by(*self.train.moments) if standardise else self.validation
        if emphasis is not None:
            rows = replace(rows, weights=rows.weights * emphasis)
        shape = start.architecture
        objective = network_objective(shape, followed, rows, allowance, key, **settings)
        if not standardise:
            return Descent(objective, start.weights.copy(), partial(self._as_solution, start))
        point = self.standardised(shape, start.weights)
        return Descent(objective, point, lambda end: self._as_solution(start, self.unstandardised(shape, end)))

    def standardised(self, shape: Architecture, weights: ArrayLike) -> Floats:
        """Return flat weights that compute, from standardised inputs, what these compute from the inputs as given."""
        return shape.for_inputs(weights, *self.train.moments)

    def unstandardised(self, shape: Architecture, weights: ArrayLike) -> Floats:
        mean, deviation = self.train.moments
        return shape.for_inputs(weights, -mean / deviation, 1 / deviation)

    def scores(self, solution: Any) -> dict[str, float]:
        """Return accuracy or R² on each set of rows, and the task's loss too if it is not one that trainers know."""
        network = self.network(solution)
        scores = {name: _score(network, rows) for name, rows in self._scored_rows().items()}
        return scores | {name: self._loss_of(network, rows) for name, rows in self._rows_with_own_score().items()}

    def metrics(self) -> dict[str, int]:
        return dict.fromkeys(self._scored_rows(), -1) | dict.fromkeys(self._rows_with_own_score(), self.sign)

    def save_solution(self, solution: Any) -> dict[str, Any]:
        return self.network(solution).to_dict()

    def load_solution(self, saved: dict[str, Any]) -> Network:
        return Network.from_dict(saved)

    def held_out(self) -> dict[str, Any]:
        return {"test rows": _as_arrays(self.test)}

    @property
    def _loss_name(self) -> str:
        return self.loss if isinstance(self.loss, str) else name_of(self.loss)

    def _loss_of(self, network: Network, rows: Rows) -> float:
        return scorer(self.loss, rows, self.positive)(network.architecture, network.weights[None]).item()

    def _scored_rows(self) -> dict[str, Rows]:
        return self._rows_for("r2" if self.classes is None else "accuracy")

    def _rows_with_own_score(self) -> dict[str, Rows]:
        if self.loss in LOSSES:
            return {}
        return self._rows_for(self.loss.replace("-", "_") if isinstance(self.loss, str) else "loss")

    def _rows_for(self, metric: str) -> dict[str, Rows]:
        parts = {"train": self.train, "validation": self.validation, "test": self.test}
        return {f"{role}_{metric}": rows for role, rows in parts.items() if rows is not None}

    def _identity(self, sizes: str | None, activation: str, output: str) -> dict[str, Any]:
        data = {"training rows": _as_arrays(self.train), "validation rows": _as_arrays(self.validation)}
        loss = {"loss": self.loss if isinstance(self.loss, str) else "a function"}
        positive = {"positive class": self.positive if self.loss == "f1" else None}
        return {"sizes": sizes, "activation": activation, "output": output, **loss, **positive, **data}


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkTask(_FittingTask, WeightsTask):
    """Find the weights of a given architecture. A solution is a row of flat weights."""

    description = "a network of a given architecture"

    def network(self, solution: ArrayLike) -> Network:
        return Network(self.architecture, solution, self.classes, self.features)

    def start_from(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw small weights that suit where the inputs lie."""
        limits = self.architecture.initial_limits
        return self.unstandardised(self.architecture, rng.uniform(-limits, limits, (count, len(limits))))

    @property
    def joint_evaluation(self) -> "type[_JointLosses] | None":
        is_ours = not self._users_code
        return _JointLosses if is_ours and self.device == CPU and self.loss not in CLASS_SCORES else None

    def on_device(self, device: str) -> "NetworkTask":
        check_device(device, self.architecture, self.loss)
        return replace(self, device=device)

    def identity(self) -> dict[str, Any]:
        return self._identity(str(self.architecture), self.architecture.activation, self.architecture.output)

    def _as_solution(self, start: Network, weights: Floats) -> Floats:
        return weights

    def _losses(self, solutions: ArrayLike, rows: Rows) -> Reals:
        if self.device != CPU:
            return losses_on(self.device, self.architecture, self.loss, rows, self._weights(solutions))
        return scorer(self.loss, rows, self.positive)(self.architecture, self._weights(solutions))


class _JointLosses:
    """Evaluates several tasks in one call, since small ones can fill the threads only together."""

    def __init__(self, tasks: Sequence[NetworkTask]) -> None:
        self._tables = [task.train.tiled for task in tasks]
        self._kinds = [workload_of(task.architecture, task.loss, task.train.tiled) for task in tasks]

    def __call__(self, batches: Sequence[Solutions]) -> list[Reals]:
        populations = [np.ascontiguousarray(batch, np.float32) for batch in batches]
        losses = population_losses(self._kinds, populations, self._tables)
        if len(populations) == 1:
            return [losses]
        ends = accumulate(map(len, populations), initial=0)
        return [losses[start:end] for start, end in pairwise(ends)]


@dataclass(eq=False, repr=False, kw_only=True)
class OpenNetworkTask(_FittingTask):
    """Find an architecture and its weights. A solution is a `Network`."""

    activation: str
    output: str

    default_encoding = "hybrid"
    description = "a network of open architecture (hidden=None)"

    def architecture(self, hidden: Iterable[int]) -> Architecture:
        return Architecture((self.train.X.shape[1], *hidden, self.train.targets.shape[1]), self.activation, self.output)

    def network(self, solution: Network) -> Network:
        if not isinstance(solution, Network):
            raise EvoframeError(f"The solutions of task {self.name!r} are ef.Network objects, not {solution!r:.80}.")
        return solution

    def load_batch(self, saved: Sequence[dict[str, Any]]) -> list[Network]:
        return list(map(Network.from_dict, saved))

    def _read_start(self, given: Any) -> list[Network]:
        networks = list(map(self.network, [given] if isinstance(given, Network) else given))
        for each in networks:
            if each.architecture.sizes != self.architecture(each.architecture.hidden).sizes:
                raise EvoframeError(f"A start of task {self.name!r} has other inputs or outputs: {each}.")
        return networks

    def describe(self, solution: Network) -> dict[str, str]:
        return {"network": str(solution.architecture)}

    def identity(self) -> dict[str, Any]:
        return self._identity(None, self.activation, self.output)

    def _as_solution(self, start: Network, weights: Floats) -> Network:
        trained = copy.copy(start)
        trained.weights = weights
        return trained

    def _losses(self, solutions: Sequence[Network], rows: Rows) -> Reals:
        networks, score = list(map(self.network, solutions)), scorer(self.loss, rows, self.positive)

        def loss(member: int) -> float:
            return score(networks[member].architecture, networks[member].weights[None]).item()

        work = len(rows) * sum(len(network.weights) for network in networks)
        # A user's function may not be safe on threads.
        return np.array(map_on_threads(loss, len(networks), 0 if callable(self.loss) else work), np.float64)


def _as_arrays(rows: Rows | None) -> list[NDArray[Any]] | None:
    return None if rows is None else [rows.X, rows.targets, rows.weights]


def _score(network: Network, rows: Rows) -> float:
    predicted = network.predict(rows.X)
    if network.classes is not None:
        return float(np.average(predicted == rows.y, weights=rows.weights))
    from sklearn.metrics import r2_score

    return float(r2_score(rows.y, predicted, sample_weight=rows.weights))
