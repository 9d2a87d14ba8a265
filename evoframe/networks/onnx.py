"""This builds ONNX graphs around networks."""

from pathlib import Path
from typing import Any

import numpy as np

from evoframe.errors import EvoframeError
from evoframe.networks.network import Network
from evoframe.storage.files import atomic_write

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise EvoframeError("Exporting needs the onnx extra: pip install '.[onnx]' in evoframe's folder.") from error

_OPSETS = {"": 17, "ai.onnx.ml": 3}
_IR_VERSION = 8
_ACTIVATIONS = {"identity": "Identity", "sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu", "softmax": "Softmax"}
FLOAT, DOUBLE = TensorProto.FLOAT, TensorProto.DOUBLE
INT64, STRING = TensorProto.INT64, TensorProto.STRING


class Graph:
    """`graph("Add", a, b)` adds a node and returns its output's name. Anything but a name becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        names = [
            each if isinstance(each, str) else self("Constant", value=numpy_helper.from_array(np.asarray(each)))
            for each in operands
        ]
        name = f"evoframe/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def input(self, name: str, kind: int, width: int) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, kind, ["rows", width]))
        return name

    def output(self, name: str, value: str, kind: int, *width: int) -> None:
        while name in (each.name for each in self.inputs):
            name += "_"
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, kind, ["rows", *width]))

    def columns(self, table: str, indices: Any) -> str:
        return self("Gather", table, np.asarray(indices, np.int64), axis=1)

    def floats(self, value: str) -> str:
        return self("Cast", value, to=FLOAT)

    def clip(self, value: str, low: Any, high: Any) -> str:
        """Clip each column to its own bounds. ONNX's Clip takes one bound for all columns."""
        return self("Min", self("Max", value, low), high)

    def is_nan(self, value: str) -> str:
        return self("IsNaN", self.floats(value))

    def without_nan(self, value: str, zero: Any) -> str:
        return self("Where", self.is_nan(value), zero, value)

    def network(self, network: Network, inputs: str) -> str:
        shape = network.architecture
        values = self.columns(inputs, range(shape.sizes[0]))
        for (W, b), activation in zip(network.layers, shape.activations, strict=True):
            values = self("Gemm", values, W, b)
            if activation == "step":
                values = self.floats(self("GreaterOrEqual", values, np.float32(0)))
            else:
                values = self(_ACTIVATIONS[activation], values)
        return values

    def write(self, path: Path) -> None:
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        body = helper.make_graph(self.nodes, "evoframe", self.inputs, self.outputs)
        proto = helper.make_model(body, producer_name="evoframe", opset_imports=opsets, ir_version=_IR_VERSION)
        with atomic_write(path) as file:
            file.write(proto.SerializeToString())


def tensor_type(dtype: np.dtype[Any]) -> int:
    return int(helper.np_dtype_to_tensor_dtype(dtype))
