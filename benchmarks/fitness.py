"""`task.evaluate` on 100 networks, beside NumPy, PyTorch and JAX. Pass --untuned for other shapes."""

import sys
from functools import partial

from timing import SHAPES, UNTUNED_SHAPES, fastest, label, race

# isort: split
import jax
import numpy as np
import torch

import evoframe as ef
import peers

for sizes, rows in UNTUNED_SHAPES if "--untuned" in sys.argv else SHAPES:
    X, y = peers.random_table(sizes, rows)
    (task,) = ef.network_tasks(X, y, [sizes[1:-1]])
    population = np.random.default_rng(1).standard_normal((100, task.dimension), np.float32)
    for_torch, for_jax = torch.from_numpy(population), jax.device_put(population)
    contenders = {"evoframe": partial(task.evaluate, population)}
    contenders |= {name: partial(loss, population) for name, loss in peers.numpy_formulations(sizes, X, y).items()}
    contenders |= {name: partial(loss, for_torch) for name, loss in peers.torch_formulations(sizes, X, y).items()}
    for name, loss in peers.jax_formulations(sizes, X, y).items():
        contenders[name] = lambda loss=loss, weights=for_jax: loss(weights).block_until_ready()
    for name, function in contenders.items():
        np.testing.assert_allclose(function(), task.evaluate(population), atol=1e-4, err_msg=name)

    times = race(contenders, rounds=3)
    print(f"{label(sizes, rows)}: evoframe {times['evoframe'] * 1e6:,.0f} µs")
    for seconds, name in sorted(fastest(times, library) for library in ("numpy", "torch", "jax")):
        print(f"  {seconds / times['evoframe']:5.1f}×  {seconds * 1e6:9,.0f} µs  {name}", flush=True)
