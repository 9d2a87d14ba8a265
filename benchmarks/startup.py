"""Seconds to import evoframe and to run the README's command, and the memory that an evaluation takes."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc

import numpy as np

import evoframe as ef


def seconds(cache, *arguments):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as cache:
    print(f"evoframe run parity8, compiling: {seconds(cache, '-m', 'evoframe', 'run', 'parity8'):.2f} s")
    for command in ("-m", "evoframe", "run", "parity8"), ("-m", "evoframe", "--help"), ("-c", "import evoframe"):
        print(f"{' '.join(command[1:])}: {statistics.median(seconds(cache, *command) for _ in range(5)):.2f} s")

rng = np.random.default_rng(0)
(task,) = ef.network_tasks(rng.random((100_000, 20)), rng.integers(2, size=100_000), [(31, 31)])
population = rng.random((1000, task.dimension), np.float32)
task.evaluate(population[:1])
tracemalloc.start()
task.evaluate(population)
print(f"evaluating 1,000 networks on 100,000 rows: {tracemalloc.get_traced_memory()[1] / 1e3:.0f} kB")
tracemalloc.stop()
