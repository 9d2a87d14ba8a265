import random
from copy import copy

import numpy as np
import pytest
from deap import tools
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evoframe as ef
from evoframe.parts.registry import registry
from evoframe_plugins.operators import SBX, BoundedPolynomial, DifferentialCrossover, PolynomialMutation
from helpers import bounds

SIGNIFICANCE = 1e-3
DTYPES = [np.float32, np.float64]
OPERATORS = [(SBX(), (2,)), (SBX(0, True), (2,)), (DifferentialCrossover(2), (4,)), (PolynomialMutation(0, 1), ())]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@given(
    st.sampled_from(OPERATORS), st.sampled_from(DTYPES), st.integers(1, 70), st.integers(0, 5), st.integers(0, 2**32)
)
def test_operators_stay_in_bounds_leave_parents_alone_and_obey_the_seed(case, dtype, genes, count, seed):
    (operator, leading), rng = case, np.random.default_rng(seed)
    box = bounds(*np.sort(rng.integers(-3, 4, (2, genes)), axis=0), dtype)
    parents = rng.uniform(-4, 4, (*leading, count, genes)).clip(box.lower, box.upper).astype(dtype)
    before = parents.copy()
    children = operator(parents, box, np.random.default_rng(seed))
    assert children.dtype == dtype
    assert ((box.lower <= children) & (children <= box.upper)).all()
    np.testing.assert_array_equal(parents, before)
    np.testing.assert_array_equal(operator(np.asfortranarray(parents), box, np.random.default_rng(seed)), children)


def sbx_spreads(operator, dtype, rng):
    parents = np.stack([np.ones((2000, 101)), -np.ones((2000, 101))])
    first, second = operator(parents, bounds([-1e30] * 101, 1e30, dtype), rng)
    np.testing.assert_array_equal(first, -second)
    return first.astype(float)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("eta", [0, 2, 15])
def test_sbx_distribution(eta, dtype, rng):
    beta = sbx_spreads(SBX(eta), dtype, rng)
    u = np.where(beta <= 1, beta ** (eta + 1) / 2, 1 - beta ** -(eta + 1) / 2)
    assert stats.kstest(u.ravel(), "uniform").pvalue > SIGNIFICANCE
    for one, next_one in (u[:, 1:], u[:, :-1]), (u[1:], u[:-1]):
        cells = np.histogram2d(one.ravel(), next_one.ravel(), 16)[0]
        assert stats.chi2_contingency(cells).pvalue > SIGNIFICANCE


def test_gene_swap_is_a_fair_coin_apart_from_the_spread(rng):
    beta = sbx_spreads(SBX(gene_swap=True), np.float32, rng)
    assert stats.binomtest(int((beta < 0).sum()), beta.size).pvalue > SIGNIFICANCE
    assert stats.ks_2samp(-beta[beta < 0], beta[beta > 0]).pvalue > SIGNIFICANCE


def test_sbx_keeps_float64_precision(rng):
    parents = np.full((2, 5, 3), 0.1) + np.array([0, 1e-13])[:, None, None]
    assert 0 < np.abs(SBX()(parents, bounds([0] * 3, 1), rng) - 0.1).max() < 1e-11


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("rate", "expected"), [(None, 1 / 20), (0.3, 0.3), (1, 1)])
def test_polynomial_mutation_distribution(rate, expected, dtype, rng):
    mutated = PolynomialMutation(rate=rate)(np.zeros((10_000, 20)), bounds([-1] * 20, 3, dtype), rng)
    changed = mutated != 0
    assert changed.mean(axis=0) == pytest.approx(expected, abs=4 * (expected * (1 - expected) / 10_000) ** 0.5 + 2e-4)
    assert changed.sum(axis=1).var() == pytest.approx(20 * expected * (1 - expected), rel=0.1, abs=1e-3)
    x = (mutated[changed].astype(float) + 1) / 4
    u = np.where(x <= 0.25, (x / 0.25) ** 6 / 2, 1 - ((1 - x) / 0.75) ** 6 / 2)
    assert stats.kstest(u, "uniform").pvalue > SIGNIFICANCE


def test_a_mutation_rate_of_zero_changes_nothing(rng):
    assert not PolynomialMutation(rate=0)(np.zeros((100, 20)), bounds([-1] * 20, 1), rng).any()


@pytest.mark.parametrize("rate", [0, 0.9, 1])
def test_de_distribution(rate, rng):
    target, a, b, c = parents = rng.random((4, 20_000, 10))
    (children,) = DifferentialCrossover(rate=rate)(parents, bounds([-9] * 10, 9), rng)
    crossed = children != target
    np.testing.assert_allclose(children[crossed], (a + 0.5 * (b - c))[crossed], atol=1e-15)
    assert crossed.any(axis=1).all()
    assert crossed.mean(axis=0) == pytest.approx(0.1 + 0.9 * rate, abs=0.008)


@pytest.mark.parametrize(("operator", "leading"), OPERATORS)
def test_operators_refuse_what_their_kernels_would_misread(operator, leading, rng):
    with pytest.raises(ValueError, match="takes an array shaped"):
        operator(np.zeros((*leading, 3, 4)), bounds([0] * 5, 1), rng)
    with pytest.raises(ValueError, match="needs real genes"):
        operator(np.zeros((*leading, 3, 5)), bounds([0] * 5, 1, int), rng)


def deaps(operator, *arguments):
    """What a DEAP operator makes of these lists, 5000 times."""
    state = random.getstate()
    random.seed(0)
    results = np.array([operator(*map(copy, arguments)) for _ in range(5000)])
    random.setstate(state)
    return results


@pytest.mark.parametrize(
    ("kind", "spec", "space", "parents", "operator", "settings"),
    [
        ("crossover", "uniform", ef.Bits(4), [[0] * 4, [1] * 4], tools.cxUniform, [0.5]),
        ("crossover", "one-point", ef.Bits(4), [[0] * 4, [1] * 4], tools.cxOnePoint, []),
        # DEAP returns the same two children in the other order.
        (
            "crossover",
            "order",
            ef.Permutation(5),
            [[0, 1, 2, 3, 4], [3, 1, 0, 4, 2]],
            lambda *p: tools.cxOrdered(*p)[::-1],
            [],
        ),
        ("mutation", {"name": "bit-flip", "rate": 0.3}, ef.Bits(4), [[0, 1, 0, 1]], tools.mutFlipBit, [0.3]),
    ],
)
def test_discrete_operators_draw_as_deaps_do(kind, spec, space, parents, operator, settings, rng):
    context = ef.Search("ea", ef.Task(None, space=space)).context
    genomes = np.array(parents, context.encoding.lower.dtype)[:, None].repeat(5000, axis=1)
    ours = (
        context.crossover(spec).cross(genomes, rng) if kind == "crossover" else context.mutation(spec)(genomes[0], rng)
    )
    results = np.concatenate([ours.reshape(genomes.shape).swapaxes(0, 1), deaps(operator, *parents, *settings)])
    outcomes = np.unique(results.reshape(10_000, -1), axis=0, return_inverse=True)[1].ravel()
    table = stats.contingency.crosstab(np.arange(10_000) < 5000, outcomes).count
    assert stats.chi2_contingency(table).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("gene", [0, 1e-20, 1e-16, 1e-9, 1 - 1e-13, 1])
def test_real_operators_draw_as_deaps_do_beside_a_bound(gene, rng):
    mutated = BoundedPolynomial(20, 1)(np.full((5000, 1), gene), bounds([0], 1), rng)
    assert (
        stats.ks_2samp(mutated.ravel(), deaps(tools.mutPolynomialBounded, [gene], 20, 0, 1, 1).ravel()).pvalue
        > SIGNIFICANCE
    )
    children = SBX(20)(np.repeat([gene, 0.5], 5000).reshape(2, -1, 1), bounds([0], 1), rng)
    theirs = deaps(tools.cxSimulatedBinary, [gene], [0.5], 20).clip(0, 1)
    assert stats.ks_2samp(children[0].ravel(), theirs[:, 0].ravel()).pvalue > SIGNIFICANCE


WORKS_ON = {
    "crossover": {"uniform": "reals bits", "one-point": "reals bits", "order": "orders"},
    "mutation": {"bit-flip": "bits", "inversion": "orders"},
}
# Two bits have the same bounds as an order of two.
SPACES = [("reals", {"x": ef.Real(0, 1)}), ("bits", ef.Bits(6)), ("bits", ef.Bits(2)), ("orders", ef.Permutation(6))]


@pytest.mark.parametrize(("genes", "space"), SPACES)
@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in WORKS_ON for name in registry().entries(kind)])
def test_an_operator_that_cannot_work_is_refused_before_any_evaluation(kind, name, genes, space):
    task = ef.Task(lambda x: x["x"] if genes == "reals" else x[:, 0], space=space)
    settings = {kind: {"name": name}, "generations": 2}
    if genes in WORKS_ON[kind].get(name, "reals"):
        ef.run("ea", task, **settings)
    else:
        with pytest.raises(ef.EvoframeError, match=r"needs real genes|needs a genome|would spoil an order"):
            ef.Search("ea", task, **settings)
