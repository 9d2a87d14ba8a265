"""`memetic` and its controls on parity: 30,000 charged evaluations a task, 30 seeds."""

import numpy as np

import evoframe as ef

PROBLEMS = {
    "8 bits, 5/6/7": ef.load_problem("parity8", hidden=[(5,), (6,), (7,)]),
    "8 bits, (6,k)": ef.load_problem("parity8"),
    "10 bits, (6,k)": ef.load_problem("parity10"),
}
ALGORITHMS = {
    "memetic": "memetic",
    "memetic, rmp 0": {"name": "memetic", "rmp": 0},
    "memetic, restart 1": {"name": "memetic", "restart": 1},
    "gradient, auto": {"name": "gradient", "trainer": "auto"},
    "gradient, levenberg-marquardt": {"name": "gradient", "trainer": "levenberg-marquardt"},
}

for label, algorithm in ALGORITHMS.items():
    for name, tasks in PROBLEMS.items():
        bests = [best for seed in range(30) for best in ef.run(algorithm, tasks, seed=seed).best]
        cost, solved = np.mean([(best.cost, best.scores["train_accuracy"] == 1) for best in bests], axis=0)
        print(f"{label:30} {name:15} mean MSE {cost:.5f}, every row right in {solved:4.0%} of tasks", flush=True)
