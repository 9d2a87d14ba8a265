"""Poles to balance on a cart. Angles run from the upright."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from evoframe_plugins.environments.physics import Line, Mechanism, Numbers, cart_on_track, rod, runge_kutta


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
        turning = (self.gravity * sin - cos * push) / (4 / 3 * self.half_length - lever * cos**2)
        rates = velocity, push - lever * turning * cos, spin, turning
        x, velocity, angle, spin = (value + self.time_step * rate for value, rate in zip(state, rates, strict=True))
        has_failed = (abs(x) > self.max_position) | (abs(angle) > math.radians(self.max_degrees))
        return (x, velocity, angle, spin), 1, has_failed

    def draw(self, state: Numbers) -> list[Line]:
        x, _, angle, _ = state
        return [*cart_on_track(x, self.max_position), rod((x, 0), angle, 2 * self.half_length)]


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
            state = runge_kutta(partial(self._slopes, force=action[0]), state, self.time_step / 2)
        x, _, long_angle, _, short_angle, _ = state
        limit = math.radians(self.max_degrees)
        has_failed = (abs(x) > self.max_position) | (abs(long_angle) > limit) | (abs(short_angle) > limit)
        return state, np.where(has_failed, 0, 1), has_failed

    def _slopes(self, state: Numbers, force: Any) -> Numbers:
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
        slopes = [velocity, acceleration]
        for half, spin, cos, torque in poles:
            slopes += [spin, -0.75 / half * (acceleration * cos + torque)]
        return slopes

    def draw(self, state: Numbers) -> list[Line]:
        x, _, long_angle, _, short_angle, _ = state
        poles = rod((x - 0.1, 0), long_angle, self.long_length), rod((x + 0.1, 0), short_angle, self.short_length)
        return [*cart_on_track(x, self.max_position), *poles]
