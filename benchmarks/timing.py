"""Side-by-side timing. Import this first: it clears settings that would slow NumPy."""

import os
import statistics
import time

for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    if "EVOFRAME_BENCHMARK_AVX2" not in os.environ:
        os.environ.pop(variable, None)


def race(contenders, rounds=3, seconds=0.15, warm=True):
    """Median seconds a call for each of {name: function}. Rounds interleave, so that drift hits all alike."""
    times = {name: [] for name in contenders}
    for function in contenders.values() if warm else ():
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


def best_of(formulations, check=lambda result: None):
    """The fastest one of {name: function}, by a short trial."""
    times = {}
    for name, function in formulations.items():
        check(function())
        times[name] = race({name: function}, rounds=1, seconds=0.03, warm=False)[name]
    name = min(times, key=times.get)
    return {name: formulations[name]}
