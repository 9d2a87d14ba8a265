"""Measures the volume that a front dominates: exactly where that is quick, and otherwise by an estimate."""

import math
import sys

import moocore
import numpy as np

from evoframe.arrays import Reals
from evoframe.errors import EvoframeError
from evoframe.jit import kernel

# The most points that the exact algorithm handles within seconds, by the number of objectives.
_MOST_EXACT = {2: math.inf, 3: math.inf, 4: math.inf, 5: 10_000, 6: 1000, 7: 300, 8: 150}
_SAMPLES = 2**16
_MOST_COMPARISONS = 2**32  # Of a sample with a box. They take a few seconds.


def hypervolume(costs: Reals, corner: Reals) -> float:
    """Return the volume between these costs and a corner. Rows that are not below it in every objective add none."""
    costs = costs[(costs < corner).all(axis=1)]
    if not len(costs):
        return 0.0
    sides = corner - costs
    log_volumes = np.log(sides).sum(axis=1)
    if not math.log(sys.float_info.min) < log_volumes.max() < math.log(sys.float_info.max / len(costs)):
        raise EvoframeError(
            f"The hypervolume is about 1e{log_volumes.max() / math.log(10):.0f}, which a float cannot hold. "
            "Give the objectives units in which their ranges are nearer to 1."
        )
    if len(costs) <= _MOST_EXACT.get(len(corner), 0):
        return float(moocore.hypervolume(costs, ref=corner))
    order = np.argsort(-log_volumes, kind="stable")
    sides, volumes, steps = sides[order], np.exp(log_volumes[order]), _kronecker_steps(len(corner))
    # The relative variance is at most overlap / samples, so this many keep the standard error below 0.4%.
    overlap = volumes.sum() / _estimate_union(sides, volumes, steps, _SAMPLES)
    return _estimate_union(sides, volumes, steps, min(int(overlap * _SAMPLES), _MOST_COMPARISONS // len(sides)))


def _kronecker_steps(count: int) -> Reals:
    """Return the roots of the first primes. Their multiples, modulo 1, fill the unit cube evenly."""
    primes = [n for n in range(2, 20 * count) if all(n % divisor for divisor in range(2, math.isqrt(n) + 1))]
    return np.sqrt(primes[:count]) % 1


@kernel(allocates=True)
def _estimate_union(sides: Reals, volumes: Reals, steps: Reals, samples: int) -> float:
    """Estimate the volume of boxes with a common corner, after Karp and Luby: each adds what no earlier box covers.

    moocore's estimate, from directions, is wrong by orders of magnitude if the objectives differ in scale.
    """
    union, total = float(volumes[0]), volumes.sum()
    position, point = np.zeros(len(steps)), np.empty(len(steps))
    for box in range(1, len(sides)):
        count, covered = int(volumes[box] / total * samples) + 1, 0
        for _ in range(count):
            for axis in range(len(steps)):
                position[axis] += steps[axis] - np.floor(position[axis] + steps[axis])
                point[axis] = position[axis] * sides[box, axis]
            for earlier in range(box):
                axis = 0
                while axis < len(steps) and point[axis] <= sides[earlier, axis]:
                    axis += 1
                if axis == len(steps):
                    covered += 1
                    break
        union += volumes[box] * (1 - covered / count)
    return union
