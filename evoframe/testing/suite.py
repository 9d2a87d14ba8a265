"""Runs the checks that suit a part, on every kind of task that it accepts."""

import traceback
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Flaky

from evoframe.errors import EvoframeError, EvoframeWarning, PartError, check_choice
from evoframe.networks.policies.building import policy_tasks
from evoframe.networks.task import NetworkTask
from evoframe.parts.contracts import Spec
from evoframe.parts.deap.operators import adapt_if_deap
from evoframe.parts.guards.base import Guard
from evoframe.parts.population import Population
from evoframe.parts.registry import BUILT_IN, KINDS, Entry, registry
from evoframe.parts.resolution import resolve
from evoframe.storage.identity import fingerprint
from evoframe.tasks.base import BaseTask, as_tasks
from evoframe.testing import properties
from evoframe.testing.scenarios import (
    Scenario,
    constrained_tasks,
    row_tasks,
    space_tasks,
    two_objective_tasks,
    usual_tasks,
    wide_tasks,
)

Check = Callable[[Scenario], None]
Choices = list[Sequence[BaseTask]]


class ConformanceError(AssertionError):
    """A part breaks its contract. The message says what to fix."""


class _Refusal(NamedTuple):
    reason: str
    had_started: bool


def check(
    kind: str,
    part: Spec,
    tasks: BaseTask | Iterable[BaseTask] | None = None,
    *,
    encoding: Spec | None = None,
    examples: int = 20,
) -> list[str]:
    """Raise ConformanceError unless the part keeps its contract. Return the names of the checks that it passed.

    Args:
        kind: Such as "rmp", "mutation" or "algorithm".
        part: As `ef.run` takes it: a name, a dict, a class, a function or an object.
        tasks: By default, small functions and networks. A part may refuse some of those, with ef.EvoframeError.
        encoding: To use with those tasks.
        examples: How many cases hypothesis draws for each check.
    """
    check_choice("kind", kind, KINDS)
    if kind == "device" and not isinstance(part, str):
        raise EvoframeError("Tasks know a device by its name, so register it, and give that name.")
    try:
        entry, made = resolve(kind, adapt_if_deap(kind, part))
    except PartError as error:
        raise ConformanceError(str(error)) from error
    checks = _checks(kind, examples)
    refusals: list[_Refusal | None] = []
    for choices in _task_choices(entry, made, tasks):
        refusals += [_try(entry, scenario, checks) for scenario in _scenarios(kind, part, choices, encoding)]
        if None in refusals:
            break
    else:
        # A refusal that came after the part had accepted its tasks says more than one of tasks that are not its kind.
        reason = max(filter(None, refusals), key=lambda refusal: refusal.had_started).reason
        raise EvoframeError(f"The {entry.label} could not be tried, so give tasks that suit it. {reason}")
    if kind == "problem" and _identity(made, encoding) != _identity(resolve(kind, part)[1], encoding):
        raise ConformanceError(f"The {entry.label} gives other tasks each time. Take a seed as a setting.")
    return list(checks)


def conformance(
    kind: str, part: Spec, tasks: BaseTask | Iterable[BaseTask] | None = None, *, encoding: Spec | None = None
) -> Callable[[], None]:
    """Make a test for pytest of `check`: `test_mine = conformance("rmp", Mine)`."""

    def test() -> None:
        check(kind, part, tasks, encoding=encoding)

    return test


def _scenarios(kind: str, part: Spec, choices: Choices, encoding: Spec | None) -> list[Scenario]:
    scenarios = [Scenario(kind, part, tasks, encoding) for tasks in choices]
    if kind in ("crossover", "mutation", "mapping"):
        scenarios += [replace(each, is_trained=True) for each in scenarios if isinstance(each.tasks[0], NetworkTask)]
    return scenarios


def _try(entry: Entry, scenario: Scenario, checks: dict[str, Check]) -> _Refusal | None:
    """Return None if the part passes there, or else why it refused the tasks. A fault is raised."""
    is_started = False
    try:
        with warnings.catch_warnings(action="ignore", category=EvoframeWarning):
            is_started = bool(scenario.search())
            for each in checks.values():
                each(scenario)
    except EvoframeError as error:
        if isinstance(error, PartError) or (is_started and not _is_refusal(error)):
            link = "" if str(error)[0].islower() else "fails in a run. "
            complaint = str(error) if entry.label in str(error) else f"The {entry.label} {link}{error}"
            raise ConformanceError(f"{complaint} (Found on the tasks {scenario}.)") from error
        return _Refusal(f"On the tasks {scenario}: {error}", is_started)
    return None


def _is_refusal(error: EvoframeError) -> bool:
    """Say whether a part raised the error itself, to turn down what it was given."""
    calls = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    return not isinstance(error, PartError) and Guard.call.__code__ in calls


def _checks(kind: str, examples: int) -> dict[str, Check]:
    if kind in ("problem", "environment", "device"):
        return {"repeats for a seed": properties.repeats, "costs are repeatable": properties.costs_are_repeatable}
    checks: dict[str, Check] = {}  # Those on drawn inputs come first, since they can show a small example.
    if kind not in ("algorithm", "solver"):
        checks["shapes, bounds and inputs"] = partial(_for_any_draws, properties.handles_edge_cases, examples)
    if kind == "encoding":
        checks["round trips"] = partial(_for_any_draws, properties.round_trips, examples)
    return checks | {"repeats for a seed": properties.repeats, "resumes exactly": properties.resumes}


def _for_any_draws(holds: Callable[..., None], examples: int, scenario: Scenario) -> None:
    """Check a property on drawn inputs, and report the smallest of them that it fails on."""
    refusals: list[EvoframeError | None] = []
    faults: list[tuple[EvoframeError, list[Any]]] = []

    @given(st.data())
    @settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    def test(data: st.DataObject) -> None:
        drawn = []

        def draw(strategy: st.SearchStrategy[Any]) -> Any:
            drawn.append(data.draw(strategy))
            return drawn[-1]

        try:
            holds(scenario, draw)
            refusals.append(None)
        except EvoframeError as error:
            if not _is_refusal(error):
                faults.append((error, drawn))
                raise
            refusals.append(error)

    try:
        test()
    except (EvoframeError, Flaky):  # A part that draws from a generator of its own fails at random.
        error, drawn = faults[-1]
        raise PartError(f"{error} The smallest example found has {_describe(drawn)}.") from error
    if refusals[0] and None not in refusals:  # A part may refuse some cases in its own words, but not all.
        raise refusals[0]


def _describe(drawn: list[Any]) -> str:
    arrays = [("genomes", each) for each in drawn if isinstance(each, np.ndarray)]
    for each in drawn:
        arrays += [("costs", each.costs), ("genomes", each.genomes)] if isinstance(each, Population) else []
    return " and ".join(f"the {name} {np.array2string(array, precision=3, threshold=40)}" for name, array in arrays)


def _task_choices(entry: Entry, made: Any, given: BaseTask | Iterable[BaseTask] | None) -> list[Choices]:
    """List groups of tasks. A later group is for a part that refuses all earlier ones, as an operator on bits does."""
    if entry.kind == "problem":
        return [[as_tasks(made)]]
    if entry.kind == "environment":
        return [[policy_tasks(made, hidden=[(2,)], episodes=1, steps=20, goal=None)]]
    if given is not None:
        return [[as_tasks(given)]]
    if entry.kind == "device":
        return [row_tasks()]
    if entry.kind == "constraint rule":
        return [constrained_tasks()]
    first = _own_tasks(entry) or usual_tasks()
    if entry.kind == "solver":
        return [first + space_tasks()[-1:], wide_tasks()]
    if entry.kind == "algorithm":
        return [first + constrained_tasks() + two_objective_tasks() + space_tasks()]
    if entry.kind in ("selection", "source"):
        return [first + constrained_tasks() + two_objective_tasks()]
    return [first, space_tasks()]


def _own_tasks(entry: Entry) -> Choices:
    """Find tasks of a kind that the part's own plugin brings, since its operators may suit no other."""
    usual, own = usual_tasks(), []
    for problem in registry().entries("problem").values():
        if problem.origin == entry.origin != BUILT_IN:
            with suppress(EvoframeError):
                own.append(as_tasks(problem.create({})))
    known = [tasks[0].default_encoding for tasks in usual]
    return [tasks for tasks in own if tasks[0].default_encoding not in known]


def _identity(tasks: Iterable[BaseTask], encoding: Spec | None) -> str:
    """Hash the tasks' data, and their values in a first generation."""
    search = Scenario("problem", None, as_tasks(tasks), encoding).search()
    values = [task._measure(batch) for task, batch in zip(search.tasks, search.ask(), strict=True)]
    return fingerprint([[fingerprint(task.identity()) for task in search.tasks], values])
