"""The loss of many networks in NumPy, PyTorch and JAX, each in every formulation that might be its fastest."""

from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import torch

MOST_ACTIVATIONS = 3e8  # A formulation that holds more at once is never the fastest, and may not fit.
ROW_BLOCK = 10_000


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


def chunk_sizes(case, rows):
    """Fewer networks at a time keep the activations in cache."""
    sizes = sorted({min(size, case.population) for size in (1, 10, 100, 1000, case.population)})
    return [size for size in sizes if size == 1 or size * rows * max(case.sizes[1:]) < MOST_ACTIVATIONS]


def row_blocks(task):
    """Inputs and targets as columns. A long table comes in blocks, which stay in cache too."""
    blocks = max(len(task.train) // ROW_BLOCK, 1)
    return [np.array([block.T for block in np.split(table, blocks)]) for table in (task.train.X, task.train.targets)]


def in_chunks(function, blocks, size, join):
    def loss(population):
        chunks = [population[at : at + size] for at in range(0, len(population), size)]
        return sum(join([function(chunk, X, y) for chunk in chunks]) for X, y in blocks) / len(blocks)

    return loss


def numpy_sigmoid(values):
    values *= 0.5  # sigmoid(z) = (tanh(z / 2) + 1) / 2, which NumPy computes faster.
    np.tanh(values, out=values)
    values += 1
    values *= 0.5
    return values


def numpy_formulations(case, task):
    activate = {
        "sigmoid": numpy_sigmoid,
        "tanh": lambda z: np.tanh(z, out=z),
        "relu": lambda z: np.maximum(z, 0, out=z),
        "step": lambda z: np.greater_equal(z, 0, out=z),
        "identity": lambda z: z,
    }[case.activation]

    def batched(population, X, y, as_one_product):
        (W, b), *others = layers(population, case.sizes)
        z = (W.mT.reshape(-1, len(X)) @ X).reshape(*b.shape, -1) if as_one_product else W.mT @ X
        z += b[..., None]
        for W, b in others:
            z = W.mT @ activate(z)
            z += b[..., None]
        if case.loss == "mse":
            errors = (numpy_sigmoid(z) - y).reshape(len(z), -1)
            return np.vecdot(errors, errors) / X.shape[1]
        if case.sizes[-1] == 1:
            return (np.maximum(z, 0) - z * y + np.log1p(np.exp(-np.abs(z)))).mean(axis=(1, 2))
        z -= z.max(axis=1, keepdims=True)
        return (np.log(np.exp(z).sum(axis=1)) - (z * y).sum(axis=1)).mean(axis=1)

    blocks = list(zip(*row_blocks(task), strict=True))
    return {
        f"numpy: {size} at a time{', one product' * joined}": in_chunks(
            partial(batched, as_one_product=joined), blocks, size, np.concatenate
        )
        for size in chunk_sizes(case, blocks[0][0].shape[1])
        for joined in {False, size > 1}
    }


def torch_formulations(case, task, compiled=None):
    """Compiling is slow, so it is done for one formulation, by name."""
    activate = {
        "sigmoid": torch.sigmoid_,
        "tanh": torch.tanh_,
        "relu": torch.relu_,
        "step": lambda z: z.ge_(0),
        "identity": lambda z: z,
    }[case.activation]

    def batched(population, X, y, as_one_product):
        (W, b), *others = layers(population, case.sizes)
        if as_one_product:
            z = torch.addmm(b.reshape(-1, 1), W.mT.reshape(-1, len(X)), X).view(*b.shape, -1)
        else:
            z = torch.baddbmm(b[..., None], W.mT, X.expand(len(population), -1, -1))
        for W, b in others:
            z = torch.baddbmm(b[..., None], W.mT, activate(z))
        if case.loss == "mse":
            return (z.sigmoid_() - y).square_().sum(dim=(1, 2)) / X.shape[1]
        normaliser = torch.nn.functional.softplus(z[:, 0]) if case.sizes[-1] == 1 else z.logsumexp(dim=1)
        return (normaliser - (z * y).sum(dim=1)).mean(dim=1)

    torch.compiler.reset()
    blocks, formulations = list(zip(*map(torch.from_numpy, row_blocks(task)), strict=True)), {}
    for size in chunk_sizes(case, blocks[0][0].shape[1]):
        for joined in {False, size > 1}:
            name, function = (
                f"torch: {size} at a time{', one product' * joined}",
                partial(batched, as_one_product=joined),
            )
            if name == compiled:
                name, function = f"{name}, compiled", torch.compile(function, dynamic=False)
            formulations[name] = torch.inference_mode()(in_chunks(function, blocks, size, torch.cat))
    return {name: loss for name, loss in formulations.items() if not compiled or name.endswith("compiled")}


def jax_formulations(case, task):
    """The table is an argument under jit, since XLA is slow to compile a large constant."""
    activate = {
        "sigmoid": jax.nn.sigmoid,
        "tanh": jnp.tanh,
        "relu": jax.nn.relu,
        "step": lambda z: (z >= 0) * 1.0,
        "identity": lambda z: z,
    }[case.activation]

    def one_network(weights, X, y, axis):
        z = X
        for layer, (W, b) in enumerate(layers(weights, case.sizes)):
            z = activate(z) if layer else z
            z = z @ W + b if axis else W.T @ z + b[:, None]
        if case.loss == "mse":
            return ((jax.nn.sigmoid(z) - y) ** 2).sum(axis).mean()
        normaliser = jax.nn.softplus(z).sum(axis) if case.sizes[-1] == 1 else jax.nn.logsumexp(z, axis)
        return (normaliser - (z * y).sum(axis)).mean()

    def all_networks(blocks, population, axis, size):
        def on_block(block):
            loss = partial(one_network, X=block[0], y=block[1], axis=axis)
            if size == case.population:
                return jax.vmap(loss)(population)
            return jax.lax.map(loss, population, batch_size=size if size > 1 else None)

        return (
            jax.lax.map(on_block, blocks).mean(axis=0) if len(blocks[0]) > 1 else on_block([each[0] for each in blocks])
        )

    columns = row_blocks(task)
    return {
        f"jax: {size} at a time, by {layout}": jax.tree_util.Partial(
            jax.jit(partial(all_networks, axis=axis, size=size)),
            [jnp.array(each.mT if axis else each) for each in columns],
        )
        for axis, layout in enumerate(["columns", "rows"])
        for size in chunk_sizes(case, columns[0].shape[2])
    }
