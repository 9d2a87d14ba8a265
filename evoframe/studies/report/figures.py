"""Chooses a study's figures, and computes the numbers in them."""

import math
import re
from collections.abc import Sequence
from itertools import combinations, product
from typing import Any

import numpy as np

from evoframe.arrays import Reals
from evoframe.plots.specs import Panel, PanelGrid, RankDiagram, Series
from evoframe.studies.manifest import Manifest, Variant
from evoframe.studies.plan.settings import assignments
from evoframe.studies.report.collecting import COSTS, EVALUATIONS, RMP, StudyData
from evoframe.studies.report.power import SIGNIFICANCE
from evoframe.studies.report.samples import TaskSamples, group_by_task, metric_name, mid_ranks, quantiles, rank_table

_POINTS = 100
_QUARTILES = 0.25, 0.5, 0.75
_FEWEST_RANKED = 5  # Tasks. The ranks on fewer say less than the tasks' own panels.
_SAME_BUDGET = 1.02  # A run stops at a whole generation, so equal budgets end a little apart.
_X = "evaluations per task"
_INFEASIBLE = " A run counts as the worst until it has a feasible solution."


def plan_figures(manifest: Manifest, data: StudyData) -> list[PanelGrid | RankDiagram]:
    """Return the report's figures in order, each small enough for a page."""
    tasks, labels = group_by_task(manifest, data.records), manifest.labels
    with_runs = [label for label in labels if any(label in task.samples for task in tasks)]
    grids = [PanelGrid("mean-rank", *_plan_rank_curves(tasks, data, with_runs), labels)]
    settings = dict.fromkeys(name for each in (*manifest.algorithms, *manifest.problems) for name in each.swept)
    stems = list(map(_file_stem, settings))
    for number, (stem, setting) in enumerate(zip(stems, settings, strict=True), 1):
        name = f"sweep-{stem}" if stems.count(stem) == 1 else f"sweep-{stem}-{number}-"
        grids.append(_plan_sweep(name, setting, manifest, tasks))
    for problem, name in problem_files(manifest).items():
        own = [task for task in tasks if task.problem == problem]
        grids.append(PanelGrid(name, *_plan_convergence(problem, own, data, labels), labels))
        grids.append(PanelGrid(f"{name}-fronts", *_plan_fronts(problem, own, manifest, data), labels))
        grids.append(PanelGrid(f"{name}-final", *_plan_boxes(problem, own), labels))
    return [*_plan_rank_diagram(tasks, with_runs), *(page for grid in grids for page in grid.pages())]


def problem_files(manifest: Manifest) -> dict[str, str]:
    """Return the name of each problem's first figure."""
    return {each.label: f"{number:02}-{_file_stem(each.label)}" for number, each in enumerate(manifest.problems, 1)}


def _file_stem(text: str) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower())[:60].strip("-")


def _plan_convergence(
    problem: str, tasks: list[TaskSamples], data: StudyData, labels: list[str]
) -> tuple[str, list[Panel]]:
    curves = {}
    for label in labels:
        if runs := data.curves.get((problem, label)):
            grid = _common_grid(runs)
            curves[label] = grid, quantiles(_resample(runs, grid), _QUARTILES)

    def series(column: int, sign: int) -> list[Series]:
        return [
            Series(label, grid, sign * levels[1, :, column], sign * levels[::2, :, column])
            for label, (grid, levels) in curves.items()
            if column < levels.shape[2]
        ]

    panels = [
        Panel("curves", task.name, _X, f"best {task.metric}", series(COSTS + task.number - 1, task.sign))
        for task in filter(_has_curve, tasks)
    ]
    rates = [each for each in series(RMP, 1) if np.isfinite(each.y).any()]
    if panels and rates and len(tasks) > 1:
        panels.append(Panel("curves", "all tasks", _X, "mean rmp", rates, ylim=(0, 1)))
    caption = f"Convergence on {problem}: the median run and, with up to six algorithms, the quartiles."
    return caption + (_INFEASIBLE if any(task.is_constrained for task in tasks) else ""), panels


def _plan_boxes(problem: str, tasks: list[TaskSamples]) -> tuple[str, list[Panel]]:
    panels = []
    for task in tasks:
        boxes = [Series(label, np.empty(0), task.quantiles(label, (0, *_QUARTILES, 1))) for label in task.samples]
        panels.append(Panel("boxes", task.name, f"final {metric_name(task.metric)}", "", boxes))
    caption = f"Final results on {problem}: the median, the quartiles, and the best and the worst run."
    if any(task.is_constrained for task in tasks):
        caption += " An arrow stands for infeasible runs, which count as the worst."
    return caption, panels


def _plan_fronts(
    problem: str, tasks: list[TaskSamples], manifest: Manifest, data: StudyData
) -> tuple[str, list[Panel]]:
    """Show each pair of objectives or, with more than three, parallel coordinates."""
    panels = []
    for task in tasks:
        if not (runs := data.fronts.get((problem, task.number))):
            continue
        described, fronts = manifest.task(problem, task.number), {}
        for label, sample in task.samples.items():
            costs = [front for record, front in runs if record["algorithm"] == label]
            order = np.lexsort((sample.losses(task.sign), sample.violations))
            fronts[label] = costs[order[len(order) // 2]] * described.signs
        names, known = list(map(metric_name, described.objectives)), manifest.known_fronts[problem][task.number - 1]
        if len(names) > 3:
            panels += _plan_parallel_coordinates(task.name, fronts, len(names))
            continue
        for x, y in combinations(range(len(names)), 2):
            series = [Series(label, front[:, x], front[:, y]) for label, front in fronts.items()]
            truth = None if known is None else np.array(known)[:: max(len(known) // 500, 1), [x, y]]
            panels.append(Panel("points", task.name, names[x], names[y], series, true_front=truth))
    caption = f"Fronts on {problem}: that of each algorithm's median run."
    if any(panel.true_front is not None for panel in panels):
        caption += " The known front is pale grey."
    return caption, panels


def _plan_parallel_coordinates(title: str, fronts: dict[str, Reals], objectives: int) -> list[Panel]:
    """Return a panel for each algorithm, all on one scale. A front is a single line, with a gap after each solution."""
    pooled = np.concatenate(list(fronts.values()))
    if not len(pooled):
        return []
    ranges, names = np.ptp(pooled, axis=0), [str(number + 1) for number in range(objectives)]
    panels = []
    for label, front in fronts.items():
        shares = (front - pooled.min(axis=0)) / np.where(ranges > 0, ranges, 1)
        y = np.column_stack((shares, np.full(len(front), np.nan))).ravel()
        series = Series(label, np.tile([*range(objectives), np.nan], len(front)), y)
        panels.append(Panel("parallel", f"{title}, {label}", "objective", "scaled value", [series], names, ylim=(0, 1)))
    return panels


def _plan_rank_diagram(tasks: list[TaskSamples], labels: list[str]) -> list[RankDiagram]:
    if len(labels) < 2 or len(ranks := rank_table(tasks, labels)) < _FEWEST_RANKED:
        return []
    from evoframe.studies.report.statistics import critical_difference  # SciPy takes a second to load.

    caption = (
        f"Mean ranks on {len(ranks)} tasks. A bar joins algorithms that differ by less than the critical difference "
        f"(CD) of Nemenyi's test at {SIGNIFICANCE}."
    )
    difference = critical_difference(len(labels), len(ranks))
    return [RankDiagram("critical-difference", caption, labels, ranks.mean(axis=0), difference)]


def _plan_rank_curves(tasks: list[TaskSamples], data: StudyData, labels: list[str]) -> tuple[str, list[Panel]]:
    ranked = [task for task in tasks if _has_curve(task) and len(task.samples) == len(labels)]
    if len(labels) < 2 or len(ranked) < _FEWEST_RANKED:
        return "", []
    ranks, grids = [], []
    for problem in dict.fromkeys(task.problem for task in ranked):
        curves = [data.curves[problem, label] for label in labels]
        columns = [COSTS + task.number - 1 for task in ranked if task.problem == problem]
        grids.append(_common_grid([run for runs in curves for run in runs]))
        keys = np.array([_rank_keys(_resample(runs, grids[-1])[..., columns]) for runs in curves])
        ranks.append(mid_ranks(keys[:, 0], keys[:, 1]))
    budgets = [grid[-1] for grid in grids]
    if max(budgets) <= _SAME_BUDGET * min(budgets):
        x, xlabel = np.mean(grids, axis=0), _X
    else:
        x, xlabel = np.mean([grid / grid[-1] for grid in grids], axis=0), "share of the evaluations"
    means = np.concatenate(ranks, axis=2).mean(axis=2)
    series = [Series(label, x, mean) for label, mean in zip(labels, means, strict=True)]
    caption = f"The rank of each algorithm's mean best cost, averaged over {len(ranked)} tasks. 1 is the best."
    if any(task.is_constrained for task in ranked):
        caption += _INFEASIBLE
    return caption, [Panel("curves", "", xlabel, "mean rank", series, ylim=(1, len(labels)))]


def _rank_keys(costs: Reals) -> tuple[Reals, Reals]:
    """Return minus the share of the runs that are feasible, and the mean of those. The first axis is the runs."""
    feasible = np.isfinite(costs)
    return -feasible.mean(axis=0), (np.where(feasible, costs, 0) / feasible.sum(axis=0).clip(min=1)).sum(axis=0)


def _has_curve(task: TaskSamples) -> bool:
    return task.metric in ("cost", "value")  # A front has no one best cost.


def _common_grid(runs: Sequence[Reals]) -> Reals:
    return np.linspace(max(run[0, EVALUATIONS] for run in runs), max(run[-1, EVALUATIONS] for run in runs), _POINTS)


def _resample(runs: Sequence[Reals], grid: Reals) -> Reals:
    """Return each run's latest record at each number of evaluations on the grid."""
    return np.array([run[run[:, EVALUATIONS].searchsorted(grid * (1 + 1e-12), "right") - 1] for run in runs])


def _plan_sweep(name: str, setting: str, manifest: Manifest, tasks: list[TaskSamples]) -> PanelGrid:
    """Show the final result on each task against a swept setting."""
    problems = {each.label: each for each in manifest.problems}
    is_of_problems = any(setting in each.swept for each in manifest.problems)
    groups: dict[tuple[str, int, str], list[TaskSamples]] = {}
    for task in tasks:
        if not is_of_problems or setting in problems[task.problem].swept:
            groups.setdefault((_label_without(setting, problems[task.problem]), task.number, task.metric), []).append(
                task
            )

    panels = []
    has_several = len({problem for problem, _, _ in groups}) > 1
    for (problem, number, metric), group in groups.items():
        lines: dict[str, dict[Any, Reals]] = {}
        for task, algorithm in product(group, manifest.algorithms):
            if algorithm.label in task.samples:
                value = (problems[task.problem].swept | algorithm.swept).get(setting)
                line = lines.setdefault(_label_without(setting, algorithm), {})
                line[value] = task.quantiles(algorithm.label, _QUARTILES)
        task_name = group[0].name if len({task.name for task in group}) == 1 else f"task {number}"
        title = f"{problem}, {task_name}" if has_several else task_name
        if any(value is not None for line in lines.values() for value in line):
            panels.append(Panel("sweep", title, setting, f"final {metric_name(metric)}", *_sweep_series(lines)))

    labels = dict.fromkeys(_label_without(setting, algorithm) for algorithm in manifest.algorithms)
    caption = f"The final result against {setting}: the median run and the quartiles."
    if not is_of_problems and any(setting not in each.swept for each in manifest.algorithms):
        caption += " An algorithm that does not sweep it is a level line."
    return PanelGrid(name, caption, panels, list(labels))


def _label_without(setting: str, variant: Variant) -> str:
    others = {name: value for name, value in variant.swept.items() if name != setting}
    return ", ".join([variant.family, *assignments(others)]) if setting in variant.swept else variant.label


def _sweep_series(lines: dict[str, dict[Any, Reals]]) -> tuple[list[Series], list[str]]:
    """Return series and categories, from each line's quartiles by swept value. A line that is not swept has None."""
    values = list(dict.fromkeys(value for line in lines.values() for value in line if value is not None))
    are_numbers = all(type(value) in (int, float) and math.isfinite(value) for value in values)
    places = {value: float(value if are_numbers else place) for place, value in enumerate(values)}
    series = []
    for label, line in lines.items():
        if swept := sorted((value for value in line if value is not None), key=places.__getitem__):
            levels = np.array([line[value] for value in swept]).T
            series.append(Series(label, np.array([places[value] for value in swept]), levels[1], levels[::2]))
        else:
            series.append(Series(label, np.array([min(places.values()), max(places.values())]), line[None][[1, 1]]))
    return series, [] if are_numbers else list(map(str, values))
