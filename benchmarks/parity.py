"""Mean MSE on 8-bit parity with widths 5, 6 and 7: 30 individuals, 30,000 evaluations a task, 30 seeds."""

import numpy as np
from scipy.stats import mannwhitneyu

import evoframe as ef

ALGORITHMS = {
    "ea": "ea",
    "de": "de",
    "mfea": "mfea",
    "mfea-uda": "mfea-uda",
    "mfea-uda, rmp 0": {"name": "mfea-uda", "rmp": 0},
    "mfea-uda, rmp 1": {"name": "mfea-uda", "rmp": 1},
}

tasks = ef.load_problem("parity8", hidden=[(5,), (6,), (7,)])
costs = {
    label: np.array([[best.cost for best in ef.run(algorithm, tasks, seed=seed).best] for seed in range(30)])
    for label, algorithm in ALGORITHMS.items()
}
for label, table in costs.items():
    p = mannwhitneyu(table.mean(axis=1), costs["ea"].mean(axis=1)).pvalue
    print(f"{label:16} {table.mean(axis=0).round(4)}  mean {table.mean():.4f}  rank-sum p against ea {p:.1e}")
