"""Chooses the algorithm that will run, and starts the parts that it asks for."""

from collections.abc import Mapping, Sequence
from typing import Any

from evoframe.errors import EvoframeError
from evoframe.parts.context import Context
from evoframe.parts.contracts import AlgorithmTags, Spec, get_tags
from evoframe.parts.guards.base import GuardedAlgorithm, GuardedEncoding
from evoframe.parts.guards.operators import GuardedConstraintRule
from evoframe.parts.guards.trainer import GuardedTrainer
from evoframe.parts.registry import registry
from evoframe.parts.resolution import resolve
from evoframe.tasks.base import BaseTask


def choose_algorithm(spec: Spec, settings: Mapping[str, Any], context: Context) -> tuple[str, GuardedAlgorithm]:
    """Return the name that the algorithm was called by, and the one that will run: itself, or its stand-in."""
    entry, part = resolve("algorithm", spec, settings)
    name, asked = entry.name, set()
    while entry.name not in asked and (choose := get_tags(part).stand_in):  # A stand-in may have its own.
        asked.add(entry.name)
        if (stand_in := choose(context.tasks)) is None:
            break
        if isinstance(stand_in, Mapping):
            stand_in = dict(stand_in)
            context.population = max(context.population, stand_in.pop("population", 0))
        entry, part = resolve("algorithm", stand_in)
    algorithm = context._roles["algorithm"] = GuardedAlgorithm(entry, part, context.tasks)
    return name, algorithm


def start_parts(tags: AlgorithmTags, context: Context) -> None:
    """Start the trainer, the encoding and the constraint rule. The algorithm starts any others itself."""
    if tags.trainer is not None:
        context.trainer = context._start(GuardedTrainer, "trainer", tags.trainer)
    encoding = _default_encoding(context.tasks) if tags.encoding is None else tags.encoding
    context.encoding = context._start(GuardedEncoding, "encoding", encoding)
    if context.trainer:
        context.encoding.require_encode("A trainer")
    if any(task.is_constrained for task in context.tasks):
        context._constraint_rule = context._start(GuardedConstraintRule, "constraint rule", tags.constraint_rule)
    else:
        resolve("constraint rule", tags.constraint_rule)  # It has nothing to do, but a wrong one is still refused.


def check_support(label: str, tags: AlgorithmTags, tasks: Sequence[BaseTask]) -> None:
    """Refuse tasks that need something which the algorithm does not support."""
    for task in tasks:
        if {"noise", "objectives"} <= task._needs:
            raise EvoframeError(
                f"Task {task.name!r} has noise and several objectives, which no rule for its best covers."
            )
        for need in sorted(task._needs):
            complaint = f"Task {task.name!r} has {'several objectives' if need == 'objectives' else need}"
            if tags.trainer is not None and not task._suits_a_trainer:
                raise EvoframeError(f"{complaint}, which a trainer cannot handle.")
            if need not in tags.supports:
                entries = registry().entries("algorithm").items()
                able = [name for name, entry in entries if _can_take(get_tags(entry.factory), task)]
                raise EvoframeError(
                    f"{complaint}, which the {label} does not declare that it supports. Choose from: {', '.join(able)}."
                )


def _can_take(tags: AlgorithmTags, task: BaseTask) -> bool:
    return tags.trainer is None and not tags.problem_settings and task._needs <= set(tags.supports)


def _default_encoding(tasks: Sequence[BaseTask]) -> Spec:
    first, *others = tasks
    if any(task.default_encoding != first.default_encoding for task in others):
        raise EvoframeError(f"The tasks {list(tasks)} are of different kinds, and no built-in encoding holds both.")
    if first.default_encoding is None:
        raise EvoframeError(f"Task {first.name!r} has no default_encoding, so give encoding= to the run.")
    return first.default_encoding
