"""What the built-in environments share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import evoframe as ef

Numbers = Sequence[Any]
Line = list[tuple[float, float]]


@dataclass(kw_only=True)
class Mechanism(ef.Environment):
    """Its constants are positive numbers."""

    may_be_zero: ClassVar[tuple[str, ...]] = ("gravity",)

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            ef.check_number(name, value, 0 if name in self.may_be_zero else 1e-6, 1_000_000)


def runge_kutta(slopes: Callable[[Numbers], Numbers], state: Numbers, seconds: float) -> Numbers:
    """One step of the classic fourth-order method."""

    def moved(rates: Numbers, time: float) -> Numbers:
        return [value + time * rate for value, rate in zip(state, rates, strict=True)]

    k1 = slopes(state)
    k2 = slopes(moved(k1, seconds / 2))
    k3 = slopes(moved(k2, seconds / 2))
    k4 = slopes(moved(k3, seconds))
    return moved([a + 2 * (b + c) + d for a, b, c, d in zip(k1, k2, k3, k4, strict=True)], seconds / 6)


def wrapped(angle: Any) -> Any:
    """Within ±π."""
    return (angle + math.pi) % math.tau - math.pi


def rod(foot: tuple[float, float], angle: float, length: float) -> Line:
    """The angle runs clockwise from straight up."""
    return [foot, (foot[0] + length * math.sin(angle), foot[1] + length * math.cos(angle))]


def cart_on_track(x: float, limit: float) -> list[Line]:
    corners = [(-0.25, 0), (0.25, 0), (0.25, -0.15), (-0.25, -0.15), (-0.25, 0)]
    return [[(-limit, -0.2), (limit, -0.2)], [(x + right, up) for right, up in corners]]
