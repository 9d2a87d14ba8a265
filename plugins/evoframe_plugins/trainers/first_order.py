"""Trainers that take a step of set size for each batch."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import evoframe as ef
from evoframe_plugins.trainers.base import GradientTrainer, Method, Vector

_MOMENTUM, _NESTEROV, _ADAPTIVE, _ADAM = range(4)
_STEPS = 0  # Its place among the remembered numbers.
_EPSILON = 1e-8
_TINY = 1e-30  # Keeps the averages of a dead unit from turning subnormal, which many CPUs handle slowly.


@dataclass(kw_only=True)
class _FirstOrder(GradientTrainer):
    learning_rate: float | None = None
    """None takes the genome's, if it has one, and else the trainer's usual rate."""
    decay: float = 0.0
    """Step t has the rate learning_rate / (1 + decay t)."""

    vectors: ClassVar[int] = 2
    usual_rate: ClassVar[float]

    def __post_init__(self) -> None:
        super().__post_init__()
        ef.check_number("learning_rate", self.learning_rate, 0, optional=True)
        ef.check_number("decay", self.decay, 0)
        for name in {"momentum", "beta1", "beta2"} & set(vars(self)):
            ef.check_number(name, getattr(self, name), 0, 0.999999)

    def _method(
        self, rule: int, beta1: float = 0, beta2: float = 0, shrink: float = 0
    ) -> tuple[Method, tuple[Any, ...]]:
        """`beta1` is what is kept of past gradients, and `beta2` of their squares."""
        rate = self.usual_rate if self.learning_rate is None else self.learning_rate
        return descend, (rule, *map(float, (rate, self.decay, beta1, beta2, shrink)))


@dataclass(kw_only=True)
class GD(_FirstOrder):
    """Gradient descent on all rows at once."""

    momentum: float = 0.0
    nesterov: bool = False
    usual_rate: ClassVar[float] = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        ef.check_choice("nesterov", self.nesterov, (False, True))

    def method(self) -> tuple[Method, tuple[Any, ...]]:
        return self._method(_NESTEROV if self.nesterov else _MOMENTUM, self.momentum)


@dataclass(kw_only=True)
class SGD(GD):
    """Gradient descent on minibatches."""

    batch_size: int | None = 32


@dataclass(kw_only=True)
class Momentum(SGD):
    """Gradient descent on minibatches, with momentum."""

    momentum: float = 0.9
    usual_rate: ClassVar[float] = 0.1


@dataclass(kw_only=True)
class Nesterov(Momentum):
    """Gradient descent on minibatches, with Nesterov's momentum."""

    nesterov: bool = True


@dataclass(kw_only=True)
class Adagrad(_FirstOrder):
    """Divides each weight's step by the root of its summed squared gradients."""

    batch_size: int | None = 32
    usual_rate: ClassVar[float] = 0.1

    def method(self) -> tuple[Method, tuple[Any, ...]]:
        return self._method(_ADAPTIVE, beta2=1)


@dataclass(kw_only=True)
class RMSprop(_FirstOrder):
    """Divides each weight's step by the root of a running mean of its squared gradients."""

    batch_size: int | None = 32
    beta2: float = 0.9
    usual_rate: ClassVar[float] = 0.01

    def method(self) -> tuple[Method, tuple[Any, ...]]:
        return self._method(_ADAPTIVE, beta2=self.beta2)


@dataclass(kw_only=True)
class Adam(_FirstOrder):
    """Adam. Its weight decay is decoupled from the gradient, as in AdamW."""

    batch_size: int | None = 32
    beta1: float = 0.9
    beta2: float = 0.999
    usual_rate: ClassVar[float] = 0.01

    def penalty(self) -> float:
        return 0

    def method(self) -> tuple[Method, tuple[Any, ...]]:
        return self._method(_ADAM, self.beta1, self.beta2, self.weight_decay or 0)


@ef.jitable
def descend(
    objective: ef.Objective,
    point: Vector,
    vectors: Vector,
    numbers: Vector,
    epochs: int,
    rule: int,
    initial_rate: float,
    decay: float,
    beta1: float,
    beta2: float,
    shrink: float,
) -> None:
    gradient = np.empty_like(point)
    for _ in range(epochs * objective.batches):
        objective.next_batch()
        if not math.isfinite(objective.gradient(point, gradient)):
            point[0] = np.nan
            return
        rate = initial_rate / (1 + decay * numbers[_STEPS])
        numbers[_STEPS] += 1
        if rule == _ADAM:
            _adam_step(point, gradient, vectors[0], vectors[1], rate, beta1, beta2, shrink, numbers[_STEPS])
        elif rule == _ADAPTIVE:
            added = 1 - beta2 if beta2 < 1 else 1.0  # RMSprop averages, and Adagrad sums.
            _adaptive_step(point, gradient, vectors[0], rate, beta2, added)
        else:
            _momentum_step(point, gradient, vectors[0], rate, beta1, rule == _NESTEROV)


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
    point: Vector,
    gradient: Vector,
    mean: Vector,
    squares: Vector,
    rate: float,
    beta1: float,
    beta2: float,
    shrink: float,
    step: float,
) -> None:
    real = point.dtype.type
    correction = math.sqrt(1 - beta2**step)
    stride = real(rate * correction / (1 - beta1**step))
    epsilon = real(_EPSILON * correction)
    for i in range(len(point)):
        mean[i] = real(beta1) * mean[i] + real(1 - beta1) * (gradient[i] + real(_TINY))
        squares[i] = real(beta2) * squares[i] + real(1 - beta2) * (gradient[i] * gradient[i] + real(_TINY))
        point[i] = real(1 - rate * shrink) * point[i] - stride * mean[i] / (np.sqrt(squares[i]) + epsilon)
