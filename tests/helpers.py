"""Plain float64 NumPy references, and small things that many tests share."""

import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, log_expit, log_softmax, softmax

import evoframe as ef

ACTIVATIONS = {
    "identity": lambda z: z,
    "step": lambda z: (z >= 0).astype(float),
    "sigmoid": expit,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
}
OUTPUTS = {**ACTIVATIONS, "softmax": lambda z: softmax(z, axis=1)}


def logits(weights, shape, X):
    values, rest = np.asarray(X, float), np.asarray(weights, float)
    for layer, (inputs, units) in enumerate(pairwise(shape.sizes)):
        W, b, rest = np.split(rest, [inputs * units, (inputs + 1) * units])
        values = (ACTIVATIONS[shape.activation](values) if layer else values) @ W.reshape(inputs, units) + b
    return values


def reference_loss(weights, shape, loss, X, targets, row_weights=None):
    z = logits(weights, shape, X)
    if loss == "mse":
        errors = (OUTPUTS[shape.output](z) - targets) ** 2
    elif z.shape[1] == 1:
        errors = -targets * log_expit(z) - (1 - targets) * log_expit(-z)
    else:
        errors = -targets * log_softmax(z, axis=1)
    return np.average(errors.sum(axis=1), weights=row_weights)


def sphere(x):
    return (x**2).sum(axis=1)


def spheres(*dimensions, **options):
    return [ef.Task(sphere, [-5] * dimension, 5, name=f"sphere{dimension}", **options) for dimension in dimensions]


def bounds(lower, upper, dtype=np.float64):
    """All that an operator needs of an encoding."""
    lower, upper = map(np.array, np.broadcast_arrays(lower, upper))
    return SimpleNamespace(lower=ef.frozen(lower, dtype), upper=ef.frozen(upper, dtype))


def population(costs):
    return ef.Population(np.zeros((len(costs), 1)), np.array(costs, float), np.zeros(len(costs), np.intp))


def assert_same_run(first, second):
    assert list(first.history) == list(second.history)
    for one, other in zip(first.best, second.best, strict=True):
        assert one.cost == other.cost
        assert one.genome.tobytes() == other.genome.tobytes()


def python(*arguments, check=True, **variables):
    """Run a new interpreter that can import the tests."""
    folders = sorted({str(file.parent) for file in Path(__file__).parent.rglob("test_*.py")})
    path = os.pathsep.join(filter(None, [variables.pop("PYTHONPATH", None), os.environ.get("PYTHONPATH"), *folders]))
    environment = {**os.environ, "PYTHONPATH": path, **variables}
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, env=environment, timeout=300
    )
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def onnx_session(path):
    return pytest.importorskip("onnxruntime").InferenceSession(path)  # It comes late to a new Python.


QUICK = {"population": 2, "generations": 0}


def messy_frame(rows):
    """The label needs the number, the text and the date. The id would give it away."""
    rng = np.random.default_rng(0)
    size, colour = rng.lognormal(size=rows).round(2), rng.choice(["red", "grün", "blue"], rows)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1000, size=rows), "D")
    y = np.where(np.log(size) + (colour == "red") + 2 * (day.year == 2021) > 1, "yes", "no")
    columns = {
        "customer_id": y.argsort().argsort() * 7 + 1000,
        "size": size,
        "colour": colour,
        "day": day,
        "member": rng.random(rows) < 0.5,
        "visits": pd.array(np.where(rng.random(rows) < 0.1, None, rng.integers(9, size=rows)), "Int64"),
        "grade": pd.Categorical(rng.choice([1, 2, None], rows)),
        "country": "VN",
        "remark": [f"called back {row} times in all" for row in range(rows)],
    }
    return pd.DataFrame(columns), y


class Lifted(ef.Task):
    def __init__(self, by):
        super().__init__(None, [-5] * 3, 5)
        self.by = by

    def evaluate(self, x):
        return self.by + sphere(np.asarray(x))
