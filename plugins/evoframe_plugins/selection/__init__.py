"""This plugin offers the selections, which choose the survivors within a task."""

from typing import Any

import evoframe as ef
from evoframe_plugins.selection.multi_objective import NSGA3, SPEA2, nsga2
from evoframe_plugins.selection.single_objective import EliteAndRanked, Tournament, elitist, one_to_one, roulette, tiers


@ef.hookimpl
def register_selections() -> dict[str, Any]:
    return {
        "elitist": elitist,
        "tournament": Tournament,
        "roulette": roulette,
        "one-to-one": one_to_one,
        "mgadnn": EliteAndRanked,
        "tiers": tiers,
        "nsga2": nsga2,
        "spea2": SPEA2,
        "nsga3": NSGA3,
    }
