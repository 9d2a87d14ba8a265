"""Tunes trained networks for a score with no gradient, by evolving a few numbers of their output layers.

Each row is scored by the networks that did not train on it. Evolving all the weights would learn those rows by heart.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm

from evoframe.arrays import Floats, Indices, Reals
from evoframe.errors import EvoframeError, check_choice
from evoframe.networks.building import network_tasks
from evoframe.networks.network import Network
from evoframe.networks.scores import CLASS_SCORES
from evoframe.search.run import run
from evoframe.tasks.function import Task

Views = Mapping[int, Floats]
"""The table as networks read it, by their number of inputs."""

_SKLEARN_NAMES = {"balanced_accuracy": "balanced-accuracy", "roc_auc": "auc", "neg_mean_absolute_error": "mae"}
_LARGEST_SHIFT = 10  # In log-odds, or in the target's standard deviations.
_LEAST_GAIN, _MOST_GAIN = 0.1, 3
_JITTER, _JITTER_DRAWS = 0.5, 24
_PENALTY = 1e-6  # A penalty on changing the trained networks settles ties.
_EVALUATIONS_A_NUMBER, _FEWEST_EVALUATIONS = 200, 100
_MOST_WORK = 2e11  # Multiply-adds.


class Metric(NamedTuple):
    """Names the score to tune for."""

    score: str
    weights: Reals
    """The rows' weights in the score. Weights for classes only steer training."""
    positive: int = 1


def find_score(scoring: object, is_regression: bool) -> str:
    name = _SKLEARN_NAMES.get(str(scoring), str(scoring))
    if is_regression:
        check_choice("score for amounts", name, ["mae"])
    else:
        check_choice("score for classes", name, CLASS_SCORES)
    return name


def tune_networks(
    networks: list[Network], inputs: Views, y: NDArray[Any], folds: Indices, metric: Metric, seed: int
) -> list[Network]:
    """Return the networks with their output layers tuned.

    The networks come voter by voter, each with one for every fold in order. `folds` is -1 for rows never held out.
    Labels are decided by where the output layer's sums lie, so for their scores each output is shifted. The order
    of rows is not, so for AUC each voter's sums are scaled. MAE has both.
    """
    score, sums = metric.score, _held_out_sums(networks, inputs, folds)
    voters, _, units = sums.shape
    gains, shifts = voters * (score in ("auc", "mae")), units * (score != "auc")
    columns = np.hstack(list(sums)) if gains else sums.mean(axis=0)
    (scorer,) = network_tasks(
        columns, y, [()], loss=score, regression=score == "mae", weights=metric.weights * (folds >= 0)
    )
    scorer = replace(scorer, positive=metric.positive)
    # A score of few rows is jagged, and its highest peak is luck. Its mean around a point is a better guide.
    jitter = np.zeros((1, units)) if gains else _draw_jitter(units, np.random.default_rng(seed))

    def unpack(point: Reals) -> tuple[Reals, Reals]:
        gain = point[:gains] if gains else np.ones(voters)
        return gain / gain.mean() if score == "auc" else gain, point[gains:] if shifts else np.zeros(units)

    def cost(point: Reals) -> float:
        gain, shift = unpack(point)
        mixing = np.kron(gain[:, None] / voters, np.eye(units)) if gains else np.eye(units)
        layers = np.hstack([np.tile(mixing.ravel(), (len(jitter), 1)), shift + jitter])
        return float(scorer.sign * scorer.evaluate(layers).mean() + _PENALTY * np.abs(point - start).sum())

    start = np.repeat([1.0, 0.0], [gains, shifts])
    lower = np.repeat([_LEAST_GAIN, -_LARGEST_SHIFT], [gains, shifts])
    upper = np.repeat([_MOST_GAIN, _LARGEST_SHIFT], [gains, shifts])
    affordable = _MOST_WORK / (len(jitter) * len(y) * (scorer.dimension + 1000 * units * (score == "auc")))
    evaluations = max(min(_EVALUATIONS_A_NUMBER * len(start), affordable), _FEWEST_EVALUATIONS)
    task = Task(cost, lower, upper, batch=False, noisy=False, name=score)
    gain, shift = unpack(run("auto", task, start=[[start]], evaluations=evaluations, seed=seed).best[0].solution)
    return [_adjust_output(*pair, shift) for pair in zip(networks, gain.repeat(len(networks) // voters), strict=True)]


def _held_out_sums(networks: list[Network], inputs: Views, folds: Indices) -> Reals:
    """Return the output layers' sums before their activation, shaped (voters, rows, outputs)."""
    count = int(folds.max()) + 1
    if len(networks) % count:
        raise EvoframeError("To be tuned for a score, a committee needs a network from every fold for each voter.")
    sums = np.zeros((len(networks) // count, len(folds), networks[0].architecture.sizes[-1]))
    for number, network in enumerate(networks):
        voter, fold = divmod(number, count)
        bare = Network(replace(network.architecture, output="identity"), network.weights)
        sums[voter, folds == fold] = bare.outputs(inputs[bare.architecture.sizes[0]][folds == fold])
    return sums


def _draw_jitter(units: int, rng: np.random.Generator) -> Reals:
    """Return a Latin hypercube of normal draws."""
    quantiles = norm.ppf((np.arange(_JITTER_DRAWS) + 0.5) / _JITTER_DRAWS, scale=_JITTER)
    return np.column_stack([rng.permutation(quantiles) for _ in range(units)])


def _adjust_output(network: Network, gain: float, shift: Reals) -> Network:
    changed = Network(network.architecture, network.weights, network.classes, network.features, network.training)
    last = changed.architecture.layers(changed.weights)[-1]
    last *= gain
    last[-1] += shift
    return changed
