"""Draws a neural network."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from evoframe.arrays import Floats

_MOST_LINES = 2000  # In a layer. The weaker ones would only blur the picture.


def draw_network(matrices: list[Floats]) -> Figure:
    """Draw a network from each layer's weights, shaped (inputs, units)."""
    sizes = [len(matrices[0]), *(W.shape[1] for W in matrices)]
    figure, axes = plt.subplots(figsize=(min(1.5 + 1.5 * len(sizes), 12), 4.5), layout="constrained")
    heights = [(np.arange(size)[::-1] - (size - 1) / 2) / np.sqrt(size * max(sizes)) for size in sizes]
    for layer, W in enumerate(matrices):
        strongest = np.abs(W).argsort(axis=None)[-_MOST_LINES:]
        sources, targets = np.unravel_index(strongest, W.shape)
        weights = W[sources, targets]
        strength = np.abs(weights) / (np.abs(weights).max() or 1)
        ends = zip(heights[layer][sources], heights[layer + 1][targets], strict=True)
        lines = [[(layer, start), (layer + 1, end)] for start, end in ends]
        colours = np.where(weights > 0, "C0", "C3").tolist()
        widths = 0.2 + 1.6 * strength
        opacities = 0.05 + 0.8 * strength**2
        axes.add_collection(LineCollection(lines, colors=colours, linewidths=widths, alpha=opacities))
    dot_area = min(120, 1500 / max(sizes))
    for layer, column in enumerate(heights):
        axes.scatter([layer] * len(column), column, s=dot_area, color="white", edgecolors="0.2", zorder=2)
    roles = ["input", *["hidden"] * (len(sizes) - 2), "output"]
    axes.set_xticks(range(len(sizes)), [f"{role}\n{size}" for role, size in zip(roles, sizes, strict=True)])
    axes.set(yticks=[], frame_on=False)
    axes.tick_params(length=0)
    return figure
