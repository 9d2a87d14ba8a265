"""This plugin offers compiled environments, and the problems of finding their policies."""

from functools import partial
from typing import Any

import evoframe as ef
from evoframe_plugins.environments.classic_control import Acrobot, CartPole, DoublePole, MountainCar, Pendulum
from evoframe_plugins.environments.problems import make_problem

_SHORT_LENGTHS = 0.45, 0.5, 0.55, 0.6, 0.65, 0.7  # These are from the MFEA-II paper.
_DOUBLE_POLE_NETWORK = {"hidden": ((10,),), "biases": False}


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
        "cartpole": make_problem("cartpole", CartPole, "half_length", (0.5, 0.75, 1.0)),
        "acrobot": make_problem("acrobot", Acrobot, "lower_mass", (1.0, 0.9, 0.8)),
        "pendulum": make_problem("pendulum", Pendulum, "max_torque", (2.0, 3.0, 4.0)),
        "mountain-car": make_problem("mountain-car", MountainCar, "power", (0.0015, 0.00175, 0.002)),
        "double-pole": make_problem("double-pole", DoublePole, "short_length", _SHORT_LENGTHS, **_DOUBLE_POLE_NETWORK),
        "policies": partial(ef.policy_tasks, environments="cartpole"),
    }
