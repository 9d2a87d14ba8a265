"""Crossovers and mutations."""

from typing import Any

import evoframe as ef
from evoframe_plugins.operators.differential import DifferentialCrossover
from evoframe_plugins.operators.hybrid import HybridMutation, one_point
from evoframe_plugins.operators.polynomial import PolynomialMutation
from evoframe_plugins.operators.sbx import SBX


@ef.hookimpl
def register_crossovers() -> dict[str, Any]:
    return {"sbx": SBX, "de": DifferentialCrossover, "one-point": one_point}


@ef.hookimpl
def register_mutations() -> dict[str, Any]:
    return {"polynomial": PolynomialMutation, "hybrid": HybridMutation}
