"""These compiled loops serve `Features`. They write arrays shaped (columns, rows), as the networks' kernels read."""

import math

import numpy as np
from numpy.typing import NDArray

from evoframe.arrays import Floats, Indices, Reals
from evoframe.jit import inlined, kernel

SOFT_LIMIT = 4
"""A scaled number z becomes z / sqrt(1 + (z / SOFT_LIMIT)²), so that an outlier cannot swamp a network."""
MAX_SCORE = 1e6
"""Standard scores are clipped to within this distance of 0."""
WAVE_FREQUENCY = 2
WAVE_HEIGHT = 0.5

_BLOCK = 128  # Rows that stay in the cache while their columns are read one by one.
_ZERO, _ONE, _PI = np.float32(0), np.float32(1), np.float32(math.pi)
# Taylor's coefficients in x², the highest first. Within ±π/2 they are exact to float32.
_COSINE = tuple(np.float32((-1) ** n / math.factorial(2 * n)) for n in range(6, -1, -1))
_SINE_OVER_X = tuple(np.float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(6, -1, -1))


@kernel
def standardise(parsed: NDArray[np.floating], columns: Indices, centres: Reals, scales: Reals, scores: Reals) -> bool:
    """Fill `scores` from these columns of `parsed`, with 0 for NaN. Return whether a score had to be clipped.

    It works in float64, or a large offset would swallow the digits.
    """
    is_clipped = False
    for first in range(0, len(parsed), _BLOCK):
        for index in range(len(columns)):
            cells = parsed[first : first + _BLOCK, columns[index]]
            target = scores[index, first : first + _BLOCK]
            for row in range(len(cells)):  # Apart from the arithmetic, which can then run on whole vectors.
                target[row] = cells[row]
            centre = centres[index]
            factor = 1 / scales[index]
            for row in range(len(target)):
                score = (target[row] - centre) * factor
                is_clipped |= abs(score) > MAX_SCORE
                target[row] = 0.0 if math.isnan(score) else min(max(score, -MAX_SCORE), MAX_SCORE)
    return is_clipped


@kernel
def soft_clip(scores: Reals, bounds: Reals, inputs: Floats) -> None:
    """Write the scores to the first `inputs`, clipped to their bounds and then squashed to within ±SOFT_LIMIT."""
    for index in range(len(scores)):
        low, high = bounds[0, index], bounds[1, index]
        for row in range(scores.shape[1]):
            z = np.float32(min(max(scores[index, row], low), high))
            inputs[index, row] = z / np.sqrt(z * z * np.float32(1 / SOFT_LIMIT**2) + _ONE)


@inlined
def _polynomial(coefficients: tuple[np.float32, ...], square: np.float32) -> np.float32:
    a, b, c, d, e, f, g = coefficients
    return (((((a * square + b) * square + c) * square + d) * square + e) * square + f) * square + g


@kernel(fastmath={"contract"})
def write_waves(inputs: Floats, count: int, start: int) -> None:
    """From `start` on, write the cosines and then the sines of the first `count` inputs.

    libm's functions would take one number at a time. Half the angle needs no cases, and so runs on whole vectors.
    """
    height = np.float32(WAVE_HEIGHT)
    for index in range(count):
        z = inputs[index]
        cosines = inputs[start + index]
        sines = inputs[start + count + index]
        for row in range(len(z)):
            half = z[row] * np.float32(WAVE_FREQUENCY / 2)
            half -= _PI * np.rint(half * (_ONE / _PI))
            cosine = _polynomial(_COSINE, half * half)
            sine = half * _polynomial(_SINE_OVER_X, half * half)
            cosines[row] = height * (cosine * cosine - sine * sine)
            sines[row] = height * (cosine + cosine) * sine


@kernel
def write_ramp_positions(inputs: Floats, ramped: Indices, ramps: Floats, start: int) -> None:
    """From `start` on, write each ramped input's position along its ramps, such as 3.5 for halfway up the fourth."""
    index = start - 1
    for ramp in range(len(ramped)):
        if ramp == 0 or ramped[ramp] != ramped[ramp - 1]:
            index += 1
            inputs[index] = 0
        z = inputs[ramped[ramp]]
        positions = inputs[index]
        slope = ramps[0, ramp]
        offset = ramps[1, ramp] - ramps[2, ramp]
        for row in range(len(z)):
            positions[row] += min(max(slope * z[row] + offset, _ZERO), _ONE)
