"""These are the classic control tasks. A "spin" is an angular velocity, and a pole's angle runs from the upright."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

import evoframe as ef

Numbers = Sequence[Any]
Line = list[tuple[float, float]]


@dataclass(kw_only=True)
class Mechanism(ef.Environment):
    """Checks that an environment's physical constants are positive numbers."""

    may_be_zero: ClassVar[tuple[str, ...]] = ("gravity",)

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            ef.check_number(name, value, 0 if name in self.may_be_zero else 1e-6, 1_000_000)


@dataclass(kw_only=True)
class CartPole(Mechanism):
    """Push a cart left or right to keep its pole up, as in Gymnasium's CartPole-v1."""

    gravity: float = 9.8
    cart_mass: float = 1.0
    pole_mass: float = 0.1
    half_length: float = 0.5
    force: float = 10.0
    time_step: float = 0.02
    max_position: float = 2.4
    max_degrees: float = 12.0

    actions = 2
    steps = 500
    scales = (2.4, 1, 0.2, 1)

    @property
    def goal(self) -> int:
        return self.steps

    def start(self, rng: Any) -> Numbers:
        return [rng.uniform(-0.05, 0.05) for _ in range(4)]

    def step(self, state: Numbers, action: Any, rng: Any) -> tuple[Numbers, Any, Any]:
        x, velocity, angle, spin = state
        sin, cos = np.sin(angle), np.cos(angle)
        mass = self.cart_mass + self.pole_mass
        lever = self.pole_mass * self.half_length / mass
        push = np.where(action == 1, self.force / mass, -self.force / mass) + lever * spin**2 * sin
        spin_rate = (self.gravity * sin - cos * push) / (4 / 3 * self.half_length - lever * cos**2)
        rates = velocity, push - lever * spin_rate * cos, spin, spin_rate
        x, velocity, angle, spin = (value + self.time_step * rate for value, rate in zip(state, rates, strict=True))
        has_failed = (abs(x) > self.max_position) | (abs(angle) > math.radians(self.max_degrees))
        return (x, velocity, angle, spin), 1, has_failed

    def draw(self, state: Numbers) -> list[Line]:
        x, _, angle, _ = state
        return [*_draw_cart(x, self.max_position), _draw_rod((x, 0), angle, 2 * self.half_length)]


@dataclass(kw_only=True)
class DoublePole(Mechanism):
    """Keep two poles up on one cart, by Wieland's equations. The closer their lengths, the harder it is."""

    short_length: float = 0.1
    long_length: float = 1.0
    mass_per_metre: float = 0.1
    cart_mass: float = 1.0
    gravity: float = 9.8
    pole_friction: float = 2e-6
    cart_friction: float = 5e-4
    force: float = 10.0
    time_step: float = 0.02
    max_position: float = 2.4
    max_degrees: float = 36.0
    start_degrees: float = 1.0

    steps = 100_000
    scales = (2.4, 2, 0.1, 0.5, 0.1, 0.5)
    may_be_zero: ClassVar[tuple[str, ...]] = ("gravity", "pole_friction", "cart_friction", "start_degrees")

    @property
    def actions(self) -> list[tuple[float, float]]:
        return [(-self.force, self.force)]

    @property
    def goal(self) -> int:
        return self.steps

    def start(self, rng: Any) -> Numbers:
        return 0, 0, math.radians(self.start_degrees), 0, 0, 0

    def step(self, state: Numbers, action: Any, rng: Any) -> tuple[Numbers, Any, Any]:
        for _ in range(2):
            state = _runge_kutta(partial(self._derivatives, force=action[0]), state, self.time_step / 2)
        x, _, long_angle, _, short_angle, _ = state
        limit = math.radians(self.max_degrees)
        has_failed = (abs(x) > self.max_position) | (abs(long_angle) > limit) | (abs(short_angle) > limit)
        return state, np.where(has_failed, 0, 1), has_failed

    def _derivatives(self, state: Numbers, force: Any) -> Numbers:
        velocity = state[1]
        push, inertia, poles = force - self.cart_friction * np.sign(velocity), self.cart_mass, []
        for length, angle, spin in (self.long_length, *state[2:4]), (self.short_length, *state[4:]):
            mass, half = self.mass_per_metre * length, length / 2
            sin, cos = np.sin(angle), np.cos(angle)
            torque = self.pole_friction / (mass * half) * spin - self.gravity * sin
            push += mass * half * spin**2 * sin + 0.75 * mass * cos * torque
            inertia += mass - 0.75 * mass * cos**2
            poles.append((half, spin, cos, torque))
        acceleration = push / inertia
        derivatives = [velocity, acceleration]
        for half, spin, cos, torque in poles:
            derivatives += [spin, -0.75 / half * (acceleration * cos + torque)]
        return derivatives

    def draw(self, state: Numbers) -> list[Line]:
        x, _, long_angle, _, short_angle, _ = state
        poles = (
            _draw_rod((x - 0.1, 0), long_angle, self.long_length),
            _draw_rod((x + 0.1, 0), short_angle, self.short_length),
        )
        return [*_draw_cart(x, self.max_position), *poles]


@dataclass(kw_only=True)
class Pendulum(Mechanism):
    """Swing a pendulum up and hold it there, as in Gymnasium's Pendulum-v1."""

    gravity: float = 10.0
    mass: float = 1.0
    length: float = 1.0
    max_torque: float = 2.0
    max_speed: float = 8.0
    time_step: float = 0.05

    steps = 200
    scales = (1, 1, 4)

    @property
    def actions(self) -> list[tuple[float, float]]:
        return [(-self.max_torque, self.max_torque)]

    def start(self, rng: Any) -> Numbers:
        return rng.uniform(-math.pi, math.pi), rng.uniform(-1, 1)

    def observe(self, state: Numbers) -> Numbers:
        angle, spin = state
        return np.cos(angle), np.sin(angle), spin

    def step(self, state: Numbers, action: Any, rng: Any) -> tuple[Numbers, Any, Any]:
        (angle, spin), (torque,) = state, action
        cost = _wrap_angle(angle) ** 2 + 0.1 * spin**2 + 0.001 * torque**2
        spin_rate = 1.5 * self.gravity / self.length * np.sin(angle) + 3 / (self.mass * self.length**2) * torque
        spin = np.clip(spin + self.time_step * spin_rate, -self.max_speed, self.max_speed)
        return (angle + self.time_step * spin, spin), -cost, False

    def draw(self, state: Numbers) -> list[Line]:
        circle = [_draw_rod((0, 0), angle, self.length)[1] for angle in np.linspace(0, math.tau, 61)]
        return [circle, _draw_rod((0, 0), -state[0], self.length)]


@dataclass(kw_only=True)
class Acrobot(Mechanism):
    """Swing the tip of two hanging links above a line, by a motor between them, as in Gymnasium's Acrobot-v1."""

    gravity: float = 9.8
    upper_length: float = 1.0
    upper_mass: float = 1.0
    lower_mass: float = 1.0
    upper_centre: float = 0.5
    """The distance from the link's joint to its centre of mass."""
    lower_centre: float = 0.5
    inertia: float = 1.0
    torque: float = 1.0
    max_upper_speed: float = 4 * math.pi
    max_lower_speed: float = 9 * math.pi
    time_step: float = 0.2

    actions = 3
    steps = 500
    goal = -85
    scales = (1, 1, 1, 1, 2, 4)

    def start(self, rng: Any) -> Numbers:
        return [rng.uniform(-0.1, 0.1) for _ in range(4)]

    def observe(self, state: Numbers) -> Numbers:
        upper, lower, upper_spin, lower_spin = state
        return np.cos(upper), np.sin(upper), np.cos(lower), np.sin(lower), upper_spin, lower_spin

    def step(self, state: Numbers, action: Any, rng: Any) -> tuple[Numbers, Any, Any]:
        derivatives = partial(self._derivatives, torque=self.torque * (action - 1))
        upper, lower, upper_spin, lower_spin = _runge_kutta(derivatives, state, self.time_step)
        upper_spin = np.clip(upper_spin, -self.max_upper_speed, self.max_upper_speed)
        lower_spin = np.clip(lower_spin, -self.max_lower_speed, self.max_lower_speed)
        is_up = np.cos(upper) + np.cos(upper + lower) < -1
        return (_wrap_angle(upper), _wrap_angle(lower), upper_spin, lower_spin), np.where(is_up, 0, -1), is_up

    def _derivatives(self, state: Numbers, torque: Any) -> Numbers:
        """Solve the two equations of motion for the accelerations, by Cramer's rule."""
        upper, lower, upper_spin, lower_spin = state
        coupling = self.lower_mass * self.upper_length * self.lower_centre
        bent, straight = coupling * np.sin(lower), coupling * np.cos(lower)
        m22 = self.lower_mass * self.lower_centre**2 + self.inertia
        m12 = m22 + straight
        m11 = self.upper_mass * self.upper_centre**2 + self.lower_mass * self.upper_length**2 + self.inertia
        m11 += m22 + 2 * straight
        upper_moment = self.upper_mass * self.upper_centre + self.lower_mass * self.upper_length
        upper_weight = self.gravity * upper_moment * np.sin(upper)
        lower_weight = self.gravity * self.lower_mass * self.lower_centre * np.sin(upper + lower)
        f1 = bent * lower_spin * (lower_spin + 2 * upper_spin) - upper_weight - lower_weight
        f2 = torque - bent * upper_spin**2 - lower_weight
        inverse = 1 / (m11 * m22 - m12**2)
        return upper_spin, lower_spin, (m22 * f1 - m12 * f2) * inverse, (m11 * f2 - m12 * f1) * inverse

    def draw(self, state: Numbers) -> list[Line]:
        upper = _draw_rod((0, 0), math.pi - state[0], 1)  # The goal takes both links to be 1 long.
        return [[(-2, 1), (2, 1)], upper, _draw_rod(upper[1], math.pi - state[0] - state[1], 1)]


@dataclass(kw_only=True)
class MountainCar(Mechanism):
    """Rock a car out of a valley on little fuel, as in Gymnasium's MountainCarContinuous-v0."""

    power: float = 0.0015
    gravity: float = 0.0025
    max_speed: float = 0.07
    goal_position: float = 0.45

    actions = ((-1, 1),)
    steps = 999
    goal = 93
    scales = (1, 0.02)

    def start(self, rng: Any) -> Numbers:
        return rng.uniform(-0.6, -0.4), 0

    def step(self, state: Numbers, action: Any, rng: Any) -> tuple[Numbers, Any, Any]:
        (x, velocity), (throttle,) = state, action
        velocity += self.power * throttle - self.gravity * np.cos(3 * x)
        velocity = np.clip(velocity, -self.max_speed, self.max_speed)
        x = np.clip(x + velocity, -1.2, 0.6)
        velocity = np.where((x <= -1.2) & (velocity < 0), 0, velocity)
        has_arrived = (x >= self.goal_position) & (velocity >= 0)
        return (x, velocity), 100 * has_arrived - 0.1 * throttle**2, has_arrived

    def draw(self, state: Numbers) -> list[Line]:
        def ground(x: float, above: float = 0) -> tuple[float, float]:
            return x, 0.45 * math.sin(3 * x) + above

        flag = [ground(self.goal_position), ground(self.goal_position, 0.15)]
        car = [ground(state[0] - 0.04, 0.04), ground(state[0] + 0.04, 0.04)]
        return [list(map(ground, np.linspace(-1.2, 0.6, 60))), flag, car]


def _runge_kutta(derivatives: Callable[[Numbers], Numbers], state: Numbers, seconds: float) -> Numbers:
    """Take one step of the classic fourth-order method."""

    def advance(rates: Numbers, time: float) -> Numbers:
        return [value + time * rate for value, rate in zip(state, rates, strict=True)]

    k1 = derivatives(state)
    k2 = derivatives(advance(k1, seconds / 2))
    k3 = derivatives(advance(k2, seconds / 2))
    k4 = derivatives(advance(k3, seconds))
    return advance([a + 2 * (b + c) + d for a, b, c, d in zip(k1, k2, k3, k4, strict=True)], seconds / 6)


def _wrap_angle(angle: Any) -> Any:
    """Return the same angle within ±π."""
    return (angle + math.pi) % math.tau - math.pi


def _draw_rod(foot: tuple[float, float], angle: float, length: float) -> Line:
    """Return a line from the foot, at an angle that runs clockwise from straight up."""
    return [foot, (foot[0] + length * math.sin(angle), foot[1] + length * math.cos(angle))]


def _draw_cart(x: float, limit: float) -> list[Line]:
    corners = [(-0.25, 0), (0.25, 0), (0.25, -0.15), (-0.25, -0.15), (-0.25, 0)]
    return [[(-limit, -0.2), (limit, -0.2)], [(x + right, up) for right, up in corners]]
