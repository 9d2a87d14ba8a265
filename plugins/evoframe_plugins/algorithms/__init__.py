"""These are the published algorithms, and those that train networks."""

from typing import Any

import evoframe as ef
from evoframe_plugins.algorithms.controls import CMAES, SHADE
from evoframe_plugins.algorithms.folds import Folds
from evoframe_plugins.algorithms.ga_overstep import GAOverstep
from evoframe_plugins.algorithms.gradient import Gradient
from evoframe_plugins.algorithms.memetic import Memetic
from evoframe_plugins.algorithms.mfde import MFDE
from evoframe_plugins.algorithms.mfea import MFEA, MFEA2, MFEAUDA
from evoframe_plugins.algorithms.mgadnn import GADNN, MGADNN
from evoframe_plugins.algorithms.mtde_adkt import MTDEADKT
from evoframe_plugins.algorithms.mtde_mkta import MTDEMKTA
from evoframe_plugins.algorithms.mtes_kg import MTESKG
from evoframe_plugins.algorithms.nsga2 import MOMFEA, MOMFEA2, NSGA2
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
        "memetic": Memetic,
        "gradient": Gradient,
        "ga-overstep": GAOverstep,
        "mgadnn": MGADNN,
        "gadnn": GADNN,
        "folds": Folds,
        "pso": PSO,
        "woa": WOA,
        "aco": ACO,
        "nsga2": NSGA2,
        "mo-mfea": MOMFEA,
        "mo-mfea2": MOMFEA2,
        "mtde-mkta": MTDEMKTA,
    }
