"""The solvers' own arithmetic, against SciPy, the cmaes package and their papers."""

import numpy as np
import pytest
from cmaes import CMA
from scipy.optimize import minimize
from scipy.stats import kendalltau

import evoframe as ef
from evoframe_plugins.solvers.cma.cma import Cma
from evoframe_plugins.solvers.cma.prescreening import Quadratic, kendall_tau
from evoframe_plugins.solvers.cma.solver import from_cube, to_cube
from evoframe_plugins.solvers.comparator import Comparator
from evoframe_plugins.solvers.quasi_newton.quadratic_program import constrained_step
from evoframe_plugins.solvers.shade import Shade
from helpers import sphere, spheres

ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]


def ellipsoid(x):
    return sphere((x - 1) @ ROTATION * np.geomspace(1, 1000, 6))


@pytest.mark.parametrize("seed", range(5))
def test_a_constrained_step_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    gradient, G = rng.normal(size=4), rng.normal(size=(7, 4))
    b = G @ rng.normal(size=4) + rng.random(7)
    limits = {"type": "ineq", "fun": lambda u: b - G @ u}
    expected = minimize(lambda u: u @ u / 2 + gradient @ u, np.zeros(4), constraints=limits, tol=1e-12).x
    u, multipliers = constrained_step(gradient, G, b)
    np.testing.assert_allclose(u, expected, atol=1e-5)
    np.testing.assert_allclose(u + gradient + multipliers @ G, 0, atol=1e-9)
    assert constrained_step(gradient, np.array([G[0], -G[0]]), np.array([-1.0, -1.0])) is None


def test_the_model_recovers_a_quadratic_and_its_bottom():
    x, fresh = np.random.default_rng(0).normal(1.1, 0.2, (2, 60, 6))
    model = Quadratic.fit(x, ellipsoid(x), x.mean(0), ROTATION * 2)
    np.testing.assert_allclose(model.minimiser(), 1, atol=1e-3)
    np.testing.assert_allclose(np.diff(model(fresh)), np.diff(ellipsoid(fresh)), rtol=1e-5)
    assert Quadratic.fit(x[:7], ellipsoid(x[:7]), x.mean(0), ROTATION) is None
    assert kendall_tau(x[0], x[1]) == pytest.approx(kendalltau(x[0], x[1]).statistic)


def test_space_folds_smoothly_onto_the_cube():
    line = to_cube(np.linspace(-3, 4, 70_001)[None])[0]
    assert (line.min(), line.max()) == pytest.approx((0, 1))
    assert np.abs(np.diff(line, 2)).max() < 1e-6
    inside = np.linspace(0, 1, 501)[None]
    np.testing.assert_allclose(to_cube(from_cube(inside)), inside, atol=1e-12)


def test_shade_draws_and_remembers_its_rates_as_published():
    shade, rng = Shade.empty(4000, 3), np.random.default_rng(0)
    comparator, zeros = Comparator(ef.Search("shade", spheres(3)).context, 0), np.zeros(4000)
    shade.ask(comparator, rng)
    shade.tell(comparator, ef.Outcomes.of(zeros, zeros), rng)
    shade.ask(comparator, rng)
    f, cr, gains = shade.F.copy(), shade.CR.copy(), rng.normal(size=4000)
    cauchy = 0.5 + 0.1 * rng.standard_cauchy(10**5)
    np.testing.assert_allclose(*(np.percentile(each, [10, 50, 85]) for each in (f, cauchy[cauchy > 0])), atol=0.02)
    assert (cr.mean(), cr.std()) == pytest.approx((0.5, 0.1), abs=0.01)
    shade.tell(comparator, ef.Outcomes.of(-gains, zeros), rng)
    gains = gains.clip(0)
    assert (shade.M_F[0], shade.M_CR[0]) == pytest.approx((gains @ f**2 / (gains @ f), gains @ cr / gains.sum()))


@pytest.mark.parametrize("is_active", [False, True])
def test_cma_updates_as_the_cmaes_package_does(is_active):
    rng, stretch = np.random.default_rng(0), np.geomspace(1, 30, 5)
    ours, theirs = Cma.around(np.full(5, 0.1), 0.01, 12, is_active), CMA(np.full(5, 0.1), 0.01, population_size=12)
    mu, w, *rates = ours.constants
    assert rates[:5] == pytest.approx([theirs._mu_eff, theirs._c_sigma, theirs._d_sigma, theirs._cc, theirs._c1])
    np.testing.assert_allclose(w[:mu], theirs._weights[:mu])
    # Our c_μ is a quarter larger in its numerator, and the negative weights depend on it. Their h_σ counts from 2.
    theirs._cmu, theirs._weights, theirs._g = ours.constants.c_mu, np.append(w, np.zeros(12 - len(w))), -1
    for _ in range(40):
        ours.sample(rng)
        costs = sphere(ours.x.cumsum(axis=1) * stretch)
        theirs.tell(list(zip(ours.x, costs, strict=True)))
        ours.update(costs.argsort())
        np.testing.assert_allclose(ours.m, theirs.mean, atol=1e-7)
        np.testing.assert_allclose(ours.p_sigma, theirs._p_sigma, atol=1e-5)
        expected = theirs._sigma**2 * theirs._C
        np.testing.assert_allclose(ours.sigma**2 * ours.C, expected, atol=1e-5 * expected.max())
