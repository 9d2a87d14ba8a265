"""`ef.policy_tasks` turns a user's environments into tasks."""

import inspect
import re
from collections.abc import Mapping
from typing import Any, Literal

from evoframe.errors import EvoframeError, check_choice, check_number, name_of, unwrap
from evoframe.networks.architecture import Architecture
from evoframe.networks.building import Hidden, hidden_widths
from evoframe.networks.policies.compiled import CompiledSimulator
from evoframe.networks.policies.environment import Environment
from evoframe.networks.policies.simulator import Simulator
from evoframe.networks.policies.task import PolicyTask
from evoframe.parts.registry import Entry, registry

MAX_WEIGHTS, MAX_EPISODES = 200_000, 10_000


def policy_tasks(
    environments: Any,
    hidden: Hidden = ((8,),),
    *,
    activation: str = "tanh",
    biases: bool = True,
    episodes: int | None = None,
    steps: int | None = None,
    goal: float | Literal["usual"] | None = "usual",
    version: str | None = None,
) -> list[PolicyTask]:
    """Make a task for each environment with each entry of `hidden`. Its value is a policy's mean return.

    Args:
        environments: A Gymnasium id, a function that makes a Gymnasium environment, a compiled environment or its
            name, a dict of "name" and settings, or a list of these.
        biases: False holds them at zero, which suits a task that is the same in a mirror.
        episodes: The number in one evaluation. By default 3 for Gymnasium, and what a compiled environment asks for.
        steps: The most steps in an episode, in place of the environment's own limit.
        goal: The mean return at which a task is solved and spends no more. By default it is the environment's own,
            such as Gymnasium's reward threshold, unless `steps` or a wrapper has outdated that. With None, the whole
            budget is spent.
        version: Your word that stored work of this name and version is this task's. Otherwise it is tried again.
    """
    check_number("episodes", episodes, 1, MAX_EPISODES, whole=True, optional=True)
    if goal != "usual":
        check_number("goal", goal, optional=True)
    specs = list(environments) if isinstance(environments, list | tuple) else [environments]
    if not specs:
        raise EvoframeError("policy_tasks needs at least one environment.")
    all_widths, tasks = hidden_widths(hidden), []
    for simulator in (_simulator(spec, steps) for spec in specs):
        for widths in all_widths:
            sizes = len(simulator.scales), *widths, simulator.actions.width
            shape = Architecture(sizes, activation, simulator.actions.output, biases)
            check_number("A policy's number of weights", shape.weight_count, 1, MAX_WEIGHTS)
            task = PolicyTask(
                name=simulator.name if len(all_widths) == 1 else f"{simulator.name}, {shape}",
                architecture=shape,
                simulator=simulator,
                episodes=episodes or simulator.episodes,
                goal=simulator.goal if isinstance(goal, str) else goal,
                version=version,
            )
            tasks.append(task)
    return tasks


def is_environment(name: str) -> bool:
    """Tell whether this is a compiled environment's name, or has the form of a Gymnasium id."""
    return name in registry().entries("environment") or bool(re.search(r"-v\d+$", name))


def _simulator(spec: Any, steps: int | None) -> Simulator:
    settings = dict(spec) if isinstance(spec, Mapping) else {"name": spec}
    if "name" not in settings:
        raise EvoframeError(f"The environment {settings} needs a 'name'.")
    source = settings.pop("name")
    name = source if isinstance(source, str) else name_of(source).strip("<>")
    maker = unwrap(source)
    if isinstance(source, str) and source in registry().entries("environment"):
        source, settings = registry().find("environment", source).create(settings), {}
    elif inspect.isclass(maker) and issubclass(maker, Environment):
        source, settings = Entry("environment", name, source).create(settings), {}
    if isinstance(source, Environment) and not settings:
        return CompiledSimulator(source, _label(name, _changed_settings(source)), steps)
    if isinstance(source, str) and source.islower() and not is_environment(source):
        check_choice("environment", source, registry().entries("environment"))
    if not (isinstance(source, str) or callable(source)):
        raise EvoframeError(
            "An environment is a name, a Gymnasium id, an ef.Environment, or a function that makes a Gymnasium "
            f"environment, since episodes run side by side on copies. It cannot be {spec!r:.80}."
        )
    from evoframe.networks.policies.gym import GymSimulator

    return GymSimulator(source, _label(name, settings), settings, steps)


def _changed_settings(environment: Any) -> dict[str, Any]:
    """Return the environment's settings that differ from its constructor's defaults."""
    parameters = inspect.signature(type(environment)).parameters
    given = {name: value for name, value in vars(environment).items() if name in parameters and _is_shown(value)}
    return {name: value for name, value in given.items() if value != parameters[name].default}


def _is_shown(value: object) -> bool:
    return isinstance(value, str | int | float)


def _label(name: str, settings: Mapping[str, Any]) -> str:
    shown = [f"{key}={value}" for key, value in settings.items() if _is_shown(value)]
    return ", ".join([name, *shown])
