"""`auto` runs a portfolio of solvers on each task, and lets the tasks try each other's best points."""

from typing import Any

import evoframe as ef
from evoframe_plugins.auto.multi_objective import MoAuto
from evoframe_plugins.auto.single_objective import Auto


@ef.hookimpl
def register_algorithms() -> dict[str, Any]:
    return {"auto": Auto, "mo-auto": MoAuto}
