"""The overstep search on Rosenbrock beside a fixed step, and on networks beside gd and adam. Needs Ionosphere."""

import numpy as np
from scipy.optimize import minimize, rosen, rosen_der

import evoframe as ef
from evoframe_plugins.trainers import minimize_overstep

START, GOAL = (-1.2, 1.0), 1e-8


def overstep_iterations(direction, scale):
    def stop(intermediate_result):
        if intermediate_result.fun < GOAL * scale:
            raise StopIteration

    options = {"direction": direction, "gtol": 0}
    found = minimize(
        lambda x: scale * rosen(x),
        START,
        jac=lambda x: scale * rosen_der(x),
        method=minimize_overstep,
        callback=stop,
        options=options,
    )
    return found.nit, found.nfev


point, steps = np.array(START), 0
while rosen(point) >= GOAL:
    point, steps = point - 1e-3 * rosen_der(point), steps + 1
print(f"Rosenbrock to {GOAL}, fixed step of 1e-3: {steps:,} iterations")
print("Medians over seven scalings of the function:")
for direction in "steepest", "bisector":
    iterations, values = np.median([overstep_iterations(direction, scale) for scale in np.logspace(-3, 3, 7)], axis=0)
    print(f"  {direction}: {iterations:,.0f} iterations ({steps / iterations:.1f}× fewer), {values:,.0f} values")

TRAINERS = {
    "gd": "gd",
    "adam": "adam",
    "overstep, steepest": {"name": "overstep", "direction": "steepest"},
    "overstep, bisector": "overstep",
}
for problem in "parity8", "ionosphere":
    tasks = ef.load_problem(problem)
    for label, trainer in TRAINERS.items():
        runs = [ef.run("gradient", tasks, trainer=trainer, seed=seed) for seed in range(10)]
        print(f"{problem}, {label}: mean MSE {np.mean([run.history[-1]['best'] for run in runs]):.4f}", flush=True)
