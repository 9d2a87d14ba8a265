"""Runs with several objectives, as users make them."""

import copy
import pickle
import random

import numpy as np
import pytest
from deap import algorithms, tools

import evoframe as ef

ALGORITHMS = ["nsga2", "mo-mfea", "mo-mfea2", "mtde-mkta", "auto"]


def two_bowls(x):
    return np.column_stack(((x**2).sum(axis=1), ((x - 1) ** 2).sum(axis=1)))


def bowls(objective=two_bowls, **settings):
    return ef.Task(objective, [-2] * 3, 2, objectives=2, **settings)


def watched(name, **settings):
    """A named problem's task, and the list of all that it evaluates."""
    (task,), seen = ef.load_problem(name, **settings), []

    def objective(x):
        seen.append(task.evaluate(x))
        return seen[-1]

    return ef.Task(objective, task.lower, task.upper, objectives=task.objectives, front=task.front), seen


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_fronts_are_reached_spread_and_undominated(algorithm):
    tasks, seen = zip(watched("zdt1", dimension=6), watched("dtlz2", dimension=6), strict=True)
    result = ef.run(algorithm, tasks, population=51, evaluations=6000, seed=0)
    for front, batches, size, igd in zip(result.fronts, seen, (100, 120), (0.008, 0.055), strict=True):
        evaluated = np.concatenate(batches)[:, None]
        assert not ((evaluated <= front.values).all(axis=2) & (evaluated < front.values).any(axis=2)).any()
        assert size - 3 <= len(front.values) <= size
        assert front.igd() < igd
        np.testing.assert_allclose(front.task.evaluate(front.solutions), front.values, atol=1e-12)
    assert result.history[-1]["ideal"] == [np.concatenate(batches[:-1]).min(axis=0).tolist() for batches in seen]


@pytest.mark.parametrize("algorithm", ["nsga2", "mtde-mkta", "auto", {"name": "nsga2", "selection": "nsga3"}])
def test_units_and_directions_change_nothing(algorithm):
    units = np.array([2.0**30, -(2.0**-20)])  # Powers of two, so that no rounding differs.
    plain = ef.run(algorithm, bowls(), evaluations=1500, seed=0)
    scaled = ef.run(algorithm, bowls(lambda x: two_bowls(x) * units, maximise=[False, True]), evaluations=1500, seed=0)
    assert np.array_equal(scaled.fronts[0].values, plain.fronts[0].values * units)
    assert np.array_equal(scaled.best[0].value, plain.best[0].value * units)
    assert plain.best[0].value == pytest.approx([0.75, 0.75], abs=0.25)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_one_objective_several_and_constraints_mix_and_resume_exactly(algorithm, tmp_path):
    tasks = [
        ef.Task(lambda x: ((x - 0.5) ** 2).sum(axis=1), [-2] * 4, 2),
        bowls(constraints=lambda x: 0.5 - x[:, 0]),
        *ef.load_problem("dtlz2", dimension=5),
    ]
    whole = ef.run(algorithm, tasks, evaluations=1500, seed=0)
    assert whole.fronts[0] is None
    assert whole.best[0].cost < 0.01
    assert whole.fronts[1].solutions[:, 0].min() >= 0.5
    assert whole.fronts[1].values.min(axis=0) == pytest.approx([0.25, 0], abs=0.1)

    for steps in 1, 2, 17:
        search = ef.Search(algorithm, tasks, evaluations=1500, seed=0, checkpoint=tmp_path / "run")
        for _ in range(steps):
            search.step()
        search.save()
    resumed = ef.run(algorithm, tasks, evaluations=1500, seed=0, checkpoint=tmp_path / "run")
    assert resumed.history == whole.history
    assert np.array_equal(resumed.fronts[2].solutions, whole.fronts[2].solutions)


def test_a_thinned_archive_resumes_exactly(tmp_path):
    line = ef.Task(
        lambda x: np.column_stack((x[:, 0], x[:, 1] / 1000 - x[:, 0])), [0, 0], 1, objectives=2, front_size=9
    )
    ef.run("nsga2", line, population=100, generations=30, seed=0, checkpoint=tmp_path / "run")
    resumed = ef.run("nsga2", line, population=100, generations=60, seed=0, checkpoint=tmp_path / "run").fronts[0]
    assert np.array_equal(
        resumed.solutions, ef.run("nsga2", line, population=100, generations=60, seed=0).fronts[0].solutions
    )
    assert len(resumed.values) == 9


@pytest.mark.parametrize("algorithm", ["mo-mfea", "mo-mfea2", "mtde-mkta"])
@pytest.mark.parametrize("rmp", [0.5, "success-history", "mfea2"])
def test_every_rmp_strategy_works(algorithm, rmp):
    result = ef.run(algorithm, [bowls(), bowls()], rmp=rmp, generations=15, seed=0)
    assert result.transfers.helped[0, 1] > 0
    assert "rmp" in result.history[-1]


@pytest.mark.parametrize("algorithm", ["nsga2", "mo-mfea2", "auto"])
def test_bits_orders_and_named_variables(algorithm):
    def ends(bits):
        return np.column_stack((bits.cumprod(axis=1).sum(axis=1), (1 - bits)[:, ::-1].cumprod(axis=1).sum(axis=1)))

    task = ef.Task(ends, space=ef.Bits(6), objectives=2, maximise=True)
    front = ef.run(algorithm, [task, task], evaluations=500, seed=0).fronts[0]
    assert front.values.tolist() == [[6 - zeros, zeros] for zeros in range(7)]

    task = ef.Task(lambda order: order[:, :2], space=ef.Permutation(6), objectives=2)
    assert ef.run(algorithm, task, evaluations=300, seed=0).fronts[0].values.tolist() == [[0, 1], [1, 0]]

    space = {"f1": ef.Integer(1, 4), "metal": ef.Choice(["tin", "gold"])}
    task = ef.Task(lambda x: (x["f1"], (x["metal"] == "gold") - x["f1"]), space=space, objectives=2)
    frame = ef.run(algorithm, task, evaluations=300, seed=0).fronts[0].to_frame()
    assert frame.to_dict("list") == {
        "f1": [1, 2, 3, 4],
        "f2": [-1, -2, -3, -4],
        "f1 (variable)": [1, 2, 3, 4],
        "metal": ["tin"] * 4,
    }


def test_ask_and_tell_and_workers_give_the_same_front():
    expected = ef.run("nsga2", bowls(), generations=3, seed=0).fronts[0].values
    search = ef.Search("nsga2", bowls(None), generations=3, seed=0)
    while not search.done:
        search.tell([two_bowls(batch) for batch in search.ask()])
    assert np.array_equal(search.result().fronts[0].values, expected)
    task = bowls(lambda x: np.column_stack(((x**2).sum(axis=1), ((x - 1) ** 2).sum(axis=1))))
    assert np.array_equal(ef.run("nsga2", task, generations=3, seed=0, jobs=2).fronts[0].values, expected)


def test_auto_solves_the_distance_that_a_population_cannot():
    def valley(x):
        q = 1 + (100 * (x[:, 2:] - x[:, 1:-1] ** 2) ** 2 + (1 - x[:, 1:-1]) ** 2).sum(axis=1)
        return np.column_stack((q * x[:, 0], q * (1 - x[:, 0])))

    task = ef.Task(valley, [0] + [-5] * 10, [1] + [5] * 10, objectives=2, front=np.linspace([0, 1], [1, 0]))
    igds = {
        name: [ef.run(name, task, evaluations=5000, seed=seed).fronts[0].igd() for seed in range(3)]
        for name in ("auto", "nsga2")
    }
    assert np.median(igds["auto"]) < 0.01 < 0.1 < np.median(igds["nsga2"])


@pytest.mark.parametrize("algorithm", ["nsga2", "mtde-mkta", "auto", {"name": "nsga2", "selection": "nsga3"}])
def test_nan_in_one_objective_ranks_last_with_one_warning(algorithm):
    task = bowls(lambda x: np.where((x[:, :1] < 0.5) & [False, True], np.nan, two_bowls(x)))
    with pytest.warns(ef.EvoframeWarning, match="NaN or infinite") as caught:
        front = ef.run(algorithm, task, evaluations=600, seed=0).fronts[0]
    assert len(caught) == 1
    assert front.solutions[:, 0].min() >= 0.5
    with pytest.warns(ef.EvoframeWarning), pytest.raises(ef.EvoframeError, match="finite"):
        ef.run(algorithm, bowls(lambda x: two_bowls(x) * [1, np.nan]), evaluations=300, seed=0)


def test_auto_gets_past_local_fronts():
    igds = [ef.run("auto", ef.load_problem("zdt4"), evaluations=5000, seed=seed).fronts[0].igd() for seed in range(3)]
    assert np.median(igds) < 0.01


def test_mistakes_are_named():
    with pytest.raises(ef.EvoframeError, match=r"a row of 3 costs.*objectives=2"):
        ef.run("nsga2", ef.Task(two_bowls, [0], 1, objectives=3))
    with pytest.raises(ef.EvoframeError, match=r"several objectives.*nsga2"):
        ef.run("cma-es", bowls())
    with pytest.raises(ef.EvoframeError, match="several objectives, which a trainer"):
        ef.run("nsga2", bowls(), trainer="adam")
    front = ef.run("nsga2", bowls(), generations=0).fronts[0]
    with pytest.raises(ef.EvoframeError, match=r"shaped \(2,\)"):
        front.hypervolume([1, 2, 3])
    with pytest.raises(ef.EvoframeError, match="no known front"):
        front.igd()


def test_results_show_fronts(capsys):
    tasks = [
        bowls(name="a $b$", maximise=[False, True]),
        *ef.load_problem("dtlz2"),
        *ef.load_problem("dtlz1", objectives=5),
        ef.Task(lambda x: x[:, 0], [0], 1),
        bowls(constraints=lambda x: 3 - x[:, 0]),
    ]
    result = ef.run("auto", tasks, evaluations=200, seed=0, progress=True)
    assert "best (" in capsys.readouterr().err
    assert "with fronts of" in result.summary
    assert "NO FEASIBLE SOLUTION" in result.summary
    assert result.rows()[1]["igd"] == result.fronts[1].igd()
    assert [row.get("front") for row in result.rows()] == [front and len(front.costs) for front in result.fronts]
    assert result.fronts[4].to_frame().empty
    plane, solid, parallel, single, empty = result.plot().axes
    assert np.array_equal(plane.lines[0].get_xydata(), result.fronts[0].values)
    assert solid.name == "3d"
    assert [label.get_text() for label in parallel.get_xticklabels()] == ["f1", "f2", "f3", "f4", "f5"]
    assert single.lines[0].get_ydata()[-1] == result.best[3].cost
    assert empty.texts[0].get_text() == "no feasible solution"
    assert len(result.plot("ideal").axes[0].lines) == 13


@pytest.mark.parametrize("selection", [tools.selNSGA2, tools.selSPEA2, tools.selBest])
def test_deaps_selections_see_the_objectives(selection):
    task = bowls(constraints=lambda x: 0.5 - x[:, 0])
    parents = (
        ef.run("nsga2", task, selection=selection, population=16, generations=30, seed=0).parts["algorithm"].parents
    )
    assert not parents.violations.any()
    assert parents.objectives.min(axis=0) == pytest.approx([0.25, 0], abs=0.4)


def test_the_toolbox_has_a_weight_for_each_objective():
    toolbox = ef.deap_toolbox(bowls(constraints=lambda x: 0.5 - x[:, 0]), seed=0)
    state, fame = random.getstate(), tools.ParetoFront()
    random.seed(0)
    members, _ = algorithms.eaMuPlusLambda(toolbox.population(n=20), toolbox, 20, 20, 0.6, 0.3, 25, None, fame, False)
    random.setstate(state)
    solutions = np.array([toolbox.decode(each) for each in fame])
    assert solutions[:, 0].min() >= 0.5
    np.testing.assert_allclose([each.fitness.values for each in fame], two_bowls(solutions))
    assert len(fame) > 10
    for twin in copy.deepcopy(members[0]), pickle.loads(pickle.dumps(members[0])):
        assert (twin.fitness.weights, twin.fitness.values) == ((-1, -1), members[0].fitness.values)


def test_mgadnn_trades_validation_loss_for_size():
    X = np.random.default_rng(0).standard_normal((200, 2))
    y = X[:, 0] * X[:, 1] > 0

    def front_with(test):
        tasks = ef.network_tasks(X[:120], y[:120], None, activation="tanh", validation=(X[120:], y[120:]), test=test)
        encoding = {"name": "hybrid", "depth_bits": 2, "width_bits": 3}
        return ef.run(
            "mgadnn", ef.size_tradeoff(tasks), encoding=encoding, population=12, generations=5, seed=0
        ).fronts[0]

    front = front_with((X, y))
    losses, sizes = front.values.T
    assert sizes.tolist() == [len(network.weights) for network in front.solutions]
    assert (np.diff(sizes) < 0).all()
    assert losses[0] < 0.7 * losses[-1]
    assert {"validation_loss", "weights", "network", "validation_accuracy"} <= set(front.to_frame())
    assert np.array_equal(front_with((X, ~y)).values, front.values)
    with pytest.raises(ef.EvoframeError, match="no validation rows"):
        ef.size_tradeoff(ef.network_tasks(X, y, None))
    with pytest.raises(ef.EvoframeError, match="hidden=None"):
        ef.size_tradeoff(ef.network_tasks(X, y, [(2,)]))
