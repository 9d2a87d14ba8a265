"""Survival within a task."""

from typing import Any

import evoframe as ef
from evoframe_plugins.selection.classic import Tournament, elitist, one_to_one, roulette
from evoframe_plugins.selection.diverse import EliteAndStragglers, tiers
from evoframe_plugins.selection.niches import NSGA3
from evoframe_plugins.selection.pareto import nsga2
from evoframe_plugins.selection.spea2 import SPEA2


@ef.hookimpl
def register_selections() -> dict[str, Any]:
    return {
        "elitist": elitist,
        "tournament": Tournament,
        "roulette": roulette,
        "one-to-one": one_to_one,
        "mgadnn": EliteAndStragglers,
        "tiers": tiers,
        "nsga2": nsga2,
        "spea2": SPEA2,
        "nsga3": NSGA3,
    }
