"""This device is an NVIDIA GPU. Its kernel is imported only once the device is asked for."""

import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Floats, Reals

_LOSSES = ("mse", "cross-entropy")
_MOST_PARTS = 64  # A network's blocks do not depend on the population, so neither do its loss's bits.

_tables: WeakKeyDictionary[Any, dict[int, Any]] = WeakKeyDictionary()
"""The copies of rows on the device, by tile size. No task holds one, so none is ever saved or pickled."""


class Cuda:
    """Computes the losses mse and cross-entropy on an NVIDIA GPU, in one fused kernel for each architecture."""

    def check(self, architecture: ef.Architecture, loss: Any) -> None:
        if loss not in _LOSSES:
            raise ef.EvoframeError(f"The cuda device computes only {' and '.join(_LOSSES)}. Use device='cpu'.")
        if find_spec("numba_cuda") is None:
            raise ef.EvoframeError("The cuda device needs the cuda extra: pip install '.[cuda]' in evoframe's folder.")
        from numba import cuda

        if not cuda.is_available():
            raise ef.EvoframeError("The cuda device found no NVIDIA GPU with a working driver. Use device='cpu'.")
        from evoframe_plugins.devices.cuda_kernel import tile_size

        tile_size(architecture.sizes)

    def scorer(self, architecture: ef.Architecture, loss: Any, rows: Any) -> Callable[[Floats], Reals]:
        from numba import cuda

        from evoframe_plugins.devices.cuda_kernel import THREADS, build_kernel, tile_size

        kernel = build_kernel(architecture.sizes, architecture.activation, architecture.output, loss)
        table = _table(rows, tile_size(architecture.sizes))

        def losses(weights: Floats) -> Reals:
            if not len(weights):  # The device refuses an empty grid.
                return np.empty(0)
            parts = cuda.device_array((len(weights), min(len(table), _MOST_PARTS)), np.float32)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*Grid size")  # A small population is the user's choice.
                kernel[parts.shape, THREADS](_upload(weights, "The population"), table, parts)
            return parts.copy_to_host().sum(axis=1, dtype=np.float64)  # type: ignore[no-any-return]

        return losses


def _table(rows: Any, tile: int) -> Any:
    """Return the rows on the device. Each tile holds its inputs, targets and shares column by column."""
    known = _tables.setdefault(rows, {})
    if tile not in known:
        table = np.hstack([rows.X, rows.targets, rows.shares[:, None]], dtype=np.float32)[rows.counted]
        tiles = np.pad(table, ((0, -len(table) % tile), (0, 0))).reshape(-1, tile, table.shape[1])
        known[tile] = _upload(tiles.transpose(0, 2, 1).reshape(len(tiles), -1), "The table")
    return known[tile]


def _upload(array: Floats, what: str) -> Any:
    from numba import cuda

    try:
        return cuda.to_device(np.require(array, np.float32, ["C", "W"]))
    except Exception as error:
        raise ef.EvoframeError(
            f"{what} takes {array.nbytes / 1e9:,.2f} GB, and could not be put on the GPU: {error}"
        ) from error
