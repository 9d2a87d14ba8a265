"""Checks that need a GPU, or numba's simulator of one, which must be chosen before numba is imported."""

import sys
import warnings
from pathlib import Path

import cloudpickle
import numpy as np

import evoframe as ef
from helpers import ACTIVATIONS, reference_loss

HEADS = ("sigmoid", "cross-entropy"), ("softmax", "cross-entropy"), ("softmax", "mse"), ("identity", "mse")


def kernel_agrees_with_numpy(widest, rows):
    """Values lie on a coarse grid, so that no rounding flips a step. It gives the largest relative error."""
    rng, errors = np.random.default_rng(0), []
    for number, activation in enumerate([*ACTIVATIONS, "sigmoid"]):
        for output, loss in HEADS[number % 2 :: 2]:
            X, weights = rng.integers(-16, 17, (rows, rng.integers(1, widest))) / 16, np.arange(rows) % 3
            y = {"sigmoid": np.arange(rows) % 2, "softmax": np.arange(rows) % 4}.get(output, X[:, :2] * 2 + 0.1)
            hidden = [rng.integers(1, widest + 1, number % 3).tolist()]
            settings = {"activation": activation, "loss": loss, "output": output, "regression": output == "identity"}
            (task,) = ef.network_tasks(X, y, hidden, weights=weights, device="cuda", **settings)
            population = rng.integers(-32, 33, (3, task.dimension)) / 2 ** (5 + int(np.log(widest) / np.log(4)))
            population[2, rng.integers(task.dimension)] = rng.choice([np.nan, np.inf, -np.inf])
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # The simulator's, on those.
                losses = task.evaluate(population)
            job = task.architecture, loss, X, task.train.targets, weights
            expected = [reference_loss(row, *job) for row in population[:2]]
            np.testing.assert_allclose(losses, [*expected, np.nan], rtol=1e-5, atol=1e-7)
            assert task.evaluate(population[1:2]) == losses[1]
            assert not len(task.evaluate(population[:0]))
            errors.append(np.abs(losses[:2] / expected - 1).max())
    return max(errors)


def checkpoints_move_and_tables_stay(folder):
    tasks, run = ef.load_problem("parity2", hidden=[(2,)]), {"population": 2, "seed": 0}
    for generations, device in enumerate(["cpu", "cuda", "cpu"]):
        moved = ef.run("ea", tasks, generations=generations, device=device, checkpoint=Path(folder, "run"), **run)
    np.testing.assert_allclose(moved.best[0].cost, ef.run("ea", tasks, generations=2, **run).best[0].cost, 1e-5)
    task = tasks[0].on_device("cuda")
    before = cloudpickle.dumps(task)
    task.evaluate(np.zeros((1, task.dimension)))
    assert len(cloudpickle.dumps(task)) == len(before)


def refusals():
    X, y = np.eye(4), [0, 1, 0, 1]
    attempts = {
        "too wide": lambda: ef.network_tasks(X, y, [(13_000,)], device="cuda"),
        "Trainers run on the CPU": lambda: ef.run("gradient", ef.network_tasks(X, y, [(2,)], device="cuda")),
    }
    for message, attempt in attempts.items():
        with np.testing.assert_raises_regex(ef.EvoframeError, message):
            attempt()


if __name__ == "__main__":
    kernel_agrees_with_numpy(int(sys.argv[2]), int(sys.argv[3]))
    checkpoints_move_and_tables_stay(sys.argv[1])
    refusals()
    print("passed")
