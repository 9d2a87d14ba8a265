"""Algorithms."""

from typing import Any

import evoframe as ef
from evoframe_plugins.algorithms.mfea import MFEA, MFEAUDA
from evoframe_plugins.algorithms.single_task import DE, EA


@ef.hookimpl
def register_algorithms() -> dict[str, Any]:
    return {"ea": EA, "de": DE, "mfea": MFEA, "mfea-uda": MFEAUDA}
