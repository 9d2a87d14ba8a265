"""These are all the hooks. A plugin is a module or an object with some of these functions, each marked `@ef.hookimpl`.

A `register_*` hook returns a dict from names to parts. A part is a class whose constructor takes its
settings or, where it has one method and no state, a function whose further arguments are its settings.
`evoframe.parts.contracts` says what each kind must do.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import pluggy

if TYPE_CHECKING:
    from evoframe.search.result import Result
    from evoframe.search.search import Search

hookspec = pluggy.HookspecMarker("evoframe")
hookimpl = pluggy.HookimplMarker("evoframe")

Parts: TypeAlias = Mapping[str, Callable[..., Any]] | None


@hookspec
def register_encodings() -> Parts:
    """Offer ways to hold every task's solution in one genome."""


@hookspec
def register_crossovers() -> Parts:
    """Offer ways to make children from two or more parents."""


@hookspec
def register_mutations() -> Parts:
    """Offer ways to vary genomes one by one."""


@hookspec
def register_selections() -> Parts:
    """Offer ways to choose a task's survivors from its parents and children."""


@hookspec
def register_rmp_strategies() -> Parts:
    """Offer ways to set the random mating probability: how often parents of different tasks cross."""


@hookspec
def register_sources() -> Parts:
    """Offer ways to choose the task that each child learns from."""


@hookspec
def register_mappings() -> Parts:
    """Offer ways to carry genes over from one task to another."""


@hookspec
def register_constraint_rules() -> Parts:
    """Offer ways to weigh a solution's violation of its constraints against its cost."""


@hookspec
def register_trainers() -> Parts:
    """Offer ways to improve solutions locally while they are evaluated."""


@hookspec
def register_solvers() -> Parts:
    """Offer optimisers of one task, for the portfolio of `auto`."""


@hookspec
def register_algorithms() -> Parts:
    """Offer whole algorithms, as `ef.run` names them."""


@hookspec
def register_environments() -> Parts:
    """Offer subclasses of `ef.Environment`, as `ef.policy_tasks` names them."""


@hookspec
def register_devices() -> Parts:
    """Offer other hardware for tasks on rows, as `device=` names it. `evoframe.networks.devices` has the contract."""


@hookspec
def register_problems() -> Parts:
    """Offer functions from settings to a sequence of tasks, as `ef.load_problem` names them.

    A name may end in a whole-number setting: "parity<bits>" answers to "parity8".
    """


@hookspec
def upgrade_parts(saved: dict[str, Any], started: dict[str, Any], version: int) -> dict[str, Any] | None:
    """Upgrade the built-in parts in a checkpoint of an earlier format `version`, and return those that change.

    `saved` has each part's stored attributes by its role. `started` has a new run's, with a "name" and "settings".
    """


@hookspec
def run_started(search: Search) -> None:
    """Hear, before its first generation, that a new or resumed run has started."""


@hookspec
def generation_finished(search: Search) -> bool | None:
    """Hear of each generation, whose record is `search.history[-1]`. Return True to stop the run."""


@hookspec
def run_finished(result: Result) -> None:
    """Hear that the run has stopped, unless an error stopped it."""
