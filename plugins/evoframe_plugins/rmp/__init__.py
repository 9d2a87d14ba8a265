"""Strategies for the random mating probability."""

from typing import Any

import evoframe as ef
from evoframe_plugins.rmp.fixed import Fixed
from evoframe_plugins.rmp.mixture import MixtureLikelihood
from evoframe_plugins.rmp.success_history import SuccessHistory


@ef.hookimpl
def register_rmp_strategies() -> dict[str, Any]:
    return {"fixed": Fixed, "success-history": SuccessHistory, "mfea2": MixtureLikelihood}
