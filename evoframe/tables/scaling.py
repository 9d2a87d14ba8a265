"""The compiled loops behind `Features`. They write arrays shaped (columns, rows), as the networks' kernels read."""

import math

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import inlined, kernel

Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.intp]

KNEE = 4
"""A scaled number z becomes z / sqrt(1 + (z / KNEE)²), so that an outlier cannot swamp a network."""
FARTHEST = 1e6
"""Standard scores are held within this distance of 0."""
WAVE_FREQUENCY = 2
WAVE_HEIGHT = 0.5

_BLOCK = 128  # Rows that stay in the cache while their columns are read one by one.
_ZERO, _ONE, _PI = np.float32(0), np.float32(1), np.float32(math.pi)
# Taylor's coefficients in x², the highest first. Within ±π/2 they are exact to float32.
_COSINE = tuple(np.float32((-1) ** n / math.factorial(2 * n)) for n in range(6, -1, -1))
_SINE_OVER_X = tuple(np.float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(6, -1, -1))


@kernel
def standardise(
    raw: NDArray[np.floating], columns: Indices, centres: Doubles, scales: Doubles, scores: Doubles
) -> bool:
    """Fill `scores` from these columns of `raw`, with 0 for NaN. Return whether a score was too far and was held.

    It works in float64, or a large offset would swallow the digits.
    """
    is_held = False
    for first in range(0, len(raw), _BLOCK):
        for place in range(len(columns)):
            cells = raw[first : first + _BLOCK, columns[place]]
            target = scores[place, first : first + _BLOCK]
            for row in range(len(cells)):  # Apart from the arithmetic, which can then run on whole vectors.
                target[row] = cells[row]
            centre = centres[place]
            factor = 1 / scales[place]
            for row in range(len(target)):
                score = (target[row] - centre) * factor
                is_held |= abs(score) > FARTHEST
                target[row] = 0.0 if math.isnan(score) else min(max(score, -FARTHEST), FARTHEST)
    return is_held


@kernel
def soften(scores: Doubles, bounds: Doubles, inputs: Singles) -> None:
    """The first `inputs` become the scores, held within their bounds and bent at the knee."""
    for place in range(len(scores)):
        low, high = bounds[0, place], bounds[1, place]
        for row in range(scores.shape[1]):
            z = np.float32(min(max(scores[place, row], low), high))
            inputs[place, row] = z / np.sqrt(z * z * np.float32(1 / KNEE**2) + _ONE)


@inlined
def _series(coefficients: tuple[np.float32, ...], square: np.float32) -> np.float32:
    a, b, c, d, e, f, g = coefficients
    return (((((a * square + b) * square + c) * square + d) * square + e) * square + f) * square + g


@kernel(fastmath={"contract"})
def wave(inputs: Singles, count: int, start: int) -> None:
    """From `start` on, write the cosines and then the sines of the first `count` inputs.

    libm's functions would take one number at a time. Half the angle needs no cases, and so runs on whole vectors.
    """
    height = np.float32(WAVE_HEIGHT)
    for place in range(count):
        z = inputs[place]
        cosines = inputs[start + place]
        sines = inputs[start + count + place]
        for row in range(len(z)):
            half = z[row] * np.float32(WAVE_FREQUENCY / 2)
            half -= _PI * np.rint(half * (_ONE / _PI))
            cosine = _series(_COSINE, half * half)
            sine = half * _series(_SINE_OVER_X, half * half)
            cosines[row] = height * (cosine * cosine - sine * sine)
            sines[row] = height * (cosine + cosine) * sine


@kernel
def climb(inputs: Singles, ramped: Indices, ramps: Singles, start: int) -> None:
    """From `start` on, write how many of its ramps each ramped input has climbed, such as 3.5."""
    place = start - 1
    for ramp in range(len(ramped)):
        if ramp == 0 or ramped[ramp] != ramped[ramp - 1]:
            place += 1
            inputs[place] = 0
        z = inputs[ramped[ramp]]
        heights = inputs[place]
        slope = ramps[0, ramp]
        offset = ramps[1, ramp] - ramps[2, ramp]
        for row in range(len(z)):
            heights[row] += min(max(slope * z[row] + offset, _ZERO), _ONE)
