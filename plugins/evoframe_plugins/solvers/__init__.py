"""Solvers optimise one task, as members of the portfolio of `auto`."""

from typing import Any

import evoframe as ef
from evoframe_plugins.solvers.bayesian.option_search import OptionSearch
from evoframe_plugins.solvers.cma.solver import CmaSolver
from evoframe_plugins.solvers.coordinate_search import CoordinateSearch, LooseCoordinateSearch
from evoframe_plugins.solvers.quasi_newton.bfgs import QuasiNewton
from evoframe_plugins.solvers.quasi_newton.l_bfgs import LimitedMemory
from evoframe_plugins.solvers.shade_solver import ShadeSolver


@ef.hookimpl
def register_solvers() -> dict[str, Any]:
    return {
        "quasi-newton": QuasiNewton,
        "coordinate-search": CoordinateSearch,
        "cma-es": CmaSolver,
        "shade": ShadeSolver,
        "option-search": OptionSearch,
        "l-bfgs": LimitedMemory,
        "loose-coordinate-search": LooseCoordinateSearch,
    }
