"""What a team is told of its task when a run starts."""

import math
from contextlib import suppress

import numpy as np

import evoframe as ef
from evoframe_plugins.encodings.named import Named

_OPEN_BUDGET = 50_000  # Evaluations to plan for when only time or a target limits the run.
_USUAL_GENERATION = 20  # Its evaluations, when the budget counts generations.


def counts_evaluations(context: ef.Context) -> bool:
    return context.horizon(1) != context.horizon(2)


def least_batch(context: ef.Context) -> int:
    """A budget of generations would be wasted on generations of one point."""
    return 1 if counts_evaluations(context) or context.horizon() is None else _USUAL_GENERATION


def brief(context: ef.Context, index: int) -> ef.Solver.Briefing:
    task, genes = context.tasks[index], int(context.encoding.reads[index].sum())
    batch = least_batch(context)
    horizon = context.horizon(batch)
    grid, has_gradient = np.zeros(genes), False
    if isinstance(task, ef.Task) and task.default_encoding == "box" and task.dimension == genes:
        grid = task.integers / (task.upper - task.lower + 1)
        has_gradient = bool(task.gradient and task.objective) and not grid.any() and not task.is_constrained
    elif isinstance(context.encoding.part, Named):
        grid = context.encoding.part.layout(index).grid
    return ef.Solver.Briefing(
        task=index,
        grid=grid,
        has_gradient=has_gradient,
        is_noisy=task.noisy,
        is_constrained=task.is_constrained,
        is_precise=context.encoding.lower.dtype == np.float64,
        batch=batch,
        budget=_OPEN_BUDGET if horizon is None else max(horizon + 1, 1) * batch,
        best=np.full(genes, 0.5),
    )


def starting_width(context: ef.Context, index: int, rng: np.random.Generator) -> float:
    """The whole cube, unless the task starts narrower, as a network does: large weights saturate its units."""
    encoding, solutions = context.encoding, context.tasks[index].start_from(10, rng)
    if solutions is not None:
        with suppress(ef.EvoframeError):  # They do not fit between the bounds, so the cube is not too wide.
            genomes = encoding.encode(solutions, encoding.sample(10, rng), index)
            deviations = (genomes.std(axis=0) / (encoding.upper - encoding.lower))[encoding.reads[index]]
            return min(math.sqrt(12) * float(np.median(deviations)), 1) or 1
    return 1
