"""Tunes trained networks for a score with no gradient, by evolving a few numbers of their output layers.

Each row is judged by the networks that did not train on it. Evolving all the weights would learn those rows by heart.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm

from evoframe.errors import EvoframeError, check_choice
from evoframe.networks.building import network_tasks
from evoframe.networks.network import Network
from evoframe.networks.scores import CLASS_SCORES
from evoframe.search.run import run
from evoframe.tables.splitting import Indices
from evoframe.tasks.function import Task

Reals = NDArray[np.float64]
Views = Mapping[int, NDArray[np.float32]]
"""The table as networks read it, by their number of inputs."""

_SCIKIT_LEARNS = {"balanced_accuracy": "balanced-accuracy", "roc_auc": "auc", "neg_mean_absolute_error": "mae"}
_LARGEST_SHIFT = 10  # Of log-odds, or of a standardised amount.
_LEAST_GAIN, _MOST_GAIN = 0.1, 3
_BLUR, _BLURRED_DRAWS = 0.5, 24
_PULL = 1e-6  # Towards the networks as they were trained, which settles ties.
_EVALUATIONS_A_NUMBER, _FEWEST_EVALUATIONS = 200, 100
_MOST_WORK = 2e11  # Multiply-adds.


class Aim(NamedTuple):
    score: str
    weights: Reals
    """Of the rows in the score. Weights for classes only steer training."""
    positive: int = 1


def score_named(scoring: object, is_regression: bool) -> str:
    name = _SCIKIT_LEARNS.get(str(scoring), str(scoring))
    if is_regression:
        check_choice("score for amounts", name, ["mae"])
    else:
        check_choice("score for classes", name, CLASS_SCORES)
    return name


def tuned(
    networks: list[Network], inputs: Views, y: NDArray[Any], folds: Indices, aim: Aim, seed: int
) -> list[Network]:
    """The networks come voter by voter, each with one for every fold in order. `folds` is -1 for rows never held out.

    Labels are decided by where the output layer's sums lie, so for their scores each output is shifted. The order
    of rows is not, so for AUC each voter's sums are scaled. MAE has both.
    """
    score, sums = aim.score, _held_out_sums(networks, inputs, folds)
    voters, _, units = sums.shape
    gains, shifts = voters * (score in ("auc", "mae")), units * (score != "auc")
    columns = np.hstack(list(sums)) if gains else sums.mean(axis=0)
    (judge,) = network_tasks(
        columns, y, [()], loss=score, regression=score == "mae", weights=aim.weights * (folds >= 0)
    )
    judge = replace(judge, positive=aim.positive)
    # A score of few rows is jagged, and its highest peak is luck. Its mean around a point is a better guide.
    blur = np.zeros((1, units)) if gains else _blur(units, np.random.default_rng(seed))

    def unpacked(point: Reals) -> tuple[Reals, Reals]:
        gain = point[:gains] if gains else np.ones(voters)
        return gain / gain.mean() if score == "auc" else gain, point[gains:] if shifts else np.zeros(units)

    def cost(point: Reals) -> float:
        gain, shift = unpacked(point)
        mixing = np.kron(gain[:, None] / voters, np.eye(units)) if gains else np.eye(units)
        layers = np.hstack([np.tile(mixing.ravel(), (len(blur), 1)), shift + blur])
        return float(judge.sign * judge.evaluate(layers).mean() + _PULL * np.abs(point - start).sum())

    start = np.repeat([1.0, 0.0], [gains, shifts])
    lower = np.repeat([_LEAST_GAIN, -_LARGEST_SHIFT], [gains, shifts])
    upper = np.repeat([_MOST_GAIN, _LARGEST_SHIFT], [gains, shifts])
    affordable = _MOST_WORK / (len(blur) * len(y) * (judge.dimension + 1000 * units * (score == "auc")))
    evaluations = max(min(_EVALUATIONS_A_NUMBER * len(start), affordable), _FEWEST_EVALUATIONS)
    task = Task(cost, lower, upper, batch=False, name=score)
    gain, shift = unpacked(run("auto", task, start=[[start]], evaluations=evaluations, seed=seed).best[0].solution)
    return [_changed(*pair, shift) for pair in zip(networks, gain.repeat(len(networks) // voters), strict=True)]


def _held_out_sums(networks: list[Network], inputs: Views, folds: Indices) -> Reals:
    """The output layers' sums before their activation, shaped (voters, rows, outputs)."""
    count = int(folds.max()) + 1
    if len(networks) % count:
        raise EvoframeError("To be tuned for a score, a committee needs a network from every fold for each voter.")
    sums = np.zeros((len(networks) // count, len(folds), networks[0].architecture.sizes[-1]))
    for number, network in enumerate(networks):
        voter, fold = divmod(number, count)
        bare = Network(replace(network.architecture, output="identity"), network.weights)
        sums[voter, folds == fold] = bare.outputs(inputs[bare.architecture.sizes[0]][folds == fold])
    return sums


def _blur(units: int, rng: np.random.Generator) -> Reals:
    """A Latin hypercube of normal draws."""
    quantiles = norm.ppf((np.arange(_BLURRED_DRAWS) + 0.5) / _BLURRED_DRAWS, scale=_BLUR)
    return np.column_stack([rng.permutation(quantiles) for _ in range(units)])


def _changed(network: Network, gain: float, shift: Reals) -> Network:
    changed = Network(network.architecture, network.weights, network.classes, network.features, network.training)
    last = changed.architecture.layers(changed.weights)[-1]
    last *= gain
    last[-1] += shift
    return changed
