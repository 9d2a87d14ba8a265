"""Algorithms."""

from typing import Any

import evoframe as ef
from evoframe_plugins.algorithms.generational.mfde import MFDE
from evoframe_plugins.algorithms.generational.mfea import MFEA, MFEA2, MFEAUDA
from evoframe_plugins.algorithms.generational.single_task import DE, EA
from evoframe_plugins.algorithms.solvers.auto import Auto
from evoframe_plugins.algorithms.solvers.cma_solver import CmaSolver
from evoframe_plugins.algorithms.solvers.coordinate_search import CoordinateSearch
from evoframe_plugins.algorithms.solvers.limited_memory import LimitedMemory
from evoframe_plugins.algorithms.solvers.mtde_adkt import MTDEADKT
from evoframe_plugins.algorithms.solvers.mtes_kg import MTESKG
from evoframe_plugins.algorithms.solvers.option_search import OptionSearch
from evoframe_plugins.algorithms.solvers.quasi_newton import QuasiNewton
from evoframe_plugins.algorithms.solvers.separate import CMAES, SHADE
from evoframe_plugins.algorithms.solvers.shade_solver import ShadeSolver
from evoframe_plugins.algorithms.solvers.swarms import ACO, PSO, WOA
from evoframe_plugins.algorithms.training.folds import Folds
from evoframe_plugins.algorithms.training.ga_overstep import GAOverstep
from evoframe_plugins.algorithms.training.gradient import Gradient
from evoframe_plugins.algorithms.training.memetic import Memetic
from evoframe_plugins.algorithms.training.mgadnn import GADNN, MGADNN


@ef.hookimpl
def register_algorithms() -> dict[str, Any]:
    return {
        "ea": EA,
        "de": DE,
        "mfea": MFEA,
        "mfea-uda": MFEAUDA,
        "mfea2": MFEA2,
        "mfde": MFDE,
        "shade": SHADE,
        "mtde-adkt": MTDEADKT,
        "cma-es": CMAES,
        "mtes-kg": MTESKG,
        "auto": Auto,
        "memetic": Memetic,
        "gradient": Gradient,
        "ga-overstep": GAOverstep,
        "mgadnn": MGADNN,
        "gadnn": GADNN,
        "folds": Folds,
        "pso": PSO,
        "woa": WOA,
        "aco": ACO,
    }


@ef.hookimpl
def register_solvers() -> dict[str, Any]:
    return {
        "quasi-newton": QuasiNewton,
        "coordinate-search": CoordinateSearch,
        "cma-es": CmaSolver,
        "shade": ShadeSolver,
        "option-search": OptionSearch,
        "l-bfgs": LimitedMemory,
    }
