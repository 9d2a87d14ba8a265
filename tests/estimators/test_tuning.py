"""The estimators' `scoring=`, and `evoframe fit --metric`."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import evoframe as ef
from evoframe.estimators.tuning import Metric, tune_networks

QUICK = {"population": 2, "generations": 0, "random_state": 0}


def rare_events(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 2))
    return X, np.where(rng.logistic(size=rows) < 1.2 * X[:, 0] - 3, "fraud", "honest")


def linear(weights, output="sigmoid"):
    return ef.Network(ef.Architecture((len(weights) - 1, 1), output=output), weights)


@pytest.mark.parametrize("algorithm", ["folds", "mfea-uda"])
def test_a_model_tuned_for_f1_finds_more_of_a_rare_class(algorithm, tmp_path):
    X, y = rare_events(5000, seed=1)
    budget = QUICK if algorithm == "folds" else {"evaluations": 5000, "hidden": [(2,)], "random_state": 0}
    plain, aimed = (
        ef.EvoClassifier(algorithm, scoring=each, **budget).fit(*rare_events(3000, 0)) for each in (None, "f1")
    )
    before, after = (metrics.f1_score(y, model.predict(X), pos_label="fraud") for model in (plain, aimed))
    assert after > before + 0.08
    assert (aimed.classes_[aimed.predict_proba(X).argmax(axis=1)] == aimed.predict(X)).all()
    aimed.save(tmp_path / "model")
    assert (ef.load_model(tmp_path / "model").predict(X) == aimed.predict(X)).all()


def test_balanced_accuracy_shifts_each_class_by_its_log_share():
    """That is Bayes's rule for networks whose chances are right."""
    rng, shares = np.random.default_rng(0), np.array([0.8, 0.15, 0.05])
    y = rng.choice(3, 6000, p=shares)
    X = np.float32(np.eye(3)[y] + rng.standard_normal((6000, 3)))
    exact = ef.Network(ef.Architecture((3, 3), output="softmax"), [*np.eye(3).ravel(), *np.log(shares)])
    (network,) = tune_networks([exact], {3: X}, y, np.zeros(6000, int), Metric("balanced-accuracy", np.ones(6000)), 0)
    assert np.ptp(network.layers[0][1]) < 0.3


def test_mae_moves_from_the_mean_to_the_median():
    rng = np.random.default_rng(0)
    X = np.float32(rng.standard_normal((4000, 1)))
    y = X[:, 0] + rng.exponential(size=4000)
    (network,) = tune_networks(
        [linear([1, 1], "identity")], {1: X}, y, np.zeros(4000, int), Metric("mae", np.ones(4000)), 0
    )
    np.testing.assert_allclose(network.weights, [1, np.log(2)], atol=0.06)


def test_auc_favours_the_voter_that_is_right_on_the_rows_it_never_saw():
    """The second voter is perfect on its training rows, and guesses on the others."""
    rng, folds = np.random.default_rng(0), np.arange(2000) % 2
    y = rng.integers(2, size=2000)
    learnt = [np.where(folds == fold, rng.standard_normal(2000), 4 * y - 2) for fold in range(2)]
    X = np.float32(np.column_stack([y + rng.standard_normal(2000), *learnt]))
    networks = [linear([1, 0, 0, 0]), linear([1, 0, 0, 0]), linear([0, 1, 0, 0]), linear([0, 0, 1, 0])]
    gains = [
        network.weights.sum() for network in tune_networks(networks, {3: X}, y, folds, Metric("auc", np.ones(2000)), 0)
    ]
    assert gains[0] == gains[1] > 4 * gains[2] == 4 * gains[3]


def test_a_regressor_takes_scikit_learns_name_and_no_score_for_classes():
    X = np.random.default_rng(0).standard_normal((200, 2))
    assert ef.EvoRegressor(scoring="neg_mean_absolute_error", **QUICK).fit(X, X[:, 0]).score(X, X[:, 0]) > 0.9
    with pytest.raises(ef.EvoframeError, match="Unknown score for amounts 'f1'"):
        ef.EvoRegressor(scoring="f1").fit(X, X[:, 0])


def test_fit_reports_the_metric_first(evoframe, tmp_path):
    X, y = rare_events(1500, seed=0)
    pd.DataFrame(X, columns=["a", "b"]).assign(kind=y).to_csv(tmp_path / "events.csv", index=False)
    arguments = "fit", tmp_path / "events.csv", "-o", tmp_path / "model", "--seed", 0, "--seconds", 0, "--json"
    status, output, _ = evoframe(*arguments, "--metric", "f1")
    report = json.loads(output)
    assert (status, next(iter(report["metrics"]))) == (0, "f1")
    assert report["score"] == report["metrics"]["f1"]["model"] > report["metrics"]["f1"]["constant"] == 0
    assert evoframe(*arguments, "--metric", "mae")[0] == 2
