"""This package holds the numba kernels behind networks. It exports what a plugin's own kernels may use."""

from evoframe.networks.kernels.functions import exp, log
from evoframe.networks.kernels.random import bits32, draw_key, subkey, uniform
from evoframe.networks.kernels.simd import TILE, address, if_less, load, store
from evoframe.networks.kernels.threads import map_on_threads

__all__ = [
    "TILE",
    "address",
    "bits32",
    "draw_key",
    "exp",
    "if_less",
    "load",
    "log",
    "map_on_threads",
    "store",
    "subkey",
    "uniform",
]
