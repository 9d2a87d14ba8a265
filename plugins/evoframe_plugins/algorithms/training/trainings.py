"""Starting a training, following it, and telling when it has stalled."""

from typing import Any

import numpy as np

import evoframe as ef


def first_start(context: ef.Context, task: int, rng: np.random.Generator) -> ef.Genomes:
    """The user's first known solution, if there is one."""
    known = context.starts[task]
    return known[0] if len(known) else random_start(context, task, rng)


def random_start(context: ef.Context, task: int, rng: np.random.Generator) -> ef.Genomes:
    genomes, solutions = context.encoding.sample(1, rng), context.tasks[task].start_from(1, rng)
    return (genomes if solutions is None else context.encoding.encode(solutions, genomes, task))[0]  # type: ignore[no-any-return]


def record_progress(training: dict[str, Any], genome: ef.Genomes, cost: float, memory: dict[str, Any]) -> None:
    """Its curve holds the lowest cost after each generation, or +inf once it has diverged."""
    training |= {"genome": genome, "memory": memory}
    training["curve"].append(min([cost, *training["curve"][-1:]]) if cost < np.inf else cost)


def has_stalled(curve: list[float], window: int, tolerance: float) -> bool:
    if len(curve) <= window:
        return np.inf in curve
    return not curve[-1 - window] - curve[-1] > tolerance * abs(curve[-1])
