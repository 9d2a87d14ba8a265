"""A policy as an ONNX graph, which follows its actions' `choose`."""

from pathlib import Path

import numpy as np

from evoframe.networks.network import Network
from evoframe.networks.onnx import DOUBLE, FLOAT, INT64, Graph, tensor_type
from evoframe.networks.policies.actions import Actions, Box, Discrete


def export(network: Network, actions: Actions, path: Path) -> None:
    graph = Graph()
    outputs = graph.network(network, graph.input("observations", FLOAT, network.architecture.sizes[0]))
    if isinstance(actions, Discrete):
        _choose(graph, outputs, actions)
    else:
        _stretch(graph, outputs, actions)
    graph.write(path)


def _choose(graph: Graph, outputs: str, actions: Discrete) -> None:
    if actions.count == 2:
        chosen = graph("Cast", graph("Greater", graph.columns(outputs, 0), np.float32(0)), to=INT64)
    else:
        chosen = graph("ArgMax", outputs, axis=1, keepdims=0)
    graph.output("actions", graph("Add", chosen, np.int64(actions.first)), INT64)


def _stretch(graph: Graph, outputs: str, actions: Box) -> None:
    middles, reaches, lows, highs = actions.ranges.T
    numbers = graph.clip(graph("Add", graph("Mul", graph("Cast", outputs, to=DOUBLE), reaches), middles), lows, highs)
    if actions.is_whole:
        numbers = graph("Round", numbers)
    kind, shape = tensor_type(actions.low.dtype), actions.low.shape
    shaped = graph("Reshape", graph("Cast", numbers, to=kind), np.array([-1, *shape], np.int64))
    graph.output("actions", shaped, kind, *shape)
