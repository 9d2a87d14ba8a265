"""A model as an ONNX graph, which follows `Features.transform` step by step."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.estimators.trend import REACH
from evoframe.networks.network import Network
from evoframe.networks.onnx import DOUBLE, FLOAT, INT64, STRING, Graph, tensor_type
from evoframe.tables.cells import MISSING, loose_key
from evoframe.tables.features import Features, Floats, in_float32
from evoframe.tables.raw import UNKNOWN, Column
from evoframe.tables.scaling import FARTHEST, KNEE, WAVE_FREQUENCY, WAVE_HEIGHT

_SECONDS_A_DAY = 86_400.0

single = np.float32


class ModelGraph(Graph):
    """From raw cells to the networks' mean. `add_amounts` or `add_classes` then gives it its outputs."""

    def __init__(
        self, features: Features, networks: Sequence[Network], by_name: bool, spellings: Mapping[str, list[str]]
    ) -> None:
        super().__init__()
        if by_name:
            columns = [_raw_column(self, each, spellings.get(each.name, [])) for each in features.columns]
            raw = self("Concat", *columns, axis=1)
        else:
            raw = self.input("X", DOUBLE, len(features.columns))
        self._bounds = features.bounds
        self._scores = _standard_scores(self, features, raw) if len(features.scaled) else None
        inputs = _features(self, features, raw, self._scores)
        self._mean = self("Mean", *(self.network(network, inputs) for network in networks))

    def add_amounts(self, centre: float, scale: float, slopes: Floats | None) -> None:
        amounts = self("Cast", self._mean, to=DOUBLE)
        if self._scores is not None and slopes is not None and self._bounds is not None:
            low, high = self._bounds
            reach = REACH * (high - low)
            held = self.clip(self._scores, low, high)
            beyond = self.clip(self("Sub", self._scores, held), -reach, reach)
            amounts = self("Add", amounts, self("MatMul", beyond, slopes[:, None]))
        self.output("prediction", self("Add", self("Mul", self.columns(amounts, 0), scale), centre), DOUBLE)

    def add_classes(self, classes: NDArray[Any]) -> None:
        mean = self._mean
        if len(classes) == 2:
            mean = self("Concat", self("Sub", single(1), mean), mean, axis=1)
        labels = classes if classes.dtype.kind in "biuf" else np.array([str(label) for label in classes], object)
        kind = tensor_type(labels.dtype)
        self.output("prediction", self("Gather", labels, self("ArgMax", mean, axis=1, keepdims=0)), kind)
        total = self("ReduceSum", mean, np.array([1], np.int64))
        self.output("probabilities", self("Div", mean, total), FLOAT, len(classes))


def _raw_column(graph: Graph, column: Column, spellings: list[str]) -> str:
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


def _standard_scores(graph: Graph, features: Features, raw: str) -> str:
    cells = graph.columns(raw, features.scaled)
    scores = graph.without_nan(graph("Div", graph("Sub", cells, features.centres), features.scales), 0.0)
    for place, _, code in features.codes:
        codes = np.where(np.arange(len(features.scaled)) == place, code, np.nan)
        scores = graph("Where", graph("Equal", graph.floats(cells), in_float32(codes)), 0.0, scores)
    return graph.clip(scores, -FARTHEST, FARTHEST)


def _features(graph: Graph, features: Features, raw: str, scores: str | None) -> str:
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
        blocks.append(graph("Gather", table.astype(single), graph("Cast", levels, to=INT64)))
    if features.waved:
        angles = graph("Mul", graph.columns(blocks[0], range(features.waved)), single(WAVE_FREQUENCY))
        blocks += _cosine_and_sine(graph, angles, WAVE_HEIGHT)
    if len(features.ramped):
        slopes, offsets, floors = features.ramps
        lines = graph("Add", graph("Mul", graph.columns(blocks[0], features.ramped), slopes), offsets)
        blocks.append(graph.clip(lines, floors, floors + 1))
    return graph("Concat", *blocks, axis=1)


def _cosine_and_sine(graph: Graph, angles: str, height: float) -> list[str]:
    waves = [graph.without_nan(graph(wave, angles), single(0)) for wave in ("Cos", "Sin")]
    return [graph("Mul", wave, single(height)) for wave in waves]
