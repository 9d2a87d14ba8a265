"""Machines whose motor is too weak to lift them, so that they must swing."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from evoframe_plugins.environments.physics import Line, Mechanism, Numbers, rod, runge_kutta, wrapped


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
        cost = wrapped(angle) ** 2 + 0.1 * spin**2 + 0.001 * torque**2
        turning = 1.5 * self.gravity / self.length * np.sin(angle) + 3 / (self.mass * self.length**2) * torque
        spin = np.clip(spin + self.time_step * turning, -self.max_speed, self.max_speed)
        return (angle + self.time_step * spin, spin), -cost, False

    def draw(self, state: Numbers) -> list[Line]:
        circle = [rod((0, 0), angle, self.length)[1] for angle in np.linspace(0, math.tau, 61)]
        return [circle, rod((0, 0), -state[0], self.length)]


@dataclass(kw_only=True)
class Acrobot(Mechanism):
    """Swing the tip of two hanging links above a line, by a motor between them, as in Gymnasium's Acrobot-v1."""

    gravity: float = 9.8
    upper_length: float = 1.0
    upper_mass: float = 1.0
    lower_mass: float = 1.0
    upper_centre: float = 0.5
    """From the link's joint to its centre of mass."""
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
        slopes = partial(self._slopes, torque=self.torque * (action - 1))
        upper, lower, upper_spin, lower_spin = runge_kutta(slopes, state, self.time_step)
        upper_spin = np.clip(upper_spin, -self.max_upper_speed, self.max_upper_speed)
        lower_spin = np.clip(lower_spin, -self.max_lower_speed, self.max_lower_speed)
        is_up = np.cos(upper) + np.cos(upper + lower) < -1
        return (wrapped(upper), wrapped(lower), upper_spin, lower_spin), np.where(is_up, 0, -1), is_up

    def _slopes(self, state: Numbers, torque: Any) -> Numbers:
        """The two equations of motion are solved for the accelerations by Cramer's rule."""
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
        upper = rod((0, 0), math.pi - state[0], 1)  # The goal takes both links to be 1 long.
        return [[(-2, 1), (2, 1)], upper, rod(upper[1], math.pi - state[0] - state[1], 1)]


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
