"""This plugin offers the built-in crossovers and mutations."""

from typing import Any

import evoframe as ef
from evoframe_plugins.operators.crossovers import (
    SBX,
    BoundedSBX,
    DifferentialCrossover,
    OnePoint,
    OrderCrossover,
    UniformCrossover,
)
from evoframe_plugins.operators.mutations import (
    BitFlip,
    BoundedPolynomial,
    HybridMutation,
    Inversion,
    PolynomialMutation,
)


@ef.hookimpl
def register_crossovers() -> dict[str, Any]:
    return {
        "sbx": SBX,
        "de": DifferentialCrossover,
        "one-point": OnePoint,
        "uniform": UniformCrossover,
        "order": OrderCrossover,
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
