import numpy as np
import pandas as pd
import pytest

import evoframe as ef

X = np.random.default_rng(0).uniform(-1, 1, (120, 2))
BINARY = X[:, 0] > X[:, 1]


@pytest.mark.parametrize("loss", ["mse", "cross-entropy"])
@pytest.mark.parametrize(
    "y", [BINARY, np.where(BINARY, 7, -3), np.array(["a", "b", "c"])[np.digitize(X[:, 0], [-0.3, 0.3])]]
)
def test_classifiers_learn_and_give_labels_back(y, loss):
    best = ef.run("mfea-uda", ef.network_tasks(X, y, [(3,), (4,)], loss=loss), evaluations=6000, seed=0).best[1]
    predicted, probabilities = best.network.predict(X), best.network.predict_proba(X)
    assert predicted.dtype == y.dtype
    assert best.scores == {"train_accuracy": (predicted == y).mean()}
    assert best.scores["train_accuracy"] > 0.95
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(best.network.classes[probabilities.argmax(axis=1)], predicted)


@pytest.mark.parametrize("y", [2 * X[:, 0] + 1, X @ [[1, 2], [3, -1]]])
def test_regression_learns(y):
    (best,) = ef.run("de", ef.network_tasks(pd.DataFrame(X), y, [()]), evaluations=6000, seed=0).best
    np.testing.assert_allclose(best.network.predict(X), y, atol=1e-3)
    assert best.scores["train_r2"] == pytest.approx(1)


def test_a_row_weight_counts_as_repeats():
    repeats = np.arange(120) % 3
    (weighted,) = ef.network_tasks(X, BINARY, [(2,)], weights=repeats)
    (repeated,) = ef.network_tasks(X.repeat(repeats, axis=0), BINARY.repeat(repeats), [(2,)])
    population = np.random.default_rng(0).normal(size=(4, weighted.dimension))
    np.testing.assert_allclose(weighted.evaluate(population), repeated.evaluate(population), rtol=1e-6)


def test_test_rows_never_influence_a_run():
    runs = [
        ef.run("ea", ef.network_tasks(X, BINARY, [(2,)], test=(X, y)), generations=20, seed=0)
        for y in (BINARY, ~BINARY)
    ]
    np.testing.assert_array_equal(runs[0].best[0].solution, runs[1].best[0].solution)
    assert runs[0].best[0].scores["test_accuracy"] + runs[1].best[0].scores["test_accuracy"] == pytest.approx(1)


def test_validation_rows_pick_the_result_and_do_not_steer():
    (task,) = ef.network_tasks(X, BINARY, [(2,)], validation=(X, ~BINARY))
    search, seen = ef.Search("ea", task, generations=20, seed=0), []
    while not search.done:
        seen.extend(search.ask()[0])
        search.step()
    result, plain = search.result(), ef.run("ea", ef.network_tasks(X, BINARY, [(2,)]), generations=20, seed=0)
    np.testing.assert_array_equal(result.best[0].solution, seen[task.validate(seen).argmin()])
    assert result.best[0].cost == task.evaluate([result.best[0].solution])[0]
    assert result.history.select("best") == plain.history.select("best")


def test_later_edits_to_the_users_arrays_do_not_reach_the_task():
    inputs, y = X.astype(np.float32), BINARY.copy()
    (task,) = ef.network_tasks(inputs, y, [()])
    inputs[:], y[:] = 0, False
    assert task.scores([5, -5, 0]) == {"train_accuracy": 1}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": np.where(X[7, 1] == X, np.nan, X)}, r"X holds NaN.*\[7, 1\]"),
        ({"X": X * 1e300}, "beyond float32"),
        ({"X": X[:, 0]}, r"X must be shaped \(rows, features\)"),
        ({"X": [["a", "b"]] * 120}, "X must be a dense array of numbers"),
        ({"y": BINARY[1:]}, "X has 120 rows and y has 119"),
        ({"y": np.where(BINARY, np.nan, 1)}, "y holds NaN"),
        ({"y": pd.Series(["a", None, "b"] * 40)}, "missing"),
        ({"y": np.eye(3)[np.arange(120) % 3]}, "looks one-hot"),
        ({"y": np.ones(120)}, "at least two classes"),
        ({"y": np.arange(120)}, "Pass regression=True or regression=False"),
        ({"y": X[:, 0], "loss": "cross-entropy"}, "Cross-entropy needs classes"),
        ({"weights": -np.ones(120)}, "none negative"),
        ({"weights": [1, 2]}, "weights must be 120 numbers"),
        ({"test": (X[:, :1], BINARY)}, "test X has 1 columns, and X has 2"),
        ({"test": (X, np.full(120, 5))}, "test y has the label 5"),
        ({"hidden": (6, 2)}, r"\[\(6, 2\)\] is one network"),
        ({"hidden": [(0,)]}, "width must be a whole number of at least 1"),
        ({"hidden": [(10**6, 10**6)]}, "The limit is"),
        ({"activation": "ReLU"}, "Did you mean 'relu'"),
        ({"loss": "crossentropy"}, "Did you mean 'cross-entropy'"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.network_tasks(**{"X": X, "y": BINARY, "hidden": [(2,)], **changes})


def test_predicting_checks_its_rows():
    network = ef.Network(ef.Architecture((2, 1)), [1, 1, 0], classes=[0, 1])
    assert network.predict(np.empty((0, 2))).shape == (0,)
    with pytest.raises(ef.EvoframeError, match=r"shaped \(rows, 2\), not \(1, 3\)"):
        network.predict([[1, 2, 3]])


def test_a_data_frames_columns_are_matched_by_name():
    frame = pd.DataFrame(X, columns=["a", "b"])
    (task,) = ef.network_tasks(frame, BINARY, [()], test=(frame[["b", "a"]], BINARY))
    assert task.scores([5, -5, 0]) == {"train_accuracy": 1, "test_accuracy": 1}
    np.testing.assert_array_equal(task.network([5, -5, 0]).predict(frame[["b", "a"]]), BINARY)
    with pytest.raises(ef.EvoframeError, match=r"lacks the columns \['b'\]"):
        task.network([5, -5, 0]).predict(frame.rename(columns={"b": "c"}))
