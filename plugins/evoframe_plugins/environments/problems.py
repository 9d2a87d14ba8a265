"""This makes a problem of an environment, with tasks that differ in their physics."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

import evoframe as ef
from evoframe_plugins.environments.classic_control import Mechanism

_OPTIONS = {
    name: parameter.default
    for name, parameter in inspect.signature(ef.policy_tasks).parameters.items()
    if name not in ("environments", "version")
}


def make_problem(
    name: str, kind: type[Mechanism], varied: str, values: Sequence[float], **options: Any
) -> Callable[..., list[ef.PolicyTask]]:
    """Make a problem whose settings are the environment's constants and the options of `ef.policy_tasks`.

    A constant may be a list, with a value for each task. Unless one is, the constant `varied` takes these values.
    """
    constants = asdict(kind())

    def problem(**settings: Any) -> list[ef.PolicyTask]:
        physics = {key: settings.pop(key) for key in constants if key in settings}
        if not any(map(_is_list, physics.values())):
            physics = {varied: values} | physics
        lengths = {len(value) for value in physics.values() if _is_list(value)} or {1}
        if len(lengths) > 1:
            raise ef.EvoframeError("Constants that are lists must be equally long, with a value for each task.")
        environments = [
            {"name": name} | {key: value[task] if _is_list(value) else value for key, value in physics.items()}
            for task in range(lengths.pop())
        ]
        return ef.policy_tasks(environments, **options | settings)

    defaults = constants | {varied: values} | _OPTIONS | options
    problem.__doc__ = kind.__doc__
    problem.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=value) for key, value in defaults.items()]
    )
    return problem


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | np.ndarray)
