"""The bounded operators, against DEAP's."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
from deap import tools
from scipy import stats

from evoframe_plugins.operators import BoundedPolynomial, BoundedSBX


@pytest.mark.parametrize("pair", [(0, 1e-14), (0, 2e-14), (1e-30, 1e-20), (0.5, 0.5 + 1e-15), (1, 1 - 1e-12), (0, 1)])
def test_bounded_sbx_leaves_close_genes_alone_as_deaps_does(pair):
    parents, encoding = (
        np.repeat(pair, 2000).reshape(2, 1, -1),
        SimpleNamespace(lower=np.zeros(2000), upper=np.ones(2000)),
    )
    state = random.getstate()
    random.seed(0)
    theirs = np.array(tools.cxSimulatedBinaryBounded(*parents[:, 0].tolist(), 20, 0, 1))
    random.setstate(state)
    ours = BoundedSBX()(parents, encoding, np.random.default_rng(0))[:, 0]
    assert (ours == parents[:, 0]).all() == (theirs == parents[:, 0]).all() == (np.ptp(pair) <= 1e-14)
    assert stats.ks_2samp(ours[0], theirs[0]).pvalue > 0.001


def test_bounded_operators_draw_as_deaps_do():
    rng, encoding = np.random.default_rng(0), SimpleNamespace(lower=np.zeros(20), upper=np.ones(20))
    state = random.getstate()
    random.seed(0)
    crossed = np.array([tools.cxSimulatedBinaryBounded([0.05] * 20, [0.6] * 20, 2, 0, 1) for _ in range(500)])
    mutated = np.array([tools.mutPolynomialBounded([0.05] * 20, 5, 0, 1, 0.5) for _ in range(500)])
    random.setstate(state)
    children = BoundedSBX(2)(np.broadcast_to(np.reshape([0.05, 0.6], (2, 1, 1)), (2, 500, 20)), encoding, rng)
    pairs = [(children[0], crossed[:, 0]), (children[1], crossed[:, 1]), (children.sum(axis=0), crossed.sum(axis=1))]
    for ours, theirs in *pairs, (BoundedPolynomial(5, 0.5)(np.full((500, 20), 0.05), encoding, rng), mutated):
        assert stats.ks_2samp(ours.ravel(), theirs.ravel()).pvalue > 0.001
