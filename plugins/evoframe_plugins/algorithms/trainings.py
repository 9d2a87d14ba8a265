"""Starting a training, following it, and telling when it has stalled."""

from typing import Any

import numpy as np

import evoframe as ef


def first_start(context: ef.Context, task: int, rng: np.random.Generator) -> ef.Genomes:
    """The user's first known solution, if there is one."""
    known = context.starts[task]
    return known[0] if len(known) else random_start(context, task, rng)


def random_start(context: ef.Context, task: int, rng: np.random.Generator) -> ef.Genomes:
    genomes = context.encoding.sample(1, rng)
    solutions = context.tasks[task].start_from(1, rng)
    if solutions is not None:
        genomes = context.encoding.encode(solutions, genomes, task)
    return genomes[0]  # type: ignore[no-any-return]


def record_progress(training: dict[str, Any], genome: ef.Genomes, cost: float, memory: dict[str, Any]) -> None:
    """Its curve holds the lowest cost after each generation, or +inf once it has diverged."""
    training |= {"genome": genome, "memory": memory}
    curve = training["curve"]
    if curve and cost < np.inf:
        cost = min(cost, curve[-1])
    curve.append(cost)


def has_stalled(curve: list[float], window: int, tolerance: float) -> bool:
    if len(curve) <= window:
        return np.inf in curve
    gain = curve[-1 - window] - curve[-1]
    return not gain > tolerance * abs(curve[-1])  # So a gain of NaN is a stall.
