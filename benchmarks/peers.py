"""The MSE of many sigmoid networks in NumPy, PyTorch and JAX, each in every formulation that might be its fastest."""

from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import torch


def random_table(sizes, rows):
    rng = np.random.default_rng(0)
    return rng.random((rows, sizes[0]), np.float32), rng.integers(2, size=rows).astype(np.float32)


def layers(weights, sizes):
    """(W, b) of each layer, for one flat vector or a batch of them."""
    start = 0
    for inputs, units in pairwise(sizes):
        middle = start + inputs * units
        yield (
            weights[..., start:middle].reshape(*weights.shape[:-1], inputs, units),
            weights[..., middle : middle + units],
        )
        start = middle + units


def in_chunks(function, size, join):
    """Fewer networks at a time keep the activations in cache."""
    return lambda population: join([function(population[at : at + size]) for at in range(0, len(population), size)])


def numpy_formulations(sizes, X, y):
    columns = np.ascontiguousarray(X.T)

    def batched(population):
        values = columns
        for W, b in layers(population, sizes):
            values = W.swapaxes(-1, -2) @ values
            values += b[..., None]
            values *= 0.5  # sigmoid(z) = (tanh(z / 2) + 1) / 2, which NumPy computes faster.
            np.tanh(values, out=values)
            values += 1
            values *= 0.5
        errors = values[..., 0, :] - y
        return np.vecdot(errors, errors) / len(y)

    return {f"numpy: {size} at a time": in_chunks(batched, size, np.concatenate) for size in (1, 10, 100)}


def torch_formulations(sizes, X, y):
    columns, targets = torch.from_numpy(np.ascontiguousarray(X.T)), torch.from_numpy(y)

    def batched(population):
        values = columns.expand(len(population), -1, -1)
        for W, b in layers(population, sizes):
            values = torch.baddbmm(b[..., None], W.mT, values).sigmoid_()
        return (values[:, 0] - targets).square_().mean(dim=1)

    torch.compiler.reset()
    modes = {"eager": batched, "compiled": torch.compile(batched, dynamic=False)}
    return {
        f"torch: {mode}, {size} at a time": torch.inference_mode()(in_chunks(function, size, torch.cat))
        for mode, function in modes.items()
        for size in (2, 10, 100)
    }


def jax_formulations(sizes, X, y):
    columns = np.ascontiguousarray(X.T)

    def by_rows(weights):
        values = X
        for W, b in layers(weights, sizes):
            values = jax.nn.sigmoid(values @ W + b)
        return jnp.mean((values[:, 0] - y) ** 2)

    def by_columns(weights):
        values = columns
        for W, b in layers(weights, sizes):
            values = jax.nn.sigmoid(W.T @ values + b[:, None])
        return jnp.mean((values[0] - y) ** 2)

    formulations = {}
    for loss in by_rows, by_columns:
        formulations[f"jax: vmap, {loss.__name__}"] = jax.jit(jax.vmap(loss))
        formulations[f"jax: map, {loss.__name__}"] = jax.jit(partial(jax.lax.map, loss))
        formulations[f"jax: map of 10, {loss.__name__}"] = jax.jit(partial(jax.lax.map, loss, batch_size=10))
    return formulations
