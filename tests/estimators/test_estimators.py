import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine, make_friedman1
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import evoframe as ef
from evoframe.networks.committee import Committee
from helpers import QUICK, messy_frame

pytestmark = pytest.mark.filterwarnings("ignore:These columns were left out")

WEIGHT_EQUIVALENCE = {"check_sample_weight_equivalence_on_dense_data": "minibatches and folds are drawn by row"}


@parametrize_with_checks(
    [ef.EvoClassifier(**QUICK), ef.EvoRegressor(**QUICK)], expected_failed_checks=lambda _: WEIGHT_EQUIVALENCE
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_defaults_are_accurate_in_a_pipeline_across_processes():
    pipeline = make_pipeline(StandardScaler(), ef.EvoClassifier(random_state=0))
    assert cross_val_score(pipeline, *load_wine(return_X_y=True), cv=3, n_jobs=2).mean() > 0.95


def test_regression_is_accurate_at_any_scale_and_despite_an_outlier():
    X, y = make_friedman1(900, noise=0.5, random_state=0)
    X, y = 1e9 + 1e3 * X, 1e-6 * y
    X[0, 3] = 1e30
    assert ef.EvoRegressor(random_state=0).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.95


@pytest.fixture(scope="module")
def fitted():
    X, y = messy_frame(600)
    return ef.EvoClassifier(random_state=0).fit(X[:400], y[:400]), X[400:], y[400:]


def test_a_messy_frame(fitted):
    estimator, X, y = fitted
    assert estimator.score(X, y) > 0.9
    assert estimator.ignored_ == {"customer_id": "an id", "country": "constant", "remark": "free text"}
    assert estimator.history_[-1]["cross_validation"] <= estimator.history_[0]["cross_validation"]
    assert {network.architecture for network in estimator.model_.committee.networks} == set(estimator.architectures_)


def test_predictions_survive_pickling_reordered_columns_and_any_batch_size(fitted):
    estimator, X, _ = fitted
    chances = estimator.predict_proba(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(estimator)).predict_proba(X[X.columns[::-1]]), chances)
    for rows in 1, 3, 4, 33:
        np.testing.assert_array_equal(estimator.predict_proba(X[:rows]), chances[:rows])
    np.testing.assert_array_equal(estimator.predict_proba(pd.concat([X] * 60)), np.tile(chances, (60, 1)))


def test_the_committee_is_the_mean_of_its_networks(fitted):
    committee = Committee(fitted[0].model_.committee.networks)
    inputs = np.random.default_rng(0).standard_normal((70, committee.inputs), np.float32)
    each = [network.outputs(inputs[:, : network.architecture.sizes[0]]) for network in committee.networks]
    np.testing.assert_allclose(committee.outputs(inputs), np.mean(each, axis=0), atol=1e-6)


def test_an_unseen_category_is_handled_and_a_missing_column_named(fitted):
    estimator, X, _ = fitted
    with pytest.warns(ef.EvoframeWarning, match="new to the model"):
        np.testing.assert_array_equal(*(estimator.predict_proba(X.assign(colour=new)) for new in ("mauve", "teal")))
    with pytest.raises(ef.EvoframeError, match="missing here: 'size'"):
        estimator.predict(X.drop(columns="size"))


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [-7, 3],
        [1.0, 2.0],
        ["b", "a"],
        pd.Categorical(["x", "y"]),
        pd.array([2, 5], "Int64"),
        pd.array([True, False], "boolean"),
    ],
)
def test_labels_come_back_as_they_went_in(labels):
    X = np.arange(60.0)[:, None]
    y = pd.Series(labels).take(np.arange(60) // 30)
    predicted = ef.EvoClassifier(**QUICK, random_state=0).fit(X, y).predict(X[[0, -1]])
    assert [(label, type(label)) for label in predicted.tolist()] == [
        (label, type(label)) for label in pd.Series(labels).tolist()
    ]


def test_weights_tip_the_balance():
    X, y = np.random.default_rng(0).normal(size=(600, 1)), np.arange(600) % 10 == 0
    estimator = ef.EvoClassifier(**QUICK, random_state=0)
    fits = (
        clone(estimator).fit(X, y),
        clone(estimator).fit(X, y, 1 + 35 * y),
        estimator.set_params(class_weight="balanced").fit(X, y),
    )
    assert [fit.predict_proba(X)[:, 1].mean() for fit in fits] == pytest.approx([0.1, 0.8, 0.5], abs=0.08)


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm": "mgadnn"},
        {"algorithm": "mfea-uda", "hidden": [(3,), (4,)]},
        {"algorithm": {"name": "memetic", "rmp": 0}},
    ],
)
def test_any_algorithm(settings):
    X, y = load_wine(return_X_y=True)
    estimator = ef.EvoClassifier(**settings, evaluations=9000, random_state=0).fit(X[::2], y[::2])
    assert estimator.score(X[1::2], y[1::2]) > 0.8
    assert [shape.hidden for shape in estimator.architectures_] in ([(3,)], [(4,)]) or "hidden" not in settings


def test_a_time_budget_cuts_the_search_short_and_global_state_is_untouched():
    before = str(np.random.get_state())  # noqa: NPY002
    assert len(ef.EvoClassifier(seconds=0).fit(*load_wine(return_X_y=True)).history_) == 1
    assert str(np.random.get_state()) == before  # noqa: NPY002


def test_no_fold_learns_from_its_validation_rows():
    # On noise, weights that moved between folds would score far better than chance.
    rng = np.random.default_rng(0)
    estimator = ef.EvoClassifier(generations=6, random_state=0).fit(rng.normal(size=(200, 30)), np.arange(200) % 2)
    assert estimator.history_[-1]["cross_validation"] > 0.9 * np.log(2)


def test_early_stopping_keeps_the_weights_that_were_best_on_validation_rows():
    X = np.random.default_rng(0).normal(size=(50, 1))
    tasks = ef.network_tasks(X, 2 * X[:, 0], [()], validation=(X, X[:, 0]))
    trainer = ef.Search("gradient", tasks, trainer="early-stopping").context.trainer.part
    (weights,), (charge,) = trainer(tasks[0], np.zeros((1, 2)), [{}], np.random.default_rng(0))
    assert weights[0] == pytest.approx(1, abs=0.02)
    assert charge < trainer.allowance(tasks[0]) / 2


def test_words_among_numbers_are_reported_and_not_categories():
    X = pd.DataFrame({"dose": [*map(str, range(40)), "unknown"]})
    with pytest.warns(ef.EvoframeWarning, match="'dose' holds numbers.*'unknown'"):
        estimator = ef.EvoRegressor(**QUICK).fit(X, np.arange(41))
    assert estimator.model_.features.columns[0].kind == "number"
