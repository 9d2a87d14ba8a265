"""Training 32 ReLU networks by Adam, for 5 epochs in batches of 32, beside PyTorch, scikit-learn and JAX."""

import warnings
from functools import partial
from itertools import pairwise

from timing import fastest, race

# isort: split
import jax
import jax.numpy as jnp
import numpy as np
import optax
import torch
from joblib import Parallel, delayed
from sklearn.neural_network import MLPClassifier

import evoframe as ef
from evoframe_plugins.trainers import Adam

EPOCHS, BATCH, RATE, FEATURES = 5, 32, 0.01, 20
rng = np.random.default_rng(0)
MIXED = [tuple(rng.integers(4, 32, rng.integers(1, 4)).tolist()) for _ in range(32)]
ONE_SHAPE = [(24, 12)] * 32


def by_evoframe(X, y, shapes):
    (task,) = ef.network_tasks(X, y, None, activation="relu", loss="cross-entropy")
    networks = [
        ef.Network(shape, shape.initial_limits * rng.uniform(-1, 1, shape.weight_count))
        for shape in map(task.architecture, shapes)
    ]
    trainer = Adam(epochs=EPOCHS, batch_size=BATCH, learning_rate=RATE)
    return lambda: trainer(task, networks, [{} for _ in networks], rng)


def sklearn_fit(X, y, hidden):
    with warnings.catch_warnings(action="ignore"):
        MLPClassifier(hidden, batch_size=BATCH, learning_rate_init=RATE, max_iter=EPOCHS).fit(X, y)


def torch_fit(X, y, hidden):
    torch.set_num_threads(1)
    X, y = torch.from_numpy(X), torch.from_numpy(y)
    layers = [step for sizes in pairwise([FEATURES, *hidden, 1]) for step in (torch.nn.Linear(*sizes), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers[:-1])
    optimiser = torch.optim.Adam(model.parameters(), RATE, fused=True)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(X)).split(BATCH):
            optimiser.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(model(X[rows])[:, 0], y[rows]).backward()
            optimiser.step()


def on_all_cores(fit, X, y, shapes):
    return Parallel(n_jobs=-1)(delayed(fit)(X, y, hidden) for hidden in shapes)


def by_jax(X, y, shapes, shared_batches):
    """The whole training under jit. Shuffling is left out of its time, and so is each epoch's ragged batch."""
    sizes = list(pairwise([FEATURES, *shapes[0], 1]))
    weights = [(jnp.array(rng.normal(0, 0.2, (32, *size))), jnp.zeros((32, size[1]))) for size in sizes]
    orders = np.argsort(rng.random((32, EPOCHS, len(X))))[..., : len(X) // BATCH * BATCH].reshape(32, -1, BATCH)
    X, y, adam = jnp.array(X), jnp.array(y), optax.adam(RATE)

    def loss(layers, rows):
        values = X[rows]
        for W, b in layers[:-1]:
            values = jax.nn.relu(values @ W + b)
        return optax.sigmoid_binary_cross_entropy((values @ layers[-1][0] + layers[-1][1])[:, 0], y[rows]).mean()

    def step(carry, rows):
        updates, state = adam.update(jax.grad(loss)(carry[0], rows), carry[1])
        return (optax.apply_updates(carry[0], updates), state), None

    def fit(layers, order):
        return jax.lax.scan(step, (layers, adam.init(layers)), order)[0][0]

    fit_all = jax.jit(jax.vmap(fit, in_axes=(0, None if shared_batches else 0)))
    order = jnp.array(orders[0] if shared_batches else orders)
    return lambda: jax.block_until_ready(fit_all(weights, order))


def report(title, contenders, libraries):
    times = race(contenders, rounds=2)
    print(f"{title}: evoframe {times['evoframe'] * 1e3:,.1f} ms")
    for seconds, name in sorted(fastest(times, library) for library in libraries):
        print(f"  {seconds / times['evoframe']:6.1f}×  {seconds * 1e3:9,.1f} ms  {name}", flush=True)


for rows in 500, 5000:
    X = rng.standard_normal((rows, FEATURES), np.float32)
    y = (X[:, 0] * X[:, 1] > 0).astype(np.float32)
    contenders = {"evoframe": by_evoframe(X, y, MIXED)}
    for name, fit in ("sklearn", sklearn_fit), ("torch", torch_fit):
        contenders[f"{name}, a process a core"] = partial(on_all_cores, fit, X, y, MIXED)
    report(f"mixed shapes, {rows:,} rows", contenders, ["sklearn", "torch"])
    contenders = {f"jax, shared batches: {shared}": by_jax(X, y, ONE_SHAPE, shared) for shared in (False, True)}
    report(f"one shape, {rows:,} rows", {"evoframe": by_evoframe(X, y, ONE_SHAPE), **contenders}, ["jax"])
