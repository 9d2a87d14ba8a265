"""`mgadnn` and `gadnn` with their defaults on 10 splits of Ionosphere."""

import numpy as np

import evoframe as ef

splits = [ef.load_problem("ionosphere", hidden=None, split=split) for split in range(10)]
ef.run("mgadnn", splits[0], generations=1)  # Compiles.
for algorithm in "mgadnn", "gadnn":
    runs = [ef.run(algorithm, tasks, seed=seed) for seed, tasks in enumerate(splits)]
    accuracies = [run.best[0].scores["test_accuracy"] for run in runs]
    slowest = max(run.seconds for run in runs)
    mean, deviation = np.mean(accuracies), np.std(accuracies, ddof=1)
    print(f"{algorithm}: test accuracy {mean:.3f} (deviation {deviation:.3f}), at most {slowest:.2f} s a run")
