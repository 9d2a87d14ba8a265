"""Side-by-side timing. Import this first: it clears settings that would slow NumPy."""

import os
import statistics
import time

for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

SHAPES = [((8, 8, 1), 256), ((46, 24, 12, 1), 455), ((20, 31, 31, 1), 4884)]
UNTUNED_SHAPES = [((3, 2, 1), 40), ((13, 50, 1), 1500), ((100, 17, 9, 5, 1), 10_000)]


def race(contenders, rounds=5, seconds=0.15):
    """Median seconds a call for each of {name: function}. Rounds interleave, so that drift hits all alike."""
    times = {name: [] for name in contenders}
    for function in contenders.values():
        function()
    for _ in range(rounds):
        for name, function in contenders.items():
            time.sleep(0.1)  # The last contender's threads may still be spinning.
            calls, deadline = [], time.perf_counter() + seconds
            while (start := time.perf_counter()) < deadline or not calls:
                function()
                calls.append(time.perf_counter() - start)
            times[name].append(statistics.median(calls))
    return {name: statistics.median(values) for name, values in times.items()}


def fastest(times, library):
    """The library's best formulation, from names like "jax: vmap"."""
    return min((seconds, name) for name, seconds in times.items() if name.startswith(library))


def label(sizes, rows):
    return f"{'-'.join(map(str, sizes))}, {rows:,} rows"
