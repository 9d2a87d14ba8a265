"""Scores with no gradient, users' losses, and any function of a network."""

import numpy as np
import pytest
from sklearn import metrics

import evoframe as ef

REFERENCES = {
    "accuracy": metrics.accuracy_score,
    "balanced-accuracy": metrics.balanced_accuracy_score,
    "f1": metrics.f1_score,
}
SHAPES = [ef.Architecture((2, 3, 1), "tanh", "identity"), ef.Architecture((2, 1), "tanh", "identity", biases=False)]
POINTS = np.random.default_rng(0).uniform(-1, 1, (20, 2))


def table(rows=150, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 3))
    return X, np.digitize(X[:, 0] + 0.5 * rng.standard_normal(rows), np.linspace(0.8, -0.8, classes - 1)[::-1])


def reference(loss, network, X, y, weights):
    if loss == "auc":
        outputs = network.outputs(X)
        columns = {1: outputs[:, 0]} if outputs.shape[1] == 1 else dict(enumerate(outputs.T))
        return np.mean([metrics.roc_auc_score(y == k, columns[k], sample_weight=weights) for k in columns if k in y])
    options = {"average": "macro"} if loss == "f1" and len(network.classes) > 2 else {}
    return REFERENCES[loss](y, network.predict(X), sample_weight=weights, **options)


def misfit(network):
    return np.mean((network.outputs(POINTS)[:, 0] - POINTS @ [1, -2]) ** 2)


@pytest.mark.parametrize("loss", [*REFERENCES, "auc"])
@pytest.mark.parametrize(
    ("rows", "classes", "is_weighted", "activation"),
    [(150, 2, False, "tanh"), (333, 2, True, "step"), (6000, 4, True, "relu"), (97, 3, False, "step")],
)
def test_scores_agree_with_scikit_learn(loss, rows, classes, is_weighted, activation):
    """Step units give many ties."""
    (X, y), rng = table(rows, classes), np.random.default_rng(1)
    weights = rng.choice([0, 0.3, 1, 7], rows) if is_weighted else None
    (task,) = ef.network_tasks(X, y, [(12,)], loss=loss, weights=weights, activation=activation)
    population = rng.standard_normal((6, task.dimension))
    population[0] = 0
    expected = [reference(loss, task.network(solution), X, y, weights) for solution in population]
    np.testing.assert_allclose(task.evaluate(population), expected, atol=2e-6)
    population[1, 0] = np.inf
    assert np.isnan(task.evaluate(population)).tolist() == [False, True, False, False, False, False]


def test_mae_agrees_with_numpy():
    X, _ = table()
    (task,) = ef.network_tasks(X, X[:, :2] ** 2, [(4,)], loss="mae")
    solution = np.random.default_rng(0).standard_normal(task.dimension)
    errors = abs(task.network(solution).predict(X) - X[:, :2] ** 2).sum(axis=1)
    assert task.evaluate([solution])[0] == pytest.approx(errors.mean(), rel=1e-5)
    assert not task.maximise


@pytest.mark.filterwarnings("ignore::UserWarning:sklearn")
@pytest.mark.parametrize("loss", [*REFERENCES, "auc"])
def test_validation_rows_are_judged_by_the_same_score_though_they_lack_a_class(loss):
    (X, y), (held_X, held_y) = table(classes=3), table(classes=3, seed=1)
    held_X, held_y = held_X[held_y < 2], held_y[held_y < 2]
    tasks = ef.network_tasks(X, y, [(3,)], loss=loss, validation=(held_X, held_y))
    result = ef.run("ea", tasks, generations=10, seed=0)
    best, name = result.best[0], loss.replace("-", "_")
    assert best.scores[f"validation_{name}"] == pytest.approx(reference(loss, best.network, held_X, held_y, None))
    assert best.scores[f"validation_{name}"] == pytest.approx(-result.history[-1]["validation"][0])
    assert best.value == pytest.approx(best.scores[f"train_{name}"])
    assert tasks[0].metrics()[f"validation_{name}"] == -1


def test_a_perfect_score_is_exactly_one():
    X = np.linspace(-1, 1, 77)[:, None]
    result = ef.run("ea", ef.network_tasks(X, X[:, 0] > 0.3, [()], loss="f1"), target=1, seed=0)
    assert (result.best[0].value, result.stopped) == (1, "target")


def test_f1_is_that_of_the_rarer_of_two_named_classes():
    X, y = table()
    labels = np.where(y, "fraud", "honest")
    (task,) = ef.network_tasks(X, labels, [()], loss="f1")
    predicted = task.network([-1, 0, 0, 0]).predict(X)
    assert task.evaluate([[-1, 0, 0, 0]])[0] == pytest.approx(metrics.f1_score(labels, predicted, pos_label="fraud"))


def test_a_users_loss_gets_the_rows_that_count_and_their_weights():
    X, y = table()
    weights = np.arange(len(y)) % 3
    own, built_in = (
        ef.network_tasks(X, y, [(3,)], loss=loss, weights=weights)[0] for loss in (metrics.mean_squared_error, "mse")
    )
    population = own.start_from(4, np.random.default_rng(0))
    np.testing.assert_allclose(own.evaluate(population), built_in.evaluate(population), rtol=1e-5)
    assert own._users_code
    with pytest.raises(ef.EvoframeError, match="needs a parameter sample_weight"):
        ef.network_tasks(X, y, [(3,)], loss=lambda targets, outputs: 0, weights=weights)


def test_an_open_architecture_takes_a_score():
    X, y = table()
    (task,) = ef.network_tasks(X, y, None, loss="auc")
    best = ef.run("ea", task, generations=3, seed=0).best[0]
    assert best.value == pytest.approx(reference("auc", best.network, X, y, None))


@pytest.mark.parametrize(
    ("settings", "trainer", "message"),
    [
        ({"loss": "f1"}, "adam", "needs a gradient, and has none for the loss 'f1'"),
        ({"loss": "mae"}, "auto", "has none for the loss 'mae'"),
        ({"loss": metrics.log_loss}, "lbfgs", "has none for the loss 'log_loss'"),
        ({"loss": "f2"}, None, "Unknown loss"),
        ({"loss": "f1", "regression": True}, None, "needs classes"),
        ({"loss": "auc", "test": (np.zeros((2, 3)), [1, 1])}, None, "test rows are all of one"),
        ({"loss": lambda targets, outputs: targets - outputs}, None, "one number for all the rows"),
        ({"loss": lambda targets, outputs: outputs[0, 0]}, None, r"shaped \(150,\), raised IndexError"),
    ],
)
def test_a_score_that_cannot_work_is_refused(settings, trainer, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.run("ea", ef.network_tasks(*table(), [(2,)], **settings), trainer=trainer, generations=1)


@pytest.mark.parametrize("algorithm", ["auto", "mfea-uda", "mfea2", "mfde", "cma-es", "mtes-kg", "shade"])
def test_any_algorithm_improves_a_function_of_a_network(algorithm):
    result = ef.run(algorithm, ef.fitness_tasks(misfit, SHAPES), evaluations=600, seed=0)
    for best, first in zip(result.best, result.history[0]["best"], strict=True):
        assert best.cost == pytest.approx(misfit(best.network))
        assert best.cost < first
    assert not result.best[1].network.layers[0][1].any()


def test_a_fitness_task_resumes_and_runs_on_workers_and_in_a_study(tmp_path):
    tasks = ef.fitness_tasks(lambda network: -misfit(network), SHAPES, maximise=True)
    options = {"population": 6, "seed": 0}
    whole = ef.run("mfea-uda", tasks, generations=4, **options)
    ef.run("mfea-uda", tasks, generations=2, checkpoint=tmp_path / "run", **options)
    resumed = ef.run("mfea-uda", tasks, generations=4, checkpoint=tmp_path / "run", jobs=2, **options)
    assert [best.value for best in resumed.best] == [best.value for best in whole.best]
    with pytest.raises(ef.EvoframeError):
        ef.run("mfea-uda", ef.fitness_tasks(misfit, SHAPES, maximise=True), checkpoint=tmp_path / "run", **options)
    plan = {"problems": [{"tasks": tasks}], "algorithms": ["mfea-uda"], "generations": 4, "population": 6}
    study = ef.study(**plan, seeds=1, jobs=1, progress=False, output=tmp_path / "study")
    assert study.runs["cost"].tolist() == pytest.approx([best.cost for best in whole.best])


def test_a_noisy_score_depends_on_its_key_alone():
    (task,) = ef.fitness_tasks(lambda network, rng: rng.random(), SHAPES[0], noisy=True)
    first, second, third = task.sample(np.zeros((3, task.dimension)), np.array([5, 6, 5], np.uint64))
    assert first == third != second


@pytest.mark.parametrize(
    ("score", "shapes", "settings", "message"),
    [
        (misfit, [(2, 1)], {}, "ef.Architecture"),
        (lambda network, rng: rng.random(), SHAPES, {}, "noisy=True"),
        ("f1", SHAPES, {}, "must be a function"),
        (lambda network: 1 / 0, SHAPES, {}, "raised ZeroDivisionError"),
        (lambda network: network.weights, SHAPES, {}, "one number for a network"),
        (misfit, SHAPES, {"trainer": "adam"}, "needs a gradient"),
    ],
)
def test_a_fitness_task_that_cannot_work_is_refused(score, shapes, settings, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.run("ea", ef.fitness_tasks(score, shapes), generations=1, **settings)


def test_uda_gives_no_gene_to_a_bias_that_is_held_at_zero():
    shapes = [ef.Architecture(sizes, biases=False) for sizes in [(3, 4, 2), (2, 2, 1)]]
    encoding = ef.Search("ea", ef.fitness_tasks(lambda network: 0, shapes)).context.encoding
    genomes = encoding.sample(5, np.random.default_rng(0))
    weights = encoding.decode(genomes, 1)
    assert genomes.shape == (5, 3 * 4 + 4 * 2)
    assert ((weights == 0) == shapes[1].is_bias).all()
    assert abs(weights).max() <= shapes[1].initial_limits.max()
    np.testing.assert_allclose(encoding.decode(encoding.encode(-weights, genomes, 1), 1), -weights, atol=1e-5)
