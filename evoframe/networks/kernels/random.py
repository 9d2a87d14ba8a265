"""Kernels draw random numbers by hashing a key with a counter, so that a loop over genes vectorises.

The key is one draw from the run's generator: passing the generator itself into numba costs fifty times as much.
"""

from typing import Any

import numpy as np

from evoframe.jit import inlined


def draw_key(rng: np.random.Generator) -> int:
    return int(rng.bit_generator.random_raw()) >> 1  # 63 bits, so that numba always sees an int64.


@inlined
def subkey(key: Any, counter: int) -> Any:
    """Return 64 random bits, by SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = np.uint64(key) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(key: Any, counter: int) -> float:
    """Return a float64 strictly between 0 and 1."""
    return (np.float64(subkey(key, counter) >> np.uint64(12)) + 0.5) * 2.0**-52


@inlined
def bits32(row_key: Any, counter: int) -> Any:
    """Return 32 random bits, by MurmurHash3's finaliser keyed twice. 32-bit arithmetic fills twice the lanes."""
    bits = np.uint32(np.uint32(counter) * np.uint32(0x9E3779B9) + np.uint32(row_key))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    bits = np.uint32(bits ^ np.uint32(row_key >> np.uint64(32)))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.uint32(bits ^ (bits >> np.uint32(16)))
