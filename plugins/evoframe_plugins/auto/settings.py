"""`auto` has the same settings for one objective and for several."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import evoframe as ef


@dataclass(kw_only=True)
class AutoSettings:
    encoding: ef.Spec | None = None
    constraint_rule: ef.Spec = "feasibility-first"
    transfer: bool = True
    solvers: Sequence[ef.Spec] = ()
    batch: int = 1
    """The fewest solutions in a task's generation, for an objective that is parallel in itself."""

    supports: ClassVar[frozenset[str]] = ef.Generational.supports  # Some of them through its stand-ins.

    def __post_init__(self) -> None:
        ef.check_choice("transfer", self.transfer, (True, False))
        ef.check_number("batch", self.batch, 1, 10_000, whole=True)
        if not isinstance(self.solvers, list | tuple) or not self.solvers:
            raise ef.EvoframeError(f"solvers must be a list, such as ['cma-es', 'shade'], not {self.solvers!r:.80}.")

    def settings(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def has_default_solvers(self) -> bool:
        return tuple(self.solvers) == type(self).solvers

    def delegate(self, recipe: str, cause: str, **settings: Any) -> ef.Spec:
        """Return a recipe to run in its place, with every setting passed on. Solvers cannot be, and are refused."""
        if not self.has_default_solvers():
            raise ef.EvoframeError(f"auto runs {recipe} on {cause}, which takes no solvers. Leave that setting out.")
        shared = {"encoding": self.encoding, "constraint_rule": self.constraint_rule, "population": self.batch}
        return {"name": recipe, **shared, **settings}


def is_combinatorial(task: ef.BaseTask) -> bool:
    return isinstance(task, ef.Task) and task.default_encoding in ("bits", "permutation")
