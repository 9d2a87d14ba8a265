"""A stored study of any size, with made-up runs, for reports that would take hours to run for real."""

import numpy as np

from evoframe.studies.plan.reading import read_plan
from evoframe.studies.running.runs import CURVE_POINTS, RunRecord
from evoframe.studies.running.store import open_store


def store_runs(folder, **keys):
    """Later algorithms converge a little faster. Each task has a scale of its own."""
    plan, rng = read_plan(None, keys), np.random.default_rng(0)
    labels = [each.label for each in plan.algorithms]
    progress = np.linspace(0.01, 1, CURVE_POINTS)
    with open_store(folder) as store:
        store.keep_manifest(plan.manifest())
        for case in plan.cases:
            tasks = len(case.task_names)
            speeds = 3 + 3 * labels.index(case.algorithm_label) / len(labels) + rng.normal(0, 0.6, tasks)
            runs = []
            for seed in plan.seeds:
                decay = np.sqrt(progress)[:, None] * (speeds + rng.normal(0, 0.5, tasks))
                costs = 10.0 ** (np.arange(tasks) % 7) * np.exp(-decay * (0.2 + np.arange(tasks) % 3))
                curve = np.column_stack([30_000 * progress, np.full(CURVE_POINTS, np.nan), costs])
                rows = [{"task": name, "cost": cost} for name, cost in zip(case.task_names, costs[-1], strict=True)]
                runs.append((case, seed, RunRecord(30_000, 999, 1.0, rows, curve, [], {"evoframe": "0"})))
            store.add_runs(runs)
