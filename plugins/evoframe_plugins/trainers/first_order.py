"""These trainers take a step of a set size for each batch."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

import evoframe as ef
from evoframe import Objective
from evoframe_plugins.trainers.base import GradientTrainer, MethodAndSettings, Vector, assign, combine

_MOMENTUM, _NESTEROV, _ADAPTIVE, _ADAM = range(4)
_STEPS = 0  # This is an index into a method's `numbers`.
_EPSILON = 1e-8
_TINY = 1e-30  # Keeps the averages of a dead unit from turning subnormal, which many CPUs handle slowly.
_RELATIVE_GAIN, _ABSOLUTE_GAIN = 1e-3, 1e-5  # Less than these together is no gain.


class _Rule(NamedTuple):
    """Says how to step. `beta1` is what is kept of past gradients, and `beta2` of their squares."""

    kind: int
    rate: float
    decay: float
    beta1: float
    beta2: float
    weight_decay: float


@dataclass(kw_only=True)
class _FirstOrder(GradientTrainer):
    learning_rate: float | None = None
    """The step size. None takes the genome's, if it has one, and else the trainer's default."""
    decay: float = 0.0
    """Step t has the rate learning_rate / (1 + decay t)."""

    vectors: ClassVar[int] = 2
    default_rate: ClassVar[float]

    def __post_init__(self) -> None:
        super().__post_init__()
        ef.check_number("learning_rate", self.learning_rate, 0, optional=True)
        ef.check_number("decay", self.decay, 0)
        for name in {"momentum", "beta1", "beta2"} & set(vars(self)):
            ef.check_number(name, getattr(self, name), 0, 0.999999)

    def _method(self, kind: int, beta1: float = 0, beta2: float = 0, weight_decay: float = 0) -> MethodAndSettings:
        rate = self.default_rate if self.learning_rate is None else self.learning_rate
        return _descend, (_Rule(kind, *map(float, (rate, self.decay, beta1, beta2, weight_decay))),)


@dataclass(kw_only=True)
class GD(_FirstOrder):
    """Descends the gradient of all rows at once."""

    momentum: float = 0.0
    nesterov: bool = False
    default_rate: ClassVar[float] = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        ef.check_choice("nesterov", self.nesterov, (False, True))

    def method(self) -> MethodAndSettings:
        return self._method(_NESTEROV if self.nesterov else _MOMENTUM, self.momentum)


@dataclass(kw_only=True)
class SGD(GD):
    """Descends the gradient of minibatches."""

    batch_size: int | None = 32


@dataclass(kw_only=True)
class Momentum(SGD):
    """Descends the gradient of minibatches, with momentum."""

    momentum: float = 0.9
    default_rate: ClassVar[float] = 0.1


@dataclass(kw_only=True)
class Nesterov(Momentum):
    """Descends the gradient of minibatches, with Nesterov's momentum."""

    nesterov: bool = True


@dataclass(kw_only=True)
class Adagrad(_FirstOrder):
    """Divides each weight's step by the root of its summed squared gradients."""

    batch_size: int | None = 32
    default_rate: ClassVar[float] = 0.1

    def method(self) -> MethodAndSettings:
        return self._method(_ADAPTIVE, beta2=1)


@dataclass(kw_only=True)
class RMSprop(_FirstOrder):
    """Divides each weight's step by the root of a running mean of its squared gradients."""

    batch_size: int | None = 32
    beta2: float = 0.9
    default_rate: ClassVar[float] = 0.01

    def method(self) -> MethodAndSettings:
        return self._method(_ADAPTIVE, beta2=self.beta2)


@dataclass(kw_only=True)
class Adam(_FirstOrder):
    """Runs Adam, with a weight decay that is decoupled from the gradient, as in AdamW."""

    batch_size: int | None = 32
    beta1: float = 0.9
    beta2: float = 0.999
    default_rate: ClassVar[float] = 0.01

    def penalty(self) -> float:
        return 0

    def method(self) -> MethodAndSettings:
        return self._method(_ADAM, self.beta1, self.beta2, self.weight_decay or 0)


@ef.jitable
def _descend(objective: Objective, point: Vector, vectors: Vector, numbers: Vector, epochs: int, rule: _Rule) -> None:
    gradient = np.empty_like(point)
    for _ in range(epochs * objective.batches):
        objective.next_batch()
        if not math.isfinite(objective.gradient(point, gradient)):
            point[0] = np.nan
            return
        rate = rule.rate / (1 + rule.decay * numbers[_STEPS])
        numbers[_STEPS] += 1
        if rule.kind == _ADAM:
            _adam_step(point, gradient, vectors[0], vectors[1], rate, rule, numbers[_STEPS])
        elif rule.kind == _ADAPTIVE:
            added = 1 - rule.beta2 if rule.beta2 < 1 else 1.0  # RMSprop averages, and Adagrad sums.
            _adaptive_step(point, gradient, vectors[0], rate, rule.beta2, added)
        else:
            _momentum_step(point, gradient, vectors[0], rate, rule.beta1, rule.kind == _NESTEROV)


# Each step casts its numbers to the weights' type: one float64 would halve the lanes.


@ef.kernel
def _momentum_step(
    point: Vector, gradient: Vector, velocity: Vector, rate: float, momentum: float, nesterov: bool
) -> None:
    real = point.dtype.type
    for i in range(len(point)):
        velocity[i] = real(momentum) * velocity[i] + (gradient[i] + real(_TINY))
        point[i] -= real(rate) * (gradient[i] + real(momentum) * velocity[i] if nesterov else velocity[i])


@ef.kernel
def _adaptive_step(point: Vector, gradient: Vector, squares: Vector, rate: float, kept: float, added: float) -> None:
    real = point.dtype.type
    for i in range(len(point)):
        squares[i] = real(kept) * squares[i] + real(added) * (gradient[i] * gradient[i] + real(_TINY))
        point[i] -= real(rate) * gradient[i] / (np.sqrt(squares[i]) + real(_EPSILON))


@ef.kernel(fastmath={"contract"})
def _adam_step(
    point: Vector, gradient: Vector, mean: Vector, squares: Vector, rate: float, rule: _Rule, step: float
) -> None:
    beta1, beta2, weight_decay = rule.beta1, rule.beta2, rule.weight_decay
    real = point.dtype.type
    correction = math.sqrt(1 - beta2**step)
    stride = real(rate * correction / (1 - beta1**step))
    epsilon = real(_EPSILON * correction)
    for i in range(len(point)):
        mean[i] = real(beta1) * mean[i] + real(1 - beta1) * (gradient[i] + real(_TINY))
        squares[i] = real(beta2) * squares[i] + real(1 - beta2) * (gradient[i] * gradient[i] + real(_TINY))
        point[i] = real(1 - rate * weight_decay) * point[i] - stride * mean[i] / (np.sqrt(squares[i]) + epsilon)


@dataclass(kw_only=True)
class EarlyStopping(Adam):
    """Runs Adam with a running average of its weights, and keeps the average that is best on the validation rows."""

    epochs: int = 200
    patience: int = 15
    """The number of epochs with no gain after which it stops."""
    averaging: float = 0.7
    """The share of the running average that each epoch keeps."""

    def __post_init__(self) -> None:
        super().__post_init__()
        ef.check_number("patience", self.patience, 1, whole=True)
        ef.check_number("averaging", self.averaging, 0, 0.999)

    def epoch_charge(self, task: Any) -> float:
        if not isinstance(task, ef.NetworkTask | ef.OpenNetworkTask) or task.validation is None:
            raise ef.EvoframeError(f"Early stopping needs validation rows, and task {task.name!r} has none.")
        return ef.GRADIENT_CHARGE

    def method(self, validation: Any = None) -> MethodAndSettings:
        _, (rule,) = super().method()
        return _descend_with_early_stopping, (validation, int(self.patience), float(self.averaging), rule)

    def method_for(self, task: Any, solution: Any) -> MethodAndSettings:
        held_out = task.descent(solution, math.inf, 0, standardise=self.standardise, held_out=True)
        return self.method(held_out.objective)


@ef.jitable
def _descend_with_early_stopping(
    objective: Objective,
    point: Vector,
    vectors: Vector,
    numbers: Vector,
    epochs: int,
    validation: Objective,
    patience: int,
    averaging: float,
    rule: _Rule,
) -> None:
    average, best = point.copy(), point.copy()
    lowest = math.inf
    waited = 0
    for epoch in range(epochs):
        _descend(objective, point, vectors, numbers, 1, rule)
        kept = min(averaging, epoch / (epoch + 3))
        combine(average, kept, average, 1 - kept, point)
        loss = validation.loss(average)
        has_gained = loss < lowest * (1 - _RELATIVE_GAIN) - _ABSOLUTE_GAIN
        waited = 0 if has_gained else waited + 1
        if loss < lowest:
            lowest = loss
            assign(best, 1.0, average)
        if waited >= patience or not math.isfinite(loss):
            break
    assign(point, 1.0, best)
