"""Reads what the report needs of the stored runs. It imports nothing heavy, so that drawing can start early."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import moocore
import numpy as np

from evoframe.arrays import Reals
from evoframe.search.hypervolume import hypervolume
from evoframe.studies.manifest import MEASURES, CaseManifest, Manifest
from evoframe.studies.running.runs import RunRecord
from evoframe.studies.running.store import Store

EVALUATIONS, RMP, COSTS = range(3)
"""The columns of a run's curve. Each task has one from `COSTS` on."""
EFFORT = ("evaluations", "generations", "seconds")
"""The columns of a record that say what its run spent."""

_MOST_CURVES = 1000  # Quartiles of more runs would look the same.
_MARGIN = 0.1
_MOST_DECADES = 200  # Of a hypervolume. With 100 objectives, one run may lie 104 decades below another.
_OWN_COLUMNS = {"problem", "algorithm", "seed", "task", "task_name", *EFFORT, *MEASURES}

Record = dict[str, Any]


@dataclass
class StudyData:
    """A `StudyData` holds the runs of a study, in the forms that its tables and figures need."""

    records: list[Record] = field(default_factory=list)
    """A record for each run and task, as in runs.csv."""
    curves: dict[tuple[str, str], list[Reals]] = field(default_factory=dict)
    """The runs' convergence curves, by problem and algorithm."""
    fronts: dict[tuple[str, int], list[tuple[Record, Reals]]] = field(default_factory=dict)
    """Each run's record and its front's costs, by problem and task number."""
    references: dict[tuple[str, int], Reals] = field(default_factory=dict)
    """The reference point of each task that is judged by hypervolume, with the objectives' own signs."""
    rescaled: set[tuple[str, int]] = field(default_factory=set)
    """The tasks whose hypervolumes are shares of a box, as a float could not hold them."""
    machines: Counter[str] = field(default_factory=Counter)


def collect_runs(manifest: Manifest, store: Store) -> StudyData:
    data = StudyData()
    for case in manifest.cases:
        curves = data.curves[case.problem, case.algorithm] = []
        fronts = store.front_costs(case.key)
        for shared, run in read_runs(manifest, case, store):
            if len(curves) < _MOST_CURVES:
                curves.append(run.curve)
            data.machines[_describe_machine(run.versions)] += 1
            spent = {name: getattr(run, name) for name in EFFORT}
            for number, (task, row) in enumerate(zip(case.tasks, run.tasks, strict=True), 1):
                record = shared | row | {"task": number, "task_name": task.name} | spent
                if len(task.signs) > 1:
                    record["cost"] = math.nan  # It is one objective of one solution, and would pass for the result.
                data.records.append(record)
                if (front := fronts.get((shared["seed"], number))) is not None:
                    data.fronts.setdefault((case.problem, number), []).append((record, front))
    _measure_fronts(manifest, data)
    return data


def read_runs(manifest: Manifest, case: CaseManifest, store: Store) -> Iterator[tuple[Record, RunRecord]]:
    """Yield each of a case's runs, after a record of its labels, its seed and its swept values."""
    problem = next(each for each in manifest.problems if each.label == case.problem)
    algorithm = next(each for each in manifest.algorithms if each.label == case.algorithm)
    swept = {column_of(name): value for name, value in (problem.swept | algorithm.swept).items()}
    seeds = manifest.seeds if isinstance(manifest.seeds, range) else set(manifest.seeds)
    for seed, run in store.runs(case.key):
        if seed in seeds:
            yield {"problem": case.problem, "algorithm": case.algorithm, "seed": seed, **swept}, run


def column_of(setting: str) -> str:
    """Return the name of the column for a swept setting."""
    return f"swept_{setting}" if setting in _OWN_COLUMNS else setting


def _describe_machine(versions: Mapping[str, str]) -> str:
    packages = ", ".join(f"{name} {version}" for name, version in versions.items() if name != "cpu")
    return f"{packages}, on {versions.get('cpu', 'a CPU that was not recorded')}"


def _measure_fronts(manifest: Manifest, data: StudyData) -> None:
    """Add the IGD or the hypervolume to the record of each run that has a front."""
    families = {problem.label: problem.family for problem in manifest.problems}
    # The points of a problem's sweep share a reference. Otherwise a smaller budget, with its worse fronts, would gain.
    sharing: dict[tuple[str, int, tuple[int, ...]], list[tuple[str, int]]] = {}
    for (problem, number), runs in data.fronts.items():
        signs, known = manifest.task(problem, number).signs, manifest.known_fronts[problem][number - 1]
        if known is None:
            sharing.setdefault((families[problem], number, tuple(signs)), []).append((problem, number))
            continue
        true_front = np.array(known)
        for record, costs in runs:
            record["igd"] = float(moocore.igd(costs * signs, ref=true_front)) if len(costs) else math.inf
    for (*_, shared_signs), tasks in sharing.items():
        _measure_hypervolumes(data, tasks, shared_signs)


def _measure_hypervolumes(data: StudyData, tasks: list[tuple[str, int]], signs: tuple[int, ...]) -> None:
    """Measure all the fronts of these tasks from one reference point, which lies beyond every one of them."""
    runs = [run for task in tasks for run in data.fronts[task]]
    pooled = np.concatenate([costs for _, costs in runs])
    corner = units = np.ones(len(signs))
    if len(pooled):
        ranges, worst = np.ptp(pooled, axis=0), pooled.max(axis=0)
        corner = np.maximum(worst + _MARGIN * np.where(ranges > 0, ranges, 1), np.nextafter(worst, np.inf))
        data.references |= dict.fromkeys(tasks, corner * signs)
        box = corner - pooled.min(axis=0)
        if abs(np.log10(box).sum()) > _MOST_DECADES:
            units = box
            data.rescaled.update(tasks)
    for record, costs in runs:
        record["hypervolume"] = hypervolume(costs / units, corner / units)
