"""These rules weigh a violation of the constraints against a cost."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals


def feasibility_first(violations: Reals, task: int, progress: float) -> Reals:
    """Count any violation, however small (Deb, 2000)."""
    return violations


@dataclass
class Epsilon:
    """Violations up to ε count as none, and ε shrinks to 0 as the budget is spent (Takahama and Sakai, 2006)."""

    quantile: float = 0.2
    """The quantile of the first population's violations at which ε starts."""
    until: float = 0.8
    """The share of the budget at which ε is 0."""
    power: float = 5.0

    def __post_init__(self) -> None:
        ef.check_number("quantile", self.quantile, 0, 1)
        ef.check_number("until", self.until, 1e-6, 1)
        ef.check_number("power", self.power, 0)

    def start(self, context: ef.Context) -> None:
        self.state: dict[str, Any] = {"first": [None] * len(context.tasks)}

    def __call__(self, violations: Reals, task: int, progress: float) -> Reals:
        first, known = self.state["first"], violations[violations < np.inf]
        if first[task] is None and len(known):
            first[task] = float(np.quantile(known, self.quantile, method="lower"))
        left = max(1 - progress / self.until, 0)
        epsilon = (first[task] or 0) * left**self.power if left else 0
        return np.where(violations <= epsilon, 0, violations)


@ef.hookimpl
def register_constraint_rules() -> dict[str, Any]:
    return {"feasibility-first": feasibility_first, "epsilon": Epsilon}
