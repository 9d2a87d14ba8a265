"""Figures have true axes whatever their values, and can be read without colour."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evoframe as ef
from evoframe.plots import paper
from evoframe.plots.panels import line_style
from evoframe.plots.specs import Panel, PanelGrid, Series
from helpers import sphere

EXTREMES = [0, 1, -1, 5e-324, 1e-300, 1e300, -1e300, 1.7e308, -1.7e308, 20, 20.0001, 3e-7, math.inf, math.nan]


@given(st.lists(st.sampled_from(EXTREMES), min_size=1, max_size=4).filter(lambda values: np.isfinite(values).any()))
def test_any_values_get_an_axis_whose_labels_are_true(values):
    y = np.array(values, float)
    panel = Panel("curves", "", "x", "cost", [Series("a", np.arange(len(y)), y)])
    with paper.journal_style():
        [axes] = paper.draw(PanelGrid("", "", [panel], ["a"])).axes
        labels = {label.get_text().replace("−", "-"): label.get_position()[1] for label in axes.get_yticklabels()}
    unit, drawn = float(axes.get_ylabel().partition("/")[2] or 1), axes.lines[0].get_ydata()[np.isfinite(y)]
    np.testing.assert_array_equal(drawn, y[np.isfinite(y)] / unit)
    low, high = axes.get_ylim()
    assert low <= drawn.min() <= drawn.max() <= high
    ticks = {text: tick for text, tick in labels.items() if low <= tick <= high}
    assert len(ticks) >= 2
    factor = float(axes.yaxis.get_major_formatter().get_offset().replace("−", "-") or 1)
    slack = (high - low) * 1e-9 if axes.get_yscale() == "linear" else 0
    assert [float(text) * factor for text in ticks] == pytest.approx(list(ticks.values()), rel=1e-9, abs=slack)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e306, -2e306, 1e-310])
def test_a_run_with_extreme_costs_is_drawn(scale):
    figure = ef.run("de", ef.Task(lambda x: scale * sphere(x), [-5] * 3, 5), evaluations=4000, seed=0).plot()
    figure.canvas.draw()
    (low, high), drawn = figure.axes[0].get_ylim(), figure.axes[0].lines[0].get_ydata()
    assert low < drawn.min() < drawn.max() < high < math.inf


def test_algorithms_differ_without_their_colours():
    looks = [line_style(number) for number in range(60)]
    assert len({(look["marker"], look["fillstyle"], look["linestyle"]) for look in looks}) == 60
    assert len({(look["marker"], look["fillstyle"]) for look in looks[:30]}) == 30


def test_plot_draws_each_task_each_pair_and_any_recorded_value(parity):
    class Recorder:
        def start(self, context):
            self.record = context.record

        def __call__(self, genomes, encoding, rng):
            self.record(spread=genomes.std())
            return genomes

    result = ef.run("mfea-uda", parity, mutation=Recorder(), generations=5, seed=0)
    costs, rates = result.plot().axes
    np.testing.assert_array_equal(
        [line.get_ydata() for line in costs.lines], np.transpose(result.history.select("best"))
    )
    assert costs.lines[0].get_xdata().tolist() == [30, 60, 90, 120, 150, 180]
    assert [text.get_text() for text in rates.get_legend().texts] == [
        "4-2-1 ↔ 4-3-1",
        "4-2-1 ↔ 4-3-2-1",
        "4-3-1 ↔ 4-3-2-1",
    ]
    assert result.plot("spread").axes[0].lines[0].get_ydata().tolist() == result.history.select("spread")[1:]
    with pytest.raises(ef.EvoframeError, match="Did you mean 'spread'"):
        result.plot("sprad")
