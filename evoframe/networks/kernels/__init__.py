"""The numba kernels behind networks, and the pieces that a plugin's own kernels may use."""

from evoframe.networks.kernels.functions import exp, log
from evoframe.networks.kernels.simd import TILE, address, if_less, load, store

__all__ = ["TILE", "address", "exp", "if_less", "load", "log", "store"]
