"""Crossovers and mutations."""

from typing import Any

import evoframe as ef
from evoframe_plugins.operators.bounded import BoundedPolynomial, BoundedSBX
from evoframe_plugins.operators.differential import DifferentialCrossover
from evoframe_plugins.operators.discrete import BitFlip, Inversion, order_crossover, uniform_crossover
from evoframe_plugins.operators.hybrid import HybridMutation, one_point
from evoframe_plugins.operators.polynomial import PolynomialMutation
from evoframe_plugins.operators.sbx import SBX


@ef.hookimpl
def register_crossovers() -> dict[str, Any]:
    return {
        "sbx": SBX,
        "de": DifferentialCrossover,
        "one-point": one_point,
        "uniform": uniform_crossover,
        "order": order_crossover,
        "bounded-sbx": BoundedSBX,
    }


@ef.hookimpl
def register_mutations() -> dict[str, Any]:
    return {
        "polynomial": PolynomialMutation,
        "hybrid": HybridMutation,
        "bit-flip": BitFlip,
        "inversion": Inversion,
        "bounded-polynomial": BoundedPolynomial,
    }
