"""Builds a model's ONNX graph, which follows `Features.transform` step by step."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.arrays import Reals
from evoframe.estimators.trend import REACH
from evoframe.networks.network import Network
from evoframe.networks.onnx import DOUBLE, FLOAT, INT64, STRING, Graph, tensor_type
from evoframe.tables.cells import MISSING, loose_key
from evoframe.tables.columns import UNKNOWN, Column
from evoframe.tables.features import Features, as_float32
from evoframe.tables.kernels import MAX_SCORE, SOFT_LIMIT, WAVE_FREQUENCY, WAVE_HEIGHT

_SECONDS_A_DAY = 86_400.0

single = np.float32


class ModelGraph(Graph):
    """Computes the networks' mean from a table's cells. One of its two `add_` methods then gives it its outputs."""

    def __init__(
        self, features: Features, networks: Sequence[Network], by_name: bool, spellings: Mapping[str, list[str]]
    ) -> None:
        super().__init__()
        if by_name:
            columns = [_add_column(self, each, spellings.get(each.name, [])) for each in features.columns]
            parsed = self("Concat", *columns, axis=1)
        else:
            parsed = self.input("X", DOUBLE, len(features.columns))
        self._bounds = features.bounds
        self._scores = _add_scores(self, features, parsed) if len(features.scaled) else None
        inputs = _add_features(self, features, parsed, self._scores)
        self._mean = self("Mean", *(self.network(network, inputs) for network in networks))

    def add_regression_output(self, centre: float, scale: float, slopes: Reals | None) -> None:
        outputs = self("Cast", self._mean, to=DOUBLE)
        if self._scores is not None and slopes is not None and self._bounds is not None:
            low, high = self._bounds
            reach = REACH * (high - low)
            clipped = self.clip(self._scores, low, high)
            beyond = self.clip(self("Sub", self._scores, clipped), -reach, reach)
            outputs = self("Add", outputs, self("MatMul", beyond, slopes[:, None]))
        self.output("prediction", self("Add", self("Mul", self.columns(outputs, 0), scale), centre), DOUBLE)

    def add_class_outputs(self, classes: NDArray[Any]) -> None:
        mean = self._mean
        if len(classes) == 2:
            mean = self("Concat", self("Sub", single(1), mean), mean, axis=1)
        labels = classes if classes.dtype.kind in "biuf" else np.array([str(label) for label in classes], object)
        kind = tensor_type(labels.dtype)
        self.output("prediction", self("Gather", labels, self("ArgMax", mean, axis=1, keepdims=0)), kind)
        total = self("ReduceSum", mean, np.array([1], np.int64))
        self.output("probabilities", self("Div", mean, total), FLOAT, len(classes))


def _add_column(graph: Graph, column: Column, spellings: list[str]) -> str:
    if column.kind != "category":
        cells = graph.input(column.name, DOUBLE, 1)
        return graph("Div", cells, _SECONDS_A_DAY) if column.kind == "date" else cells
    meanings = {loose_key(level) for level in column.levels}
    floats = {f"{meaning}.0" for meaning in meanings if meaning.removeprefix("-").isdecimal()}
    texts = {*column.levels, *spellings, *meanings, *floats, *MISSING, "NaN", "true", "false"}
    texts |= {spelt for text in texts for spelt in (text.lower(), text.upper(), text.title())}
    texts |= {padded for text in texts for padded in (f" {text}", f"{text} ", f" {text} ")}
    keys = sorted(texts)
    indices = graph(
        "LabelEncoder",
        graph.input(column.name, STRING, 1),
        domain="ai.onnx.ml",
        keys_strings=keys,
        values_floats=[column.index_of(key) for key in keys],
        default_float=UNKNOWN,
    )
    return graph("Cast", indices, to=DOUBLE)


def _add_scores(graph: Graph, features: Features, parsed: str) -> str:
    cells = graph.columns(parsed, features.scaled)
    scores = graph.without_nan(graph("Div", graph("Sub", cells, features.centres), features.scales), 0.0)
    for position, _, sentinel in features.sentinels:
        sentinels = np.where(np.arange(len(features.scaled)) == position, sentinel, np.nan)
        scores = graph("Where", graph("Equal", graph.floats(cells), as_float32(sentinels)), 0.0, scores)
    return graph.clip(scores, -MAX_SCORE, MAX_SCORE)


def _add_features(graph: Graph, features: Features, parsed: str, scores: str | None) -> str:
    blocks = []
    if scores is not None:
        z = graph.floats(scores if features.bounds is None else graph.clip(scores, *features.bounds))
        divisor = graph("Sqrt", graph("Add", graph("Mul", graph("Mul", z, z), single(SOFT_LIMIT**-2)), single(1)))
        blocks.append(graph("Div", z, divisor))
    if len(features.with_missing):
        blocks.append(graph.floats(graph.is_nan(graph.columns(parsed, features.with_missing))))
    if len(features.indicated):
        cells = graph.floats(graph.columns(parsed, features.indicated))
        blocks.append(graph.floats(graph("Equal", cells, as_float32(features.indicator_values))))
    if len(features.cyclic):
        turns = graph("Mod", graph("Div", graph.columns(parsed, features.cyclic), features.periods), 1.0, fmod=1)
        blocks += _add_waves(graph, graph.floats(graph("Mul", turns, 2 * np.pi)), 1)
    for index, table in zip(features.target_encoded, features.encodings, strict=True):
        levels = graph.without_nan(graph.columns(parsed, index), UNKNOWN)  # As an index, that is the last row.
        blocks.append(graph("Gather", table.astype(single), graph("Cast", levels, to=INT64)))
    if features.wave_count:
        angles = graph("Mul", graph.columns(blocks[0], range(features.wave_count)), single(WAVE_FREQUENCY))
        blocks += _add_waves(graph, angles, WAVE_HEIGHT)
    if len(features.ramped):
        slopes, offsets, floors = features.ramps
        lines = graph("Add", graph("Mul", graph.columns(blocks[0], features.ramped), slopes), offsets)
        blocks.append(graph.clip(lines, floors, floors + 1))
    return graph("Concat", *blocks, axis=1)


def _add_waves(graph: Graph, angles: str, height: float) -> list[str]:
    waves = [graph.without_nan(graph(wave, angles), single(0)) for wave in ("Cos", "Sin")]
    return [graph("Mul", wave, single(height)) for wave in waves]
