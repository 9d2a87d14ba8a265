"""From the state that revision 1 of these algorithms saved to today's records."""

import numpy as np

from evoframe_plugins.auto.migration import Imports
from evoframe_plugins.auto.portfolio import Team
from evoframe_plugins.solvers.cma.cma import Cma
from evoframe_plugins.solvers.cma.solver import CmaSolver
from evoframe_plugins.solvers.revision_1 import cma, shade
from evoframe_plugins.solvers.shade import Shade
from evoframe_plugins.solvers.shade_solver import ShadeSolver
from evoframe_plugins.solvers.stagnation import Trail
from evoframe_plugins.solvers.stateful import State

_OLD_SHADE, _OLD_CMA = range(2)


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
