"""`task.evaluate` beside NumPy, PyTorch and JAX, and beside the processor's peak."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from timing import best_of, race

# isort: split
import jax
import numba
import numpy as np
import torch

import evoframe as ef
import peers
from evoframe.networks.kernels import TILE, address, load, store

ROUNDS = 200_000


@ef.kernel
def multiply_adds(values):
    """Six independent chains of vectors, which never leave the registers."""
    cells = address(values)
    a, b, c, d, e, f = load(cells, 0), load(cells, 1), load(cells, 2), load(cells, 3), load(cells, 4), load(cells, 5)
    x = values[0]
    for _ in range(ROUNDS):
        a, b, c, d, e, f = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x, f * x + x
    store(cells, 1, a + b + c + d + e + f)


def peak_job(pool, threads=numba.config.NUMBA_NUM_THREADS):
    """A function that keeps every thread at its peak, and its floating-point operations."""

    def one_thread(_):
        for _ in range(40):
            multiply_adds(np.full(6 * TILE, 0.5, np.float32))

    return lambda: list(pool.map(one_thread, range(threads))), threads * 40 * ROUNDS * 6 * TILE * 2


def measure(case):
    """Print and return how many times faster evoframe is than the fastest peer."""
    task, population = case.task(), case.weights()
    expected, for_torch, for_jax = task.evaluate(population), torch.from_numpy(population), jax.device_put(population)

    def best(formulations, weights):
        calls = {name: lambda loss=loss: np.asarray(loss(weights)) for name, loss in formulations.items()}
        return best_of(calls, check=partial(np.testing.assert_allclose, desired=expected, rtol=1e-3, atol=1e-4))

    contenders = best(peers.torch_formulations(case, task), for_torch)
    contenders |= best(peers.torch_formulations(case, task, compiled=next(iter(contenders))), for_torch)
    contenders |= best(peers.numpy_formulations(case, task), population)
    contenders |= best(peers.jax_formulations(case, task), for_jax)
    with ThreadPoolExecutor() as pool:
        job, peak_flops = peak_job(pool)
        times = race({"evoframe": partial(task.evaluate, population), "peak": job, **contenders})
    ours, peak = times.pop("evoframe"), peak_flops / times.pop("peak")
    name = min(times, key=times.get)
    print(
        f"{case!s:52}{ours * 1e6:10,.1f} µs {times[name] / ours:5.1f}× "
        f"{case.flops / ours / peak:4.0%} of {peak / 1e9:.0f} GFLOP/s  ({name})",
        flush=True,
    )
    return times[name] / ours
