"""What the report needs of the stored runs. It imports nothing heavy, so that drawing can start early."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from evoframe.studies.plan import Plan
    from evoframe.studies.store import Store

_MOST_BANDED = 1000  # Quartiles of more runs would look the same.


class Sketch(NamedTuple):
    problem: str
    tasks: Sequence[str]
    curves: dict[str, list[Any]]


class Collected(NamedTuple):
    records: list[dict[str, Any]]
    sketches: list[Sketch]
    versions: Counter[str]


def collect(plan: Plan, store: Store) -> Collected:
    collected, seeds = Collected([], [], Counter()), set(plan.seeds)
    for problem, cases in groupby(plan.cases, lambda case: case.problem_label):
        curves: dict[str, list[Any]] = {}
        names: dict[int, str] = {}
        for case in cases:
            kept = curves[case.algorithm_label] = []
            for seed, run in store.runs(case.key):
                if seed not in seeds:
                    continue
                if len(kept) < _MOST_BANDED:
                    kept.append(run.curve)
                collected.versions[", ".join(map(" ".join, run.versions.items()))] += 1
                shared = {"problem": problem, "algorithm": case.algorithm_label, "seed": seed}
                spent = {"evaluations": run.evaluations, "generations": run.generations, "seconds": run.seconds}
                for number, row in enumerate(run.tasks, 1):
                    name = case.task_names[number - 1]
                    names.setdefault(number, name)
                    collected.records.append(shared | row | {"task": number, "task_name": name} | spent)
        if names:
            collected.sketches.append(Sketch(problem, list(names.values()), curves))
    return collected


def draw(sketch: Sketch) -> tuple[bytes, bytes]:
    """A problem's figure as PDF and PNG."""
    from evoframe.studies.figures import draw_problem, render

    figure = draw_problem(*sketch)
    return render(figure, "pdf"), render(figure, "png")
