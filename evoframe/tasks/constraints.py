"""Reads a task's constraints in each form that users give them."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from evoframe.errors import EvoframeError, check_number
from evoframe.tasks.outcomes import Values, as_reals

Constraint: TypeAlias = Callable[..., Any] | bool | None
"""A function of what the objective takes, or True if the objective returns these too."""


class Constraints:
    """Holds inequalities g ≤ 0, and equalities |h| ≤ tolerance. Their roles are "constraints" and "equalities"."""

    def __init__(self, inequalities: Constraint, equalities: Constraint, tolerance: float) -> None:
        check_number("tolerance", tolerance, 0)
        given = {"constraints": inequalities, "equalities": equalities}
        for role, constraint in given.items():
            if not (constraint is None or isinstance(constraint, bool) or callable(constraint)):
                raise EvoframeError(
                    f"{role} must be one function that gives a column for each, "
                    f"or True if the objective returns them too, not {constraint!r:.80}."
                )
        self.tolerance = tolerance
        self.roles = [role for role, constraint in given.items() if constraint]
        self.functions = {role: constraint for role, constraint in given.items() if callable(constraint)}
        self.returned = [role for role in self.roles if role not in self.functions]
        """The roles whose values the objective returns with its own."""

    def split(self, returned: Any, task: str, *, may_hold_all: bool = False) -> tuple[Any, dict[str, Any]]:
        """Separate the objective's values from what came with them. `tell` may also give what functions would."""
        length = len(returned) if isinstance(returned, tuple) else None
        if may_hold_all and self.roles and length == 1 + len(self.roles) and np.ndim(returned[0]):
            return returned[0], dict(zip(self.roles, returned[1:], strict=True))
        if not self.returned:
            return returned, {}
        if length != 1 + len(self.returned):
            raise EvoframeError(
                f"Task {task!r} needs a tuple (values, {', '.join(self.returned)}), and got {returned!r:.80}."
            )
        return returned[0], dict(zip(self.returned, returned[1:], strict=True))

    def columns(self, found: dict[str, Any], count: int, task: str) -> list[Values]:
        """Check the values that were found for each role, and return them all as inequalities."""
        columns: list[Values] = []
        for role in self.roles:
            table = as_reals(found[role], f"The {role} of task {task!r}")
            if np.asarray(found[role]).dtype == np.bool_:
                raise EvoframeError(
                    f"The {role} of task {task!r} gave True and False. They must be numbers that say how far off "
                    "a solution is, such as stress - limit, which is at most 0 where it is allowed."
                )
            if table.ndim not in (1, 2) or len(table) != count or isinstance(found[role], tuple):
                raise EvoframeError(
                    f"The {role} of task {task!r} need a row for each of {count} solutions and a column for each, "
                    f"as from np.column_stack, and got shape {table.shape}."
                )
            table = table.reshape(count, -1)
            columns += [table] if role == "constraints" else [table - self.tolerance, -table - self.tolerance]
        return columns
