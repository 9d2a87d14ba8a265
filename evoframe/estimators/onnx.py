"""A model as an ONNX graph, which follows `Features.transform` step by step."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from evoframe.errors import EvoframeError
from evoframe.estimators.model import Model
from evoframe.networks.network import Network
from evoframe.storage.files import atomic_write
from evoframe.tables.cells import MISSING
from evoframe.tables.features import FARTHEST, KNEE, WAVE_FREQUENCY, WAVE_HEIGHT, Column, Features

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise EvoframeError("Exporting needs the onnx extra: pip install '.[onnx]' in evoframe's folder.") from error

_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 3}, 8
_ACTIVATIONS = {"identity": "Identity", "sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu", "softmax": "Softmax"}
_FLOAT, _DOUBLE = TensorProto.FLOAT, TensorProto.DOUBLE


class _Graph:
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

    def without_nan(self, value: str, zero: Any) -> str:
        return self("Where", self("IsNaN", value), zero, value)


def export(model: Model, path: Path) -> None:
    graph, columns = _Graph(), model.features.columns
    if model.named or len(columns) < len(model.names) or not model.features.is_numeric:
        raw = graph("Concat", *(_raw_column(graph, column) for column in columns), axis=1)
    else:
        raw = graph.input("X", _DOUBLE, len(columns))
    inputs = _features(graph, model.features, raw)
    mean = graph("Mean", *(_network(graph, network, inputs) for network in model.committee.networks))
    if model.classes is None:
        amounts = graph("Cast", graph.columns(mean, 0), to=_DOUBLE)
        graph.output(
            "prediction", graph("Add", graph("Mul", amounts, model.target_scale), model.target_centre), _DOUBLE
        )
    else:
        _classify(graph, mean, model.classes)
    opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
    proto = helper.make_graph(graph.nodes, "evoframe", graph.inputs, graph.outputs)
    with atomic_write(path) as file:
        file.write(
            helper.make_model(
                proto, producer_name="evoframe", opset_imports=opsets, ir_version=_IR_VERSION
            ).SerializeToString()
        )


def _raw_column(graph: _Graph, column: Column) -> str:
    if column.kind != "category":
        cells = graph.input(column.name, _DOUBLE, 1)
        return graph("Div", cells, 86_400.0) if column.kind == "date" else cells
    indices = dict.fromkeys(MISSING, np.nan) | {level: float(index) for index, level in enumerate(column.levels)}
    indices = {
        spelt: index
        for level, index in sorted(indices.items())
        for spelt in (level.lower(), level.upper(), level.title())
    } | indices
    keys, values = zip(*sorted(indices.items()), strict=True)
    cells = graph.input(column.name, TensorProto.STRING, 1)
    return graph(
        "Cast",
        graph("LabelEncoder", cells, domain="ai.onnx.ml", keys_strings=keys, values_floats=values, default_float=-1.0),
        to=_DOUBLE,
    )


def _features(graph: _Graph, features: Features, raw: str) -> str:
    single, blocks = np.float32, []

    def cosine_and_sine(angles: str, height: float) -> Sequence[str]:
        return [
            graph("Mul", graph.without_nan(graph(wave, angles), single(0)), single(height)) for wave in ("Cos", "Sin")
        ]

    if len(features.scaled):
        z = graph("Div", graph("Sub", graph.columns(raw, features.scaled), features.centres), features.scales)
        z = graph(
            "Clip", graph.without_nan(graph("Cast", z, to=_FLOAT), single(0)), single(-FARTHEST), single(FARTHEST)
        )
        blocks.append(
            graph("Div", z, graph("Sqrt", graph("Add", graph("Mul", graph("Mul", z, z), single(KNEE**-2)), single(1))))
        )
    if len(features.flagged):
        blocks.append(
            graph("Cast", graph("IsNaN", graph("Cast", graph.columns(raw, features.flagged), to=_FLOAT)), to=_FLOAT)
        )
    if len(features.levels[0]):
        blocks.append(
            graph(
                "Cast",
                graph("Equal", graph.columns(raw, features.levels[0]), features.levels[1].astype(float)),
                to=_FLOAT,
            )
        )
    if len(features.cyclic):
        turns = graph("Mod", graph("Div", graph.columns(raw, features.cyclic), features.periods), 1.0, fmod=1)
        blocks += cosine_and_sine(graph("Cast", graph("Mul", turns, 2 * np.pi), to=_FLOAT), 1)
    if features.waved:
        blocks += cosine_and_sine(
            graph("Mul", graph.columns(blocks[0], range(features.waved)), single(WAVE_FREQUENCY)), WAVE_HEIGHT
        )
    return graph("Concat", *blocks, axis=1)


def _network(graph: _Graph, network: Network, inputs: str) -> str:
    shape = network.architecture
    values = graph.columns(inputs, range(shape.sizes[0]))
    for (W, b), activation in zip(network.layers, shape.activations, strict=True):
        values = graph("Gemm", values, W, b)
        is_step = activation == "step"
        values = (
            graph("Cast", graph("GreaterOrEqual", values, np.float32(0)), to=_FLOAT)
            if is_step
            else graph(_ACTIVATIONS[activation], values)
        )
    return values


def _classify(graph: _Graph, mean: str, classes: Any) -> None:
    if len(classes) == 2:
        mean = graph("Concat", graph("Sub", np.float32(1), mean), mean, axis=1)
    labels = classes if classes.dtype.kind in "biuf" else np.array([str(label) for label in classes], object)
    kind = helper.np_dtype_to_tensor_dtype(labels.dtype)
    graph.output("prediction", graph("Gather", labels, graph("ArgMax", mean, axis=1, keepdims=0)), kind)
    graph.output(
        "probabilities", graph("Div", mean, graph("ReduceSum", mean, np.array([1], np.int64))), _FLOAT, len(classes)
    )
