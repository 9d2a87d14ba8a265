"""Algorithms."""

from typing import Any

import evoframe as ef
from evoframe_plugins.algorithms.auto import Auto
from evoframe_plugins.algorithms.folds import Folds
from evoframe_plugins.algorithms.ga_overstep import GAOverstep
from evoframe_plugins.algorithms.gradient import Gradient
from evoframe_plugins.algorithms.memetic import Memetic
from evoframe_plugins.algorithms.mfde import MFDE
from evoframe_plugins.algorithms.mfea import MFEA, MFEA2, MFEAUDA
from evoframe_plugins.algorithms.mgadnn import GADNN, MGADNN
from evoframe_plugins.algorithms.mtde_adkt import MTDEADKT
from evoframe_plugins.algorithms.mtes_kg import MTESKG
from evoframe_plugins.algorithms.separate import CMAES, SHADE
from evoframe_plugins.algorithms.single_task import DE, EA
from evoframe_plugins.algorithms.swarms import ACO, PSO, WOA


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
