"""This plugin offers the gradient trainers."""

from typing import Any

import evoframe as ef
from evoframe_plugins.trainers.auto import Auto
from evoframe_plugins.trainers.first_order import GD, SGD, Adagrad, Adam, EarlyStopping, Momentum, Nesterov, RMSprop
from evoframe_plugins.trainers.levenberg_marquardt import LevenbergMarquardt
from evoframe_plugins.trainers.overstep import Overstep, minimize_overstep
from evoframe_plugins.trainers.quasi_newton import LBFGS, ConjugateGradient

__all__ = ["minimize_overstep"]


@ef.hookimpl
def register_trainers() -> dict[str, Any]:
    return {
        "gd": GD,
        "sgd": SGD,
        "momentum": Momentum,
        "nesterov": Nesterov,
        "adagrad": Adagrad,
        "rmsprop": RMSprop,
        "adam": Adam,
        "conjugate-gradient": ConjugateGradient,
        "lbfgs": LBFGS,
        "levenberg-marquardt": LevenbergMarquardt,
        "overstep": Overstep,
        "early-stopping": EarlyStopping,
        "auto": Auto,
    }
