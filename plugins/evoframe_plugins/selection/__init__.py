"""Survival within a task."""

from typing import Any

import evoframe as ef
from evoframe_plugins.selection.classic import Tournament, elitist, one_to_one, roulette
from evoframe_plugins.selection.diverse import EliteAndStragglers, tiers


@ef.hookimpl
def register_selections() -> dict[str, Any]:
    return {
        "elitist": elitist,
        "tournament": Tournament,
        "roulette": roulette,
        "one-to-one": one_to_one,
        "mgadnn": EliteAndStragglers,
        "tiers": tiers,
    }
