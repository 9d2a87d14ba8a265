"""This plugin offers ways to choose the task that a child learns from, and to map genes between tasks."""

from typing import Any

import evoframe as ef
from evoframe_plugins.transfer.mappings import CovarianceAlignment, MeanShift, identity
from evoframe_plugins.transfer.sources import SuccessDriven, Uniform


@ef.hookimpl
def register_sources() -> dict[str, Any]:
    return {"uniform": Uniform, "success-driven": SuccessDriven}


@ef.hookimpl
def register_mappings() -> dict[str, Any]:
    return {"identity": identity, "mean-shift": MeanShift, "covariance-alignment": CovarianceAlignment}
