"""Fitting 10,000 and 100,000 rows of 50 columns with defaults, and `predict` beside scikit-learn's MLP."""

import resource
import time
import warnings
from functools import partial

from timing import race

# isort: split
import numpy as np
from sklearn.datasets import make_classification
from sklearn.neural_network import MLPClassifier

import evoframe as ef

X, y = make_classification(120_000, 50, n_informative=20, n_clusters_per_class=8, random_state=0)
ef.EvoClassifier(generations=0).fit(X[:50], y[:50])  # Compiles.
for rows in 10_000, 100_000:
    start = time.perf_counter()
    estimator = ef.EvoClassifier(random_state=0).fit(X[:rows], y[:rows])
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    accuracy = estimator.score(X[100_000:], y[100_000:])
    print(f"{rows:,} rows: {seconds:.1f} s, the process's peak {peak:.2f} GB, accuracy {accuracy:.3f}")

# Two hidden layers with as many weights as the whole committee, in float32, which is scikit-learn's faster type.
weights = estimator.model_.committee.weight_count
width = round(max(np.roots([1, 53, -weights])))
with warnings.catch_warnings(action="ignore"):
    mlp = MLPClassifier((width, width), max_iter=1).fit(X[:500].astype(np.float32), y[:500])
for rows in 1, 100_000:
    batch = X[:rows].astype(np.float32)
    times = race({"evoframe": partial(estimator.predict, batch), "sklearn": partial(mlp.predict, batch)})
    ours, theirs = times["evoframe"] * 1e6, times["sklearn"] * 1e6
    print(f"predict {rows:,} rows, {weights:,} weights: {ours:,.0f} µs, MLP {theirs:,.0f} µs, {theirs / ours:.1f}×")
