"""Compiled environments, and the problems of finding their policies."""

from functools import partial
from typing import Any

import evoframe as ef
from evoframe_plugins.environments.poles import CartPole, DoublePole
from evoframe_plugins.environments.problems import family
from evoframe_plugins.environments.swings import Acrobot, MountainCar, Pendulum

_SHORT_LENGTHS = 0.45, 0.5, 0.55, 0.6, 0.65, 0.7  # The MFEA-II paper's.


@ef.hookimpl
def register_environments() -> dict[str, Any]:
    return {
        "cartpole": CartPole,
        "acrobot": Acrobot,
        "pendulum": Pendulum,
        "mountain-car": MountainCar,
        "double-pole": DoublePole,
    }


@ef.hookimpl
def register_problems() -> dict[str, Any]:
    return {
        "cartpole": family("cartpole", CartPole, "half_length", (0.5, 0.75, 1.0)),
        "acrobot": family("acrobot", Acrobot, "lower_mass", (1.0, 0.9, 0.8)),
        "pendulum": family("pendulum", Pendulum, "max_torque", (2.0, 3.0, 4.0)),
        "mountain-car": family("mountain-car", MountainCar, "power", (0.0015, 0.00175, 0.002)),
        "double-pole": family("double-pole", DoublePole, "short_length", _SHORT_LENGTHS, hidden=((10,),), biases=False),
        "policies": partial(ef.policy_tasks, environments="cartpole"),
    }
