"""From the state that revision 1 of these algorithms saved to today's records."""

import numpy as np

from evoframe_plugins.algorithms.solvers.cma import Cma
from evoframe_plugins.algorithms.solvers.cma_solver import CmaSolver
from evoframe_plugins.algorithms.solvers.exchange import Imports
from evoframe_plugins.algorithms.solvers.shade import Shade
from evoframe_plugins.algorithms.solvers.shade_solver import ShadeSolver
from evoframe_plugins.algorithms.solvers.stateful import State
from evoframe_plugins.algorithms.solvers.team import Team
from evoframe_plugins.algorithms.solvers.trail import Trail

_OLD_SHADE, _OLD_CMA = range(2)


def shade(old: State) -> State:
    return {
        "pool": old["pool"],
        "filled": old["filled"],
        "costs": old["costs"],
        "violations": np.where(old["costs"] < np.inf, 0.0, np.inf),
        "M_F": old["memory"][0],
        "M_CR": old["memory"][1],
        "k": old["cell"],
        "u": old["children"],
        "F": old["rates"][0],
        "CR": old["rates"][1],
        "won": old["won"],
    }


def cma(old: State) -> State:
    renamed = {"is_eager": "eager", "m": "mean", "g": "generation", "y": "steps", "x": "samples"}
    same = "size", "sigma", "C", "B", "D", "p_sigma", "p_c", "z"
    return {name: old[name] for name in same} | {name: old[was] for name, was in renamed.items()}


def boxed_cma(old: State) -> State:
    return cma(old) | {"ranking": old["ranking"], "foothold": old["mean"] if old["generation"] else None}


def take_over(team: Team, imports: Imports, old: State, shared: State, task: int) -> None:
    """Today's team for a task of `auto` goes on with the SHADE and the CMA-ES that it had, and their pending points."""
    briefing, ledger = team.briefing, team.ledger
    briefing.budget, briefing.spent = old["budget"], old["spent"]
    briefing.best, briefing.cost = old["best"], old["cost"]
    briefing.violation = 0.0 if old["cost"] < np.inf else np.inf
    ledger.is_settled, ledger.points, ledger.guests = True, old["points"], old["migrant_count"]
    own = len(ledger.points) - ledger.guests
    imports.sources = [shared["sources"][task]] * ledger.guests
    imports.helper = shared["helpers"][task]

    for at, solver in enumerate(team.solvers):
        if isinstance(solver, ShadeSolver):
            was = _OLD_SHADE
            solver.shade = Shade(**shade(old["shade"]))
        elif isinstance(solver, CmaSolver) and old["cma"]:
            was = _OLD_CMA
            solver.cma = Cma(**cma(old["cma"]))
            if shared["sizes"][task] and old["turn"] == was:
                solver.cma.z, solver.cma.y, solver.cma.x = solver.cma.z[:own], solver.cma.y[:own], solver.cma.x[:own]
                solver.screening.open(ledger.points[:own], is_modelled=False)
        else:
            continue
        solver.trail = Trail(levels=old["trails"][was], is_feasible=True)
        ledger.is_running[at] = True
        if old["turn"] == was:
            ledger.turns = [(at, own)]
