"""What the report needs of the stored runs. It imports nothing heavy, so that drawing can start early."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evoframe.search.fronts import Front
from evoframe.studies.outline import MEASURES, CaseOutline, Outline
from evoframe.studies.samples import Reals
from evoframe.studies.store import Store
from evoframe.studies.trial import Trial
from evoframe.tasks.function import Task

EVALUATIONS, RMP, COSTS = range(3)
"""The columns of a run's curve. Each task has one from `COSTS` on."""

_MOST_BANDED = 1000  # Quartiles of more runs would look the same.
_MARGIN = 0.1
_OWN_COLUMNS = {"problem", "algorithm", "seed", "task", "task_name", "evaluations", "generations", "seconds", *MEASURES}

Record = dict[str, Any]


@dataclass
class Collected:
    records: list[Record] = field(default_factory=list)
    """One for each run and task."""
    curves: dict[tuple[str, str], list[Reals]] = field(default_factory=dict)
    """By problem and algorithm."""
    fronts: dict[tuple[str, int], list[tuple[Record, Reals]]] = field(default_factory=dict)
    """By problem and the task's number: each run's record, and its front's costs."""
    references: dict[tuple[str, int], Reals] = field(default_factory=dict)
    """For the tasks that are judged by hypervolume, with the objectives' own signs."""
    machines: Counter[str] = field(default_factory=Counter)


def collect(outline: Outline, store: Store) -> Collected:
    collected = Collected()
    for case in outline.cases:
        curves = collected.curves[case.problem, case.algorithm] = []
        fronts = store.front_costs(case.key)
        for shared, run in runs_of(outline, case, store):
            if len(curves) < _MOST_BANDED:
                curves.append(run.curve)
            collected.machines[_machine(run.versions)] += 1
            spent = {"evaluations": run.evaluations, "generations": run.generations, "seconds": run.seconds}
            for number, (task, row) in enumerate(zip(case.tasks, run.tasks, strict=True), 1):
                record = shared | row | {"task": number, "task_name": task.name} | spent
                collected.records.append(record)
                if (front := fronts.get((shared["seed"], number))) is not None:
                    collected.fronts.setdefault((case.problem, number), []).append((record, front))
    _measure_fronts(outline, collected)
    return collected


def runs_of(outline: Outline, case: CaseOutline, store: Store) -> Iterator[tuple[Record, Trial]]:
    """Each with its labels, its seed and its swept values."""
    problem = next(each for each in outline.problems if each.label == case.problem)
    algorithm = next(each for each in outline.algorithms if each.label == case.algorithm)
    swept = {column_of(name): value for name, value in (problem.swept | algorithm.swept).items()}
    seeds = outline.seeds if isinstance(outline.seeds, range) else set(outline.seeds)
    for seed, run in store.runs(case.key):
        if seed in seeds:
            yield {"problem": case.problem, "algorithm": case.algorithm, "seed": seed, **swept}, run


def column_of(setting: str) -> str:
    return f"swept_{setting}" if setting in _OWN_COLUMNS else setting


def _machine(versions: Mapping[str, str]) -> str:
    packages = ", ".join(f"{name} {version}" for name, version in versions.items() if name != "cpu")
    return f"{packages}, on {versions.get('cpu', 'a CPU that was not recorded')}"


def _measure_fronts(outline: Outline, collected: Collected) -> None:
    """Add the IGD or the hypervolume to the records. Only now is a reference point known that suits every run."""
    tasks = {case.problem: case.tasks for case in outline.cases}
    for (problem, number), runs in collected.fronts.items():
        signs = tasks[problem][number - 1].signs
        stand_in = Task(None, [0], [1], objectives=len(signs), maximise=[sign < 0 for sign in signs])
        fronts = [(record, Front(stand_in, costs, ())) for record, costs in runs]
        if (known := outline.known_fronts[problem][number - 1]) is not None:
            points = np.array(known)
            for record, front in fronts:
                record["igd"] = front.igd(points)
            continue
        pooled = np.concatenate([costs for _, costs in runs])
        if len(pooled):
            ranges = np.ptp(pooled, axis=0)
            corner = pooled.max(axis=0) + _MARGIN * np.where(ranges > 0, ranges, 1)
            collected.references[problem, number] = corner * stand_in.signs
        for record, front in fronts:
            record["hypervolume"] = front.hypervolume(collected.references[problem, number]) if len(pooled) else 0.0
