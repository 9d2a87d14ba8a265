from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import OptimizeWarning, minimize, rosen, rosen_der

import evoframe as ef
from evoframe.parts.registry import registry
from evoframe.parts.resolution import resolve
from evoframe_plugins.trainers import minimize_overstep
from helpers import assert_same_run, sphere, spheres

TRAINERS = list(registry().entries("trainer"))
X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
overstep = partial(minimize, method=minimize_overstep)


def train(trainer, task, solution, calls=1):
    trainer, memory, solutions, spent = resolve("trainer", trainer)[1], {}, np.array([solution]), 0
    for _ in range(calls):
        solutions, (charge,) = trainer(task, solutions, [memory], np.random.default_rng(0))
        assert 0 < charge <= trainer.allowance(task)
        spent += charge
    return solutions[0], spent


def textbook(name, slope, x, steps, rate):
    v, s = np.zeros((2, len(x)))
    for t in range(1, steps + 1):
        g, step = slope(x), rate / (1 + 0.1 * (t - 1))
        if name in ("gd", "sgd"):
            x = x - step * g
        elif name in ("momentum", "nesterov"):
            v = 0.9 * v + g
            x = x - step * (v if name == "momentum" else g + 0.9 * v)
        elif name in ("adagrad", "rmsprop"):
            s = s + g**2 if name == "adagrad" else 0.9 * s + 0.1 * g**2
            x = x - step * g / (np.sqrt(s) + 1e-8)
        else:
            v, s = 0.9 * v + 0.1 * g, 0.999 * s + 0.001 * g**2
            x = x - step * v / (1 - 0.9**t) / (np.sqrt(s / (1 - 0.999**t)) + 1e-8)
    return x


@pytest.mark.parametrize("name", ["gd", "sgd", "momentum", "nesterov", "adagrad", "rmsprop", "adam"])
def test_update_rules_match_the_textbook_on_functions_and_networks(name):
    trainer = {"name": name, "learning_rate": 1e-3, "decay": 0.1, "epochs": 4}
    start = np.array([-1.2, 1, 0.5])
    end, spent = train(trainer, ef.load_problem("rosenbrock", dimension=3)[0], start, calls=3)
    np.testing.assert_allclose(end, textbook(name, rosen_der, start, 12, 1e-3), rtol=1e-12)
    assert spent == 36

    design, y = np.column_stack([X[:20], np.ones(20)]), X[20:40, 0]
    (linear,) = ef.network_tasks(X[:20], y, [()])
    end, _ = train(trainer | {"learning_rate": 0.1}, linear, start, calls=3)
    np.testing.assert_allclose(
        end, textbook(name, lambda w: design.T @ (design @ w - y) / 10, start, 12, 0.1), atol=1e-5
    )


@pytest.mark.parametrize("name", ["gd", "conjugate-gradient", "lbfgs", "levenberg-marquardt", "overstep"])
def test_weight_decay_gives_ridge_regression(name):
    design, y = np.column_stack([X, np.ones(len(X))]), X @ [2, -1] + 1
    trainer = {"name": name, "weight_decay": 0.5, "epochs": 60, "standardise": False}
    end, _ = train(trainer, ef.network_tasks(X, y, [()])[0], np.zeros(3))
    np.testing.assert_allclose(
        end, np.linalg.solve(design.T @ design / 100 + 0.5 * np.eye(3), design.T @ y / 100), atol=2e-3
    )


def test_adams_weight_decay_is_decoupled():
    (task,) = ef.network_tasks(np.zeros((5, 1)), np.zeros(5), [()], regression=True)
    end, _ = train({"name": "adam", "weight_decay": 2, "learning_rate": 0.1, "epochs": 3}, task, [1.0, 0])
    assert end[0] == pytest.approx(0.8**3)


@pytest.mark.parametrize(("name", "most"), [("lbfgs", 200), ("conjugate-gradient", 700)])
def test_line_search_trainers_solve_rosenbrock(name, most):
    end, spent = train({"name": name, "epochs": 45}, ef.load_problem("rosenbrock")[0], [-1.2, 1])
    assert rosen(end) < 1e-12
    assert spent < 3 * most


@pytest.mark.parametrize("trainer", TRAINERS)
def test_every_trainer_learns_within_its_budget_and_resumes_exactly(trainer, tmp_path):
    tasks = ef.network_tasks(
        X, X[:, 0] * X[:, 1] > 0, [(6,), (4, 3)], activation="tanh", validation=(-X, X[:, 0] * X[:, 1] > 0)
    )
    whole = ef.run("gradient", tasks, trainer=trainer, evaluations=3000, seed=0)
    assert 2300 < whole.evaluations <= 3000
    assert max(best.cost for best in whole.best) < 0.1
    for evaluations in 700, 3000:
        resumed = ef.run(
            "gradient", tasks, trainer=trainer, evaluations=evaluations, seed=0, checkpoint=tmp_path / "run"
        )
    assert_same_run(resumed, whole)


@pytest.mark.parametrize("algorithm", ["ea", "de", "mfea", "mfea-uda"])
def test_a_trainer_on_a_generational_algorithm_writes_back_and_is_charged(algorithm, parity):
    trainer = {"name": "adam", "epochs": 7, "dropout": 0.1, "learning_rate": 0.5, "batch_size": 5}
    search = ef.Search(algorithm, parity, trainer=trainer, population=6, evaluations=1000, seed=0)
    assert (
        np.abs(search.context.encoding.decode(search.context.encoding.sample(50, np.random.default_rng(0)), 0)).max()
        < 2.5
    )
    with pytest.raises(ef.EvoframeError, match="ask and tell cannot serve a trainer"):
        search.ask()
    while not search.done:
        search.step()
    result = search.result()
    assert result.history.select("evaluations") == pytest.approx([6 * (21 + 1) * count for count in range(1, 8)])
    survivors = result.parts["algorithm"].parents.split(3)
    for index, (task, members) in enumerate(zip(parity, survivors, strict=True)):
        np.testing.assert_array_equal(
            task.evaluate(search.context.encoding.decode(members.genomes, index)), members.costs
        )
    assert max(np.abs(members.genomes - 0.5).max() for members in survivors) > 0.5


def test_a_diverging_child_ranks_last_and_the_run_goes_on():
    tasks = ef.network_tasks(X, X[:, 0], None, activation="identity")
    with pytest.warns(ef.EvoframeWarning, match="diverged") as caught:
        result = ef.run(
            "mgadnn", tasks, encoding={"name": "hybrid", "most_rate": 100}, dropout=0, generations=6, seed=0
        )
    assert len(caught) == 1
    assert result.best[0].cost < 1e-6
    assert np.isfinite(result.parts["algorithm"].parents.genomes).all()


def test_a_function_is_trained_within_its_bounds():
    seen = []
    task = ef.Task(lambda x: seen.append(x) or sphere(x), [1, -5], 5, gradient=lambda x: 2 * x)
    for trainer in "momentum", "lbfgs", "overstep":
        assert ef.run("gradient", task, trainer=trainer, evaluations=900, seed=0).best[0].solution == pytest.approx(
            [1, 0], abs=1e-3
        )
    assert np.min(seen, axis=0)[0, 0] == 1


@pytest.mark.parametrize(
    ("tasks", "trainer", "message"),
    [
        (ef.load_problem("parity2", activation="step"), "adam", "step activation has none"),
        (spheres(2), "adam", "needs the gradient of task 'sphere2'"),
        (ef.Task(sphere, [0, 0], 1, gradient=sphere), "adam", "gradient of task 'sphere' is shaped"),
        (ef.load_problem("rosenbrock"), "levenberg-marquardt", "Use lbfgs or adam"),
        (ef.load_problem("rosenbrock"), {"name": "adam", "dropout": 0.5}, "are for networks"),
        (ef.load_problem("parity2"), {"name": "adam", "dropout": 1}, "dropout must be"),
        (ef.load_problem("parity2"), {"name": "sgd", "batch_size": 0}, "batch_size must be"),
        (ef.load_problem("parity2"), {"name": "sgd", "epochs": 10**6}, "first generation needs"),
        (ef.load_problem("parity2"), None, "needs a trainer"),
    ],
)
def test_mistakes_are_named(tasks, trainer, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.run("gradient", tasks, trainer=trainer)


def test_a_trainer_that_overspends_is_named(parity):
    class Greedy:
        def allowance(self, task):
            return 5

        def __call__(self, task, solutions, memories, rng):
            return solutions, np.full(len(solutions), 6)

    with pytest.raises(ef.EvoframeError, match=r"trainer 'Greedy' charged 6\.0"):
        ef.run("ea", parity, trainer=Greedy())


def test_overstep_reproduces_the_papers_example():
    trials = []

    def bowl(u):
        trials.append((6 - u[0]) / 2)
        return ((u - 5) ** 2).sum()

    found = overstep(bowl, [6, 6], jac=lambda u: 2 * (u - 5), options={"maxiter": 1})
    assert trials[1:-1] == pytest.approx([0.5, 0.75, 0.525])
    assert (found.x, found.fun) == (pytest.approx([4.95, 4.95]), pytest.approx(0.005))


@given(st.sampled_from(["bisector", "steepest"]), st.floats(-6, 6), st.floats(0, 1), st.integers(0, 2**32))
def test_overstep_never_raises_the_loss(direction, log_scale, overshoot, seed):
    rng, scale = np.random.default_rng(seed), 10**log_scale
    curvature, start = 10 ** rng.uniform(-3, 3, 4), rng.normal(size=4)

    def bumpy(x):
        return scale * (curvature @ x**2 + np.sin(5 * x).sum())

    path, options = [start], {"maxiter": 20, "direction": direction, "overshoot": overshoot}
    overstep(
        bumpy,
        start,
        jac=lambda x: scale * (2 * curvature * x + 5 * np.cos(5 * x)),
        callback=lambda x: path.append(x),
        options=options,
    )
    assert (np.diff([bumpy(x) for x in path]) <= 0).all()


@pytest.mark.parametrize(
    ("function", "slope", "status"),
    [
        (lambda x: 1.0, 0, 0),
        (lambda x: 1.0, 1, 2),
        (lambda x: x[0], 1, 1),
        (lambda x: np.nan, 1, 3),
        (lambda x: x[0] if x[0] >= 0.3 else np.nan, 1, 2),
        (lambda x: x[0] if x[0] >= 0.3 else -np.inf, 1, 2),
    ],
)
def test_overstep_ends_on_flat_unbounded_and_nan_functions(function, slope, status):
    found = overstep(function, [1.0], jac=lambda x: [slope], options={"maxiter": 100})
    assert (found.status, np.isfinite(found.x).all()) == (status, True)


@pytest.mark.parametrize(
    "arguments",
    [
        {"fun": rosen, "jac": rosen_der},
        {"fun": lambda x, k: (k * rosen(x), k * rosen_der(x)), "jac": True, "args": (3,)},
        {"fun": rosen, "tol": 1e-3},
    ],
)
def test_overstep_as_a_scipy_method(arguments):
    found = overstep(x0=[-1.2, 1], **arguments)
    assert (found.success, found.x) == (True, pytest.approx([1, 1], abs=5e-3))
    assert found.nit < 20_829 / 10
    with pytest.raises(ValueError, match="no bounds"):
        overstep(x0=[0, 0], bounds=[(0, 1)] * 2, **arguments)


def test_overstep_warns_of_a_misspelt_option_and_takes_a_scalar_gradient():
    with pytest.warns(OptimizeWarning, match="directon"):
        found = overstep(
            lambda x: (x[0] - 1) ** 2,
            [3],
            jac=lambda x: 2 * (x[0] - 1),
            options={"directon": "steepest", "maxiter": None},
        )
    assert found.x == pytest.approx([1], abs=1e-5)


def test_a_networks_objective_checks_its_arrays_and_counts_overspending(parity):
    objective, point, _ = parity[0].descent(np.zeros(parity[0].dimension), 1, 0)
    for wrong in point[:3], point.astype(float), point.repeat(2)[::2]:
        with pytest.raises(ef.EvoframeError, match="contiguous float32"):
            objective.gradient(point, wrong)
    objective.gradient(point, point.copy())
    assert objective.spent() == 3


def test_gradient_restarts_from_a_start_that_is_nan():
    task = ef.Task(lambda x: np.where(x[:, 0] > 3, sphere(x - 4), np.nan), [-5], [5], gradient=lambda x: 2 * (x - 4))
    with pytest.warns(ef.EvoframeWarning):
        costs = [
            ef.run("gradient", task, trainer="lbfgs", evaluations=1000, seed=seed).best[0].cost for seed in range(4)
        ]
    assert costs == pytest.approx([0] * 4)


def test_a_subclass_of_a_built_in_trainer_has_its_own_call_used():
    class Pruning(registry().find("trainer", "adam").factory):
        def __call__(self, task, solutions, memories, rng):
            trained, charges = super().__call__(task, solutions, memories, rng)
            return np.array(trained) * (np.arange(task.dimension) > 0), charges

    result = ef.run("gradient", ef.load_problem("parity3"), trainer=Pruning(), generations=1, seed=0)
    assert {best.solution[0] for best in result.best} == {0}
