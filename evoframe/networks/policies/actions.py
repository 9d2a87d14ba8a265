"""These classes turn a network's outputs into the actions that an environment takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.arrays import Floats, Reals
from evoframe.errors import EvoframeError, check_number
from evoframe.jit import kernel

_UNBOUNDED = 1e30  # Some environments write float32's largest number for infinity.


@dataclass(frozen=True)
class Discrete:
    """Takes the action with the largest output. Of two actions, it takes the second if the one output is positive."""

    count: int
    first: int = 0

    output = "identity"

    def __post_init__(self) -> None:
        check_number("The number of actions", self.count, 2, 10_000, whole=True)

    @property
    def width(self) -> int:
        return 1 if self.count == 2 else self.count

    def choose(self, outputs: Floats) -> NDArray[Any]:
        """Return an action for each row of outputs."""
        chosen: NDArray[Any] = outputs[:, 0] > 0 if self.count == 2 else outputs.argmax(axis=1)
        return chosen + self.first  # type: ignore[no-any-return]

    def to_list(self, actions: NDArray[Any]) -> list[Any]:
        """Return the actions one by one, as an environment's `step` takes them."""
        return actions.tolist()  # type: ignore[no-any-return]

    def trace(self, outputs: Sequence[Any]) -> Any:
        """Do as `choose` does, on the tracers of a compiled environment."""
        if self.count == 2:
            return outputs[0] > 0
        chosen: Any = 0
        largest = outputs[0]
        for index in range(1, self.count):
            is_larger = outputs[index] > largest
            chosen = np.where(is_larger, index, chosen)
            largest = np.where(is_larger, outputs[index], largest)
        return chosen

    def export(self, graph: Any, outputs: str) -> None:
        """Add the nodes of `choose` to an ONNX graph, with "actions" as their output."""
        from evoframe.networks.onnx import INT64

        if self.count == 2:
            chosen = graph("Cast", graph("Greater", graph.columns(outputs, 0), np.float32(0)), to=INT64)
        else:
            chosen = graph("ArgMax", outputs, axis=1, keepdims=0)
        graph.output("actions", graph("Add", chosen, np.int64(self.first)), INT64)

    def to_dict(self) -> dict[str, Any]:
        return {"count": int(self.count), "first": int(self.first)}


class Box:
    """Scales outputs within ±1 to the bounds. If any bound is infinite, it only clips them."""

    def __init__(self, low: ArrayLike, high: ArrayLike, dtype: Any = np.float32) -> None:
        self.low = np.array(low, dtype)
        self.high = np.array(high, dtype)
        if self.low.shape != self.high.shape or not self.low.size or not (self.low <= self.high).all():
            raise EvoframeError(f"An action's bounds must be in order, not from {self.low} to {self.high}.")
        lows, highs = self.low.astype(np.float64).ravel(), self.high.astype(np.float64).ravel()
        is_bounded = max(abs(lows).max(), abs(highs).max()) < _UNBOUNDED
        self.width = self.low.size
        self.output = "tanh" if is_bounded else "identity"
        middles = (lows + highs) / 2 if is_bounded else np.zeros(self.width)
        half_widths = (highs - lows) / 2 if is_bounded else np.ones(self.width)
        self.ranges = np.column_stack([middles, half_widths, lows, highs])
        self.is_whole = self.low.dtype.kind != "f"

    def choose(self, outputs: Floats) -> NDArray[Any]:
        """Return an action for each row of outputs."""
        actions = np.empty(outputs.shape)
        _scale_to_bounds(outputs, self.ranges, actions)
        if self.is_whole:
            np.rint(actions, out=actions)
        return actions.astype(self.low.dtype).reshape(-1, *self.low.shape)

    def to_list(self, actions: NDArray[Any]) -> list[Any]:
        """Return the actions one by one, as an environment's `step` takes them."""
        return list(actions)

    def trace(self, outputs: Sequence[Any]) -> Any:
        """Do as `choose` does, on the tracers of a compiled environment."""
        numbers = zip(outputs, self.ranges, strict=True)
        return tuple(
            np.clip(middle + half_width * output, low, high) for output, (middle, half_width, low, high) in numbers
        )

    def export(self, graph: Any, outputs: str) -> None:
        """Add the nodes of `choose` to an ONNX graph, with "actions" as their output."""
        from evoframe.networks.onnx import DOUBLE, tensor_type

        middles, half_widths, lows, highs = self.ranges.T
        numbers = graph("Add", graph("Mul", graph("Cast", outputs, to=DOUBLE), half_widths), middles)
        numbers = graph.clip(numbers, lows, highs)
        if self.is_whole:
            numbers = graph("Round", numbers)
        kind, shape = tensor_type(self.low.dtype), self.low.shape
        shaped = graph("Reshape", graph("Cast", numbers, to=kind), np.array([-1, *shape], np.int64))
        graph.output("actions", shaped, kind, *shape)

    def to_dict(self) -> dict[str, Any]:
        return {"low": self.low.tolist(), "high": self.high.tolist(), "dtype": self.low.dtype.name}


@kernel
def _scale_to_bounds(outputs: Floats, ranges: Reals, actions: Reals) -> None:
    for row in range(len(outputs)):
        for unit in range(len(ranges)):
            action = ranges[unit, 0] + ranges[unit, 1] * outputs[row, unit]
            actions[row, unit] = min(max(action, ranges[unit, 2]), ranges[unit, 3])


Actions = Discrete | Box


def actions_from_dict(contents: Mapping[str, Any]) -> Actions:
    return Discrete(**contents) if "count" in contents else Box(**contents)
