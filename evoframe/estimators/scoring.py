"""Scores a model on held-out rows, beside a linear model and a constant guess."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge

from evoframe.arrays import Reals
from evoframe.estimators.model import Model
from evoframe.networks.scores import positive_class
from evoframe.tables.dataset import Dataset
from evoframe.tables.splitting import Split

Scores = dict[str, float | None]

_ONLY_IF_TUNED = "f1", "mae"
_LEAST_PROBABILITY = 1e-7  # A network's float32 cannot tell less from 0.


def held_out_scores(model: Model, data: Dataset, split: Split, main: str | None = None) -> dict[str, Scores]:
    """Return the scores of "model", "linear" and "constant" for each metric.

    `main` is a score that the model was tuned for, and comes first. F1 and MAE are given only then.
    """
    train = split.train
    test = split.test[data.weights[split.test] > 0]
    training, parsed = data.prepare(train, seed=0)
    plain = training.features.views()[0]
    linear = Ridge() if model.classes is None else LogisticRegression(max_iter=2000)
    linear.fit(training.inputs(plain), data.y[train], training.weights)
    inputs = plain.transform(parsed[test])

    y, weights = data.y[test], data.weights[test]
    if model.classes is None:
        guesses = {
            "model": model.predict(data.X.iloc[test]),
            "linear": linear.predict(inputs),
            "constant": np.full(len(test), np.average(data.y[train], weights=training.weights)),
        }
        scores = {name: _score_regression(y, guess, weights) for name, guess in guesses.items()}
    else:
        shares = np.average(data.y[train, None] == model.classes, axis=0, weights=training.weights)
        guesses = {
            "model": model.predict_proba(data.X.iloc[test]),
            "linear": linear.predict_proba(inputs),
            "constant": np.tile(shares, (len(test), 1)),
        }
        positive = positive_class(model.classes, data.y[train[training.weights > 0]])
        scores = {name: _score_classes(y, model.classes, guess, weights, positive) for name, guess in guesses.items()}
    shown = [metric for metric in scores["model"] if metric not in _ONLY_IF_TUNED]
    if main:
        shown.insert(0, main.replace("-", "_"))
    return {metric: {name: scores[name][metric] for name in scores} for metric in shown}


def _score_regression(y: Reals, predicted: Reals, weights: Reals) -> Scores:
    return {
        "r2": float(metrics.r2_score(y, predicted, sample_weight=weights)),
        "mae": float(metrics.mean_absolute_error(y, predicted, sample_weight=weights)),
        "median_absolute_residual": float(metrics.median_absolute_error(y, predicted, sample_weight=weights)),
    }


def _score_classes(y: NDArray[Any], classes: NDArray[Any], proba: Reals, weights: Reals, positive: int) -> Scores:
    """Score rows that may lack a class, or have one that training lacked. AUC is each class's against the rest."""
    predicted = classes[proba.argmax(axis=1)]
    is_right = predicted == y
    labels = [classes[positive]] if len(classes) == 2 else None
    f1 = metrics.f1_score(y, predicted, labels=labels, average="macro", sample_weight=weights, zero_division=0)
    recalls = [np.average(is_right[y == label], weights=weights[y == label]) for label in np.unique(y)]
    truth = y[:, None] == classes
    areas = [
        metrics.roc_auc_score(is_class, column, sample_weight=weights)
        for is_class, column in zip(truth.T, proba.T, strict=True)
        if 0 < is_class.sum() < len(y)
    ]
    losses = -np.log((proba * truth).sum(axis=1).clip(_LEAST_PROBABILITY, 1))
    return {
        "accuracy": float(np.average(is_right, weights=weights)),
        "balanced_accuracy": float(np.mean(recalls)),
        "f1": float(f1),
        "auc": float(np.mean(areas)) if areas else None,
        "log_loss": float(np.average(losses, weights=weights)),
    }
