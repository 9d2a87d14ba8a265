"""Check the cuda device against float64 NumPy, and time it beside JAX, PyTorch and our CPU path.

It needs CUDA builds of both peers. `--tiny` tries the script itself on a small shape, on any machine's simulator.
Each contender gets its weights from the host and gives its losses back there, as a run needs them.
"""

import os
import sys
from functools import partial
from pathlib import Path

from timing import best_of, race

TINY = "--tiny" in sys.argv
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
if TINY:
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("tests", "tests/plugins")]

import jax  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402
from on_cuda import kernel_agrees_with_numpy  # noqa: E402

import evoframe as ef  # noqa: E402
from peers import layers  # noqa: E402

SHAPES = [(2, (3, 2, 1), 16)] if TINY else [(1000, (20, 31, 31, 1), 4884), (200, (54, 64, 32, 1), 500_000)]
MOST_ACTIVATIONS = 2e9


def loss(sigmoid, sizes, X, y, weights):
    for W, b in layers(weights, sizes):
        X = sigmoid(X @ W + b[..., None, :])
    return ((X - y) ** 2).sum(-1).mean(-1)


def peers(task, population):
    """Both in true float32, for several numbers of networks at a time."""
    jax.config.update("jax_default_matmul_precision", "float32")
    sizes, place = task.architecture.sizes, "cpu" if TINY else "cuda"
    arrays = task.train.X, task.train.targets
    on_jax, on_torch = list(map(jax.device_put, arrays)), [torch.tensor(each, device=place) for each in arrays]
    eager = partial(loss, torch.sigmoid, sizes)
    torch_ways = {"eager": eager} if TINY else {"eager": eager, "compiled": torch.compile(eager)}

    @partial(jax.jit, static_argnums=0)
    def by_jax(chunk, X, y, weights):
        return jax.lax.map(partial(loss, jax.nn.sigmoid, sizes, X, y), weights, batch_size=chunk)

    def by_torch(function, chunk):
        parts = torch.from_numpy(population).to(place).split(chunk)
        return torch.cat([function(*on_torch, part) for part in parts]).cpu().numpy()

    counts = {min(size, len(population)) for size in (1, 10, 50, 200, 1000)}
    chunks = [size for size in counts if size * len(task.train) * max(sizes) < MOST_ACTIVATIONS]
    return (
        {f"jax, {size}": lambda size=size: np.asarray(by_jax(size, *on_jax, population)) for size in chunks},
        {f"torch {way}, {size}": partial(by_torch, torch_ways[way], size) for way in torch_ways for size in chunks},
    )


def main():
    print(f"Largest error against float64: {kernel_agrees_with_numpy(*((3, 9) if TINY else (300, 20_000))):.1e}")
    rng = np.random.default_rng(0)
    for members, sizes, rows in SHAPES:
        X = rng.standard_normal((rows, sizes[0]), np.float32)
        (on_cpu,) = ef.network_tasks(X, X[:, 0] * X[:, 1] > 0, [sizes[1:-1]])
        tasks = {"ours on the GPU": on_cpu.on_device("cuda"), "ours on the CPU": on_cpu}
        population = rng.uniform(-1, 1, (members, on_cpu.dimension)).astype(np.float32)
        check = partial(np.testing.assert_allclose, desired=on_cpu.evaluate(population), rtol=1e-3)
        contenders = {name: partial(task.evaluate, population) for name, task in tasks.items()}
        for formulations in peers(on_cpu, population):
            contenders |= best_of(formulations, check)
        run = partial(ef.run, "ea", population=members, generations=1 if TINY else 10, seed=0)
        runs = {f"a run of {name}": partial(run, task) for name, task in tasks.items()}
        print(f"{members:,} networks of {on_cpu.name} on {rows:,} rows")
        for name, seconds in (race(contenders) | race(runs, rounds=1)).items():
            print(f"  {name}: {1000 * seconds:,.2f} ms")


if __name__ == "__main__":
    main()
