import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

import evoframe as ef
from helpers import OUTPUTS, logits, reference_loss

JOBS = [
    (2, "mse", None),
    (2, "cross-entropy", None),
    (3, "mse", None),
    (3, "mse", "softmax"),
    (3, "cross-entropy", None),
    (0, "mse", None),
]
shapes = st.tuples(
    st.integers(1, 10), st.lists(st.integers(1, 10), max_size=3), st.integers(5, 300), st.integers(0, 2**32)
)


def make(shape, activation="tanh", classes=2, loss="mse", output=None):
    inputs, hidden, rows, seed = shape
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes if classes else rng.normal(size=(rows, 2))
    weights = rng.integers(3, size=rows) + (np.arange(rows) == 0)
    (task,) = ef.network_tasks(
        rng.normal(size=(rows, inputs)), y, [hidden], activation=activation, loss=loss, output=output, weights=weights
    )
    return task, rng.normal(0, 0.5, task.dimension).astype(np.float32)


def differences(function, point, step=1e-7):
    return np.array(
        [(function(point + move) - function(point - move)) / (2 * step) for move in step * np.eye(len(point))]
    )


def gradient_of(objective, point):
    return objective.gradient(point, gradient := np.empty_like(point)), gradient


def objective_of(task, point, key=0, **options):
    objective = task.descent(point, 1e9, key, **options).objective
    objective.next_batch()
    return objective


@pytest.mark.parametrize("activation", ["identity", "sigmoid", "tanh", "relu"])
@pytest.mark.parametrize(("classes", "loss", "output"), JOBS)
@settings(max_examples=8)
@given(shapes)
def test_gradient_agrees_with_numpy_differences(activation, classes, loss, output, shape):
    task, point = make(shape, activation, classes, loss, output)

    def reference(weights):
        rows = task.train
        return (
            reference_loss(weights, task.architecture, loss, rows.X, rows.targets, rows.weights)
            + 0.05 * weights @ weights
        )

    objective = objective_of(task, point, penalty=0.1)
    value, gradient = gradient_of(objective, point)
    assert value == objective.loss(point) == pytest.approx(reference(point.astype(float)), rel=1e-5)
    np.testing.assert_allclose(gradient, differences(reference, point), rtol=1e-4, atol=2e-5 * max(value, 1))
    assert objective.spent() == 3 + 1


@pytest.mark.parametrize(("classes", "loss", "output"), JOBS)
@settings(max_examples=5)
@given(shapes)
def test_gauss_newton_matrix_agrees_with_numpy(classes, loss, output, shape):
    task, point = make(shape, "tanh", classes, loss, output)
    rows, network = task.train, task.architecture
    last = OUTPUTS[network.output] if loss == "mse" else lambda z: z
    jacobian, z = (
        differences(lambda weights: last(logits(weights, network, rows.X)), point),
        logits(point, network, rows.X),
    )
    p = expit(z) if classes == 2 else softmax(z, axis=1)
    eye = np.eye(z.shape[1])
    middle = 2 * np.tile(eye, (len(z), 1, 1)) if loss == "mse" else p[:, :, None] * (eye - p[:, None, :])
    expected = np.einsum("irk,r,rkl,jrl->ij", jacobian, rows.shares, middle, jacobian, optimize=True)

    objective, matrix = objective_of(task, point), np.empty((len(point),) * 2, np.float32)
    objective.curvature(point, matrix)
    np.testing.assert_allclose(np.tril(matrix), np.tril(expected), rtol=1e-4, atol=2e-5)
    assert objective.spent() == len(point) / 2


@pytest.mark.parametrize("batch_size", [1, 7, 32, 50])
def test_an_epochs_minibatches_cover_each_row_once(batch_size):
    task, point = make((4, [5], 190, 0))
    whole, counted = gradient_of(objective_of(task, point), point)[1], np.count_nonzero(task.train.weights)
    objective, firsts = task.descent(point, 1e9, 0, batch_size=batch_size).objective, set()
    for epoch in range(1, 4):
        gradients = [objective.next_batch() or gradient_of(objective, point)[1] for _ in range(objective.batches)]
        sizes = np.diff([*range(0, counted, batch_size), counted])
        np.testing.assert_allclose(np.average(gradients, axis=0, weights=sizes), whole, atol=1e-6)
        assert objective.spent() == pytest.approx(3 * epoch)
        firsts.add(gradients[0].tobytes())
    assert len(firsts) == 3


def test_dropout_holds_for_a_batch_and_has_a_true_gradient():
    task, point = make((3, [6, 5], 300, 0))
    objective = objective_of(task, point, dropout=0.4)
    value, gradient = gradient_of(objective, point)
    np.testing.assert_allclose(
        gradient, differences(lambda weights: objective.loss(weights.astype(np.float32)), point, 1e-2), atol=1e-4
    )
    objective.next_batch()
    assert objective.loss(point) != value


def test_dropout_drops_at_its_rate_and_keeps_the_mean():
    # Four units that are always 1, averaged: the error against 1 is the variance of dropout, p / (1 - p) / 4.
    (task,) = ef.network_tasks(np.zeros((100_000, 1)), np.ones(100_000), [(4,)], activation="identity", regression=True)
    point = np.array([0] * 4 + [1] * 4 + [0.25] * 4 + [0], np.float32)
    assert objective_of(task, point, dropout=0.3).loss(point) == pytest.approx(0.3 / 0.7 / 4, rel=0.02)
    assert task.evaluate([point]) == 0


def test_standardising_changes_the_coordinates_and_not_the_network():
    X = np.random.default_rng(0).normal([5, -3, 7], [2, 0.1, 0], (50, 3))
    (task,) = ef.network_tasks(X, X[:, 0] > 5, [(3,)])
    weights = task.start_from(1, np.random.default_rng(0))[0]
    objective, point, finish = task.descent(weights, 9, 0, standardise=True)
    objective.next_batch()
    assert objective.loss(point) == pytest.approx(task.evaluate([weights])[0], rel=1e-4)
    np.testing.assert_allclose(finish(point), weights, atol=1e-5)
