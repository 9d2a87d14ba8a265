"""A model as an ONNX graph, which follows `Features.transform` step by step."""

from pathlib import Path
from typing import Any

import numpy as np

from evoframe.errors import EvoframeError
from evoframe.estimators.model import Model
from evoframe.estimators.trend import REACH
from evoframe.networks.network import Network
from evoframe.storage.files import atomic_write
from evoframe.tables.cells import MISSING, loose_key
from evoframe.tables.features import FARTHEST, KNEE, WAVE_FREQUENCY, WAVE_HEIGHT, Features, in_float32
from evoframe.tables.raw import UNKNOWN, Column

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise EvoframeError("Exporting needs the onnx extra: pip install '.[onnx]' in evoframe's folder.") from error

_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 3}, 8
_ACTIVATIONS = {"identity": "Identity", "sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu", "softmax": "Softmax"}
_FLOAT, _DOUBLE = TensorProto.FLOAT, TensorProto.DOUBLE
_SECONDS_A_DAY = 86_400.0

single = np.float32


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

    def floats(self, value: str) -> str:
        return self("Cast", value, to=_FLOAT)

    def clip(self, value: str, low: Any, high: Any) -> str:
        """ONNX's own Clip takes one bound for all columns."""
        return self("Min", self("Max", value, low), high)

    def is_nan(self, value: str) -> str:
        return self("IsNaN", self.floats(value))

    def without_nan(self, value: str, zero: Any) -> str:
        return self("Where", self.is_nan(value), zero, value)


def export(model: Model, path: Path) -> None:
    graph, features = _Graph(), model.features
    if model.named or len(features.columns) < len(model.names) or not features.is_numeric:
        columns = [_raw_column(graph, each, model.level_spellings.get(each.name, [])) for each in features.columns]
        raw = graph("Concat", *columns, axis=1)
    else:
        raw = graph.input("X", _DOUBLE, len(features.columns))
    scores = _standard_scores(graph, features, raw) if len(features.scaled) else None
    inputs = _features(graph, features, raw, scores)
    mean = graph("Mean", *(_network(graph, network, inputs) for network in model.committee.networks))
    if model.classes is None:
        _regress(graph, mean, model, scores)
    else:
        _classify(graph, mean, model.classes)
    opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
    body = helper.make_graph(graph.nodes, "evoframe", graph.inputs, graph.outputs)
    proto = helper.make_model(body, producer_name="evoframe", opset_imports=opsets, ir_version=_IR_VERSION)
    with atomic_write(path) as file:
        file.write(proto.SerializeToString())


def _raw_column(graph: _Graph, column: Column, spellings: list[str]) -> str:
    if column.kind != "category":
        cells = graph.input(column.name, _DOUBLE, 1)
        return graph("Div", cells, _SECONDS_A_DAY) if column.kind == "date" else cells
    meanings = {loose_key(level) for level in column.levels}
    floats = {f"{meaning}.0" for meaning in meanings if meaning.removeprefix("-").isdecimal()}
    texts = {*column.levels, *spellings, *meanings, *floats, *MISSING, "NaN", "true", "false"}
    texts |= {spelt for text in texts for spelt in (text.lower(), text.upper(), text.title())}
    texts |= {padded for text in texts for padded in (f" {text}", f"{text} ", f" {text} ")}
    keys = sorted(texts)
    indices = graph(
        "LabelEncoder",
        graph.input(column.name, TensorProto.STRING, 1),
        domain="ai.onnx.ml",
        keys_strings=keys,
        values_floats=[column.index_of(key) for key in keys],
        default_float=UNKNOWN,
    )
    return graph("Cast", indices, to=_DOUBLE)


def _standard_scores(graph: _Graph, features: Features, raw: str) -> str:
    cells = graph.columns(raw, features.scaled)
    scores = graph.without_nan(graph("Div", graph("Sub", cells, features.centres), features.scales), 0.0)
    for place, _, code in features.codes:
        codes = np.where(np.arange(len(features.scaled)) == place, code, np.nan)
        scores = graph("Where", graph("Equal", graph.floats(cells), in_float32(codes)), 0.0, scores)
    return graph.clip(scores, -FARTHEST, FARTHEST)


def _features(graph: _Graph, features: Features, raw: str, scores: str | None) -> str:
    blocks = []
    if scores is not None:
        z = graph.floats(scores if features.bounds is None else graph.clip(scores, *features.bounds))
        softening = graph("Sqrt", graph("Add", graph("Mul", graph("Mul", z, z), single(KNEE**-2)), single(1)))
        blocks.append(graph("Div", z, softening))
    if len(features.flagged):
        blocks.append(graph.floats(graph.is_nan(graph.columns(raw, features.flagged))))
    if len(features.marked):
        marked = graph.floats(graph.columns(raw, features.marked))
        blocks.append(graph.floats(graph("Equal", marked, in_float32(features.marks))))
    if len(features.cyclic):
        turns = graph("Mod", graph("Div", graph.columns(raw, features.cyclic), features.periods), 1.0, fmod=1)
        blocks += _cosine_and_sine(graph, graph.floats(graph("Mul", turns, 2 * np.pi)), 1)
    for index, table in zip(features.wide, features.effects, strict=True):
        levels = graph.without_nan(graph.columns(raw, index), UNKNOWN)  # As an index, that is the last row.
        blocks.append(graph("Gather", table.astype(single), graph("Cast", levels, to=TensorProto.INT64)))
    if features.waved:
        angles = graph("Mul", graph.columns(blocks[0], range(features.waved)), single(WAVE_FREQUENCY))
        blocks += _cosine_and_sine(graph, angles, WAVE_HEIGHT)
    if len(features.ramped):
        slopes, offsets, floors = features.ramps
        lines = graph("Add", graph("Mul", graph.columns(blocks[0], features.ramped), slopes), offsets)
        blocks.append(graph.clip(lines, floors, floors + 1))
    return graph("Concat", *blocks, axis=1)


def _cosine_and_sine(graph: _Graph, angles: str, height: float) -> list[str]:
    waves = [graph.without_nan(graph(wave, angles), single(0)) for wave in ("Cos", "Sin")]
    return [graph("Mul", wave, single(height)) for wave in waves]


def _network(graph: _Graph, network: Network, inputs: str) -> str:
    shape = network.architecture
    values = graph.columns(inputs, range(shape.sizes[0]))
    for (W, b), activation in zip(network.layers, shape.activations, strict=True):
        values = graph("Gemm", values, W, b)
        if activation == "step":
            values = graph.floats(graph("GreaterOrEqual", values, single(0)))
        else:
            values = graph(_ACTIVATIONS[activation], values)
    return values


def _regress(graph: _Graph, mean: str, model: Model, scores: str | None) -> None:
    amounts = graph("Cast", mean, to=_DOUBLE)
    if scores is not None and model.slopes is not None and model.features.bounds is not None:
        low, high = model.features.bounds
        reach = REACH * (high - low)
        beyond = graph.clip(graph("Sub", scores, graph.clip(scores, low, high)), -reach, reach)
        amounts = graph("Add", amounts, graph("MatMul", beyond, model.slopes[:, None]))
    amounts = graph("Add", graph("Mul", graph.columns(amounts, 0), model.target_scale), model.target_centre)
    graph.output("prediction", amounts, _DOUBLE)


def _classify(graph: _Graph, mean: str, classes: Any) -> None:
    if len(classes) == 2:
        mean = graph("Concat", graph("Sub", single(1), mean), mean, axis=1)
    labels = classes if classes.dtype.kind in "biuf" else np.array([str(label) for label in classes], object)
    kind = helper.np_dtype_to_tensor_dtype(labels.dtype)
    graph.output("prediction", graph("Gather", labels, graph("ArgMax", mean, axis=1, keepdims=0)), kind)
    total = graph("ReduceSum", mean, np.array([1], np.int64))
    graph.output("probabilities", graph("Div", mean, total), _FLOAT, len(classes))
