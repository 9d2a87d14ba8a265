"""Algorithms for several objectives."""

from typing import Any

import evoframe as ef
from evoframe_plugins.algorithms.pareto.loose_coordinates import LooseCoordinateSearch
from evoframe_plugins.algorithms.pareto.mo_auto import MoAuto
from evoframe_plugins.algorithms.pareto.mtde_mkta import MTDEMKTA
from evoframe_plugins.algorithms.pareto.nsga2 import MOMFEA, MOMFEA2, NSGA2
from evoframe_plugins.algorithms.pareto.operators import BoundedPolynomial, BoundedSBX


@ef.hookimpl
def register_algorithms() -> dict[str, Any]:
    return {"nsga2": NSGA2, "mo-mfea": MOMFEA, "mo-mfea2": MOMFEA2, "mtde-mkta": MTDEMKTA, "mo-auto": MoAuto}


@ef.hookimpl
def register_solvers() -> dict[str, Any]:
    return {"loose-coordinate-search": LooseCoordinateSearch}


@ef.hookimpl
def register_crossovers() -> dict[str, Any]:
    return {"bounded-sbx": BoundedSBX}


@ef.hookimpl
def register_mutations() -> dict[str, Any]:
    return {"bounded-polynomial": BoundedPolynomial}
