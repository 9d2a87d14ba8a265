"""Devices compute losses on other hardware. Each is checked against the CPU before it is used."""

from collections.abc import Callable
from typing import Any, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from evoframe.arrays import Floats, Reals
from evoframe.errors import EvoframeError
from evoframe.networks.architecture import Architecture
from evoframe.networks.rows import Rows
from evoframe.networks.scores import Loss, scorer
from evoframe.parts.registry import registry

CPU = "cpu"

_SCALES = np.array([0.5, 1, 2, 4])  # The trial networks' weights are these multiples of the usual starting ones.
_RELATIVE, _ABSOLUTE = 1e-4, 1e-6
_FLIPPED_ROWS = 3  # Rounding may carry a sum across the step function's edge.

_verified: WeakKeyDictionary[Rows, dict[Any, Callable[[Floats], Reals]]] = WeakKeyDictionary()


class Device(Protocol):
    """A plugin offers one of these through `register_devices`."""

    def check(self, architecture: Architecture, loss: Loss) -> None:
        """Raise `ef.EvoframeError` unless the hardware is there and can compute this."""

    def scorer(self, architecture: Architecture, loss: Loss, rows: Rows) -> Callable[[Floats], Reals]:
        """Return a function from rows of flat weights to their mean losses, or NaN where a weight is not finite."""


def check_device(name: str, architecture: Architecture, loss: Loss) -> None:
    if name != CPU:
        _device(name).check(architecture, loss)


def losses_on(name: str, architecture: Architecture, loss: Loss, rows: Rows, weights: Floats) -> Reals:
    known = _verified.setdefault(rows, {})
    key = name, architecture, loss
    if key not in known:
        check_device(name, architecture, loss)  # The task may have been made on another machine.
        losses = _device(name).scorer(architecture, loss, rows)
        _compare_with_the_cpu(name, losses, architecture, loss, rows)
        known[key] = losses
    return known[key](weights)


def _device(name: str) -> Device:
    device: Device = registry().find("device", name).create({})
    return device


def _compare_with_the_cpu(
    name: str, losses: Callable[[Floats], Reals], architecture: Architecture, loss: Loss, rows: Rows
) -> None:
    draws = np.random.default_rng(0).uniform(-1, 1, (len(_SCALES), architecture.weight_count))
    weights = (draws * architecture.initial_limits * _SCALES[:, None]).astype(np.float32)
    found = np.asarray(losses(weights))
    expected = scorer(loss, rows)(architecture, weights)
    tolerance = _RELATIVE
    if "step" in architecture.activations:
        tolerance += min(_FLIPPED_ROWS * float(rows.shares.max()), 0.01)
    if found.shape != expected.shape or not np.allclose(found, expected, tolerance, _ABSOLUTE, equal_nan=True):
        raise EvoframeError(
            f"The {name} device and the CPU disagree on {architecture} networks, with the losses {found} and "
            f"{expected}, so its results cannot be trusted. Use device='cpu'."
        )
